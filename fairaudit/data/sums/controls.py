"""The columns that a comparison holds equal: numbers, or text with any number of levels."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fairaudit.data.cells.codes import looks_like_code, refuse_codes
from fairaudit.data.cells.dates import day_texts, read_dates
from fairaudit.data.cells.numbers import finite
from fairaudit.data.sums.fields import Fields
from fairaudit.data.sums.scan import number_spread
from fairaudit.errors import InputError
from fairaudit.io.source import Column
from fairaudit.spec.model import Spec
from fairaudit.values import MISSING_MARKERS, is_age, name_key, name_words, value_key
from fairaudit.wording import listing, quoted

_SAMPLE_ROWS = 2000
# A column of numbers and words with no more values than this is a scale such as 1, 2, 3, Exec.
_MOST_GRADES = 30
_MOSTLY = 0.9
_NUMBER_LIKE = re.compile(
    r"[\s$\u20ac\xa3+\u2212(-]*[\d.,][\d\s.,'\u2019]*(e[+-]?\d+)?[\s%$\u20ac\xa3)]*"
)
_BRACKETED_CODE = re.compile(r"\(\d+\)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ t].*)?")
_OTHER_DATE = re.compile(r"\d\d?[-/. ](\d\d?|[a-z]{3})[-/. ](\d\d){1,2}( .*)?|\d{4}/\d\d?/\d\d?")
_DATE_PARTS = "^ *([0-9]+)[-/.]([0-9]+)[-/.]([0-9]+)"  # Python and both engines read it alike.
# Under a name with such a word, numbers are labels, and their size means nothing.
_LABEL_WORDS = frozenset(
    "branch category center centre code county department dept division id industry job lender "
    "location manager method msa occupation office postcode purpose region role sector site state "
    "status store team title tract type unit zip zipcode".split()
)
_QUANTITY_WORDS = frozenset(
    "age count days experience grade income level months n num per pct percent rate rating score "
    "size tenure time years yrs".split()
)


class Control(NamedTuple):
    """One column that is held equal."""

    column: Column
    name: str  # In the relation of `PeopleRows`.
    sql: str  # On `Fields.relation`. A number is NULL where it is missing; text never is.
    is_text: bool
    is_continuous: bool  # Whether its first rows have many different numbers.
    is_mostly_distinct: bool  # Whether most of its first rows differ from each other.


def read_controls(
    fields: Fields, spec: Spec, names: Sequence[str], doubted: Sequence[Control] = ()
) -> list[Control]:
    """Tell numbers from text by the first rows, and by every row for the `doubted` controls."""
    columns = [fields.source.column(name) for name in names]
    if not columns:
        return []
    texts = ", ".join(column.as_text() for column in columns)
    sample = fields.source.rows(
        f"SELECT {texts} FROM people WHERE {fields.source.is_person} LIMIT {_SAMPLE_ROWS}"
    )
    as_text = set(map(name_key, spec.categorical))
    controls = []
    for place, column in enumerate(columns):
        missing = MISSING_MARKERS | fields.numbers.unknowns(column).keys
        cells = {cell.strip().lower() for cell in {row[place] for row in sample} if cell} - missing
        number = None
        if name_key(column.name) not in as_text and not _is_named_like_label(column.name):
            is_doubted = any(c.column == column for c in doubted)
            number = _number_sql(fields, column, cells, is_doubted, spec.date_order)
        sql = finite(number) if number else f"coalesce({column.as_text()}, '')"
        many = len(cells) > _MOST_GRADES
        looks = many and bool(number), many and 2 * len(cells) > len(sample)
        controls.append(Control(column, f"x{place}", sql, not number, *looks))
    return controls


def refuse_coded_control(
    fields: Fields, control: Control, relation: str, low: float, high: float
) -> None:
    """Ask about a code such as 999 in a numeric control, which runs from `low` to `high`."""
    name = control.column.name
    odd_age = is_age(name) and not 0 < low <= high < 100
    if odd_age or looks_like_code(low) or looks_like_code(high):
        seen = number_spread(fields.source, relation, control.name)
        refuse_codes(name, seen, fields.numbers.unknowns(control.column))


def level_key(text: str) -> str:
    """Equal for spellings of one level. Every way to leave a cell empty is the level ''."""
    key = value_key(text)
    return "" if key in MISSING_MARKERS and key != "none" else key


def controls_note(controls: Sequence[Control]) -> str:
    """A sentence on how the controls were read."""
    numbers, texts = ([c.column.name for c in controls if c.is_text == t] for t in (False, True))
    parts = [f"{listing(numbers)} as numbers, in a straight line"] if numbers else []
    if texts:
        parts.append(f"{listing(texts)} as categories")
    return f"Controls were read thus: {'; '.join(parts)}."


def _is_named_like_label(name: str) -> bool:
    words = set(name_words(name))
    return bool(words & _LABEL_WORDS) and not words & _QUANTITY_WORDS


def _number_sql(
    fields: Fields, column: Column, cells: set[str], doubted: bool, date_order: str | None
) -> str | None:
    """None for text. `cells` are the distinct values of the first rows."""

    def mostly(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(cell)) for cell in cells) >= _MOSTLY * len(cells)

    numbers = fields.numbers
    if column.is_number:
        return numbers.sql(column)
    if cells and mostly(_ISO_DATE):
        return _days(f"substr(trim({column.as_text()}), 1, 10)")
    if len(cells) > _MOST_GRADES and mostly(_OTHER_DATE):
        return _days(_iso_date_sql(fields, column, date_order))
    if cells and len(cells) <= _MOST_GRADES and all(map(_BRACKETED_CODE.fullmatch, cells)):
        return None  # Labels such as (1) and (2). Accounts would also hold plain numbers.
    if not mostly(_NUMBER_LIKE):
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


def _days(iso_date: str) -> str:
    return f"date_diff('day', DATE '2000-01-01', try_cast({iso_date} AS DATE))::DOUBLE"


def _iso_date_sql(fields: Fields, column: Column, date_order: str | None) -> str:
    """SQL that puts the parts of dates such as 03/31/2026 in the order of year, month and day."""
    dates = read_dates(column.name, day_texts(fields.source, column), date_order)
    found = [(re.match(_DATE_PARTS, text), span.first) for text, span in dates.items()]
    for places in ((3, 1, 2), (3, 2, 1), (1, 2, 3)):
        if all(
            parts and [int(parts[n]) for n in places] == [day.year, day.month, day.day]
            for parts, day in found
        ):
            text = column.as_text()
            return " || '-' || ".join(
                f"regexp_extract({text}, '{_DATE_PARTS}', {n})" for n in places
            )
    raise InputError(
        f"The control {quoted(column.name)} holds dates. Write them all in digits with the whole "
        "year, as 2026-03-31 or 03/31/2026, or give a number such as years of service."
    )


def _is_float(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", cell))
