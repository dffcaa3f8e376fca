"""Weighted means and their gaps, with intervals that allow for unequal spread and for skew."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import fsum, sqrt
from typing import NamedTuple

from fairaudit.estimate.disclosure import FEWEST_FOR_A_MEAN
from fairaudit.estimate.student import student_95, student_p
from fairaudit.results.audit import Estimate

# Fewer people can all happen to be alike, so their spread is never taken as below everyone's.
FEWEST_FOR_OWN_SPREAD = 30
# The samples that mislead show a fraction of the true skew. This keeps 95% from 30 people.
_SKEW_ALLOWANCE = 2.5
_ROUNDING = 1e-11  # The relative error that a sum of millions of doubles can carry.


class SamplingError(NamedTuple):
    """How an estimate would vary from sample to sample."""

    variance: float
    third_moment: float
    freedom: float  # Degrees of freedom of the variance.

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
        return SamplingError(self.variance * factor**2, self.third_moment * factor**3, self.freedom)


class Moments(NamedTuple):
    """Sums over persons. For one person, W is their weight and S is weight x (amount - origin).

    A field's name spells its product: `wss` is the sum of W x S x S.
    """

    origin: float  # A typical amount. Sums around it keep their digits, even near 1e9.
    persons: float
    squares: float  # Over rows, of weight x (amount - origin) squared.
    w: float
    s: float
    ww: float
    ws: float
    ss: float
    www: float
    wws: float
    wss: float
    sss: float
    nonzero: float  # Persons whose amount is not 0.

    @classmethod
    def pooled(cls, parts: Iterable["Moments"]) -> "Moments":
        """Of different persons, around one origin."""
        first, *others = parts
        if not others:
            return first
        origins, *sums = zip(first, *others, strict=True)
        return cls(origins[0], *map(fsum, sums))

    @property
    def offset(self) -> float:
        """The mean less the origin."""
        return self.s / self.w

    @property
    def mean(self) -> float:
        """Exactly 0 where the amounts are, so that no gap is a share of rounding error."""
        mean = self.origin + self.offset
        return mean if abs(mean) > _ROUNDING * abs(self.origin) else 0.0

    @property
    def is_private(self) -> bool:
        """Whether the mean would give an amount away: so few have one, or one that is not 0."""
        return self.persons < FEWEST_FOR_A_MEAN or 0 < self.nonzero < FEWEST_FOR_A_MEAN

    @property
    def size(self) -> float:
        """Kish's effective number of persons."""
        return min(self.w * (self.w / self.ww), self.persons)

    @property
    def variance(self) -> float:
        """Of the amounts themselves."""
        return max(self.squares / self.w - self.offset**2, 0) * self._bessel

    @property
    def error(self) -> SamplingError:
        """Of the mean, by the sandwich formula. With no weights the variance is the usual s²/n."""
        m = self.offset
        second = self.ss - 2 * m * self.ws + m**2 * self.ww
        third = self.sss - 3 * m * self.wss + 3 * m**2 * self.wws - m**3 * self.www
        variance = max(second, 0) / self.w / self.w * self._bessel
        return SamplingError(variance, third / self.w / self.w / self.w, max(self.size - 1, 1))

    @property
    def _bessel(self) -> float:
        size = self.size
        return size / (size - 1) if size > 1 + 1e-9 else 0.0


def error_of_sum(parts: Sequence[SamplingError]) -> SamplingError:
    """For independent parts, with Welch and Satterthwaite's degrees of freedom."""
    variance = fsum(part.variance for part in parts)
    if not variance:
        return SamplingError(0, 0, 1)
    freedom = 1 / fsum((part.variance / variance) ** 2 / part.freedom for part in parts)
    return SamplingError(variance, fsum(part.third_moment for part in parts), freedom)


