"""Feature columns as numbers or as categories."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairaudit.data.numbers import NumberReader, is_blank
from fairaudit.data.source import Column, Source
from fairaudit.modelling.arrays import Floats, Ints
from fairaudit.values import MISSING_MARKERS, outcome_key

# A numeric column may hold a few words ("Exempt"); they count as missing.
_NUMERIC_SHARE = 0.9
_FORMATTED_NUMBER = re.compile(r"[\d\s.,'\u2019%+\u2212$\u20ac\xa3-]+")


class Categories(NamedTuple):
    """`codes` index `levels`, which are sorted keys. The level "" is missing."""

    codes: Ints
    levels: list[str]

    def take(self, rows: Any) -> "Categories":
        return Categories(self.codes[rows], self.levels)


Values = Floats | Categories


def take(values: Values, rows: Any) -> Values:
    return values.take(rows) if isinstance(values, Categories) else values[rows]


def numeric_columns(
    source: Source, numbers: NumberReader, columns: Iterable[Column]
) -> set[Column]:
    """Judged on every row, not the first few."""
    numeric = {column for column in columns if column.is_number}
    texts = [column for column in columns if column.type == "VARCHAR"]
    while texts:
        tallies = ", ".join(
            f"count({numbers.sql(c)}), count(*) FILTER (NOT {is_blank(c)}), "
            f"min({c.sql}) FILTER ({numbers.sql(c)} IS NULL AND NOT {is_blank(c)})"
            for c in texts
        )
        [row] = source.rows(f"SELECT {tallies} FROM people")
        restudied = []
        for column, parsed, filled, failed in zip(
            texts, row[::3], row[1::3], row[2::3], strict=True
        ):
            if failed and _FORMATTED_NUMBER.fullmatch(failed) and numbers.study(column):
                restudied.append(column)
            elif parsed and parsed >= _NUMERIC_SHARE * filled:
                numeric.add(column)
        texts = restudied
    return numeric


def as_numbers(array: pa.ChunkedArray | pa.Array) -> Floats:
    numbers = np.asarray(array.to_numpy(zero_copy_only=False), dtype=float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_categories(array: pa.ChunkedArray | pa.Array) -> Categories:
    def level(cell: str | None) -> str:
        key = outcome_key(cell or "")
        return "" if key in MISSING_MARKERS - {"none"} else key

    cells = pc.unique(array).to_pylist()
    levels = sorted({level(cell) for cell in cells})
    place = {key: code for code, key in enumerate(levels)}
    return Categories(looked_up(array, lambda cell: place[level(cell)]), levels)


def looked_up(array: pa.ChunkedArray | pa.Array, meaning: Callable[[Any], int]) -> Ints:
    """Calls `meaning` once for each distinct cell."""
    distinct = pc.unique(array)
    places = pc.index_in(array, distinct, skip_nulls=False).to_numpy(zero_copy_only=False)
    meanings: Ints = np.array([meaning(cell) for cell in distinct.to_pylist()], np.int32)[places]
    return meanings
