"""Ages from birth dates, as a further column of the source."""

from collections.abc import Iterable
from datetime import date

from msgspec import Struct

from fairaudit.errors import InputError
from fairaudit.io.source import Column, Source
from fairaudit.people.cells.dates import (
    LAST_SHORT_YEAR,
    NO_DAY,
    STAND_INS,
    day_sql,
    day_texts,
    read_dates,
    typed_date,
)
from fairaudit.spec.model import Spec
from fairaudit.values import value_key
from fairaudit.wording import quoted

OLDEST_AGE = 122  # The oldest on record.


class AgeRule(Struct, frozen=True):
    """How an age is worked out. It is stored with a model that uses the age."""

    name: str
    born: str
    at: str  # A date or a column.
    date_order: str | None = None
    unknown: list[str] = []  # Birth dates that mean not recorded.


def age_rules(spec: Spec) -> list[AgeRule]:
    def unknown(column: str) -> list[str]:
        return list(spec.unknowns_of(column).listed)

    return [
        AgeRule(name, stated.born, stated.at, spec.date_order, unknown(stated.born))
        for name, stated in spec.protected.items()
        if stated.born and stated.at
    ]


def add_ages(source: Source, rules: Iterable[AgeRule]) -> None:
    """Give the source a column of whole years for each rule. A person is 40 on that birthday."""
    for rule in rules:
        if rule.name in (column.name for column in source.added):
            continue
        born = source.column(rule.born)
        if source.has_column(rule.at) or not (fixed := typed_date(rule.at, rule.date_order)):
            column = source.column(rule.at)
            days = _days(source, column, rule.date_order)
            at, latest = _number_sql(source, column, days), max(days.values(), default=date.max)
            when = f"on each row's {quoted(column.name)}"
        elif fixed.first != fixed.last:
            raise InputError(
                f"Ages need a whole date, such as {fixed.last}, not {quoted(rule.at)}."
            )
        else:
            at, latest, when = str(_number(fixed.first)), fixed.first, f"on {fixed.first}"
        births = _days(source, born, rule.date_order, latest.year, rule.unknown)
        for text, day in births.items():
            if day > latest or latest.year - day.year > OLDEST_AGE:
                raise InputError(
                    f"Nobody born {quoted(text)} has an age on {latest}. Correct it in "
                    f"{quoted(born.name)}, or pass --unknown {quoted(f'{born.name}={text}')}."
                )
        # With dates as numbers such as 20260630, whole years are the difference's ten-thousands.
        age = f"floor(({at} - {_number_sql(source, born, births)}) / 10000.0)::INT"
        source.add_column(rule.name, age, "INTEGER")
        source.notes.append(f"{quoted(rule.name)} is the age from {quoted(born.name)}, {when}.")


def _days(
    source: Source,
    column: Column,
    order: str | None,
    last_year: int = LAST_SHORT_YEAR,
    unknown: Iterable[str] = (),
) -> dict[str, date]:
    """The day that each of the column's texts names, less those that mean not recorded."""
    missing = {*NO_DAY, *map(value_key, unknown)}
    texts = [t for t in day_texts(source, column) if value_key(t) not in missing]
    spans = read_dates(column.name, texts, order, last_year)
    for text, span in spans.items():
        if span.first != span.last:
            raise InputError(
                f"{quoted(text)} in {quoted(column.name)} has no day, and ages need whole dates."
            )
    return {text: span.first for text, span in spans.items() if span.first not in STAND_INS}


def _number(day: date) -> int:
    return 10_000 * day.year + 100 * day.month + day.day


def _number_sql(source: Source, column: Column, days: dict[str, date]) -> str:
    numbers = {text: _number(day) for text, day in days.items()}
    return source.lookup(day_sql(source, column), numbers)
