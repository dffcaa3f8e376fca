"""Splits a count table into groups, and settles which are major and which is the reference."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations, product
from operator import attrgetter
from typing import Any, TypeVar

from fairaudit.errors import InputError
from fairaudit.estimate.catalog import FOUR_FIFTHS
from fairaudit.estimate.rates import ConfusionCell, Counts
from fairaudit.estimate.sums import Sums
from fairaudit.people.table import (
    MIXED,
    OUTSIDE,
    UNKNOWN,
    Attribute,
    Cells,
    CountTable,
    EstimatedAttribute,
    Key,
    OutcomeWords,
    State,
)
from fairaudit.results.audit import Outcome
from fairaudit.spec.model import GateSpec

# A group is small under both. The Uniform Guidelines' questions and answers set aside groups under
# 2%, and under 30 people one decision moves a rate by over three points.
SMALL_ROWS = 30
SMALL_PERCENT = 2
# A group of this share is large enough that its luck cannot fail everyone else.
MAJOR_PERCENT = 10
MAX_INTERSECTION_GROUPS = 20_000
UNKNOWN_NAME = "(unknown)"
_EVERY_SUBSET_UP_TO = 4  # Four attributes have 15 subsets, and eight would have 255.

# Where people count, by the audited outcome, their label and their decision. A blank has no cell.
_CELLS: dict[tuple[Outcome, State, State], ConfusionCell] = {
    **{
        ("prediction", label, decision): (bool(label) if label >= 0 else None, bool(decision))
        for label, decision in product(State, (State.UNFAVORABLE, State.FAVORABLE))
    },
    ("amount", State.BLANK, State.FAVORABLE): (None, True),
    **{
        ("label", truth, prediction): (None, bool(truth))
        for prediction, truth in product(State, (State.UNFAVORABLE, State.FAVORABLE))
    },
}

AnyGroup = TypeVar("AnyGroup")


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
    gate: GateSpec
    words: OutcomeWords
    inseparable: Sequence[str] = ()  # Estimated groups that the rows cannot tell apart.
    excluded: frozenset[Counts] = frozenset()  # Shown, but kept from the gate by the auditor.

    @property
    def is_estimated(self) -> bool:
        """Whether one of the attributes is known only as probabilities."""
        return bool(_estimated_places(self.attributes))

    def keys(self, group: Counts) -> list[tuple[int, ...]]:
        """Of a group, of a pool's members, or of the people of unknown group."""
        if group is self.unknown:
            return [(UNKNOWN,)]
        return [self.key_of[member] for member in self._members.get(group, [group])]

    def pair(self, group: str | None, reference: str | None) -> tuple[Counts, Counts] | None:
        """The groups or pools with these names, if both have anybody here."""
        by_name = {one.name: one for one in (*self.groups, *self.pools)}
        if group in by_name and reference in by_name:
            return by_name[group], by_name[reference]
        return None

    def values(self, group: Counts) -> list[str]:
        """A group's value of each attribute. The people of unknown group have none."""
        key = self.key_of.get(group, ())
        return [attribute.groups[n] for attribute, n in zip(self.attributes, key, strict=False)]

    def pool(self, name: str, members: list[Counts]) -> Counts:
        """Several of the groups, taken as one."""
        pool = Counts.pooled(name, members)
        self._members[pool] = members
        return pool

    @cached_property
    def _members(self) -> dict[Counts, list[Counts]]:
        return {}

    def entries(self, key: tuple[int, ...]) -> tuple[tuple[int, ...], range, Sequence[int]]:
        """The key of a group's rows, their entries of the membership vector, and the group's."""
        for index, attribute in enumerate(self.attributes if key != (UNKNOWN,) else []):
            if isinstance(attribute, EstimatedAttribute):
                entries = [attribute.shares[entry] for entry in attribute.members[key[index]]]
                return (*key[:index], MIXED, *key[index + 1 :]), attribute.shares, entries
        return key, range(1), [0]

    @property
    def gate_on_privileged(self) -> bool:
        return self.gate.reference == "privileged"

    @property
    def to_the_letter(self) -> bool:
        """Whether every group that is not small counts as major, as in 29 CFR 1607.4(D)."""
        rule = (self.gate.rules or {}).get(FOUR_FIFTHS)
        return ((rule and rule.evidence) or self.gate.evidence) == "point"

    @property
    def name(self) -> str:
        return " & ".join(self.names)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(attribute.name for attribute in self.attributes)

    @property
    def is_intersection(self) -> bool:
        return len(self.attributes) > 1

    @cached_property
    def groups(self) -> list[Counts]:
        return list(self.by_key.values())

    @cached_property
    def included(self) -> list[Counts]:
        """The groups that the gate compares."""
        return [group for group in self.groups if group not in self.excluded]

    @cached_property
    def people(self) -> int:
        return sum(g.people for g in self.groups) + (self.unknown.people if self.unknown else 0)

    @cached_property
    def key_of(self) -> dict[Counts, tuple[int, ...]]:
        return {group: key for key, group in self.by_key.items()}

    def is_small(self, group: Counts) -> bool:
        return is_small(group.effective_people, self.people)

    @cached_property
    def majors(self) -> list[Counts]:
        """The groups that the gate may take as its reference. None, if every group is small."""
        ordinary = [group for group in self.included if not self.is_small(group)]
        if self.to_the_letter or not ordinary:
            return ordinary
        # Among groups of one size, an arbitrary few: the outcomes must not pick the reference.
        return major_groups(self.included, attrgetter("people"))

    @cached_property
    def best_major(self) -> Counts | None:
        return max(self.majors, key=lambda g: (g.exact_selection_rate, g.people), default=None)

    @cached_property
    def pools(self) -> dict[Counts, list[Counts]]:
        """Minor groups taken together, with their members."""
        pools = minor_pools(self.included, self.majors, attrgetter("people"))
        return {self.pool(name, members): members for name, members in pools.items()}

    @property
    def usable_privileged(self) -> Counts | None:
        """The privileged group, unless it is too small for a gap against it to be seen."""
        group = self.privileged
        if not group or self.is_small(group) or group in self.excluded:
            return None
        return group if group in self.majors or group.people >= SMALL_ROWS else None

    @property
    def reference(self) -> Counts | None:
        """What the metrics compare with."""
        return self.privileged or self.best_major

    @property
    def gate_reference(self) -> Counts | None:
        """What the four-fifths rule and the adverse ratio compare with."""
        return (self.usable_privileged if self.gate_on_privileged else None) or self.best_major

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


