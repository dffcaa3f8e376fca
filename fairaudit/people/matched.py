"""A matched study's rows, each set against the others of its pair."""

from fairaudit.estimate.sums import PAIR
from fairaudit.io.sql import constant
from fairaudit.people.people import People, Stored
from fairaudit.people.summing import joint_sums
from fairaudit.people.table import Cells, Part, Scope


def pair_sums(people: People, value: str, scope: Scope) -> list[dict[Part, Cells]]:
    """The two sums that `WithinPairs` takes, in each part of a scope."""

    def summed() -> list[dict[Part, Cells]]:
        keys, mass = ", ".join([*people.units, *people.groups, *scope]), people.mass
        y = f"({value} - {constant(people.origins(value)[0])})::DOUBLE"
        rows = f"FROM {people.relation} WHERE {value} IS NOT NULL"
        if people.units[1:]:  # A name's repeats on one case add precision, and no rows.
            rows = f"sum({mass})::DOUBLE AS weight, sum({mass} * {y}) / sum({mass}) AS y {rows}"
            rows += f" GROUP BY {keys}"
        else:
            rows = f"({mass})::DOUBLE AS weight, {y} AS y {rows}"
        over = f"OVER (PARTITION BY {', '.join([PAIR, *scope])})"
        query = (
            f"SELECT {keys}, weight, 1 / sum(weight) {over} AS inverse, "
            f"CASE WHEN min(y) {over} = max(y) {over} THEN 0 "
            f"ELSE y - sum(weight * y) {over} / sum(weight) {over} END AS centred "
            f"FROM (SELECT {keys}, {rows})"
        )
        stored = Stored.of(people.source, query, people.stored.count, keys.count(",") + 4, PAIR)
        matched = People(
            stored, people.groups, weight="weight", units=people.units, slices=people.slices
        )
        return joint_sums(matched, ["centred", "inverse"], scope)

    return people.once((PAIR, value, scope), summed)
