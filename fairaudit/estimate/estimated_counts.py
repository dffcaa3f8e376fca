"""The rates of a group whose members are known only by their probabilities.

A rate comes with an effective size, as a weighted one does, so the usual score intervals and tests
apply. Where every probability is 0 or 1, all figures are those of recorded groups.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from math import sqrt
from typing import NamedTuple

from fairaudit.estimate.counts import (
    EVERYONE,
    NOBODY,
    RATES,
    SELECTED,
    Cell,
    Counts,
    Tally,
    UndefinedError,
)
from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.unmixing import ProbabilityLayout, Triangle, directions, paired
from fairaudit.estimate.vectors import Vector, dot, plus, summed

_SMALLEST_SIZE = 0.1  # Its interval is already almost 0 to 1.
# The allowance for two estimates' covariance grows with their ratio, up to this one.
_WIDEST_RATIO = 5
_TRACE = 1e-9  # Of a person.


class Mixture:
    """People of several groups together, by label and outcome."""

    def __init__(self, layout: ProbabilityLayout, cells: dict[Cell, Tally]) -> None:
        self.layout, self.cells = layout, cells
        self.everyone = sum(cells.values(), NOBODY)
        self.ones = [1.0] * layout.size
        self._each = directions(layout.by_weight(self.everyone.probabilities), layout.size)
        self.groups = [Part(self, members) for members in layout.members]
        self._spreads: dict[tuple[Cell, Cell], Triangle] = {}

    def direction(self, members: Iterable[int]) -> Vector | None:
        """None where the rows cannot tell these groups from the others."""
        people = self.layout.people(self.everyone.probabilities)
        each = [self._each[place] for place in members if people[place] > _TRACE]
        if not each or not all(each):
            return None
        return summed(filter(None, each))

    def total(self, factors: Vector, cells: Iterable[Cell]) -> float:
        """The weighted sum over these cells' rows of the form in b that `paired` gave."""
        sums = (self.cells[cell].probabilities for cell in cells if cell in self.cells)
        return sum(dot(factors, self.layout.by_weight(own)) for own in sums)

    def variance(self, factors: Vector, residuals: dict[Cell, float]) -> float:
        """Of a sum over rows of weight * (a . b) * residual, where `factors` pairs a with a.

        Rows of one person never make it smaller than independent rows would.
        """
        present = [cell for cell in residuals if cell in self.cells]
        by_row = sum(
            residuals[cell] ** 2
            * dot(factors, self.layout.by_squared_weight(self.cells[cell].probabilities))
            for cell in present
        )
        if not self.everyone.clusters:
            return by_row
        by_person = sum(
            residuals[one] * residuals[other] * dot(factors, self._by_person(one, other))
            for one in present
            for other in present
        )
        return max(by_row, by_person, key=abs)

    def _by_person(self, one: Cell, other: Cell) -> Triangle:
        if (one, other) not in self._spreads:
            ours, theirs = self.cells[one].clusters, self.cells[other].clusters
            assert ours
            assert theirs
            products = [
                self.layout.by_person(product.probabilities)
                for cell, product in ours.partners()
                if cell in theirs.cells
            ]
            self._spreads[one, other] = summed(products)
        return self._spreads[one, other]


class Part:
    """Some of the groups in a mixture, taken as one."""

    def __init__(self, mixture: Mixture, members: tuple[int, ...]) -> None:
        self.mixture, self.members = mixture, members
        self.indicator = mixture.layout.indicator(members)
        self.linear = mixture.direction(members)
        self.people = self.people_in(mixture.everyone)

    def people_in(self, tally: Tally) -> float:
        return dot(self.indicator, self.mixture.layout.people(tally.probabilities))

    def weight(self, direction: Vector, cells: Iterable[Cell]) -> float:
        return self.mixture.total(paired(direction, self.mixture.ones), cells)

    def covariance(self, other: "Part") -> float:
        """Of the two linear estimates, for an outcome with a variance of 1."""
        assert self.linear
        assert other.linear
        factors = paired(self.linear, other.linear)
        weights = self.weight(self.linear, EVERYONE) * other.weight(other.linear, EVERYONE)
        return self.mixture.variance(factors, dict.fromkeys(EVERYONE, 1.0)) / weights


