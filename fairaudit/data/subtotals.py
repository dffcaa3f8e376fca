"""Stops a run in which a subtotal would be counted as people.

The reader of CSV files leaves out those that it can be sure of. Others have words beside their
label, lie deep in a large file, or come from a frame.
"""

import re
import shlex

from fairaudit.data.sums.fields import Fields
from fairaudit.data.sums.scan import Scanned
from fairaudit.data.table import Attribute
from fairaudit.errors import InputError
from fairaudit.io.margins import SUBTOTAL
from fairaudit.io.source import Column
from fairaudit.io.sql import literal
from fairaudit.values import name_words, value_key
from fairaudit.wording import quoted

_TOTAL = f"{SUBTOTAL}|^totals?:?$"
# In a column with such a name, "Total" and "Permanent total" are ordinary values.
_MAY_BE_TOTAL = frozenset({"disability", "disabled", "impairment", "incapacity", "loss"})
# Pivot tables are shorter than this. Searching a longer file would slow its audit, so that is done
# only where the rows of some group and outcome have far larger counts than the rest.
_ALWAYS_SEARCHED_ROWS = 100_000
_TIMES_THE_MEAN = 2


def refuse_subtotals(fields: Fields, attributes: list[Attribute], cells: list[Scanned]) -> None:
    """One may be the name of a group or, where rows carry counts, stand in any other column."""
    for field, attribute in zip(fields.protected, attributes, strict=True):
        for group in attribute.groups:
            if re.search(SUBTOTAL, group.lower()):
                _refuse(fields, field.column, group)
    if not fields.count:
        return  # One row more, of no group, changes no group's figures.
    rows, people = sum(cell.rows for cell in cells), sum(cell.people for cell in cells)
    stands_out = any(cell.people / cell.rows > _TIMES_THE_MEAN * people / rows for cell in cells)
    if rows > _ALWAYS_SEARCHED_ROWS and not stands_out:
        return
    source = fields.source
    source.expose_every_column()
    columns = [c for c in source.columns if c.type.startswith(("VARCHAR", "ENUM")) and not c.fault]
    labels = ", ".join(
        f"min(CASE WHEN regexp_matches(lower(trim({c.as_text()})), {literal(_TOTAL)}) "
        f"THEN {c.as_text()} END)"
        for c in columns
    )
    if labels:
        counted = f"aside IS NULL AND {fields.count.number} > 0"
        [found] = source.rows(f"SELECT {labels} FROM {fields.relation} WHERE {counted}")
        for column, label in zip(columns, found, strict=True):
            if label and _has_parts(fields, column, label, counted):
                _refuse(fields, column, label)


def _has_parts(fields: Fields, column: Column, label: str, counted: str) -> bool:
    """False if every audited row has the label, or if `Total` is only the opposite of `Partial`."""
    text = f"coalesce({column.as_text()}, '')"
    is_other = f"{text} <> {literal(label)} AND lower(trim({text})) <> 'partial'"
    return bool(
        fields.source.rows(
            f"SELECT 1 FROM {fields.relation} WHERE {counted} AND {is_other} LIMIT 1"
        )
    )


def _refuse(fields: Fields, column: Column, label: str) -> None:
    is_known = value_key(label) in map(value_key, fields.numbers.unknowns(column).known)
    if not (is_known or _MAY_BE_TOTAL & set(name_words(column.name))):
        cell = shlex.quote(f"{column.name}={label}")
        raise InputError(
            f"{quoted(label)} in {quoted(column.name)} reads like a total, whose people would be "
            f"counted twice. Leave such rows out with --drop {cell}, or pass --known {cell} if "
            "it is no total."
        )
