"""A group's counts, and the rates that follow from them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property, reduce
from math import fsum
from operator import add
from typing import NamedTuple

from msgspec import Struct

from fairaudit.estimate.intervals import Z_95, Proportion, wilson
from fairaudit.estimate.significance import equal_rates_p
from fairaudit.estimate.student import student_95
from fairaudit.results.audit import Estimate

# With fewer effective rows of an outcome, their typical weight is too uncertain to narrow an
# interval by. It may always widen one.
_ROWS_TO_TRUST_WEIGHTS = 20
# Every group is tested, so labels that are missing at random must almost never seem selective.
_SURELY_SELECTIVE = 1e-4


class CrossProduct(NamedTuple):
    """For two cells of a table, sums over persons of one cell's amount times the other's."""

    weight: float
    share: float  # Of the person's rows.
    probabilities: tuple[float, ...] = ()  # Of the weight times each; see `ProbabilityLayout`.


class Clusters(Struct, frozen=True):
    """Some cells of a table in which a person may have many rows."""

    cells: frozenset[Hashable]
    products: Mapping[Hashable, Mapping[Hashable, CrossProduct]]  # Of the whole table.

    def __or__(self, other: "Clusters") -> "Clusters":
        return Clusters(self.cells | other.cells, self.products)

    def weight_product(self, other: "Clusters") -> float:
        """The sum over persons of their weight in these cells times their weight in the other's."""
        return fsum(product.weight for cell, product in self.partners() if cell in other.cells)

    @property
    def persons(self) -> float:
        """How many have rows here. One with rows elsewhere too, as in two age bands, counts less.

        It is Kish's formula on each person's share of rows here, so it never exceeds the truth.
        """
        shares = fsum(product.share for _, product in self.partners())
        squares = fsum(product.share for cell, product in self.partners() if cell in self.cells)
        return shares * shares / squares

    def partners(self) -> list[tuple[Hashable, CrossProduct]]:
        """Each cell of the table, with its cross-product with each of these cells."""
        return [pair for cell in self.cells for pair in self.products[cell].items()]


class Tally(Struct, frozen=True, gc=False):
    """Some rows, with the sums that weighted rates need. Unweighted, all three are equal."""

    people: float = 0  # A person with several rows counts that many times.
    weight: float = 0
    weight_squared: float = 0
    clusters: Clusters | None = None  # None where every row is another person.
    probabilities: tuple[float, ...] = ()  # Sums for estimated groups; see `ProbabilityLayout`.

    def __add__(self, other: "Tally") -> "Tally":
        clusters = self.clusters or other.clusters
        if self.clusters and other.clusters:
            clusters = self.clusters | other.clusters
        return Tally(
            self.people + other.people,
            self.weight + other.weight,
            self.weight_squared + other.weight_squared,
            clusters,
            added(self.probabilities, other.probabilities),
        )

    def scaled(self, share: float) -> "Tally":
        """A share of some independent rows."""
        sums = tuple(own * share for own in self.probabilities)
        return Tally(
            self.people * share, self.weight * share, self.weight_squared * share, None, sums
        )

    @property
    def kish_size(self) -> float:
        """The effective size where weights are unrelated to outcomes and each person has one."""
        squared = self.weight_squared
        if self.clusters:
            squared = self.clusters.weight_product(self.clusters)
        return self.weight * (self.weight / squared)

    @property
    def clustering_effect(self) -> float:
        """How many times larger a variance is if each person's rows are wholly alike."""
        if not self.clusters:
            return 1.0
        return self.clusters.weight_product(self.clusters) / self.weight_squared

    def share_of(self, whole: "Tally") -> Proportion:
        """The weighted share, with its effective size.

        That is the size of a simple random sample whose share has the same variance, taking the
        linearised (sandwich) variance. Weights 5 on 20 selected and 1 on 900 others give 217.
        """
        rate = min(self.weight / whole.weight, 1.0)
        rest = Tally(0, whole.weight - self.weight, whole.weight_squared - self.weight_squared)
        if min(self.weight, rest.weight, self.weight_squared, rest.weight_squared) <= 0:
            return Proportion(rate, whole.kish_size)
        ours, theirs = (own.weight_squared / own.weight for own in (self, rest))
        size = whole.weight / (ours + rate * (theirs - ours))
        if min(self.weight / ours, rest.weight / theirs) < _ROWS_TO_TRUST_WEIGHTS:
            size = min(size, whole.weight * (whole.weight / whole.weight_squared))
        if self.clusters and whole.clusters:
            # Over persons, the sum of (weight counted - rate x whole weight) squared.
            spread = (
                self.clusters.weight_product(self.clusters)
                - 2 * rate * self.clusters.weight_product(whole.clusters)
                + rate * rate * whole.clusters.weight_product(whole.clusters)
            )
            persons = whole.kish_size
            if spread > 0:  # Clustering never makes a rate surer than independent rows would.
                size = min(size, rate * (1 - rate) * whole.weight**2 / spread)
            # However alike their rows may be, each person is one observation.
            size = max(size * _trust_in_spread(persons), min(size, persons))
            # Very few persons can agree by luck, so each counts for at most as many rows as there
            # are persons.
            size = min(size, persons**2)
        return Proportion(rate, size)


