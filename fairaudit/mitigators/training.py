"""What a mitigator is given, and what it hands back.

A mitigator is a function `prepare(training, fairness)`, named in `registry.py`. It does the work
that all strengths share, and returns a function from a strength, between 0 and 1, to a `Fitted`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from scipy.optimize import linprog

from fairaudit.decision.tables import MitigatorRow
from fairaudit.mitigators.constraints import Constraints
from fairaudit.models.arrays import Bools, Floats, Ints, divided, means_by
from fairaudit.models.dataset import Dataset
from fairaudit.models.estimates import Basis, Estimates
from fairaudit.models.features.correction import FeatureCorrection
from fairaudit.models.features.encoding import FeatureMatrix
from fairaudit.models.features.privacy import just_below
from fairaudit.models.layout import EncodedData, Layout
from fairaudit.models.learners import Learner
from fairaudit.models.logistic import LogisticFitter, Loss, cross_entropy
from fairaudit.models.policies import Decider, Plain, Policy, filling_cutoff
from fairaudit.models.repairs import Repair, as_shown
from fairaudit.models.scorers import ExistingScore, Scorer
from fairaudit.models.threads import once
from fairaudit.people.capacity import Cutoff
from fairaudit.spec.model import Device, Fairness, Spec

PENALISED_STEPS = 60  # Of L-BFGS. It starts at the plain fit, so few are needed.


class UnsuitedError(Exception):
    """A mitigator cannot work on this data. The message is its row's reason."""


class RepairedData(NamedTuple):
    """Training rows as a pre-processor leaves them. A target may be any probability."""

    people: Dataset
    target: Floats


class Fitted(NamedTuple):
    """What a mitigator changes at one strength: the scorer, the policy or the features."""

    scorer: Scorer | None = None  # None keeps the baseline's.
    policy: Policy = Plain()
    repair: Repair | None = None
    data: RepairedData | None = None
    limit: str = ""  # For the report: a limit on size or effort that shaped this fit.
    dropped: tuple[str, ...] = ()  # Features that the scorer does without.
    # Trains, on any rows, one model that takes the place of the policy.
    distil: "Callable[[Training], Fitted] | None" = None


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
        """The cutoff that fills the capacity with these scores, or else the fixed one."""
        if not self.capacity:
            return self.cutoff
        cutoff = filling_cutoff(self.capacity, score, weight)
        if not cutoff.is_randomized or self.given or "lottery" in allowed_devices(self.spec):
            return cutoff
        # With no lottery, people tied at the cutoff are all in or all out, whichever is nearer.
        above = score[score > cutoff.threshold]
        all_in = cutoff.tied_share >= 0.5 or not len(above)
        return Cutoff(just_below(cutoff.threshold if all_in else float(above.min()), score))

    def without(self, features: tuple[str, ...]) -> "FitSettings":
        """The same settings for a model that does not read these features."""
        codings = [coding for coding in self.layout.codings if coding.column not in features]
        return replace(self, layout=structs.replace(self.layout, codings=codings))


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
        self.share: Floats = self.weight / len(people)  # Sums to 1.
        self.cells = settings.layout.cells
        self.estimates = unseen or Estimates(self.encoded, self)
        self.constraints = constraints

    @property
    def cell(self) -> Ints:
        return self.encoded.cell

    @once
    def cell_shares(self) -> Floats:
        return np.bincount(self.cell, self.weight, self.cells.size) / len(self.weight)

    @once
    def compared(self) -> Bools:
        """A mask of the cells to equalise: all that have rows, except the pooled last one."""
        compared = self.cell_shares > 0
        compared[self.cells.rest] = False
        if compared.sum() < 2:
            raise UnsuitedError("fewer than two groups are large enough to compare")
        return compared

    @once
    def cutoff(self) -> Cutoff:
        """The baseline's cutoff."""
        return self.settings.cutoff_for(self.estimates.score, self.weight)

    @once
    def decisions(self) -> Floats:
        """Each row's probability of a favorable decision from the baseline."""
        return np.asarray(self.cutoff.probabilities(self.estimates.score))

    @once
    def favoured_cell(self) -> int:
        """The compared cell that the baseline selects most often."""
        return int(np.argmax(np.where(self.compared, self.cell_means(self.decisions), -1)))

    def cell_means(self, values: Floats, among: Floats | float = 1.0) -> Floats:
        """The weighted mean in each cell, over the rows that `among` marks."""
        return means_by(self.cell, values, self.weight * among, self.cells.size)

    @property
    def features(self) -> list[str]:
        return [coding.column for coding in self.settings.layout.codings]

    @once
    def correction(self) -> FeatureCorrection:
        return FeatureCorrection(self.people, self.features, self.cells, self.settings.spec)

    @once
    def logistic(self) -> LogisticFitter:
        return LogisticFitter(self.encoded.X, self.label, self.weight, self.settings.learner.signs)

    @once
    def scorer(self) -> Scorer:
        """The baseline: the existing model, or the learner fitted with no mitigation."""
        if self.settings.given:
            return self.settings.given
        if self.settings.learner.estimator is None:
            return self.logistic.plain
        return self.fit(self.label, self.weight)

    @once
    def cell_scorers(self) -> list[Scorer | None]:
        """Models of P(cell | x). The largest cell has none, and takes the remainder."""
        return self._fit_cells(self.encoded.blind_X, self.weight)

    @once
    def cell_scorers_by_label(self) -> list[Scorer | None]:
        """Models of P(cell | x, label)."""
        X = self.encoded.blind_X.with_category(self.label, 2)
        return self._fit_cells(X, self.weight * self.has_label)

    def fit(self, target: Floats, weight: Floats, X: FeatureMatrix | None = None) -> Scorer:
        """Fit the user's kind of model to other targets, weights or rows."""
        if self.settings.learner.estimator is None and np.ptp(target) and weight.any():
            return self.logistic.minimise(cross_entropy(target, weight), X)
        X = self.encoded.X if X is None else X
        return self.settings.learner.fit(X, target, weight)

    def fit_repaired(self, people: Dataset, target: Floats, repair: Repair | None = None) -> Fitted:
        """Train on pre-processed rows. `repair` is what new rows must then go through."""
        data = RepairedData(people, target)
        people = as_shown(people, repair) if repair else people
        same_rows = people.columns is self.people.columns
        X = None if same_rows else EncodedData(people, self.settings.layout).X
        return Fitted(self.fit(target, people.weight, X), Plain(), repair, data)

    def decider(self, fitted: Fitted, cutoff: Cutoff) -> Decider:
        """A complete model, with the estimates of the group only if its policy reads them."""
        reads = None if self.settings.layout.aware else fitted.policy.reads
        return Decider(
            layout=self.settings.without(fitted.dropped).layout,
            repair=fitted.repair,
            scorer=fitted.scorer or self.scorer,
            cell_scorers=self.cell_scorers if reads == "cell" else [],
            cell_scorers_by_label=self.cell_scorers_by_label if reads == "cell and label" else [],
            policy=fitted.policy,
            cutoff=cutoff,
        )

    def _fit_cells(self, X: FeatureMatrix, weight: Floats) -> list[Scorer | None]:
        fit, others = self.settings.learner.of_groups(len(X)).fit, range(1, self.cells.size)
        return [None, *(fit(X, (self.cell == cell) * 1.0, weight) for cell in others)]


