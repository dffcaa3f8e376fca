"""Splits a count table into groups, and settles which are small and which is the reference."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations

from fairaudit.data.table import OUTSIDE, UNKNOWN, Attribute, Cells, CountTable
from fairaudit.errors import InputError
from fairaudit.results.audit import Outcome
from fairaudit.stats.counts import NOBODY, Cell, Counts, Tally

SMALL_ROWS = 30
SMALL_PERCENT = 2
MAX_INTERSECTION_GROUPS = 20_000
UNKNOWN_NAME = "(unknown)"
_EVERY_SUBSET_UP_TO = 4
_LARGEST = 4


@dataclass(frozen=True)
class Grouping:
    """One outcome, split by one attribute or by an intersection."""

    attributes: list[Attribute]
    places: tuple[int, ...]  # Of the attributes in the count table.
    outcome: Outcome
    by_key: dict[tuple[int, ...], Counts]
    unknown: Counts | None
    outside: int
    privileged: Counts | None
    gate_on_privileged: bool

    @property
    def name(self) -> str:
        return " & ".join(attribute.name for attribute in self.attributes)

    @property
    def is_intersection(self) -> bool:
        return len(self.attributes) > 1

    @cached_property
    def groups(self) -> list[Counts]:
        return list(self.by_key.values())

    @cached_property
    def people(self) -> int:
        return sum(g.people for g in self.groups) + (self.unknown.people if self.unknown else 0)

    @cached_property
    def key_of(self) -> dict[Counts, tuple[int, ...]]:
        return {group: key for key, group in self.by_key.items()}

    def is_small(self, group: Counts) -> bool:
        return is_small(group.people, self.people)

    @cached_property
    def highest(self) -> Counts | None:
        large = [group for group in self.groups if not self.is_small(group)]
        return max(large, key=lambda g: (g.exact_selection_rate, g.people), default=None)

    @cached_property
    def largest(self) -> list[Counts]:
        """The few largest groups, none of them small."""
        ranked = sorted(self.groups, key=lambda group: -group.people)
        return [group for group in ranked[:_LARGEST] if not self.is_small(group)]

    @property
    def reference(self) -> Counts | None:
        """What the metrics compare with."""
        return self.privileged or self.highest

    @property
    def gate_reference(self) -> Counts | None:
        """What the four-fifths rule compares with."""
        if self.gate_on_privileged and self.privileged:
            return None if self.is_small(self.privileged) else self.privileged
        return self.highest

    @property
    def impact_ratios(self) -> dict[Counts, Fraction]:
        """Of the groups that are not small, against the gate's reference."""
        reference = self.gate_reference
        if not (reference and reference.exact_selection_rate):
            return {}
        return {
            group: group.exact_selection_rate / reference.exact_selection_rate
            for group in self.groups
            if group is not reference and not self.is_small(group)
        }


def is_small(people: int, among: int) -> bool:
    return people < SMALL_ROWS and 100 * people < SMALL_PERCENT * among


def groupings(
    table: CountTable, outcomes: list[Outcome], gate_on_privileged: bool
) -> list[Grouping]:
    """Single attributes first, then intersections."""
    return [
        _grouping(table, places, outcome, gate_on_privileged)
        for places in attribute_sets(len(table.attributes))
        for outcome in outcomes
    ]


def within(grouping: Grouping, table: CountTable, cells: Cells) -> Grouping:
    """The same split of a stratum's or a period's cells."""
    return _grouping(replace(table, cells=cells), grouping.places, grouping.outcome, False)


def group_key(groups: tuple[int, ...], places: tuple[int, ...]) -> tuple[int, ...]:
    """A person's key in a grouping: (OUTSIDE,) or (UNKNOWN,) if any one attribute says so."""
    key = tuple([groups[place] for place in places])
    return (OUTSIDE,) if OUTSIDE in key else (UNKNOWN,) if UNKNOWN in key else key


def attribute_sets(count: int) -> Iterator[tuple[int, ...]]:
    """Every subset of a few attributes; of more, each alone, each pair and all together."""
    for size in range(1, count + 1) if count <= _EVERY_SUBSET_UP_TO else (1, 2, count):
        yield from combinations(range(count), size)


def _grouping(
    table: CountTable, places: tuple[int, ...], outcome: Outcome, gate_on_privileged: bool
) -> Grouping:
    attributes = [table.attributes[place] for place in places]
    cells: dict[tuple[int, ...], dict[Cell, Tally]] = {}
    for key, tally in table.cells.items():
        state = getattr(key, outcome)
        if state >= 0:
            label = bool(key.label) if outcome == "prediction" and key.label >= 0 else None
            own = cells.setdefault(group_key(key.groups, places), {})
            own[label, bool(state)] = own.get((label, bool(state)), NOBODY) + tally
    outside, unknown = cells.pop((OUTSIDE,), {}), cells.pop((UNKNOWN,), None)
    if len(cells) > MAX_INTERSECTION_GROUPS:
        raise InputError(
            f"{' & '.join(a.name for a in attributes)} intersect in {len(cells):,} groups, and the "
            f"limit is {MAX_INTERSECTION_GROUPS:,}. Give numeric attributes bins, or audit fewer "
            "attributes at once."
        )
    by_key = {
        key: Counts(" & ".join(a.groups[g] for a, g in zip(attributes, key, strict=True)), own)
        for key, own in sorted(cells.items())
    }
    privileged = tuple(UNKNOWN if a.privileged is None else a.privileged for a in attributes)
    return Grouping(
        attributes=attributes,
        places=places,
        outcome=outcome,
        by_key=by_key,
        unknown=Counts(UNKNOWN_NAME, unknown) if unknown else None,
        outside=Counts("", outside).people,
        privileged=by_key.get(privileged),
        gate_on_privileged=gate_on_privileged,
    )
