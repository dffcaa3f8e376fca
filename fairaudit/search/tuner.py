"""Tunes each candidate on rows that its models never saw."""

from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from fairaudit.decision.engine import metric_row, served_fairness
from fairaudit.decision.tables import MitigatorRow
from fairaudit.mitigators.constraints import Constraints, Violation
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
from fairaudit.models.estimates import CrossFitted, Predicted, gathered
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.learners import Learner
from fairaudit.models.policies import Cutoff, Decider, Decisions, make_decisions
from fairaudit.models.serving.inputs import SCORE_FEATURE
from fairaudit.models.threads import once
from fairaudit.results.audit import Rule
from fairaudit.results.mitigation import Evaluation
from fairaudit.search import splits
from fairaudit.search.evaluation import evaluate, worst_group_loss
from fairaudit.search.existing import as_baseline
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.search.strength import tuned

BASELINE = "baseline"
# A model is near-constant if its rarer decision is under this share of the rarer label.
_NEARLY_CONSTANT = 0.2
_FEW_ROWS = 3000
_ENOUGH_DRAWS = 200
_USELESS = 100.0  # A shortfall that no usable model has.
_PACKAGES = {"pre": "pre", "in": "inprocess", "post": "post"}


@dataclass(frozen=True)
class SearchPlan:
    """What stays the same in every split."""

    data: MitigationData
    learner: Learner
    rules: list[Rule]
    capacity: float | None
    audit_size: int


class Attempt(NamedTuple):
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
    def __init__(self, plan: SearchPlan, people: Dataset, seed: int) -> None:
        """`people` are the rows to tune on, and also to train on unless the start has others."""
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
            self.folds = [
                _Fold(
                    Training(people.take(~rows), settings),
                    rows,
                    EncodedData(people.take(rows), settings.layout),
                )
                for rows in splits.folds(people, 5 if len(people) < _FEW_ROWS else 3, seed)
            ]
        parts = [(fold.rows, Predicted(fold.unseen, fold.training)) for fold in self.folds]
        self.estimates = CrossFitted(self.encoded, list(parts))
        self.constraints = self._constraints(plan.rules)

    @once
    def baseline(self) -> Attempt:
        return self._attempt(0.0, Fitted(), self.estimates.score)

    def trial(self, row: MitigatorRow | None) -> TunedCandidate:
        if row is None:
            attempt = self.baseline
        elif row.retrains:
            families = [self.family(row, fold.training) for fold in self.folds]
            grid = (0.25, 0.5, 0.75, 1.0) if self._by_group_loss else (0.5, 1.0)
            attempt = tuned(partial(self._retrained, families), self.baseline.shortfall, grid, 4)
        else:
            family = self.family(
                row, Training(self.people, self.training.settings, self.estimates, self._aim)
            )
            grid = (0.25, 0.5, 0.75, 1.0)
            attempt = tuned(partial(self._adjusted, family), self.baseline.shortfall, grid, 8)
        if attempt.fitted.policy.is_randomized and self._draws_are_shared:
            raise UnsuitedError(
                "it draws lots, and too many people would share one. Give each person a row, with "
                "an id column"
            )
        before = self.baseline.decisions.favorable
        measured = evaluate(self.people, attempt.decisions, before, self._spec, self.plan.rules)
        return TunedCandidate(row, attempt, measured)

    def finish(self, trial: TunedCandidate) -> tuple[Decider, Fitted]:
        """The candidate as one model, trained on all the study's rows."""
        fitted = trial.attempt.fitted
        if trial.row and trial.row.retrains and not self._by_group_loss:
            fitted = self.family(trial.row, self.training)(trial.attempt.strength)
        return self.training.decider(fitted, trial.attempt.cutoff), fitted

    def family(self, row: MitigatorRow, training: Training) -> FitAtStrength:
        module = import_module(f"fairaudit.mitigators.{_PACKAGES[row.stage]}.{row.name}")
        family: FitAtStrength = module.prepare(training, served_fairness(row, self._spec))
        return family

    def _retrained(self, families: list[FitAtStrength], strength: float) -> Attempt:
        fits = [family(strength) for family in families]
        scores = [
            (fold.rows, fold.training.decider(fitted, Cutoff()).scores(fold.unseen))
            for fold, fitted in zip(self.folds, fits, strict=True)
        ]
        return self._attempt(strength, fits[0]._replace(data=None), gathered(scores))

    def _adjusted(self, family: FitAtStrength, strength: float) -> Attempt:
        fitted = family(strength)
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
        sizes = np.unique(self.encoded.random_draws(), return_counts=True)[1]
        independent = sizes.sum() ** 2 / (sizes @ sizes)
        return bool(independent < min(_ENOUGH_DRAWS, sizes.sum() / 2))

    @once
    def _aim(self) -> Constraints:
        """An index such as Theil's gives no direction, so the worldview's metric stands in."""
        if self.constraints.compares_pairs:
            return self.constraints
        return self._constraints([Rule(metric_row(self._spec).absolute_metric, 0.02, "point")])

    def _constraints(self, rules: list[Rule]) -> Constraints:
        on_privileged = self._spec.gate.reference == "privileged"
        fairest = self._spec.mitigate.select == "fairest"
        return Constraints(self.people, rules, on_privileged, self.plan.audit_size, fairest)


def _fit_settings(plan: SearchPlan, people: Dataset, seed: int) -> FitSettings:
    data = plan.data
    existing = data.spec.keeps_existing_model
    layout = Layout(
        codings=learn_codings(people, [*data.features, *([SCORE_FEATURE] if existing else [])]),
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
