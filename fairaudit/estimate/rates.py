"""A group's counts, and the rates that follow from them.

A rate comes with its *effective size*: that of a simple random sample whose rate would be as sure.
Weights, units and probabilities all end there, so the same score intervals and tests serve them.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, cached_property, reduce
from operator import add
from typing import TYPE_CHECKING, NamedTuple

from fairaudit.estimate.intervals import Proportion, wilson
from fairaudit.estimate.significance import equal_rates_p
from fairaudit.estimate.sums import NOBODY, PERSON, QUERY, Sums, Tally, UndefinedError
from fairaudit.results.audit import Estimate

if TYPE_CHECKING:
    from fairaudit.estimate.variance import GroupCell, Linearised, Members

# With fewer effective rows of an outcome, their typical weight is too uncertain to narrow an
# interval by. It may always widen one.
_ROWS_TO_TRUST_WEIGHTS = 20
# Every group is tested, so labels that are missing at random must almost never seem selective.
_SURELY_SELECTIVE = 1e-4
_RIVAL_SHARE = 0.1  # Of the people. A smaller group takes too few places from another to matter.

# (label is favorable, outcome is favorable); the label is None where there is none.
ConfusionCell = tuple[bool | None, bool]
TP: ConfusionCell = (True, True)
FP: ConfusionCell = (False, True)
FN: ConfusionCell = (True, False)
TN: ConfusionCell = (False, False)
SELECTED = (TP, FP, (None, True))
REFUSED = (FN, TN, (None, False))
EVERYONE = (*SELECTED, *REFUSED)


class RateDefinition(NamedTuple):
    counted: tuple[ConfusionCell, ...]
    among: tuple[ConfusionCell, ...]
    needs: str


RATES = {
    "selection_rate": RateDefinition(SELECTED, EVERYONE, "rows"),
    "adverse_rate": RateDefinition(REFUSED, EVERYONE, "rows"),
    "true_positive_rate": RateDefinition((TP,), (TP, FN), "favorable labels"),
    "false_negative_rate": RateDefinition((FN,), (TP, FN), "favorable labels"),
    "false_positive_rate": RateDefinition((FP,), (FP, TN), "unfavorable labels"),
    "true_negative_rate": RateDefinition((TN,), (FP, TN), "unfavorable labels"),
    "positive_predictive_value": RateDefinition((TP,), (TP, FP), "labelled favorable decisions"),
    "false_discovery_rate": RateDefinition((FP,), (TP, FP), "labelled favorable decisions"),
    "false_omission_rate": RateDefinition((FN,), (FN, TN), "labelled unfavorable decisions"),
    "negative_predictive_value": RateDefinition((TN,), (FN, TN), "labelled unfavorable decisions"),
    "accuracy": RateDefinition((TP, TN), (TP, FP, FN, TN), "labels"),
}


def share_of(part: Tally, whole: Tally) -> Proportion:
    """The weighted share of independent rows, with its effective size by the sandwich variance.

    Weights of 5 on 20 selected and 1 on 900 others give a size of 217.
    """
    rate = min(part.weight / whole.weight, 1.0)
    kish = whole.weight * (whole.weight / whole.weight_squared)
    rest = Tally(0, whole.weight - part.weight, whole.weight_squared - part.weight_squared)
    if min(part.weight, rest.weight, part.weight_squared, rest.weight_squared) <= 0:
        return Proportion(rate, kish)
    ours, theirs = (side.weight_squared / side.weight for side in (part, rest))
    size = whole.weight / (ours + rate * (theirs - ours))
    is_trusted = min(part.weight / ours, rest.weight / theirs) >= _ROWS_TO_TRUST_WEIGHTS
    return Proportion(rate, size if is_trusted else min(size, kish))


class Counts:
    """One group's people by label and outcome."""

    is_estimated = False  # Whether its members are known only by their probabilities.

    def __init__(
        self, name: str, cells: dict[ConfusionCell, Tally], members: "Members | None" = None
    ) -> None:
        """Independent rows with a yes or a no need no `members`."""
        self.name, self.cells, self.members = name, cells, members
        self.peers: Sequence[Counts] = ()  # Unless rows are plain: all groups, the largest first.
        self.score: Callable[[str], Proportion] | None = None  # Gives any metric beyond `RATES`.
        self._rates: dict[str, Proportion] = {}
        self._totals: dict[tuple[ConfusionCell, ...], Tally] = {}

    @staticmethod
    def recorded(name: str, sums: "Sums[GroupCell]", cells: Sequence["GroupCell"]) -> "Counts":
        """Everyone in these cells, which are those of one group."""
        members = None
        if cells and (sums.units or sums[cells[0]].has_value):
            from fairaudit.estimate.variance import Members

            members = Members.recorded(sums, cells)
        return Counts(name, {cell[1]: sums[cell] for cell in cells}, members)

    @staticmethod
    def pooled(name: str, groups: Iterable["Counts"]) -> "Counts":
        """Several groups of one grouping, taken as one."""
        groups = list(groups)
        cells: dict[ConfusionCell, Tally] = {}
        for group in groups:
            for cell, tally in group.cells.items():
                cells[cell] = cells.get(cell, NOBODY) + tally
        each = [group.members for group in groups if group.members]
        if not each:
            return Counts(name, cells)
        pool = type(groups[0])(name, cells, each[0].pooled(each))
        pool.peers = groups[0].peers
        return pool

    @property
    def effective_people(self) -> int:
        """How many people of recorded group would say as much."""
        return self.people

    def total(self, cells: tuple[ConfusionCell, ...]) -> Tally:
        if cells not in self._totals:
            tallies = [self.cells[cell] for cell in cells if cell in self.cells]
            self._totals[cells] = reduce(add, tallies) if tallies else NOBODY
        return self._totals[cells]

    @cached_property
    def records(self) -> int:
        """How many outcomes there are: the rows, or what their counts add up to."""
        return round(self.total(EVERYONE).people)

    @cached_property
    def people(self) -> int:
        """How many people there are, each counted once however many rows they have."""
        return round(self.members.persons) if self.members else self.records

    @cached_property
    def exact_selection_rate(self) -> Fraction:
        rate = Fraction(self.total(SELECTED).weight) / Fraction(self.total(EVERYONE).weight)
        # Rounding in sums of weights must not break a tie between two groups.
        return rate.limit_denominator(10**12)

    @cached_property
    def size(self) -> float:
        """The effective number of persons behind a mean, or else behind the selection rate."""
        if self.members and self.members.has_terms("weighted"):
            return self.members.size()
        return self.rate("selection_rate").size

    @property
    def clustering_effect(self) -> float:
        """How many times larger a variance is if each person's rows are wholly alike."""
        if not (self.members and PERSON in self.members.sums.units):
            return 1.0
        everyone = self.total(EVERYONE)
        return everyone.weight**2 / everyone.weight_squared / self.members.clusters(PERSON)

    @cached_property
    def is_plain(self) -> bool:
        """Whole people, unweighted, with a row each."""
        if self.is_estimated or (self.members and PERSON in self.members.sums.units):
            return False
        return all(t.weight == t.people == int(t.people) for t in self.cells.values())

    def rate(self, name: str) -> Proportion:
        """Raises UndefinedError."""
        if name not in self._rates:
            score = None if name in RATES else self.score
            self._rates[name] = score(name) if score else self.rate_of(RATES[name])
        return self._rates[name]

    def rate_of(self, definition: RateDefinition) -> Proportion:
        if not self.total(definition.among).weight:
            raise UndefinedError(f"{self.name} has no {definition.needs}")
        if _spans_decisions(definition.among) and self._has_selective_labels:
            raise UndefinedError(
                f"the labels of {self.name} are known mostly for one decision, as when only "
                "approved loans can default. Error rates need outcomes on both sides"
            )
        return self._proportion(definition)

    def has_rate(self, name: str) -> bool:
        return self.rate_estimate(name).value is not None

    def rate_estimate(self, name: str) -> Estimate:
        try:
            rate = self.rate(name)
        except UndefinedError as error:
            return Estimate.undefined(str(error))
        return Estimate(rate.value, *wilson(rate), size=rate.size)

    def _proportion(self, definition: RateDefinition) -> Proportion:
        counted, among, _ = definition
        rate, size = self._share(definition)
        if self.peers and rate in (0, 1):
            # An outcome that never occurs shows nothing of its weight, which the others do show.
            rest = tuple(cell for cell in among if cell not in counted)
            size /= max(self._weight_ratio(*((rest, counted) if rate else (counted, rest))), 1)
            size = max(size, 1)
        return Proportion(rate, size)

    def _share(self, definition: RateDefinition) -> Proportion:
        """Units never make a rate surer than independent rows would."""
        rate, size = share_of(self.total(definition.counted), self.total(definition.among))
        if not (self.members and self.members.sums.units) or self.is_estimated:
            return Proportion(rate, size)
        from fairaudit.estimate.variance import few_units_factor

        units, ours = self.members.sums.units, self._linearised(definition)
        spread = rate * (1 - rate)
        if PERSON in units:
            persons = self.members.clusters(PERSON, definition.among)
            if (variance := ours.covariance(ours, PERSON)) > 0 < spread:
                size = min(size, spread / variance)
            # However alike their rows may be, each person is one observation.
            size = max(size / few_units_factor(persons), min(size, persons)) if spread else persons
            # Very few persons can agree by luck, so each counts for at most as many rows as there
            # are persons.
            size = min(size, persons**2)
        if QUERY in units and spread:
            # Intervals for two groups add their variances. But a query that favors one holds the
            # other back, so each also takes on its covariance with its closest rival.
            rivals = (rival._linearised(definition) for rival in self._rivals)
            opposed = max([0.0, *(-ours.covariance(rival, QUERY) for rival in rivals)])
            if (
                variance := (ours.covariance(ours, QUERY) + opposed) * ours.small_sample_factor
            ) > 0:
                size = max(min(size, spread / variance), 1)
        return Proportion(rate, size)

    def _linearised(self, definition: RateDefinition) -> "Linearised":
        assert self.members
        counted, among, _ = definition
        weight = self.total(among).weight or 1.0
        rate = self.total(counted).weight / weight
        return self.members.linearised(rate, {c: (c in counted) - rate for c in among}, weight)

    @cached_property
    def others(self) -> list["Counts"]:
        """The peers that share no member with this group or pool."""
        ours = self.members
        return [g for g in self.peers if ours and g.members and not ours.overlaps(g.members)]

    @cached_property
    def _rivals(self) -> list["Counts"]:
        """All other groups together, and each large one."""
        least = _RIVAL_SHARE * sum(group.records for group in self.peers)
        large = [group for group in self.others if group.records >= least]
        return [Counts.pooled("", self.others), *large] if self.others[1:] else self.others

    def _weight_ratio(
        self, absent: tuple[ConfusionCell, ...], present: tuple[ConfusionCell, ...]
    ) -> float:
        """How many times as much one outcome's rows weigh, in the largest group that has both."""
        for group in self.peers:
            ours, theirs = group.total(absent), group.total(present)
            if ours.weight and theirs.weight:
                return (ours.weight / ours.people) / (theirs.weight / theirs.people)
        return 1

    @cached_property
    def _has_selective_labels(self) -> bool:
        """Whether one decision has no labels, or surely under half the other's share of them."""
        sides = [RateDefinition(cells[:2], cells, "") for cells in (SELECTED, REFUSED)]
        if not all(self.total(side.among).weight for side in sides):
            return False
        fewer, more = sorted(map(self._share, sides))
        if not fewer.value:
            return True
        return fewer.value < more.value / 2 and equal_rates_p(fewer, more) < _SURELY_SELECTIVE


@cache
def _spans_decisions(cells: tuple[ConfusionCell, ...]) -> bool:
    """Whether a rate among these cells needs labels for both the selected and the refused."""
    return cells != EVERYONE and len({decision for _, decision in cells}) == 2
