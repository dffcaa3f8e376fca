"""The people of a scan as a relation, for audits that need more sums than the scan gives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from math import ceil
from typing import Any

from fairaudit.estimate.means import Moments
from fairaudit.estimate.vectors import summed
from fairaudit.io.keeping import discard, kept, split
from fairaudit.io.sql import aliased, literal
from fairaudit.people.cells.numbers import double
from fairaudit.people.clusters import ROWS_A_PART, slice_sql
from fairaudit.people.persons import person_sql
from fairaudit.people.roles import RoleMapping

Cell = tuple[Any, ...]  # A group in each attribute, and after them any further keys.

_SAMPLE_ROWS = 2000  # No result depends on it.


class PeopleRows:
    """The people of a scan, each with their groups, weight, person and slices.

    The relation has `g0`, `g1`... for the attributes, `size` (the people that a row stands for),
    `weight` (of each), `person`, `stratum` and `period` where they apply, and the given columns.
    """

    def __init__(self, roles: RoleMapping, columns: Mapping[str, str], clustered: bool) -> None:
        """`columns` holds SQL on `Fields.relation`, by name. If `clustered`, persons repeat."""
        fields = roles.fields
        self.source, self.clustered = fields.source, clustered
        self.count = roles.row_count
        self.groups = [f"g{place}" for place in range(len(fields.protected))]
        self.size = "size" if fields.count else "1"
        self.weight = "weight" if fields.weight else "1"
        self.mass = product(self.size, self.weight)
        selected, joins = dict(columns), []
        for name, field, book in zip(
            self.groups, fields.protected, roles.group_codebooks, strict=True
        ):
            codes = {key: book.code(key) for key in roles.seen(field)}
            selected[name], join = field.looked_up(codes, f"of_{name}")
            joins.append(join)
        known = [f"{name} IS NOT NULL" for name in self.groups]  # Or a repeated header.
        for name, number in (("size", fields.count), ("weight", fields.weight)):
            if number:
                selected[name] = number.number
                known.append(f"{name} > 0")
        if clustered and roles.person:
            selected["person"] = person_sql(fields, roles.person)
        for name, own in (("stratum", fields.strata), ("period", [fields.by] if fields.by else [])):
            if own:
                join, selected[name] = slice_sql(roles.slicing(own), name)
                joins.append(join)
        listed = aliased(selected)
        self._width = len(selected)
        self.relation = kept(
            self.source,
            f"SELECT * FROM (SELECT {listed} FROM {fields.relation} {' '.join(joins)} "
            f"WHERE aside IS NULL) WHERE {' AND '.join(known)}",
            self.count * self._width,
        )
        self._slice_of: tuple[PeopleRows, str, str] | None = None  # The whole, a key and its value.
        self._by_slice: dict[Cell, dict[str, dict[Cell, Moments]]] = {}
        self._origins: dict[str, float] = {}
        self._summed: dict[tuple[str, ...], dict[Cell, Moments]] = {}

    @contextmanager
    def in_slice(self, key: str, name: str, count: int, is_read: bool) -> Iterator["PeopleRows"]:
        """The `count` rows of one `period` or `stratum`. Its moments come from sums that all share.

        If the rows themselves are read, as for a fit, they are picked out once.
        """
        part, query = copy(self), f"SELECT * FROM {self.relation} WHERE {key} = {literal(name)}"
        part.count, part._slice_of = count, (self, key, name)
        part._by_slice = {}  # For slices of this slice.
        part.relation = kept(self.source, query, count * self._width) if is_read else f"({query})"
        yield part
        discard(self.source, part.relation)

    def origins(self, *columns: str) -> list[float]:
        """A typical value of each column: the middle one of the first rows that have them all."""
        if wanted := [column for column in columns if column not in self._origins]:
            filled = " AND ".join(f"{column} IS NOT NULL" for column in wanted)
            rows = self.source.rows(
                f"SELECT {', '.join(wanted)} FROM {self.relation} WHERE {filled} "
                f"LIMIT {_SAMPLE_ROWS}"
            )
            for place, column in enumerate(wanted):
                values = sorted(row[place] for row in rows) or [0.0]
                self._origins[column] = float(values[len(values) // 2])
        return [self._origins[column] for column in columns]

    def moments(self, column: str, places: Sequence[int], *further: str) -> dict[Cell, Moments]:
        """By the groups of the attributes at these places, and then by the further keys."""
        if self._slice_of:
            whole, key, name = self._slice_of
            asked = column, tuple(places), *further, key
            if asked not in whole._by_slice:
                whole._by_slice[asked] = defaultdict(dict)
                for cell, own in whole.moments(column, places, *further, key).items():
                    whole._by_slice[asked][cell[-1]][cell[:-1]] = own
            return whole._by_slice[asked][name]
        if self.clustered:  # One person may be in several cells of a finer split.
            return self._moments(column, [*(self.groups[place] for place in places), *further])
        return pooled_by(
            ((*(cell[place] for place in places), *cell[len(self.groups) :]), own)
            for cell, own in self._moments(column, [*self.groups, *further]).items()
        )

    def by_person(self, rows: str, keys: Sequence[str], sums: Mapping[str, str]) -> Iterator[str]:
        """Relations that between them have a row for each person within each of `keys`.

        `sums` holds SQL for one of a row's people, by name. The column `persons` says how many
        alike persons a row of the result stands for. Read each relation before taking the next.
        """
        own = "".join(f"{key}, " for key in keys)
        alone = aliased(sums)
        single = f"SELECT {own}{self.size} AS persons, {alone} FROM {rows}"
        if not self.clustered:
            yield f"({single})"
            return
        each = ", ".join(f"{product(self.size, sql)} AS {name}" for name, sql in sums.items())
        named = f"SELECT {own}person, {each} FROM {rows} WHERE person IS NOT NULL"
        totals = ", ".join(f"sum({name}) AS {name}" for name in sums)
        parts = ceil(self.count * max(len(sums) / 6, 1) / ROWS_A_PART)
        with split(self.source, [named], "person", parts) as relations:
            for relation in relations:
                yield f"(SELECT {own}1 AS persons, {totals} FROM {relation} GROUP BY {own}person)"
        yield f"({single} WHERE person IS NULL)"  # A row with no id is a person of its own.

    def pull_products(
        self, rows: str, residual: str, influences: Sequence[str], wanted: Sequence[Sequence[int]]
    ) -> list[float]:
        """The sums over persons that a sandwich variance needs, from one pass over a fit's rows.

        A person's pull is the weighted sum of their rows' influence times their residual. Each of
        `wanted` names by their places the pulls to multiply, so (0, 0) sums the first one's square.
        """
        kept = [f"{sql} AS influence{place}" for place, sql in enumerate(influences)]
        kept.append(f"{product(self.weight, residual)} AS residual")
        if self.clustered:
            kept.append("person")
        if self.size != "1":
            kept.append(self.size)
        pulls = {f"pull{place}": f"influence{place} * residual" for place in range(len(influences))}
        terms = (product("persons", *(f"pull{place}" for place in own)) for own in wanted)
        listed = ", ".join(f"coalesce(sum({term}), 0)" for term in terms)
        relations = self.by_person(f"(SELECT {', '.join(kept)} FROM {rows})", [], pulls)
        return summed(self.source.rows(f"SELECT {listed} FROM {own}")[0] for own in relations)

    def _moments(self, column: str, keys: list[str]) -> dict[Cell, Moments]:
        if (column, *keys) not in self._summed:
            self._summed[column, *keys] = self._sum(column, keys)
        return self._summed[column, *keys]

    def _sum(self, column: str, keys: list[str]) -> dict[Cell, Moments]:
        [origin] = self.origins(column)
        apart = f"({column} - {double(origin)})"
        weighted = product(self.weight, apart)
        sums = {"w": f"{self.weight}::DOUBLE", "s": weighted, "q": product(weighted, apart)}
        # Leaving out factors of 1 lets the engine see that most of the sums are the same one.
        ones = self.weight == "1" and not self.clustered
        persons = "persons" if self.clustered or self.size != "1" else "1"
        terms = [
            product(persons, *(letter for letter in name if not (ones and letter == "w")))
            for name in ("", "q", *Moments._fields[3:-1])
        ]
        sums["nonzero"] = f"({column} <> 0)::INT"
        terms.append(product(persons, "least(nonzero, 1)"))
        rows, listed = (
            f"(SELECT * FROM {self.relation} WHERE {column} IS NOT NULL)",
            ", ".join(keys),
        )
        return pooled_by(
            (row[: len(keys)], Moments(origin, *map(float, row[len(keys) :])))
            for units in self.by_person(rows, keys, sums)
            for row in self.source.rows(
                f"SELECT {listed}, {', '.join(map(total, terms))} FROM {units} GROUP BY {listed}"
            )
        )


def pooled_by(parts: Iterable[tuple[Cell, Moments]]) -> dict[Cell, Moments]:
    """The moments that share a key, taken together."""
    by_key = defaultdict(list)
    for key, own in parts:
        by_key[key].append(own)
    return {key: Moments.pooled(own) for key, own in by_key.items()}


def product(*factors: str) -> str:
    """SQL for a product, without its factors of 1."""
    return " * ".join(factor for factor in factors if factor != "1") or "1"


def total(term: str) -> str:
    """SQL for a term's sum over rows."""
    return "count(*)" if term == "1" else f"sum({term})"
