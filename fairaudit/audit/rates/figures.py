"""Every metric of a grouping, per group and pooled."""

from typing import TYPE_CHECKING

from msgspec import structs

from fairaudit.audit.rates.probabilities import other_estimates
from fairaudit.audit.rates.scores import MEAN_DIFFERENCE, GroupScores
from fairaudit.estimate.adverse_impact import adverse_impact
from fairaudit.estimate.catalog import (
    ADVERSE,
    ADVERSE_RATIO,
    HARM_RATIO,
    IMPACT_RATIO,
    METRICS,
    SCORE_METRICS,
    Index,
    PairMetric,
)
from fairaudit.estimate.rates import RATES, SELECTED, Counts
from fairaudit.people.groupings import Grouping
from fairaudit.people.table import UNKNOWN
from fairaudit.results.audit import Audit, Detail, Estimate, Group
from fairaudit.spec.model import Spec
from fairaudit.wording import spoken

if TYPE_CHECKING:
    from fairaudit.audit.rates.gaps import RateGaps

_Metrics = dict[str, PairMetric | Index]
NO_LABELS = Estimate.undefined("it needs true outcomes, and the spec names no label")
_NO_REFERENCE = Estimate.undefined("no group is large enough to be the reference")
_NO_OTHERS = Estimate.undefined("there are not two groups to compare")


def audit(gaps: "RateGaps", spec: Spec) -> Audit:
    grouping, table = gaps.grouping, gaps.question.table
    labelled = grouping.outcome == "prediction" and "label" in table.outcomes
    reference, gate_reference = grouping.reference, grouping.gate_reference
    gated = grouping.outcome == table.outcomes[0]
    every = {
        name: one.for_class(table.positive_is_favorable) if isinstance(one, PairMetric) else one
        for name, one in METRICS.items()
        if labelled or not one.needs_labels
    }
    scores = None
    if table.scores and gated and not grouping.is_estimated:
        scores = GroupScores(grouping, table, not spec.score or spec.score.higher_is_favorable)
    asked = gaps.question.scores if gated else ()
    rates = [*(RATES if labelled else ["selection_rate"]), *asked]

    records = sum(part.records for part in [*grouping.groups, grouping.unknown] if part)

    def describe(key: tuple[int, ...], counts: Counts) -> Group:
        known = counts is not grouping.unknown
        metrics = {}
        if known and reference and counts is not reference:
            metrics = _metrics(counts, reference, [counts, reference], every)
            metrics |= {
                name: metric.estimate(counts, reference)
                for name, metric in SCORE_METRICS.items()
                if metric.rates[0] in asked
            }
            if scores:
                metrics[MEAN_DIFFERENCE] = scores.difference([counts], reference)
        adverse = None
        if known:
            metrics["impact_ratio"] = impact_ratio(counts, gate_reference)
            metrics |= other_estimates(counts, gate_reference)
            metrics.pop(ADVERSE_RATIO, None)
            if gate_reference and counts is not gate_reference:
                metrics[ADVERSE_RATIO] = HARM_RATIO.estimate(counts, gate_reference)
            if (
                gated
                and not (grouping.is_intersection or grouping.is_estimated)
                and gate_reference
                and counts is not gate_reference
            ):
                adverse = adverse_impact(counts, gate_reference, metrics["impact_ratio"], records)
        favorable = round(counts.total(SELECTED).people, 9)
        if counts.is_estimated:
            favorable = round(counts.records * counts.exact_selection_rate)
        return structs.replace(
            gaps.bare_group(counts, reference),
            favorable=int(favorable) if favorable == int(favorable) else favorable,
            rate=counts.rate("selection_rate").value,
            impact_ratio=metrics["impact_ratio"].value if known else None,
            rates={n: counts.rate_estimate(n) for n in rates},
            metrics=metrics,
            calibration=scores.calibration(key) if scores else None,
            scores=scores.summary(key) if scores else None,
            adverse_impact=adverse,
        )

    groups = [describe(key, counts) for key, counts in grouping.by_key.items()]
    if grouping.unknown:
        groups.append(describe((UNKNOWN,), grouping.unknown))
    pooled = _pooled(grouping, every)
    if scores and reference:
        others = [group for group in grouping.groups if group is not reference]
        pooled[MEAN_DIFFERENCE] = scores.difference(others, reference)
    overall = {}
    if gated and spec.metrics and not (grouping.is_intersection or grouping.is_estimated):
        members = list(filter(None, [*grouping.groups, grouping.unknown]))
        keys = [key for group in members for key in grouping.keys(group)]
        everyone = gaps.with_scores(Counts.pooled("everyone", members), keys)
        overall = {name: everyone.rate_estimate(name) for name in rates}
    return structs.replace(
        gaps.bare_audit(groups, reference, gate_reference),
        metrics=pooled,
        overall=overall,
        score_bins=scores.bins.ranges if scores else [],
        wording=[grouping.words.favorable, grouping.words.unfavorable],
    )


