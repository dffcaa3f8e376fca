"""Two-sided tests that two groups share one rate."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, count, islice, takewhile
from math import erfc, exp, lgamma, log, sqrt
from operator import mul, truediv

from fairaudit.estimate.intervals import Proportion

ALPHA = 0.05
# Corrected tests read far into the tail, where the normal curve needs large counts.
_EXACT_BELOW = 100


def equal_rates_p(first: Proportion, second: Proportion) -> float:
    """Fisher's exact test, or the pooled Z test once every expected count reaches 100."""
    return _equal_rates(first, second)[0]


def equal_rates_mid_p(first: Proportion, second: Proportion) -> float:
    """As `equal_rates_p`, but tables as likely as the observed one count half."""
    p_value, observed = _equal_rates(first, second)
    return p_value - observed / 2


@lru_cache(maxsize=256)  # A group's difference, ratio and averages all ask for the same tests.
def _equal_rates(first: Proportion, second: Proportion) -> tuple[float, float]:
    pooled = pooled_rate(first, second)
    if min(first.size, second.size) * min(pooled, 1 - pooled) >= _EXACT_BELOW:
        return normal_p(pooled_z(first, second)), 0.0
    return _fisher(*_whole_counts(first), *_whole_counts(second))


def likelihoods(rates: Sequence[Proportion]) -> list[float]:
    """The binomial chance of each one's counts, if all shared one rate.

    Half the product of any two is a floor under their mid-p, and far quicker to find: their table's
    own chance is that product over the chance of its margins, and mid-p counts at least half of it.
    """
    counts = list(map(_whole_counts, rates))
    hits, size = sum(part for part, _ in counts), sum(whole for _, whole in counts)
    if hits in (0, size):
        return [1.0] * len(counts)
    hit, miss = log(hits / size), log(1 - hits / size)
    return [
        exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * hit + (n - k) * miss)
        for k, n in counts
    ]


def normal_p(z: float) -> float:
    return erfc(abs(z) / sqrt(2))


def chi_squared_p(statistic: float, freedom: int) -> float:
    """The upper tail, as a finite sum (Abramowitz and Stegun 26.4.4 and 26.4.5)."""
    if statistic <= 0:
        return 1.0
    half = statistic / 2
    powers = (step / 2 for step in range(freedom % 2, freedom - 1, 2))
    terms = sum(exp(power * log(half) - half - lgamma(power + 1)) for power in powers)
    return min(terms + normal_p(sqrt(statistic)) * (freedom % 2), 1.0)


def pooled_z(first: Proportion, second: Proportion) -> float:
    pooled = pooled_rate(first, second)
    variance = pooled * (1 - pooled) * (1 / first.size + 1 / second.size)
    return (first.value - second.value) / sqrt(variance) if variance > 0 else 0.0


def fisher_exact(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """The chance of a table no likelier than this one, given its margins."""
    return _fisher(hits, size, other_hits, other_size)[0]


@lru_cache(maxsize=64)
def _fisher(hits: int, size: int, other_hits: int, other_size: int) -> tuple[float, float]:
    """The p-value, and the probability of the tables that are just as likely as this one."""
    drawn = hits + other_hits
    mode = (drawn + 1) * (size + 1) // (size + other_size + 2)
    if hits < mode:  # Seen from the other group, the table lies above the mode.
        size, other_size, hits, mode = other_size, size, other_hits, drawn - mode
    above = _chances_above(mode, size, other_size, drawn)
    chances = [1.0, *islice(above, hits - mode)]
    observed = chances[-1] if len(chances) > hits - mode else 0.0
    for further in (above, _chances_above(drawn - mode, other_size, size, drawn)):
        chances += takewhile((observed * 1e-15).__lt__, further)  # The rest no longer matter.
    chances.sort()
    # Ties must survive rounding.
    rarer, as_likely = (bisect_right(chances, observed * (1 + s)) for s in (-1e-9, 1e-9))
    total = sum(chances)
    return sum(chances[:as_likely]) / total, sum(chances[rarer:as_likely]) / total


def _chances_above(start: int, size: int, other_size: int, drawn: int) -> Iterator[float]:
    """Of each further hit in the first group, relative to `start` hits, until they vanish."""
    tops = map(mul, range(size - start, 0, -1), range(drawn - start, 0, -1))
    bottoms = map(mul, count(start + 1), count(other_size - drawn + start + 1))
    return takewhile((1e-300).__lt__, accumulate(map(truediv, tops, bottoms), mul))


def bonferroni(p_value: float, comparisons: int) -> float:
    return min(1.0, p_value * comparisons)


def pooled_rate(first: Proportion, second: Proportion) -> float:
    return (first.value * first.size + second.value * second.size) / (first.size + second.size)


def _whole_counts(rate: Proportion) -> tuple[int, int]:
    """Exact for plain counts; with weights, the nearest whole effective counts."""
    size = round(rate.size)
    return round(round(rate.value * size, 6)), size
