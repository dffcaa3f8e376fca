"""The sandwich variance of any estimate that is linear in the sums, and who it is about.

Every rate, mean and gap has its variance from `Linearised.covariance`. What differs between them is
only which rows count (`Members`), and what is subtracted from each row (its residual).
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property
from math import fsum
from typing import Any, NamedTuple

import numpy as np

from fairaudit.estimate.fits import inverse_root
from fairaudit.estimate.sums import HEADS, PAIR, PERSON, QUERY, Array, Sums

# Keeps the inverse finite where two groups' probabilities move together. It is far too small to
# change an estimate otherwise.
_RIDGE = 1e-10
# With a larger variance inflation factor, rounding error would decide a group's estimate.
_MOST_INFLATION = 1e5
TRACE = 1e-9  # Of a person.
# Fewer people can all happen to be alike, so their spread is never taken as below everyone's.
FEWEST_FOR_OWN_SPREAD = 30

# A cell of one attribute's or intersection's sums: its groups, and its outcome.
GroupCell = tuple[Any, Any]


def few_units_factor(units: float) -> float:
    """What a variance from K units is multiplied by, so that the normal curve can serve.

    It is close to Korn and Graubard's: K / (K - 1), times the square of Student's 97.5% point over
    the normal's.
    """
    units = max(units, 2)
    return (units + 3) / (units - 1)


class Linearised(NamedTuple):
    """An estimate whose error is the sum over rows of w times (the cell's influence . z)."""

    value: float
    influence: Mapping[GroupCell, Array]
    sums: Sums[GroupCell]
    small_sample_factor: float = 1.0  # For a variance from few queries or pairs.

    def minus(self, other: "Linearised", factor: float = 1) -> "Linearised":
        """This estimate less `factor` times another, with their covariance kept."""
        influence = dict(self.influence)
        for cell, theirs in other.influence.items():
            influence[cell] = influence.get(cell, 0) - factor * theirs
        value = self.value - factor * other.value
        return Linearised(
            value, influence, self.sums, max(self.small_sample_factor, other.small_sample_factor)
        )

    def covariance(self, other: "Linearised", unit: str | None = None) -> float:
        """With errors summed within each unit, or with every row independent."""
        total = 0.0
        for cell, ours in self.influence.items():
            terms = self.sums[cell].terms or {}
            partners = self.sums.units[unit].get(cell, {}) if unit else {cell: terms["squared"]}
            for partner, product in partners.items():
                if (theirs := other.influence.get(partner)) is not None:
                    total += float(ours @ product[: len(ours), : len(theirs)] @ theirs)
        return total

    def widest_covariance(self, other: "Linearised") -> float:
        """The largest in size over all units, so never surer than independent rows would be."""
        factors = {
            None: 1.0,
            PERSON: 1.0,
            QUERY: self.small_sample_factor,
            PAIR: self.small_sample_factor,
        }
        units = (unit for unit in factors if unit is None or unit in self.sums.units)
        return max((self.covariance(other, unit) * factors[unit] for unit in units), key=abs)

    @property
    def variance(self) -> float:
        return max(self.widest_covariance(self), 0.0)  # Rounding can leave it just under.


class Members:
    """The rows of a group. In each cell, a row counts (direction . b) times.

    For a recorded group that is once. For an estimated one, see `unmixed`.
    """

    def __init__(
        self,
        sums: Sums[GroupCell],
        directions: Mapping[GroupCell, Array],
        indicators: Mapping[GroupCell, Array] | None = None,
    ) -> None:
        """An estimated group's `indicators` are the directions that give its own probability."""
        self.sums, self.directions, self.indicators = sums, directions, indicators

    @classmethod
    def recorded(cls, sums: Sums[GroupCell], cells: Collection[GroupCell]) -> "Members":
        """Every row of these cells."""
        constant = np.zeros(sums[next(iter(cells))].entries)
        constant[0] = 1
        return cls(sums, dict.fromkeys(cells, constant))

    @classmethod
    def pooled(cls, groups: Sequence["Members"]) -> "Members":
        """Several groups of the same sums, taken as one."""
        directions: dict[GroupCell, Any] = {}
        indicators: dict[GroupCell, Any] = {}
        for group in groups:
            for pool, parts in ((directions, group.directions), (indicators, group.indicators)):
                pool.update({cell: pool.get(cell, 0) + a for cell, a in (parts or {}).items()})
        return cls(groups[0].sums, directions, indicators or None)

    @property
    def by_probability(self) -> "Members":
        """The same group, with each row counted by its probability."""
        return Members(self.sums, self.indicators or self.directions, self.indicators)

    def overlaps(self, other: "Members") -> bool:
        """Whether the two have a group in common, as a pool and one of its members do."""
        ours, theirs = (group.indicators or group.directions for group in (self, other))
        return any(ours[cell] @ theirs[cell] for cell in ours.keys() & theirs.keys())

    def has_terms(self, name: str) -> bool:
        return all(name in (self.sums[cell].terms or {}) for cell in self.directions)

    def total(self, name: str, power: int = 0, among: Collection[Hashable] | None = None) -> float:
        """The group's part of one of `Terms`, times y to a power, among some outcomes."""
        total = 0.0
        for cell, direction in self._cells(among):
            size, sums = len(direction), (self.sums[cell].terms or {})[name]
            if sums.ndim == 2:
                sums = sums[:, size if power == 2 else 0]
            total += float(direction @ (sums[size:] if power else sums)[:size])
        return total

    def pull(self, among: Collection[Hashable]) -> float:
        """The weight of these outcomes' rows, each counted by its pull on the variance."""
        return fsum(
            direction @ (self.sums[cell].terms or {})["weighted"][:size, :size] @ direction
            for cell, direction in self._cells(among)
            for size in [len(direction)]
        )

    def linearised(self, value: float, residuals: Mapping[Any, Any], scale: float) -> Linearised:
        """`residuals` are by outcome or by cell: a number, or the factors of 1 and of y."""
        influence = {
            cell: np.multiply.outer(residual, direction).ravel() / scale
            for cell, direction in self.directions.items()
            if (residual := residuals.get(cell, residuals.get(cell[1]))) is not None
        }
        return Linearised(value, influence, self.sums, self._small_sample_factor)

    def size(self, allowance: float = 1) -> float:
        """Kish's effective number of persons, for a variance that is `allowance` times as large."""
        ones = Linearised(0, self.directions, self.sums)
        squares = ones.covariance(ones, PERSON if PERSON in self.sums.units else None)
        size = self.total("weighted") ** 2 / squares / allowance
        if self.indicators:  # Many rows show the spread of a rare group's unsure estimate.
            size = max(size, FEWEST_FOR_OWN_SPREAD)
        return min(size, self.persons)

    @cached_property
    def _small_sample_factor(self) -> float:
        shared = (unit for unit in (QUERY, PAIR) if unit in self.sums.units)
        return max((few_units_factor(self.clusters(unit)) for unit in shared), default=1.0)

    def clusters(self, unit: str, among: Collection[Hashable] | None = None) -> float:
        """Kish's effective number of the units that have rows in the group's cells."""
        cells = {cell for cell, _ in self._cells(among)}
        squares = self._within(unit, cells, (0, 0))
        return fsum(self.sums[cell].weight for cell in cells) ** 2 / squares if squares else 0.0

    @cached_property
    def persons(self) -> float:
        """How many people the group has, each counted once however many rows they have."""
        return self._heads(0, fsum(self.sums[cell].people for cell in self.directions))

    @cached_property
    def nonzero_persons(self) -> float:
        """How many of them have a value other than 0."""
        each = (self.sums[cell].terms or {} for cell in self.directions)
        return self._heads(1, fsum(terms["heads"][1] for terms in each))

    def _heads(self, term: int, rows: float) -> float:
        """A person who also has rows elsewhere, as in two age bands, counts less.

        It is Kish's formula on each person's share of rows here, so it never exceeds the truth.
        """
        if products := self.sums.units.get(HEADS):
            partners = (products.get(cell, {}).values() for cell in self.directions)
            shares = fsum(product[term] for row in partners for product in row)
            rows = round(shares and shares**2 / self._within(HEADS, self.directions, term), 6)
        if not self.indicators:
            return rows
        everyone = fsum(self.sums[cell].people for cell in self.directions)
        return rows * self.by_probability.total("people") / everyone

    def _within(self, unit: str, cells: Collection[GroupCell], entry: Any) -> float:
        rows = (self.sums.units[unit].get(cell, {}) for cell in cells)
        return fsum(row[partner][entry] for row in rows for partner in row if partner in cells)

    def _cells(self, among: Collection[Hashable] | None) -> list[tuple[GroupCell, Array]]:
        return [pair for pair in self.directions.items() if among is None or pair[0][1] in among]


def unmixed(
    sums: Sums[GroupCell], cells: Collection[GroupCell], shares: range, groups: Sequence[Any]
) -> list[tuple[Members | None, float]]:
    """Split some cells among estimated groups, each with its expected number of rows.

    With probabilities b, the groups' means are the coefficients of y on b with no intercept (Chen
    et al. 2019; Elzayn et al. 2023). So each row counts toward a group (a . b) times, for a
    fixed direction a. That may be negative, and a row's counts add up to 1.

    `shares` are the attribute's entries of b, and `groups` has the entries that add up to each
    group. A group is None where the rows cannot tell it from the others.
    """
    each = [sums[cell].terms or {} for cell in cells]
    span, size = slice(shares.start, shares.stop), sums[next(iter(cells))].entries
    products = np.sum([terms["weighted"][span, span] for terms in each], axis=0)
    people = np.sum([terms["people"][span] for terms in each], axis=0)
    squares = np.diag(products)
    scale = inverse_root(squares)
    scales = np.outer(scale, scale)
    inverse = np.linalg.inv(products * scales + _RIDGE * np.eye(len(shares))) * scales
    inflation = np.diag(inverse) * squares
    split: list[tuple[Members | None, float]] = []
    for entries in groups:
        present = [entry for entry in entries if people[entry] > TRACE]
        direction, indicator = np.zeros((2, size))
        direction[span] = np.sum(products, axis=1)[present] @ inverse[present]
        indicator[[shares[entry] for entry in entries]] = 1
        members = Members(sums, dict.fromkeys(cells, direction), dict.fromkeys(cells, indicator))
        is_settled = present and all(0 < inflation[entry] < _MOST_INFLATION for entry in present)
        split.append((members if is_settled else None, float(indicator[span] @ people)))
    return split
