"""Names the strata and periods that a column's values stand for. Dates go by month."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from fairaudit.data.fields import Field
from fairaudit.data.spellings import Spellings
from fairaudit.errors import InputError
from fairaudit.spec.model import Spec
from fairaudit.values import MISSING_MARKERS, name_words, value_key
from fairaudit.wording import listing, quoted

MAX_SLICES = 5000
BLANK_NAME = "(blank)"

_UNMISTAKABLE = "%Y-%m-%d|%Y%m%d|%d-%b-%Y|%d-%b-%y|%d-%B-%Y|%b-%d-%Y|%B-%d-%Y|%b-%Y|%B-%Y|%b-%y"
_ORDERS = {"day-first": "%d-%m-%Y|%d-%m-%y", "month-first": "%m-%d-%Y|%m-%d-%y"}
# Version numbers such as 1.2.10 and 2024.1.3 are no dates.
_VERSION = re.compile(r"\d{1,7}|(\d|\d{4})\.\d+\.\d{1,3}|\d+\.\d\.\d{1,3}")
# Spreadsheets count days from this one. Serial dates from 1980 to 2049 are told from other numbers.
_SERIAL_EPOCH = datetime(1899, 12, 30)
_SERIAL_DAYS = range(29_221, 54_789)
_NOT_DATES = frozenset(
    "batch branch build code fips id no number postcode store zip zipcode".split()
)


def slice_names(field: Field, seen: Mapping[Any, int], spec: Spec) -> dict[Any, str]:
    """The name of the stratum or period that each cell text belongs to."""
    spellings = Spellings(field.column.name, seen, value_key)
    names = {key: text or BLANK_NAME for key, text in spellings.shown.items()}
    if field.day and len(names) <= 20 * MAX_SLICES:
        filled = {key: text for key, text in names.items() if key not in MISSING_MARKERS}
        names |= _months(field.column.name, filled, spec.date_order)
    return {cell: names[key] for cell, key in spellings.key_of.items()}


def refuse_too_many_slices(fields: list[Field], count: int) -> None:
    if count > MAX_SLICES:
        raise InputError(
            f"{listing(field.column.name for field in fields)} splits the data into {count:,} "
            f"parts, and the limit is {MAX_SLICES:,}. Is it an id? Name a coarser column."
        )


def natural_order(name: str) -> tuple[bool, list[tuple[int, str]]]:
    """v9 before v10, and the blank last."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return name == BLANK_NAME, [
        (len(p.lstrip("0")) * (i % 2), p.lstrip("0")) for i, p in enumerate(parts)
    ]


def _months(column: str, texts: dict[str, str], order: str | None) -> dict[str, str]:
    """Empty unless most values are dates."""
    are_serial = all(key.isdecimal() and int(key[:9]) in _SERIAL_DAYS for key in texts)
    if are_serial and not _NOT_DATES & set(name_words(column)):
        return {key: f"{_SERIAL_EPOCH + timedelta(days=int(key)):%Y-%m}" for key in texts}
    readings = [
        {key: _month(text, f"{_UNMISTAKABLE}|{_ORDERS[own]}") for key, text in texts.items()}
        for own in ([order] if order else _ORDERS)
    ]
    counts = [sum(map(bool, reading.values())) for reading in readings]
    best, *tied = (own for own, count in zip(readings, counts, strict=True) if count == max(counts))
    if 2 * max(counts) <= len(texts):
        return {}
    for key, month in best.items():
        if not month:
            raise InputError(
                f"{quoted(texts[key])} in {quoted(column)} is no date, as the others are. Correct "
                f"it."
            )
        if any(other[key] != month for other in tied):
            raise InputError(
                f"In {quoted(column)}, {quoted(texts[key])} could have the day or the month first. "
                "Say which with --date-order day-first or month-first."
            )
    return best


def _month(text: str, formats: str) -> str:
    dashed = re.sub(r"[\s,./-]+", "-", text)
    for own in formats.split("|") if not _VERSION.fullmatch(text) and len(text) < 30 else []:
        try:
            return f"{datetime.strptime(dashed, own):%Y-%m}"
        except ValueError:
            continue
    return ""
