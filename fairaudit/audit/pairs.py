"""Which pairs of groups the gate looks at. It is the same for every kind of outcome."""

from collections.abc import Callable, Collection, Iterator, Sequence
from math import comb
from typing import Generic, NamedTuple

from fairaudit.gate.comparison import Family
from fairaudit.people.groupings import AnyGroup


class GroupPair(NamedTuple, Generic[AnyGroup]):
    """The last three fields go into the pair's `GroupComparison` as they are."""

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