def major_groups(groups: Sequence[AnyGroup], size: Callable[[AnyGroup], float]) -> list[AnyGroup]:
    """The two largest, and any other with a tenth of the people."""
    ranked, everyone = sorted(groups, key=size, reverse=True), sum(map(size, groups))
    return ranked[:2] + [g for g in ranked[2:] if 100 * size(g) >= MAJOR_PERCENT * everyone]


def minor_pools(
    groups: Sequence[AnyGroup], majors: Sequence[AnyGroup], size: Callable[[AnyGroup], float]
) -> dict[str, list[AnyGroup]]:
    """All minor groups, and those under 2% apart, so that larger ones cannot cover for them."""
    minors, everyone = [g for g in groups if g not in majors], sum(map(size, groups))
    smallest = [g for g in minors if 100 * size(g) < SMALL_PERCENT * everyone]
    pools = {f"the {len(minors):,} minor groups": minors}
    if len(smallest) < len(minors):
        pools[f"the {len(smallest):,} smallest groups"] = smallest
    return {name: members for name, members in pools.items() if len(members) > 1}


def groupings(
    table: CountTable, outcomes: list[Outcome], gate: GateSpec, intersections: bool = True
) -> list[Grouping]:
    """Single attributes first, then intersections with at most one estimated attribute."""
    return [
        _grouping(attributes, places, table.cells, outcome, gate, words)
        for places in attribute_sets(len(table.attributes))
        if intersections or len(places) == 1
        if len(_estimated_places(attributes := [table.attributes[n] for n in places])) < 2
        for outcome in outcomes
        for words in [table.words.get(outcome) or OutcomeWords(outcome)]
    ]


def within(whole: Grouping, cells: Cells) -> Grouping:
    """The same split of other cells, such as a stratum's."""
    part = _grouping(whole.attributes, whole.places, cells, whole.outcome, whole.gate, whole.words)
    keys = {whole.key_of[group] for group in whole.excluded} & part.by_key.keys()
    return replace(part, excluded=frozenset(part.by_key[key] for key in keys)) if keys else part


