"""Builds `Sums` in SQL, so that the rows stay in the engine.

The number of queries depends on neither the number of values nor that of the strata.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from fairaudit.estimate.sums import HEADS, PERSON, Array, Products, Sums, Tally, Terms
from fairaudit.estimate.variance import Members
from fairaudit.io.sql import aliased, constant, product
from fairaudit.people.aggregates import Aggregates, row_factors, row_terms
from fairaudit.people.people import People
from fairaudit.people.table import Cells, Key, Part, Scope, State

Units = dict[str, Products]


def value_sums(people: People, value: str, scope: Scope = ()) -> dict[Part, Cells]:
    """Of a value less its origin, over the people who have it, in each part of a scope."""

    def summed() -> dict[Part, Cells]:
        return _sums(people, {value: people.origins(value)[0]}, scope)[value]

    return people.once(("sums", value, scope), summed)


def sum_gains(people: People, chances: Mapping[str, str], scope: Scope) -> None:
    """Have `value_sums` ready for several values from 0 to 1, each with its value by chance."""
    every = _sums(people, dict.fromkeys(chances, 0.0), scope, list(chances.values()))
    for value, sums in every.items():
        people.made.update({("sums", value, scope): sums, ("origins", value): [0.0]})


def joint_sums(people: People, values: Sequence[str], scope: Scope) -> list[dict[Part, Cells]]:
    """As `value_sums`, for several values near 0 that every row has."""
    return list(_sums(people, dict.fromkeys(values, 0.0), scope).values())


def totals(people: People, values: Sequence[str], scope: Scope = ()) -> dict[Part, list[Members]]:
    """In each part of a scope, all the people as one group, once for each value."""
    everyone = replace(people, groups=(), shares=(), states=())
    every = _sums(everyone, dict.fromkeys(values, 0.0), scope)
    return {
        part: [Members.recorded(every[value][part], cells) for value in values]  # type: ignore[arg-type]
        for part, cells in every[values[0]].items()
    }


def _sums(
    people: People, origins: Mapping[str, float], scope: Scope, chances: Sequence[str] = ()
) -> dict[str, dict[Part, Cells]]:
    """Of several values, each less its origin. The same rows must have them all."""
    first, width = next(iter(origins)), len(people.groups)
    values = {f"value{n}": f"{sql} - {constant(origins[sql])}" for n, sql in enumerate(origins)}
    flag = {"nonzero": f"({first} <> 0)::INT"}  # Only a first value is ever asked whom it exposes.
    rows = people.selecting(values | flag, where=f"{first} IS NOT NULL")
    keys = [*people.groups, *people.states]

    @cache
    def key_of(cell: tuple[Any, ...]) -> Key:
        states = map(State, cell[width:] or (State.BLANK, State.FAVORABLE))
        return Key(cell[:width], *states)

    by_row = _row_sums(rows, rows.relation, list(values), [*scope, *keys], chances)
    products = unit_products(rows, list(values), scope, keys, key_of) if people.units else {}
    every: dict[str, dict[Part, Cells]] = {}
    for number, sql in enumerate(origins):
        parts: dict[Part, Cells] = defaultdict(Sums)
        for cell, terms in by_row.items():
            part = people.part(scope, cell[: len(scope)])
            parts[part][key_of(cell[len(scope) :])] = Tally.of(terms[number])
        every[sql] = {
            part: sums.with_units(products[part][number]) if products else sums
            for part, sums in parts.items()
        }
    return every


def unit_products(
    people: People,
    values: Sequence[str | None],
    scope: Scope,
    keys: Sequence[str],
    key_of: Any = tuple,
) -> dict[Part, list[Units]]:
    """In each part and for each value, the products between cells within each kind of unit.

    A cell is what `key_of` makes of a row's `keys`. A value of None stands for rows that have none.
    """
    parts: dict[Part, list[Units]] = defaultdict(lambda: [defaultdict(dict) for _ in values])

    def add(cells: Sequence[Any], unit: str, each: Sequence[Array]) -> None:
        middle = len(scope) + len(keys)
        first, second = key_of(cells[len(scope) : middle]), key_of(cells[middle:])
        for units, array in zip(parts[people.part(scope, cells[: len(scope)])], each, strict=True):
            partners = units[unit].setdefault(first, {})
            partners[second] = partners[second] + array if second in partners else array

    width = len(scope) + 2 * len(keys)
    for unit in people.units:
        sums, by_cell = _unit_sums(people, values, [unit, *scope], keys)
        cells = [f"a.{key}" for key in (*scope, *keys)] + [f"b.{key}" for key in keys]
        same = " AND ".join(f"a.{key} = b.{key}" for key in (unit, *scope))
        for relation in people.parts(unit):
            rows = people.source.rows(
                f"WITH totals AS ({by_cell.replace('{rows}', relation)}) "
                + grouped(cells, sums.sql, f"totals a JOIN totals b ON {same}")
            )
            for row, arrays in zip(rows, sums.read([row[width:] for row in rows]), strict=True):
                add(row[:width], unit, [arrays[number] for number in range(len(values))])
                if unit == PERSON:
                    add(row[:width], HEADS, [arrays[HEADS]] * len(values))
    if PERSON in people.units:  # A row with no id is a person of its own.
        lone = f"(SELECT * FROM {people.relation} WHERE {PERSON} IS NULL)"
        for cell, each in _row_sums(people, lone, values, [*scope, *keys]).items():
            twice = (*cell, *cell[len(scope) :])
            add(twice, PERSON, [terms["squared"] for terms in each])
            add(twice, HEADS, [each[0]["heads"]] * len(values))
    return parts


def grouped(keys: Sequence[str], sums: str, rows: str) -> str:
    """A query for the keys and then the sums, in the keys' order. No rows give no result."""
    listed = ", ".join(keys)
    if not keys:
        return f"SELECT {sums} FROM {rows} HAVING count(*) > 0"
    return f"SELECT {listed}, {sums} FROM {rows} GROUP BY {listed} ORDER BY {listed}"


