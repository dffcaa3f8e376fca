"""A gap in an amount, in words."""

from math import copysign, floor

from fairaudit.audit.amounts.metrics import AmountMetrics
from fairaudit.audit.phrases import who
from fairaudit.estimate.catalog import (
    ADJUSTED_RULES,
    ADVERSE_GAP,
    ERROR_METRICS,
    ERROR_RATIO,
    STANDARDIZED,
)
from fairaudit.estimate.rates import Counts
from fairaudit.gate.comparison import Contrast
from fairaudit.gate.rules import is_beyond, limit_of
from fairaudit.people.controls import control_names
from fairaudit.results.audit import Estimate, Rule
from fairaudit.wording import amount_text, listing, percent, quoted, spoken


def described(
    gaps: AmountMetrics, contrast: Contrast, group: Counts, reference: Counts
) -> Contrast:
    """With its sentence of harm, and with no figure that would give an amount away."""
    if gaps.is_withheld(group, reference):
        ours, theirs = (who(gaps.grouping, side) for side in (group, reference))
        differs = f"The {quoted(contrast.audit)} of people {ours} differs from that of people"
        return coarsened(contrast)._replace(harm=f"{differs} {theirs}")
    harm = _harm(gaps, contrast.rule, group, reference)
    return contrast._replace(harm=harm, detail=_detail(gaps, contrast.rule))


def coarsened(exact: Contrast) -> Contrast:
    """With the same status, and a value rounded to a multiple of the bound, which hides amounts."""
    rule, parity = exact.rule, float(limit_of(exact.rule.name).is_ratio)
    step = copysign(abs(rule.bound - parity) or 0.01, exact.value - parity)
    value = round(parity + floor((exact.value - parity) / step + 1e-9) * step, 10)
    if is_beyond(rule, exact.value) and not is_beyond(rule, value):
        value += step
    p_value = max(float(f"{exact.estimate.p_value or 0:.2g}"), 1e-12)
    detail = f"Rounded so that nobody's own amount shows, the {spoken(rule.name)}"
    return exact._replace(value=value, estimate=Estimate(value, None, None, p_value), detail=detail)


def _detail(gaps: AmountMetrics, rule: Rule) -> str:
    if rule.name in STANDARDIZED.values():
        return "In standard deviations, the gap"
    is_odd = rule.name == ADVERSE_GAP and not gaps.amount.has_natural_zero
    return "As a share of a mean that is near 0, the gap" if is_odd else ""


def _has_percent(gaps: AmountMetrics, reference: Counts) -> bool:
    """Nobody says "600% above" of a mean that is near 0 or below it, as a rate spread's may be."""
    is_positive = gaps.amount.scale == "logged" or gaps.shown(reference).mean > 0
    return is_positive and gaps.amount.has_natural_zero


def _harm(gaps: AmountMetrics, rule: Rule, group: Counts, reference: Counts) -> str:
    name = quoted(gaps.grouping.words.name)
    ours, theirs = (who(gaps.grouping, side) for side in (group, reference))
    if rule.name in ERROR_METRICS:
        what = "the size of the error" if rule.name == ERROR_RATIO else "predicted less actual"
        first, second = (
            gaps.shown(side, gaps.judged_value(rule.name)).mean for side in (group, reference)
        )
        return (
            f"In {name}, {what} averages {amount_text(first, first - second)} for people {ours} "
            f"and {amount_text(second, first - second)} for those {theirs}"
        )
    first, second = (gaps.shown(side).mean for side in (group, reference))
    in_percent = _has_percent(gaps, reference)
    unadjusted = _apart_by(first - second)
    if in_percent:
        unadjusted = apart(gaps, gaps.raw_share(group, reference).value)
    if gaps.is_adjusted and rule.name in ADJUSTED_RULES:
        share = gaps.metric(ADVERSE_GAP, group, reference).value
        gap = gaps.metric("adjusted_difference", group, reference).value or 0
        units = " log points" if gaps.amount.scale == "log" else ""
        raw = f"; with no controls, {unadjusted}" if gaps.controls else ""
        equal = f"At equal {listing(control_names(gaps.controls), 4)}, the"
        return (
            f"{equal if gaps.controls else 'The typical'} {name} of people {ours} is "
            f"{apart(gaps, share) if in_percent else _apart_by(gap)} that of people {theirs} "
            f"(a gap of {amount_text(gap)}{units}{raw})"
        )
    if rule.name.startswith("median"):
        gap = gaps.metric("median_difference", group, reference).value or 0
        return (
            f"The median {name} of people {ours} differs by {amount_text(gap)} from that of "
            f"people {theirs}"
        )
    return (
        f"The mean {name} of people {ours} is {unadjusted} that of people {theirs} "
        f"({amount_text(first, first - second)} against {amount_text(second, first - second)})"
    )


def _apart_by(gap: float) -> str:
    """Such as '0.15 above'."""
    return f"{amount_text(abs(gap))} {'below' if gap < 0 else 'above'}"


def apart(gaps: AmountMetrics, adverse_share: float | None) -> str:
    """Such as '9.9% below'."""
    if adverse_share is None:
        return "apart from"
    side = "below" if gaps.amount.sign * adverse_share > 0 else "above"
    return f"{percent(abs(adverse_share))} {side}"
