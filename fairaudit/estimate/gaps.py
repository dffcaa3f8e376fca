"""A group against a reference: differences are group minus reference, ratios group over it."""

from functools import lru_cache
from typing import Literal, Protocol

from fairaudit.estimate import intervals
from fairaudit.estimate.significance import bonferroni, equal_rates_p
from fairaudit.estimate.sums import UndefinedError
from fairaudit.results.audit import Estimate
from fairaudit.wording import spoken

# Over two rates, a difference is their mean gap; an absolute one is the mean size of their gaps,
# which cannot cancel. Parity is 0 for both, and 1 for a ratio. The widest is the size of the larger
# gap, and the lowest the smaller ratio of the lower rate to the higher.
Kind = Literal["difference", "absolute", "ratio", "widest", "lowest"]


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
    if kind == "lowest":
        return min(min(pair) / max(pair) if any(pair) else 1.0 for pair in pairs)
    gaps = [ours - theirs for ours, theirs in pairs]
    if kind == "widest":
        return max(map(abs, gaps))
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
    elif kind == "widest":
        low, high = map(max, zip(*map(intervals.absolute_difference, pairs), strict=True))
    elif kind == "lowest":
        low, high = map(min, zip(*map(intervals.folded_ratio, pairs), strict=True))
    else:
        low, high = intervals.mean_difference(pairs)
    p_value = bonferroni(min(equal_rates_p(*pair) for pair in pairs), len(pairs))
    return low, high, p_value
