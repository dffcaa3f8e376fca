"""People as arrays, a row each, and the combinations of groups that they fall into."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from msgspec import Struct

from fairaudit.estimate.rates import Counts
from fairaudit.estimate.summing import sums_by
from fairaudit.models.arrays import Bools, Floats, Ints, distinct_rows
from fairaudit.models.columns import Categories, Values, take
from fairaudit.models.threads import once
from fairaudit.people.cells.outcome_words import DECISION_WORDS
from fairaudit.people.groupings import Grouping, is_small
from fairaudit.people.table import MIXED, UNKNOWN, Attribute, CountTable, Key, State
from fairaudit.results.audit import Outcome, Rows

_ARRAYS = ("row", "groups", "label", "prediction", "score", "construct", "weight")
MAX_CELLS = 64  # A blind mitigator fits a model for each cell, in every fold.


@dataclass
class Dataset:
    """People in memory. Every array has one entry for each row."""

    attributes: list[Attribute]
    row: Ints  # Place in the source, from 0. A row with a count stands here that many times.
    groups: Ints  # A column for each attribute.
    label: Ints  # A State.
    prediction: Ints
    score: Floats
    construct: Floats  # A truer measure than the label; NaN where there is none.
    weight: Floats
    columns: dict[str, Values]
    # A number that the rows of one person share. None where every row is another person.
    person: Ints | None = None
    person_column: str | None = None
    # By the place of each estimated attribute, whose column of `groups` is then only a draw.
    probabilities: dict[int, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row)

    @property
    def labelled(self) -> bool:
        return bool((self.label >= 0).any())

    def numbers(self, features: list[str]) -> dict[str, Floats]:
        """The columns of those features that are numbers."""
        columns = ((name, self.columns[name]) for name in features)
        return {name: values for name, values in columns if not isinstance(values, Categories)}

    def first_rows(self) -> Ints:
        """The place of each person's first row."""
        if self.person is None:
            return np.arange(len(self))
        return np.sort(np.unique(self.person, return_index=True)[1])

    def take(self, rows: Ints | Bools) -> "Dataset":
        return replace(
            self,
            columns={name: take(values, rows) for name, values in self.columns.items()},
            person=None if self.person is None else self.person[rows],
            probabilities={index: shares[rows] for index, shares in self.probabilities.items()},
            **{name: getattr(self, name)[rows] for name in _ARRAYS},
        )

    def joined(self, others: "Dataset") -> "Dataset":
        """`others` must come from the same file, so that their categories share codes."""
        columns: dict[str, Values] = {}
        for name, ours in self.columns.items():
            theirs = others.columns[name]
            if isinstance(ours, Categories) and isinstance(theirs, Categories):
                columns[name] = ours._replace(codes=np.concatenate([ours.codes, theirs.codes]))
            else:
                columns[name] = np.concatenate([np.asarray(ours), np.asarray(theirs)])
        arrays: dict[str, Any] = {
            n: np.concatenate([getattr(self, n), getattr(others, n)]) for n in _ARRAYS
        }
        if self.person is not None and others.person is not None:
            arrays["person"] = np.concatenate([self.person, others.person])
        arrays["probabilities"] = {
            index: np.vstack([shares, others.probabilities[index]])
            for index, shares in self.probabilities.items()
        }
        return replace(self, columns=columns, **arrays)

    def count_table(self, favorable: Bools) -> CountTable:
        """The table that `measure` would build if these were the people's decisions."""
        stratum, keys = self._strata
        shares = np.hstack([*self.probabilities.values()]) if self.probabilities else None

        def key_of(code: int) -> Key:
            *groups, label = keys[code // 2]
            return Key(tuple(groups), State(label), State(code % 2))

        cells = sums_by(2 * stratum + favorable, self.weight, self.person, shares).regrouped(key_of)
        outcomes: list[Outcome] = ["prediction", "label"] if self.labelled else ["prediction"]
        rows = Rows(len(self), len(self), {})
        return CountTable(
            self.attributes, outcomes, cells, rows, words={"prediction": DECISION_WORDS}
        )

    def shares(self, grouping: Grouping, group: Counts) -> Floats:
        """How much each row counts toward a group or a pool.

        That is 1 or 0, unless the group is estimated.
        """
        ours = self._coded_groups[:, grouping.places]
        if not (group.is_estimated and group.members):
            code, first = distinct_rows(ours)
            wanted = set(grouping.keys(group))
            return np.array([tuple(key) in wanted for key in ours[first].tolist()], float)[code]
        shares, vectors = np.zeros(len(self)), np.hstack([*self.probabilities.values()])
        for key, direction in {cell[0]: a for cell, a in group.members.directions.items()}.items():
            rows = (ours == key).all(axis=1)
            shares[rows] = vectors[rows] @ direction[1:]
        return shares

    @once
    def _coded_groups(self) -> Ints:
        """As a count table has them."""
        groups = self.groups.copy() if self.probabilities else self.groups
        for index, matrix in self.probabilities.items():
            groups[:, index] = np.where(matrix.any(axis=1), MIXED, UNKNOWN)
        return groups

    @once
    def _strata(self) -> tuple[Ints, list[list[int]]]:
        keys = np.column_stack([self._coded_groups, self.label])
        stratum, first = distinct_rows(keys)
        return stratum, keys[first].tolist()


class GroupCells(Struct, frozen=True):
    """The combinations of groups, or cells, that a model tells apart, the largest first.

    People in a small or unknown combination share a last cell, the rest.
    """

    keys: list[list[int]]  # A group for each attribute.

    @classmethod
    def among(cls, people: Dataset) -> "GroupCells":
        return cls(cell_keys(people)[:MAX_CELLS])

    @property
    def rest(self) -> int:
        return len(self.keys)

    @property
    def size(self) -> int:
        return len(self.keys) + 1

    def of(self, groups: Ints) -> Ints:
        """Each row's cell, from its groups."""
        code, first = distinct_rows(groups)
        known = {tuple(key): cell for cell, key in enumerate(self.keys)}
        cells = [known.get(tuple(key), self.rest) for key in groups[first].tolist()]
        return np.asarray(np.array(cells, int)[code])

    def groups(self, cell: Ints) -> Ints:
        """Each row's groups, from its cell."""
        return np.asarray(np.array([*self.keys, [UNKNOWN] * len(self.keys[0])])[cell])


def cell_keys(people: Dataset) -> list[list[int]]:
    """Every combination of groups that is neither small nor wholly unknown, the largest first."""
    code, first = distinct_rows(people.groups)
    sizes = np.bincount(code)
    return [
        people.groups[first[cell]].tolist()
        for cell in np.argsort(-sizes, kind="stable")
        if not is_small(sizes[cell], len(people)) and (people.groups[first[cell]] >= 0).any()
    ]
