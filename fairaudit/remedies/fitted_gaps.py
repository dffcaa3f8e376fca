"""The fits of an audit that hold the wanted gaps in an amount."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from fairaudit.audit.adjusted import AdjustedGaps, measure_errors
from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.audit.amounts.metrics import rescaled
from fairaudit.audit.assessment import Assessment
from fairaudit.audit.gaps import Pair
from fairaudit.estimate.catalog import ADVERSE_GAP, CATEGORY_GAP, STANDARDIZED
from fairaudit.estimate.disclosure import FEWEST_PEOPLE
from fairaudit.estimate.sums import UndefinedError
from fairaudit.gate.rules import limit_of
from fairaudit.people.control_sums import control_sums
from fairaudit.people.table import STRATUM
from fairaudit.remedies.wanted import PARTS, Wanted
from fairaudit.results.audit import Estimate, Scope
from fairaudit.results.remedy import Figure


class FittedGap(NamedTuple):
    wanted: Wanted
    gaps: AmountGaps
    fit: AdjustedGaps
    pair: Pair

    @property
    def adverse(self) -> float | None:
        """The coefficient, positive where the group is worse off. None if the fit has none."""
        gap = self.fit.gap(self.pair) if all(map(self.fit.weight, self.pair)) else None
        return gap and -self.gaps.amount.sign * gap.value

    @property
    def family(self) -> object:
        """Equal for gaps whose fits differ only in their stratum or period."""
        return self.fit.sums, self.wanted.attribute

    def published(self) -> tuple[Estimate, float | None]:
        """The gap as a report gives it, and the coefficient. Either may be withheld."""
        gaps, figure = self.gaps, figure_of(self.gaps)
        name = "adjusted_difference" if gaps.is_adjusted else "mean_difference"
        coefficient = gaps.published(name, *self.pair)
        if figure == "basis_points":
            points = -gaps.amount.sign * gaps.amount.basis_points
            return rescaled(coefficient, points.__mul__), coefficient.value
        name = ADVERSE_GAP if figure == "share" else STANDARDIZED[ADVERSE_GAP]
        return gaps.published(name, *self.pair), coefficient.value


def figure_of(gaps: AmountGaps) -> Figure:
    if gaps.amount.basis_points and not gaps.in_logs:
        return "basis_points"
    return "deviations" if gaps.amount.scale == "standardized" else "share"


class Fits:
    """Finds gaps in one audit, before or after."""

    def __init__(self, result: Assessment) -> None:
        self._result = result
        self._whole, self._fit = cache(self._whole_gaps), cache(_fit_of)

    def gaps(self, wanted: Wanted) -> AmountGaps | None:
        scope: Scope = "strata" if wanted.scope == "strata" else "whole"
        whole = self._whole(wanted._replace(group="", reference="", scope=scope, within=""))
        if whole and wanted.scope in PARTS:
            return whole.within(PARTS[wanted.scope]).get(wanted.within)
        return whole

    def find(self, wanted: Wanted) -> FittedGap | None:
        gaps = self.gaps(wanted)
        if gaps and (pair := wanted.pair(gaps.grouping)) and (fit := self._fit(gaps)):
            return FittedGap(wanted, gaps, fit, pair)
        return None

    def facing_the_harm(self, wanted: Wanted) -> Wanted:
        """Under a rule that counts in either direction, the reference may be the one behind."""
        gap = self.find(wanted) if limit_of(wanted.rule.name).harm == "either" else None
        return wanted.reversed() if gap and (gap.adverse or 0) < 0 else wanted

    def to_close(self, every: Sequence[Wanted]) -> list[FittedGap]:
        """Those of strata and periods first. With strata, a gap is closed within each."""
        parts = [wanted for wanted in every if wanted.scope in PARTS]
        wholes = [wanted for wanted in every if wanted.scope not in PARTS]
        if self._result.spec.strata:
            parts += (part for wanted in wholes for part in self._in_each_stratum(wanted))
            wholes = [wanted._replace(scope="strata") for wanted in wholes]
        gaps = filter(None, map(self.find, distinct([*parts, *wholes])))
        return [gap for gap in gaps if gap.adverse is not None]

    def together(self, closed: Iterable[FittedGap]) -> Iterator[FittedGap]:
        """Where several attributes have gaps, the fit on all of them, with their references.

        On men's terms alone, a Black woman would still be expected to get less than a White man.
        """
        singles: dict[tuple[str, str], dict[str, Wanted]] = defaultdict(dict)
        for gap in (gap for gap in closed if not gap.gaps.grouping.is_intersection):
            singles[gap.wanted.scope, gap.wanted.within].setdefault(
                gap.wanted.attribute, gap.wanted
            )
        for each in (each for each in singles.values() if len(each) > 1):
            names = [gaps.grouping.name for gaps in self._result.gaps if gaps.grouping.name in each]
            cell = " & ".join(each[name].reference for name in names)
            joint = each[names[0]]._replace(attribute=" & ".join(names), group=cell, reference=cell)
            if (both := self.find(joint)) and both.pair[1].people >= FEWEST_PEOPLE:
                yield both

    def published(self, every: Sequence[Wanted]) -> dict[Wanted, tuple[Estimate, float | None]]:
        """With intervals, which take a pass for those that the audit did not need."""
        gaps = list(filter(None, map(self.find, every)))
        untested: dict[object, dict[AdjustedGaps, list[Pair]]] = defaultdict(dict)
        for gap in gaps:
            if gap.fit is gap.gaps.adjusted and gap.fit.estimate(gap.pair).low is None:
                untested[gap.family].setdefault(gap.fit, []).append(gap.pair)
                gap.gaps.metric.cache_clear()
        for pairs in untested.values():
            measure_errors(pairs)
        return {gap.wanted: gap.published() for gap in gaps}

    def _in_each_stratum(self, wanted: Wanted) -> Iterator[Wanted]:
        """Where both groups have enough people for a fit of its own."""
        whole = self.gaps(wanted._replace(scope="whole"))
        for name in whole.within(STRATUM) if whole else ():
            gap = self.find(part := wanted._replace(scope="stratum", within=name))
            if not gap or min(group.people for group in gap.pair) < FEWEST_PEOPLE:
                continue
            if gap.fit.estimate(gap.pair).value is not None:
                yield part

    def _whole_gaps(self, wanted: Wanted) -> AmountGaps | None:
        gaps = wanted.whole(self._result)
        if not isinstance(gaps, AmountGaps) or gaps.grouping.is_estimated:
            return None
        if wanted.rule.name == CATEGORY_GAP:
            return gaps.in_means(with_controls=not wanted.is_raw)
        if wanted.scope == "strata":
            return gaps.at_equal_strata(self._result.spec.strata, [])
        return gaps


def distinct(every: Iterable[Wanted]) -> list[Wanted]:
    """The first of those that are about the same people, whatever their rules."""
    first: dict[object, Wanted] = {}
    for wanted in every:
        first.setdefault((*wanted[:4], wanted.scope, wanted.within), wanted)
    return list(first.values())


def _fit_of(gaps: AmountGaps) -> AdjustedGaps | None:
    """With no controls, a fit gives the groups' means."""
    if gaps.is_adjusted:
        return gaps.adjusted
    try:
        sums = control_sums(gaps.people, gaps.fitted, gaps.scope)
        return AdjustedGaps(sums, gaps.part, gaps.grouping, [])
    except UndefinedError:
        return None
