"""The sums from which an amount's mean follows, for groups known only as probabilities."""

from collections.abc import Iterable, Sequence
from operator import add
from typing import NamedTuple

from fairaudit.estimate.unmixing import THRESHOLD, triangle
from fairaudit.estimate.vectors import Vector
from fairaudit.people.cells.numbers import double
from fairaudit.people.people_rows import Cell, PeopleRows, product


class MixtureSums(NamedTuple):
    """With probabilities b, weight w and an amount y that is measured from an origin.

    For one person, U is the sum of w b over their rows, and S is the sum of w b y. Products of two
    vectors are triangles.
    """

    products: Vector  # w b b
    amounts: Vector  # w b y
    squares: Vector  # w b y y
    assigned: Vector  # w, where b is above the threshold
    assigned_amounts: Vector
    uu: Vector
    us: Vector
    ss: Vector


def mixture_sums(
    rows: PeopleRows, shares: Sequence[str], column: str, keys: Sequence[str]
) -> dict[Cell, MixtureSums]:
    """By the keys, over the rows that have the column and probabilities."""
    [origin] = rows.origins(column)
    y = f"({column} - {double(origin)})"
    pairs = triangle(len(shares))
    above = [f"({share} > {double(THRESHOLD)})::INT" for share in shares]
    by_row = [
        *(product(shares[j], shares[k]) for j, k in pairs),
        *(product(share, *[y] * power) for power in (1, 2) for share in shares),
        *(product(own, *[y] * power) for power in (0, 1) for own in above),
    ]
    each = {f"u{j}": product(rows.weight, share) for j, share in enumerate(shares)}
    each |= {f"s{j}": product(rows.weight, share, y) for j, share in enumerate(shares)}
    persons = "persons" if rows.clustered or rows.size != "1" else "1"
    by_person = [
        f"sum({product(persons, f'{first}{j}', f'{second}{k}')})"
        for first, second in ("uu", "us", "ss")
        for j, k in pairs
    ]
    filled = f"(SELECT * FROM {rows.relation} WHERE {column} + {shares[0]} IS NOT NULL)"

    def summed(sums: list[str], relations: Iterable[str]) -> dict[Cell, Vector]:
        found: dict[Cell, Vector] = {}
        listed = ", ".join(keys)
        for relation in relations:
            query = f"SELECT {listed}, {', '.join(sums)} FROM {relation} GROUP BY {listed}"
            for row in rows.source.rows(query):
                cell, totals = row[: len(keys)], list(map(float, row[len(keys) :]))
                found[cell] = list(map(add, found[cell], totals)) if cell in found else totals
        return found

    first = summed([f"sum({product(rows.mass, term)})" for term in by_row], [filled])
    second = summed(by_person, rows.by_person(filled, keys, each))
    lengths = [len(pairs), *[len(shares)] * 4, *[len(pairs)] * 3]
    found = {}
    for cell, totals in first.items():
        every = iter([*totals, *second[cell]])
        found[cell] = MixtureSums(*([next(every) for _ in range(length)] for length in lengths))
    return found
