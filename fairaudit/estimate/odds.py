"""Two groups' rates as an odds ratio, and as a standardised difference."""

from math import exp, log, sqrt

from fairaudit.estimate.intervals import LARGEST_LOG, Z_95, Proportion
from fairaudit.estimate.mantel_haenszel import Fourfold
from fairaudit.estimate.significance import equal_rates_p, normal_p
from fairaudit.results.audit import Estimate


def odds_ratio(group: Proportion, reference: Proportion) -> Estimate:
    """With Woolf's interval. 12 of 40 against 48 of 80 gives (12 / 28) / (48 / 32) = 0.286."""
    cells = Fourfold.of(group, reference)
    if not all(cells):
        return Estimate.undefined("everyone in one of the two groups has the same outcome")
    a, b, c, d = cells
    estimate = from_log_odds(log(a * d / (b * c)), sum(1 / cell for cell in cells))
    return Estimate(estimate.value, estimate.low, estimate.high, equal_rates_p(group, reference))


def from_log_odds(gap: float, variance: float) -> Estimate:
    """An odds ratio with Wald's interval and test."""
    error = sqrt(variance)
    value, low, high = (exp(min(gap + z * error, LARGEST_LOG)) for z in (0, -Z_95, Z_95))
    return Estimate(value, low, high, normal_p(gap / error))


def standardized_difference(group: Proportion, reference: Proportion) -> Estimate:
    """Cohen's d of the outcome as 1 or 0, over the two groups' pooled deviation."""
    squares = sum(side.size * side.value * (1 - side.value) for side in (group, reference))
    freedom = group.size + reference.size - 2
    if squares <= 0 or freedom <= 0:
        return Estimate.undefined("the outcome does not vary within the groups")
    deviation = sqrt(squares / freedom)
    value = (group.value - reference.value) / deviation
    error = sqrt(sum(side.value * (1 - side.value) / side.size for side in (group, reference)))
    reach = Z_95 * error / deviation
    return Estimate(value, value - reach, value + reach, equal_rates_p(group, reference))


def inverse(ratio: Estimate) -> Estimate:
    """The odds ratio of the other outcome, or of the two groups the other way round."""
    if not (ratio.value and ratio.low and ratio.high):
        return Estimate.undefined(ratio.reason or "the odds ratio is too near 0")
    return Estimate(1 / ratio.value, 1 / ratio.high, 1 / ratio.low, ratio.p_value)
