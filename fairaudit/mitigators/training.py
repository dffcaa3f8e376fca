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
from fairaudit.models.decider import Decider
from fairaudit.models.encoding import FeatureMatrix
from fairaudit.models.estimates import Estimates, Predicted
from fairaudit.models.layout import Layout, Sample
from fairaudit.models.learners import Learner
from fairaudit.models.logistic import LogisticFitter, cross_entropy
from fairaudit.models.policies import Cutoff, Plain, Policy
from fairaudit.models.repairs import Repair, without_groups
from fairaudit.models.scorers import Given, Scorer
from fairaudit.models.threads import once
from fairaudit.spec.model import Spec


class UnsuitedError(Exception):
    """A mitigator cannot work on this data. The message is its row's reason."""


class Repaired(NamedTuple):
    """Training rows as a pre-processor leaves them. A target may be any chance from 0 to 1."""

    people: Dataset
    target: Floats


class Fitted(NamedTuple):
    scorer: Scorer | None = None  # None keeps the baseline's.
    policy: Policy = Plain()
    repair: Repair | None = None
    data: Repaired | None = None


Family = Callable[[float], Fitted]


@dataclass(frozen=True)
class Task:
    """What every fit within one split shares."""

    spec: Spec
    layout: Layout
    learner: Learner
    capacity: float | None = None
    given: Given | None = None  # An existing model, where we train none.
    cutoff: Cutoff = field(default_factory=Cutoff)

    def cutoff_for(self, score: Floats, weight: Floats) -> Cutoff:
        return Cutoff.filling(self.capacity, score, weight) if self.capacity else self.cutoff


class Training:
    """Training rows, with the models of them that mitigators share."""

    def __init__(
        self,
        people: Dataset,
        task: Task,
        unseen: Estimates | None = None,
        target: Constraints | None = None,
    ) -> None:
        """Mitigators that adjust scores get cross-fitted ones as `unseen`, and the `target`."""
        self.people = people
        self.task = task
        self.sample = unseen.sample if unseen else Sample(people, task.layout)
        self.label: Floats = (people.label == 1) * 1.0
        self.has_label: Floats = (people.label >= 0) * 1.0
        self.weight: Floats = people.weight / people.weight.mean()
        self.cells = task.layout.cells
        self.estimates = unseen or Predicted(self.sample, self)
        self.target = target

    @property
    def cell(self) -> Ints:
        return self.sample.cell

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
        return self.task.cutoff_for(self.estimates.score, self.weight)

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
        return [coding.column for coding in self.task.layout.codings]

    @once
    def correction(self) -> Correction:
        return Correction(self.people, self.features, self.cells, self.task.spec)

    @once
    def logistic(self) -> LogisticFitter:
        return LogisticFitter(self.sample.design, self.label, self.weight)

    @once
    def scorer(self) -> Scorer:
        if self.task.given:
            return self.task.given
        if self.task.learner.estimator is None:
            return self.logistic.plain
        return self.fit(self.label, self.weight)

    @once
    def cell_scorers(self) -> list[Scorer | None]:
        return self._fit_cells(self.sample.blind_design, self.weight)

    @once
    def cell_scorers_by_label(self) -> list[Scorer | None]:
        design = self.sample.blind_design.with_category(self.label, 2)
        return self._fit_cells(design, self.weight * self.has_label)

    def fit(self, target: Floats, weight: Floats, design: FeatureMatrix | None = None) -> Scorer:
        """The user's kind of model, on other targets, weights or rows."""
        if self.task.learner.estimator is None and np.ptp(target) and weight.any():
            return self.logistic.minimise(cross_entropy(target, weight), design)
        design = self.sample.design if design is None else design
        return self.task.learner.fit(design, target, weight)

    def fit_repaired(self, data: Repaired, repair: Repair | None = None) -> Fitted:
        people = without_groups(data.people) if repair else data.people
        same_rows = people.columns is self.people.columns
        design = None if same_rows else Sample(people, self.task.layout).design
        return Fitted(self.fit(data.target, people.weight, design), Plain(), repair, data)

    def decider(self, fitted: Fitted, cutoff: Cutoff) -> Decider:
        reads = None if self.task.layout.aware else fitted.policy.reads
        return Decider(
            layout=self.task.layout,
            repair=fitted.repair,
            scorer=fitted.scorer or self.scorer,
            cell_scorers=self.cell_scorers if reads == "cell" else [],
            cell_scorers_by_label=self.cell_scorers_by_label if reads == "cell and label" else [],
            policy=fitted.policy,
            cutoff=cutoff,
        )

    def _fit_cells(self, design: FeatureMatrix, weight: Floats) -> list[Scorer | None]:
        fit, others = self.task.learner.fit, range(1, self.cells.size)
        return [None, *(fit(design, (self.cell == cell) * 1.0, weight) for cell in others)]