def _row_sums(
    people: People,
    rows: str,
    values: Sequence[str | None],
    keys: Sequence[str],
    chances: Sequence[str] = (),
) -> dict[tuple[Any, ...], list[Terms]]:
    size, weight = people.size, people.weight
    terms: dict[tuple[int, str], list[Any]] = {}
    for number, value in enumerate(values):
        named = row_terms(size, weight, people.shares, value)
        named["heads"] = [size, product(size, "nonzero")] if value else [size]
        if value:
            named["cubes"] = [product(size, *[weight] * 3, *[value] * power) for power in range(4)]
        if chances:
            expected = [product(size, weight, b, chances[number]) for b in ("1", *people.shares)]
            named["chance"] = [*expected, *["0"] * len(expected)]
        terms |= {(number, name): listed for name, listed in named.items()}
    sums = Aggregates(terms)
    result = people.source.rows(grouped(keys, sums.sql, rows))
    by_cell = {}
    for row, arrays in zip(result, sums.read([row[len(keys) :] for row in result]), strict=True):
        each = by_cell[row[: len(keys)]] = [dict[str, Array]() for _ in values]
        for (number, name), array in arrays.items():
            each[number][name] = array
    return by_cell


def _unit_sums(
    people: People, values: Sequence[str | None], unit: Sequence[str], keys: Sequence[str]
) -> tuple[Aggregates[Any], str]:
    """The sums over pairs `a` and `b` of a unit's cells, and a query on {rows} for those cells."""
    names: dict[str, str] = {}

    def total(*factors: str) -> str:
        return names.setdefault(f"sum({product(*factors)})::DOUBLE", f"total{len(names)}")

    terms: dict[Any, list[Any]] = {}
    for number, value in enumerate(values):
        z = [total(people.size, people.weight, *term) for term in row_factors(people.shares, value)]
        terms[number] = [[f"a.{first} * b.{second}" for second in z] for first in z]
    shares = {}
    if unit[0] == PERSON:
        heads = [total(people.size), *([total(people.size, "nonzero")] if values[0] else [])]
        whole = f"OVER (PARTITION BY {', '.join(unit)})"
        shares = {f"share_{name}": f"{name} / nullif(sum({name}) {whole}, 0)" for name in heads}
        terms[HEADS] = [f"a.{share} * b.{share}" for share in shares]
    listed = ", ".join([*unit, *keys])
    query = (
        f"SELECT {listed}, {aliased({name: sql for sql, name in names.items()})} FROM {{rows}} "
        f"WHERE {unit[0]} IS NOT NULL GROUP BY {listed}"
    )
    return Aggregates(terms), f"SELECT *, {aliased(shares)} FROM ({query})" if shares else query