class _Term(NamedTuple):
    """The rows of a mixture, each counted (a . b) times."""

    mixture: Mixture
    direction: Vector


class EstimatedCounts(Counts):
    """`rate` is the linear estimate. `cells` count each person by their probability."""

    def __init__(self, name: str, parts: Sequence[Part]) -> None:
        cells: dict[Cell, Tally] = {}
        for part in parts:
            for cell, tally in part.mixture.cells.items():
                weight = part.weight(part.indicator, [cell])
                squared = tally.weight_squared * weight / tally.weight if tally.weight else 0
                own = Tally(part.people_in(tally), weight, squared)
                cells[cell] = cells.get(cell, NOBODY) + own
        super().__init__(name, cells)
        self.parts = parts
        self._linear = [_Term(part.mixture, part.linear or []) for part in parts]
        self._weighted = [_Term(part.mixture, part.indicator) for part in parts]

    def pooled_with(self, name: str, others: Sequence[Counts]) -> Counts:
        members: dict[Mixture, tuple[int, ...]] = {}
        for group in (self, *others):
            assert isinstance(group, EstimatedCounts)
            for part in group.parts:
                members[part.mixture] = members.get(part.mixture, ()) + part.members
        return EstimatedCounts(name, [Part(*pair) for pair in members.items()])

    @property
    def is_estimated(self) -> bool:
        return True

    @cached_property
    def is_plain(self) -> bool:
        return False

    @cached_property
    def people(self) -> int:
        """How many to expect, each counted once however many rows they have."""
        everyone = ((part, part.mixture.everyone) for part in self.parts)
        return round(
            sum(
                part.people * (own.clusters.persons / own.people if own.clusters else 1)
                for part, own in everyone
            )
        )

    @cached_property
    def effective_people(self) -> int:
        """How many people of recorded group would give as sure a rate."""
        weight = _weight(self._linear, EVERYONE)
        return round(weight**2 / _variance(self._linear, dict.fromkeys(EVERYONE, 1.0)))

    @cached_property
    def total_weight(self) -> float:
        return self.total(EVERYONE).weight

    @cached_property
    def covariance_allowance(self) -> float:
        """As `_allowance`, for a difference of means."""
        return self._allowance(0, EVERYONE, EVERYONE)

    @cached_property
    def exact_selection_rate(self) -> Fraction:
        return Fraction(min(max(self.unbounded_rate, 0), 1))

    @cached_property
    def unbounded_rate(self) -> float:
        """The linear estimate of the selection rate, which chance can put outside 0 to 1."""
        return _share(self._linear, SELECTED, EVERYONE)

    @cached_property
    def weighted_rate(self) -> Proportion:
        """The selection rate with each person counted by their probability."""
        return _proportion(self._weighted, SELECTED, EVERYONE)

    @cached_property
    def threshold_rate(self) -> float | None:
        """The selection rate of those who are very probably in the group. None if nobody is."""
        selected = everyone = 0.0
        for part in self.parts:
            for cell, tally in part.mixture.cells.items():
                weight = dot(part.indicator, part.mixture.layout.assigned(tally.probabilities))
                everyone += weight
                selected += weight if cell in SELECTED else 0
        return selected / everyone if everyone else None

    def weighted_pair(self, other: "EstimatedCounts", rate: str) -> tuple[Proportion, Proportion]:
        """Both weighted rates, sized for a test of their difference.

        The two share rows, which makes their difference surer than that of two samples.
        """
        counted, among, _ = RATES[rate]
        ours, theirs = (_proportion(own._weighted, counted, among) for own in (self, other))
        contrast: dict[Mixture, Vector] = {}
        apart = 0.0
        for group, sign in ((self, 1), (other, -1)):
            scale = sign / _weight(group._weighted, among)
            apart += scale**2 * _variance(group._weighted, dict.fromkeys(among, 1.0))
            for mixture, direction in group._weighted:
                so_far = contrast.get(mixture, [0.0] * len(direction))
                contrast[mixture] = plus(so_far, scale, direction)
        terms = [_Term(*pair) for pair in contrast.items()]
        # The outcome's spread is taken from the rows that weigh most in the difference.
        typical = _typical(terms, counted, among)
        variance = _variance(terms, {cell: (cell in counted) - typical for cell in among})
        gain = apart / max(_variance(terms, dict.fromkeys(among, 1.0)), apart * _TRACE)
        pooled = (ours.value * ours.size + theirs.value * theirs.size) / (ours.size + theirs.size)
        if variance > 0 and 0 < pooled < 1 and gain > 1 + _TRACE:
            gain = min(gain, pooled * (1 - pooled) * (1 / ours.size + 1 / theirs.size) / variance)
        return ours._replace(size=ours.size * gain), theirs._replace(size=theirs.size * gain)

    def _proportion(self, name: str) -> Proportion:
        counted, among, needs = RATES[name]
        if _weight(self._linear, among) <= _TRACE:
            raise UndefinedError(f"the probabilities show no {needs} for {self.name}")
        value, size = _proportion(self._linear, counted, among)
        size /= self._allowance(value, counted, among)
        return Proportion(value, max(size, _SMALLEST_SIZE))

    def _allowance(self, value: float, counted: Sequence[Cell], among: Sequence[Cell]) -> float:
        """How many times its own variance a rate must carry for gaps to be as wide as they are.

        Two groups' estimates err in opposite directions. The less sure one carries that covariance,
        so that any two can be compared as if they were independent.
        """
        own = extra = 0.0
        for part in self.parts:
            variance, most = part.covariance(part), 0.0
            for other in part.mixture.groups:
                if not other.linear or set(other.members) & set(part.members):
                    continue
                if len(part.members) > 1 or other.covariance(other) <= variance:
                    theirs = _share([_Term(part.mixture, other.linear)], counted, among)
                    ratio = min(max(value / theirs, 1), _WIDEST_RATIO) if theirs > 0 else 1
                    most = max(most, -2 * ratio * part.covariance(other))
            own, extra = own + part.people**2 * variance, extra + part.people**2 * most
        return 1 + extra / own


