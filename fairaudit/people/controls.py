"""The columns that a comparison holds equal: numbers, or text with any number of levels."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

from fairaudit.io.source import SAMPLE_ROWS, Column, Source
from fairaudit.people.cells.dates import are_dates, day_sql, day_texts, is_stand_in, read_dates
from fairaudit.people.cells.numbers import finite
from fairaudit.people.fields import Fields
from fairaudit.spec.model import Spec
from fairaudit.values import (
    BLANK_MARKERS,
    MISSING_MARKERS,
    Unknowns,
    keeping_labels,
    name_key,
    value_key,
)
from fairaudit.wording import counted, listing, quoted

# A column of numbers and words with no more values than this is a scale such as 1, 2, 3, Exec.
_MOST_GRADES = 30
_MOSTLY = 0.9
_DAY_ZERO = date(2000, 1, 1)
_NUMBER_LIKE = re.compile(
    r"[\s$\u20ac\xa3+\u2212(-]*[\d.,][\d\s.,'\u2019]*(e[+-]?\d+)?[\s%$\u20ac\xa3)]*"
)
_BRACKETED_CODE = re.compile(r"\(\d+\)")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_GRADE = re.compile(r"\d\d?\.\d\d?")
_MOST_NUMBERED_GRADES = 100


class Control(NamedTuple):
    """One column that is held equal."""

    column: Column
    name: str  # In the relation of `People`.
    sql: str  # On `Fields.relation`. A number is NULL where it is missing; text never is.
    is_text: bool
    is_continuous: bool  # Whether its first rows have many different numbers.
    is_mostly_distinct: bool  # Whether most of its first rows differ from each other.
    levels: int = 0  # How many values or bins it has, if it makes other controls flexible.
    crosses: tuple[str, ...] = ()  # The columns whose combinations are its levels.
    missing: frozenset[str] = frozenset()  # See `missing_levels`.


def read_controls(
    fields: Fields, spec: Spec, names: Sequence[str], doubted: Sequence[Control] = ()
) -> list[Control]:
    """Tell numbers from text by the first rows, and by every row for the `doubted` controls."""
    columns = [fields.source.column(name) for name in names]
    if not columns:
        return []
    texts = ", ".join(column.as_text() for column in columns)
    sample = fields.source.rows(
        f"SELECT {texts} FROM people WHERE {fields.source.is_person} LIMIT {SAMPLE_ROWS}"
    )
    as_text = set(map(name_key, spec.categorical))
    controls = []
    for index, column in enumerate(columns):
        unknowns = fields.numbers.unknowns(column)
        missing = (MISSING_MARKERS - set(map(value_key, unknowns.known))) | unknowns.keys
        cells = {cell.strip().lower() for cell in {row[index] for row in sample} if cell} - missing
        number = None
        if name_key(column.name) not in as_text:
            if holds_dates(fields.source, column, cells):
                number = _days_sql(fields, column, spec.date_order)
            else:
                is_doubted = any(c.column == column for c in doubted)
                number = _number_sql(fields, column, cells, is_doubted)
        sql = finite(number) if number else f"coalesce({column.as_text()}, '')"
        many = len(cells) > _MOST_GRADES
        looks = many and bool(number), many and 2 * len(cells) > len(sample)
        control = Control(column, f"x{index}", sql, not number, *looks)
        controls.append(control._replace(missing=missing_levels(unknowns)))
    return controls


def level_keys(cells: Collection[Any], missing: Collection[str]) -> dict[Any, str]:
    """For each of a control's cells, a key that is equal for the spellings of one level."""

    def level(text: str) -> str:
        return "" if (key := value_key(text)) in missing else key

    key = keeping_labels(map(str, cells), level)
    return {cell: key(str(cell)) for cell in cells}


def missing_levels(unknowns: Unknowns) -> frozenset[str]:
    """The value keys that are all the level ''. None is an answer, as for a degree."""
    return (BLANK_MARKERS - {"none", *map(value_key, unknowns.known)}) | unknowns.keys


def control_names(controls: Sequence[Control]) -> list[str]:
    """Their columns, each once."""
    return list(dict.fromkeys(control.column.name for control in controls))


