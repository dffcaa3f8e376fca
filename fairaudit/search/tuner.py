"""Tunes each candidate on rows that its models never saw."""

from collections import defaultdict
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
from fairaudit.models.features.encoding import Coding, NumberCoding, learn_codings
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.learners import Learner
from fairaudit.models.policies import Decider, Decisions, make_decisions
from fairaudit.models.threads import once
from fairaudit.people.capacity import Cutoff
from fairaudit.results.audit import Rule
from fairaudit.results.mitigation import Evaluation
from fairaudit.search import splits
from fairaudit.search.directions import Direction, reversed_in_bands
from fairaudit.search.evaluation import evaluate, skill, worst_group_loss
from fairaudit.search.incumbent import as_baseline
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.search.strengths import USELESS, next_strength

CAPACITY_TOLERANCE = 0.02  # A selection rate within two points counts as held.
_USEFUL = 0.5  # The share of the baseline's skill that a useful model keeps.
# A model is near-constant if its rarer decision is under this share of the rarer label.
# Deciding alike for nearly everyone passes any rule, and is of no use.
_NEARLY_CONSTANT = 0.2
_FLAT = 0.02  # Of the spread of the baseline's scores. With less, a cutoff only splits noise.
# Folds, from this many rows on. With few rows each model needs most of them, and fits are cheap.
# With many, a model of half the rows is nearly as good, and costs half as much.
_FOLDS_FROM = {0: 5, 3000: 3, 20_000: 2}
_ENOUGH_DRAWS = 200  # With fewer independent draws, luck moves a lottery's rates by several points.
_FINE_GRID: Sequence[float] = (0.25, 0.5, 0.75, 1.0)
_COARSE_GRID = 0.5, 1.0  # Where each try retrains.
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
    baseline_auc: float | None = None  # In tuning too.
    directions: tuple[Direction, ...] = ()  # What every model must keep.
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
    reverses: list[str]  # The features whose direction it does not keep.

    @property
    def is_sound(self) -> bool:
        return self.useful and not (self.near_constant or self.reverses)

    @property
    def shortfall(self) -> float:
        return self.violation.shortfall if self.is_sound else USELESS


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


class Folds:
    """The rows to tune on, with the models of them that every mitigator and rule shares."""

    def __init__(self, plan: SearchPlan, people: Dataset, seed: int) -> None:
        """They are trained on too, unless the data has `ungrouped`."""
        trained = plan.data.ungrouped or people
        settings = _fit_settings(plan, trained, seed)
        self.training = Training(trained, settings)
        if plan.data.ungrouped:
            encoded = EncodedData(people, settings.layout)
            self.each = [_Fold(self.training, np.ones(len(people), bool), encoded)]
        else:
            encoded, self.each = self.training.encoded, []
            count = min(folds for rows, folds in _FOLDS_FROM.items() if len(people) >= rows)
            for rows in splits.folds(people, count, seed):
                unseen = EncodedData(people.take(rows), settings.layout)
                self.each.append(_Fold(Training(people.take(~rows), settings), rows, unseen))
        self.estimates = Estimates(encoded, self.each)


