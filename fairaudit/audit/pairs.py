"""Which pairs of groups the gate looks at. It is the same for every kind of outcome."""

from collections.abc import Callable, Collection, Iterator, Sequence
from math import comb
from typing import Generic, NamedTuple

from fairaudit.estimate.rates import Counts
from fairaudit.gate.comparison import Family
from fairaudit.gate.rules import limit_of
from fairaudit.people.groupings import AnyGroup, Grouping
from fairaudit.results.audit import Rule


class GroupPair(NamedTuple, Generic[AnyGroup]):
    """The last three fields go into the pair's `Contrast` as they are."""

    group: AnyGroup
    reference: AnyGroup
    family: Family
    tests: float
    primary: bool


class Lineup(NamedTuple, Generic[AnyGroup]):
    """The groups of one attribute or intersection, and their parts in the gate."""

    groups: Sequence[AnyGroup]
    majors: Collection[AnyGroup]
    reference: AnyGroup
    is_named: bool  # Whether the spec named the reference, rather than the data picking it.
    is_intersection: bool = False
    pools: Sequence[AnyGroup] = ()  # Each holds several minor groups.
    minors_meet_all: bool = True  # Otherwise a minor group meets only the reference.

    def family(self, group: AnyGroup, other: AnyGroup) -> Family:
        """A named reference counts as major, whatever its size."""
        if self.is_intersection:
            return "intersection"
        if group in self.pools:
            return "pooled"
        majors = (group in self.majors) + (other in self.majors or other is self.reference)
        by_majors: tuple[Family, ...] = ("two minor", "minor", "major")
        return by_majors[majors]

    def pairs(
        self, rivals: Callable[[AnyGroup], Sequence[AnyGroup]]
    ) -> Iterator[GroupPair[AnyGroup]]:
        """Each group against the reference, and against those others that it may be far from.

        A picked reference could have been any major group, so every such pair counts as a test.
        `rivals` gives the groups that a group is beyond the bound against, the surest first.
        """
        majors, minors = len(self.majors), len(self.groups) - len(self.majors)
        for group in (*self.groups, *self.pools):
            if group is not self.reference:
                tests = majors / 2 if group in self.majors else majors
                if self.is_named or not (self.minors_meet_all or group in self.majors):
                    tests = 1
                family = self.family(group, self.reference)
                yield GroupPair(group, self.reference, family, tests, primary=True)
        if self.is_named:
            return
        if minors > 1 and self.minors_meet_all:
            # Counts the pairs of minor groups, of which only those far apart are listed.
            yield GroupPair(self.reference, self.reference, "two minor", comb(minors, 2), False)
        for group in self.groups:
            listed = set()
            for other in rivals(group):
                family = self.family(group, other)
                if group not in self.majors and other not in self.majors:
                    family = "two minor"
                    if not self.minors_meet_all:
                        continue
                if other is not self.reference and family not in listed:
                    listed.add(family)
                    yield GroupPair(group, other, family, 0, primary=family == "major")


def lineup_of(
    grouping: Grouping, rule: Rule, best_major: Counts, minors_meet_all: bool = True
) -> Lineup[Counts]:
    """A one-sided rule uses the privileged group only if the gate says so; others always do."""
    is_free = limit_of(rule.name).harm != "either" and not grouping.gate_on_privileged
    named = None if is_free else grouping.usable_privileged
    return Lineup(
        grouping.included,
        grouping.majors,
        named or best_major,
        is_named=named is not None,
        is_intersection=grouping.is_intersection,
        pools=list(grouping.pools),
        minors_meet_all=minors_meet_all and not grouping.to_the_letter,
    )
