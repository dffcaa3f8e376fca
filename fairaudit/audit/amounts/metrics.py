"""Every metric of an amount, between any two groups."""

from collections.abc import Callable
from functools import cache, cached_property
from math import exp, sqrt
from typing import Any

from msgspec import structs

from fairaudit.audit.adjusted import AdjustedGaps, held_equal
from fairaudit.audit.amounts.means import MeanGaps
from fairaudit.audit.gaps import confirming_p
from fairaudit.estimate import means
from fairaudit.estimate.catalog import ERROR_METRICS, ERROR_RATIO, SHARE_METRICS
from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN, FEWEST_PEOPLE
from fairaudit.estimate.intervals import LARGEST_LOG
from fairaudit.estimate.means import Moments
from fairaudit.estimate.quantiles import Distribution, median_difference
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import UndefinedError
from fairaudit.people.control_sums import control_sums
from fairaudit.people.curves import PEOPLE_A_STEP
from fairaudit.people.distributions import Cohort, distributions
from fairaudit.people.groupings import group_key
from fairaudit.results.audit import Estimate

_NO_RATIO = Estimate.undefined(
    "the mean that it is compared with is 0, so a gap is no share of it. Pass --scale standardized"
)
NO_ZERO = Estimate.undefined("the amount has no natural zero, so a share of it means nothing")
_WITHHELD = Estimate.undefined("it could give away the amounts of one or two people")
_BELOW_ZERO = Estimate.undefined(
    "the reference's mean is below 0, so a ratio would point the wrong way"
)


