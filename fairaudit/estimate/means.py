"""Weighted means and their gaps, with intervals that allow for unequal spread and for skew."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import fsum, sqrt
from typing import NamedTuple

from scipy.special import stdtr, stdtrit

from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN
from fairaudit.estimate.significance import ALPHA
from fairaudit.estimate.sums import NOBODY, QUERY
from fairaudit.estimate.variance import FEWEST_FOR_OWN_SPREAD, GroupCell, Linearised, Members
from fairaudit.results.audit import Estimate

# The samples that mislead show a fraction of the true skew. This keeps 95% from 30 people.
_SKEW_ALLOWANCE = 2.5
_ROUNDING = 1e-11  # The relative error that a sum of millions of doubles can carry.


class SamplingError(NamedTuple):
    """How an estimate would vary from sample to sample."""

    variance: float
    third_moment: float
    degrees_of_freedom: float  # Of the variance.

    @property
    def skewness(self) -> float:
        """A single outlier gives 1. More can only be rounding error."""
        cube = self.variance**1.5
        return max(-1.0, min(self.third_moment / cube, 1.0)) if cube else 0.0

    def at_least_as_skewed(self, skewness: float) -> "SamplingError":
        if abs(skewness) <= abs(self.skewness):
            return self
        return self._replace(third_moment=skewness * self.variance**1.5)

    def times(self, factor: float) -> "SamplingError":
        return SamplingError(
            self.variance * factor**2, self.third_moment * factor**3, self.degrees_of_freedom
        )


class Moments:
    """A group's mean of a value, and all that its interval needs."""

    def __init__(self, members: Members, origin: float, size: float | None = None) -> None:
        """The sums are of the value less `origin`, so that they keep their digits even near 1e9."""
        self.members, self.origin, self.size = members, origin, size or members.size()
        self.weight, self.persons = members.total("weighted"), members.persons
        self.offset = members.total("weighted", 1) / self.weight  # The mean less the origin.

    @property
    def mean(self) -> float:
        """Exactly 0 where the amounts are, so that no gap is a share of rounding error."""
        mean = self.origin + self.offset
        return mean if abs(mean) > _ROUNDING * abs(self.origin) else 0.0

    @property
    def is_private(self) -> bool:
        """Whether the mean would give an amount away: so few have one, or one that is not 0."""
        nonzero = self.members.nonzero_persons
        return self.persons < FEWEST_FOR_A_MEAN or 0 < nonzero < FEWEST_FOR_A_MEAN

    @cached_property
    def variance(self) -> float:
        """Of the amounts themselves."""
        squares = self.members.total("weighted", 2) / self.weight
        return max(squares - self.offset**2, 0) * self._bessel

    @cached_property
    def linearised(self) -> Linearised:
        """The mean less the origin."""
        residuals = {cell: (-self._typical(cell), 1.0) for cell in self.members.directions}
        return self.members.linearised(self.offset, residuals, self.weight)

    @cached_property
    def error(self) -> SamplingError:
        """Of the mean, by the sandwich formula. With no weights the variance is the usual s²/n."""
        variance = self.linearised.variance
        third = self._skewness * variance**1.5
        return SamplingError(variance * self._bessel, third, max(self.size - 1, 1))

    @property
    def total_error(self) -> SamplingError:
        """Of the weighted total, with no correction for a small sample."""
        variance = self.linearised.variance
        return SamplingError(variance, self._skewness * variance**1.5, 1).times(self.weight)

    @property
    def _skewness(self) -> float:
        """Of the mean, as if each person's rows were wholly alike."""
        variance = self.linearised.covariance(self.linearised)
        if self.members.indicators or not variance > 0:
            return 0.0
        tally = sum((self.members.sums[cell] for cell in self.members.directions), NOBODY)
        m, cubes = self.offset, (tally.terms or {})["cubes"]
        third = float(cubes @ (-(m**3), 3 * m**2, -3 * m, 1)) / self.weight**3
        rows_a_person = max(self.weight**2 / tally.weight_squared / self.size, 1)
        return float(third / variance**1.5 * sqrt(rows_a_person))

    def _typical(self, cell: GroupCell) -> float:
        """What a cell's residuals are taken from. For a recorded group, that is its mean.

        An estimated group's rows are mostly other people's. So it is the amount of the rows that
        weigh most, kept between this mean and everyone's.
        """
        if not self.members.indicators:
            return self.offset
        direction, terms = self.members.directions[cell], self.members.sums[cell].terms or {}
        size = len(direction)
        pull, total = (direction @ terms["squared"][:size]).reshape(2, size) @ direction
        low, high = sorted((self.offset, terms["weighted"][0, size] / terms["weighted"][0, 0]))
        return float(min(max(total / pull, low), high)) if pull > 0 else self.offset

    @property
    def _bessel(self) -> float:
        size = self.size
        return size / (size - 1) if size > 1 + 1e-9 else 0.0


def error_of_sum(parts: Sequence[SamplingError]) -> SamplingError:
    """For independent parts, with Welch and Satterthwaite's degrees of freedom."""
    variance = fsum(part.variance for part in parts)
    if not variance:
        return SamplingError(0, 0, 1)
    degrees_of_freedom = 1 / fsum(
        (part.variance / variance) ** 2 / part.degrees_of_freedom for part in parts
    )
    return SamplingError(variance, fsum(part.third_moment for part in parts), degrees_of_freedom)


