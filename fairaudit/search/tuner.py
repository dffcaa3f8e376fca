"""Tunes each candidate on rows that its models never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fairaudit.data.capacity import Cutoff
from fairaudit.decision.engine import metric_row, served_fairness
from fairaudit.decision.tables import MitigatorRow
from fairaudit.mitigators.constraints import Constraints, Violation
from fairaudit.mitigators.registry import MITIGATORS
from fairaudit.mitigators.training import (
    FitAtStrength,
    FitSettings,
    Fitted,
    Training,
    UnsuitedError,
)
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.dataset import Dataset
from fairaudit.models.encoding import learn_codings
from fairaudit.models.estimates import CrossFitted, Predicted, in_row_order
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.learners import Learner
from fairaudit.models.policies import Decider, Decisions, make_decisions
from fairaudit.models.serving.inputs import SCORE_FEATURE
from fairaudit.models.threads import once
from fairaudit.results.audit import Rule
from fairaudit.results.mitigation import Evaluation
from fairaudit.search import splits
from fairaudit.search.evaluation import evaluate, worst_group_loss
from fairaudit.search.existing import as_baseline
from fairaudit.search.mitigation_data import MitigationData

BASELINE = "baseline"
# A model is near-constant if its rarer decision is under this share of the rarer label.
# Deciding alike for nearly everyone passes any rule, and is of no use.
_NEARLY_CONSTANT = 0.2
_FEW_ROWS = 3000  # Under this, 5 folds and not 3: each model needs the rows, and fits are cheap.
_ENOUGH_DRAWS = 200  # With fewer independent draws, luck moves a lottery's rates by several points.
_USELESS = 100.0  # A shortfall that no usable model has.
_FINE_GRID, _COARSE_GRID = (0.25, 0.5, 0.75, 1.0), (0.5, 1.0)  # Coarse where each try retrains.
_JUST_CLEAR = -0.02  # A shortfall so near 0 that less strength would gain nothing.
_NARROWEST = 0.002  # Strengths this close give nearly the same decisions.
_WORTH_MORE_STRENGTH = 0.03  # A smaller relative gain in shortfall is not worth lost accuracy.


@dataclass(frozen=True)
class SearchPlan:
    """What stays the same in every split."""

    data: MitigationData
    learner: Learner
    rules: list[Rule]
    capacity: float | None
    audit_size: int


class Attempt(NamedTuple):
    """A mitigator at one strength, judged on out-of-fold decisions."""

    strength: float
    fitted: Fitted  # Of the first fold, for a mitigator that retrains.
    cutoff: Cutoff
    decisions: Decisions
    violation: Violation
    near_constant: bool

    @property
    def shortfall(self) -> float:
        return _USELESS if self.near_constant else self.violation.shortfall


class TunedCandidate(NamedTuple):
    """A candidate at its tuned strength. The baseline has no row."""

    row: MitigatorRow | None
    attempt: Attempt
    tuning: Evaluation

    @property
    def name(self) -> str:
        return self.row.name if self.row else BASELINE


class _Fold(NamedTuple):
    training: Training
    rows: Bools
    unseen: EncodedData


class Tuner:
    """Tunes candidates by cross-validation within one set of rows."""

    def __init__(self, plan: SearchPlan, people: Dataset, seed: int) -> None:
        """`people` are the rows to tune on, and to train on unless the data has `ungrouped`."""
        self.plan, self.people = plan, people
        self._spec = plan.data.spec
        self._by_group_loss = plan.data.ungrouped is not None
        trained = plan.data.ungrouped or people
        settings = _fit_settings(plan, trained, seed)
        self.training = Training(trained, settings)
        if self._by_group_loss:
            self.encoded = EncodedData(people, settings.layout)
            self.folds = [_Fold(self.training, np.ones(len(people), bool), self.encoded)]
        else:
            self.encoded = self.training.encoded
            self.folds = []
            for rows in splits.folds(people, 5 if len(people) < _FEW_ROWS else 3, seed):
                unseen = EncodedData(people.take(rows), settings.layout)
                self.folds.append(_Fold(Training(people.take(~rows), settings), rows, unseen))
        parts = [(fold.rows, Predicted(fold.unseen, fold.training)) for fold in self.folds]
        self.estimates = CrossFitted(self.encoded, list(parts))
        self.constraints = self._constraints(plan.rules)

    @once
    def baseline(self) -> Attempt:
        return self._attempt(0.0, Fitted(), self.estimates.score)

    def tune(self, row: MitigatorRow | None) -> TunedCandidate:
        """Find the strength for a mitigator, or evaluate the baseline if `row` is None."""
        if row is None:
            attempt = self.baseline
        elif row.retrains:
            fitters = [self.prepare(row, fold.training) for fold in self.folds]
            grid = _FINE_GRID if self._by_group_loss else _COARSE_GRID
            attempt = self._tune(partial(self._retrained, fitters), grid, refinements=4)
        else:
            training = Training(
                self.people, self.training.settings, self.estimates, self._pairwise_constraints
            )
            fit = self.prepare(row, training)
            attempt = self._tune(partial(self._adjusted, fit), _FINE_GRID, refinements=8)
        if attempt.fitted.policy.is_randomized and self._draws_are_shared:
            raise UnsuitedError(
                "it decides by lottery, and too many people would share one draw. Give each person "
                "a row, with an id column"
            )
        before = self.baseline.decisions.favorable
        measured = evaluate(self.people, attempt.decisions, before, self._spec, self.plan.rules)
        return TunedCandidate(row, attempt, measured)

    def finish(self, tuned: TunedCandidate) -> tuple[Decider, Fitted]:
        """The candidate as one model, trained on all the tuner's rows."""
        fitted = tuned.attempt.fitted
        if tuned.row and tuned.row.retrains and not self._by_group_loss:
            fitted = self.prepare(tuned.row, self.training)(tuned.attempt.strength)
        return self.training.decider(fitted, tuned.attempt.cutoff), fitted

    def prepare(self, row: MitigatorRow, training: Training) -> FitAtStrength:
        """The mitigator on these rows, aimed at the type of fairness that the spec wants."""
        return MITIGATORS[row.name](training, served_fairness(row, self._spec))

    def _tune(
        self, attempt: Callable[[float], Attempt], grid: Sequence[float], refinements: int
    ) -> Attempt:
        """The least strength that clears the constraints. If none does, the closest."""
        attempts: dict[float, Attempt] = {}
        for strength in grid:
            attempts[strength] = attempt(strength)
            if attempts[strength].shortfall <= 0:
                break
        for _ in range(refinements):
            shortfalls = {0.0: self.baseline.shortfall}
            shortfalls |= {s: attempts[s].shortfall for s in sorted(attempts)}
            if (following := _next_strength(shortfalls)) is None:
                break
            attempts[following] = attempt(following)
        least = min(one.shortfall for one in attempts.values())
        enough = 0.0 if least <= 0 else least * (1 + _WORTH_MORE_STRENGTH)
        return attempts[min(s for s, one in attempts.items() if one.shortfall <= enough)]

    def _retrained(self, fitters: list[FitAtStrength], strength: float) -> Attempt:
        fits = [fit(strength) for fit in fitters]
        scores = [
            (fold.rows, fold.training.decider(fitted, Cutoff()).scores(fold.unseen))
            for fold, fitted in zip(self.folds, fits, strict=True)
        ]
        return self._attempt(strength, fits[0]._replace(data=None), in_row_order(scores))

    def _adjusted(self, fit: FitAtStrength, strength: float) -> Attempt:
        fitted = fit(strength)
        return self._attempt(strength, fitted, fitted.policy.scores(self.estimates))

    def _attempt(self, strength: float, fitted: Fitted, score: Floats) -> Attempt:
        cutoff = self.training.settings.cutoff_for(score, self.people.weight)
        decisions = make_decisions(fitted.policy, cutoff, score, self.encoded)
        if self._by_group_loss:
            violation = Violation(worst_group_loss(self.people, decisions.score) or 0.0, None)
        else:
            violation = self.constraints.violation(decisions.favorable)
        return Attempt(
            strength, fitted, cutoff, decisions, violation, self.is_near_constant(decisions)
        )

    def is_near_constant(self, decisions: Decisions) -> bool:
        """Whether nearly everyone gets one decision, against the share that is usual here."""
        settings, weight = self.training.settings, self.people.weight
        usual = settings.capacity or float(np.average(self.people.label == 1, weights=weight))
        if settings.given:
            score = self.estimates.score
            usual = float(
                np.average(settings.cutoff_for(score, weight).probabilities(score), weights=weight)
            )
        rate = float(np.average(decisions.favorable, weights=weight))
        return min(rate, 1 - rate) <= _NEARLY_CONSTANT * min(usual, 1 - usual)

    @once
    def _draws_are_shared(self) -> bool:
        """Whether too few people have a random draw of their own (Kish's effective size)."""
        sizes = np.unique(self.encoded.random_draws(), return_counts=True)[1]
        independent = sizes.sum() ** 2 / (sizes @ sizes)
        return bool(independent < min(_ENOUGH_DRAWS, sizes.sum() / 2))

    @once
    def _pairwise_constraints(self) -> Constraints:
        """An index such as Theil's gives no direction, so the worldview's metric stands in."""
        if self.constraints.compares_pairs:
            return self.constraints
        return self._constraints([Rule(metric_row(self._spec).absolute_metric, 0.02, "point")])

    def _constraints(self, rules: list[Rule]) -> Constraints:
        fairest = self._spec.mitigate.select == "fairest"
        return Constraints(self.people, rules, self._spec.gate, self.plan.audit_size, fairest)


