"""Tunes each candidate on rows that its models never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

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
    allowed_devices,
)
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.dataset import Dataset
from fairaudit.models.estimates import Estimates, in_row_order
from fairaudit.models.features.encoding import learn_codings
from fairaudit.models.inputs import SCORE_FEATURE
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.learners import Learner
from fairaudit.models.policies import Decider, Decisions, make_decisions
from fairaudit.models.threads import once
from fairaudit.people.capacity import Cutoff
from fairaudit.results.audit import Rule
from fairaudit.results.mitigation import Evaluation
from fairaudit.search import splits
from fairaudit.search.evaluation import evaluate, skill, worst_group_loss
from fairaudit.search.incumbent import as_baseline
from fairaudit.search.mitigation_data import MitigationData

CAPACITY_TOLERANCE = 0.02  # A selection rate within two points counts as held.
_USEFUL = 0.5  # The share of the baseline's skill that a useful model keeps.
# A model is near-constant if its rarer decision is under this share of the rarer label.
# Deciding alike for nearly everyone passes any rule, and is of no use.
_NEARLY_CONSTANT = 0.2
# Folds, from this many rows on. With few rows each model needs most of them, and fits are cheap.
# With many, a model of half the rows is nearly as good, and costs half as much.
_FOLDS_FROM = {0: 5, 3000: 3, 20_000: 2}
_ENOUGH_DRAWS = 200  # With fewer independent draws, luck moves a lottery's rates by several points.
_USELESS = 100.0  # The shortfall given to a useless model, above any real one.
_FINE_GRID, _COARSE_GRID = (0.25, 0.5, 0.75, 1.0), (0.5, 1.0)  # Coarse where each try retrains.
_JUST_CLEAR = -0.02  # A shortfall so near 0 that less strength would gain nothing.
_NARROWEST = 0.002  # Strengths this close give nearly the same decisions.
_LEVEL = 0.15  # Shortfalls within this share of each other show no slope.
_WORTH_MORE_STRENGTH = 0.03  # A smaller relative gain in shortfall is not worth lost accuracy.


@dataclass(frozen=True)
class SearchPlan:
    """The terms under which a candidate is tuned. They stay the same in every split."""

    data: MitigationData
    learner: Learner
    rules: list[Rule]
    capacity: float | None
    audit_size: int
    is_users_estimator: bool = False  # If so, that estimator is the model in use.
    baseline_skill: float = 0.0  # In tuning. See `evaluation.skill`.
    variant: str = ""  # How the learner differs from the spec's.
    dropped: tuple[str, ...] = ()


class Attempt(NamedTuple):
    """A mitigator at one strength, judged on out-of-fold decisions."""

    strength: float
    fitted: Fitted  # Of the first fold, for a mitigator that retrains.
    score: Floats
    cutoff: Cutoff
    decisions: Decisions
    violation: Violation
    near_constant: bool
    useful: bool

    @property
    def shortfall(self) -> float:
        return self.violation.shortfall if self.useful and not self.near_constant else _USELESS


class TunedCandidate(NamedTuple):
    """A candidate at its tuned strength. A model with no mitigation has no row."""

    row: MitigatorRow | None
    attempt: Attempt
    tuning: Evaluation


class FinishedModel(NamedTuple):
    """A candidate as one model, and its decisions about the rows that it was tuned on."""

    decider: Decider
    fitted: Fitted
    seen: Decisions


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
            count = min(folds for rows, folds in _FOLDS_FROM.items() if len(people) >= rows)
            for rows in splits.folds(people, count, seed):
                unseen = EncodedData(people.take(rows), settings.layout)
                self.folds.append(_Fold(Training(people.take(~rows), settings), rows, unseen))
        self.estimates = Estimates(self.encoded, self.folds)
        self.constraints = self._constraints(plan.rules)

    @once
    def baseline(self) -> Attempt:
        return self._attempt(0.0, Fitted(), self.estimates.score)

    def adopt(self, plan: SearchPlan) -> None:
        """Take on the capacity and skill that the baseline set, and keep the models so far."""
        self.plan = plan
        for training in (self.training, *(fold.training for fold in self.folds)):
            training.settings = replace(training.settings, capacity=plan.capacity)

    def tune(self, row: MitigatorRow | None) -> TunedCandidate:
        """Find the strength for a mitigator, or evaluate the plain model if `row` is None."""
        if row is None:
            attempt = self.baseline
        elif row.retrains:
            folds = self._folds_for(row)
            fitters = [self.prepare(row, fold.training) for fold in folds]
            grid = _FINE_GRID if self._by_group_loss else _COARSE_GRID
            attempt = self._tune(partial(self._retrained, folds, fitters), grid, refinements=4)
        else:
            training = Training(
                self.people, self.training.settings, self.estimates, self._pairwise_constraints
            )
            fit = self.prepare(row, training)
            # guarded_fit aims at the margin at half strength, and each try trains in every fold.
            tries = ((0.5,), 6) if row.name == "guarded_fit" else (_FINE_GRID, 8)
            attempt = self._tune(partial(self._adjusted, fit), *tries)
        if attempt.fitted.policy.is_randomized and self._draws_are_shared:
            raise UnsuitedError(
                "it decides by lottery, and too many people would share one draw. Give each person "
                "a row, with an id column"
            )
        before = self.baseline.decisions.favorable
        measured = evaluate(self.people, attempt.decisions, before, self._spec, self.plan.rules)
        return TunedCandidate(row, attempt, measured)

    def finish(self, tuned: TunedCandidate) -> FinishedModel:
        """The candidate as one model, trained on all the tuner's rows."""
        attempt, fitted = tuned.attempt, tuned.attempt.fitted
        if fitted.distil:
            # Reuse the estimates that it was tuned on, since new ones would change the rule.
            fitted = fitted.distil(Training(self.people, self.training.settings, self.estimates))
        elif tuned.row and tuned.row.retrains and len(self._folds_for(tuned.row)) > 1:
            fitted = self.prepare(tuned.row, self.training)(attempt.strength)
        decider = self.training.decider(fitted, attempt.cutoff)
        encoded = encoded_for(decider, self.encoded)
        if fitted.scorer or self._by_group_loss:
            score = decider.scores(encoded)
        else:
            score = fitted.policy.scores(self.training.estimates)  # These are cached.
        if self.plan.capacity and not fitted.policy.is_lottery:
            # The folds' scores are of other models, and this model's are of rows that it has seen.
            # New people's scores lie between the two.
            scores, weights = np.append(attempt.score, score), np.tile(self.people.weight, 2)
            cutoff = self.training.settings.cutoff_for(scores, weights)
            decider = within_capacity(
                structs.replace(decider, cutoff=cutoff), score, self.people, self.training.settings
            )
        seen = make_decisions(decider.policy, decider.cutoff, score, encoded)
        return FinishedModel(decider, fitted, seen)

    def prepare(self, row: MitigatorRow, training: Training) -> FitAtStrength:
        """The mitigator on these rows, aimed at the type of fairness that the spec wants."""
        return MITIGATORS[row.name](training, served_fairness(row, self._spec))

    def _folds_for(self, row: MitigatorRow) -> list[_Fold]:
        """The folds to tune on. A lottery that cannot win is tuned on its own training rows."""
        if row.is_lottery and "lottery" not in allowed_devices(self._spec, row):
            return [_Fold(self.training, np.ones(len(self.people), bool), self.encoded)]
        return self.folds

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

    def _retrained(
        self, folds: list[_Fold], fitters: list[FitAtStrength], strength: float
    ) -> Attempt:
        fits = [fit(strength) for fit in fitters]
        kept = fits[0] if len(folds) == 1 else fits[0]._replace(data=None)
        return self._attempt(strength, kept, _unseen_scores(folds, fits))

    def _adjusted(self, fit: FitAtStrength, strength: float) -> Attempt:
        fitted = fit(strength)
        if fitted.distil:
            fits = [fitted.distil(fold.training) for fold in self.folds]
            return self._attempt(strength, fitted, _unseen_scores(self.folds, fits))
        return self._attempt(strength, fitted, fitted.policy.scores(self.estimates))

    def _attempt(self, strength: float, fitted: Fitted, score: Floats) -> Attempt:
        cutoff = self.training.settings.cutoff_for(score, self.people.weight)
        decisions = make_decisions(fitted.policy, cutoff, score, self.encoded)
        if self._by_group_loss:
            violation = Violation(worst_group_loss(self.people, decisions.score) or 0.0, None)
        else:
            violation = self.constraints.violation(decisions.favorable)
        before = self.baseline.decisions if strength else decisions
        model_skill = skill(self.people, decisions.favorable, before.favorable)
        useful = is_useful(model_skill, self.plan.baseline_skill)
        near_constant = self.is_near_constant(decisions)
        return Attempt(strength, fitted, score, cutoff, decisions, violation, near_constant, useful)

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
        """The constraints on pairs of groups. With only an index, the worldview's metric serves."""
        if self.constraints.compares_pairs:
            return self.constraints
        return self._constraints([Rule(metric_row(self._spec).absolute_metric, 0.02, "point")])

    def _constraints(self, rules: list[Rule]) -> Constraints:
        fairest = self._spec.mitigate.select == "fairest"
        return Constraints(self.people, rules, self._spec.gate, self.plan.audit_size, fairest)


