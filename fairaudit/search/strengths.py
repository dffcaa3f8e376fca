"""Which strength of a mitigator to try next."""

from collections.abc import Mapping
from itertools import pairwise

USELESS = 100.0  # The shortfall given to a useless model, above any real one.
_JUST_CLEAR = -0.02  # A shortfall so near 0 that less strength would gain nothing.
_NARROWEST = 0.002  # Strengths this close give nearly the same decisions.
_LEVEL = 0.15  # Shortfalls within this share of each other show no slope.


def next_strength(shortfalls: dict[float, float]) -> float | None:
    """Interpolate toward the least strength that clears. None when no gain is left.

    A step stays within 15% to 85% of its bracket, so that the bracket always shrinks.
    """
    strengths, values = list(shortfalls), list(shortfalls.values())
    if min(values) > 0:
        return _toward_clearing(strengths, values)
    high = next(index for index, value in enumerate(values) if value <= 0)
    if not high or values[high] > _JUST_CLEAR:
        return None
    low = high - 1
    part = min(max((values[low] - _JUST_CLEAR / 2) / (values[low] - values[high]), 0.15), 0.85)
    return _between(strengths[low], strengths[high], part)


def _toward_clearing(strengths: list[float], values: list[float]) -> float | None:
    """The next strength while none has cleared: follow the slope, or bisect beside the best."""
    # Among equal shortfalls take the greatest strength: a flat gap can close quickly beyond it.
    best = max(p for p, value in enumerate(values) if value <= min(values) * (1 + _LEVEL))
    here, is_last = strengths[best], best == len(values) - 1
    above = 1.0 if is_last else strengths[best + 1]
    gain = values[best - 1] - values[best] if best else 0.0
    if gain > 0:
        step = (values[best] - _JUST_CLEAR) * (here - strengths[best - 1]) / gain
        if here + step < above:
            return _between(here, above, min(max(step / (above - here), 0.03), 0.85))
    if is_last:
        if here < 1:
            return 1.0
        # Full strength may have overshot, if the earlier tries were on course to clear before it.
        pace = (values[0] - values[-2]) / strengths[-2] if best > 1 else values[0]
        overshot = values[-2] < pace * (here - strengths[-2])
        return _between(strengths[-2], here, 0.5) if overshot else None
    # The band may lie between two tries, one short of it and one past it.
    below = strengths[best - 1] if best and values[best + 1] < USELESS else here
    return _between(below, here, 0.5) if here - below > above - here else _between(here, above, 0.5)


def crossing(figures: Mapping[float, float], target: float) -> float | None:
    """The strength at which a figure first falls to the target, by interpolation."""
    for (low, above), (high, below) in pairwise(sorted(figures.items())):
        if above > target >= below:
            return _between(low, high, min(max((above - target) / (above - below), 0.1), 0.9))
    return None


def _between(low: float, high: float, part: float) -> float | None:
    return round(low + part * (high - low), 5) if high - low > _NARROWEST else None
