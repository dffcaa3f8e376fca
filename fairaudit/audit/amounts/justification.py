"""How much of a category's pay gap is left once the controls are held equal within it."""

from copy import copy

from fairaudit.audit.amounts.adjusted import THIN_OVERLAP
from fairaudit.audit.amounts.amount_gaps import AmountGaps, rescaled
from fairaudit.audit.amounts.slices import gaps_in_slice
from fairaudit.data.sums.distributions import Distributions
from fairaudit.results.audit import Estimate
from fairaudit.stats.counts import Counts

# If more of either sex lack a control, a gap could shrink only because they were left out.
_MOST_UNCONTROLLED = 0.1


def adjusted_category_gap(
    whole: AmountGaps,
    sexes: tuple[Counts, Counts],
    where: tuple[str, str],
    distributions: Distributions,
) -> Estimate | None:
    """As a share of men's pay there. None where the controls cannot justify anything.

    `sexes` are the women and the men. `where` is `stratum` or `period`, and the category's name.
    """
    data, (key, name) = copy(whole.data), where
    # The law's gap is one of means. On a log scale it could shrink with nothing explained.
    data.fits_logarithms, data.fitted_column = False, "amount"
    cells = (data.table.strata if key == "stratum" else data.table.periods)[name]
    keys = [whole.grouping.key_of[sex] for sex in sexes]
    # The category's rows are held only until the next item is asked for.
    [gap] = (
        _share_left(gaps, *(gaps.grouping.by_key[own] for own in keys))
        for gaps in gaps_in_slice(data, [whole], distributions, [], where, cells)
    )
    return gap


def _share_left(gaps: AmountGaps, women: Counts, men: Counts) -> Estimate | None:
    gaps.measure_errors([(women, men)])
    gap, mens_pay = gaps.metric("adjusted_difference", women, men), gaps.shown(men).mean
    if not gaps.adjusted or gap.value is None or mens_pay <= 0:
        return None
    pair = gaps.pair(women, men)
    uncontrolled = max(gaps.adjusted.uncontrolled(own) for own in (pair, (pair[1], pair[0])))
    if gaps.adjusted.overlap(pair) < THIN_OVERLAP or uncontrolled > _MOST_UNCONTROLLED:
        return None
    return rescaled(gap, lambda own: -own / mens_pay)
