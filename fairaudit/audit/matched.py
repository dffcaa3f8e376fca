"""The gaps of a matched study, in an amount or a rate. Each is measured within pairs."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from math import sqrt
from typing import Any

from msgspec import structs

from fairaudit.audit.amounts.means import MeanGaps
from fairaudit.audit.amounts.metrics import rescaled
from fairaudit.audit.gaps import UnknownHarm
from fairaudit.estimate import means
from fairaudit.estimate.catalog import PARITY_DIFFERENCE
from fairaudit.estimate.intervals import Proportion, wilson
from fairaudit.estimate.matched import FEWEST, WithinPairs, blatant_cases
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.significance import ALPHA
from fairaudit.estimate.sums import UndefinedError
from fairaudit.estimate.variance import GroupCell
from fairaudit.gate.comparison import Check, Contrast, restricted
from fairaudit.people.groupings import group_key
from fairaudit.people.matched import case_moments, pair_sums
from fairaudit.people.table import STRATUM
from fairaudit.results.audit import (
    AmountFigures,
    Audit,
    Detail,
    Estimate,
    Group,
    Matched,
    Rule,
    StratumGap,
    Unjudged,
)
from fairaudit.spec.model import Spec
from fairaudit.wording import counted, quoted

_SPREAD_OF_FEW_REFUSALS = 0.3  # That of one row in ten.
# Where cases favor each group equally often, one or two of ten often point the same way.
_FEWEST_BLATANT = 3


class MatchedGaps(MeanGaps):
    """A question has one rule, which is on the difference in its means or its rates."""

    def __init__(self, *where: Any) -> None:
        super().__init__(*where)
        [self._rule] = self.question.rules
        self._is_rate = self._rule.name == PARITY_DIFFERENCE
        self._gap = cache(self._estimate)

    @cached_property
    def fit(self) -> WithinPairs:
        places, both = self.grouping.places, pair_sums(self.people, self.question.value, self.scope)
        centred, inverse = (
            sums[self.part].regrouped(lambda key: (group_key(key.groups, places), None))
            for sums in both
        )
        return WithinPairs(centred, inverse)

    @cached_property
    def spread(self) -> float:
        """The standard deviation of one group's outcomes over the cases."""
        each = list(map(self.moments, self.grouping.groups))
        return sqrt(sum(m.variance * m.weight for m in each) / (sum(m.weight for m in each) or 1))

    def best_major(self, rule: Rule) -> Counts | None:
        def standing(group: Counts) -> tuple[bool, float, int]:
            level = self.question.amount.sign * self.fit.level(self._cells_of(group))
            return group.people >= FEWEST, round(level / (self.spread or 1), 9), group.people

        return max(self.grouping.majors, key=standing, default=None)

    def value(self, rule: Rule, group: Counts, other: Counts) -> float:
        if (gap := self._gap(group, other)).value is None:
            raise UndefinedError(gap.reason)
        return gap.value

    def tested(self, contrast: Contrast, group: Counts, other: Counts) -> Contrast:
        gap, words = self._gap(group, other), self.grouping.words
        detail = Detail(
            f"rate of {words.favorable}" if self._is_rate else f"mean {words.name}",
            self.moments(group).mean,
            self.moments(other).mean,
            is_rate=self._is_rate,
            sign=self.question.amount.sign,
            difference=None if self._is_rate else gap,
        )
        return contrast._replace(estimate=gap, detail=detail)

    def extremes(self, rule: Rule) -> Sequence[Counts]:
        return self.grouping.groups

    def sureness(self, rule: Rule, group: Counts, other: Counts) -> float:
        gap = self._gap(group, other)
        return 1 - (gap.p_value or 0) if self.question.amount.sign * (gap.value or 0) < 0 else 0

    def standardized(self, rule: Rule, group: Counts, other: Counts) -> Estimate:
        if not self.spread:
            return Estimate.undefined("the outcome does not vary within the groups")
        return rescaled(self._gap(group, other), lambda gap: gap / self.spread)

    def further_checks(self, spec: Spec) -> Iterator[Check]:
        """A gap that is blatant on some cases, where the mean over all would let it pass."""
        grouping, rule = self.grouping, self._rule
        if grouping.is_intersection or self.obstacle(rule):
            return
        reference, codes = self.lineup(rule).reference, [code for (code,) in grouping.by_key]
        moments = case_moments(self.people, self.question.value, grouping.places[0], codes)
        theirs = moments[grouping.groups.index(reference)]
        for group, ours in zip(grouping.groups if len(theirs) else [], moments, strict=False):
            cases, gap = blatant_cases(ours, theirs)
            if 0 < len(cases) < _FEWEST_BLATANT:
                why = (
                    f"{quoted(group.name)} and {quoted(reference.name)} fare plainly unlike on "
                    f"{len(cases)} of the cases, and it takes {_FEWEST_BLATANT} to tell a pattern "
                    "from a quirk of one case. Add more cases like it"
                )
                yield self.unjudged(rule.name, why, group, excused=True)
            elif gap.value:
                one = self.tested(self.contrast(rule, group.name, reference.name), group, reference)
                detail = structs.replace(one.detail or Detail(), level=None, difference=None)
                one = one._replace(value=gap.value, estimate=gap, detail=detail, tests=0)
                yield from restricted([one], "strata", "", f"{len(cases)} of the cases")

    def must_be_assured(self, group: Counts) -> bool:
        """A few refusals have a tiny spread, a fifth of which no study could rule out."""
        least = _SPREAD_OF_FEW_REFUSALS if self.question.kind == "answered" else 0
        return self.spread > least and super().must_be_assured(group)

    def undefined(self, rule: Rule, group: Counts, other: Counts, reason: object) -> Unjudged:
        """Somebody chose each group of a study, so none is too small to matter."""
        why = f"{quoted(group.name)} cannot be compared with {quoted(other.name)}, as {reason}"
        return self.unjudged(rule.name, why, group)

    def unknown_harm(self) -> UnknownHarm:
        unknown, known = self.grouping.unknown, self.grouping.pool("", self.grouping.groups)
        assert unknown
        gap = self._gap(unknown, known)
        is_worse = self.question.amount.sign * (gap.value or 0) < 0 and (gap.p_value or 0) < ALPHA
        return UnknownHarm(Detail(self.grouping.words.name), is_worse)

    def audit(self, spec: Spec) -> Audit:
        grouping, rule = self.grouping, self._rule
        reference = None if self.obstacle(rule) else self.lineup(rule).reference

        def describe(group: Counts) -> Group:
            bare, moments = self.bare_group(group, reference), self.moments(group)
            if reference and bare.role == "compared":
                bare.metrics[rule.name] = self._gap(group, reference)
                standardized = self.standardized(rule, group, reference)
                bare.metrics["standardized_mean_difference"] = standardized
            if not self._is_rate:
                amount = None if self.is_withheld(group) else AmountFigures(means.mean(moments))
                return structs.replace(bare, amount=amount)
            # Its size is that of a simple sample that would be as sure, and at most the rows.
            share, variance = min(max(moments.mean, 0.0), 1.0), moments.error.variance
            size = share * (1 - share) / variance if 0 < share < 1 and variance else group.size
            rate = Proportion(share, min(size, group.records))
            bare.rates["selection_rate"] = Estimate(share, *wilson(rate), size=rate.size)
            theirs = reference and self.moments(reference).mean
            return structs.replace(
                bare,
                favorable=round(
                    moments.origin * group.records + moments.members.total("people", 1)
                ),
                rate=rate.value,
                impact_ratio=share / theirs if theirs else None,
            )

        groups = [describe(group) for group in (*grouping.groups, grouping.unknown) if group]
        compared = [group for group in groups if group.role == "compared"]
        strata = self._strata(reference) if spec.strata and reference else []
        sides = grouping.words.favorable, grouping.words.unfavorable
        return structs.replace(
            self.bare_audit(groups, reference, reference),
            metrics=compared[0].metrics if len(compared) == 1 else {},
            wording=[*sides] if self._is_rate else [],
            matched=Matched(round(self.fit.pairs), self.spread, self.fit.noise, strata),
        )

    def _strata(self, reference: Counts) -> list[StratumGap]:
        parts = {} if self.grouping.is_intersection else self.within(STRATUM)
        return [
            StratumGap(name, group.name, part._gap(group, theirs))
            for name, part in parts.items()
            if (theirs := self.counterpart(reference, part.grouping))
            for group in part.grouping.groups
            if group is not theirs
        ]

    def _cells_of(self, group: Counts) -> list[GroupCell]:
        return [(key, None) for key in self.grouping.keys(group)]

    def _estimate(self, group: Counts, other: Counts) -> Estimate:
        for side in (side for side in (group, other) if side.people < FEWEST):
            names = counted(side.people, "name")
            return Estimate.undefined(
                f"{quoted(side.name)} has {names}, and it takes {FEWEST} to tell a group from its "
                "names"
            )
        try:
            gap = self.fit.gap(self._cells_of(group), self._cells_of(other), self._is_rate)
        except UndefinedError as error:
            return Estimate.undefined(str(error))
        return rescaled(gap, lambda end: max(-1.0, min(end, 1.0))) if self._is_rate else gap