def allowed_devices(spec: Spec, row: MitigatorRow | None = None) -> set[Device]:
    """Which of group inference and a lottery this mitigator's model may use and still win."""
    options = spec.mitigate
    named = row is not None and row.name in (options.methods or [])
    if named or options.protected_in_deployment or set(options.intervene) == {"post"}:
        return {"inference", "lottery"}
    return {device for device in options.allow if device != "reversal"}


def linear_program(costs: Any, **constraints: Any) -> Any:
    """Run SciPy's `linprog`. Raises UnsuitedError if there is no solution."""
    result = linprog(costs, **constraints)
    if not result.success:
        raise UnsuitedError("its constraints cannot all be met on this data")
    return result


def basis_for(fairness: Fairness) -> Basis:
    """Independence constrains each cell; the other types constrain each cell and label."""
    return "cell" if fairness == "independence" else "cell and label"


def contrasts(training: Training, shares: Floats) -> Floats:
    """Linear constraints that each cell's mean equal everyone's, a column for each.

    `shares` is the mean of a basis. mean((basis @ column) * h) is then the cell's mean of h minus
    everyone's, overall or within a label.
    """
    size = training.cells.size
    stratum = np.arange(len(shares)) // size
    everyone = divided(stratum[:, None] == stratum, np.bincount(stratum, shares)[stratum])
    matrix = np.diag(divided(np.ones(len(shares)), shares)) - everyone
    return np.asarray(matrix[:, np.resize(training.compared, len(shares)) & (shares > 1e-9)])


def penalised(training: Training, penalty: Loss, lightest: float, heaviest: float) -> FitAtStrength:
    """Logistic regression plus a fairness penalty, whose weight the strength sets.

    The weight is 0 at strength 0, and grows geometrically from about `lightest` to `heaviest`.
    Choose those to span from no effect to a penalty that outweighs the error.
    """
    error = cross_entropy(training.label, training.weight)

    def at(strength: float) -> Fitted:
        weight = lightest * ((heaviest / lightest) ** strength - 1)

        def loss(logits: Floats, probabilities: Floats) -> tuple[float, Floats]:
            value, gradient = error(logits, probabilities)
            extra, extra_gradient = penalty(logits, probabilities)
            return value + weight * extra, gradient + weight * extra_gradient

        return Fitted(training.logistic.minimise(loss, steps=PENALISED_STEPS))

    return at
