"""The gaps in an amount between any two groups of one attribute or intersection."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from math import exp, sqrt

from fairaudit.audit.amounts.adjusted import AdjustedGaps, Pair
from fairaudit.estimate import means
from fairaudit.estimate.catalog import ERROR_METRICS, ERROR_RATIO, SHARE_METRICS
from fairaudit.estimate.counts import Counts, UndefinedError
from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN, FEWEST_PEOPLE, suppressed
from fairaudit.estimate.intervals import LARGEST_LOG
from fairaudit.estimate.means import Moments
from fairaudit.estimate.quantiles import Distribution, median_difference
from fairaudit.people.amounts import AmountData
from fairaudit.people.control_sums import ControlSums
from fairaudit.people.controls import Control
from fairaudit.people.distributions import Distributions
from fairaudit.people.groupings import Grouping, group_key
from fairaudit.people.people_rows import Cell, pooled_by
from fairaudit.people.table import OUTSIDE, UNKNOWN
from fairaudit.results.audit import Estimate
from fairaudit.values import name_key

_NO_RATIO = Estimate.undefined(
    "the mean that it is compared with is 0, so a gap is no share of it. Pass --scale standardized"
)
NO_ZERO = Estimate.undefined("the amount has no natural zero, so a share of it means nothing")
_WITHHELD = Estimate.undefined("it could give away the amounts of one or two people")
_BELOW_ZERO = Estimate.undefined(
    "the reference's mean is below 0, so a ratio would point the wrong way"
)


class AmountGaps:
    """A group is one of the grouping's, one of its pools, or its people of unknown group."""

    def __init__(self, data: AmountData, grouping: Grouping, distributions: Distributions) -> None:
        self.data, self.grouping, self._distributions = data, grouping, distributions
        self._members = {group: [key] for key, group in grouping.by_key.items()}
        for pool, members in grouping.pools.items():
            self._members[pool] = [grouping.key_of[member] for member in members]
        if grouping.unknown:
            self._members[grouping.unknown] = [(UNKNOWN,)]
        self._cells: dict[Cell, list[Cell]] = defaultdict(list)
        for cell in dict.fromkeys(key.groups for key in data.table.cells):
            self._cells[group_key(cell, grouping.places)].append(cell)
        self._numbers = {key: number for number, key in enumerate(grouping.by_key)}
        self._by_column = cache(self._sum)
        self.distribution = cache(self._distribution)
        self.metric = cache(self._metric)
        self.withheld = cache(self._withheld)
        self.also_withheld: set[Cell] = set()  # In a stratum or period, by the whole's table.

        # An attribute is no control in its own audit, though it may be one in another's.
        own = {name_key(attribute.name) for attribute in grouping.attributes}
        self.controls = [c for c in data.controls if name_key(c.column.name) not in own]
        self.is_adjusted = bool(self.controls or data.fits_logarithms)
        self.adjusted: AdjustedGaps | None = None
        self._no_fit = ""
        self._fit_controls()

    def other_estimates(self, group: Counts, reference: Counts | None) -> dict[str, Estimate]:
        """Figures that stand beside the judged ones. Only estimated groups have any."""
        return {}

    def _fit_controls(self) -> None:
        if self.data.sums and self.is_adjusted and len(self.grouping.groups) > 1:
            try:
                self.adjusted = self.fit(self.data.sums, self.controls)
            except UndefinedError as error:
                self._no_fit = str(error)

    def fit(self, sums: ControlSums, controls: Sequence[Control]) -> AdjustedGaps:
        """A regression on these groups and the controls. Raises UndefinedError."""
        group_of = {cell: n for key, n in self._numbers.items() for cell in self._cells[key]}
        return AdjustedGaps(sums, group_of, controls, list(map(self.moments, self.grouping.groups)))

    def cells(self, group: Counts) -> list[Cell]:
        """The group's cells among all attributes."""
        return [cell for key in self._members[group] for cell in self._cells[key]]

    def moments(self, group: Counts, column: str = "amount") -> Moments:
        """Raises UndefinedError where nobody in the group has a value."""
        by_key = self._by_column(column)
        parts = [by_key[key] for key in self._members[group] if key in by_key]
        if not parts:
            raise UndefinedError(f"nobody in {group.name} has a true value")
        return parts[0] if len(parts) == 1 else Moments.pooled(parts)

    def shown(self, group: Counts, column: str = "amount") -> Moments:
        """As `moments`, but not for so few people that a figure would give their amounts away."""
        own = self.moments(group, column)
        if own.persons < FEWEST_FOR_A_MEAN:
            raise UndefinedError(_too_few(group, FEWEST_FOR_A_MEAN))
        return own

    def is_withheld(self, *groups: Counts) -> bool:
        """Whether the mean of any of them would give an amount away, by itself or by subtraction.

        The gate still judges such a group, if it has a mean at all.
        """
        hidden = self.withheld()[""] | self.also_withheld
        return any(not hidden.isdisjoint(self._members[group]) for group in groups)

    def published(self, name: str, group: Counts, reference: Counts) -> Estimate:
        """A metric as a report may give it."""
        estimate = self.metric(name, group, reference)
        is_known = estimate.value is not None
        return _WITHHELD if is_known and self.is_withheld(group, reference) else estimate

    def _withheld(self, *further: str) -> dict[str, set[Cell]]:
        """The keys of the groups with no published mean, by the value of a further key or ''."""
        hidden: dict[str, set[Cell]] = defaultdict(set)
        grouping, width = self.grouping, len(self.grouping.places)
        if grouping.is_estimated:
            return hidden
        table = self.data.rows.moments("amount", grouping.places, *further)
        # Another attribute's groups add up to the same people, and a pay report links the sexes.
        has_total = len(self.data.table.attributes) > 1 or (further and self.data.spec.preset)
        summed = [*range(width if has_total else 0), *range(width, width + len(further))]
        is_whole = not (further or grouping.is_intersection)
        cells = suppressed(
            {cell: own.nonzero for cell, own in table.items()},
            summed,
            unpublished={c for c in table if min(c[:width]) < (UNKNOWN if is_whole else 0)},
        )
        for cell in cells:
            hidden["".join(cell[width:])].add(group_key(cell, tuple(range(width))))
        return hidden

    def median(self, group: Counts) -> float:
        if self.moments(group).persons < FEWEST_PEOPLE:
            raise UndefinedError(_too_few(group, FEWEST_PEOPLE))
        return self.distribution(group).quantile(0.5)

    def by_slice(self, group: Counts, key: str, column: str = "amount") -> dict[str, Moments]:
        """A single attribute's group by each value of a further key, such as `stratum`."""
        found = self.data.rows.moments(column, self.grouping.places, key)
        return {cell[-1]: own for cell, own in found.items() if cell[:-1] in self._members[group]}

    def pair(self, group: Counts, reference: Counts) -> Pair:
        """The two as the fit numbers them."""
        ours, theirs = (
            tuple(self._numbers[key] for key in self._members[own]) for own in (group, reference)
        )
        return ours, theirs

    def measure_errors(self, pairs: Iterable[tuple[Counts, Counts]]) -> None:
        """Until this is called, an adjusted gap has a value but no interval."""
        if self.adjusted:
            self.adjusted.measure_errors(self.pair(*pair) for pair in pairs)
            self.metric.cache_clear()

    def best_major(self, rule: str) -> Counts | None:
        """The major group that fares best in what a rule judges."""
        column = judged_column(rule)
        sign = -1 if rule == ERROR_RATIO else self.data.sign
        levels = {}
        for group in sorted(self.grouping.majors, key=lambda own: -own.people):
            if self._is_shown(group, column):
                levels[group] = sign * self.shown(group, column).offset
        if self.adjusted and column == "amount" and levels:
            largest = next(iter(levels))
            gaps = {g: self.metric("adjusted_difference", g, largest).value for g in levels}
            # Where the fit cannot compare any of them with the largest, the raw means decide.
            adjusted = {
                g: sign * gap for g, gap in gaps.items() if g is not largest and gap is not None
            }
            levels = {largest: 0.0, **adjusted} if adjusted else levels
        return max(levels, key=levels.__getitem__, default=None)

    def reference(self, rule: str) -> Counts | None:
        """What the metrics compare with."""
        privileged = self.grouping.privileged
        return privileged if privileged and self._is_shown(privileged) else self.best_major(rule)

    def adverse_share(self, gap: Estimate, base: float, in_logs: bool = False) -> Estimate:
        """A gap as a share of `base`, positive where the group is worse off."""
        if in_logs:
            return rescaled(gap, lambda own: self.data.sign * (1 - exp(min(own, LARGEST_LOG))))
        return rescaled(gap, lambda own: -self.data.sign * own / abs(base)) if base else _NO_RATIO

    def _is_shown(self, group: Counts, column: str = "amount") -> bool:
        try:
            self.shown(group, column)
        except UndefinedError:
            return False
        return True

    def _sum(self, column: str) -> Mapping[Cell, Moments]:
        found = self.data.rows.moments(column, self.grouping.places)
        places = tuple(range(len(self.grouping.places)))
        by_key = pooled_by((group_key(cell, places), own) for cell, own in found.items())
        by_key.pop((OUTSIDE,), None)
        return by_key

    def _distribution(self, group: Counts) -> Distribution:
        return self._distributions.of(self.cells(group))

    def _metric(self, name: str, group: Counts, reference: Counts) -> Estimate:
        """Each of `AMOUNT_METRICS` is the method below that has its name."""
        if name in SHARE_METRICS and self.data.is_standardized:
            return NO_ZERO
        try:
            found: Estimate = getattr(self, f"_{name}")(group, reference)
        except UndefinedError as error:
            return Estimate.undefined(str(error))
        return found

    def _both(
        self, group: Counts, reference: Counts, column: str = "amount"
    ) -> tuple[Moments, Moments]:
        return self.shown(group, column), self.shown(reference, column)

    def _mean_difference(self, group: Counts, reference: Counts) -> Estimate:
        return means.difference(*self._both(group, reference))

    def _mean_ratio(self, group: Counts, reference: Counts) -> Estimate:
        return ratio_of_means(*self._both(group, reference))

    def _standardized_mean_difference(self, group: Counts, reference: Counts) -> Estimate:
        return means.standardized_difference(*self._both(group, reference))

    def _median_difference(self, group: Counts, reference: Counts) -> Estimate:
        self.median(group), self.median(reference)  # They raise for a group that is too small.
        both = self.distribution(group), self.distribution(reference)
        return median_difference(*both, self._both(group, reference))

    def _median_ratio(self, group: Counts, reference: Counts) -> Estimate:
        if (base := self.median(reference)) <= 0:
            return Estimate.undefined("the reference's median is not above 0")
        return rescaled(self._median_difference(group, reference), lambda gap: 1 + gap / base)

    def _adjusted_difference(self, group: Counts, reference: Counts) -> Estimate:
        self._both(group, reference)
        if not self.adjusted:
            return Estimate.undefined(self._no_fit or "there are no controls")
        return self.adjusted.estimate(self.pair(group, reference))

    def _adjusted_ratio(self, group: Counts, reference: Counts) -> Estimate:
        share = self._adjusted_share(group, reference)
        if share.value is not None and not self.in_logs and self.base(group, reference) < 0:
            return _BELOW_ZERO
        return rescaled(share, lambda own: 1 - self.data.sign * own)

    def _adjusted_share(self, group: Counts, reference: Counts) -> Estimate:
        gap = self.metric("adjusted_difference", group, reference)
        if gap.value is None or self.in_logs:
            return self.adverse_share(gap, 1, self.in_logs)
        return self.adverse_share(gap, self.base(group, reference))

    @property
    def in_logs(self) -> bool:
        """Whether an adjusted gap is one of logarithms."""
        return self.data.fits_logarithms or self.data.holds_logarithms

    def base(self, group: Counts, reference: Counts) -> float:
        """What an adjusted gap is a share of: the group's amount on the reference's terms."""
        assert self.adjusted
        return self.adjusted.base(self.pair(group, reference))

    def raw_share(self, group: Counts, reference: Counts) -> Estimate:
        """The adverse gap with nothing held equal."""
        ours, theirs = self._both(group, reference)
        if self.data.holds_logarithms or theirs.mean <= 0:
            gap = means.difference(ours, theirs)
            return self.adverse_share(gap, theirs.mean, self.data.holds_logarithms)
        return rescaled(means.ratio(ours, theirs), lambda own: self.data.sign * (1 - own))

    def _adverse_gap(self, group: Counts, reference: Counts) -> Estimate:
        return (self._adjusted_share if self.is_adjusted else self.raw_share)(group, reference)

    def _mean_error_difference(self, group: Counts, reference: Counts) -> Estimate:
        return means.difference(*self._both(group, reference, "error"))

    def _adverse_error_gap(self, group: Counts, reference: Counts) -> Estimate:
        gap = self._mean_error_difference(group, reference)
        return self.adverse_share(gap, self.shown(group, "actual").mean, self.data.holds_logarithms)

    def _adverse_standardized_difference(self, group: Counts, reference: Counts) -> Estimate:
        name = "adjusted_difference" if self.is_adjusted else "mean_difference"
        both = self._both(group, reference, self.data.fitted_column)
        return self._in_deviations(self.metric(name, group, reference), *both)

    def _adverse_standardized_error_difference(self, group: Counts, reference: Counts) -> Estimate:
        gap = self._mean_error_difference(group, reference)
        return self._in_deviations(gap, *self._both(group, reference, "actual"))

    def _in_deviations(self, gap: Estimate, group: Moments, reference: Moments) -> Estimate:
        deviation = sqrt(means.pooled_variance(group, reference))
        if gap.value and not deviation:
            return Estimate.undefined("the amounts do not vary within the groups")
        return self.adverse_share(gap, deviation or 1)

    def _mean_absolute_error_ratio(self, group: Counts, reference: Counts) -> Estimate:
        ours, theirs = self._both(group, reference, "absolute_error")
        if not (ours.mean or theirs.mean):
            return Estimate(1.0, 1.0, 1.0, 1.0)
        return rescaled(means.ratio(ours, theirs), lambda own: max(own, 0))


def judged_column(rule: str) -> str:
    """The column of `AmountData.rows` whose means a rule compares."""
    if rule == ERROR_RATIO:
        return "absolute_error"
    return "error" if rule in ERROR_METRICS else "amount"


def ratio_of_means(group: Moments, reference: Moments) -> Estimate:
    """Above 1 where the group gets more, and so undefined against a mean below 0."""
    return _BELOW_ZERO if reference.mean < 0 else means.ratio(group, reference)


def rescaled(estimate: Estimate, function: Callable[[float], float]) -> Estimate:
    """On another scale, by a function that only rises or only falls."""
    if estimate.value is None:
        return estimate
    if estimate.low is None or estimate.high is None:
        return Estimate(function(estimate.value), None, None)
    low, high = sorted(map(function, (estimate.low, estimate.high)))
    return Estimate(function(estimate.value) + 0.0, low, high, estimate.p_value)


def _too_few(group: Counts, fewest: int) -> str:
    return f"{group.name} has under {fewest} people, whose own amounts the figure would give away"
