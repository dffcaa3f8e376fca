"""Finds a text table's header (the first row with the columns we expect) and its total row."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.values import name_key, tidy

DELIMITERS = ",;\t|"
MAX_ROWS_ABOVE = 50
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?")


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    mixed_line_ends: bool  # In the header or above it.
    rows_above: int


def find_header(head: str, expected: Collection[str]) -> Header | None:
    """Failing the expected names, the first of the widest rows that are mostly filled."""
    wanted = set(map(name_key, expected))

    def rank(header: Header) -> tuple[int, bool, int, int]:
        keys = [name_key(name) for name in header.names]
        filled = 2 * sum(map(bool, keys)) > len(keys) > 1
        return len(wanted.intersection(keys)), filled, len(keys), -header.rows_above

    candidates = [row for delimiter in DELIMITERS for row in _first_rows(head, delimiter)]
    best = max(candidates, key=rank, default=None)
    return best and best._replace(names=[tidy(name) for name in best.names])


def stated_header(head: str, columns: list[str], name: str) -> Header:
    """For a file with no header: its first row that has as many cells as there are columns."""
    rows = [row for delimiter in DELIMITERS for row in _first_rows(head, delimiter)]
    fitting = [row for row in rows if len(row.names) == len(columns)]
    if not fitting:
        widest = max((len(row.names) for row in rows), default=0)
        raise InputError(
            f"columns names {len(columns)}, but rows of {name} have {widest} cells. Name each one."
        )
    return min(fitting, key=lambda row: row.rows_above)._replace(names=columns, rows_above=0)


def total_label(last_line: str, delimiter: str) -> tuple[int, str] | None:
    """The place and text of the last row's first filled cell, if that announces a total."""
    for place, cell in enumerate(next(csv.reader([last_line[:1000]], delimiter=delimiter), [])):
        if cell.strip():
            return (place, cell) if _TOTAL.fullmatch(name_key(cell)) else None
    return None


def _first_rows(head: str, delimiter: str) -> Iterator[Header]:
    text = io.StringIO(head, newline="")
    rows = csv.reader(iter(text.readline, ""), delimiter=delimiter, skipinitialspace=True)
    try:
        for above, cells in enumerate(islice(rows, MAX_ROWS_ABOVE + 1)):
            if any(cells):
                line_ends = set(re.findall(r"\r\n?|\n", head[: text.tell()]))
                yield Header(cells, delimiter, len(line_ends) > 1, above)
    except csv.Error:
        return  # Not this delimiter: under it, a quote never closes.
