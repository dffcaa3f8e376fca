"""`keep` and `drop` on a column of dates."""

import re
from datetime import date, timedelta

from fairaudit.errors import InputError
from fairaudit.io.source import Column, Source
from fairaudit.io.sql import literal
from fairaudit.people.cells.dates import Span, are_dates, day_sql, day_texts, read_dates, typed_date
from fairaudit.spec.conditions import as_condition
from fairaudit.spec.model import Selection
from fairaudit.wording import quoted

_SIGNS = {
    "\u2265": ">=",
    "on or after": ">=",
    "from": ">=",
    "since": ">=",
    "between": ">=",
    "after": ">",
    "\u2264": "<=",
    "on or before": "<=",
    "through": "<=",
    "until": "<=",
    "up to": "<=",
    "to": "<=",
    "before": "<",
    "in": "=",
    "on": "=",
    "==": "=",
}
_SIGN = "|".join(sorted([*_SIGNS, ">=", "<=", ">", "<", "="], key=len, reverse=True))
_CLAUSE = re.compile(rf"({_SIGN})?\s*(.+)")
_RANGE = re.compile(
    r"(?:(?:from|between) )?(.+?)(?: (?:to|through|until|-|\u2013) |\s*\.\.\s*)(.+)"
)
_ROWS_TO_TELL = 1000  # So that a column of amounts is not read whole, only to find no dates.
_DAY = timedelta(days=1)


def date_test(
    source: Source, column: Column, selection: Selection, order: str | None, keeping: bool
) -> str | None:
    """SQL that is true on the selected days; None unless both selection and column are dates.

    Of several dates or ranges, any may hold. Open-ended ones under `keep` must all hold.
    """
    texts = [selection] if isinstance(selection, str) else selection
    spans = list(filter(None, (_selected_span(text, order) for text in texts)))
    if len(spans) < len(texts):
        _refuse_broken_condition(column, texts)
        return None
    # A year or a list of values may well be meant for numbers or text.
    is_plain = as_condition(selection) or not any(map(_is_comparison, texts))
    if is_plain and not are_dates(day_texts(source, column, _ROWS_TO_TELL)):
        return None
    dates = read_dates(column.name, day_texts(source, column), order)
    if keeping and all(span.first == date.min or span.last == date.max for span in spans):
        spans = [Span(max(s.first for s in spans), min(s.last for s in spans))]
    chosen = [text for text, cell in dates.items() if _is_within(column, text, cell, spans)]
    if not chosen:
        return "false"
    return f"(coalesce({day_sql(source, column)}, '') IN ({', '.join(map(literal, chosen))}))"


def _is_within(column: Column, text: str, cell: Span, spans: list[Span]) -> bool:
    if any(span.first <= cell.first and cell.last <= span.last for span in spans):
        return True
    if any(span.first <= cell.last and cell.first <= span.last for span in spans):
        raise InputError(
            f"{quoted(text)} in {quoted(column.name)} is a whole month, and keep or drop takes "
            "part of it. Filter by whole months."
        )
    return False


def _selected_span(text: str, order: str | None) -> Span | None:
    """The days that a text such as ">= 2025-07-01 and < 2026" or "Jan 2025 to Jun 2025" takes."""
    text = " ".join(text.lower().split())
    if whole := typed_date(text, order):
        return whole
    ends = _RANGE.fullmatch(text) or re.fullmatch(r"between (.+) and (.+)", text)
    parts = [f">= {ends[1]}", f"<= {ends[2]}"] if ends else text.split(" and ")
    first, last = date.min, date.max
    for part in parts:
        clause = _CLAUSE.fullmatch(part)
        if not (clause and clause[1] and (span := typed_date(clause[2], order))):
            return None
        sign = _SIGNS.get(clause[1], clause[1])
        if sign in (">=", ">", "="):
            first = max(first, span.last + _DAY if sign == ">" else span.first)
        if sign in ("<=", "<", "="):
            last = min(last, span.first - _DAY if sign == "<" else span.last)
    if first > last:
        raise InputError(f"No day is {quoted(text)}. Put the earlier date first.")
    return Span(first, last)


def _is_comparison(text: str) -> bool:
    """Whether it compares with a day or a month. "2020 to 2024" may be a value of its own."""
    text = " ".join(text.lower().split())
    has_sign = re.match(_SIGN, text) or _RANGE.fullmatch(text)
    return bool(has_sign and re.search(r"\d[/.-]\d|\b(?!and|to|from)[a-z]{3,}\W+\d", text))


def _refuse_broken_condition(column: Column, texts: list[str]) -> None:
    for text in texts:
        if re.match(r"[<>].*\d+[/-]\d+[/-]\d+", text.strip()):
            raise InputError(
                f"The condition {quoted(text)} on {quoted(column.name)} holds something that is "
                'no date. Write it like ">= 2025-07-01 and < 2026-07-01".'
            )
