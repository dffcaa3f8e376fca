"""Applies each rule to each group."""

from collections.abc import Iterator
from fractions import Fraction
from math import comb

from fairaudit.data.groupings import Grouping
from fairaudit.gate import sentences
from fairaudit.results.audit import Estimate, Finding, Gate, Outcome, Rule, Unjudged
from fairaudit.stats.catalog import FOUR_FIFTHS, Comparison, Index, is_ratio, metric_of
from fairaudit.stats.counts import Counts
from fairaudit.stats.significance import ALPHA, bonferroni

# Enough to tell any two real rates apart, and to absorb rounding in sums of weights.
_DECIMALS = 12


def judge(groupings: list[Grouping], rules: list[Rule], outcomes: list[Outcome]) -> Gate:
    """Gate the first of `outcomes`."""
    gated = [grouping for grouping in groupings if grouping.outcome == outcomes[0]]
    ranked, within_chance, not_judged = [], [], []
    for grouping in gated:
        small = {group.name for group in grouping.groups if grouping.is_small(group)}
        for place, rule in enumerate(rules):
            for result in _check(grouping, rule, len(outcomes) > 1):
                if isinstance(result, Unjudged):
                    not_judged.append(result)
                    continue
                finding, fails = result
                if fails:
                    # Single attributes lead, then rules in order, then large groups and wide gaps.
                    rank = grouping.is_intersection, place, finding.group in small, -_size(finding)
                    ranked.append((rank, finding))
                else:
                    within_chance.append(finding)
    violations = [finding for _, finding in sorted(ranked, key=lambda pair: pair[0])]
    blocked = any(check.blocking for check in not_judged)
    return Gate(
        passed=not blocked and not violations,
        status="not_judged" if blocked else "failed" if violations else "passed",
        verdict=sentences.verdict(gated, rules, violations, within_chance, not_judged),
        outcome=outcomes[0],
        rules=rules,
        violations=violations,
        within_chance=within_chance,
        not_judged=not_judged,
    )


Checks = Iterator[Unjudged | tuple[Finding, bool]]


def _check(grouping: Grouping, rule: Rule, labelled: bool) -> Checks:
    metric = metric_of(rule.name)
    reference = grouping.gate_reference if rule.name == FOUR_FIFTHS else grouping.reference
    if metric.needs_labels and not labelled:
        if not grouping.is_intersection:
            yield _unjudged(grouping, rule, None, sentences.needs_both_outcomes(rule))
    elif len(grouping.groups) < 2 or not reference or grouping.is_small(reference):
        yield _unjudged(grouping, rule, None, sentences.no_comparison(grouping))
    elif not any(group.exact_selection_rate for group in grouping.groups):
        yield _unjudged(grouping, rule, None, sentences.NOBODY_SELECTED)
    elif isinstance(metric, Index):
        if not grouping.is_intersection:  # An index has no test, which an intersection needs.
            yield from _check_index(grouping, rule, metric)
    else:
        yield from _check_groups(grouping, rule, metric, reference)


def _check_index(grouping: Grouping, rule: Rule, metric: Index) -> Checks:
    estimate = metric.estimate(grouping.groups)
    if estimate.value is None:
        yield _unjudged(grouping, rule, None, sentences.undefined(rule, estimate))
    elif round(estimate.value, _DECIMALS) > rule.bound:
        message = sentences.index_gap(grouping, rule, estimate.value)
        where, untested = (grouping.name, None, None), (None, None, None, None)
        yield Finding(rule.name, rule.bound, *where, estimate.value, *untested, message), True


