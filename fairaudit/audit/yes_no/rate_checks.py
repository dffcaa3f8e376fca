"""A yes/no outcome's comparisons, for the gate."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from math import inf

from fairaudit.audit import checks
from fairaudit.audit.estimated.rates import confirmed, uninformative
from fairaudit.audit.pairs import GroupPair, Lineup
from fairaudit.audit.yes_no import phrases
from fairaudit.estimate.catalog import (
    ADVERSE_RATIO,
    FOUR_FIFTHS,
    SCREENS,
    Index,
    PairMetric,
    metric_of,
)
from fairaudit.estimate.counts import Counts, UndefinedError
from fairaudit.estimate.intervals import wilson
from fairaudit.estimate.significance import ALPHA, equal_rates_mid_p, equal_rates_p, pooled_z
from fairaudit.gate.comparison import Check, GroupComparison
from fairaudit.gate.judge import judge
from fairaudit.gate.rules import is_beyond, limit_of
from fairaudit.people.groupings import Grouping, groupings
from fairaudit.people.table import CountTable
from fairaudit.results.audit import Estimate, Gate, Rule
from fairaudit.spec.model import GateSpec
from fairaudit.wording import quoted, spoken

# Up to this many groups, every pair is tried. Among more, the widest gaps lie at the extremes.
_EVERY_PAIR_UP_TO, _EXTREMES = 40, 5


def judge_table(table: CountTable, rules: list[Rule], gate: GateSpec) -> Gate:
    """The verdict on one count table, with no report around it."""
    gated, labelled = table.outcomes[0], len(table.outcomes) > 1
    split = groupings(table, [gated], gate)
    return judge((c for own in split for c in rate_checks(own, rules, labelled)), rules, gated)


def rate_checks(grouping: Grouping, rules: list[Rule], labelled: bool) -> Iterator[Check]:
    """Every rule on one attribute or intersection."""
    if not grouping.is_intersection:
        yield from _unknown_checks(grouping, rules)
        for group in (own for own in grouping.groups if own in grouping.excluded):
            why = f"{quoted(group.name)} is under 2% of people, and exclude_small leaves it out"
            yield from (
                checks.unjudged(grouping, own.name, why, group, excused=True) for own in rules
            )
    if reason := uninformative(grouping):
        yield from (checks.unjudged(grouping, rule.name, reason) for rule in rules[:1])
    for rule in rules:
        metric = metric_of(rule.name)
        if metric.needs_labels and not labelled:
            if not grouping.is_intersection:
                yield checks.unjudged(grouping, rule.name, _needs_both_outcomes(rule))
        elif obstacle := rate_obstacle(grouping):
            yield checks.unjudged(grouping, rule.name, obstacle)
        elif isinstance(metric, PairMetric):
            yield from pair_checks(grouping, rule, metric)
        elif not grouping.is_intersection:  # An index has no test, which an intersection needs.
            yield _index_check(grouping, rule, metric)


def lineup(grouping: Grouping, rule: Rule) -> Lineup[Counts]:
    """The groups' parts under a rule. The best major group has the highest rate."""
    assert grouping.best_major
    return checks.lineup(grouping, grouping.best_major, is_screen=rule.name in SCREENS)


def rate_obstacle(grouping: Grouping) -> str | None:
    """Why no rule can be applied."""
    if reason := checks.obstacle(grouping):
        return reason
    if not any(group.exact_selection_rate for group in grouping.groups):
        return (
            "nobody has a favorable outcome, so the ratio is undefined. Check which value is "
            "favorable"
        )
    return None


def hypothesis(metric: PairMetric) -> str:
    """What the metric's test is about. Selections and refusals are two sides of one rate."""
    return " ".join(metric.rates) if metric.needs_labels else "selection_rate"


def pair_checks(
    grouping: Grouping,
    rule: Rule,
    metric: PairMetric,
    matters: Callable[[Counts, Counts], bool] | None = None,
) -> Iterator[Check]:
    """One rule on each pair of groups that the gate looks at, or only on those that matter."""
    groups = lineup(grouping, rule)
    others = _extremes(grouping, metric)
    one_sided = limit_of(rule.name).harm != "either"

    def rivals(group: Counts) -> list[Counts]:
        found = []
        for other in filter(partial(matters, group), others) if matters else others:
            # A gap that counts in either direction is put down to the smaller group.
            theirs = group is groups.reference or (group.people, other.name) > (
                other.people,
                group.name,
            )
            if other is group or (not one_sided and theirs and group in others):
                continue
            try:
                if is_beyond(rule, _value(rule, metric, group, other)):
                    found.append(other)
            except UndefinedError:
                continue  # The group's comparison with the reference reports this.
        return sorted(found, key=lambda other: -_sureness(metric, group, other))

    only_gaps_show = grouping.is_intersection or matters is not None
    for pair in groups.pairs(rivals):
        if matters and not matters(pair.group, pair.reference):
            continue
        try:
            yield _comparison(grouping, rule, metric, pair, only_gaps_show)
        except UndefinedError as error:
            if pair.primary and pair.group not in grouping.pools:
                # A small group's own gaps are excused; a reference with no rate is not.
                excused = grouping.is_small(pair.group) and rule.name != FOUR_FIFTHS
                yield checks.unjudged(
                    grouping, rule.name, _undefined(rule, error), pair.group, excused
                )


