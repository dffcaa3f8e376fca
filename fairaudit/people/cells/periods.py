"""Names the periods of a monitored audit, and tells a column of time from any other."""

import re
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.people.cells.dates import MONTHS
from fairaudit.wording import quoted

_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_UNITS = {"m": "month", "q": "quarter", "qtr": "quarter", "h": "half", "w": "week", "wk": "week"}
TIME_UNITS = frozenset("cycle half month period qtr quarter round wave week year".split())
_YEAR = r"(?:19|20)\d\d"


class _Label(NamedTuple):
    """A period as a file names it. Labels sort in the order of time."""

    year: int  # 0 if it names none.
    number: int
    unit: str  # Empty for a bare number.


def period_name(year: int, month: int, period: str | None) -> str:
    """Such as 2026-05, 2026-Q2 or 2026."""
    if period == "year":
        return str(year)
    return f"{year}-Q{(month + 2) // 3}" if period == "quarter" else f"{year}-{month:02}"


def period_start(day: date, period: str | None) -> date:
    """The first day of the month, quarter or year that a day lies in."""
    return day.replace(month=day.month - (day.month - 1) % _MONTHS_IN[period or "month"], day=1)


def regrouped(column: str, text: str, period: str) -> str:
    """The period that a label such as "Q2 2026" or "202605" lies in."""
    label = _label(text, is_time=True)
    if label and label.unit == period and not label.year:
        return text
    if not (label and label.year) or _MONTHS_IN.get(label.unit, 99) > _MONTHS_IN[period]:
        raise InputError(
            f"{quoted(text)} in {quoted(column)} does not say which {period} it lies in. Name a "
            "column of dates with by, or remove period."
        )
    return period_name(label.year, label.number * _MONTHS_IN[label.unit], period)


def in_time_order(names: Collection[str], by_holds: str | None) -> list[str]:
    """Periods from the earliest to the latest. Empty where the values are not time, as regions."""
    labels = {name: label for name in names if (label := _label(name, by_holds == "time"))}
    if len(labels) < len(names) or by_holds == "labels":
        return []
    return sorted(labels, key=labels.__getitem__)


def _label(text: str, is_time: bool) -> _Label | None:
    words = [
        word for word in re.findall(r"[0-9]+|[a-z]+", text.lower()) if word not in ("fy", "cy")
    ]
    plain = " ".join(words)
    if re.fullmatch(_YEAR, plain):
        return _Label(int(plain), 1, "year")
    if match := re.fullmatch(rf"({_YEAR})( [1-9]| ?0[1-9]| ?1[0-2])", plain):
        return _Label(int(match[1]), int(match[2]), "month")
    if plain in MONTHS:
        return _Label(0, MONTHS[plain], "month")
    year = rf"({_YEAR}|\d\d)"
    if match := re.fullmatch(rf"(?:{year} )?([a-z]+) (\d\d?)(?: {year})?", plain):
        unit, written = _UNITS.get(match[2], match[2]), match[1] or match[4]
        # With no year, H1 could be a hospital and W2 a ward.
        is_plain = written or is_time or unit == "quarter" or match[2] in TIME_UNITS
        if unit in TIME_UNITS and is_plain:
            return _Label(int(f"20{written}"[-4:]) if written else 0, int(match[3]), unit)
    return _Label(0, int(plain), "") if is_time and re.fullmatch(r"\d{1,9}", plain) else None
