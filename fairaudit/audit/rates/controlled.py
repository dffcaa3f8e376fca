"""A yes/no outcome with the controls held equal: its odds ratios, their rule, and the strata."""

from collections.abc import Iterator

from msgspec import structs

from fairaudit.audit.adjusted import AdjustedGaps, held_equal, measure_errors
from fairaudit.audit.gaps import Gaps
from fairaudit.audit.rates.figures import rate_detail
from fairaudit.audit.rates.logistic import AdjustedOdds
from fairaudit.audit.rates.odds_ratios import add_both_sides
from fairaudit.estimate.catalog import IMPACT_RATIO
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import UndefinedError
from fairaudit.gate.comparison import Check
from fairaudit.gate.rules import distance, one_sided_limits, open_margin
from fairaudit.people.control_sums import control_sums
from fairaudit.people.controls import controls_notes
from fairaudit.people.people import People
from fairaudit.people.table import STRATUM
from fairaudit.results.audit import Audit, Estimate, Rule, Stratified
from fairaudit.wording import CHECK, listing, quoted

_NEEDS_GROUPS = "a logistic regression needs each person's group, and these are probabilities"
# The odds ratio that is 0.2 standard deviations of a logistic distribution from 1 (Chinn 2000).
_SMALL_ODDS_GAP = 0.3


class ControlledOdds:
    """For the groups of one attribute, over all rows."""

    def __init__(self, gaps: Gaps, people: People) -> None:
        self._gaps, self._people, self._value = gaps, people, gaps.question.value
        self._grouping = grouping = gaps.grouping
        self.fit, self._no_fit = None, _NEEDS_GROUPS
        if not grouping.reference or len(grouping.groups) < 2:
            self._no_fit = "there are not two groups to compare"
        elif not grouping.is_estimated:
            named = grouping.usable_privileged if grouping.gate_on_privileged else None
            leaders = [named] if named else grouping.majors
            try:
                self.fit = AdjustedOdds(
                    people, self._value, grouping, held_equal(gaps), grouping.reference, leaders
                )
            except UndefinedError as error:
                self._no_fit = str(error)

    def checks(self, rule: Rule, is_alone: bool) -> Iterator[Check]:
        """Each group against the control group, or else the major group with the best odds.

        Controls often leave no odds to compare. That blocks a verdict only if this rule is alone.
        """
        gaps, fit = self._gaps, self.fit
        if not (fit and (leader := fit.leader)) or gaps.obstacle(rule):
            cause = fit.why_not if fit else self._no_fit
            why = f"the adjusted odds ratios cannot be computed, as {cause}"
            yield gaps.unjudged(rule.name, why, excused=not is_alone)
            return
        lineup = gaps.lineup(rule)._replace(reference=leader, pools=())
        for pair in lineup.pairs(rivals=lambda _: ()):
            if (group := pair.group) is leader:
                continue
            if (ratio := fit.ratio(group, leader)).value is None:
                why = f"{quoted(group.name)} has no adjusted odds ratio, as {ratio.reason}"
                excused = not is_alone or self._grouping.is_small(group)
                yield gaps.unjudged(rule.name, why, group, excused)
                continue
            width = 2 * distance(rule) or _SMALL_ODDS_GAP
            margin = open_margin(rule, one_sided_limits(rule, ratio), width)
            raw = rate_detail(self._grouping, IMPACT_RATIO, group, leader)
            yield gaps.contrast(rule, group.name, leader.name)._replace(
                value=ratio.value,
                estimate=ratio,
                detail=raw,
                family=pair.family,
                tests=pair.tests,
                small=self._grouping.is_small(group),
                margin=margin if gaps.must_be_assured(group) else None,
            )

    def added_to(self, audit: Audit) -> Audit:
        """The audit with each group's adjusted figures, and the fit."""
        grouping, fit, reference = self._grouping, self.fit, self._grouping.reference
        self._gaps.notes += self._notes()
        if not reference:
            return audit
        differences, summary = {}, fit.summary if fit else None
        if grouping.is_estimated:  # Only a linear fit on probabilities gives the groups' own gap.
            differences = self._differences([self._gaps], reference)[self._gaps]
        for counts, group in zip(grouping.groups, audit.groups, strict=False):
            if counts is reference:
                continue
            figure = fit.ratio(counts, reference) if fit else Estimate.undefined(self._no_fit)
            add_both_sides(audit, group.metrics, "adjusted_", figure)
            if grouping.is_estimated:
                figure = group.metrics["adjusted_rate_difference"] = differences[group.name]
            if figure.reason and counts in grouping.majors:
                what = "gap" if grouping.is_estimated else "odds ratio"
                self._gaps.notes.append(
                    f"{CHECK}By {grouping.name}, an adjusted {what} is lacking: {figure.reason}."
                )
        return structs.replace(audit, fit=summary)

    def with_adjusted_strata(self, pairs: list[Stratified]) -> Iterator[Stratified]:
        """With the gap in rates at equal controls, from a straight fit in each stratum."""
        if not (pairs and (reference := self._grouping.reference)):
            return
        strata = self._gaps.within(STRATUM)
        gaps = self._differences(list(strata.values()), reference)
        for pair in pairs:
            slices = [
                structs.replace(s, adjusted_difference=gaps[strata[s.name]].get(pair.group))
                for s in pair.strata
            ]
            yield structs.replace(pair, strata=slices)

    def _differences(self, parts: list[Gaps], reference: Counts) -> dict[Gaps, dict[str, Estimate]]:
        """In each part, every group's rate less the reference's, by the group's name."""
        sums = control_sums(self._people, self._value, parts[0].scope)
        fits, estimates = {}, {}
        for part in parts:
            groups = part.grouping.groups
            there = part.grouping.by_key.get(self._grouping.key_of[reference])
            pairs = [(group, there) for group in groups if there and group is not there]
            why = "one of the two groups has nobody there"
            try:
                if pairs:
                    fits[part] = (
                        AdjustedGaps(sums, part.part, part.grouping, held_equal(part)),
                        pairs,
                    )
            except UndefinedError as error:
                why = str(error)
            estimates[part] = {group.name: Estimate.undefined(why) for group in groups}
        measure_errors(dict(fits.values()))
        for part, (fit, pairs) in fits.items():
            estimates[part] |= {pair[0].name: fit.estimate(pair) for pair in pairs}
        return estimates

    def _notes(self) -> Iterator[str]:
        grouping, fit, cells = self._grouping, self.fit, self._gaps.question.table.cells
        everyone = sum(t.people for key, t in cells.items() if getattr(key, grouping.outcome) >= 0)
        incomplete = round(everyone - control_sums(self._people, self._value).headcount)
        yield from controls_notes(self._people.controls, incomplete, "odds ratio")
        if not (fit and fit.summary):
            return
        if fit.separating:
            yield (
                f"Some values of {listing(c.column.name for c in fit.separating)} always give the "
                "same outcome (separation), so the adjusted odds ratios leave those people out."
            )
        for group, why in fit.thin_overlaps.items():
            if group in grouping.majors:
                yield (
                    f"{CHECK}For {grouping.name} {quoted(group.name)}, {why}. The adjusted odds "
                    "ratio rests on the few people who can be compared."
                )
