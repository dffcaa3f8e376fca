"""Gaps in an amount between groups that are known only as probabilities."""

from collections.abc import Iterable
from functools import cache

from msgspec import structs

from fairaudit.audit.amounts.amount_gaps import AmountGaps
from fairaudit.audit.estimated.adjusted import EstimatedFit
from fairaudit.estimate import means
from fairaudit.estimate.catalog import ERROR_METRICS
from fairaudit.estimate.counts import Counts, UndefinedError
from fairaudit.estimate.disclosure import FEWEST_PEOPLE
from fairaudit.estimate.estimated_counts import EstimatedCounts
from fairaudit.estimate.means import Moments, SamplingError
from fairaudit.estimate.unmixing import directions, paired
from fairaudit.estimate.vectors import Vector, dot, plus, summed
from fairaudit.people.amounts import AmountData
from fairaudit.people.distributions import Distributions
from fairaudit.people.estimated_amounts import MixtureSums, mixture_sums
from fairaudit.people.groupings import Grouping
from fairaudit.people.people_rows import Cell
from fairaudit.people.table import MIXED, EstimatedAttribute
from fairaudit.results.audit import Estimate

_NO_MEDIAN = "a median needs each person's group, and not its probability"
_FEW_ASSIGNED = Estimate.undefined(f"under {FEWEST_PEOPLE} people are very probably in the group")

# The rows of some cells, each counted (a . b) times for that cell's direction a.
_Terms = list[tuple[MixtureSums, Vector]]


