"""What a person's features would read had they been measured as another group's are."""

from dataclasses import replace

import numpy as np

from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.columns import Categories
from fairaudit.models.dataset import Dataset, GroupCells
from fairaudit.models.features.quantile_map import quantile_maps
from fairaudit.models.features.selection import named_number
from fairaudit.people.cells.groups import named_group
from fairaudit.spec.model import Spec

MOST_COPIES = 3  # Of a person. It keeps augmented data within four times the original.

# What to add to a feature to correct it: the attribute's index, the group, the feature, the amount.
Offset = tuple[int, int, str, float]


class FeatureCorrection:
    """Corrects features under WAE, by the spec's offsets or else by rank within each group."""

    def __init__(self, people: Dataset, features: list[str], cells: GroupCells, spec: Spec) -> None:
        self._cells = cells
        self.offsets = stated_offsets(people, features, spec)
        self.maps = []
        if spec.worldview == "WYSIWYG":
            self.offsets = []
        elif not self.offsets:
            self.maps = quantile_maps(people, features, cells.of(people.groups), cells.size)

    def as_members(self, people: Dataset, target: Ints) -> Dataset:
        """Move each person to a target cell, keeping their corrected features the same."""
        groups, columns = self._cells.groups(target), dict(people.columns)
        for index, group, name, amount in self.offsets:
            change = (people.groups[:, index] == group) * 1.0 - (groups[:, index] == group)
            columns[name] = _numbers(columns[name]) + amount * change
        cell = self._cells.of(people.groups)
        for mapping in self.maps:
            values = _numbers(columns[mapping.column]).copy()
            for goal in np.unique(target):
                rows = target == goal
                values[rows] = mapping.moved(values[rows], cell[rows], mapping.knots[goal])
            columns[mapping.column] = values
        return replace(people, groups=groups, columns=columns)

    def copies(self, people: Dataset, seed: int) -> Dataset:
        """Copy each person into every other cell or, among many, into three with more weight."""
        cell, cells = self._cells.of(people.groups), self._cells.rest
        originals = np.flatnonzero(cell < cells)
        count = min(cells - 1, MOST_COPIES)
        first = np.random.default_rng(seed).integers(cells - 1, size=(len(originals), 1))
        target = (cell[originals, None] + 1 + (first + np.arange(count)) % (cells - 1)) % cells
        copied = people.take(np.repeat(originals, count))
        copied = replace(copied, weight=copied.weight * (cells - 1) / count)
        return self.as_members(copied, target.ravel())


def stated_offsets(people: Dataset, features: list[str], spec: Spec) -> list[Offset]:
    """The spec's offsets, checked against the groups and the numeric features."""
    offsets = []
    for index, attribute in enumerate(people.attributes):
        for group, amounts in (spec.protected[attribute.name].offsets or {}).items():
            code = named_group(attribute, group, "offsets")
            for name, amount in amounts.items():
                feature = named_number(people, features, name, "An offset")
                offsets.append((index, code, feature, amount))
    return offsets


def _numbers(values: Floats | Categories) -> Floats:
    assert not isinstance(values, Categories)
    return values
