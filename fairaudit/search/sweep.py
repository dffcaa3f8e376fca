"""The best few methods at several strengths, from the baseline to parity."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np

from fairaudit.search import choice
from fairaudit.search.evaluation import gap_of
from fairaudit.search.holdout import FIT_ERRORS, HoldoutEvaluation, TestedCandidate
from fairaudit.search.strengths import crossing
from fairaudit.search.tuner import TunedCandidate

_METHODS, _POINTS = 2, 6
_NEAR_PARITY = 0.15  # Of the gap with no mitigation.
_STEPS_TO_THE_CAP, _NEAR_THE_CAP = 3, 0.1  # The last is a share of the loss that is allowed.


class Curve:
    """One candidate's results in tuning, by strength. At 0 it has no mitigation."""

    def __init__(self, holdout: HoldoutEvaluation, tested: TestedCandidate) -> None:
        row, self._plan = tested.recipe.row, tested.recipe.plan
        assert row
        self.tested, self._row, self._tuner = tested, row, holdout.parts(self._plan)[0]
        self._at: Callable[[float], TunedCandidate] = cache(
            lambda strength: self._tuner.tune(row if strength else None, strength)
        )

    @property
    def promise(self) -> float:
        """The least gap within the cap on loss, as far as the strengths so far show it."""
        cap, gaps = choice.most_loss(self._plan), [np.inf]
        losses, figures = self._figures(self._loss), self._figures(self._gap)
        for low, high in pairwise(losses):
            if losses[low] <= cap:
                part = (
                    1 if losses[high] <= cap else (cap - losses[low]) / (losses[high] - losses[low])
                )
                gaps.append(figures[low] + part * (figures[high] - figures[low]))
        return min(gaps)

    def strengths(self) -> list[float]:
        """Some at even steps of the gap, and the fairest within the cap on loss."""
        try:
            chosen = [*self._even_steps(), self._at_the_cap()]
        except FIT_ERRORS:
            return []
        # Several strengths can give one model, as they do where features are dropped.
        distinct = {self._gap(s): s for s in [*chosen, self.tested.tuned.attempt.strength, 0.0]}
        return sorted({*distinct.values()} - {0.0, self.tested.tuned.attempt.strength})

    def _even_steps(self) -> list[float]:
        gaps = self._figures(self._gap)
        if min(gaps.values()) > _NEAR_PARITY * gaps[0] and self._at(max(gaps)).attempt.is_sound:
            self._at(min(1.5 * max(gaps), self._row.strongest))
        fairest = min(self._figures(self._gap), key=self._gap)  # More strength would overshoot.
        widest, least = gaps[0], self._gap(fairest)
        if not np.isfinite(widest):
            return []
        chosen = []
        for target in np.linspace(widest, least, _POINTS)[1:].tolist():
            gaps = {s: gap for s, gap in self._figures(self._gap).items() if s <= fairest}
            nearest = min(gaps, key=lambda strength: abs(gaps[strength] - target))
            if abs(gaps[nearest] - target) > 0.4 * (widest - least) / (_POINTS - 1):
                self._at(nearest := crossing(gaps, target) or nearest)
            chosen.append(nearest)
        return chosen

    def _at_the_cap(self) -> float:
        cap = choice.most_loss(self._plan)

        def room(strength: float) -> float:
            """A strength at which the model is unsound is as far out as the cap is wide."""
            return cap - self._loss(strength) if self._at(strength).attempt.is_sound else -cap

        for _ in range(_STEPS_TO_THE_CAP):
            rooms = self._figures(room)
            following = crossing(rooms, _NEAR_THE_CAP * cap / 2)
            if not following or any(0 <= left <= _NEAR_THE_CAP * cap for left in rooms.values()):
                break
            self._at(following)
        within = (strength for strength, left in self._figures(room).items() if left > 0)
        return min(within, key=self._gap, default=0.0)

    def _figures(self, figure: Callable[[float], float]) -> dict[float, float]:
        return {strength: figure(strength) for strength in (0.0, *self._tuner.tried(self._row))}

    def _gap(self, strength: float) -> float:
        return gap_of(self._at(strength).tuning)

    def _loss(self, strength: float) -> float:
        return choice.loss(self._at(strength), self._plan)


def best_curves(holdout: HoldoutEvaluation, order: list[TestedCandidate]) -> list[Curve]:
    """The most promising within the cap on loss, and that of the best candidate so far.

    A method that reverses a feature or loses too much may still do well at less strength.
    """
    usable = [
        one
        for one in order
        if one.recipe.row and not (choice.barred_by(one) or choice.replaces_learner(one))
    ]
    curves = [Curve(holdout, one) for one in usable]
    leader = [curve for curve in curves[:1] if choice.passes(curve.tested)]
    by_method: dict[object, Curve] = {}
    for curve in [*leader, *sorted(curves, key=lambda curve: curve.promise)]:
        by_method.setdefault(curve.tested.recipe.row, curve)
    return list(by_method.values())[:_METHODS]
