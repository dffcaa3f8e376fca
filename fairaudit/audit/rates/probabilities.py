"""What an audit adds for groups that are known only as probabilities."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeGuard

from msgspec import structs

from fairaudit.audit.gaps import confirming_p
from fairaudit.estimate import intervals
from fairaudit.estimate.catalog import PairMetric
from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.significance import equal_rates_mid_p, equal_rates_p
from fairaudit.estimate.sums import ASSIGNED_ABOVE
from fairaudit.gate.comparison import Contrast
from fairaudit.people.groupings import Grouping
from fairaudit.results.audit import Estimate
from fairaudit.wording import CHECK, listing

if TYPE_CHECKING:
    from fairaudit.estimate.probabilities import EstimatedCounts

_NOBODY_ASSIGNED = Estimate.undefined(f"nobody's probability is above {ASSIGNED_ABOVE:g}")
_NO_RATIO = Estimate.undefined("one of the two rates is undefined, or the reference's is 0")


def _is_estimated(group: Counts | None) -> TypeGuard["EstimatedCounts"]:
    """Unlike isinstance, it imports no numpy."""
    return bool(group and group.is_estimated)


def weighted_pair(group: Counts, other: Counts) -> tuple[Proportion, Proportion]:
    """Two estimated groups' weighted selection rates, sized for a test of their difference."""
    assert _is_estimated(group)
    assert _is_estimated(other)
    return group.weighted_pair(other)


def other_estimates(group: Counts, reference: Counts | None) -> dict[str, Estimate]:
    """The weighted and threshold rates and their ratios. Empty for a recorded group."""
    if not _is_estimated(group):
        return {}
    weighted, assigned = group.weighted_rate, group.threshold_rate
    estimates = {
        "weighted_rate": Estimate(weighted.value, *intervals.wilson(weighted)),
        "threshold_rate": _NOBODY_ASSIGNED if assigned is None else Estimate(assigned, None, None),
    }
    if _is_estimated(reference) and reference is not group:
        estimates["weighted_impact_ratio"] = estimates["threshold_impact_ratio"] = _NO_RATIO
        ours, theirs = group.weighted_pair(reference)
        if theirs.value:
            ends, p_value = intervals.koopman(ours, theirs), equal_rates_p(ours, theirs)
            estimates["weighted_impact_ratio"] = Estimate(ours.value / theirs.value, *ends, p_value)
        if assigned is not None and reference.threshold_rate:
            ratio = assigned / reference.threshold_rate
            estimates["threshold_impact_ratio"] = Estimate(ratio, None, None)
    return estimates


def confirmed(contrast: Contrast, metric: PairMetric, group: Counts, other: Counts) -> Contrast:
    """A contrast of two estimated groups, with the p-values of `confirming_p`."""
    if metric.needs_labels:  # Weighted error rates differ wherever base rates do.
        return contrast
    ours, theirs = weighted_pair(group, other)
    apart = group.rate("selection_rate").value - other.rate("selection_rate").value
    kind = (ours.value - theirs.value) * apart > 0, contrast.family == "major"
    p_value = confirming_p(contrast.estimate.p_value or 0, equal_rates_p(ours, theirs), *kind)
    mid_p = confirming_p(contrast.mid_p or 0, equal_rates_mid_p(ours, theirs), *kind)
    return contrast._replace(
        estimate=structs.replace(contrast.estimate, p_value=p_value), mid_p=mid_p
    )


def estimate_notes(grouping: Grouping) -> Iterator[str]:
    """On linear estimates that had to be brought back to 0 or 1."""
    outside = [
        group
        for group in grouping.groups
        if _is_estimated(group) and not -1e-6 < group.unbounded_rate < 1 + 1e-6
    ]
    if outside:
        matters = any(group in grouping.majors for group in outside)
        yield (
            f"{CHECK if matters else ''}The linear estimate for {grouping.name} "
            f"{listing(group.name for group in outside)} fell outside 0% to 100%, and stands at "
            "the nearer end. Chance does that to a rare group, and so do probabilities that are "
            "not calibrated."
        )
