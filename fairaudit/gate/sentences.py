"""The gate's findings in plain words. They describe a screen, and never the law."""

from math import isfinite

from msgspec import structs

from fairaudit.estimate.catalog import FOUR_FIFTHS
from fairaudit.estimate.significance import ALPHA
from fairaudit.gate.comparison import Contrast
from fairaudit.gate.rules import is_beyond, limit_of, rounded_gap
from fairaudit.results.audit import Finding, Gate, Rule
from fairaudit.wording import beside_bound, counted, p_text, quoted, roughly, spoken

_MOST_NAMED = 5
EXPLAIN = "find the cause with fairaudit explain"
# `explain` reads the file's own decisions, so it says nothing about a model that the search made.
SEARCH_AGAIN = "do not deploy this model, and change the search as its summary says"


def message(one: Contrast, p_value: float | None, next_step: str = "") -> str:
    """Who is harmed, by how much and how surely; then the value against its bound."""
    if one.family == "unknown":
        return f"{one.harm}, so they could hide a gap; find out their groups."
    chance = ""
    if p_value is not None:
        corrected = ", allowing for every comparison" if p_value != one.estimate.p_value else ""
        sure = "is beyond chance" if _is_sure(p_value) else "could be chance"
        chance = f", which {sure} ({p_text(p_value)}{corrected})"
    if not one.harm:
        return f"{_against_bound(one)}{chance}{next_step}."
    spans = (one.estimate.low or 0) < one.rule.bound < (one.estimate.high or 0)
    though = (
        ", though its true size could be within the bound" if spans and _is_sure(p_value) else ""
    )
    return f"{one.harm}{chance}{next_step}. {_against_bound(one)}{though}."


def naming_its_outcome(one: Contrast) -> Contrast:
    """Among several outcomes, "are hired" does not say which is meant."""
    return one if one.audit in one.harm else one.opened(f"In {quoted(one.audit)}")


def with_verdict(
    gate: Gate, leading: Contrast | None, comparisons: list[Contrast], advice: str
) -> Gate:
    """`leading` is the comparison behind the gate's first finding."""
    findings = [*gate.violations, *gate.within_chance]
    if gate.status == "not_judged":
        check = next(check for check in gate.not_judged if check.blocking)
        parts = [f"The audit of {quoted(check.attribute)} has no verdict: {check.reason}."]
        parts += [f"Apart from that: {finding.message}" for finding in gate.violations[:1]]
    elif leading and gate.status != "passed":
        parts = [message(leading, findings[0].p_value, _next_step(gate, findings[0], advice))]
    else:
        parts = _passing(gate, comparisons)
    if gate.status == "inconclusive" and gate.passed:
        parts.append("Only a gap that is beyond chance stops this run (evidence: significant).")
    if gate.status != "not_judged":
        unknown = (one for one in comparisons if one.family == "unknown" and one is not leading)
        parts += {one.attribute: one.detail for one in unknown}.values()
    return structs.replace(gate, verdict=" ".join(parts))


def _next_step(gate: Gate, finding: Finding, advice: str) -> str:
    if gate.status == "failed" and finding.within:
        return "; review those decisions"  # explain looks at all rows pooled.
    if gate.status == "failed":
        return f"; {advice}"
    if finding.rows_to_settle:
        return f"; about {roughly(finding.rows_to_settle)} rows would settle it"
    return "; more rows would settle it"


def _against_bound(one: Contrast) -> str:
    rule, limit = one.rule, limit_of(one.rule.name)
    opening = one.detail or f"The {spoken(rule.name)}"
    if not isfinite(one.value):
        return f"{opening} is infinite, and the bound is {rule.bound:g}"
    if rule.name == FOUR_FIFTHS:
        return f"{opening}, {_figure(one)}, is under {_screen(rule)}"
    bound = _bound(rule)
    if limit.is_ratio and limit.harm == "either":
        bound += f" to {1 / rule.bound:.3g}"
    return f"{opening} is {_figure(one)}, beyond the bound of {bound}"


def _passing(gate: Gate, comparisons: list[Contrast]) -> list[str]:
    if not any(rule.bound for rule in gate.rules):
        return ["No group has a gap against it that is beyond chance."]
    parts = [f"No group fails {' or '.join(map(_screen, gate.rules))}."]
    within = [
        one
        for one in comparisons
        if one.rule == gate.rules[0] and one.harm and one.primary and not one.small
        if one.family in ("major", "minor") and not is_beyond(one.rule, one.value)
    ]
    if within:
        widest = max(within, key=lambda one: rounded_gap(one.rule, one.value))
        if rounded_gap(widest.rule, widest.value) > 0:
            opening = f"That {spoken(widest.rule.name)}"
            if widest.rule.name == FOUR_FIFTHS:
                # The harm may be told in refusals, while this ratio is of selections.
                opening = widest.detail or "The ratio"
            parts.append(f"{widest.harm}. {opening}, {_figure(widest)}, is within the bound.")
    if gate.within_chance:
        parts.append(f"Beyond a bound, but too small to judge: {_names(gate.within_chance)}.")
    return parts


def _names(findings: list[Finding]) -> str:
    """Every group of a single attribute by name, and intersections by their number."""
    groups = dict.fromkeys((finding.attribute, finding.group or "") for finding in findings)
    single = [(name, group) for name, group in groups if " & " not in name]
    named = single[: 4 * _MOST_NAMED] if single else list(groups)[:_MOST_NAMED]
    text = ", ".join(f"{name} {quoted(group)}" for name, group in named)
    if more := len(groups) - len(named):
        text += f" and {counted(more, 'more group')}"
    return text


def _figure(one: Contrast) -> str:
    low, high = one.estimate.low, one.estimate.high
    if limit_of(one.rule.name).is_share:
        share = beside_bound(100 * float(one.value), round(100 * one.rule.bound, 10), 1) + "%"
        return share if low is None else f"{share} (95% interval {low:z.1%} to {high:z.1%})"
    if low is None or high is None or low == high:
        return f"{float(one.value):.4g}"
    return (
        f"{beside_bound(float(one.value), one.rule.bound)} (95% interval {low:.3f} to {high:.3f})"
    )


def _screen(rule: Rule) -> str:
    if rule.name != FOUR_FIFTHS:
        return f"the {spoken(rule.name)} bound of {_bound(rule)}"
    return "the four-fifths screen" if rule.bound == 0.8 else f"the screen of {rule.bound:g}"


def _bound(rule: Rule) -> str:
    return f"{100 * rule.bound:g}%" if limit_of(rule.name).is_share else f"{rule.bound:g}"


def _is_sure(p_value: float | None) -> bool:
    return p_value is not None and p_value < ALPHA
