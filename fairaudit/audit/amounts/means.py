"""Each group's mean of any value, and which means a report must withhold."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from fairaudit.audit.gaps import Gaps
from fairaudit.estimate.disclosure import suppressed
from fairaudit.estimate.means import Moments
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import Sums, UndefinedError
from fairaudit.estimate.variance import Members
from fairaudit.people.groupings import Grouping, group_key, within
from fairaudit.people.summing import value_sums
from fairaudit.people.table import UNKNOWN, Cells


class MeanGaps(Gaps):
    """A value is SQL on the question's people. By default it is the question's own."""

    def __init__(self, *where: Any) -> None:
        super().__init__(*where)
        assert self.question.people
        self.people = self.question.people
        self.split, self.moments = cache(self._split), cache(self._moments)
        self.withheld = cache(self._withheld)

    def cells_within(self, kind: str) -> Mapping[str, Cells]:
        parts = value_sums(self.people, self.question.value, (*self.scope, kind))
        return {part[-1]: cells for part, cells in parts.items() if part[:-1] == self.part}

    def counterpart(self, group: Counts, other: Grouping) -> Counts | None:
        """The same group or pool among other cells, if it has anybody there."""
        if other is self.grouping:
            return group
        if group is self.grouping.unknown:
            return other.unknown
        members = [other.by_key[key] for key in self.grouping.keys(group) if key in other.by_key]
        return Counts.pooled(group.name, members) if members[1:] else next(iter(members), None)

    def is_withheld(self, *groups: Counts) -> bool:
        """Whether the mean of any of them would give an amount away, by itself or by subtraction.

        The gate still judges such a group, if it has a mean at all.
        """
        hidden = self.withheld()[""]
        if self.whole and not self.grouping.is_intersection:
            hidden = hidden | self.whole.withheld(self.scope[-1])[self.part[-1]]
        return any(not hidden.isdisjoint(self.grouping.keys(group)) for group in groups)

    def _cells(self, value: str) -> Cells:
        return value_sums(self.people, value, self.scope).get(self.part) or Sums()

    def _split(self, value: str) -> Grouping:
        """The same groups, among the people who have another value."""
        is_own = value == self.question.value
        return self.grouping if is_own else within(self.grouping, self._cells(value))

    def _moments(self, group: Counts, value: str = "") -> Moments:
        """Raises UndefinedError where nobody in the group has the value."""
        if not value:
            return self.moments(group, self.question.value)
        there = self.counterpart(group, self.split(value))
        if not (there and there.members):
            raise UndefinedError(f"nobody in {group.name} has a true value")
        return Moments(there.members, self.people.origins(value)[0], there.size)

    def _withheld(self, kind: str = "") -> dict[str, set[tuple[int, ...]]]:
        """The keys of the groups with no published mean, in each stratum or period, or under ''."""
        hidden: dict[str, set[tuple[int, ...]]] = defaultdict(set)
        places, width = self.grouping.places, len(self.grouping.places)
        if self.grouping.is_estimated:
            return hidden
        sizes: dict[tuple[Any, ...], float] = {}
        parts = self.cells_within(kind) if kind else {"": self._cells(self.question.value)}
        for name, cells in parts.items():
            sums = cells.regrouped(lambda key: (tuple(key.groups[n] for n in places), None))
            sizes |= {
                (*cell[0], name): Members.recorded(sums, [cell]).nonzero_persons for cell in sums
            }
        # Another attribute's groups add up to the same people.
        has_total = len(self.people.groups) > 1 or (kind and self.question.amount.has_totals)
        summed = [*range(width if has_total else 0), *([width] if kind else [])]
        least = 0 if kind or self.grouping.is_intersection else UNKNOWN
        for *groups, name in suppressed(sizes, summed, {c for c in sizes if min(c[:-1]) < least}):
            hidden[name].add(group_key(tuple(groups), tuple(range(width))))
        return hidden
