"""The gaps in a yes/no outcome's rates."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from heapq import nsmallest
from itertools import permutations
from math import inf
from typing import TYPE_CHECKING, Any, Self

from msgspec import structs

from fairaudit.audit.comparisons import compare
from fairaudit.audit.gaps import Gaps, Screen, UnknownHarm
from fairaudit.audit.list_lengths import in_equal_lists
from fairaudit.audit.question import Question
from fairaudit.audit.rates import figures, slices
from fairaudit.audit.rates.common import common_gaps
from fairaudit.audit.rates.probabilities import confirmed, estimate_notes
from fairaudit.decision.engine import ERROR_BOUND, every_rule
from fairaudit.estimate import scores
from fairaudit.estimate.catalog import (
    ADJUSTED_ODDS_RATIO,
    ADJUSTED_RATIO,
    ADVERSE_RATIO,
    FOUR_FIFTHS,
    IMPACT_RATIO,
    ROC_AUC,
    SCORE_METRICS,
    SCREENS,
    PairMetric,
    metric_of,
)
from fairaudit.estimate.intervals import (
    Z_90,
    Interval,
    Proportion,
    koopman,
    mean_difference,
    wilson,
)
from fairaudit.estimate.odds import standardized_difference
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.significance import (
    ALPHA,
    bonferroni,
    equal_rates_mid_p,
    equal_rates_p,
    likelihoods,
    pooled_z,
)
from fairaudit.estimate.sums import UndefinedError
from fairaudit.gate.comparison import Check, Contrast, Family
from fairaudit.gate.judge import judge
from fairaudit.people.groupings import groupings
from fairaudit.people.table import PERIOD, STRATUM, Cells, CountTable
from fairaudit.results.audit import Audit, Detail, Estimate, Gate, Rule, Stratified, Trend, Unjudged
from fairaudit.spec.model import GateSpec, Spec
from fairaudit.wording import spoken

if TYPE_CHECKING:
    from fairaudit.audit.rates.controlled import ControlledOdds

# Up to this many groups, every pair is tried. Among more, the widest gaps lie at the extremes.
_EVERY_PAIR_UP_TO, _EXTREMES = 40, 5
# Each kind of error, with the rate that is the rest of the same people.
_ERRORS = {
    "false_negative_rate": "true_positive_rate",
    "false_positive_rate": "true_negative_rate",
    "false_discovery_rate": "positive_predictive_value",
    "false_omission_rate": "negative_predictive_value",
}


def judge_table(table: CountTable, rules: list[Rule], gate: GateSpec) -> Gate:
    """The verdict on one count table, with no report around it. A table holds no AUC."""
    rules = [rule for rule in rules if ROC_AUC not in rule.name]
    named = [rule.name for rule in rules if rule.name in SCORE_METRICS]
    question, gated = Question(table, rules, RateGaps, scores=named), table.outcomes[0]
    each = compare([RateGaps(question, split) for split in groupings(table, [gated], gate)])
    return judge((check for checks in each for check in checks), rules, gated)


class RateGaps(Gaps):
    """All of it follows from the count table, so nothing here reads the rows but odds ratios."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if self.question.scores:
            grouping = self.grouping
            for group in filter(None, (*grouping.groups, *grouping.pools, grouping.unknown)):
                self.with_scores(group, grouping.keys(group))

    def with_scores(self, group: Counts, keys: Sequence[tuple[int, ...]]) -> Counts:
        """Give the people who have these keys the metrics that are no plain rate."""
        question, where = self.question, (self.scope, self.part)

        def score(name: str) -> Proportion:
            if name == ROC_AUC and question.scored:
                return question.scored.auc(group.name, where, self.grouping.places, keys)
            return scores.of_counts(name, group, question.table.positive_is_favorable)

        group.score = score
        return group

    def cells_within(self, kind: str) -> Mapping[str, Cells]:
        return self.question.table.slices.get(kind, {})

    def under(self, rule: Rule) -> Self:
        return (
            self._in_equal_lists if self.question.kind == "top" and rule.name in SCREENS else self
        )

    @cached_property
    def _in_equal_lists(self) -> Self:
        grouping = in_equal_lists(self.grouping)
        return self if grouping is self.grouping else type(self)(self.question, grouping)

    def best_major(self, rule: Rule) -> Counts | None:
        return self.grouping.best_major

    def obstacle(self, rule: Rule) -> str | None:
        if reason := super().obstacle(rule):
            return reason
        if not any(group.exact_selection_rate for group in self.grouping.groups):
            return (
                "nobody has a favorable outcome, so the ratio is undefined. Check which value is "
                "favorable"
            )
        return None

    def unpaired(self, rule: Rule) -> list[Check] | None:
        metric = metric_of(rule.name)
        needs_both = metric.needs_labels and ROC_AUC not in rule.name
        if needs_both and len(self.question.table.outcomes) < 2:
            why = (
                f"the {spoken(rule.name)} rule needs both decisions and true outcomes. Name a "
                "label, and a prediction or a score with its threshold, or set gate.rules to "
                "{four_fifths: 0.8}"
            )
            return [] if self.grouping.is_intersection else [self.unjudged(rule.name, why)]
        if isinstance(metric, PairMetric):
            return None
        if obstacle := self.obstacle(rule):
            return [self.unjudged(rule.name, obstacle)]
        if self.grouping.is_intersection:  # An index has no test, which an intersection needs.
            return []
        index, name = metric.estimate(self.grouping.included), spoken(rule.name)
        if index.value is None:
            return [
                self.unjudged(rule.name, f"the {name} rule cannot be computed, as {index.reason}")
            ]
        detail = Detail(self.grouping.words.name)
        return [
            self.contrast(rule)._replace(value=index.value, estimate=index, tests=0, detail=detail)
        ]

    def hypothesis(self, rule: Rule) -> str:
        """Selections and refusals are two sides of one rate."""
        metric = None if rule.name == ADJUSTED_ODDS_RATIO else metric_of(rule.name)
        if not isinstance(metric, PairMetric):
            return ""
        return " ".join(metric.rates) if metric.needs_labels else "selection_rate"

    def value(self, rule: Rule, group: Counts, other: Counts) -> float | Fraction:
        if rule.name not in SCREENS:
            return self._metric(rule).value(group, other)
        (ours, our_whole), (theirs, their_whole) = (
            group.exact_selection_rate.as_integer_ratio(),
            other.exact_selection_rate.as_integer_ratio(),
        )
        if rule.name == ADVERSE_RATIO:
            ours, theirs = our_whole - ours, their_whole - theirs
            if not theirs:
                return inf if ours else 1.0
        if not theirs:
            raise UndefinedError(f"the selection rate of {other.name} is 0")
        ratio = (ours / our_whole) / (theirs / their_whole)
        near_bound = abs(ratio - rule.bound) < 1e-9  # Only then is slow, exact arithmetic of use.
        if near_bound and group.is_plain and other.is_plain:
            return Fraction(ours * their_whole, theirs * our_whole)
        return ratio

    def is_testable(self, rule: Rule, group: Counts, other: Counts) -> bool:
        return not self._metric(rule).needs_labels or super().is_testable(rule, group, other)

    def tested(self, contrast: Contrast, group: Counts, other: Counts) -> Contrast:
        metric = self._metric(contrast.rule)
        tests = [(group.rate(rate), other.rate(rate)) for rate in metric.rates]
        estimate = metric.estimate(group, other)
        if estimate.value is None:
            estimate = Estimate(None, None, None, equal_rates_p(*tests[0]))
        mid_p = bonferroni(min(equal_rates_mid_p(*test) for test in tests), len(tests))
        contrast = contrast._replace(
            estimate=estimate,
            detail=figures.rate_detail(self.grouping, metric, group, other),
            mid_p=None if contrast.family == "ungated" else mid_p,
            sizes=(tests[0][0].size, tests[0][1].size) if len(tests) == 1 else None,
        )
        return confirmed(contrast, metric, group, other) if group.is_estimated else contrast

    def limits(self, rule: Rule, gap: Estimate, group: Counts, other: Counts) -> Interval:
        metric = self._metric(rule)
        pairs = [(group.rate(rate), other.rate(rate)) for rate in metric.rates]
        if not metric.is_signed:
            return super().limits(rule, gap, group, other)
        if metric.kind == "difference":
            return mean_difference(pairs, Z_90)
        if rule.name == ADVERSE_RATIO and all(
            g.exact_selection_rate == 1 for g in self.grouping.groups
        ):
            return 1, 1  # As at a step that everybody passes.
        return koopman(*pairs[0], Z_90)

    def standardized(self, rule: Rule, group: Counts, other: Counts) -> Estimate:
        rate = self._metric(rule).rates[0]
        return standardized_difference(group.rate(rate), other.rate(rate))

    def further_checks(self, spec: Spec) -> Iterable[Check]:
        rules = every_rule(spec)
        for rule in rules:
            if rule.name == ADJUSTED_ODDS_RATIO and self.odds:
                yield from self.odds.checks(rule, is_alone=len(rules) == 1)
        if len(self.question.table.outcomes) > 1:
            metrics = (metric_of(rule.name) for rule in self.question.rules)
            gated = {rate for one in metrics if isinstance(one, PairMetric) for rate in one.rates}
            errors = (error for error, rest in _ERRORS.items() if gated.isdisjoint((error, rest)))
            yield from self.ungated(
                [Rule(f"{e}_difference", ERROR_BOUND, "balanced") for e in errors]
            )

    @cached_property
    def odds(self) -> "ControlledOdds | None":
        """The fit at equal controls, if there are any. Intersections have none."""
        people = self.question.people
        if not (people and people.controls) or self.grouping.is_intersection:
            return None
        from fairaudit.audit.rates.controlled import ControlledOdds

        return ControlledOdds(self, people)

    def undefined(self, rule: Rule, group: Counts, other: Counts, reason: object) -> Unjudged:
        """A small group's own gaps are excused; a reference with no rate is not."""
        check = super().undefined(rule, group, other, reason)
        return self.unjudged(rule.name, check.reason, group) if rule.name == FOUR_FIFTHS else check

    def extremes(self, rule: Rule) -> Sequence[Counts]:
        grouping = self.grouping
        if len(grouping.groups) <= _EVERY_PAIR_UP_TO:
            return grouping.included
        groups = sorted(grouping.majors, key=lambda group: -group.people)[: 2 * _EXTREMES]
        for rate in self._metric(rule).rates:
            ends = {g: wilson(g.rate(rate)) for g in grouping.included if g.has_rate(rate)}
            groups += sorted(ends, key=lambda group: -ends[group][0])[:_EXTREMES]
            groups += sorted(ends, key=lambda group: ends[group][1])[:_EXTREMES]
        return list(dict.fromkeys(groups))

    def sureness(self, rule: Rule, group: Counts, other: Counts) -> float:
        return max(abs(pooled_z(group.rate(r), other.rate(r))) for r in self._metric(rule).rates)

    def screen(self, rule: Rule, tests: Mapping[Family, float]) -> Screen | None:
        """An exact test's p-value is at least half the product of the two groups' likelihoods."""
        lineup = self.lineup(rule)
        members = (*lineup.groups, *lineup.pools)
        # Estimated groups have a test of another kind, so none of their pairs is ruled out.
        likelihood = dict.fromkeys(members, 0.0 if lineup.reference.is_estimated else 1.0)
        for rate in self.hypothesis(rule).split():
            known = [group for group in members if group.has_rate(rate)]
            for group, chance in zip(
                known, likelihoods([g.rate(rate) for g in known]), strict=True
            ):
                likelihood[group] = min(likelihood[group], chance)

        def could_fail(group: Counts, other: Counts) -> bool:
            least_p = likelihood[group] * likelihood[other] / 2
            return least_p * max(tests.get(lineup.family(group, other), 1), 1) < ALPHA

        # A pair's family follows from its groups' parts, so the oddest of each part will do.
        oddest = {lineup.reference, *lineup.pools}
        for groups in (lineup.majors, [g for g in lineup.groups if g not in lineup.majors]):
            oddest.update(nsmallest(2, groups, key=likelihood.__getitem__))
        return could_fail if any(could_fail(*pair) for pair in permutations(oddest, 2)) else None

    def unknown_harm(self) -> UnknownHarm:
        grouping = self.grouping
        assert grouping.unknown
        sides = grouping.unknown, Counts.pooled("", grouping.groups)
        ours, theirs = (side.rate("selection_rate") for side in sides)
        if theirs.value in (0, 1) and ours.value != theirs.value:
            words = grouping.words
            return UnknownHarm(only_they=words.unfavorable if theirs.value else words.favorable)
        unknown, known = (side.exact_selection_rate for side in sides)
        is_lower = unknown < known / 2
        if any(rule.name == ADVERSE_RATIO for rule in self.question.rules):
            is_refused = 1 - unknown >= 2 * (1 - known) > 0
            is_lower = is_lower or (is_refused and equal_rates_p(ours, theirs) < ALPHA)
        return UnknownHarm(figures.rate_detail(grouping, IMPACT_RATIO, *sides), is_lower)

    def common(self, rule: Rule, columns: Sequence[str]) -> Iterable[Check]:
        if self._metric(rule).needs_labels or not self.grouping.best_major:
            return ()
        strata = {name: gaps.under(rule).grouping for name, gaps in self.within(STRATUM).items()}
        return common_gaps(self.under(rule), strata, rule, self._metric(rule))

    def stratified(self) -> Iterable[Stratified]:
        pairs = slices.stratified(self.grouping, self._parts(STRATUM))
        return self.odds.with_adjusted_strata(pairs) if self.odds else pairs

    def trends(self, spec: Spec) -> Iterable[Trend]:
        return slices.trends(self.grouping, self._parts(PERIOD), spec)

    def audit(self, spec: Spec) -> Audit:
        audit, grouping = figures.audit(self, spec), self.grouping
        if grouping.outcome != self.question.table.outcomes[0]:
            return structs.replace(audit, kind=None) if audit.kind == "top" else audit
        if audit.kind == "top" and (equal := self._in_equal_lists.grouping) is not grouping:
            for group, counts in zip(audit.groups, equal.groups, strict=False):
                group.metrics[ADJUSTED_RATIO] = figures.impact_ratio(counts, equal.gate_reference)
        if grouping.is_intersection:
            return audit
        self.notes += estimate_notes(grouping)
        if spec.controls or spec.preset == "lending":
            from fairaudit.audit.rates.odds_ratios import add_odds_ratios

            add_odds_ratios(audit, grouping, with_denials=spec.preset == "lending")
        return self.odds.added_to(audit) if self.odds else audit

    def _parts(self, kind: str) -> slices.Parts:
        return {name: gaps.grouping for name, gaps in self.within(kind).items()}

    def _metric(self, rule: Rule) -> PairMetric:
        metric = metric_of(rule.name)
        assert isinstance(metric, PairMetric)
        return metric.for_class(self.question.table.positive_is_favorable)