def _comparison(
    grouping: Grouping,
    rule: Rule,
    metric: PairMetric,
    pair: GroupPair[Counts],
    only_gaps_show: bool,
) -> GroupComparison:
    group, reference = pair.group, pair.reference
    value = _value(rule, metric, group, reference)
    record = GroupComparison(
        rule=rule,
        audit=grouping.words.name,
        attribute=grouping.name,
        group=group.name,
        reference=reference.name,
        value=value,
        estimate=Estimate(None, None, None),
        family=pair.family,
        tests=pair.tests,
        hypothesis=hypothesis(metric),
        primary=pair.primary,
        small=grouping.is_small(group) or grouping.is_small(reference),
        people=grouping.people,
    )
    if group is reference or (only_gaps_show and not is_beyond(rule, value)):
        return record  # No report quotes it, and intervals are slow.
    tests = [(group.rate(rate), reference.rate(rate)) for rate in metric.rates]
    estimate = metric.estimate(group, reference)
    if estimate.value is None:
        estimate = Estimate(None, None, None, equal_rates_p(*tests[0]))
    harm, detail = phrases.describe_gap(grouping, rule, metric, group, reference)
    mid_p = min(len(tests) * min(equal_rates_mid_p(*test) for test in tests), 1.0)
    record = record._replace(estimate=estimate, harm=harm, detail=detail, mid_p=mid_p)
    return confirmed(record, metric, group, reference)


def _value(rule: Rule, metric: PairMetric, group: Counts, reference: Counts) -> float | Fraction:
    if rule.name not in SCREENS:
        return metric.value(group, reference)
    (ours, our_whole), (theirs, their_whole) = (
        group.exact_selection_rate.as_integer_ratio(),
        reference.exact_selection_rate.as_integer_ratio(),
    )
    if rule.name == ADVERSE_RATIO:
        ours, theirs = our_whole - ours, their_whole - theirs
        if not theirs:
            return inf if ours else 1.0
    if not theirs:
        raise UndefinedError(f"the selection rate of {reference.name} is 0")
    ratio = (ours / our_whole) / (theirs / their_whole)
    near_bound = abs(ratio - rule.bound) < 1e-9  # Only then is slow, exact arithmetic of use.
    if near_bound and group.is_plain and reference.is_plain:
        return Fraction(ours * their_whole, theirs * our_whole)
    return ratio


def _extremes(grouping: Grouping, metric: PairMetric) -> list[Counts]:
    """The groups that any other could be surely far from."""
    if len(grouping.groups) <= _EVERY_PAIR_UP_TO:
        return grouping.included
    found = sorted(grouping.majors, key=lambda group: -group.people)[: 2 * _EXTREMES]
    for rate in metric.rates:
        ends = {g: wilson(g.rate(rate)) for g in grouping.included if g.has_rate(rate)}
        found += sorted(ends, key=lambda group: -ends[group][0])[:_EXTREMES]
        found += sorted(ends, key=lambda group: ends[group][1])[:_EXTREMES]
    return list(dict.fromkeys(found))


def _sureness(metric: PairMetric, group: Counts, other: Counts) -> float:
    return max(abs(pooled_z(group.rate(rate), other.rate(rate))) for rate in metric.rates)


def _index_check(grouping: Grouping, rule: Rule, index: Index) -> Check:
    estimate = index.estimate(grouping.included)
    if estimate.value is None:
        return checks.unjudged(grouping, rule.name, _undefined(rule, estimate.reason))
    return GroupComparison(
        rule,
        grouping.words.name,
        grouping.name,
        group=None,
        reference=None,
        value=estimate.value,
        estimate=estimate,
        tests=0,
        detail=f"Over {grouping.name}, the {spoken(rule.name)}, which has no significance test,",
    )


def _unknown_checks(grouping: Grouping, rules: list[Rule]) -> Iterator[Check]:
    if not grouping.unknown or not grouping.groups:
        return
    sides = grouping.unknown, Counts.pooled("", grouping.groups)
    ours, theirs = (own.rate("selection_rate") for own in sides)
    unknown, known = (own.exact_selection_rate for own in sides)

    def compare() -> tuple[str, bool]:
        lower = unknown < known / 2
        if any(rule.name == ADVERSE_RATIO for rule in rules):
            refused = 1 - unknown >= 2 * (1 - known) > 0
            lower = lower or (refused and equal_rates_p(ours, theirs) < ALPHA)
        rates = float(unknown), float(known)
        return phrases.rates_apart(grouping, "they", "the others", *rates), lower

    only_they = ""
    if theirs.value in (0, 1) and ours.value != theirs.value:
        only_they = grouping.words.unfavorable if theirs.value else grouping.words.favorable
    yield from checks.unknown_checks(grouping, compare, only_they)


def _undefined(rule: Rule, reason: object) -> str:
    return f"the {spoken(rule.name)} rule cannot be computed, as {reason}"


def _needs_both_outcomes(rule: Rule) -> str:
    return (
        f"the {spoken(rule.name)} rule needs both decisions and true outcomes. Name a label, and "
        "a prediction or a score with its threshold, or set gate.rules to {four_fifths: 0.8}"
    )
