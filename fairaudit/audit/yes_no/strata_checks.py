"""What strata add to the gate: each pair's common gap, and each stratum's own comparisons."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from math import inf

from msgspec import structs

from fairaudit.audit.yes_no.each_stratum import each_stratum_checks
from fairaudit.audit.yes_no.phrases import who
from fairaudit.audit.yes_no.rate_checks import hypothesis, lineup, rate_obstacle
from fairaudit.audit.yes_no.slices import Parts, Sides, fourfolds, sides_of
from fairaudit.estimate import mantel_haenszel
from fairaudit.estimate.catalog import ADVERSE, FOUR_FIFTHS, PairMetric, metric_of
from fairaudit.estimate.counts import Counts
from fairaudit.estimate.estimated_counts import EstimatedCounts
from fairaudit.estimate.mantel_haenszel import Fourfold
from fairaudit.estimate.significance import chi_squared_p
from fairaudit.gate.comparison import GroupComparison, restricted
from fairaudit.gate.rules import is_beyond
from fairaudit.people.groupings import Grouping
from fairaudit.results.audit import Estimate, Rule
from fairaudit.wording import percent, spoken


def strata_checks(
    grouping: Grouping, parts: Parts, rules: list[Rule], labelled: bool, columns: Sequence[str]
) -> Iterator[GroupComparison]:
    """For one attribute, split into `parts` by the `columns`."""
    if len(parts) < 2 or not grouping.best_major:  # A lone stratum is the whole.
        return
    title = " & ".join(columns)

    @cache  # Every rule reads the same tables.
    def tables_of(group: Counts, other: Counts) -> list[Fourfold]:
        return fourfolds(sides_of(grouping, parts, group, other), group, other)

    judged = {name: part for name, part in parts.items() if not rate_obstacle(part)}
    for rule in rules:
        metric = metric_of(rule.name)
        if not isinstance(metric, PairMetric):
            continue  # An index has no test, and in strata only a test counts.
        if not metric.needs_labels:
            common = _common_checks(grouping, parts, rule, metric, tables_of)
            yield from restricted(common, "strata", f"each {title}", f"Within each {title}")
        if labelled or not metric.needs_labels:
            yield from each_stratum_checks(grouping, judged, rule, metric, title)


def _common_checks(
    grouping: Grouping,
    parts: Parts,
    rule: Rule,
    metric: PairMetric,
    tables_of: Callable[[Counts, Counts], list[Fourfold]],
) -> Iterator[GroupComparison]:
    """Within strata any major group may lead, so each group meets them all, in both directions."""
    groups = lineup(grouping, rule)
    minors = [group for group in groups.groups if group not in groups.majors]
    pairs = [*combinations(groups.majors, 2), *((g, m) for g in minors for m in groups.majors)]
    if groups.is_named:
        pairs = [(g, groups.reference) for g in groups.groups if g is not groups.reference]
    for group, other in pairs:
        tables = tables_of(group, other)
        # Strata are often tiny, and the corrected statistic keeps the test honest there.
        statistic = mantel_haenszel.cmh(tables, corrected=True)
        if statistic is None:
            continue
        family, ours, theirs = groups.family(group, other), group, other
        if not groups.is_named and mantel_haenszel.common_difference(tables) > 0:
            ours, theirs = other, group
            tables = [Fourfold(c, d, a, b) for a, b, c, d in tables]
        p_value = chi_squared_p(statistic, 1)
        if grouping.is_estimated:
            p_value = max(p_value, _weighted_p(sides_of(grouping, parts, ours, theirs), tables))
        estimate = structs.replace(_common(metric, tables), p_value=p_value)
        value = inf if estimate.value is None else estimate.value
        yield GroupComparison(
            rule,
            grouping.words.name,
            grouping.name,
            ours.name,
            theirs.name,
            value,
            estimate,
            harm=_harm(grouping, metric, ours, theirs, value) if is_beyond(rule, value) else "",
            family=family,
            hypothesis=hypothesis(metric),
            people=grouping.people,
            detail=f"The common {'ratio' if rule.name == FOUR_FIFTHS else spoken(rule.name)}",
        )


def _weighted_p(strata: Sides, linear: list[Fourfold]) -> float:
    """For groups known only as probabilities, the weighted rates must show the same gap."""
    tables = [
        Fourfold.of(*ours.weighted_pair(theirs, "selection_rate"))
        for ours, theirs in strata.values()
        if isinstance(ours, EstimatedCounts) and isinstance(theirs, EstimatedCounts)
    ]
    weighted, unweighted = map(mantel_haenszel.common_difference, (tables, linear))
    statistic = mantel_haenszel.cmh(tables, corrected=True)
    return chi_squared_p(statistic, 1) if statistic and weighted * unweighted > 0 else 1.0


def _common(metric: PairMetric, tables: list[Fourfold]) -> Estimate:
    if metric.kind == "difference":
        return Estimate(mantel_haenszel.common_difference(tables), None, None)
    if metric.rates == ADVERSE:
        tables = [Fourfold(b, a, d, c) for a, b, c, d in tables]
    return mantel_haenszel.common_ratio(tables)


def _harm(grouping: Grouping, metric: PairMetric, group: Counts, other: Counts, gap: float) -> str:
    words = grouping.words
    verb = words.unfavorable if metric.rates == ADVERSE else words.favorable
    if metric.kind == "difference":
        much = f"{100 * abs(gap):.1f} points {'less' if gap < 0 else 'more'} often than"
    elif gap < 1:
        much = f"{percent(1 - gap)} less often than"
    else:
        much = "more often than" if gap == inf else f"{gap:,.1f} times as often as"
    return f"People {who(grouping, group)} {verb} {much} those {who(grouping, other)}"