def _check_groups(grouping: Grouping, rule: Rule, metric: Comparison, reference: Counts) -> Checks:
    picked = reference is not grouping.privileged or (
        rule.name == FOUR_FIFTHS and not grouping.gate_on_privileged
    )
    small_groups = sum(map(grouping.is_small, grouping.groups))
    for group in grouping.groups:
        if group is reference:
            continue
        estimate = metric.estimate(group, reference)
        if estimate.value is None or estimate.p_value is None:
            yield _unjudged(grouping, rule, group, sentences.undefined(rule, estimate))
            continue
        if rule.name == FOUR_FIFTHS:
            beyond = _beyond_four_fifths(group, reference, rule.bound, either_way=picked)
        else:
            beyond = _beyond(estimate.value, rule.bound, metric)
        if not beyond:
            continue
        small = grouping.is_small(group)
        comparisons = _comparisons(grouping, small, small_groups, picked)
        p_value = bonferroni(estimate.p_value, comparisons)
        corrected = Estimate(estimate.value, estimate.low, estimate.high, p_value)
        message = sentences.gap(grouping, rule, group, reference, corrected, comparisons)
        doubtful = picked and not small and p_value >= ALPHA
        if doubtful and (other := _clearer_gap(grouping, rule, metric, group, comparisons)):
            p_value = other[1].p_value or 0.0
            message += sentences.clearer_gap(*other)
        finding = Finding(
            rule=rule.name,
            bound=rule.bound,
            attribute=grouping.name,
            group=group.name,
            reference=reference.name,
            value=estimate.value,
            low=estimate.low,
            high=estimate.high,
            p_value=p_value,
            significant=p_value < ALPHA,
            message=message,
        )
        needs_evidence = small or grouping.is_intersection or rule.evidence == "significant"
        yield finding, p_value < ALPHA or not needs_evidence


def _clearer_gap(
    grouping: Grouping, rule: Rule, metric: Comparison, group: Counts, comparisons: int
) -> tuple[Counts, Estimate] | None:
    """A few lucky people at the top must not hide a certain gap against a large group.

    The correction already counts every pair.
    """
    for other in grouping.largest:
        if other.exact_selection_rate > group.exact_selection_rate:
            estimate = metric.estimate(group, other)
            if estimate.value is not None and estimate.p_value is not None:
                p_value = bonferroni(estimate.p_value, comparisons)
                if p_value < ALPHA and _beyond(estimate.value, rule.bound, metric):
                    return other, Estimate(estimate.value, estimate.low, estimate.high, p_value)
    return None


def _beyond_four_fifths(group: Counts, reference: Counts, bound: float, either_way: bool) -> bool:
    """In exact arithmetic: as floats, (36/100) / (45/100) falls just under 0.8."""
    ratio = group.exact_selection_rate / reference.exact_selection_rate
    if either_way and ratio > 1:  # Only a small group can be above the highest rate.
        ratio = 1 / ratio
    limit = Fraction(str(bound))
    whole = group.is_plain and reference.is_plain
    return (ratio if whole else round(ratio, _DECIMALS)) < limit


def _beyond(value: float, bound: float, metric: Comparison) -> bool:
    if metric.kind == "ratio":
        return round(1 / value if value > 1 else value, _DECIMALS) < bound
    return round(abs(value), _DECIMALS) > bound


def _comparisons(grouping: Grouping, small: bool, small_groups: int, picked: bool) -> int:
    """A reference picked from the data could have been any group, so every pair counts."""
    groups = len(grouping.groups)
    if not grouping.is_intersection:
        if small:
            return small_groups
        groups -= small_groups
    return comb(groups, 2) if picked else groups - 1


def _unjudged(grouping: Grouping, rule: Rule, group: Counts | None, reason: str) -> Unjudged:
    # A small group's own gaps are excused; a reference that nobody can be compared with is not.
    excused = grouping.is_intersection or bool(
        group and grouping.is_small(group) and rule.name != FOUR_FIFTHS
    )
    return Unjudged(rule.name, grouping.name, group.name if group else None, reason, not excused)


def _size(finding: Finding) -> float:
    if is_ratio(finding.rule):
        return 1 - (1 / finding.value if finding.value > 1 else finding.value)
    return abs(finding.value)
