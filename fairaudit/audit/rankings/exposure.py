"""Exposure, percentiles and NDKL: how a ranking treats each group over whole lists."""

from collections.abc import Iterator
from functools import cached_property
from math import fsum, sqrt

from msgspec import structs

from fairaudit.audit.groups import bare_audit, bare_group
from fairaudit.audit.pairs import Lineup
from fairaudit.audit.rankings.list_lengths import EQUAL_LENGTHS, ListLengths
from fairaudit.audit.yes_no.phrases import who
from fairaudit.estimate.catalog import ADJUSTED_RATIO, EXPOSURE_RATIO, PERCENTILE_RATIO
from fairaudit.estimate.counts import Counts
from fairaudit.estimate.intervals import Z_95
from fairaudit.estimate.ranking import ClusterSums, Mean, exposure_ratio, few_clusters_allowance
from fairaudit.gate.comparison import GroupComparison
from fairaudit.people.groupings import Grouping
from fairaudit.people.rankings import Divergences, RankedCell, RankSums
from fairaudit.results.audit import Audit, Estimate, Group, Rule
from fairaudit.wording import percent

NAME = "exposure"


class ExposureAudit:
    """What one attribute's groups gain from their places. A top k's `grouping` says who they are.

    `metric` says whether the gain is exposure or the percentile, whose test is one of ranks.
    """

    def __init__(self, grouping: Grouping, sums: RankSums, metric: str) -> None:
        self._grouping, self._sums, self._metric = grouping, sums, metric
        self._gain = gain = sums.exposure if metric == EXPOSURE_RATIO else sums.percentile
        self._persons = ClusterSums(gain.by_person) if gain.by_person else None
        self._clusterings = [ClusterSums(gain.by_query), *filter(None, [self._persons])]
        self._lengths = ListLengths(grouping, sums, gain)
        self._cells = self._lengths.cells
        self._means = {group: self._mean(cells) for group, cells in self._cells.items()}
        self._best = max(
            grouping.majors, key=lambda own: (self._means[own].value, own.people), default=None
        )
        self._named = grouping.usable_privileged if grouping.gate_on_privileged else None
        self._gate_reference = self._named or max(
            grouping.majors, key=lambda own: (self._adjusted(own), own.people), default=None
        )

    def audit(self) -> Audit:
        """With the figures of both gains, against one reference."""
        grouping = self._grouping
        reference, gate_reference = grouping.privileged or self._best, self._gate_reference
        percentiles = ExposureAudit(grouping, self._sums, PERCENTILE_RATIO)

        def describe(group: Counts, against: Counts | None) -> Group:
            metrics = self._metrics(group, against) | percentiles._metrics(group, against)
            if against and gate_reference and self._lengths.matter:
                metrics[ADJUSTED_RATIO] = self._ratio(group, gate_reference, adjusted=True)
            return structs.replace(bare_group(grouping, group, against), metrics=metrics)

        groups = [describe(own, reference) for own in grouping.groups]
        if grouping.unknown:
            groups.append(describe(grouping.unknown, None))
        return structs.replace(
            bare_audit(grouping, groups, reference, gate_reference),
            metrics={"ndkl": _ndkl(self._sums.divergences[grouping.places])},
            name=NAME,
            kind="exposure",
        )

    def checks(self, rule: Rule) -> Iterator[GroupComparison]:
        """With no reference there are none, and the top k says why."""
        grouping, reference = self._grouping, self._gate_reference
        if not reference or not self._means[reference].value:
            return
        lineup = Lineup(
            grouping.groups,
            grouping.majors,
            reference,
            is_named=self._named is not None,
            is_intersection=grouping.is_intersection,
            pools=list(grouping.pools),
            minors_meet_all=False,
        )
        # Exposure has a long upper tail, so a few lucky people are never the yardstick.
        for group, _, family, tests, primary in lineup.pairs(rivals=lambda _: []):
            ratio = self._ratio(group, reference, adjusted=True)
            assert ratio.value is not None
            ours, theirs = self._adjusted(group), self._adjusted(reference)
            where = f" {EQUAL_LENGTHS}" if self._lengths.matter else ""
            harm = (
                f"People {who(grouping, group)} get {percent(1 - ratio.value)} less exposure"
                f"{where} than those {who(grouping, reference)} ({ours:.3f} against {theirs:.3f})"
            )
            if self._metric == PERCENTILE_RATIO:
                harm = (
                    f"People {who(grouping, group)} are on average ahead of {percent(ours)} of "
                    f"their list, and those {who(grouping, reference)} of {percent(theirs)}, so "
                    "their exposure is lower"
                )
            yield GroupComparison(
                rule,
                NAME,
                grouping.name,
                group.name,
                reference.name,
                ratio.value,
                ratio,
                harm,
                family,
                tests,
                primary=primary,
                small=grouping.is_small(group),
                people=grouping.people,
            )

    def _mean(self, cells: frozenset[RankedCell]) -> Mean:
        weight = fsum(self._sums.everyone[cell].weight for cell in cells)
        gained = fsum(self._gain.gained[cell].weight for cell in cells)
        return Mean(cells, weight, gained / weight)

    def _adjusted(self, group: Counts) -> float:
        return self._means[group].value * self._lengths.factor(group)

    @cached_property
    def _row_variance(self) -> float:
        """Everyone's, because a few people who share low places show almost none of their own."""
        cells = frozenset[RankedCell]().union(*self._cells.values())
        everyone, squares = (
            self._mean(cells),
            fsum(map(self._gain.squared.__getitem__, cells)),
        )
        return max(squares / everyone.weight - everyone.value**2, 0.0)

    def _independent_variance(self, group: Counts) -> float:
        mean = self._means[group]
        squares = fsum(self._sums.everyone[cell].weight_squared for cell in self._cells[group])
        size = mean.weight**2 / squares
        if (
            self._persons
        ):  # As for rates: each counts for at most as many rows as there are persons.
            size = min(size, self._persons.clusters(mean) ** 2)
        return self._row_variance / size

    def _ratio(self, group: Counts, reference: Counts, adjusted: bool = False) -> Estimate:
        if not self._means[reference].value:
            return Estimate.undefined(f"the exposure of {reference.name} is 0")
        if group is reference:
            return Estimate(1.0, None, None)
        independent = self._independent_variance(group), self._independent_variance(reference)
        means = self._means[group], self._means[reference]
        factor = self._lengths.factor(group) / self._lengths.factor(reference) if adjusted else 1
        return exposure_ratio(*means, independent, self._clusterings, factor)

    def _metrics(self, counts: Counts, reference: Counts | None) -> dict[str, Estimate]:
        mean = self._means[counts]
        clustered = (own.covariance(mean, mean) * own.allowance(mean) for own in self._clusterings)
        reach = Z_95 * sqrt(max(self._independent_variance(counts), *clustered))
        ends = max(mean.value - reach, 0.0), min(mean.value + reach, 1.0)
        metrics = {f"mean_{self._metric.removesuffix('_ratio')}": Estimate(mean.value, *ends)}
        if reference:
            metrics[self._metric] = self._ratio(counts, reference)
        return metrics


def _ndkl(sums: Divergences) -> Estimate:
    """The mean over queries, with an interval if there are several."""
    if not sums.w:
        return Estimate.undefined("no list holds anybody of known group")
    mean = sums.wx / sums.w
    if sums.queries < 2:
        return Estimate(mean, None, None)
    spread = max(sums.wwxx - 2 * mean * sums.wwx + mean * mean * sums.ww, 0.0)
    reach = Z_95 * sqrt(spread * few_clusters_allowance(sums.w**2 / sums.ww)) / sums.w
    return Estimate(mean, max(mean - reach, 0.0), mean + reach)
