"""The gaps in an amount, as the gate judges them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from math import sqrt
from typing import Any, Self

from fairaudit.audit.adjusted import NO_OVERLAP, THIN_OVERLAP, AdjustedGaps, measure_errors
from fairaudit.audit.amounts import figures
from fairaudit.audit.amounts.details import described
from fairaudit.audit.amounts.metrics import AmountMetrics
from fairaudit.audit.comparisons import compare
from fairaudit.audit.gaps import Pair, UnknownHarm
from fairaudit.decision.amounts import GAP_BOUND, error_rules
from fairaudit.estimate import means
from fairaudit.estimate.catalog import (
    ADJUSTED_RULES,
    ADVERSE_GAP,
    ERROR_GAP,
    ERROR_METRICS,
    ERROR_RATIO,
    STANDARDIZED,
)
from fairaudit.estimate.means import Moments
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.significance import ALPHA
from fairaudit.estimate.sums import UndefinedError
from fairaudit.estimate.variance import FEWEST_FOR_OWN_SPREAD, Members
from fairaudit.gate.comparison import Check, Contrast
from fairaudit.gate.rules import is_beyond, limit_of
from fairaudit.io.source import Column
from fairaudit.people.controls import Control
from fairaudit.people.distributions import distributions
from fairaudit.people.table import STRATUM
from fairaudit.results.audit import Audit, Detail, Estimate, Rule, Stratified, Trend, Unjudged
from fairaudit.spec.model import Spec
from fairaudit.values import name_key
from fairaudit.wording import percent, quoted

# The surest gaps are against the best and the worst groups, so only this many of each are tried.
_EXTREMES = 3
# With fewer of a group's people lacking a control, they can hardly carry its gap.
_UNCONTROLLED_THAT_MATTER = 0.1


class AmountGaps(AmountMetrics):
    """An adjusted gap has a value from the sums, and an interval once it has been prepared."""

    def __init__(self, *where: Any) -> None:
        super().__init__(*where)
        self._ends, self._best = cache(self._mean_ends), cache(self._best_major)

    @classmethod
    def prepare(cls, each: Sequence[Self], pairs: Callable[[Self], Iterable[Pair]]) -> None:
        """Make the medians exact, and measure the errors of the adjusted gaps."""
        if not each:
            return
        question, scope = each[0].question, each[0].scope
        if not scope or any(rule.name.startswith("median") for rule in question.rules):
            groups = (
                (gaps, g) for gaps in each for g in (*gaps.grouping.groups, gaps.grouping.unknown)
            )
            medians = [(gaps.cohorts(group), 0.5) for gaps, group in groups if group]
            distributions(each[0].people, question.value, scope).make_exact(medians)
        by_attribute: dict[tuple[str, ...], dict[AdjustedGaps, Iterable[Pair]]] = defaultdict(dict)
        for gaps in each:
            gaps.distribution.cache_clear()
            gaps.metric.cache_clear()
            wanted = pairs(gaps)
            if gaps.adjusted:
                by_attribute[gaps.grouping.names][gaps.adjusted] = wanted
        for fits in by_attribute.values():
            measure_errors(fits)
        for gaps in (gaps for gaps in each if gaps.adjusted):
            gaps.metric.cache_clear()

    @cached_property
    def reference(self) -> Counts | None:
        """What the metrics compare with."""
        for group in self.grouping.groups:
            if (self.grouping.name, group.name) == self.question.reference:
                return group
        privileged, rules = self.grouping.privileged, self.question.rules
        if privileged and self.is_shown(privileged):
            return privileged
        return self._best(rules[0].name if rules else ADVERSE_GAP)

    def reported_pairs(self) -> Iterable[Pair]:
        whole = self.whole or self
        if not whole.reference or (self.whole and self.grouping.is_intersection):
            return []
        reference = whole.counterpart(whole.reference, self.grouping)
        return [(g, reference) for g in self.grouping.groups if reference and g is not reference]

    def best_major(self, rule: Rule) -> Counts | None:
        return self._best(rule.name)

    def _best_major(self, rule: str) -> Counts | None:
        value = self.judged_value(rule)
        sign = -1 if rule == ERROR_RATIO else self.amount.sign
        majors = sorted(self.grouping.majors, key=lambda group: -group.people)
        levels = {g: sign * self.shown(g, value).offset for g in majors if self.is_shown(g, value)}
        if self.adjusted and value == self.question.value and levels:
            largest, *others = levels
            gaps = {g: self.metric("adjusted_difference", g, largest).value for g in others}
            # Where the fit cannot compare any of them with the largest, the raw means decide.
            adjusted = {group: sign * gap for group, gap in gaps.items() if gap is not None}
            levels = {largest: 0.0, **adjusted} if adjusted else levels
        return max(levels, key=levels.__getitem__, default=None)

    def obstacle(self, rule: Rule) -> str | None:
        few = "its largest groups have too few people with a value for a figure to be shown"
        return super().obstacle(rule) or (None if self.best_major(rule) else few)

    def hypothesis(self, rule: Rule) -> str:
        return "" if rule.name in (*ADJUSTED_RULES, *ERROR_METRICS) else "amount"

    def value(self, rule: Rule, group: Counts, other: Counts) -> float:
        estimate = self.metric(rule.name, group, other)
        if estimate.value is None:
            raise UndefinedError(estimate.reason)
        return estimate.value

    def tested(self, contrast: Contrast, group: Counts, other: Counts) -> Contrast:
        estimate = self.metric(contrast.rule.name, group, other)
        return described(self, contrast._replace(estimate=estimate), group, other)

    def margin(self, rule: Rule, gap: Estimate, group: Counts, other: Counts) -> float | None:
        """From the exact gap, since a withheld one has lost its interval."""
        margin = super().margin(rule, self.metric(rule.name, group, other), group, other)
        return margin and float(f"{margin:.3g}")

    def standardized(self, rule: Rule, group: Counts, other: Counts) -> Estimate:
        name = STANDARDIZED[ERROR_GAP if rule.name in ERROR_METRICS else ADVERSE_GAP]
        return self.metric(name, group, other)

    def further_checks(self, spec: Spec) -> Iterable[Check]:
        if not self.amount.actual or any(r.name in ERROR_METRICS for r in self.question.rules):
            return ()
        return self.ungated(error_rules(spec))

    def undefined(self, rule: Rule, group: Counts, other: Counts, reason: object) -> Unjudged:
        """Few people often have no match in the controls, or too few true values."""
        is_few = (
            group not in self.grouping.majors and group.effective_people < FEWEST_FOR_OWN_SPREAD
        )
        why = f"{quoted(group.name)} cannot be compared with {quoted(other.name)}, as {reason}"
        return self.unjudged(rule.name, why, group, excused=is_few)

    def extremes(self, rule: Rule) -> Sequence[Counts]:
        ends, majors = self._ends(rule), self.grouping.majors
        minors = [group for group in ends if group not in majors]
        groups = [group for group in ends if group in majors]
        groups += sorted(minors, key=lambda group: -ends[group][0])[:_EXTREMES]
        groups += sorted(minors, key=lambda group: ends[group][1])[:_EXTREMES]
        return list(dict.fromkeys(groups))

    def sureness(self, rule: Rule, group: Counts, other: Counts) -> float:
        """How far apart their ranges are."""
        if group not in (ends := self._ends(rule)):
            return 0
        return max(ends[group][0] - ends[other][1], ends[other][0] - ends[group][1])

    def _mean_ends(self, rule: Rule) -> dict[Counts, tuple[float, float]]:
        """Each group's mean, a standard error down and up."""
        ends, value, reference = {}, self.judged_value(rule.name), self.lineup(rule).reference
        for group in (group for group in self.grouping.groups if self.is_shown(group, value)):
            moments = self.shown(group, value)
            level, variance = moments.offset, moments.error.variance
            if self.is_adjusted and rule.name in ADJUSTED_RULES:
                gap = (
                    0
                    if group is reference
                    else self.metric("adjusted_difference", group, reference).value
                )
                if not self.adjusted or gap is None:
                    continue
                level, variance = gap, self.adjusted.noise / moments.size
            ends[group] = level - sqrt(variance), level + sqrt(variance)
        return ends

    def doubt(self, rule: Rule, group: Counts, other: Counts) -> str | None:
        if not (self.adjusted and self.controls and rule.name in ADJUSTED_RULES):
            return None
        estimate, overlap = (
            self.metric(rule.name, group, other),
            self.adjusted.overlap((group, other)),
        )
        reaches = any(
            is_beyond(rule, end) for end in (estimate.low, estimate.high) if end is not None
        )
        if overlap < NO_OVERLAP or (overlap < THIN_OVERLAP and reaches):
            return f"{self.adjusted.giveaway((group, other))}. Remove it, or use a coarser one"
        for ours, theirs in ((group, other), (other, group)):
            share = self.adjusted.uncontrolled(ours, theirs)
            if share < max(_UNCONTROLLED_THAT_MATTER, 2 * self.adjusted.uncontrolled(theirs, ours)):
                continue
            raw = self.raw_share(ours, theirs).value or 0
            if self.amount.scale == "standardized":
                apart = self.metric("standardized_mean_difference", ours, theirs).value or 0
                raw = -self.amount.sign * apart
            if limit_of(rule.name).harm == "high" and is_beyond(rule, raw):
                return (
                    f"a control is missing for {percent(share)} of {quoted(ours.name)}, far more "
                    "than among the others, and those people could carry the raw gap. Fill in the "
                    "controls"
                )
        return None

    def unknown_harm(self) -> UnknownHarm:
        """They matter if, all in one major group, they would move its mean by the bound."""
        unknown, majors = self.grouping.unknown, self.grouping.majors or self.grouping.groups
        assert unknown
        shares = (*STANDARDIZED, *STANDARDIZED.values())
        rule = next((rule for rule in self.question.rules if rule.name in shares), None)
        by_errors = rule is not None and rule.name in ERROR_METRICS
        value, base = (self.error, self.actual) if by_errors else (self.question.value,) * 2
        in_deviations, in_logs = (
            rule and rule.name in STANDARDIZED.values(),
            self.amount.scale == "logged",
        )

        def pooled(value: str) -> Moments:
            members = Members.pooled([self.moments(group, value).members for group in majors])
            return Moments(members, self.people.origins(value)[0])

        try:
            gap, level = means.difference(self.shown(unknown, value), pooled(value)), pooled(base)
        except UndefinedError:
            return UnknownHarm()
        held = None if by_errors else self._unknown_gap(unknown, majors)
        if held:
            gap, in_logs = held, self.in_logs
            level = pooled(self.fitted) if in_deviations else level
        gap = self.adverse_share(
            gap, sqrt(level.variance) if in_deviations else level.mean, in_logs
        )
        if gap.value is None or gap.p_value is None:
            return UnknownHarm()
        smallest = min(group.people for group in majors)
        moved = gap.value * unknown.people / (unknown.people + smallest)
        matters = moved >= (rule.bound if rule else GAP_BOUND) and gap.p_value < ALPHA
        name, held_equal = f"mean {self.grouping.words.name}", "controls" if held else ""
        return UnknownHarm(Detail(name, is_rate=False, held_equal=held_equal), matters)

    def _unknown_gap(self, unknown: Counts, majors: list[Counts]) -> Estimate | None:
        """Against the major groups at equal controls, or None where only the raw gap can tell."""
        if not (self.adjusted and self.controls):
            return None
        with suppress(UndefinedError):
            pair = unknown, self.grouping.pool("", majors)
            groups = [*self.grouping.groups, unknown]
            fit = AdjustedGaps(self.adjusted.sums, self.part, self.grouping, self.controls, groups)
            fit.value(pair)
            if (
                fit.overlap(pair) >= THIN_OVERLAP
                and fit.uncontrolled(*pair) < _UNCONTROLLED_THAT_MATTER
            ):
                measure_errors({fit: [pair]})
                return fit.estimate(pair)
        return None

    def common(self, rule: Rule, columns: Sequence[str]) -> Iterable[Check]:
        held = self.at_equal_strata(columns, [rule])
        if rule.name not in ADJUSTED_RULES or held is self:  # The whole audit then has this gap.
            return ()
        return compare([held])[0]

    def at_equal_strata(self, columns: Sequence[str], rules: list[Rule]) -> "AmountGaps":
        """From a fit that has the stratum as one more control."""
        title, controls = " & ".join(columns), self.people.controls
        if any(c.is_text and name_key(c.column.name) == name_key(title) for c in controls):
            return self
        stratum = Control(Column(title, STRATUM, "VARCHAR"), STRATUM, STRATUM, True, False, False)
        controls = [c for c in controls if name_key(c.column.name) not in map(name_key, columns)]
        people = self.people.with_controls([*controls, stratum], {})
        return _CommonGaps(self.question._replace(people=people, rules=rules), self.grouping)

    def in_means(self, with_controls: bool = True) -> "AmountGaps":
        """As a law defines a gap. On a log scale it could shrink with nothing explained."""
        people = self.people if with_controls else self.people.with_controls([], {})
        linear = self.amount._replace(scale="linear")
        return AmountGaps(
            self.question._replace(people=people, amount=linear, rules=[]), self.grouping
        )

    def audit(self, spec: Spec) -> Audit:
        rules = self.question.rules or [Rule(ADVERSE_GAP, 0, spec.gate.evidence)]
        gate_reference = self.lineup(rules[0]).reference if self.best_major(rules[0]) else None
        return figures.audit(self, self.reference, gate_reference, rules)

    def stratified(self) -> Iterable[Stratified]:
        return figures.stratified(self, self.reference) if self.reference else ()

    def trends(self, spec: Spec) -> Iterable[Trend]:
        return figures.trends(self, self.reference, spec.by or "") if self.reference else ()


class _CommonGaps(AmountGaps):
    """Only the gate reads these."""

    def reported_pairs(self) -> Iterable[Pair]:
        return ()

    def unknown_harm(self) -> UnknownHarm:
        return UnknownHarm()
