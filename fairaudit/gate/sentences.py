"""The gate's findings in plain words. They describe a screen, and never the law."""

from collections.abc import Iterator
from operator import attrgetter
from textwrap import shorten, wrap

from msgspec import structs

from fairaudit.estimate.catalog import FOUR_FIFTHS, STANDARDIZED
from fairaudit.gate import units
from fairaudit.gate.rules import UNKNOWN_RULE, is_beyond, limit_of
from fairaudit.results.audit import Finding, Gate, Rule
from fairaudit.wording import group_text, p_text, quoted, spoken, status_text, whom

EXPLAIN = "find the cause with fairaudit explain"
# `explain` reads the file's own decisions, so it says nothing about a model that the search made.
SEARCH_AGAIN = "do not deploy this model, and change the search as its summary says"
_MORE_DATA = "audit more decisions together, such as those of several years"
# A verdict fits so many lines of a terminal, beside its status.
_LINES, _WIDTH = 3, 80
_SHORT_NAME = 28


def message(finding: Finding) -> str:
    """All of one finding, for a reader who sees no table."""
    if finding.rule == UNKNOWN_RULE:
        return _sentence(f"for {_unknown(finding)}")
    interval = f" (95% interval {text})" if (text := units.interval_text(finding)) else ""
    return _sentence(f"{_levels(finding)}: {_figure(finding)}{interval}, {_standing(finding)}")


def with_verdict(gate: Gate, advice: str) -> Gate:
    """With the fullest sentence that fits three lines, and the next step."""
    is_stopped = gate.status == "weak_pass" and not gate.passed
    ending = ", so it is not assured and does not pass" if is_stopped else ""
    sentences = [_sentence(f"{text}{ending}") for text in _verdicts(gate)]
    width = _WIDTH - len(f"{status_text(gate.status)}  ")
    fitting = (s for s in sentences if len(wrap(s, width, break_on_hyphens=False)) <= _LINES)
    verdict = next(fitting, sentences[-1])
    return structs.replace(gate, verdict=verdict, next_step=_next_step(gate, advice))


def worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=attrgetter("rank"))


def is_wide(finding: Finding) -> bool:
    """Whether it is beyond a bound that allows some gap."""
    value = float("inf") if finding.value is None else finding.value
    return bool(finding.bound) and is_beyond(Rule(finding.rule, finding.bound, "balanced"), value)


def place(finding: Finding) -> str:
    """The stratum or period, such as "in site 'North'". Empty for all rows."""
    if finding.scope == "whole":  # A category of worker is in its group's name.
        return ""
    if finding.scope == "strata":
        return f"within {finding.within}"
    return f"in {finding.by} {quoted(finding.within)}" if finding.by else f"in {finding.within}"


def _verdicts(gate: Gate) -> Iterator[str]:
    """Ways to say the verdict, from the fullest to the shortest."""
    if gate.status == "not_judged":
        check = next(check for check in gate.not_judged if check.blocking)
        yield f"the audit of {quoted(check.attribute)} has no verdict: {check.reason}"
    elif gate.status == "failed":
        worst = worst_first(gate.violations)[0]
        yield from (f"{gap}, {_standing(worst)}" for gap in _gaps(worst))
    elif gate.status == "inconclusive":
        yield from _inconclusive(gate, worst_first(gate.open_gaps)[0])
    else:
        yield from _passes(gate)


def _inconclusive(gate: Gate, worst: Finding) -> Iterator[str]:
    is_any_sure = gate.within_bound or gate.ungated
    opening = f"no gap {'outside a bound ' if is_any_sure else ''}is beyond chance"
    if worst.rule == UNKNOWN_RULE:
        yield f"{opening}, but for {_unknown(worst)}"
        return
    shown = "this data is too thin to be sure of any"
    if worst.detectable is not None:
        needed = _figure(worst, units.in_units(worst, worst.detectable))
        shown = f"it would take {needed} for this data to show one"
    for who in _names(worst):
        yield f"{opening}, and {shown}: {who} has {_figure(worst)}, beyond {_bound(worst)}"


