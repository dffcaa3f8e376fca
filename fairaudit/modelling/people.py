"""The audited rows in memory, read under the same rules as the count table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairaudit.data.fields import Field
from fairaudit.data.reading import Reading
from fairaudit.data.source import Column
from fairaudit.data.table import OUTSIDE, Attribute, CountTable, Key, State
from fairaudit.metrics.counts import Tally
from fairaudit.modelling.arrays import Bools, Floats, Ints
from fairaudit.modelling.columns import (
    Values,
    as_categories,
    as_numbers,
    looked_up,
    numeric_columns,
    take,
)
from fairaudit.result import Outcome, Rows


@dataclass(frozen=True)
class People:
    attributes: list[Attribute]
    row: Ints  # Place in the source, from 0.
    groups: Ints  # A column for each attribute.
    label: Ints  # A State.
    prediction: Ints
    score: Floats
    count: Floats
    weight: Floats  # Of one person.
    columns: dict[str, Values]

    def __len__(self) -> int:
        return len(self.row)

    @property
    def mass(self) -> Floats:
        return self.count * self.weight

    def take(self, rows: Ints | Bools) -> "People":
        arrays = ("row", "groups", "label", "prediction", "score", "count", "weight")
        return replace(
            self,
            columns={name: take(values, rows) for name, values in self.columns.items()},
            **{name: getattr(self, name)[rows] for name in arrays},
        )

    def count_table(self, decisions: Bools) -> CountTable:
        """The table that `measure` would build if these were the people's decisions."""
        keys = np.column_stack([self.groups, self.label, decisions])
        cell, first = distinct_rows(keys)
        sums = [np.bincount(cell, w) for w in (self.count, self.mass, self.mass * self.weight)]
        cells = {
            Key(tuple(key[:-2]), State(key[-2]), State(key[-1])): Tally(*tally)
            for key, tally in zip(keys[first].tolist(), np.transpose(sums).tolist(), strict=True)
        }
        outcomes: list[Outcome] = ["prediction"]
        if (self.label >= 0).any():
            outcomes.append("label")
        return CountTable(self.attributes, outcomes, cells, {}, Rows(len(self), len(self), {}), [])


def distinct_rows(keys: Ints) -> tuple[Ints, Ints]:
    """A number for each distinct row of small integers, and the first row that has it."""
    code = np.zeros(len(keys), np.int64)
    for column in keys.T:
        code = np.unique(code * (column.max() + 3) + column + 2, return_inverse=True)[1]
    return code, np.unique(code, return_index=True)[1]


def load_people(reading: Reading, columns: list[Column]) -> People:
    """Everyone with a weight who is inside the listed groups of some attribute."""
    fields = reading.fields
    numeric = numeric_columns(fields.source, fields.numbers, columns)
    selected = {f"key_{f.column.sql}": f.readable(f.key) for f in fields.every}
    selected |= {f.number: f.number for f in (fields.score, fields.count, fields.weight) if f}
    selected |= {c.sql: fields.numbers.sql(c) if c in numeric else c.as_text() for c in columns}
    table: Any = fields.source.fetch(
        f"SELECT {', '.join(f'{sql} AS out_{name}' for name, sql in selected.items())} "
        f"FROM {fields.relation}",
        lambda result: result.to_arrow_table(),
    )

    def meanings(field: Field | None, known: dict[Any, Any], otherwise: int) -> Ints:
        if not field:
            return np.full(len(table), otherwise, np.int32)
        keys = table[f"out_key_{field.column.sql}"]
        return looked_up(keys, lambda key: known.get(key, otherwise))

    def numbers(field: Field | None, otherwise: float) -> Floats:
        return as_numbers(table[f"out_{field.number}"]) if field else np.full(len(table), otherwise)

    pairs = zip(fields.protected, reading.group_of, strict=True)
    people = People(
        attributes=reading.attributes,
        row=np.arange(len(table)),
        groups=np.column_stack([meanings(field, known, OUTSIDE) for field, known in pairs]),
        label=meanings(fields.label, reading.state_of.get("label", {}), State.BLANK),
        prediction=meanings(fields.prediction, reading.state_of.get("prediction", {}), State.BLANK),
        score=numbers(fields.score, np.nan),
        count=numbers(fields.count, 1.0),
        weight=numbers(fields.weight, 1.0),
        columns={
            c.name: (as_numbers if c in numeric else as_categories)(table[f"out_{c.sql}"])
            for c in columns
        },
    )
    return people.take((people.groups != OUTSIDE).any(axis=1) & (people.mass > 0))
