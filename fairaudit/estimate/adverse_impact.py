"""The statistics that US adverse-impact analyses set beside the four-fifths ratio."""

from fractions import Fraction
from math import ceil, log

from fairaudit.estimate.rates import EVERYONE, SELECTED, Counts
from fairaudit.estimate.significance import fisher_exact, normal_p, pooled_z
from fairaudit.results.audit import AdverseImpact, Estimate

_FOUR_FIFTHS = Fraction(4, 5)
# Beyond this expected count, Fisher's test takes long and says what Z says.
_FISHER_UP_TO = 2000


def adverse_impact(group: Counts, reference: Counts, ratio: Estimate, rows: int) -> AdverseImpact:
    """12 of 40 against 48 of 80: Z is -3.10, and the shortfalls are 8, 8 and 12."""
    ours, theirs = group.rate("selection_rate"), reference.rate("selection_rate")
    pooled = Counts.pooled("", [group, reference]).exact_selection_rate
    z = pooled_z(ours, theirs) if 0 < pooled < 1 else None
    n, n_reference = group.people, reference.people
    fisher = flips = None
    if group.is_plain and reference.is_plain:
        hits, other_hits = (round(side.total(SELECTED).people) for side in (group, reference))
        flips = (
            hits * n_reference < other_hits * n and (hits + 1) * n_reference > (other_hits - 1) * n
        )
        if min(n, n_reference) * min(pooled, 1 - pooled) <= _FISHER_UP_TO:
            fisher = fisher_exact(hits, n, other_hits, n_reference)

    def shortfall(rate: Fraction) -> Fraction:
        """On the scale of the weights, as the rates are."""
        lacking = Fraction(group.total(EVERYONE).weight) * (rate - group.exact_selection_rate)
        return max(lacking, Fraction(0))

    return AdverseImpact(
        z=z,
        z_p_value=None if z is None else normal_p(z),
        fisher_p_value=fisher,
        shortfall_to_pooled_rate=float(shortfall(pooled)),
        shortfall_to_four_fifths=ceil(
            round(shortfall(_FOUR_FIFTHS * reference.exact_selection_rate), 9)
        ),
        shortfall_to_parity=float(shortfall(reference.exact_selection_rate)),
        flip_one_reverses=flips,
        rows_to_settle=_rows_to_settle(ratio, rows),
    )


def _rows_to_settle(ratio: Estimate, rows: int) -> int | None:
    """Until the interval, shrinking as 1 / sqrt(rows) at the same rates, leaves out 0.8."""
    value, low, high = ratio.value, ratio.low, ratio.high
    if (
        value is None
        or low is None
        or high is None
        or not low < 0.8 < high
        or round(value, 9) == 0.8
    ):
        return None
    if not value:
        return ceil(rows * high / 0.8)  # With nobody selected, it shrinks as 1 / rows.
    return ceil(rows * (log((high if value < 0.8 else low) / value) / log(0.8 / value)) ** 2)