def is_useful(model_skill: float, baseline_skill: float) -> bool:
    """Whether a model does better than chance, and keeps half of the baseline's lead on it."""
    return model_skill > 0 and model_skill >= _USEFUL * baseline_skill


def encoded_for(decider: Decider, encoded: EncodedData) -> EncodedData:
    """Encode the same people again if this model does without some features."""
    same = decider.layout == encoded.layout
    return encoded if same else EncodedData(encoded.people, decider.layout)


def within_capacity(
    decider: Decider, score: Floats, people: Dataset, settings: FitSettings
) -> Decider:
    """The model, with its cutoff moved if these people's scores would miss the capacity."""
    rate = np.average(decider.cutoff.probabilities(score), weights=people.weight)
    if not settings.capacity or abs(rate - settings.capacity) <= CAPACITY_TOLERANCE:
        return decider
    return structs.replace(decider, cutoff=settings.cutoff_for(score, people.weight))


def _unseen_scores(folds: list[_Fold], fits: list[Fitted]) -> Floats:
    """Each row's score from the model of its own fold."""
    scores = []
    for fold, fitted in zip(folds, fits, strict=True):
        decider = fold.training.decider(fitted, Cutoff())
        scores.append((fold.rows, decider.scores(encoded_for(decider, fold.unseen))))
    return in_row_order(scores)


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
    settings = settings.without(plan.dropped)
    if existing:
        given, cutoff = as_baseline(people, data.spec)
        return replace(settings, given=given, cutoff=cutoff)
    return settings


