"""A matched study's rows, each set against the others of its pair."""

from collections.abc import Sequence

import numpy as np

from fairaudit.estimate.matched import FEWEST_FOR_A_CASE
from fairaudit.estimate.sums import PAIR, Array
from fairaudit.io.sql import constant
from fairaudit.people.people import People, Stored
from fairaudit.people.summing import grouped, joint_sums
from fairaudit.people.table import Cells, Part, Scope


def pair_sums(people: People, value: str, scope: Scope) -> list[dict[Part, Cells]]:
    """The two sums that `WithinPairs` takes, in each part of a scope."""
    matched = _matched(people, value, scope)
    return matched.once("sums", lambda: joint_sums(matched, ["centred", "inverse"], scope))


def case_moments(people: People, value: str, place: int, groups: Sequence[int]) -> Array:
    """For these groups of an attribute, in each large pair: the names, mean and variance."""
    matched, group = _matched(people, value, ()), people.groups[place]
    large = f"(SELECT * FROM {matched.relation} WHERE names > {FEWEST_FOR_A_CASE})"
    moments = "count(*), avg(centred), var_pop(centred)"
    rows = people.source.rows(grouped([PAIR, group], moments, large))
    pairs = {pair: n for n, pair in enumerate(dict.fromkeys(row[0] for row in rows))}
    table = np.full((len(groups), len(pairs), 3), np.nan)
    for pair, code, *figures in rows:
        if code in groups:
            table[groups.index(code), pairs[pair]] = figures
    return table


def _matched(people: People, value: str, scope: Scope) -> People:
    """With a row for each pair and name. A name's repeats add precision, and no rows."""

    def stored() -> People:
        keys, mass = ", ".join([*people.units, *people.groups, *scope]), people.mass
        y = f"({value} - {constant(people.origins(value)[0])})::DOUBLE"
        rows = f"FROM {people.relation} WHERE {value} IS NOT NULL"
        if people.units[1:]:
            rows = f"sum({mass})::DOUBLE AS weight, sum({mass} * {y}) / sum({mass}) AS y {rows}"
            rows += f" GROUP BY {keys}"
        else:
            rows = f"({mass})::DOUBLE AS weight, {y} AS y {rows}"
        over = f"OVER (PARTITION BY {', '.join([PAIR, *scope])})"
        query = (
            f"SELECT {keys}, weight, 1 / sum(weight) {over} AS inverse, count(*) {over} AS names, "
            f"CASE WHEN min(y) {over} = max(y) {over} THEN 0 "
            f"ELSE y - sum(weight * y) {over} / sum(weight) {over} END AS centred "
            f"FROM (SELECT {keys}, {rows})"
        )
        kept = Stored.of(people.source, query, people.stored.count, keys.count(",") + 5, PAIR)
        return People(
            kept, people.groups, weight="weight", units=people.units, slices=people.slices
        )

    return people.once((PAIR, value, scope), stored)