def _pooled(grouping: Grouping, metrics: _Metrics) -> dict[str, Estimate]:
    reference = grouping.reference
    names = [
        n for n, m in METRICS.items() if grouping.outcome == "prediction" or not m.needs_labels
    ]
    others = [group for group in grouping.groups if group is not reference]
    if not reference or not others:
        return dict.fromkeys(names, _NO_OTHERS if len(grouping.groups) < 2 else _NO_REFERENCE)
    rest = others[0] if len(others) == 1 else Counts.pooled("the pooled group", others)
    computed = _metrics(rest, reference, grouping.groups, metrics)
    for name, metric in metrics.items():
        if isinstance(metric, PairMetric) and len(metric.parts) > 1:
            computed[name] = _farthest(metric, grouping.groups)
    return {name: computed.get(name, NO_LABELS) for name in names}


def _farthest(metric: PairMetric, groups: list[Counts]) -> Estimate:
    """Of the two groups that are farthest apart, which is how Fairlearn defines equalized odds."""
    known = [group for group in groups if all(map(group.has_rate, metric.rates))]
    if len(known) < 2:
        return metric.estimate(*groups[:2]) if len(groups) == 2 else _NO_OTHERS
    ends = []
    for rate in metric.rates:
        ordered = sorted((group.rate(rate).value, n) for n, group in enumerate(known))
        ends.append((known[ordered[0][1]], known[ordered[-1][1]]))
    pick = max if metric.kind == "widest" else min
    return metric.estimate(*pick(ends, key=lambda pair: metric.value(*pair)))


def _metrics(
    group: Counts, reference: Counts, everyone: list[Counts], metrics: _Metrics
) -> dict[str, Estimate]:
    return {
        name: metric.estimate(group, reference)
        if isinstance(metric, PairMetric)
        else metric.estimate(everyone)
        for name, metric in metrics.items()
    }


def impact_ratio(group: Counts, reference: Counts | None) -> Estimate:
    if reference is None:
        return _NO_REFERENCE
    if group is reference and group.exact_selection_rate:
        return Estimate(1.0, None, None)
    return IMPACT_RATIO.estimate(group, reference)


def measure_of(grouping: Grouping, metric: PairMetric) -> str:
    """What a metric compares, such as "rate of hired = yes"."""
    words = grouping.words
    if metric.needs_labels:
        return f"{spoken(metric.rates[0]) if len(metric.rates) == 1 else 'error'} of {words.name}"
    return f"rate of {words.unfavorable if metric.rates == ADVERSE else words.favorable}"


def rate_detail(grouping: Grouping, metric: PairMetric, group: Counts, other: Counts) -> Detail:
    """With the two groups' rates, unless the metric averages several."""
    if len(metric.rates) > 1:
        return Detail(measure_of(grouping, metric))
    ours, theirs = (side.rate(metric.rates[0]).value for side in (group, other))
    return Detail(measure_of(grouping, metric), ours, theirs)
