"""Each group's scores: their distribution, their calibration and the gap in their means."""

from collections import defaultdict
from functools import reduce
from math import sqrt
from operator import add

from fairaudit.estimate.calibration import ScoreTally, SharedBins, merged
from fairaudit.estimate.disclosure import shown_mean
from fairaudit.estimate.intervals import Z_95
from fairaudit.estimate.rates import Counts, share_of
from fairaudit.estimate.significance import normal_p
from fairaudit.people.groupings import Grouping, group_key
from fairaudit.people.table import CountTable, ScoreCells
from fairaudit.results.audit import Calibration, Estimate, Scores

MEAN_DIFFERENCE = "standardized_mean_difference"

GroupKey = tuple[int, ...]


class GroupScores:
    def __init__(self, grouping: Grouping, table: CountTable, higher_is_favorable: bool) -> None:
        self._grouping, self._sign = grouping, 1 if higher_is_favorable else -1
        self.bins, self._buckets = self._split(table.scores)
        self._labelled_bins, self._labelled = self._split(table.labelled_scores)

    def calibration(self, key: GroupKey) -> Calibration | None:
        return (
            self._labelled_bins.calibration(self._labelled[key]) if key in self._labelled else None
        )

    def summary(self, key: GroupKey) -> Scores | None:
        if key not in self._buckets:
            return None
        tally = reduce(add, self._buckets[key].values())
        mean, variance, _ = _moments(tally)
        mean = shown_mean(mean, tally.everyone.people)
        return Scores(mean, sqrt(variance), self.bins.shares(self._buckets[key]))

    def difference(self, groups: list[Counts], reference: Counts) -> Estimate:
        """Cohen's d, over the two sides' pooled deviation. Below 0 the group is worse off."""
        sides = [
            [
                t
                for member in side
                for t in self._buckets.get(self._grouping.key_of[member], {}).values()
            ]
            for side in (groups, [reference])
        ]
        if not all(sides):
            return Estimate.undefined("one side has no scores")
        (mean, variance, n), (other_mean, other_variance, m) = (
            _moments(reduce(add, s)) for s in sides
        )
        squares = (n - 1) * variance + (m - 1) * other_variance
        if squares <= 0 or n + m <= 2 + 1e-9:
            return Estimate.undefined("the scores do not vary within the groups")
        pooled = squares / (n + m - 2)
        value = self._sign * (mean - other_mean) / sqrt(pooled)
        # A lone person has no variance of their own, and takes the pooled one.
        error = sqrt(
            sum(
                (v if size > 1.5 else pooled) / size
                for v, size in ((variance, n), (other_variance, m))
            )
            / pooled
        )
        reach = Z_95 * sqrt(error**2 + value**2 / (2 * (n + m)))
        return Estimate(value, value - reach, value + reach, normal_p(value / error))

    def _split(self, cells: ScoreCells) -> tuple[SharedBins, dict[GroupKey, dict[int, ScoreTally]]]:
        by_group: dict[GroupKey, list[tuple[int, ScoreTally]]] = defaultdict(list)
        for (groups, bucket), tally in cells.items():
            by_group[group_key(groups, self._grouping.places)].append((bucket, tally))
        bins = SharedBins(((bucket, tally) for (_, bucket), tally in cells.items()), self._sign > 0)
        return bins, {key: merged(buckets) for key, buckets in by_group.items()}


def _moments(tally: ScoreTally) -> tuple[float, float, float]:
    """The mean, the sample variance and the effective size."""
    weight, size = tally.everyone.weight, share_of(tally.everyone, tally.everyone).size
    mean = tally.weighted_score / weight
    if tally.lowest == tally.highest or size <= 1 + 1e-9:
        return mean, 0.0, size
    return mean, max(tally.weighted_square / weight - mean * mean, 0.0) * size / (size - 1), size