def without_rare_groups(grouping: Grouping) -> Grouping:
    """Keep the groups under 2% of all records from the gate, as 6 RCNY 5-301(d) allows."""
    everyone = sum(group.records for group in [*grouping.groups, grouping.unknown] if group)
    rare = (group for group in grouping.groups if 100 * group.records < SMALL_PERCENT * everyone)
    return replace(grouping, excluded=frozenset(rare))


@lru_cache(maxsize=4096)  # Every stratum asks about the same few.
def group_key(groups: tuple[int, ...], places: tuple[int, ...]) -> tuple[int, ...]:
    """A person's key in a grouping: (OUTSIDE,) or (UNKNOWN,) if any one attribute says so."""
    key = tuple([groups[index] for index in places])
    return (OUTSIDE,) if OUTSIDE in key else (UNKNOWN,) if UNKNOWN in key else key


def attribute_sets(count: int) -> Iterator[tuple[int, ...]]:
    """Every subset of a few attributes; of more, each alone, each pair and all together."""
    for size in range(1, count + 1) if count <= _EVERY_SUBSET_UP_TO else (1, 2, count):
        yield from combinations(range(count), size)


def _grouping(
    attributes: list[Attribute],
    places: tuple[int, ...],
    cells: Cells,
    outcome: Outcome,
    gate: GateSpec,
    words: OutcomeWords,
) -> Grouping:
    def regrouped(key: Key) -> tuple[tuple[int, ...], ConfusionCell] | None:
        cell = _CELLS.get((outcome, key.label, key.prediction))
        return cell and (group_key(key.groups, places), cell)

    sums = cells.regrouped(regrouped)
    cells_of: dict[tuple[int, ...], list[Any]] = {}
    for cell in sums:
        cells_of.setdefault(cell[0], []).append(cell)
    outside, unknown = cells_of.pop((OUTSIDE,), []), cells_of.pop((UNKNOWN,), None)
    if len(cells_of) > MAX_INTERSECTION_GROUPS:
        raise InputError(
            f"{' & '.join(a.name for a in attributes)} intersect in {len(cells_of):,} groups, and "
            f"the limit is {MAX_INTERSECTION_GROUPS:,}. Give numeric attributes bins, or audit "
            "fewer attributes at once."
        )
    by_key, inseparable = _groups(attributes, sums, cells_of)
    is_weighted = any(tally.weight != tally.people for tally in sums.values())
    if is_weighted or any(group.members for group in by_key.values()):
        peers = sorted(by_key.values(), key=lambda group: -group.records)
        for group in peers:
            group.peers = peers
    privileged = tuple(UNKNOWN if a.privileged is None else a.privileged for a in attributes)
    return Grouping(
        attributes=attributes,
        places=places,
        outcome=outcome,
        by_key=by_key,
        unknown=Counts.recorded(UNKNOWN_NAME, sums, unknown) if unknown else None,
        outside=Counts.recorded("", sums, outside).people if outside else 0,
        privileged=by_key.get(privileged),
        gate=gate,
        words=words,
        inseparable=inseparable,
    )


def _estimated_places(attributes: list[Attribute]) -> list[int]:
    return [
        n for n, attribute in enumerate(attributes) if isinstance(attribute, EstimatedAttribute)
    ]


def _groups(
    attributes: list[Attribute], sums: Sums[Any], cells_of: dict[tuple[int, ...], list[Any]]
) -> tuple[dict[tuple[int, ...], Counts], list[str]]:
    """The groups by key, and the names of any estimated ones that cannot be told apart."""

    def name(key: tuple[int, ...]) -> str:
        return " & ".join(a.groups[g] for a, g in zip(attributes, key, strict=True))

    if not (places := _estimated_places(attributes)):
        return {
            key: Counts.recorded(name(key), sums, cells_of[key]) for key in sorted(cells_of)
        }, []
    from fairaudit.estimate.probabilities import EstimatedCounts
    from fairaudit.estimate.variance import unmixed

    [index] = places
    attribute = attributes[index]
    assert isinstance(attribute, EstimatedAttribute)
    split = {
        (*key[:index], group, *key[index + 1 :]): part
        for key, cells in cells_of.items()
        for group, part in enumerate(unmixed(sums, cells, attribute.shares, attribute.members))
    }
    return (
        {
            k: EstimatedCounts.of(name(k), members)
            for k in sorted(split)
            if (members := split[k][0])
        },
        [name(key) for key, (members, people) in split.items() if not members and people >= 1],
    )
