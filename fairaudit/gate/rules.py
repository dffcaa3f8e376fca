"""What it means for a value to be beyond a rule's bound."""

from fractions import Fraction
from functools import cache, lru_cache
from math import inf
from typing import Literal, NamedTuple

from fairaudit.estimate.catalog import (
    ADJUSTED_ODDS_RATIO,
    ADVERSE_GAP,
    ADVERSE_RATIO,
    CATEGORY_GAP,
    ERROR_GAP,
    ERROR_RATIO,
    FOUR_FIFTHS,
    RANKING_RULES,
    STANDARDIZED,
)
from fairaudit.estimate.intervals import Z_90, Z_95, Interval
from fairaudit.results.audit import Estimate, Rule

# Enough to tell any two real rates apart, and to absorb rounding in sums of weights.
_DECIMALS = 12
# Always on. Its value is the share of people of unknown group, if they fare far worse.
UNKNOWN_RULE = "unknown_group"


class Limit(NamedTuple):
    """How a rule reads its metric."""

    harm: Literal["low", "high", "either"]  # The side of parity on which a group is harmed.
    is_ratio: bool = False  # Parity is 1 for a ratio, and otherwise 0.
    inclusive: bool = False  # Whether a value exactly on the bound is beyond it.
    needs_test: bool = False  # Whether the value means nothing unless its own test agrees.
    is_share: bool = False  # Whether the value and the bound read best in percent.


# A rule that is not listed limits the size of its ratio or difference in either direction.
LIMITS = {
    FOUR_FIFTHS: Limit("low", is_ratio=True),
    # Two refusals against one are a ratio of 2.
    ADVERSE_RATIO: Limit("high", is_ratio=True, inclusive=True, needs_test=True),
    ADJUSTED_ODDS_RATIO: Limit("low", is_ratio=True, needs_test=True),
    ADVERSE_GAP: Limit("high", inclusive=True, is_share=True),
    ERROR_GAP: Limit("high", inclusive=True, is_share=True),
    **dict.fromkeys(STANDARDIZED.values(), Limit("high", inclusive=True)),
    CATEGORY_GAP: Limit("either", inclusive=True, is_share=True),
    ERROR_RATIO: Limit("high", is_ratio=True),
    **dict.fromkeys(RANKING_RULES, Limit("low", is_ratio=True)),
    "consistency": Limit("low", is_ratio=True),
    UNKNOWN_RULE: Limit("high", inclusive=True, is_share=True),
}


@cache
def limit_of(rule: str) -> Limit:
    """The limit of the rule with this name."""
    return LIMITS.get(rule) or Limit("either", rule.endswith("_ratio"))


def limit_facing(rule: Rule, value: float) -> Limit:
    """The rule's limit on the side of parity where a gap lies, so that a reversal counts."""
    limit = limit_of(rule.name)
    if limit.harm != "either":
        return limit
    return limit._replace(harm="low" if value < limit.is_ratio else "high")


def gap_size(limit: Limit, value: float | Fraction) -> float | Fraction:
    """How far a value lies from parity, on the harmful side. It is negative on the other side.

    A ratio and its inverse have the same size: 0.8 and 1.25 are both 0.2.
    """
    below: float | Fraction = -value
    if limit.is_ratio:
        below = 1 - value if value <= 1 else 1 / value - 1
    if limit.harm == "either":
        return max(below, -below)
    return below if limit.harm == "low" else -below


def rounded_gap(rule: Rule, value: float | Fraction) -> float:
    """A gap's size to sort by. Equal gaps stay equal, whatever the rounding in their sums."""
    return round(float(gap_size(limit_of(rule.name), value)), _DECIMALS)


def distance(rule: Rule) -> float:
    """From parity to the bound, in the rule's own units."""
    return abs(rule.bound - limit_of(rule.name).is_ratio)


def severity(rule: Rule, value: float | Fraction) -> float:
    """A gap's size in bounds, so that gaps under different rules can be ranked."""
    allowed = _allowed_size(limit_of(rule.name), rule.bound, False)
    return round(rounded_gap(rule, value) / (float(allowed) or 1), _DECIMALS - 3)


def one_sided_limits(rule: Rule, gap: Estimate) -> Interval:
    """The 95% limits on either side, from the two-sided interval. With none, any gap could be."""
    is_ratio, share = limit_of(rule.name).is_ratio, Z_90 / Z_95
    if (value := gap.value) is None or gap.low is None or gap.high is None:
        return 0 if is_ratio else -inf, inf
    low, high = (
        value * (end / value) ** share
        if is_ratio and min(value, end) > 0
        else value + (end - value) * share
        for end in (gap.low, gap.high)
    )
    return max(low, 0) if is_ratio else low, high


def open_margin(rule: Rule, limits: Interval, width: float) -> float | None:
    """The gap that lies `width` from parity on the harmful side, unless the limits rule it out."""
    limit, (low, high) = limit_of(rule.name), limits
    below, above = -width, width
    if limit.is_ratio:
        below = max(1 - width, 0)
        above = 1 + width if limit.harm == "high" else 1 / below if below else inf
    if limit.harm != "high" and low <= below:
        return round(below, _DECIMALS)
    return round(above, _DECIMALS) if limit.harm != "low" and high >= above else None


def is_beyond(rule: Rule, value: float | Fraction) -> bool:
    """Whether a value breaks a rule. Parity never does, even where the bound is 0.

    A Fraction is judged exactly: as floats, (36/100) / (45/100) falls just under 0.8.
    """
    limit = limit_of(rule.name)
    exact = type(value) is Fraction
    excess: float | Fraction = gap_size(limit, value) - _allowed_size(limit, rule.bound, exact)
    if not exact and -1e-9 < excess < 1e-9:  # Rounding is slow, and matters only near the bound.
        excess = round(float(excess), _DECIMALS)
    return excess >= 0 if limit.inclusive and rule.bound else excess > 0


@lru_cache(maxsize=64)  # Every pair of groups asks.
def _allowed_size(limit: Limit, bound: float, exact: bool) -> float | Fraction:
    return gap_size(limit._replace(harm="either"), Fraction(str(bound)) if exact else bound)