def _next_strength(shortfalls: dict[float, float]) -> float | None:
    """Interpolate toward the least strength that clears. None when no gain is left.

    A step stays within 15% to 85% of its bracket, so that the bracket always shrinks.
    """
    strengths, values = list(shortfalls), list(shortfalls.values())
    if min(values) > 0:
        return _toward_clearing(strengths, values)
    high = next(index for index, value in enumerate(values) if value <= 0)
    if not high or values[high] > _JUST_CLEAR:
        return None
    low = high - 1
    part = min(max((values[low] - _JUST_CLEAR / 2) / (values[low] - values[high]), 0.15), 0.85)
    return _between(strengths[low], strengths[high], part)


def _toward_clearing(strengths: list[float], values: list[float]) -> float | None:
    """The next strength while none has cleared: follow the slope, or bisect beside the best."""
    # Among equal shortfalls take the greatest strength: a flat gap can close quickly beyond it.
    best = max(p for p, value in enumerate(values) if value <= min(values) * (1 + _LEVEL))
    here, is_last = strengths[best], best == len(values) - 1
    above = 1.0 if is_last else strengths[best + 1]
    gain = values[best - 1] - values[best] if best else 0.0
    if gain > 0:
        step = (values[best] - _JUST_CLEAR) * (here - strengths[best - 1]) / gain
        if here + step < above:
            return _between(here, above, min(max(step / (above - here), 0.03), 0.85))
    if is_last:
        if here < 1:
            return 1.0
        # Full strength may have overshot, if the earlier tries were on course to clear before it.
        pace = (values[0] - values[-2]) / strengths[-2] if best > 1 else values[0]
        overshot = values[-2] < pace * (here - strengths[-2])
        return _between(strengths[-2], here, 0.5) if overshot else None
    # The band may lie between two tries, one short of it and one past it.
    below = strengths[best - 1] if best and values[best + 1] < _USELESS else here
    return _between(below, here, 0.5) if here - below > above - here else _between(here, above, 0.5)


def _between(low: float, high: float, part: float) -> float | None:
    return round(low + part * (high - low), 5) if high - low > _NARROWEST else None
