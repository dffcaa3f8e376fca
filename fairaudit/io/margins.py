"""Finds the rows of an export that are no people: units above them, subtotals and footers."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fairaudit.io import text
from fairaudit.io.header import Header, Likeness, is_total
from fairaudit.io.sql import literal
from fairaudit.values import TOTAL

# Python, DuckDB and Spark read these alike, on lower-case text.
_PARTIAL = f"((sub|sous)[ -]?{TOTAL}|zwischensumme)"
# After a word, only English counts: "Qualità Totale" is a department.
SUBTOTAL = f"(^|[ :-]){_PARTIAL}($|[ :(-])|[^ ] totals?:?$|^{TOTAL} ?(for |of |[:(-].)"
_ANY_TOTAL = f"{SUBTOTAL}|^({TOTAL}|count|sum)($|[ :(])"
_NOTE = re.compile(
    r":|\u00a9|^\*|\b(confidential|copyright|end of|exported|generated|notes?|page \d|prepared|"
    r"printed|records|report|rows|run (by|date|on)|source)\b"
)
_WORD = re.compile(r"[^\W\d_]")
_SAMPLE_ROWS = 500  # From each end of the file.
# Subtotals come from spreadsheets, and this much text is about the most rows that one holds.
_SEARCHED_BYTES = 64 * 2**20
_MOST_SUSPECTS = 2000  # One subtotal among these shows the form of all.
_MOST_FOOTERS = 20
_ROWS_BELOW_UNITS = 200  # Enough to show which columns hold numbers, and their usual words.
# With only two columns, a row with one filled cell may well be a person with a blank.
_FEWEST_COLUMNS = 3


class Subtotals(NamedTuple):
    """A subtotal has a label that fits the pattern, and none of the words that people have."""

    column: int  # The position of the label.
    pattern: str
    worded: tuple[int, ...]  # The positions of the columns of words to the label's right.


class Margins(NamedTuple):
    subtotals: tuple[Subtotals, ...] = ()
    footers: tuple[str, ...] = ()  # The first cell of each. At most one more is filled.
    ragged_footers: int = 0  # How many of the last lines need padding to the header's width.
    last_line: str | None = None  # Above the footers, if there are any.
    units: tuple[str, ...] = ()  # The cells of a row of units under the header.

    def tests(self, columns: list[str]) -> Iterator[tuple[str, str]]:
        """Each kind of row with SQL that is true on it. `columns` holds their names in SQL."""
        is_blank = [f"coalesce(trim({column}), '') = ''" for column in columns]
        if self.units:
            cells = zip(columns, map(literal, self.units), strict=True)
            yield "row of units", " AND ".join(f"coalesce(trim({c}), '') = {u}" for c, u in cells)
        for index, pattern, worded in self.subtotals:
            labelled = f"regexp_matches(lower(trim({columns[index]})), {literal(pattern)})"
            wordless = (
                rf"NOT regexp_matches(coalesce({columns[n]}, ''), '\p{{L}}')" for n in worded
            )
            yield "subtotal row", " AND ".join([labelled, *wordless])
        if self.footers:
            listed = f"trim({columns[0]}) IN ({', '.join(map(literal, self.footers))})"
            yield "footer", " AND ".join([listed, *is_blank[2:]])


def find_margins(path: Path, header: Header) -> Margins:
    """Find units, subtotals and footers from the first and last rows, and any with "total"."""
    width = len(header.names)
    opening = text.opening(path).splitlines()
    titles, top = opening[: header.rows_above + 1], opening[header.rows_above + 1 :]
    ending = text.tail(path).decode(errors="replace")
    bottom = ending.splitlines()[1 + (header.rows_above if len(top) < _SAMPLE_ROWS else 0) :]
    top, bottom = top[:_SAMPLE_ROWS], bottom[-_SAMPLE_ROWS:]
    first, last = ([_cells(line, header) for line in lines] for lines in (top, bottom))
    count = _footer_lines(first, last, width) if width >= _FEWEST_COLUMNS else 0
    # The last line of a cell in quotes can read like a note, and so can those above it.
    closing = re.compile(f'"($|{re.escape(header.delimiter)})')
    ends = (
        n for n, line in enumerate(bottom[::-1]) if line.count('"') % 2 and closing.search(line)
    )
    count = min(count, next(ends, count))
    body, notes = last[: len(last) - count], last[len(last) - count :]
    above = [line for line, row in zip(bottom, body, strict=False) if any(row)]
    sample = [row for row in [*first, *body] if len(row) == width and any(row)]
    suspects = [row for row in sample if re.search(f"{TOTAL}|count|sum", " ".join(row).lower())]
    between = _lines_about_totals(path) - {*titles, *top, *bottom}
    further = [row for line in between if len(row := _cells(line, header)) == width]
    # What the ends show stands, even if a department further in is named like a total.
    subtotals = [
        *_subtotals(sample, [*suspects, *further], width),
        *_subtotals(sample, suspects, width),
    ]
    return Margins(
        tuple({form.column: form for form in subtotals}.values()),
        tuple(dict.fromkeys(row[0] for row in notes if any(row))),
        count if any(row and len(row) != width for row in notes) else 0,
        above[-1] if count and above else None,
        _units([row for row in first if len(row) == width and any(row)], header),
    )


def _units(rows: list[list[str]], header: Header) -> tuple[str, ...]:
    """The first row, if it says what the columns are measured in."""
    if len(rows) < 2:
        return ()
    # A name that is merged down over both rows of a sheet's header stands in each.
    cells = ["" if cell == name else cell for cell, name in zip(rows[0], header.names, strict=True)]
    if any(re.fullmatch(r"[\d.,]+", cell) for cell in cells):
        return ()  # The usual case, settled quickly because a folder may hold thousands.
    return tuple(rows[0]) if Likeness(rows[1:_ROWS_BELOW_UNITS]).holds_units(cells) else ()


def pad_footers(copy: Path, lines: int, header: Header) -> None:
    """Rewrite the last lines of a plain copy, so that each has a cell for every column."""
    ending = text.tail(copy).splitlines(keepends=True)[-lines:]
    with copy.open("r+", encoding="utf-8", newline="") as file:
        file.seek(copy.stat().st_size - sum(map(len, ending)))
        file.truncate()
        writer = csv.writer(file, delimiter=header.delimiter, lineterminator="\n")
        for line in ending:
            if cells := [cell for cell in _cells(line.decode().rstrip("\n"), header) if cell]:
                writer.writerow([header.delimiter.join(cells), *[""] * (len(header.names) - 1)])


def _lines_about_totals(path: Path) -> set[str]:
    lines = islice(text.lines_with(path, (b"otal", b"OTAL"), _SEARCHED_BYTES), _MOST_SUSPECTS)
    return {line.decode("utf_8_sig", "replace").rstrip("\r\n") for line in lines}


def _cells(line: str, header: Header) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=header.delimiter), [])
    except csv.Error:
        return [line]
    return [cell.strip(" ") for cell in cells]


def _footer_lines(first: list[list[str]], last: list[list[str]], width: int) -> int:
    """How many of the last lines are notes, or empty lines among them.

    A person's row with blanks, or one that was cut short, must not pass for a note. So a note
    reads like one, or is a phrase that stands below an empty line or a total.
    """
    most_cells = 2 if width > _FEWEST_COLUMNS else 1
    peoples = {row[0] for row in [*first, *last] if sum(map(bool, row)) > most_cells}
    if 2 * sum(bool(_NOTE.search(cell.lower())) for cell in peoples) > max(len(peoples), 2):
        return 0  # Their own first cells read like notes, as times of day do.
    start = len(last)
    while start > 0 and len(last) - start < _MOST_FOOTERS:
        row = last[start - 1]
        is_sparse = len(row) <= max(2, width // 2) or not any(row[most_cells:])
        if any(row) and not (is_sparse and _WORD.search(row[0]) and row[0] not in peoples):
            break
        if any(row) and (is_total(row[0]) or re.search(SUBTOTAL, row[0].lower())):
            break
        start -= 1
    is_apart = start > 0 and any(map(is_total, last[start - 1]))
    first_note = None
    for index in range(start, len(last)):
        row = last[index]
        if not any(row):
            is_apart = True
        elif _NOTE.search(row[0].lower()) or (is_apart and " " in row[0] and not any(row[1:])):
            is_apart, first_note = True, index if first_note is None else first_note
        elif first_note is not None and any(row[1:]):
            first_note = None
    return 0 if first_note is None else len(last) - first_note


def _subtotals(
    rows: list[list[str]], suspects: list[list[str]], width: int
) -> tuple[Subtotals, ...]:
    """Find the columns that label subtotals. A label is not enough: 'Total Rewards' is a team."""
    if not suspects:
        return ()
    worded = [
        column
        for column in range(width)
        if 2 * sum(bool(_WORD.search(row[column])) for row in rows) > len(rows)
    ]
    subtotals = []
    for column in range(width):
        right = tuple(other for other in worded if other > column)
        for pattern in (_ANY_TOTAL, SUBTOTAL) if right else (SUBTOTAL,):
            labelled = [row for row in suspects if re.search(pattern, row[column].lower())]
            if labelled and not any(_WORD.search(row[n]) for row in labelled for n in right):
                if right or any(
                    re.search(f"{_PARTIAL}|grand", r[column].lower()) for r in labelled
                ):
                    subtotals.append(Subtotals(column, pattern, right))
                break
    return tuple(subtotals)
