"""What an audit adds for groups that are known only as probabilities."""

from collections.abc import Iterator

from msgspec import structs

from fairaudit.estimate import intervals
from fairaudit.estimate.catalog import PairMetric
from fairaudit.estimate.counts import Counts
from fairaudit.estimate.estimated_counts import EstimatedCounts
from fairaudit.estimate.significance import equal_rates_mid_p, equal_rates_p
from fairaudit.estimate.unmixing import THRESHOLD
from fairaudit.gate.comparison import GroupComparison
from fairaudit.people.groupings import SMALL_ROWS, Grouping, major_groups
from fairaudit.results.audit import Estimate
from fairaudit.wording import CHECK, counted, listing, quoted

# Surname and ZIP code are worth a third of a major group's people or more. Under this share, a
# group is small for want of information and not of people, and a pass would mean nothing.
_LEAST_KEPT = 0.1
_NOBODY_ASSIGNED = Estimate.undefined(f"nobody's probability is above {THRESHOLD:g}")
_NO_RATIO = Estimate.undefined("one of the two rates is undefined, or the reference's is 0")


def other_estimates(group: Counts, reference: Counts | None) -> dict[str, Estimate]:
    """The weighted and threshold rates and their ratios. Empty for a recorded group."""
    if not isinstance(group, EstimatedCounts):
        return {}
    weighted, assigned = group.weighted_rate, group.threshold_rate
    found = {
        "weighted_rate": Estimate(weighted.value, *intervals.wilson(weighted)),
        "threshold_rate": _NOBODY_ASSIGNED if assigned is None else Estimate(assigned, None, None),
    }
    if isinstance(reference, EstimatedCounts) and reference is not group:
        found["weighted_impact_ratio"] = found["threshold_impact_ratio"] = _NO_RATIO
        ours, theirs = group.weighted_pair(reference, "selection_rate")
        if theirs.value:
            ends, p_value = intervals.koopman(ours, theirs), equal_rates_p(ours, theirs)
            found["weighted_impact_ratio"] = Estimate(ours.value / theirs.value, *ends, p_value)
        if assigned is not None and reference.threshold_rate:
            ratio = assigned / reference.threshold_rate
            found["threshold_impact_ratio"] = Estimate(ratio, None, None)
    return found


def confirmed(
    record: GroupComparison, metric: PairMetric, group: Counts, reference: Counts
) -> GroupComparison:
    """The comparison, with the weighted estimate's test that the gap has the linear one's sign.

    That test needs no calibration. But a rare group's weighted rate is mostly other people's, so
    outside two major groups the linear estimate must be beyond chance too.
    """
    if not (isinstance(group, EstimatedCounts) and isinstance(reference, EstimatedCounts)):
        return record
    if metric.needs_labels:  # Weighted error rates differ wherever base rates do.
        return record
    [rate] = metric.rates
    ours, theirs = group.weighted_pair(reference, rate)
    p_value = mid_p = 1.0
    if (ours.value - theirs.value) * (group.rate(rate).value - reference.rate(rate).value) > 0:
        p_value, mid_p = equal_rates_p(ours, theirs), equal_rates_mid_p(ours, theirs)
    if record.family != "major":
        p_value = max(p_value, record.estimate.p_value or 0)
        mid_p = max(mid_p, record.mid_p or 0)
    estimate = structs.replace(record.estimate, p_value=p_value)
    return record._replace(estimate=estimate, mid_p=mid_p)


def uninformative(grouping: Grouping) -> str | None:
    """Why the probabilities cannot carry a verdict on this attribute, if they cannot."""
    advice = "Use more rows, sharper probabilities, or fewer groups with merge"
    if grouping.inseparable:
        return f"the probabilities cannot tell {listing(grouping.inseparable)} apart. {advice}"
    if grouping.is_intersection or not grouping.is_estimated:
        return None
    for group in major_groups(grouping.groups, lambda group: group.people):
        if group.effective_people < min(SMALL_ROWS, _LEAST_KEPT * group.people):
            worth = counted(group.effective_people, "person", "people")
            return (
                f"the probabilities say only as much about {quoted(group.name)} as {worth} of "
                f"recorded group would. {advice}"
            )
    return None


def estimate_notes(grouping: Grouping) -> Iterator[str]:
    """On linear estimates that had to be brought back to 0 or 1."""
    outside = [
        group
        for group in grouping.groups
        if isinstance(group, EstimatedCounts) and not -1e-6 < group.unbounded_rate < 1 + 1e-6
    ]
    if outside:
        matters = any(group in grouping.majors for group in outside)
        yield (
            f"{CHECK if matters else ''}The linear estimate for {grouping.name} "
            f"{listing(group.name for group in outside)} fell outside 0% to 100%, and stands at "
            "the nearer end. Chance does that to a rare group, and so do probabilities that are "
            "not calibrated."
        )
