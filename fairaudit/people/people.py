"""Who is compared: a relation with a row for each person, read once and with nothing left to guess.

A plain yes/no audit never needs it, since the scan gives all its sums.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import TYPE_CHECKING, Any, TypeVar

from fairaudit.estimate.sums import PAIR, PERSON
from fairaudit.io.keeping import discard, kept, split
from fairaudit.io.source import SAMPLE_ROWS, Source
from fairaudit.io.sql import aliased, constant, product, union
from fairaudit.people.cells.numbers import refuse_scale
from fairaudit.people.controls import Control, read_controls
from fairaudit.people.fields import Field
from fairaudit.people.table import Part, Scope

if TYPE_CHECKING:
    from fairaudit.people.roles import RoleMapping

Made = TypeVar("Made")
# The code that each combination of some keys stands for, after the SQL for those keys.
Lookup = tuple[Sequence[str], Mapping[tuple[Any, ...], int]]

ROW = "row_index"  # Counts the source's rows from 0, whether or not they are audited.

# No result depends on these.
ROWS_A_PART = 600_000  # Grouping by unit takes memory for each, so more rows are split.
_MOST_CASES = 12  # A longer look-up is quicker as a join.


class Stored:
    """Rows that the engine keeps, and the same rows in parts that each hold whole units."""

    def __init__(self, source: Source, parts: Sequence[str], count: int, unit: str = "") -> None:
        """`parts` are relations that share the rows out by `unit`."""
        self.source, self.count = source, count
        self.relation = union(parts) if parts[1:] else parts[0]
        self._parts = {unit: parts}
        # Reads the rows again, with ROW and with further columns, from SQL on the source's.
        self.numbered: Callable[[Mapping[str, str]], Stored] | None = None

    @classmethod
    def of(cls, source: Source, query: str, count: int, width: int, unit: str = "") -> "Stored":
        """Run a query that gives about `count` rows of `width` values."""
        parts = _split(source, [f"({query})"], unit, count) if unit else []
        return cls(source, parts or [kept(source, query, count * width)], count, unit)

    def parts(self, unit: str) -> Sequence[str]:
        if unit not in self._parts:
            parts = _split(self.source, next(iter(self._parts.values())), unit, self.count)
            self._parts[unit] = parts or [self.relation]
        return self._parts[unit]


def _split(source: Source, relations: Sequence[str], unit: str, count: int) -> list[str]:
    """Empty where one part will do."""
    parts = 1 if source.is_distributed else ceil(count / ROWS_A_PART)
    return split(source, relations, unit, parts) if parts > 1 else []


@dataclass(frozen=True, eq=False)
class People:
    """The fields name the relation's columns, or hold SQL on them."""

    stored: Stored
    groups: Sequence[str] = ()  # A code for each attribute.
    size: str = "1"  # How many people a row stands for.
    weight: str = "1"  # Of each of them.
    shares: Sequence[str] = ()  # The probabilities of estimated groups.
    units: Sequence[str] = ()  # Rows with one value here are not independent. NULL is no unit.
    slices: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Each code's name.
    controls: Sequence[Control] = ()
    states: Sequence[str] = ()  # Those of a `Key`, where the rows differ in them.
    view: Callable[[str], str] = str  # From stored rows to these people's.
    made: dict[Hashable, Any] = field(default_factory=dict)  # See `once`.

    @property
    def source(self) -> Source:
        return self.stored.source

    @property
    def relation(self) -> str:
        return self.view(self.stored.relation)

    @property
    def mass(self) -> str:
        """SQL for a row's whole weight."""
        return product(self.size, self.weight)

    def parts(self, unit: str) -> list[str]:
        """Relations that share out the rows, and each hold whole units."""
        return list(map(self.view, self.stored.parts(unit)))

    def selecting(
        self, columns: Mapping[str, str], joins: str = "", where: str = "true"
    ) -> "People":
        """Some of these people, with further columns."""
        added = f", {aliased(columns)}" if columns else ""

        def view(stored: str) -> str:
            return f"(SELECT base.*{added} FROM {self.view(stored)} AS base {joins} WHERE {where})"

        return replace(self, view=view, made={})

    def with_controls(self, controls: Sequence[Control], columns: Mapping[str, str]) -> "People":
        """The same people, and so the same sums, with other controls and any columns for them."""
        return replace(self.selecting(columns), controls=controls, made=self.made)

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """What `make` gives, kept for the next time that these people are asked for `key`."""
        if key not in self.made:
            self.made[key] = make()
        made: Made = self.made[key]
        return made

    def origins(self, *values: str) -> list[float]:
        """A typical number of each value. Sums around it keep their digits, even near 1e9."""

        def middle() -> list[float]:
            filled = " AND ".join(f"{value} IS NOT NULL" for value in values)
            query = f"SELECT {', '.join(values)} FROM {self.relation} WHERE {filled}"
            rows = self.source.rows(f"{query} LIMIT {SAMPLE_ROWS}")
            columns = zip(*rows or [(0,) * len(values)], strict=True)
            return [float(sorted(column)[len(column) // 2]) for column in columns]

        return self.once(("origins", *values), middle)

    def part(self, scope: Scope, codes: Sequence[Any]) -> Part:
        """The part of the rows that has these values in the scope's columns."""
        pairs = zip(scope, codes, strict=True)
        return tuple(self.slices[key][code] if key in self.slices else code for key, code in pairs)


def read_people(
    roles: "RoleMapping",
    columns: Mapping[str, str],
    lookups: Mapping[str, Lookup] | None = None,
    unit: str = PERSON,
    where: str = "",
) -> People:
    """The people of a scan with further columns, from SQL on `Fields.relation` or from `lookups`.

    They are stored by `unit`. `where` picks the rows in place of the scan's own cells.
    """
    fields, spec = roles.fields, roles.spec
    groups = [f"group{number}" for number in range(len(fields.protected))]
    codes = dict(lookups or {})
    for name, attribute, code_of in zip(groups, fields.protected, roles.group_of, strict=True):
        codes[name] = lookup([attribute], {(key,): code for key, code in code_of.items()})
    for name, slicer in roles.slicers.items():
        codes[name] = lookup(slicer.fields, slicer.codes)
    selected, joins = dict(columns) | {share: share for share in fields.shares}, []
    for name, (keys, coded) in codes.items():
        selected[name], join = _looked_up(fields.source, keys, coded, f"of_{name}")
        joins.append(join)
    numbers = {"size": fields.count, "weight": fields.weight}
    counted = {name: number.number for name, number in numbers.items() if number}
    tests = [*(f"{name} IS NOT NULL" for name in codes), *(f"{name} > 0" for name in counted)]
    named = {PAIR: fields.pair, PERSON: roles.person}
    units = {kind: fields.person_sql(column) for kind, column in named.items() if column}
    selected |= {kind: f"CASE WHEN {s} IS NOT NULL THEN hash({s}) END" for kind, s in units.items()}

    def stored(every: Mapping[str, str], relation: str, unit: str = "") -> Stored:
        rows = f"SELECT {aliased(every)} FROM {relation} {' '.join(joins)} WHERE aside IS NULL"
        query = (
            f"{rows} AND {where}"
            if where
            else f"SELECT * FROM ({rows}) WHERE {' AND '.join(tests)}"
        )
        width = len(every) * (2 if ROW in every else 1)  # Numbered rows stand beside the others.
        return Stored.of(fields.source, query, roles.scan.row_count, width, unit)

    def read(controls: list[Control]) -> People:
        every = selected | counted | {control.name: control.sql for control in controls}
        rows = stored(every, fields.relation, unit * (unit in every))
        numbered = f"(SELECT *, row_number() OVER () - 1 AS {ROW} FROM {fields.relation})"
        rows.numbered = lambda more: stored(every | {ROW: ROW, **more}, numbered)
        return People(
            rows,
            groups,
            size="size" if fields.count else "1",
            weight="weight" if fields.weight else "1",
            shares=fields.shares,
            units=list(units),
            slices={name: slicer.names for name, slicer in roles.slicers.items()},
            controls=controls,
        )

    people = read(read_controls(fields, spec, spec.controls))
    # A gap in a control may be a number in a format that the first rows did not show.
    doubted = [control for control, (gaps, _, _) in _spans(people).items() if gaps]
    controls = read_controls(fields, spec, spec.controls, doubted) if doubted else []
    if controls and controls != people.controls:
        discard(fields.source, people.relation)
        people = read(controls)
    for control, (_, low, high) in _spans(people).items():
        if low is not None:
            refuse_scale(control.column.name, low, high)
            roles.check_control(fields, control, people.relation, low, high)
    return people


def lookup(fields: Sequence[Field], codes: Mapping[tuple[Any, ...], int]) -> Lookup:
    """For codes by the scanned keys of some fields."""
    keys = [field.readable(field.key) for field in fields]
    texts = [field.cuts is None for field in fields]
    return (
        [
            f"coalesce({key}, '')" if is_text else key
            for key, is_text in zip(keys, texts, strict=True)
        ],
        {
            tuple("" if cell is None else cell for cell in cells): int(n)
            for cells, n in codes.items()
        },
    )


def _looked_up(
    source: Source, keys: Sequence[str], codes: Mapping[tuple[Any, ...], int], table: str
) -> tuple[str, str]:
    """SQL for a row's code, which is NULL if it has none, and any join that this needs."""
    if len(keys) == 1 and len(codes) <= _MOST_CASES and isinstance(next(iter(codes))[0], str):
        cases = " ".join(f"WHEN {constant(cell)} THEN {code}" for (cell,), code in codes.items())
        return f"CASE {keys[0]} {cases} END", ""
    columns = {f"cell{n}": cells for n, cells in enumerate(zip(*codes, strict=True))}
    same = " AND ".join(f"{key} = {table}.{cell}" for key, cell in zip(keys, columns, strict=True))
    listed = source.table_of({**columns, "code": list(codes.values())})
    return f"{table}.code", f"LEFT JOIN {listed} AS {table} ON {same}"


def _spans(people: People) -> dict[Control, Sequence[Any]]:
    """For each numeric control: how many rows lack it, its lowest value and its highest."""

    def measured() -> dict[Control, Sequence[Any]]:
        numbers = [control for control in people.controls if not control.is_text]
        sums = [f"count(*) - count({c.name}), min({c.name}), max({c.name})" for c in numbers]
        rows = (
            people.source.rows(f"SELECT {', '.join(sums)} FROM {people.relation}") if sums else []
        )
        return {control: rows[0][3 * n : 3 * n + 3] for n, control in enumerate(numbers)}

    return people.once("spans", measured)