def _passes(gate: Gate) -> Iterator[str]:
    opening = "no gap is beyond its bound"
    if gate.within_chance:
        opening = "no gap is both beyond its bound and beyond chance"
    if not (has_bounds := any(rule.bound for rule in gate.rules)):
        opening = "no gap against a group is beyond chance"
    named = [worst_first(gaps)[0] for gaps in (gate.within_bound, gate.ungated) if gaps]
    doubts = [", and a one-sided test rules out one twice as wide" if has_bounds else ""]
    if gate.not_ruled_out:
        worst = worst_first(gate.not_ruled_out)[0]
        margin = _figure(worst, units.margin_text(worst))
        doubts = [
            f", but this data cannot rule out {margin} or worse for {who}" for who in _names(worst)
        ]
        if is_wide(worst):
            doubts = [f", but {who} has {_figure(worst)} in thin data" for who in _names(worst)]
    elif gate.status == "weak_pass":
        check = next(check for check in gate.not_judged if check.weakens)
        who = _who(check.attribute, check.group) if check.group else quoted(check.attribute)
        doubts = [f", but not every gap could be judged for {who}", ", but not all could be judged"]
    elif named:
        doubts = [""]
    for some in filter(None, (named, named[:1])):
        for first, *others in zip(*map(_names, some), strict=True):
            sure = f"{first} has {_figure(some[0])}"
            for who, gap in zip(others, some[1:], strict=True):
                sure += f" and {'' if who == first else f'{who} has '}{_figure(gap)}"
            for doubt in doubts:
                yield f"{opening}{doubt}{';' if doubt else ', though'} {sure}, beyond chance"
    yield from (f"{opening}{doubt}" for doubt in doubts)


def _next_step(gate: Gate, advice: str) -> str:
    if gate.status == "failed":
        # explain looks at all rows pooled.
        return "review those decisions" if worst_first(gate.violations)[0].within else advice
    if gate.status == "inconclusive" and worst_first(gate.open_gaps)[0].rule == UNKNOWN_RULE:
        return "find out the groups of those people"
    return _MORE_DATA if gate.status in ("inconclusive", "weak_pass") else ""


def _gaps(finding: Finding) -> Iterator[str]:
    yield f"{_levels(finding)}: {_figure(finding)}"
    yield f"{_levels(finding, names_reference=False)}: {_figure(finding)}"
    yield from (f"{who} has {_figure(finding)}" for who in _names(finding))


def _levels(finding: Finding, names_reference: bool = True) -> str:
    """Such as "the mean pay is 90 for sex 'F' against 100 for 'M'"."""
    (ours, theirs), where = units.level_texts(finding), place(finding)
    opening = f"{where}, the" if where else "the"
    who, measure = _who(finding.attribute, finding.group), finding.detail.measure
    reference = group_text(finding.reference) if finding.reference and names_reference else ""
    if ours:
        against = f"{theirs} for {reference}" if reference else theirs
        return f"{opening} {measure} is {ours} for {who} against {against}"
    return f"{opening} {measure} differs for {who}" + (f" against {reference}" if reference else "")


def _names(finding: Finding) -> list[str]:
    """Whom a gap is about: in full, and then cut short."""
    full = f"{_who(finding.attribute, finding.group)} {place(finding)}".strip()
    name = shorten(finding.group or finding.attribute, _SHORT_NAME, placeholder="...")
    return [full, quoted(name)]


def _who(attribute: str, group: str | None) -> str:
    return attribute if group is None else whom(attribute, group)


def _figure(finding: Finding, number: str = "") -> str:
    """Such as "a ratio of 0.795". `number` stands in for the finding's own."""
    rule, detail = finding.rule, finding.detail
    noun = "ratio" if rule == FOUR_FIFTHS else spoken(rule)
    if rule in STANDARDIZED.values():
        noun = "gap in standard deviations"
    elif limit_of(rule).is_share:
        noun = "gap"
    if finding.value is None and not number:
        return f"an infinite {noun}"
    number = number or ("at least " if detail.rounded else "") + units.figure_text(finding)
    return f"{'an' if noun[0] in 'aeiouAF' else 'a'} {noun} of {number}{detail.at_equal}"


def _standing(finding: Finding) -> str:
    """Against the bound and against chance, such as "beyond the bound of 5% and beyond chance"."""
    chance = "beyond chance" if finding.significant else "within chance"
    if units.p_disagrees(finding):
        chance += "" if finding.significant else " once every comparison is allowed for"
    elif finding.p_value is not None:
        chance += f" ({p_text(finding.p_value)})"
    if not finding.bound and finding.significant is not None:
        return f"which is {chance}"
    bound = f"{'beyond' if is_wide(finding) else 'within'} {_bound(finding)}"
    if finding.significant is None:
        return bound
    return f"{bound} {'and' if is_wide(finding) == finding.significant else 'but'} {chance}"


def _bound(finding: Finding) -> str:
    if finding.rule == FOUR_FIFTHS and finding.bound == 0.8:
        return "the four-fifths bound"
    return f"the bound of {units.bound_text(finding)}"


def _unknown(finding: Finding) -> str:
    ours, theirs = units.level_texts(finding)
    levels = f" ({ours} against {theirs})" if ours else finding.detail.at_equal
    return (
        f"{units.figure_text(finding)} of people {finding.attribute} is unknown, and they fare "
        f"worse{levels}, so they could hide a gap"
    )


def _sentence(text: str) -> str:
    """A capital for our own opening words, and none for a column's name."""
    is_ours = text.startswith(("the ", "no gap ", "for ", "in ", "within "))
    return f"{text[0].upper()}{text[1:]}." if is_ours else f"The group {text}."