class AmountMetrics(MeanGaps):
    """Each of `AMOUNT_METRICS` is the method that has its name."""

    def __init__(self, *where: Any) -> None:
        super().__init__(*where)
        self.amount, value = self.question.amount, self.question.value
        self.fitted = f"ln({value})" if self.amount.scale == "log" else value
        # A regression model's errors, and the true amounts of those who have a prediction.
        self.error = f"({value} - {self.amount.actual})"
        self.absolute_error, self.actual = (
            f"abs{self.error}",
            f"({self.amount.actual} + 0 * {value})",
        )
        self.controls = held_equal(self)
        if (
            self.whole
            and sum(c.levels for c in self.controls) * PEOPLE_A_STEP > self.grouping.people
        ):
            self.controls = [control for control in self.controls if not control.levels]
        self.is_adjusted = bool(self.controls) or self.amount.scale == "log"
        self.main_difference = "adjusted_difference" if self.is_adjusted else "mean_difference"
        self.in_logs = self.amount.scale in ("log", "logged")  # Of an adjusted gap.
        self.metric, self.distribution = cache(self._metric), cache(self._distribution)
        self._no_fit = "there are no controls"

    @cached_property
    def adjusted(self) -> AdjustedGaps | None:
        """The fit on these groups and the controls, if there is one."""
        if self.is_adjusted and len(self.grouping.groups) > 1:
            sums = control_sums(self.people, self.fitted, self.scope)
            try:
                return AdjustedGaps(sums, self.part, self.grouping, self.controls)
            except UndefinedError as error:
                self._no_fit = str(error)
        return None

    def judged_value(self, rule: str) -> str:
        """The value whose means a rule compares."""
        if rule == ERROR_RATIO:
            return self.absolute_error
        return self.error if rule in ERROR_METRICS else self.question.value

    def shown(self, group: Counts, value: str = "") -> Moments:
        """As `moments`, but not for so few people that a figure would give their amounts away."""
        moments = self.moments(group, value)
        if moments.persons < FEWEST_FOR_A_MEAN:
            raise UndefinedError(_too_few(group, FEWEST_FOR_A_MEAN))
        return moments

    def is_shown(self, group: Counts, value: str = "") -> bool:
        try:
            self.shown(group, value)
        except UndefinedError:
            return False
        return True

    def published(self, name: str, group: Counts, reference: Counts) -> Estimate:
        """A metric as a report may give it."""
        estimate = self.metric(name, group, reference)
        is_known = estimate.value is not None
        return _WITHHELD if is_known and self.is_withheld(group, reference) else estimate

    def basis_points(self, group: Counts, reference: Counts, raw: bool = False) -> Estimate | None:
        """The gap in an interest rate, at equal controls unless it is to be `raw`."""
        if not self.amount.basis_points or self.in_logs:
            return None
        name = "mean_difference" if raw else self.main_difference
        return rescaled(self.published(name, group, reference), self.amount.basis_points.__mul__)

    def cohorts(self, group: Counts) -> list[Cohort]:
        """The group's people in `Distributions`. An estimated group has none."""
        keys = () if group.is_estimated else self.grouping.keys(group)
        return [cohort for key in keys for cohort in self._cohorts[key]]

    def median(self, group: Counts) -> float:
        if group.is_estimated:
            raise UndefinedError("a median needs each person's group, and not its probability")
        if self.moments(group).persons < FEWEST_PEOPLE:
            raise UndefinedError(_too_few(group, FEWEST_PEOPLE))
        return self.distribution(group).quantile(0.5)

    def adverse_share(self, gap: Estimate, base: float, in_logs: bool = False) -> Estimate:
        """A gap as a share of `base`, positive where the group is worse off."""
        sign = self.amount.sign
        if in_logs:
            return rescaled(gap, lambda logs: sign * (1 - exp(min(logs, LARGEST_LOG))))
        return rescaled(gap, lambda amount: -sign * amount / abs(base)) if base else _NO_RATIO

    def raw_share(self, group: Counts, reference: Counts) -> Estimate:
        """The adverse gap with nothing held equal."""
        (ours, theirs), is_logged = self._both(group, reference), self.amount.scale == "logged"
        if is_logged or theirs.mean <= 0:
            share = self.adverse_share(means.difference(ours, theirs), theirs.mean, is_logged)
        else:
            share = rescaled(
                means.ratio(ours, theirs), lambda ratio: self.amount.sign * (1 - ratio)
            )
        return self._confirmed(share, group, reference)

    @cached_property
    def _cohorts(self) -> dict[tuple[int, ...], list[Cohort]]:
        cohorts: dict[tuple[int, ...], list[Cohort]] = {}
        for key in self._cells(self.question.value):
            cohorts.setdefault(group_key(key.groups, self.grouping.places), []).append(
                (self.part, key.groups)
            )
        return cohorts

    def _distribution(self, group: Counts) -> Distribution:
        return distributions(self.people, self.question.value, self.scope).of(self.cohorts(group))

    def _metric(self, name: str, group: Counts, reference: Counts) -> Estimate:
        if name in SHARE_METRICS and self.amount.scale == "standardized":
            return NO_ZERO
        try:
            estimate: Estimate = getattr(self, f"_{name}")(group, reference)
        except UndefinedError as error:
            return Estimate.undefined(str(error))
        return estimate

    def _both(self, group: Counts, reference: Counts, value: str = "") -> tuple[Moments, Moments]:
        return self.shown(group, value), self.shown(reference, value)

    def _confirmed(self, linear: Estimate, group: Counts, reference: Counts) -> Estimate:
        if linear.p_value is None or not group.is_estimated:
            return linear
        ours, theirs = self._both(group, reference)
        weighted, majors = means.weighted_difference(ours, theirs), self.grouping.majors
        do_agree = (ours.offset - theirs.offset) * (weighted.value or 0) > 0
        are_majors = not self.grouping.is_intersection and group in majors and reference in majors
        p_value = confirming_p(linear.p_value, weighted.p_value or 0, do_agree, are_majors)
        return structs.replace(linear, p_value=p_value)

    def _mean_difference(self, group: Counts, reference: Counts) -> Estimate:
        return self._confirmed(means.difference(*self._both(group, reference)), group, reference)

    def _mean_ratio(self, group: Counts, reference: Counts) -> Estimate:
        return self._confirmed(ratio_of_means(*self._both(group, reference)), group, reference)

    def _standardized_mean_difference(self, group: Counts, reference: Counts) -> Estimate:
        linear = means.standardized_difference(*self._both(group, reference))
        return self._confirmed(linear, group, reference)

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
            return Estimate.undefined(self._no_fit)
        return self.adjusted.estimate((group, reference))

    def _adjusted_ratio(self, group: Counts, reference: Counts) -> Estimate:
        share = self._adjusted_share(group, reference)
        is_linear = share.value is not None and not self.in_logs
        if is_linear and self.adjusted and self.adjusted.base((group, reference)) < 0:
            return _BELOW_ZERO
        return rescaled(share, lambda adverse: 1 - self.amount.sign * adverse)

    def _adjusted_share(self, group: Counts, reference: Counts) -> Estimate:
        gap = self.metric("adjusted_difference", group, reference)
        if gap.value is None or self.in_logs or not self.adjusted:
            return self.adverse_share(gap, 1, self.in_logs)
        return self.adverse_share(gap, self.adjusted.base((group, reference)))

    def _adverse_gap(self, group: Counts, reference: Counts) -> Estimate:
        return (self._adjusted_share if self.is_adjusted else self.raw_share)(group, reference)

    def _mean_error_difference(self, group: Counts, reference: Counts) -> Estimate:
        return means.difference(*self._both(group, reference, self.error))

    def _adverse_error_gap(self, group: Counts, reference: Counts) -> Estimate:
        gap = self._mean_error_difference(group, reference)
        return self.adverse_share(
            gap, self.shown(group, self.actual).mean, self.amount.scale == "logged"
        )

    def _adverse_standardized_difference(self, group: Counts, reference: Counts) -> Estimate:
        both = self._both(group, reference, self.fitted)
        return self._in_deviations(self.metric(self.main_difference, group, reference), *both)

    def _adverse_standardized_error_difference(self, group: Counts, reference: Counts) -> Estimate:
        gap = self._mean_error_difference(group, reference)
        return self._in_deviations(gap, *self._both(group, reference, self.actual))

    def _in_deviations(self, gap: Estimate, group: Moments, reference: Moments) -> Estimate:
        deviation = sqrt(means.pooled_variance(group, reference))
        if gap.value and not deviation:
            return Estimate.undefined("the amounts do not vary within the groups")
        return self.adverse_share(gap, deviation or 1)

    def _mean_absolute_error_ratio(self, group: Counts, reference: Counts) -> Estimate:
        ours, theirs = self._both(group, reference, self.absolute_error)
        if not (ours.mean or theirs.mean):
            return Estimate(1.0, 1.0, 1.0, 1.0)
        return rescaled(means.ratio(ours, theirs), lambda ratio: max(ratio, 0))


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
