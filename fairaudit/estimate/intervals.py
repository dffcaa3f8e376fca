"""Score intervals for proportions, their differences and their ratios."""

from collections.abc import Callable, Sequence
from math import exp, inf, log, sqrt
from typing import NamedTuple

Z_90 = 1.6448536269514722  # Each end of an interval at this level is a one-sided 95% limit.
Z_95 = 1.959963984540054
Z_97_5 = 2.241402727604947  # Two intervals at this level hold together at 95%.
LARGEST_LOG = 700  # Beyond it, exp overflows.

Interval = tuple[float, float]


class Proportion(NamedTuple):
    value: float
    size: float


def wilson(rate: Proportion, z: float = Z_95) -> Interval:
    """Wilson's (1927) interval: 59 of 104 gives 0.4714 to 0.6584."""
    q, n = rate
    centre = q + z * z / (2 * n)
    reach = z * sqrt(q * (1 - q) / n + z * z / (4 * n * n))
    scale = 1 + z * z / n
    return (
        0.0 if q == 0 else (centre - reach) / scale,
        1.0 if q == 1 else (centre + reach) / scale,
    )


def on_log_scale(ratio: float, error: float) -> Interval:
    """Wald's interval for a ratio whose logarithm has this standard error."""
    reach = exp(min(Z_95 * error, LARGEST_LOG))
    return ratio / reach, ratio * reach


def mean_difference(pairs: Sequence[tuple[Proportion, Proportion]], z: float = Z_95) -> Interval:
    """MOVER (Zou and Donner 2008) for the mean of differences between independent proportions.

    With one pair this is Newcombe's (1998) interval.
    """
    total = below = above = 0.0
    for first, second in pairs:
        first_low, first_high = wilson(first, z)
        second_low, second_high = wilson(second, z)
        total += first.value - second.value
        below += (first.value - first_low) ** 2 + (second_high - second.value) ** 2
        above += (first_high - first.value) ** 2 + (second.value - second_low) ** 2
    return (total - sqrt(below)) / len(pairs), (total + sqrt(above)) / len(pairs)


def mean_absolute_difference(pairs: Sequence[tuple[Proportion, Proportion]]) -> Interval:
    """Two simultaneous Newcombe intervals, folded at zero and averaged.

    MOVER would not do: its lower end stays above zero for a fair model.
    """
    nearest, farthest = map(sum, zip(*map(absolute_difference, pairs), strict=True))
    return nearest / len(pairs), farthest / len(pairs)


def absolute_difference(pair: tuple[Proportion, Proportion]) -> Interval:
    """For the size of one of two gaps, whose intervals must hold together."""
    low, high = mean_difference([pair], Z_97_5)
    return max(low, -high, 0.0), max(-low, high)


def folded_ratio(pair: tuple[Proportion, Proportion]) -> Interval:
    """Likewise for the lower rate over the higher."""
    lower, higher = sorted(pair)
    if not higher.value:
        return 0.0, 1.0
    low, high = koopman(lower, higher, Z_97_5)
    return min(low, 1 / high), min(high, 1.0)


def koopman(top: Proportion, bottom: Proportion, z: float = Z_95) -> Interval:
    """Koopman's (1984) score interval for top / bottom: 36/40 over 16/80 gives 2.94 to 7.15."""
    (q_top, n_top), (q_bottom, n_bottom) = top, bottom
    if q_bottom == 0:
        return (1 / koopman(bottom, top, z)[1] if q_top else 0.0), inf
    x_top, x_bottom = q_top * n_top, q_bottom * n_bottom
    hits, size = x_top + x_bottom, n_top + n_bottom

    def excess(log_ratio: float) -> float:
        """How far the score statistic for this ratio lies beyond the critical value."""
        ratio = exp(log_ratio)
        b = ratio * (n_top + x_bottom) + x_top + n_bottom
        fit_bottom = 2 * hits / (b + sqrt(max(b * b - 4 * size * ratio * hits, 0.0)))
        fit_top = ratio * fit_bottom
        variance = fit_top * ((1 - fit_top) / n_top + ratio * (1 - fit_bottom) / n_bottom)
        statistic = abs(q_top - ratio * q_bottom) / sqrt(variance) if variance > 0 else 0.0
        return statistic - z

    if q_top == 0:
        inside = log(1e-3 / (n_top * q_bottom))
        return 0.0, exp(_crossing(excess, inside, excess(inside), step=8.0))
    centre = log(q_top / q_bottom)
    step = z * sqrt(
        (1 - q_top + 1 / n_top) / (x_top + 0.5) + (1 - q_bottom + 1 / n_bottom) / (x_bottom + 0.5)
    )
    return (
        exp(_crossing(excess, centre, -z, -step)),
        exp(_crossing(excess, centre, -z, step)),
    )


def _crossing(function: Callable[[float], float], a: float, at_a: float, step: float) -> float:
    """Where a function that is negative at `a` turns positive, in the direction of `step`.

    The Pegasus method, because importing scipy's solvers takes longer than a whole audit.
    """
    b = a + step
    while (at_b := function(b)) < 0:
        a, at_a, step = b, at_b, 2 * step
        b = a + step
    for _ in range(100):
        if abs(at_b) < 1e-12 or abs(b - a) < 1e-14:
            break
        guess = b - at_b * (b - a) / (at_b - at_a)
        at_guess = function(guess)
        if at_guess * at_b < 0:
            a, at_a = b, at_b
        else:
            at_a *= at_b / (at_b + at_guess)
        b, at_b = guess, at_guess
    return b