def estimate(value: float, error: SamplingError) -> Estimate:
    """A t interval and test against zero, lengthened on the side of the long tail.

    A sample of pay that misses the high earners has both a low mean and a low spread, so a plain
    t interval ends too soon. Johnson's (1978) term corrects that end. The other is left as it is.
    """
    deviation, skewness = sqrt(error.variance), error.skewness
    if not deviation:
        return Estimate(value, value, value, 0.0 if value else 1.0)
    lean, t = _SKEW_ALLOWANCE * abs(skewness) / 6, abs(value) / deviation
    critical = float(stdtrit(error.degrees_of_freedom, 1 - ALPHA / 2))
    longer = critical + lean * (2 * critical**2 + 1)
    below, above = (critical, longer) if skewness > 0 else (longer, critical)
    if value * skewness < 0:  # Zero lies on the longer side, so solve the same formula for t.
        excess = max(t - lean, 0)
        t = 2 * excess / (1 + sqrt(1 + 8 * lean * excess))
    p_value = 2 * float(stdtr(error.degrees_of_freedom, -t))
    return Estimate(value, value - below * deviation, value + above * deviation, p_value)


def mean(moments: Moments) -> Estimate:
    """With its interval, and no test."""
    interval = estimate(moments.mean, moments.error)
    return Estimate(interval.value, interval.low, interval.high)


def pooled_variance(group: Moments, reference: Moments) -> float:
    """Within the two groups, each counted by its degrees of freedom."""
    degrees_of_freedom = group.size + reference.size - 2
    total = (group.size - 1) * group.variance + (reference.size - 1) * reference.variance
    return total / degrees_of_freedom if degrees_of_freedom > 0 else 0.0


@lru_cache(maxsize=16)  # A pair's metrics all ask for it.
def gap_error(group: Moments, reference: Moments, factor: float = 1) -> SamplingError:
    """Of the group's mean less `factor` times the reference's."""
    variance, degrees_of_freedom = (
        pooled_variance(group, reference),
        group.size + reference.size - 2,
    )

    # A sample that misses the long tail also misses its skew, which the larger group still shows.
    larger = max(group, reference, key=lambda moments: moments.size)
    skewness = larger.error.skewness * sqrt(larger.size)

    def guarded(moments: Moments) -> SamplingError:
        size, error = moments.size, moments.error
        if size < FEWEST_FOR_OWN_SPREAD and error.variance < variance / size:
            return SamplingError(variance / size, 0, max(degrees_of_freedom / 2, 1))
        return error.at_least_as_skewed(skewness / sqrt(size))

    error = error_of_sum([guarded(group), guarded(reference).times(-factor)])
    if group.members.indicators or QUERY in group.members.sums.units:
        # Groups that share rows, or compete for places, err in opposite directions.
        joint = group.linearised.minus(reference.linearised, factor).variance
        if joint > error.variance > 0:
            return error.times(sqrt(joint / error.variance))
    return error


@lru_cache(maxsize=16)
def difference(group: Moments, reference: Moments) -> Estimate:
    """The group's mean less the reference's."""
    gap = group.offset - reference.offset
    if abs(gap) <= _ROUNDING * max(abs(group.offset), abs(reference.offset)):
        gap = 0.0  # Rounding error, which would be beyond chance where nothing varies.
    return estimate(gap, gap_error(group, reference))


def ratio(group: Moments, reference: Moments, factor: float = 1) -> Estimate:
    """The group's mean, times `factor`, over the reference's, by the delta method."""
    if not reference.mean:
        return Estimate.undefined("the reference's mean is 0")
    plain = group.mean / reference.mean
    error = gap_error(group, reference, plain).times(factor / reference.mean)
    interval, test = estimate(factor * plain, error), difference(group, reference)
    if factor != 1:
        test = estimate(
            group.mean - reference.mean / factor, gap_error(group, reference, 1 / factor)
        )
    return Estimate(interval.value, interval.low, interval.high, test.p_value)


def weighted_difference(group: Moments, reference: Moments) -> Estimate:
    """Between estimated groups, with each row counted by its probability.

    The two share rows, which makes their difference surer than that of two samples.
    """
    ours, theirs = (Moments(side.members.by_probability, 0) for side in (group, reference))
    gap = ours.linearised.minus(theirs.linearised)
    fewest = min(group.persons, reference.persons)
    return estimate(gap.value, SamplingError(gap.variance, 0, max(fewest - 1, 1)))


def standardized_difference(group: Moments, reference: Moments) -> Estimate:
    """Cohen's d: the difference over the pooled standard deviation of the two groups."""
    variance = pooled_variance(group, reference)
    if not variance:
        return Estimate.undefined("the amounts do not vary within the groups")
    gap = difference(group, reference)
    value = (gap.value or 0) / sqrt(variance)
    degrees_of_freedom = group.size + reference.size - 2
    of_deviation = SamplingError(value**2 / (2 * degrees_of_freedom), 0, degrees_of_freedom)
    error = error_of_sum([gap_error(group, reference).times(variance**-0.5), of_deviation])
    interval = estimate(value, error)
    return Estimate(value, interval.low, interval.high, gap.p_value)
