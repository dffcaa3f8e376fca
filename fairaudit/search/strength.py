"""Finds the least strength at which a mitigator clears the target."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

_SNUG = -0.02  # A shortfall so near 0 that less strength would gain nothing.
_NARROWEST = 0.002
_WORTH_MORE_STRENGTH = 0.03


class Tried(Protocol):
    @property
    def shortfall(self) -> float: ...


Attempt = TypeVar("Attempt", bound=Tried)


def tuned(
    attempt: Callable[[float], Attempt], untouched: float, grid: Sequence[float], refinements: int
) -> Attempt:
    """`untouched` is the shortfall at strength 0. If none clears, the closest attempt."""
    attempts: dict[float, Attempt] = {}
    for strength in grid:
        attempts[strength] = attempt(strength)
        if attempts[strength].shortfall <= 0:
            break
    for _ in range(refinements):
        shortfalls = {0.0: untouched} | {s: attempts[s].shortfall for s in sorted(attempts)}
        if (following := _next_strength(shortfalls)) is None:
            break
        attempts[following] = attempt(following)
    least = min(tried.shortfall for tried in attempts.values())
    enough = 0.0 if least <= 0 else least * (1 + _WORTH_MORE_STRENGTH)
    return attempts[min(s for s, tried in attempts.items() if tried.shortfall <= enough)]


def _next_strength(shortfalls: dict[float, float]) -> float | None:
    strengths, values = list(shortfalls), list(shortfalls.values())
    if min(values) <= 0:
        high = next(place for place, value in enumerate(values) if value <= 0)
        if not high or values[high] > _SNUG:
            return None
        low = high - 1
        part = min(max((values[low] - _SNUG / 2) / (values[low] - values[high]), 0.15), 0.85)
    else:
        # The band may lie between two attempts, one short of it and one past it.
        best = values.index(min(values))
        beside = [place for place in (best - 1, best + 1) if 0 <= place < len(values)]
        other = max(beside, key=lambda place: abs(strengths[place] - strengths[best]))
        if best == len(values) - 1 and 2 * values[best] > values[other]:
            return None
        low, high, part = min(best, other), max(best, other), 0.5
    span = strengths[high] - strengths[low]
    return round(strengths[low] + part * span, 5) if span > _NARROWEST else None
