"""Every group's rates as smooth functions of the decisions, for tuning many times a second."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fairaudit.estimate.rates import RATES, ConfusionCell, Counts
from fairaudit.models.arrays import Floats, divided
from fairaudit.models.dataset import Dataset
from fairaudit.people.groupings import groupings
from fairaudit.spec.model import GateSpec

_LABELS = (False, True, None)
# Thinner cells give tuning nothing but noise to follow. The gate still judges them.
_MOST_INTERSECTION_GROUPS = 40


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
    """Sums of the selected weight in each group and pool that the gate compares."""

    def __init__(self, people: Dataset, gate: GateSpec) -> None:
        everyone = people.count_table(np.ones(len(people), bool))
        self.groupings = groupings(everyone, ["prediction"], gate)
        self.place_of: dict[Counts, int] = {}
        label = np.where(people.label < 0, 2, people.label)
        slots, members, shares = [], [], []
        for grouping in self.groupings:
            largest = sorted(grouping.groups, key=lambda group: -group.people)
            if grouping.is_intersection:
                largest = largest[:_MOST_INTERSECTION_GROUPS]
            for group in (*largest, *grouping.pools):
                if group.is_estimated and grouping.is_small(group) and group not in grouping.majors:
                    continue  # Its estimate is nearly all noise.
                membership = people.shares(grouping, group)
                rows = np.flatnonzero(membership)
                slots.append(3 * len(self.place_of) + label[rows])
                members.append(rows)
                shares.append(membership[rows])
                self.place_of[group] = len(self.place_of)
        rows = np.concatenate(members)
        weight = people.weight / people.weight.mean()
        entries = weight[rows] * np.concatenate(shares), (np.concatenate(slots), rows)
        self._matrix = csr_array(entries, shape=(3 * len(self.place_of), len(people)))
        self._transposed = self._matrix.T
        self._everyone = self.selected(np.ones(len(people)))
        self._rows_per_weight = self._everyone.sum(axis=1) / self.selected(weight).sum(axis=1)
        for group, index in self.place_of.items():
            if group.is_estimated:
                size = group.rate("selection_rate").size
                self._rows_per_weight[index] = size / self._everyone[index].sum()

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

    def _total(self, cells: tuple[ConfusionCell, ...], selected: Floats) -> tuple[Floats, Floats]:
        refused, slope = linear_form(cells)
        return self._everyone @ refused + selected @ slope, slope


def linear_form(cells: tuple[ConfusionCell, ...]) -> tuple[Floats, Floats]:
    """By label: whether a refused row is in these cells, and what selecting it adds."""
    refused, selected = (np.array([(y, d) in cells for y in _LABELS], float) for d in (False, True))
    return refused, selected - refused