def _fit_settings(plan: SearchPlan, people: Dataset, seed: int) -> FitSettings:
    data = plan.data
    existing = data.spec.keeps_existing_model
    layout = Layout(
        codings=learn_codings(
            people, [*data.features, *([SCORE_FEATURE] if existing else [])], saved=True
        ),
        cells=data.cells,
        group_counts=[len(a.groups) for a in people.attributes] if data.aware else [],
        draw_columns=data.draw_columns,
        seed=seed,
        reads_score=existing,
    )
    settings = FitSettings(data.spec, layout, plan.learner._replace(seed=seed), plan.capacity)
    if existing:
        given, cutoff = as_baseline(people, data.spec)
        return replace(settings, given=given, cutoff=cutoff)
    return settings


def _next_strength(shortfalls: dict[float, float]) -> float | None:
    """Interpolate toward the least strength that clears. None when no gain is left.

    A step stays within 15% to 85% of its bracket, so that the bracket always shrinks.
    """
    strengths, values = list(shortfalls), list(shortfalls.values())
    if min(values) <= 0:
        high = next(place for place, value in enumerate(values) if value <= 0)
        if not high or values[high] > _JUST_CLEAR:
            return None
        low = high - 1
        part = min(max((values[low] - _JUST_CLEAR / 2) / (values[low] - values[high]), 0.15), 0.85)
    else:
        # The band may lie between two attempts, one short of it and one past it.
        best = values.index(min(values))
        beside = [place for place in (best - 1, best + 1) if 0 <= place < len(values)]
        other = max(beside, key=lambda place: abs(strengths[place] - strengths[best]))
        if best == len(values) - 1 and 2 * values[best] > values[other]:
            return None
        low, high, part = min(best, other), max(best, other), 0.5
    span = strengths[high] - strengths[low]
    return round(strengths[low] + part * span, 5) if span > _NARROWEST else None