def _weight(terms: Sequence[_Term], cells: Sequence[Cell]) -> float:
    return sum(mixture.total(paired(a, mixture.ones), cells) for mixture, a in terms)


def _variance(terms: Sequence[_Term], residuals: dict[Cell, float]) -> float:
    total = sum(mixture.variance(paired(a, a), residuals) for mixture, a in terms)
    return max(total, 0.0)  # Rounding can leave it just under.


def _share(terms: Sequence[_Term], counted: Sequence[Cell], among: Sequence[Cell]) -> float:
    whole = _weight(terms, among)
    return _weight(terms, counted) / whole if whole > 0 else 0.0


def _typical(terms: Sequence[_Term], counted: Sequence[Cell], among: Sequence[Cell]) -> float:
    """The rate among rows, each counted by its pull on the estimate's variance."""
    part, whole = (
        sum(mixture.total(paired(a, a), cells) for mixture, a in terms)
        for cells in (counted, among)
    )
    return part / whole if whole > 0 else 0.0


def _proportion(
    terms: Sequence[_Term], counted: Sequence[Cell], among: Sequence[Cell]
) -> Proportion:
    """A share with its effective size, from the sandwich variance.

    Residuals are taken from one typical value and not from each row's fitted one. That needs no
    second scan, and errs a little on the wide side.
    """
    share, weight = _share(terms, counted, among), _weight(terms, among)
    value = min(max(share, 0.0), 1.0)
    size = weight**2 / _variance(terms, dict.fromkeys(among, 1.0))
    typical = _typical(terms, counted, among)
    centre = (typical - value) * _typical(terms, among, EVERYONE)
    residuals = {c: ((c in counted) - value if c in among else 0) - centre for c in EVERYONE}
    variance = _variance(terms, residuals) / weight**2
    if variance > 0 and 0 < typical < 1:
        by_variance = typical * (1 - typical) / variance
        is_clustered = any(mixture.everyone.clusters for mixture, _ in terms)
        # As for recorded groups, each person counts for at most as many rows as there are persons.
        size = min(by_variance, max(size, size**2) if is_clustered else size)
    # A rare group's estimate owes most of its noise to other people, whatever its own rate is.
    error = sqrt(variance)
    if error:
        size *= min(_spread(value, error) / _spread(typical, error), 1)
    return Proportion(value, size)


def _spread(rate: float, error: float) -> float:
    """The variance of a yes or no, at one standard error from the rate toward a half."""
    moved = min(min(rate, 1 - rate) + error, 0.5)
    return moved * (1 - moved)
