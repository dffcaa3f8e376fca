"""Exact quantiles in flat memory: a histogram, made finer only where a quantile lies."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import floor, log2, sqrt
from typing import NamedTuple

from fairaudit.estimate.means import Moments
from fairaudit.estimate.quantiles import Bucket, Distribution
from fairaudit.people.cells.numbers import double
from fairaudit.people.people_rows import Cell, PeopleRows, total

# These trade the number of passes against their size. No median or quartile depends on them.
_ROWS_KEPT_EXACT = 20_000
_MOST_BUCKETS = 60_000
_MOST_TO_A_DEVIATION = 128
_MOST_ROUNDS = 4


class _Part(NamedTuple):
    """One cell's rows within a step of a grid."""

    bucket: Bucket
    rows: int
    step: float  # Its number on the grid.


class Distributions:
    """The distribution of one column, for any set of cells."""

    def __init__(self, rows: PeopleRows, column: str) -> None:
        self._rows, self._column, self._keys = rows, column, rows.groups
        cells = rows.moments(column, range(len(rows.groups)))
        self._parts: dict[Cell, list[_Part]] = defaultdict(list)
        self._width = 0.0  # With no width, every distinct amount is a bucket.
        if not cells:
            return
        everyone = Moments.pooled(cells.values())
        if rows.count > _ROWS_KEPT_EXACT and everyone.variance:
            # Nearly all amounts lie within six deviations. Powers of two make grids nest exactly.
            steps = min(max(_MOST_BUCKETS / 6 / len(cells), 4), _MOST_TO_A_DEVIATION)
            self._width = 2.0 ** floor(log2(sqrt(everyone.variance) / steps))
        self._read(self._width, "")

    def of(self, cells: Collection[Cell]) -> Distribution:
        """Of the people in these cells together."""
        return Distribution(part.bucket for cell in cells for part in self._parts[cell])

    def make_exact(self, wanted: Sequence[tuple[Collection[Cell], float]]) -> None:
        """Read finer buckets until each quantile is exact. Call it once, with all of them.

        A quantile is given by its cells and its share.
        """
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            if not (self._width and (coarse := self._coarse(wanted))):
                return
            rows = sum(part.rows for _, part in coarse)
            width = 0.0
            if rounds_left and rows > max(_ROWS_KEPT_EXACT, 50 * len(coarse)):
                width = self._width / 2.0 ** floor(log2(max(_MOST_BUCKETS / len(coarse), 16)))
            for cell in {cell for cell, _ in coarse}:
                self._parts[cell] = [p for p in self._parts[cell] if (cell, p) not in coarse]
            values = ", ".join(
                f"({', '.join(map(str, cell))}, {double(part.step)})" for cell, part in coarse
            )
            keys = [*self._keys, self._step(self._width)]
            names = [f"key{place}" for place in range(len(keys))]
            same = " AND ".join(f"{key} = {name}" for key, name in zip(keys, names, strict=True))
            self._read(width, f"JOIN (VALUES {values}) AS coarse({', '.join(names)}) ON {same}")
            self._width = width

    def _coarse(self, wanted: Sequence[tuple[Collection[Cell], float]]) -> set[tuple[Cell, _Part]]:
        """The parts that a wanted quantile lies in, and that hold several distinct amounts."""
        found = set()
        for cells, share in wanted:
            whole = self.of(cells)
            for place in set(whole.places_at(share)) if whole.buckets else ():
                low, high, _ = whole.buckets[place]
                found |= {
                    (cell, part)
                    for cell in cells
                    for part in self._parts[cell]
                    if low <= part.bucket.low < part.bucket.high <= high
                }
        return found

    def _step(self, width: float) -> str:
        if not width:
            return self._column
        # The grid starts at 0, so that no figure depends on the order of the rows.
        return f"floor({self._column} * {double(1 / width)})"

    def _read(self, width: float, join: str) -> None:
        rows, column, keys = self._rows, self._column, ", ".join(self._keys)
        for *cell, low, high, weight, count, step in rows.source.rows(
            f"SELECT {keys}, min({column}), max({column}), {total(rows.mass)}, count(*), "
            f"{self._step(width)} AS step FROM {rows.relation} {join} "
            f"WHERE {column} IS NOT NULL GROUP BY {keys}, step"
        ):
            bucket = Bucket(low, high, float(weight))
            self._parts[tuple(cell)].append(_Part(bucket, count, float(step)))
