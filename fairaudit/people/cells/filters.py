"""The spec's `keep` and `drop`, as tests on rows, and conditions that are really values."""

from typing import Any

from msgspec import structs

from fairaudit.errors import InputError
from fairaudit.io.source import Column, Source
from fairaudit.io.sql import constant, literal
from fairaudit.people.cells.date_filters import date_test
from fairaudit.people.cells.numbers import NumberReader
from fairaudit.people.cells.spellings import Spellings, distinct_texts
from fairaudit.spec.conditions import as_condition, as_literals
from fairaudit.spec.model import Selection, Spec
from fairaudit.values import name_key, outcome_key
from fairaudit.wording import listing, quoted

MAX_VALUES = 100_000


def row_filters(
    source: Source, numbers: NumberReader, spec: Spec
) -> tuple[dict[str, str], list[str]]:
    """The SQL test for each reason to leave a row out, and notes."""
    tests, notes = {}, list[str]()

    def matches(name: str, selection: Selection, keeping: bool) -> str:
        on_dates = date_test(source, source.column(name), selection, spec.date_order, keeping)
        return on_dates or _matches(source, numbers, name, selection, notes)

    for name, selection in spec.keep.items():
        tests[f"not kept by {name}"] = f"NOT {matches(name, selection, keeping=True)}"
    for name, selection in spec.drop.items():
        tests[f"dropped by {name}"] = matches(name, selection, keeping=False)
    return tests, notes


def first_reason(tests: dict[str, str]) -> str:
    """SQL for the first reason whose test holds on a row, or NULL."""
    reasons = "".join(f"WHEN {test} THEN {literal(why)} " for why, test in tests.items())
    return f"CASE {reasons}END" if reasons else "NULL"


def conditions_as_values(source: Source, column: Column, spec: Spec) -> Spec:
    """The spec, with each condition on `column` that spells one of its cells made a value."""
    held = set(map(outcome_key, distinct_texts(source, column, most=MAX_VALUES)))

    def as_value(name: str, selection: Any) -> Any:
        is_held = isinstance(selection, str) and outcome_key(selection) in held
        return [selection] if is_held and name_key(name) == name_key(column.name) else selection

    def section(name: str, stated: Any, *sides: str) -> Any:
        values = {side: as_value(name, getattr(stated, side)) for side in sides}
        # One side as a value and the other as a condition would fit no column.
        return (
            stated if any(map(as_condition, values.values())) else structs.replace(stated, **values)
        )

    changes: dict[str, Any] = {
        "protected": {
            name: section(name, stated, "privileged", "unprivileged")
            for name, stated in spec.protected.items()
        }
    }
    for key in ("keep", "drop"):
        changes[key] = {
            name: as_value(name, selection) for name, selection in getattr(spec, key).items()
        }
    for role in ("label", "prediction"):
        if outcome := getattr(spec, role):
            changes[role] = section(outcome.column, outcome, "favorable", "unfavorable")
    return structs.replace(spec, **changes)


def _matches(
    source: Source, numbers: NumberReader, name: str, selection: Selection, notes: list[str]
) -> str:
    column = source.column(name)
    if condition := as_condition(selection):
        if numbers.holds_words(column):
            raise numbers.refuse_text(column, " To match text, give a list of values.")
        number = numbers.sql(column)
        tests = (f"{number} {sign} {constant(cut)}" for sign, cut in condition.clauses)
        return f"coalesce(isfinite({number}) AND {' AND '.join(tests)}, false)"
    spellings, listed = _spellings(source, column), as_literals(selection)
    absent = [value for value in listed if spellings.key(value) not in spellings.shown]
    if absent == listed:
        spellings.matching("listed", listed)
    spellings.refuse_near_misses(listed)
    if absent:
        notes.append(f"{quoted(column.name)} never holds {listing(absent)}.")
    keys = set(map(spellings.key, listed))
    cells = sorted(cell or "" for cell, key in spellings.key_of.items() if key in keys)
    return f"(coalesce({column.as_text()}, '') IN ({', '.join(map(literal, cells))}))"


def _spellings(source: Source, column: Column) -> Spellings:
    rows = source.rows(
        f"SELECT {column.as_text()}, count(*) FROM people GROUP BY {column.sql} LIMIT "
        f"{MAX_VALUES + 1}"
    )
    if len(rows) > MAX_VALUES:
        raise InputError(
            f"{quoted(column.name)} has over {MAX_VALUES:,} distinct values, the limit for a list "
            "under keep or drop. Filter on another column, or by a condition."
        )
    return Spellings(column.name, dict(rows), outcome_key)
