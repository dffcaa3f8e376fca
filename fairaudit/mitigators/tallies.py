"""Every group's rates as smooth functions of the decisions, for tuning many times a second."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fairaudit.data.groupings import attribute_sets, is_small
from fairaudit.models.arrays import Floats, distinct_rows, divided
from fairaudit.models.dataset import Dataset
from fairaudit.stats.counts import RATES, Cell

_LABELS = (False, True, None)
_MOST_INTERSECTION_GROUPS = 40


class Split(NamedTuple):
    """The groups of one attribute or intersection, by their places in the tallies."""

    groups: list[int]
    ordinary: list[int]  # Not small.
    privileged: int | None
    is_intersection: bool


class Rates(NamedTuple):
    """One rate in every group. Slopes are in the selected weight of each label."""

    value: Floats
    slope: Floats
    among: Floats
    size: Floats  # Effective.

    @property
    def variance(self) -> Floats:
        return np.asarray(self._shrunk * (1 - self._shrunk) / (self.size + 1))

    @property
    def log_value(self) -> Floats:
        return np.asarray(np.log(self._above_zero))

    @property
    def log_slope(self) -> Floats:
        return np.asarray(self.slope / self._above_zero[:, None])

    @property
    def log_variance(self) -> Floats:
        return np.asarray(self.variance / self._shrunk**2)

    @property
    def _shrunk(self) -> Floats:
        """A rate of 0 or 1 in a few rows is not certain."""
        return np.asarray((self.value * self.size + 1) / (self.size + 2))

    @property
    def _above_zero(self) -> Floats:
        return np.asarray(np.maximum(self.value, 0.25 / (self.size + 1)))


class GroupTallies:
    def __init__(self, people: Dataset) -> None:
        self.splits: list[Split] = []
        label = np.where(people.label < 0, 2, people.label)
        slots, members, total = [], [], 0
        for places in attribute_sets(len(people.attributes)):
            keys = people.groups[:, places]
            code, first = distinct_rows(keys)
            sizes = np.bincount(code)
            known = [c for c in np.argsort(-sizes, kind="stable") if keys[first[c]].min() >= 0]
            if len(places) > 1:
                known = known[:_MOST_INTERSECTION_GROUPS]
            place_of = np.full(len(sizes), -1)
            place_of[known] = total + np.arange(len(known))
            total += len(known)
            rows = np.flatnonzero(place_of[code] >= 0)
            slots.append(3 * place_of[code[rows]] + label[rows])
            members.append(rows)
            named = [people.attributes[place].privileged for place in places]
            privileged = [int(place_of[c]) for c in known if keys[first[c]].tolist() == named]
            ordinary = [c for c in known if not is_small(sizes[c], len(people))]
            groups, large = place_of[known].tolist(), place_of[ordinary].tolist()
            self.splits.append(Split(groups, large, next(iter(privileged), None), len(places) > 1))
        rows = np.concatenate(members)
        weight = people.weight / people.weight.mean()
        where = np.concatenate(slots), rows
        self._matrix = csr_array((weight[rows], where), shape=(3 * total, len(people)))
        self._transposed = self._matrix.T
        self._everyone = self.selected(np.ones(len(people)))
        self._rows_per_weight = self._everyone.sum(axis=1) / self.selected(weight).sum(axis=1)

    @property
    def comparisons(self) -> int:
        return sum(max(len(s.ordinary) - 1, 0) for s in self.splits if not s.is_intersection)

    def selected(self, probabilities: Floats) -> Floats:
        """The weight that is decided favorably, by group and label."""
        return np.asarray(self._matrix @ probabilities).reshape(-1, 3)

    def row_slopes(self, slopes: Floats) -> Floats:
        """From slopes in `selected` to slopes in each row's chance."""
        return np.asarray(self._transposed @ slopes.ravel())

    def rates(self, names: tuple[str, ...], selected: Floats) -> list[Rates]:
        rates = []
        for name in names:
            counted, counted_slope = self._total(RATES[name].counted, selected)
            among, among_slope = self._total(RATES[name].among, selected)
            among = np.where(among > 1e-9, among, 0)
            value = np.clip(divided(counted, among), 0, 1)
            slope = divided(counted_slope - value[:, None] * among_slope, among[:, None])
            rates.append(Rates(value, slope, among, among * self._rows_per_weight))
        return rates

    def _total(self, cells: tuple[Cell, ...], selected: Floats) -> tuple[Floats, Floats]:
        refused, slope = linear_form(cells)
        return self._everyone @ refused + selected @ slope, slope


def linear_form(cells: tuple[Cell, ...]) -> tuple[Floats, Floats]:
    """By label: whether a refused row is in these cells, and what selecting it adds."""
    refused, selected = (np.array([(y, d) in cells for y in _LABELS], float) for d in (False, True))
    return refused, selected - refused
