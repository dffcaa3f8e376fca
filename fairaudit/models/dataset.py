"""People as arrays, a row each."""

from dataclasses import dataclass, replace

import numpy as np

from fairaudit.data.table import Attribute, CountTable, Key, State
from fairaudit.models.arrays import Bools, Floats, Ints, distinct_rows
from fairaudit.models.columns import Categories, Values, take
from fairaudit.models.threads import once
from fairaudit.results.audit import Outcome, Rows
from fairaudit.stats.counts import Tally

_ARRAYS = ("row", "groups", "label", "prediction", "score", "construct", "weight")


@dataclass
class Dataset:
    attributes: list[Attribute]
    row: Ints  # Place in the source, from 0. A row with a count stands here that many times.
    groups: Ints  # A column for each attribute.
    label: Ints  # A State.
    prediction: Ints
    score: Floats
    construct: Floats  # A truer measure than the label; NaN where there is none.
    weight: Floats
    columns: dict[str, Values]

    def __len__(self) -> int:
        return len(self.row)

    @property
    def labelled(self) -> bool:
        return bool((self.label >= 0).any())

    def take(self, rows: Ints | Bools) -> "Dataset":
        return replace(
            self,
            columns={name: take(values, rows) for name, values in self.columns.items()},
            **{name: getattr(self, name)[rows] for name in _ARRAYS},
        )

    def joined(self, others: "Dataset") -> "Dataset":
        """`others` must come from the same file, so that their categories share codes."""
        columns: dict[str, Values] = {}
        for name, ours in self.columns.items():
            theirs = others.columns[name]
            if isinstance(ours, Categories) and isinstance(theirs, Categories):
                columns[name] = Categories(np.concatenate([ours.codes, theirs.codes]), ours.levels)
            else:
                columns[name] = np.concatenate([np.asarray(ours), np.asarray(theirs)])
        arrays = {n: np.concatenate([getattr(self, n), getattr(others, n)]) for n in _ARRAYS}
        return Dataset(self.attributes, columns=columns, **arrays)

    def count_table(self, favorable: Bools) -> CountTable:
        """The table that `measure` would build if these were the people's decisions."""
        stratum, keys = self._strata
        code = 2 * stratum + favorable
        sums = [np.bincount(code, w).tolist() for w in (None, self.weight, self.weight**2)]
        cells = {}
        for place, tally in enumerate(zip(*sums, strict=True)):
            *groups, label = keys[place // 2]
            if tally[1]:
                cells[Key(tuple(groups), State(label), State(place % 2))] = Tally(*tally)
        outcomes: list[Outcome] = ["prediction", "label"] if self.labelled else ["prediction"]
        return CountTable(self.attributes, outcomes, cells, Rows(len(self), len(self), {}))

    @once
    def _strata(self) -> tuple[Ints, list[list[int]]]:
        keys = np.column_stack([self.groups, self.label])
        stratum, first = distinct_rows(keys)
        return stratum, keys[first].tolist()