NOBODY = Tally()


def _trust_in_spread(persons: float) -> float:
    """Korn and Graubard's factor for a size whose variance was estimated from so many clusters."""
    return (1 - 1 / persons) * (Z_95 / student_95(persons - 1)) ** 2 if persons >= 2 else 0.0


def added(first: tuple[float, ...], second: tuple[float, ...]) -> tuple[float, ...]:
    """Place by place. An empty tuple stands for zeros."""
    return tuple(map(add, first, second)) if first and second else first or second


# (label is favorable, outcome is favorable); the label is None where there is none.
Cell = tuple[bool | None, bool]
TP: Cell = (True, True)
FP: Cell = (False, True)
FN: Cell = (True, False)
TN: Cell = (False, False)
SELECTED = (TP, FP, (None, True))
REFUSED = (FN, TN, (None, False))
EVERYONE = (*SELECTED, *REFUSED)


class RateDefinition(NamedTuple):
    counted: tuple[Cell, ...]
    among: tuple[Cell, ...]
    needs: str


RATES = {
    "selection_rate": RateDefinition(SELECTED, EVERYONE, "rows"),
    "adverse_rate": RateDefinition(REFUSED, EVERYONE, "rows"),
    "true_positive_rate": RateDefinition((TP,), (TP, FN), "favorable labels"),
    "false_negative_rate": RateDefinition((FN,), (TP, FN), "favorable labels"),
    "false_positive_rate": RateDefinition((FP,), (FP, TN), "unfavorable labels"),
    "true_negative_rate": RateDefinition((TN,), (FP, TN), "unfavorable labels"),
    "positive_predictive_value": RateDefinition((TP,), (TP, FP), "labelled favorable decisions"),
    "false_discovery_rate": RateDefinition((FP,), (TP, FP), "labelled favorable decisions"),
    "false_omission_rate": RateDefinition((FN,), (FN, TN), "labelled unfavorable decisions"),
    "negative_predictive_value": RateDefinition((TN,), (FN, TN), "labelled unfavorable decisions"),
    "accuracy": RateDefinition((TP, TN), (TP, FP, FN, TN), "labels"),
}


class UndefinedError(ArithmeticError):
    """A denominator is zero. The message says whose."""


