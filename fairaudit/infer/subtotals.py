"""Stops a run in which a subtotal would be counted as people.

The reader of CSV files leaves out those that it can be sure of. Others have words beside their
label, are in another language, lie deep in a large file, or come from a frame.
"""

import re
from collections import Counter
from typing import Any

from fairaudit.infer.totals import find_totals, maybe_a_total
from fairaudit.infer.words import word_list
from fairaudit.io.margins import SUBTOTAL
from fairaudit.io.source import Column
from fairaudit.io.sql import literal
from fairaudit.people.fields import Fields
from fairaudit.people.roles import read_attributes
from fairaudit.people.scan import Scan, Scanned, is_empty
from fairaudit.spec.model import Spec
from fairaudit.values import TOTAL, name_words, tidy, value_key

_TOTAL = f"{SUBTOTAL}|^{TOTAL}:?$"
_MAY_BE_TOTAL = word_list("subtotals.may_be_total")
# Pivot tables are shorter than this. In a longer file, only the audit's own columns are added up.
_MOST_ROWS_FETCHED = 20_000


def refuse_subtotals(scan: Scan, spec: Spec) -> None:
    """One may be the name of a group or, beside counts or amounts, stand in any other column."""
    fields, cells, (attributes, _) = scan.fields, scan.cells, read_attributes(scan, spec)
    for field, attribute in zip(fields.protected, attributes, strict=True):
        for group in attribute.groups:
            if re.search(SUBTOTAL, group.lower()):
                _refuse(fields, field.column, group)
    counted = suspect = f"aside IS NULL AND {fields.people} > 0"
    if not fields.count:
        # Here it would be one person of no group, which matters only if it brings a sum of amounts.
        if not (fields.amounts and attributes and any(is_empty(cell.keys[0]) for cell in cells)):
            return
        suspect += f" AND {fields.numbers.is_blank(fields.protected[0].column)}"
    source = fields.source
    source.expose_every_column()
    columns = [c for c in source.columns if c.type.startswith(("VARCHAR", "ENUM")) and not c.fault]
    labels = ", ".join(
        f"min(CASE WHEN regexp_matches({text}, '(?i){TOTAL}') "  # Quicker than the whole pattern.
        f"AND regexp_matches(lower(trim({text})), {literal(_TOTAL)}) THEN {text} END)"
        for text in map(Column.as_text, columns)
    )
    if labels:
        [first_labels] = source.rows(f"SELECT {labels} FROM {fields.relation} WHERE {suspect}")
        for column, label in zip(columns, first_labels, strict=True):
            if label and _has_parts(fields, column, label, counted):
                _refuse(fields, column, label)
    if fields.count:
        is_short = sum(cell.rows for cell in cells) <= _MOST_ROWS_FETCHED
        _refuse_sums(fields, cells, columns if is_short else [], counted)


def _refuse_sums(
    fields: Fields, scanned: list[Scanned], columns: list[Column], counted: str
) -> None:
    """Look for a label that adds up the others, in each audited column and each of `columns`."""
    roles = [field for field in fields.every if field.cuts is None]
    others = [column for column in columns if column not in (f.column for f in fields.every)]
    columns = [*(field.column for field in roles), *others]
    places = list(map(fields.every.index, roles))
    rows: list[tuple[Any, ...]] = [
        (cell.people, *(cell.keys[n] and str(cell.keys[n]) for n in places))
        for cell in scanned
        if cell.people and not cell.aside
    ]
    if others:
        texts = [*(field.readable(field.key) for field in roles), *(c.as_text() for c in others)]
        rows = fields.source.rows(
            f"SELECT sum({fields.people}), {', '.join(texts)} FROM {fields.relation} "
            f"WHERE {counted} GROUP BY ALL"
        )
    for index, column in reversed(list(enumerate(columns))):
        if index >= len(roles) and not any((row[index + 1] or " ")[0].isalpha() for row in rows):
            continue  # A total's label is a word, and columns of numbers are slow to search.
        people: Counter[tuple[str, ...]] = Counter()
        for count, *cells in rows:
            people[(*cells[: len(roles)], *cells[max(index, len(roles)) : index + 1])] += count
        table = [(labels, [count]) for labels, count in people.items()]
        known = fields.numbers.unknowns(column).known
        for label, _ in find_totals(table, min(index, len(roles)), known):
            # A blank outcome may only mean that the person never got so far.
            if tidy(label) or column in (f.column for f in fields.protected):
                raise maybe_a_total(column.name, tidy(label))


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
        raise maybe_a_total(column.name, label, "reads like a total")
