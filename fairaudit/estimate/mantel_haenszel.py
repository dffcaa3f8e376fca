"""One comparison across strata: common ratios, and whether the strata agree."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from fairaudit.estimate.intervals import Proportion, on_log_scale
from fairaudit.estimate.significance import chi_squared_p
from fairaudit.results.audit import Estimate

_UNDEFINED = Estimate.undefined("the strata hold too few of one outcome in both groups")


class Fourfold(NamedTuple):
    """The group's selected and refused, then the reference's."""

    a: float
    b: float
    c: float
    d: float

    @classmethod
    def of(cls, group: Proportion, reference: Proportion) -> "Fourfold":
        (ours, our_size), (theirs, their_size) = group, reference
        return cls(
            our_size * ours, our_size * (1 - ours), their_size * theirs, their_size * (1 - theirs)
        )

    @property
    def is_informative(self) -> bool:
        return min(self.a + self.c, self.b + self.d) > 0


def common_ratio(tables: Sequence[Fourfold]) -> Estimate:
    """Of selection rates, with Greenland and Robins's (1985) variance."""
    top = bottom = spread = 0.0
    for a, b, c, d in tables:
        n = a + b + c + d
        top += a * (c + d) / n
        bottom += c * (a + b) / n
        spread += ((a + b) * (c + d) * (a + c) - a * c * n) / n**2
    if not bottom:
        return _UNDEFINED
    if not top:
        return Estimate(0.0, None, None)
    return _with_interval(top / bottom, spread / (top * bottom))


def common_difference(tables: Sequence[Fourfold]) -> float:
    """Of selection rates, with Mantel and Haenszel's weights."""
    weights = gaps = 0.0
    for a, b, c, d in tables:
        n = a + b + c + d
        weights += (a + b) * (c + d) / n
        gaps += (a * d - b * c) / n
    return gaps / weights


def common_odds_ratio(tables: Sequence[Fourfold]) -> Estimate:
    """With the variance of Robins, Breslow and Greenland (1986)."""
    terms = []
    for a, b, c, d in tables:
        n = a + b + c + d
        terms.append(((a + d) / n, a * d / n, b * c / n))
    top, bottom = (sum(term[index] for term in terms) for index in (1, 2))
    if not bottom:
        return _UNDEFINED
    if not top:
        return Estimate(0.0, None, None)
    variance = sum((p / top + (1 - p) / bottom) * (r / top + s / bottom) for p, r, s in terms) / 2
    return _with_interval(top / bottom, variance)


def cmh(tables: Sequence[Fourfold], corrected: bool = False) -> float | None:
    """The Cochran-Mantel-Haenszel statistic, on one degree of freedom."""
    excess = variance = 0.0
    for a, b, c, d in tables:
        n = a + b + c + d
        excess += a - (a + b) * (a + c) / n
        variance += (a + b) * (c + d) * (a + c) * (b + d) / (n**2 * max(n - 1, 1))
    excess = abs(excess)
    if corrected and excess >= 0.5:
        excess -= 0.5
    return excess**2 / variance if variance else None


def breslow_day(tables: Sequence[Fourfold], odds_ratio: float | None) -> tuple[float, float] | None:
    """The statistic and p-value for one odds ratio in all strata, without Tarone's correction."""
    tables = [table for table in tables if table.is_informative]
    if len(tables) < 2 or not odds_ratio:
        return None
    statistic = 0.0
    for a, b, c, d in tables:
        linear, constant = d - a + odds_ratio * (2 * a + b + c), odds_ratio * (a + b) * (a + c)
        fitted = 2 * constant / (linear + sqrt(linear**2 + 4 * (1 - odds_ratio) * constant))
        shift = fitted - a
        statistic += shift**2 * sum(1 / cell for cell in (fitted, b - shift, c - shift, d + shift))
    return statistic, chi_squared_p(statistic, len(tables) - 1)


def _with_interval(ratio: float, variance: float) -> Estimate:
    return Estimate(ratio, *on_log_scale(ratio, sqrt(max(variance, 0))))
