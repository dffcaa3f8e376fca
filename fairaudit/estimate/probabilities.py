"""The rates of a group whose members are known only by their probabilities.

Where every probability is 0 or 1, all figures are those of recorded groups.
"""

from fractions import Fraction
from functools import cached_property
from math import sqrt
from typing import Any

from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.rates import EVERYONE, RATES, SELECTED, Counts, RateDefinition
from fairaudit.estimate.significance import pooled_rate
from fairaudit.estimate.sums import NOBODY, Tally, UndefinedError
from fairaudit.estimate.variance import TRACE, Linearised, Members

_SMALLEST_SIZE = 0.1  # Its interval is already almost 0 to 1.
# The allowance for two estimates' covariance grows with their ratio, up to this one.
_WIDEST_RATIO = 5


class EstimatedCounts(Counts):
    """`rate` is the linear estimate. `cells` count each person by their probability."""

    is_estimated = True
    members: Members

    @classmethod
    def of(cls, name: str, members: Members) -> "EstimatedCounts":
        """For one of the groups that `unmixed` gives."""
        cells: dict[Any, Tally] = {}
        for cell in members.directions:
            whole, group = members.sums[cell], members.by_probability
            people, weight = (group.total(n, among=[cell[1]]) for n in ("people", "weighted"))
            squared = whole.weight_squared * weight / whole.weight if whole.weight else 0
            cells[cell[1]] = cells.get(cell[1], NOBODY) + Tally(people, weight, squared)
        return cls(name, cells, members)

    @cached_property
    def effective_people(self) -> int:
        """How many people of recorded group would give as sure a rate."""
        return round(1 / self._noise.variance)

    @cached_property
    def size(self) -> float:
        return self.members.size(1 + 2 * max([0, *(share for _, share in self._opposed)]))

    @cached_property
    def exact_selection_rate(self) -> Fraction:
        return Fraction(min(max(self.unbounded_rate, 0), 1))

    @cached_property
    def unbounded_rate(self) -> float:
        """The linear estimate of the selection rate, which chance can put outside 0 to 1."""
        return _share(self.members, RATES["selection_rate"])

    @cached_property
    def weighted_rate(self) -> Proportion:
        """The selection rate with each person counted by their probability."""
        return _proportion(self.members.by_probability, RATES["selection_rate"])

    @cached_property
    def threshold_rate(self) -> float | None:
        """The selection rate of those who are very probably in the group. None if nobody is."""
        group = self.members.by_probability
        everyone = group.total("assigned")
        return group.total("assigned", among=SELECTED) / everyone if everyone else None

    def weighted_pair(self, other: "EstimatedCounts") -> tuple[Proportion, Proportion]:
        """Both weighted selection rates, sized for a test of their difference.

        The two share rows, which makes their difference surer than that of two samples.
        """
        ours, theirs = self.weighted_rate, other.weighted_rate
        first, second = (_noise(group.members.by_probability, EVERYONE) for group in (self, other))
        gap, apart = first.minus(second), first.variance + second.variance
        gain = apart / max(gap.variance, apart * TRACE)
        # The outcome's spread is taken from the rows that weigh most in the difference.
        contrast = Members(gap.sums, gap.influence)
        typical = _typical(contrast, SELECTED, EVERYONE)
        residuals = {cell: (cell in SELECTED) - typical for cell in EVERYONE}
        variance = contrast.linearised(0, residuals, 1).variance
        pooled = pooled_rate(ours, theirs)
        if variance > 0 and 0 < pooled < 1 and gain > 1 + TRACE:
            gain = min(gain, pooled * (1 - pooled) * (1 / ours.size + 1 / theirs.size) / variance)
        return ours._replace(size=ours.size * gain), theirs._replace(size=theirs.size * gain)

    @cached_property
    def _noise(self) -> Linearised:
        return _noise(self.members, EVERYONE)

    @cached_property
    def _opposed(self) -> list[tuple[Members, float]]:
        """Other groups whose covariance with this one it carries, as a share of its own variance.

        Two groups' estimates err in opposite directions. The less sure one carries that, so that
        any two can be compared as if they were independent.
        """
        variance, is_pool = self._noise.variance, self not in self.peers
        return [
            (other.members, -self._noise.widest_covariance(other._noise) / variance)
            for other in self.others
            if isinstance(other, EstimatedCounts)
            and not other.members.directions.keys().isdisjoint(self.members.directions)
            and (is_pool or other._noise.variance <= variance)
        ]

    def _proportion(self, definition: RateDefinition) -> Proportion:
        if self.members.total("weighted", among=definition.among) <= TRACE:
            raise UndefinedError(f"the probabilities show no {definition.needs} for {self.name}")
        value, size = _proportion(self.members, definition)
        allowance = 0.0
        for other, covariance in self._opposed:
            theirs = _share(other, definition)
            ratio = min(max(value / theirs, 1), _WIDEST_RATIO) if theirs > 0 else 1
            allowance = max(allowance, 2 * ratio * covariance)
        return Proportion(value, max(size / (1 + allowance), _SMALLEST_SIZE))


def _noise(members: Members, among: Any) -> Linearised:
    """The group's mean of an outcome with a variance of 1."""
    return members.linearised(0, dict.fromkeys(among, 1.0), members.total("weighted", among=among))


def _share(members: Members, definition: RateDefinition) -> float:
    part, whole = (members.total("weighted", among=cells) for cells in definition[:2])
    return part / whole if whole > 0 else 0.0


def _typical(members: Members, counted: Any, among: Any) -> float:
    """The rate among rows, each counted by its pull on the estimate's variance."""
    return members.pull(counted) / whole if (whole := members.pull(among)) > 0 else 0.0


def _proportion(members: Members, definition: RateDefinition) -> Proportion:
    """A share with its effective size, from the sandwich variance.

    Residuals are taken from one typical value and not from each row's fitted one. That needs no
    second scan, and errs a little on the wide side.
    """
    counted, among, _ = definition
    value = min(max(_share(members, definition), 0.0), 1.0)
    size = 1 / _noise(members, among).variance
    typical = _typical(members, counted, among)
    centre = (typical - value) * _typical(members, among, EVERYONE)
    residuals = {c: ((c in counted) - value if c in among else 0) - centre for c in EVERYONE}
    variance = members.linearised(value, residuals, members.total("weighted", among=among)).variance
    if variance > 0 and 0 < typical < 1:
        # As for recorded groups, each unit counts for at most as many rows as there are units.
        most = max(size, size**2) if members.sums.units else size
        size = min(typical * (1 - typical) / variance, most)
    # A rare group's estimate owes most of its noise to other people, whatever its own rate is.
    if error := sqrt(variance):
        size *= min(_spread(value, error) / _spread(typical, error), 1)
    return Proportion(value, size)


def _spread(rate: float, error: float) -> float:
    """The variance of a yes or no, at one standard error from the rate toward a half."""
    moved = min(min(rate, 1 - rate) + error, 0.5)
    return moved * (1 - moved)
