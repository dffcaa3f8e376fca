"""Names the strata and periods that a column's values stand for."""

import re
from collections.abc import Mapping
from typing import Any

from fairaudit.errors import InputError
from fairaudit.people.cells.dates import dates_if_any
from fairaudit.people.cells.periods import period_name, regrouped
from fairaudit.people.cells.spellings import Spellings
from fairaudit.people.fields import Field
from fairaudit.spec.model import Spec
from fairaudit.values import MISSING_MARKERS, name_key, value_key
from fairaudit.wording import listing

MAX_SLICES = 5000
BLANK_NAME = "(blank)"


def slice_names(field: Field, seen: Mapping[Any, int], spec: Spec) -> dict[Any, str]:
    """The name of the stratum or period that each cell text belongs to."""
    spellings = Spellings(field.column.name, seen, value_key)
    names = {key: text or BLANK_NAME for key, text in spellings.shown.items()}
    if field.day and len(names) <= 20 * MAX_SLICES:
        filled = {key: text for key, text in names.items() if key not in MISSING_MARKERS}
        dates = dates_if_any(field.column.name, list(filled.values()), spec)
        for key, text in filled.items():
            if dates:
                day = dates[text].first
                names[key] = period_name(day.year, day.month, spec.period)
            elif spec.period and name_key(text) != name_key(field.column.name):
                names[key] = regrouped(field.column.name, text, spec.period)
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
