"""Allows for groups that are in longer lists, where even a random order gives them less."""

from dataclasses import replace
from math import fsum
from typing import cast

from fairaudit.estimate.counts import EVERYONE, Counts, Tally
from fairaudit.estimate.ranking import RankedTally
from fairaudit.people.groupings import Grouping
from fairaudit.people.rankings import GainSums, RankedCell, RankSums
from fairaudit.people.table import OutcomeWords

EQUAL_LENGTHS = "in lists of equal length"
# A smaller difference moves a ratio by a fifth of the way to four-fifths at most. The plain ratio,
# which anyone can check by hand, then stands.
_MATTERS = 1.04


def _ranked_cells(group: Counts) -> frozenset[RankedCell]:
    total = group.total(EVERYONE)
    assert isinstance(total, RankedTally)
    return cast("frozenset[RankedCell]", total.inside)


class ListLengths:
    """Indirect standardisation: a group's gain, over what a random order of its lists gives it."""

    def __init__(self, grouping: Grouping, sums: RankSums, gain: GainSums) -> None:
        self._grouping = grouping
        everyone = [*grouping.groups, *grouping.pools, *filter(None, [grouping.unknown])]
        self.cells = {group: _ranked_cells(group) for group in everyone}
        self._by_chance = {
            group: fsum(gain.by_chance[cell] for cell in cells)
            / fsum(sums.everyone[cell].weight for cell in cells)
            for group, cells in self.cells.items()
        }
        ordinary = [self._by_chance[own] for own in grouping.groups if not grouping.is_small(own)]
        # Everyone is brought to the longest lists, so that no rate is raised above 1.
        self._lowest = min(ordinary, default=0)
        self.matter = self._lowest > 0 and max(ordinary) > _MATTERS * self._lowest

    def factor(self, group: Counts) -> float:
        """What brings the group's rate or exposure to lists of the common length."""
        chance = self._by_chance[group]
        return self._lowest / chance if self.matter and chance else 1

    def adjusted_grouping(self) -> Grouping:
        """The same people, with the rates of a top k in lists of equal length."""
        grouping = self._grouping
        if not self.matter:
            return grouping
        name, *verbs = grouping.words
        by_key = {key: self._adjusted(group) for key, group in grouping.by_key.items()}
        return replace(
            grouping,
            by_key=by_key,
            privileged=grouping.privileged and by_key[grouping.key_of[grouping.privileged]],
            words=OutcomeWords(name, *(f"{verb} {EQUAL_LENGTHS}" for verb in verbs)),
        )

    def _adjusted(self, group: Counts) -> Counts:
        """Its effective number of people in the top k is unchanged, so the rate is no surer."""
        rate, size = group.rate("selection_rate")
        factor = min(self.factor(group), 1 / rate) if rate else self.factor(group)
        inside, design_effect = group.people * rate * factor, group.people * factor / size
        sides = {True: inside, False: max(group.people - inside, 0)}
        return Counts(
            group.name, {(None, side): Tally(n, n, n * design_effect) for side, n in sides.items()}
        )
