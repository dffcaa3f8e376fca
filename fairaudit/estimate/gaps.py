"""A group against a reference: differences are group minus reference, ratios group over it."""

from functools import lru_cache
from typing import Literal, Protocol

from fairaudit.estimate import intervals
from fairaudit.estimate.significance import bonferroni, equal_rates_p
from fairaudit.estimate.sums import UndefinedError
from fairaudit.results.audit import Estimate
from fairaudit.wording import spoken

# Over two rates, a difference is their mean gap; an absolute one is the mean size of their gaps,
# which cannot cancel. Parity is 0 for both, and 1 for a ratio.
Kind = Literal["difference", "absolute", "ratio"]


class HasRates(Protocol):
    """A group's counts, or its rates as a saved report holds them."""

    name: str

    def rate(self, name: str) -> intervals.Proportion: ...


def value(kind: Kind, rates: tuple[str, ...], group: HasRates, reference: HasRates) -> float:
    """Raises UndefinedError where a rate has no denominator, or a ratio's reference rate is 0."""
    pairs = [(group.rate(rate).value, reference.rate(rate).value) for rate in rates]
    if kind == "ratio":
        [(ours, theirs)] = pairs
        if not theirs:
            raise UndefinedError(f"the {spoken(rates[0])} of {reference.name} is 0")
        return ours / theirs
    gaps = [ours - theirs for ours, theirs in pairs]
    return sum(map(abs, gaps) if kind == "absolute" else gaps) / len(gaps)


def estimate(kind: Kind, rates: tuple[str, ...], group: HasRates, reference: HasRates) -> Estimate:
    """The value with its interval, and a test that the two groups share every one of the rates."""
    point = value(kind, rates, group, reference)
    pairs = tuple([(group.rate(rate), reference.rate(rate)) for rate in rates])
    return Estimate(point, *_uncertainty(kind, pairs))


@lru_cache(maxsize=4096)  # Thin strata and intersections have the same few counts again and again.
def _uncertainty(
    kind: Kind, pairs: tuple[tuple[intervals.Proportion, intervals.Proportion], ...]
) -> tuple[float, float, float]:
    """The ends of the interval, and the p-value."""
    if kind == "ratio":
        low, high = intervals.koopman(*pairs[0])
    elif kind == "absolute":
        low, high = intervals.mean_absolute_difference(pairs)
    else:
        low, high = intervals.mean_difference(pairs)
    p_value = bonferroni(min(equal_rates_p(*pair) for pair in pairs), len(pairs))
    return low, high, p_value
