"""An audit's people one by one, with what its fits say about each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fairaudit.estimate.fits import Coefficients, Fit
from fairaudit.io.keeping import discard
from fairaudit.io.source import batch_rows
from fairaudit.io.sql import aliased
from fairaudit.models.arrays import Bools, Floats, Ints
from fairaudit.people.control_sums import ControlSums
from fairaudit.people.people import ROW, People
from fairaudit.people.table import Part

Sets = Mapping[Part, tuple[Fit, Sequence[Coefficients]]]


class Rows:
    """Its arrays have an entry for each row of the source, up to the last that is audited."""

    def __init__(self, people: People, columns: Mapping[str, str]) -> None:
        """`columns` has SQL on the source's rows, for any that the audit did not keep."""
        assert people.stored.numbered
        self._people, self._stored = people, people.stored.numbered(columns)
        [(last,)] = people.source.rows(f"SELECT max({ROW}) FROM {self._stored.relation}")
        self.count: int = last + 1

    def column(self, sql: str) -> Floats:
        """Of SQL on the people. It is NaN for a row that is not audited."""
        values = np.full(self.count, np.nan)
        for rows, (part,) in self._batches(self._numbered(self._people), [sql]):
            values[rows] = part
        return values

    def predicted(
        self, sums: ControlSums, sets: Sets, people: People | None = None
    ) -> Iterator[tuple[Ints, Floats, Floats]]:
        """In batches: the rows, the code of each one's fit, and a line for each set."""
        fitted, names = sums.predictions(sets, self._numbered(people or sums.people))
        for rows, (codes, *lines) in self._batches(fitted, [*(sums.scope or "0"), *names]):
            yield rows, codes, np.array(lines)

    def predictions(
        self, sums: ControlSums, sets: Sets, among: Bools, people: People | None = None
    ) -> dict[Part, tuple[Ints, Floats]]:
        """For each fit, the places of its rows among those, in order, and a line for each set.

        `people` are those of the fits, if not the sums' own.
        """
        place = np.cumsum(among, dtype=np.int32) - 1
        [width] = {len(each) for _, each in sets.values()}
        codes, lines = np.full(place[-1] + 1, -1), np.empty((width, place[-1] + 1))
        for rows, some_codes, some_lines in self.predicted(sums, sets, people):
            kept = np.flatnonzero(among[rows])
            places = place[rows[kept]]
            codes[places], lines[:, places] = some_codes[kept], some_lines.take(kept, axis=1)
        order = np.argsort(codes, kind="stable").astype(np.int32)
        codes, by_part = codes[order], {}
        for part in sets:
            code = sum(sums.parts[part].codes)
            places = order[codes.searchsorted(code) : codes.searchsorted(code, "right")]
            by_part[part] = places, lines.take(places, axis=1)
        return by_part

    def close(self) -> None:
        """Free the engine's memory, of the audit's rows too."""
        for stored in (self._stored, self._people.stored):
            discard(stored.source, stored.relation)

    def _numbered(self, people: People) -> People:
        return replace(people, stored=self._stored, made={})

    def _batches(
        self, people: People, columns: Sequence[str]
    ) -> Iterator[tuple[Ints, list[Floats]]]:
        selected = aliased({f"column{n}": f"({sql})::DOUBLE" for n, sql in enumerate(columns)})
        query = f"SELECT {ROW}, {selected} FROM {people.relation}"
        for batch in people.source.batches(query, batch_rows(len(columns) + 50)):
            rows, *numbers = (column.to_numpy(zero_copy_only=False) for column in batch.columns)
            yield rows, numbers


def of_groups(fit: Fit, values: Floats) -> Coefficients:
    """Coefficients that predict, for each row, the value of its group's column."""
    return Coefficients(np.append(np.zeros(fit.first), values), 0 * fit.coefficients.levels)


def on_terms_of(fit: Fit, reference: Sequence[int]) -> Coefficients:
    """The fit's coefficients, with every group given those of the reference's columns."""
    columns, levels = fit.coefficients
    effect = fit.contrast((tuple(reference), ())) @ columns
    return Coefficients(np.append(columns[: fit.first], np.full(fit.groups, effect)), levels)