class Tuner:
    """Tunes candidates by cross-validation within one set of rows."""

    def __init__(self, plan: SearchPlan, folds: Folds) -> None:
        self.plan, self._spec = plan, plan.data.spec
        self.training, self.folds, self.estimates = folds.training, folds.each, folds.estimates
        self.encoded, self.people = self.estimates.encoded, self.estimates.encoded.people
        self._by_group_loss = plan.data.ungrouped is not None
        self.constraints = self._constraints(plan.rules)
        self._attempters: dict[MitigatorRow, Callable[[float], Attempt]] = {}
        self._attempts: dict[MitigatorRow, dict[float, Attempt]] = defaultdict(dict)

    @classmethod
    def of(cls, plan: SearchPlan, people: Dataset, seed: int) -> "Tuner":
        return cls(plan, Folds(plan, people, seed))

    @once
    def baseline(self) -> Attempt:
        return self._attempt(0.0, Fitted(), self.estimates.score)

    def adopt(self, plan: SearchPlan) -> None:
        """Take on the terms that the baseline set, and keep the models so far."""
        self.plan = plan
        for training in (self.training, *(fold.training for fold in self.folds)):
            training.settings = replace(training.settings, capacity=plan.capacity)

    def tune(self, row: MitigatorRow | None, strength: float | None = None) -> TunedCandidate:
        """A mitigator at this strength, or else at the best one. No `row` is the plain model."""
        if row is None:
            attempt = self.baseline
        else:
            attempt = self._best(row) if strength is None else self._at(row, strength)
        if attempt.fitted.policy.is_randomized and self._draws_are_shared:
            raise UnsuitedError(
                "it decides by lottery, and too many people would share one draw. Give each person "
                "a row, with an id column"
            )
        before = self.baseline.decisions.favorable
        measured = evaluate(self.people, attempt.decisions, before, self._spec, self.plan.rules)
        return TunedCandidate(row, attempt, measured)

    def tried(self, row: MitigatorRow) -> list[float]:
        """The strengths so far, which cost nothing to ask for again."""
        return sorted(self._attempts[row])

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

    def _is_only_shown(self, row: MitigatorRow) -> bool:
        """A lottery that cannot win is tuned roughly, and on its own training rows."""
        return row.is_lottery and "lottery" not in allowed_devices(self._spec, row)

    def _folds_for(self, row: MitigatorRow) -> list[_Fold]:
        if self._is_only_shown(row):
            return [_Fold(self.training, np.ones(len(self.people), bool), self.encoded)]
        return self.folds

    def _best(self, row: MitigatorRow) -> Attempt:
        """The least strength that clears the constraints. If none does, the closest."""
        grid, refinements = _FINE_GRID, 4 if row.retrains else 8
        if row.name == "guarded_fit":  # It aims at the margin at half strength.
            grid, refinements = (0.5,), 6
        elif row.retrains and not self._by_group_loss:
            grid, refinements = _COARSE_GRID, refinements * (not self._is_only_shown(row))
        attempts: dict[float, Attempt] = {}  # By their part of the most strength.
        for part in grid:
            attempts[part] = self._at(row, part * row.strongest)
            if attempts[part].shortfall <= 0:
                break
        for _ in range(refinements):
            shortfalls = {0.0: self.baseline.violation.shortfall}
            shortfalls |= {part: attempts[part].shortfall for part in sorted(attempts)}
            if (following := next_strength(shortfalls)) is None:
                break
            attempts[following] = self._at(row, following * row.strongest)
        least = min(one.shortfall for one in attempts.values())
        enough = 0.0 if least <= 0 else least * (1 + _WORTH_MORE_STRENGTH)
        return attempts[min(part for part, one in attempts.items() if one.shortfall <= enough)]

    def _at(self, row: MitigatorRow, strength: float) -> Attempt:
        if row not in self._attempters:
            self._attempters[row] = self._attempter(row)
        if strength not in self._attempts[row]:
            self._attempts[row][strength] = self._attempters[row](strength)
        return self._attempts[row][strength]

    def _attempter(self, row: MitigatorRow) -> Callable[[float], Attempt]:
        if row.retrains:
            folds = self._folds_for(row)
            return partial(self._retrained, folds, [self.prepare(row, f.training) for f in folds])
        settings, constraints = self.training.settings, self._pairwise_constraints
        training = Training(self.people, settings, self.estimates, constraints)
        return partial(self._adjusted, self.prepare(row, training))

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
        is_flat = score.std() < _FLAT * self.estimates.score.std()
        near_constant = bool(is_flat) or self.is_near_constant(decisions)
        # An aware model's bands mix groups that it treats apart, so it is only probed.
        kept = () if self.plan.data.aware else self.plan.directions
        reverses = reversed_in_bands(kept, self.people, decisions.favorable)
        return Attempt(
            strength, fitted, score, cutoff, decisions, violation, near_constant, useful, reverses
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
        """The constraints on pairs of groups. With only an index, the worldview's metric serves."""
        if self.constraints.compares_pairs:
            return self.constraints
        return self._constraints([Rule(metric_row(self._spec).absolute_metric, 0.02, "point")])

    def _constraints(self, rules: list[Rule]) -> Constraints:
        fairest = self._spec.mitigate.seeks_fairest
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
    codings = learn_codings(people, data.model_features, saved=True)
    learner = plan.learner._replace(seed=seed)
    if not learner.columns:
        codings, learner = _with_blanks_placed(codings, learner, people)
    layout = Layout(
        codings=codings,
        cells=data.cells,
        group_counts=[len(a.groups) for a in people.attributes] if data.aware else [],
        draw_columns=data.draw_columns,
        seed=seed,
        reads_score=existing,
    )
    settings = FitSettings(data.spec, layout, learner, plan.capacity)
    settings = settings.without(plan.dropped)
    if existing:
        given, cutoff = as_baseline(people, data.spec)
        return replace(settings, given=given, cutoff=cutoff)
    return settings


def _with_blanks_placed(
    codings: list[Coding], learner: Learner, people: Dataset
) -> tuple[list[Coding], Learner]:
    """Trees take a blank as the lowest number, so a constraint would make a blank debt the best.

    A constrained number is turned round if its blanks fare more as its high values do.
    """
    placed, signs = list(codings), dict(learner.signs)
    for index, coding in enumerate(codings):
        if isinstance(coding, NumberCoding) and coding.flags_missing and coding.column in signs:
            blanks = people.label[np.isnan(np.asarray(people.columns[coding.column]))]
            if signs[coding.column] * (blanks.mean() - people.label.mean()) > 0:
                placed[index] = structs.replace(coding, scale=-coding.scale)
                signs[coding.column] *= -1
    return placed, learner._replace(signs=signs)
