"""How many more favorable outcomes a group would need, in all rows and in each stratum."""

from bisect import bisect_left
from collections.abc import Iterator
from fractions import Fraction
from math import ceil, inf

from fairaudit.audit.gaps import Gaps, Pair
from fairaudit.estimate.catalog import (
    ADJUSTED_ODDS_RATIO,
    ADVERSE_RATIO,
    RATE_RULES,
    metric_of,
)
from fairaudit.estimate.rates import EVERYONE
from fairaudit.gate.rules import is_beyond, limit_of
from fairaudit.people.table import STRATUM
from fairaudit.remedies.wanted import PARTS, Wanted
from fairaudit.results.audit import Rule
from fairaudit.results.remedy import Shortfall


def shortfalls(gaps: Gaps, wanted: Wanted) -> Iterator[Shortfall]:
    """Where the gap was found and, if that is all rows, in each stratum. It needs no fit."""
    if wanted.scope in PARTS:
        parts = {wanted.within: gaps.within(PARTS[wanted.scope])[wanted.within]}
    else:
        parts = {"": gaps, **gaps.within(STRATUM)}
    for within, part in parts.items():
        if pair := wanted.pair(part.grouping):
            ours, theirs = (side.exact_selection_rate for side in pair)
            size = Fraction(pair[0].total(EVERYONE).weight)
            yield Shortfall(
                *wanted[:4],
                within,
                wanted.rule.name,
                round(size),
                float(size * ours),
                max(float(size * (theirs - ours)), 0),
                _to_pass(wanted.rule, pair, size),
            )


def _to_pass(rule: Rule, pair: Pair, size: Fraction) -> int | None:
    """With the reference's rate as it is. None for a rule that is not on selection rates alone."""
    if rule.name == ADJUSTED_ODDS_RATIO or rule.name not in RATE_RULES:
        return None
    if metric_of(rule.name).needs_labels:
        return None
    ours, theirs = (side.exact_selection_rate for side in pair)

    def passes(more: int) -> bool:
        if (rate := ours + more / size) >= theirs:
            return True
        if rule.name == ADVERSE_RATIO:
            return not is_beyond(rule, (1 - rate) / (1 - theirs) if theirs < 1 else inf)
        return not is_beyond(rule, rate / theirs if limit_of(rule.name).is_ratio else rate - theirs)

    return bisect_left(range(ceil(size) + 1), True, key=passes)