def controls_notes(controls: Sequence[Control], incomplete: int, figure: str) -> Iterator[str]:
    """How the controls were read, and how many people lack one and so an adjusted `figure`."""
    curves = {c.column.name: c.levels for c in controls if c.levels}
    numbers, texts = (
        [c.column.name for c in controls if c.is_text == is_text and c.column.name not in curves]
        for is_text in (False, True)
    )
    parts = [f"{listing(numbers)} as numbers, in a straight line"] if numbers else []
    parts += [f"{quoted(name)} flexibly, in {count:,} steps" for name, count in curves.items()]
    if texts:
        parts.append(f"{listing(texts)} as categories")
    why = " The plain fit is poor and gives another result, so the flexible fit decides."
    yield f"Controls were read thus: {'; '.join(parts)}.{why if curves else ''}"
    if incomplete:
        yield (
            f"A numeric control is missing for {counted(incomplete, 'person', 'people')}, who "
            f"count toward the raw {figure} but not the adjusted one."
        )


def _number_sql(fields: Fields, column: Column, cells: set[str], doubted: bool) -> str | None:
    """None for text. `cells` are the distinct values of the first rows."""
    numbers = fields.numbers
    if column.is_number:
        return numbers.sql(column)
    if _holds_grades(fields.source, column, cells):
        return None
    if cells and len(cells) <= _MOST_GRADES and all(map(_BRACKETED_CODE.fullmatch, cells)):
        return None  # Labels such as (1) and (2). Accounts would also hold plain numbers.
    if sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells) < _MOSTLY * len(cells):
        return None
    if cells and not doubted and all(map(_is_float, cells)):
        return numbers.sql(column)
    numbers.study(column)
    contents = numbers.tally([column])[column]
    if not contents.words:
        return numbers.sql(column)
    if len(cells) <= _MOST_GRADES or not contents.numbers:
        return None
    advice = " If its values are categories, list the column under categorical."
    raise numbers.refuse_text(column, advice)


def _holds_grades(source: Source, column: Column, cells: set[str]) -> bool:
    """Whether it has both 1.1 and 1.10, which as numbers would be one."""
    if not (0 < len(cells) <= _MOST_NUMBERED_GRADES and all(map(_GRADE.fullmatch, cells))):
        return False
    query = f"SELECT DISTINCT {column.as_text()} FROM people LIMIT {_MOST_NUMBERED_GRADES + 1}"
    texts = [text for (text,) in source.rows(query)]
    return len(texts) <= _MOST_NUMBERED_GRADES and keeping_labels(texts, str) is not str


def holds_dates(source: Source, column: Column, cells: Collection[str] = ()) -> bool:
    """Of bare numbers, only those such as 20260331. A spreadsheet's serial dates count days.

    `cells` are values of the first rows, which save a query where they are plain numbers.
    """
    if cells and _are_plain_numbers(cells):
        return False
    texts = day_texts(source, column, SAMPLE_ROWS)
    return not _are_plain_numbers(texts) and are_dates(texts)


def _are_plain_numbers(texts: Collection[str]) -> bool:
    return all(map(_is_float, texts)) and not all(map(_COMPACT_DATE.fullmatch, texts))


def _days_sql(fields: Fields, column: Column, date_order: str | None) -> str:
    """SQL for each date as a number of days."""
    unknown = fields.numbers.unknowns(column).keys
    texts = [t for t in day_texts(fields.source, column) if value_key(t) not in unknown]
    texts = [text for text in texts if not is_stand_in(text)]
    dates = read_dates(column.name, texts, date_order)
    # A two-digit year has no century, so the century is taken to turn where no year lies.
    years = sorted({span.first.year for span in dates.values()})
    gap, last_year = max(((b - a, a) for a, b in pairwise(years)), default=(0, 0))
    if gap and gap > years[0] + 100 - years[-1]:
        dates = read_dates(column.name, texts, date_order, last_year)
    days = {text: (span.first - _DAY_ZERO).days for text, span in dates.items()}
    return f"({fields.source.lookup(day_sql(fields.source, column), days)})::DOUBLE"


def _is_float(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", cell))
