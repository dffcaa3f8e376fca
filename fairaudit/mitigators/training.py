"""What a mitigator is given, and what it hands back.

A mitigator is a module with `prepare(training, fairness)`. That does the work which all strengths
share, and returns a function from a strength, between 0 and 1, to a `Fitted`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairaudit.mitigators.constraints import Constraints
from fairaudit.models.arrays import Bools, Floats, Ints, means_by
from fairaudit.models.correction import Correction
from fairaudit.models.dataset import Dataset
from fairaudit.models.encoding import FeatureMatrix
from fairaudit.models.estimates import Estimates, Predicted
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.learners import Learner
from fairaudit.models.logistic import LogisticFitter, cross_entropy
from fairaudit.models.policies import Cutoff, Decider, Plain, Policy
from fairaudit.models.repairs import Repair, without_groups
from fairaudit.models.scorers import ExistingScore, Scorer
from fairaudit.models.threads import once
from fairaudit.spec.model import Spec


class UnsuitedError(Exception):
    """A mitigator cannot work on this data. The message is its row's reason."""


class RepairedData(NamedTuple):
    """Training rows as a pre-processor leaves them. A target may be any chance from 0 to 1."""

    people: Dataset
    target: Floats


class Fitted(NamedTuple):
    scorer: Scorer | None = None  # None keeps the baseline's.
    policy: Policy = Plain()
    repair: Repair | None = None
    data: RepairedData | None = None


FitAtStrength = Callable[[float], Fitted]


@dataclass(frozen=True)
class FitSettings:
    """What every fit within one split shares."""

    spec: Spec
    layout: Layout
    learner: Learner
    capacity: float | None = None
    given: ExistingScore | None = None  # An existing model, where we train none.
    cutoff: Cutoff = field(default_factory=Cutoff)

    def cutoff_for(self, score: Floats, weight: Floats) -> Cutoff:
        return Cutoff.filling(self.capacity, score, weight) if self.capacity else self.cutoff


class Training:
    """Training rows, with the models of them that mitigators share."""

    def __init__(
        self,
        people: Dataset,
        settings: FitSettings,
        unseen: Estimates | None = None,
        constraints: Constraints | None = None,
    ) -> None:
        """Mitigators that adjust scores get cross-fitted ones as `unseen`, and `constraints`."""
        self.people = people
        self.settings = settings
        self.encoded = unseen.encoded if unseen else EncodedData(people, settings.layout)
        self.label: Floats = (people.label == 1) * 1.0
        self.has_label: Floats = (people.label >= 0) * 1.0
        self.weight: Floats = people.weight / people.weight.mean()
        self.cells = settings.layout.cells
        self.estimates = unseen or Predicted(self.encoded, self)
        self.constraints = constraints

    @property
    def cell(self) -> Ints:
        return self.encoded.cell

    @once
    def cell_shares(self) -> Floats:
        return np.bincount(self.cell, self.weight, self.cells.size) / len(self.weight)

    @once
    def compared(self) -> Bools:
        """The cells to be brought together: those present, but not the rest."""
        compared = self.cell_shares > 0
        compared[self.cells.rest] = False
        if compared.sum() < 2:
            raise UnsuitedError("fewer than two groups are large enough to compare")
        return compared

    @once
    def cutoff(self) -> Cutoff:
        """The baseline's."""
        return self.settings.cutoff_for(self.estimates.score, self.weight)

    @once
    def decisions(self) -> Floats:
        """Each row's chance of a favorable decision from the baseline."""
        return self.cutoff.probabilities(self.estimates.score)

    @once
    def favoured_cell(self) -> int:
        return int(np.argmax(np.where(self.compared, self.cell_means(self.decisions), -1)))

    def cell_means(self, values: Floats, among: Floats | float = 1.0) -> Floats:
        return means_by(self.cell, values, self.weight * among, self.cells.size)

    @property
    def features(self) -> list[str]:
        return [coding.column for coding in self.settings.layout.codings]

    @once
    def correction(self) -> Correction:
        return Correction(self.people, self.features, self.cells, self.settings.spec)

    @once
    def logistic(self) -> LogisticFitter:
        return LogisticFitter(self.encoded.X, self.label, self.weight)

    @once
    def scorer(self) -> Scorer:
        if self.settings.given:
            return self.settings.given
        if self.settings.learner.estimator is None:
            return self.logistic.plain
        return self.fit(self.label, self.weight)

    @once
    def cell_scorers(self) -> list[Scorer | None]:
        return self._fit_cells(self.encoded.blind_X, self.weight)

    @once
    def cell_scorers_by_label(self) -> list[Scorer | None]:
        X = self.encoded.blind_X.with_category(self.label, 2)
        return self._fit_cells(X, self.weight * self.has_label)

    def fit(self, target: Floats, weight: Floats, X: FeatureMatrix | None = None) -> Scorer:
        """The user's kind of model, on other targets, weights or rows."""
        if self.settings.learner.estimator is None and np.ptp(target) and weight.any():
            return self.logistic.minimise(cross_entropy(target, weight), X)
        X = self.encoded.X if X is None else X
        return self.settings.learner.fit(X, target, weight)

    def fit_repaired(self, data: RepairedData, repair: Repair | None = None) -> Fitted:
        people = without_groups(data.people) if repair else data.people
        same_rows = people.columns is self.people.columns
        X = None if same_rows else EncodedData(people, self.settings.layout).X
        return Fitted(self.fit(data.target, people.weight, X), Plain(), repair, data)

    def decider(self, fitted: Fitted, cutoff: Cutoff) -> Decider:
        reads = None if self.settings.layout.aware else fitted.policy.reads
        return Decider(
            layout=self.settings.layout,
            repair=fitted.repair,
            scorer=fitted.scorer or self.scorer,
            cell_scorers=self.cell_scorers if reads == "cell" else [],
            cell_scorers_by_label=self.cell_scorers_by_label if reads == "cell and label" else [],
            policy=fitted.policy,
            cutoff=cutoff,
        )

    def _fit_cells(self, X: FeatureMatrix, weight: Floats) -> list[Scorer | None]:
        fit, others = self.settings.learner.fit, range(1, self.cells.size)
        return [None, *(fit(X, (self.cell == cell) * 1.0, weight) for cell in others)]