class Counts:
    """One group's people by label and outcome."""

    def __init__(self, name: str, cells: dict[Cell, Tally]) -> None:
        self.name = name
        self.cells = cells
        self.peers: Sequence[Counts] = ()  # Where rows have weights, all groups, the largest first.
        self._rates: dict[str, Proportion] = {}
        self._totals: dict[tuple[Cell, ...], Tally] = {}

    @classmethod
    def pooled(cls, name: str, groups: Iterable["Counts"]) -> "Counts":
        members = list(groups)
        return members[0].pooled_with(name, members[1:]) if members else cls(name, {})

    def pooled_with(self, name: str, others: Sequence["Counts"]) -> "Counts":
        cells: dict[Cell, Tally] = {}
        for group in (self, *others):
            for cell, tally in group.cells.items():
                cells[cell] = cells.get(cell, NOBODY) + tally
        return Counts(name, cells)

    @property
    def is_estimated(self) -> bool:
        """Whether the group's members are known only by their probabilities."""
        return False

    @property
    def effective_people(self) -> int:
        """How many people of recorded group would say as much."""
        return self.people

    def total(self, cells: tuple[Cell, ...]) -> Tally:
        if cells not in self._totals:
            found = [self.cells[cell] for cell in cells if cell in self.cells]
            self._totals[cells] = reduce(add, found) if found else NOBODY
        return self._totals[cells]

    @cached_property
    def records(self) -> int:
        """How many outcomes there are: the rows, or what their counts add up to."""
        return round(self.total(EVERYONE).people)

    @cached_property
    def people(self) -> int:
        """How many people there are, each counted once however many rows they have."""
        clusters = self.total(EVERYONE).clusters
        return round(clusters.persons) if clusters else self.records

    @cached_property
    def exact_selection_rate(self) -> Fraction:
        rate = Fraction(self.total(SELECTED).weight) / Fraction(self.total(EVERYONE).weight)
        # Rounding in sums of weights must not break a tie between two groups.
        return rate.limit_denominator(10**12)

    @cached_property
    def is_plain(self) -> bool:
        """Whole people, unweighted, with a row each."""
        return all(
            own.weight == own.people == int(own.people) and not own.clusters
            for own in self.cells.values()
        )

    def rate(self, name: str) -> Proportion:
        if name not in self._rates:
            _, among, needs = RATES[name]
            if not self.total(among).weight:
                raise UndefinedError(f"{self.name} has no {needs}")
            if _spans_decisions(among) and self._has_selective_labels:
                raise UndefinedError(
                    f"the labels of {self.name} are known mostly for one decision, as when only "
                    "approved loans can default. Error rates need outcomes on both sides"
                )
            self._rates[name] = self._proportion(name)
        return self._rates[name]

    def _proportion(self, name: str) -> Proportion:
        counted, among, _ = RATES[name]
        rate, size = self.total(counted).share_of(self.total(among))
        if self.peers and rate in (0, 1):
            # An outcome that never occurs shows nothing of its weight, which the others do show.
            rest = tuple(cell for cell in among if cell not in counted)
            size /= max(self._weight_ratio(*((rest, counted) if rate else (counted, rest))), 1)
            size = max(size, 1)
        return Proportion(rate, size)

    def _weight_ratio(self, absent: tuple[Cell, ...], present: tuple[Cell, ...]) -> float:
        """How many times as much one outcome's rows weigh, in the largest group that has both."""
        for group in self.peers:
            ours, theirs = group.total(absent), group.total(present)
            if ours.weight and theirs.weight:
                return (ours.weight / ours.people) / (theirs.weight / theirs.people)
        return 1

    def has_rate(self, name: str) -> bool:
        try:
            self.rate(name)
        except UndefinedError:
            return False
        return True

    @cached_property
    def _has_selective_labels(self) -> bool:
        """Whether one decision has no labels, or surely under half the other's share of them."""
        sides = [(self.total(cells[:2]), self.total(cells)) for cells in (SELECTED, REFUSED)]
        if not all(whole.weight for _, whole in sides):
            return False
        fewer, more = sorted(labelled.share_of(whole) for labelled, whole in sides)
        if not fewer.value:
            return True
        return fewer.value < more.value / 2 and equal_rates_p(fewer, more) < _SURELY_SELECTIVE

    def rate_estimate(self, name: str) -> Estimate:
        try:
            rate = self.rate(name)
        except UndefinedError as error:
            return Estimate.undefined(str(error))
        return Estimate(rate.value, *wilson(rate))


@cache
def _spans_decisions(cells: tuple[Cell, ...]) -> bool:
    """Whether a rate among these cells needs labels for both the selected and the refused."""
    return cells != EVERYONE and len({decision for _, decision in cells}) == 2
