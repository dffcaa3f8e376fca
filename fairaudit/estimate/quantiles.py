"""Weighted quantiles from a histogram, exact wherever its bucket holds one distinct value."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from math import hypot, pi, sqrt
from typing import NamedTuple

from fairaudit.estimate.intervals import Z_95
from fairaudit.estimate.means import Moments, estimate, gap_error
from fairaudit.estimate.significance import normal_p
from fairaudit.results.audit import Estimate

# With fewer people, the ranks that bound a median are the lowest and highest amounts themselves.
_FEWEST_FOR_RANKS = 12


class Bucket(NamedTuple):
    """Amounts that lie close together. No other bucket's lie between its ends."""

    low: float
    high: float
    weight: float


class Distribution:
    """A group's amounts, in rising order."""

    def __init__(self, buckets: Iterable[Bucket]) -> None:
        """Buckets that overlap, as those of several groups do, are joined."""
        self.buckets: list[Bucket] = []
        for bucket in sorted(buckets):
            if self.buckets and bucket.low <= self.buckets[-1].high:
                low, high, weight = self.buckets.pop()
                bucket = Bucket(low, max(high, bucket.high), weight + bucket.weight)
            self.buckets.append(bucket)
        self._ends = list(accumulate(bucket.weight for bucket in self.buckets))
        self.weight = self._ends[-1] if self._ends else 0.0

    def places_at(self, share: float) -> tuple[int, int]:
        """The buckets just before and after this share of the weight. They are usually one."""
        slack, last = 1e-11 * self.weight, len(self.buckets) - 1  # Sums carry rounding error.
        before, after = (bisect_left(self._ends, share * self.weight + s) for s in (-slack, slack))
        return min(before, last), min(after, last)

    def quantile(self, share: float) -> float:
        """At a share that falls between two amounts, it is halfway between them."""
        values = []
        for index in self.places_at(share):
            low, high, weight = self.buckets[index]
            beyond = (self._ends[index] - share * self.weight) / weight
            values.append(high - (high - low) * min(max(beyond, 0), 1))
        return values[0] / 2 + values[1] / 2

    def weight_below(self, value: float, tied_share: float = 0) -> float:
        """The weight under a value, and a share of the weight exactly on it."""
        index = bisect_left(self.buckets, value, key=lambda bucket: bucket.high)
        below = self._ends[index - 1] if index else 0.0
        if index == len(self.buckets) or value < self.buckets[index].low:
            return below
        low, high, weight = self.buckets[index]
        return below + weight * (tied_share if low == high else (value - low) / (high - low))


def median_difference(
    group: Distribution, reference: Distribution, moments: tuple[Moments, Moments]
) -> Estimate:
    """Each median's interval comes from ranks, and MOVER joins the two."""
    gap = group.quantile(0.5) - reference.quantile(0.5)
    if min(side.size for side in moments) < _FEWEST_FOR_RANKS:
        # For normal amounts, a median's variance is that of the mean times pi / 2.
        return estimate(gap, gap_error(*moments).times(sqrt(pi / 2)))
    ours, theirs = _reaches(group, moments[0].size), _reaches(reference, moments[1].size)
    below, above = hypot(ours[0], theirs[1]), hypot(ours[1], theirs[0])
    toward_zero = below if gap > 0 else above
    p_value = normal_p(Z_95 * gap / toward_zero) if toward_zero else float(not gap)
    return Estimate(gap, gap - below, gap + above, p_value)


def _reaches(distribution: Distribution, size: float) -> tuple[float, float]:
    """How far the median's 95% interval goes below and above it."""
    median, reach = distribution.quantile(0.5), Z_95 / 2 / sqrt(size) + 0.25 / size
    return median - distribution.quantile(0.5 - reach), distribution.quantile(0.5 + reach) - median
