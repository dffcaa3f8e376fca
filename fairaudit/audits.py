"""Every metric of a grouping, per group and pooled."""

from collections import defaultdict

from fairaudit.data.table import UNKNOWN, CountTable
from fairaudit.groupings import Grouping, group_key
from fairaudit.metrics.calibration import ScoreTally, SharedBins, merged
from fairaudit.metrics.catalog import IMPACT_RATIO, METRICS, Comparison
from fairaudit.metrics.counts import RATES, SELECTED, Counts
from fairaudit.result.audit import Audit, Calibration, Estimate, Group

NO_LABELS = Estimate.undefined("it needs true outcomes, and the spec names no label")
_NO_REFERENCE = Estimate.undefined("no group is large enough to be the reference")
_NO_OTHERS = Estimate.undefined("there are not two groups to compare")


def audit(grouping: Grouping, table: CountTable, higher_is_favorable: bool = True) -> Audit:
    labelled = grouping.outcome == "prediction" and "label" in table.outcomes
    reference, gate_reference = grouping.reference, grouping.gate_reference
    calibrations = {}
    if table.scores and grouping.outcome == table.outcomes[0]:
        calibrations = _calibrations(grouping, table, higher_is_favorable)

    def describe(key: tuple[int, ...], counts: Counts) -> Group:
        known = counts is not grouping.unknown
        metrics = {}
        if known and reference and counts is not reference:
            metrics = _metrics(counts, reference, [counts, reference], labelled)
        if known:
            metrics["impact_ratio"] = _impact_ratio(counts, gate_reference)
        favorable = round(counts.total(SELECTED).people, 9)
        return Group(
            name=counts.name,
            role="reference" if counts is reference else "compared" if known else "unknown",
            small=grouping.is_small(counts),
            n=counts.people,
            favorable=int(favorable) if favorable == int(favorable) else favorable,
            rate=counts.rate("selection_rate").value,
            impact_ratio=metrics["impact_ratio"].value if known else None,
            rates={n: counts.rate_estimate(n) for n in (RATES if labelled else ["selection_rate"])},
            metrics=metrics,
            calibration=calibrations.get(key),
        )

    groups = [describe(key, counts) for key, counts in grouping.by_key.items()]
    if grouping.unknown:
        groups.append(describe((UNKNOWN,), grouping.unknown))
    return Audit(
        attribute=grouping.name,
        attributes=[attribute.name for attribute in grouping.attributes],
        outcome=grouping.outcome,
        reference=reference.name if reference else None,
        gate_reference=gate_reference.name if gate_reference else None,
        outside=grouping.outside,
        metrics=_pooled(grouping, labelled),
        groups=groups,
    )


def _pooled(grouping: Grouping, labelled: bool) -> dict[str, Estimate]:
    reference = grouping.reference
    names = [
        n for n, m in METRICS.items() if grouping.outcome == "prediction" or not m.needs_labels
    ]
    others = [group for group in grouping.groups if group is not reference]
    if not reference or not others:
        return dict.fromkeys(names, _NO_OTHERS if len(grouping.groups) < 2 else _NO_REFERENCE)
    rest = others[0] if len(others) == 1 else Counts.pooled("the pooled group", others)
    computed = _metrics(rest, reference, grouping.groups, labelled)
    return {name: computed.get(name, NO_LABELS) for name in names}


def _metrics(
    group: Counts, reference: Counts, everyone: list[Counts], labelled: bool
) -> dict[str, Estimate]:
    return {
        name: metric.estimate(group, reference)
        if isinstance(metric, Comparison)
        else metric.estimate(everyone)
        for name, metric in METRICS.items()
        if labelled or not metric.needs_labels
    }


def _impact_ratio(group: Counts, reference: Counts | None) -> Estimate:
    if reference is None:
        return _NO_REFERENCE
    if group is reference and group.exact_selection_rate:
        return Estimate(1.0, None, None)
    return IMPACT_RATIO.estimate(group, reference)


def _calibrations(
    grouping: Grouping, table: CountTable, higher_is_favorable: bool
) -> dict[tuple[int, ...], Calibration]:
    bins = SharedBins(((b, tally) for (_, b), tally in table.scores.items()), higher_is_favorable)
    by_group: dict[tuple[int, ...], list[tuple[int, ScoreTally]]] = defaultdict(list)
    for (groups, bucket), tally in table.scores.items():
        by_group[group_key(groups, grouping.places)].append((bucket, tally))
    return {key: bins.calibration(merged(buckets)) for key, buckets in by_group.items()}
