"""Cells: the combinations of groups that a model tells apart."""

import numpy as np
from msgspec import Struct

from fairaudit.data.groupings import is_small
from fairaudit.data.table import UNKNOWN
from fairaudit.models.arrays import Ints, distinct_rows
from fairaudit.models.dataset import Dataset

MAX_CELLS = 64


class Cells(Struct, frozen=True):
    """The largest first. People in a small or unknown one share a last cell, the rest."""

    keys: list[list[int]]  # A group for each attribute.

    @classmethod
    def among(cls, people: Dataset) -> "Cells":
        code, first = distinct_rows(people.groups)
        sizes = np.bincount(code)
        keys = [
            people.groups[first[cell]].tolist()
            for cell in np.argsort(-sizes, kind="stable")
            if not is_small(sizes[cell], len(people)) and (people.groups[first[cell]] >= 0).any()
        ]
        return cls(keys[:MAX_CELLS])

    @property
    def rest(self) -> int:
        return len(self.keys)

    @property
    def size(self) -> int:
        return len(self.keys) + 1

    def of(self, groups: Ints) -> Ints:
        code, first = distinct_rows(groups)
        known = {tuple(key): cell for cell, key in enumerate(self.keys)}
        cells = [known.get(tuple(key), self.rest) for key in groups[first].tolist()]
        return np.asarray(np.array(cells, int)[code])

    def groups(self, cell: Ints) -> Ints:
        return np.asarray(np.array([*self.keys, [UNKNOWN] * len(self.keys[0])])[cell])