class EstimatedGaps(AmountGaps):
    """A group's moments are those of recorded people who would give its linear estimate."""

    def __init__(self, data: AmountData, grouping: Grouping, distributions: Distributions) -> None:
        [(self._place, attribute)] = (
            (place, own)
            for place, own in enumerate(grouping.attributes)
            if isinstance(own, EstimatedAttribute)
        )
        self._layout, self._shares = attribute.layout, data.shares[attribute.name]
        self._mixtures = cache(self._sum_mixtures)
        super().__init__(data, grouping, distributions)
        self._fit = cache(self._fit_shares)

    def cells(self, group: Counts) -> list[Cell]:
        return super().cells(group) if group is self.grouping.unknown else []

    def moments(self, group: Counts, column: str = "amount") -> Moments:
        if not isinstance(group, EstimatedCounts):
            return super().moments(group, column)
        if not (terms := self._terms(group, column)):
            raise UndefinedError(f"the probabilities show nobody in {group.name} with a value")
        return self._moments(group, terms, column)

    def by_slice(self, group: Counts, key: str, column: str = "amount") -> dict[str, Moments]:
        assert isinstance(group, EstimatedCounts)
        names = {cell[-1] for cell in self._mixtures(column, key)}
        each = {name: self._terms(group, column, (key, name)) for name in names}
        return {name: self._moments(group, own, column) for name, own in each.items() if own}

    def median(self, group: Counts) -> float:
        if group.is_estimated:
            raise UndefinedError(_NO_MEDIAN)
        return super().median(group)

    def other_estimates(self, group: Counts, reference: Counts | None) -> dict[str, Estimate]:
        """The weighted and threshold means, and their differences from the reference's."""
        if not isinstance(group, EstimatedCounts) or not self._is_shown(group):
            return {}
        assigned = self._threshold_mean(group)
        found = {
            "weighted_mean": Estimate(self._weighted_mean(group), None, None),
            "threshold_mean": _FEW_ASSIGNED if assigned is None else Estimate(assigned, None, None),
        }
        if isinstance(reference, EstimatedCounts) and reference is not group:
            found["weighted_mean_difference"] = self._weighted_difference(group, reference)
            theirs = self._threshold_mean(reference)
            found["threshold_mean_difference"] = _FEW_ASSIGNED
            if assigned is not None and theirs is not None:
                found["threshold_mean_difference"] = Estimate(assigned - theirs, None, None)
        return found

    def best_major(self, rule: str) -> Counts | None:
        best = super().best_major(rule)
        if not (best and self.is_adjusted) or rule in ERROR_METRICS:
            return best
        gaps = {
            group: self.data.sign * (self.metric("adjusted_difference", group, best).value or 0)
            for group in self.grouping.majors
            if group is not best
        }
        return max([best, *gaps], key=lambda group: gaps.get(group, 0))

    def _fit_controls(self) -> None:
        """The fit on recorded groups does not apply."""

    def _fit_shares(self) -> EstimatedFit:
        place = self.grouping.places[self._place]
        return EstimatedFit(
            self.data.rows, self.data.fitted_column, self.controls, self._shares, place
        )

    def _adjusted_difference(self, group: Counts, reference: Counts) -> Estimate:
        self._both(group, reference)
        assert isinstance(group, EstimatedCounts)
        assert isinstance(reference, EstimatedCounts)
        freedom = min(_sample_size(group), _sample_size(reference)) - 1
        return self._fit().gap(group.parts[0].members, reference.parts[0].members, freedom)

    def base(self, group: Counts, reference: Counts) -> float:
        assert isinstance(group, EstimatedCounts)
        assert isinstance(reference, EstimatedCounts)
        return self._fit().base(group.parts[0].members, reference.parts[0].members)

    def _mean_difference(self, group: Counts, reference: Counts) -> Estimate:
        return self._confirmed(super()._mean_difference(group, reference), group, reference)

    def _mean_ratio(self, group: Counts, reference: Counts) -> Estimate:
        return self._confirmed(super()._mean_ratio(group, reference), group, reference)

    def _standardized_mean_difference(self, group: Counts, reference: Counts) -> Estimate:
        linear = super()._standardized_mean_difference(group, reference)
        return self._confirmed(linear, group, reference)

    def raw_share(self, group: Counts, reference: Counts) -> Estimate:
        return self._confirmed(super().raw_share(group, reference), group, reference)

    def _confirmed(self, linear: Estimate, group: Counts, reference: Counts) -> Estimate:
        """With the weighted estimate's test, as `rates.confirmed` has for rates."""
        if linear.p_value is None:
            return linear
        assert isinstance(group, EstimatedCounts)
        assert isinstance(reference, EstimatedCounts)
        weighted = self._weighted_difference(group, reference)
        apart = self.moments(group).offset - self.moments(reference).offset
        p_value = weighted.p_value if apart * (weighted.value or 0) > 0 else 1.0
        majors = self.grouping.majors
        if self.grouping.is_intersection or group not in majors or reference not in majors:
            p_value = max(p_value or 0, linear.p_value)
        return structs.replace(linear, p_value=p_value)

    def _sum_mixtures(self, column: str, *further: str) -> dict[Cell, MixtureSums]:
        keys = [*(self.data.rows.groups[place] for place in self.grouping.places), *further]
        return mixture_sums(self.data.rows, self._shares, column, keys)

    def _parts(
        self, group: Counts, column: str, within: tuple[str, str] | None = None
    ) -> Iterable[tuple[MixtureSums, list[int]]]:
        """The sums of each cell that holds some of the group, and the group's probabilities."""
        members: dict[Cell, list[int]] = {}
        for key in self._members[group]:
            cell = (*key[: self._place], MIXED, *key[self._place + 1 :], *(within or ())[1:])
            members.setdefault(cell, []).extend(self._layout.members[key[self._place]])
        sums = self._mixtures(column, *(within or ())[:1])
        return [(sums[cell], own) for cell, own in members.items() if cell in sums]

    def _terms(self, group: Counts, column: str, within: tuple[str, str] | None = None) -> _Terms:
        terms = []
        for sums, members in self._parts(group, column, within):
            each = directions(sums.products, self._layout.size)
            if known := [own for place in members if (own := each[place])]:
                terms.append((sums, summed(known)))
        return terms

    def _moments(self, group: EstimatedCounts, terms: _Terms, column: str) -> Moments:
        weight, mean = _weight(terms), _mean(terms)
        squares = max(sum(dot(a, sums.squares) for sums, a in terms), weight * mean**2)
        uu, spread = (own * group.covariance_allowance for own in _spread(terms, mean))
        uu = min(uu, weight**2 / min(_sample_size(group), means.FEWEST_FOR_OWN_SPREAD))
        persons = weight * group.people / group.total_weight
        return Moments(
            origin=self.data.rows.origins(column)[0],
            persons=persons,
            nonzero=persons,
            squares=squares,
            w=weight,
            s=weight * mean,
            ww=uu,
            ws=uu * mean,
            ss=uu * mean**2 + spread,
            www=0,
            wws=0,
            wss=0,
            sss=0,
        )

    def _weighted_terms(self, group: Counts) -> _Terms:
        parts = self._parts(group, "amount")
        return [(sums, self._layout.indicator(members)) for sums, members in parts]

    def _weighted_mean(self, group: Counts) -> float:
        return self.data.rows.origins("amount")[0] + _mean(self._weighted_terms(group))

    def _weighted_difference(self, group: EstimatedCounts, reference: EstimatedCounts) -> Estimate:
        """The two means share rows, so the error is that of one contrast."""
        contrast: dict[int, tuple[MixtureSums, Vector]] = {}
        for own, sign in ((group, 1), (reference, -1)):
            terms = self._weighted_terms(own)
            for sums, direction in terms:
                _, so_far = contrast.get(id(sums), (sums, [0.0] * len(direction)))
                contrast[id(sums)] = sums, plus(so_far, sign / _weight(terms), direction)
        ours, theirs = (_mean(self._weighted_terms(own)) for own in (group, reference))
        _, variance = _spread(list(contrast.values()), (ours + theirs) / 2)
        freedom = max(min(group.people, reference.people) - 1, 1)
        return means.estimate(ours - theirs, SamplingError(variance, 0, freedom))

    def _threshold_mean(self, group: EstimatedCounts) -> float | None:
        terms = self._weighted_terms(group)
        weight = sum(dot(a, sums.assigned) for sums, a in terms)
        if weight * group.people / group.total_weight < FEWEST_PEOPLE:
            return None
        total = sum(dot(a, sums.assigned_amounts) for sums, a in terms)
        return self.data.rows.origins("amount")[0] + total / weight


def _sample_size(group: Counts) -> int:
    """For degrees of freedom. Many rows show the spread of a rare group's unsure estimate."""
    return max(group.effective_people, min(group.people, means.FEWEST_FOR_OWN_SPREAD), 2)


def _weight(terms: _Terms) -> float:
    return sum(dot(paired(a, [1.0] * len(a)), sums.products) for sums, a in terms)


def _mean(terms: _Terms) -> float:
    return sum(dot(a, sums.amounts) for sums, a in terms) / _weight(terms)


def _spread(terms: _Terms, mean: float) -> tuple[float, float]:
    """Over persons, the sums of their squared weight, and of their squared weighted residual.

    Residuals are taken from one typical amount: that of the people who weigh most, kept between
    this mean and everyone's.
    """
    weights = spread = 0.0
    for sums, direction in terms:
        uu, us, ss = (dot(paired(direction, direction), own) for own in (sums.uu, sums.us, sums.ss))
        low, high = sorted((mean, _mean([(sums, [1.0] * len(direction))])))
        typical = min(max(us / uu, low), high) if uu > 0 else mean
        weights, spread = weights + uu, spread + max(ss - 2 * typical * us + typical**2 * uu, 0)
    return weights, spread
