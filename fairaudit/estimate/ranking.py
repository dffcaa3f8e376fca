"""Variances for rankings, where one group gains a place only if another loses it."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from math import fsum, sqrt
from typing import Any, NamedTuple

from msgspec import Struct

from fairaudit.estimate.counts import Tally
from fairaudit.estimate.intervals import Z_95, Proportion, on_log_scale
from fairaudit.estimate.significance import normal_p
from fairaudit.results.audit import Estimate


class Mean(NamedTuple):
    """The weighted mean of a gain, such as exposure or a top place, over some cells of a table."""

    cells: Collection[Hashable]
    weight: float
    value: float


class ClusterSums(Struct, frozen=True):
    """For each pair of cells, cross-products of clusters' weights and gains."""

    products: Mapping[Any, Mapping[Any, Any]]

    def covariance(self, first: Mean, second: Mean) -> float:
        """The linearised (sandwich) covariance of two means."""
        total = fsum(
            own.gains
            - second.value * own.gain_by_weight
            - first.value * self.products[other][cell].gain_by_weight
            + first.value * second.value * own.weights
            for cell in first.cells
            for other, own in self.products[cell].items()
            if other in second.cells
        )
        return total / (first.weight * second.weight)

    def clusters(self, mean: Mean) -> float:
        """Kish's effective number of them."""
        rows = (self.products[cell] for cell in mean.cells)
        squares = fsum(own.weights for row in rows for c, own in row.items() if c in mean.cells)
        return mean.weight**2 / squares

    def allowance(self, mean: Mean) -> float:
        return few_clusters_allowance(self.clusters(mean))


def few_clusters_allowance(clusters: float) -> float:
    """What a variance from K clusters is multiplied by, so that the normal curve can serve.

    It is close to K / (K - 1) times the square of Student's 97.5% point over the normal's.
    """
    clusters = max(clusters, 2)
    return (clusters + 3) / (clusters - 1)


class TopPlaces(Struct, frozen=True):
    """What a top k's tallies need to know of the whole table."""

    by_query: ClusterSums
    weights: Mapping[Hashable, tuple[float, float]]  # By cell: in the top k, and in all.
    rivals: list[frozenset[Hashable]]  # The cells of everyone, and of each major group.
    people_of: Mapping[Hashable, tuple[Hashable, Hashable]]  # By cell: its groups and its label.

    def mean(self, cells: Collection[Hashable]) -> Mean:
        weight = fsum(self.weights[cell][1] for cell in cells)
        return Mean(cells, weight, fsum(self.weights[cell][0] for cell in cells) / weight)

    def variance(self, cells: frozenset[Hashable]) -> float:
        """Of the top-k rate in these cells, with its share of the covariance with other groups.

        Intervals for two groups add their variances, as if they were independent. Here a query that
        favors one holds the other back, so each takes on the covariance with its closest rival.
        """
        ours = self.mean(cells)
        groups, labels = map(set, zip(*(self.people_of[cell] for cell in cells), strict=True))
        opposition = 0.0
        for rival in self.rivals:
            others = {
                cell
                for cell in rival
                if self.people_of[cell][0] not in groups and self.people_of[cell][1] in labels
            }
            if others:
                opposition = max(opposition, -self.by_query.covariance(ours, self.mean(others)))
        return (self.by_query.covariance(ours, ours) + opposition) * self.by_query.allowance(ours)


class RankedTally(Tally, frozen=True):
    """Rows that are in a top k, or outside it, with the cells of the ranking that they are from."""

    inside: frozenset[Hashable] = frozenset()
    outside: frozenset[Hashable] = frozenset()
    table: TopPlaces | None = None

    def __add__(self, other: Tally) -> "RankedTally":
        plain, inside, outside = Tally.__add__(self, other), self.inside, self.outside
        if isinstance(other, RankedTally):
            inside, outside = inside | other.inside, outside | other.outside
        sums = plain.people, plain.weight, plain.weight_squared, plain.clusters
        return RankedTally(*sums, inside=inside, outside=outside, table=self.table)

    __radd__ = __add__

    def share_of(self, whole: Tally) -> Proportion:
        """Clustering by query never makes a rate surer than independent rows would."""
        rate, size = Tally.share_of(self, whole)
        assert isinstance(whole, RankedTally)
        assert self.table
        if whole.inside == whole.outside and not (self.inside and self.outside) and 0 < rate < 1:
            variance = self.table.variance(whole.inside)
            if variance > 0:
                size = min(size, rate * (1 - rate) / variance)
        return Proportion(rate, max(size, 1))


def exposure_ratio(
    group: Mean,
    reference: Mean,
    independent: tuple[float, float],
    clusterings: Iterable[ClusterSums],
    factor: float = 1,
) -> Estimate:
    """One mean exposure, times `factor`, over another. The interval is the delta method's.

    `independent` holds each mean's variance if rows were independent. The widest variance counts.
    """
    pair = group, reference
    variances = [(*independent, 0.0)]
    for own in clusterings:
        ours, theirs = (own.covariance(mean, mean) * own.allowance(mean) for mean in pair)
        both = own.covariance(group, reference) * min(map(own.allowance, pair))
        variances.append((ours, theirs, both))

    def error(a: float, b: float) -> float:
        """Of a times the group's mean, less b times the reference's."""
        return sqrt(max(a * a * v + b * b * w - 2 * a * b * both for v, w, both in variances))

    spread, ratio = error(factor, 1), factor * group.value / reference.value
    p_value = normal_p((ratio - 1) * reference.value / spread) if spread else 1.0
    if not ratio:
        return Estimate(0.0, 0.0, Z_95 * spread / reference.value, p_value)
    ends = on_log_scale(ratio, error(1 / group.value, 1 / reference.value))
    return Estimate(ratio, *ends, p_value)