def estimate(value: float, error: SamplingError) -> Estimate:
    """A t interval and test against zero, lengthened on the side of the long tail.

    A sample of pay that misses the high earners has both a low mean and a low spread, so a plain
    t interval ends too soon. Johnson's (1978) term corrects that end. The other is left as it is.
    """
    deviation, skewness = sqrt(error.variance), error.skewness
    if not deviation:
        return Estimate(value, value, value, 0.0 if value else 1.0)
    freedom = float(f"{error.freedom:.3g}")  # So that many groups share a cached quantile.
    lean, t, reach = (
        _SKEW_ALLOWANCE * abs(skewness) / 6,
        abs(value) / deviation,
        student_95(freedom),
    )
    longer = reach + lean * (2 * reach**2 + 1)
    below, above = (reach, longer) if skewness > 0 else (longer, reach)
    if value * skewness < 0:  # Zero lies on the longer side, so solve the same formula for t.
        excess = max(t - lean, 0)
        t = 2 * excess / (1 + sqrt(1 + 8 * lean * excess))
    p_value = student_p(t, freedom)
    return Estimate(value, value - below * deviation, value + above * deviation, p_value)


def mean(own: Moments) -> Estimate:
    """With its interval, and no test."""
    found = estimate(own.mean, own.error)
    return Estimate(found.value, found.low, found.high)


def pooled_variance(group: Moments, reference: Moments) -> float:
    """Within the two groups, each counted by its degrees of freedom."""
    freedom = group.size + reference.size - 2
    total = (group.size - 1) * group.variance + (reference.size - 1) * reference.variance
    return total / freedom if freedom > 0 else 0.0


@lru_cache(maxsize=16)  # A pair's metrics all ask for it.
def gap_error(group: Moments, reference: Moments, factor: float = 1) -> SamplingError:
    """Of the group's mean less `factor` times the reference's."""
    variance, freedom = pooled_variance(group, reference), group.size + reference.size - 2

    # A sample that misses the long tail also misses its skew, which the larger group still shows.
    larger = max(group, reference, key=lambda own: own.size)
    skewness = larger.error.skewness * sqrt(larger.size)

    def guarded(own: Moments) -> SamplingError:
        size, error = own.size, own.error
        if size < FEWEST_FOR_OWN_SPREAD and error.variance < variance / size:
            return SamplingError(variance / size, 0, max(freedom / 2, 1))
        return error.at_least_as_skewed(skewness / sqrt(size))

    return error_of_sum([guarded(group), guarded(reference).times(-factor)])


@lru_cache(maxsize=16)
def difference(group: Moments, reference: Moments) -> Estimate:
    """The group's mean less the reference's."""
    gap = group.offset - reference.offset
    if abs(gap) <= _ROUNDING * max(abs(group.offset), abs(reference.offset)):
        gap = 0.0  # Rounding error, which would be beyond chance where nothing varies.
    return estimate(gap, gap_error(group, reference))


def ratio(group: Moments, reference: Moments) -> Estimate:
    """The group's mean over the reference's, by the delta method, with the difference's test."""
    if not reference.mean:
        return Estimate.undefined("the reference's mean is 0")
    value = group.mean / reference.mean
    found = estimate(value, gap_error(group, reference, value).times(1 / reference.mean))
    return Estimate(value, found.low, found.high, difference(group, reference).p_value)


def standardized_difference(group: Moments, reference: Moments) -> Estimate:
    """Cohen's d: the difference over the pooled standard deviation of the two groups."""
    variance = pooled_variance(group, reference)
    if not variance:
        return Estimate.undefined("the amounts do not vary within the groups")
    gap = difference(group, reference)
    value = (gap.value or 0) / sqrt(variance)
    freedom = group.size + reference.size - 2
    of_deviation = SamplingError(value**2 / (2 * freedom), 0, freedom)
    error = error_of_sum([gap_error(group, reference).times(variance**-0.5), of_deviation])
    found = estimate(value, error)
    return Estimate(value, found.low, found.high, gap.p_value)
