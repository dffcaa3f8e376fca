"""The gate's findings in plain words. They describe a screen, and never the law."""

from fairaudit.data.groupings import SMALL_PERCENT, SMALL_ROWS, Grouping
from fairaudit.results.audit import Estimate, Finding, Rule, Unjudged
from fairaudit.stats.catalog import FOUR_FIFTHS, IMPACT_RATIO, is_ratio
from fairaudit.stats.counts import Counts
from fairaudit.stats.significance import ALPHA
from fairaudit.wording import beside_bound, counted, listing, p_text, percent, quoted, spoken

NOBODY_SELECTED = (
    "nobody has a favorable outcome, so the ratio is undefined. Check which value is favorable"
)


def verdict(
    gated: list[Grouping],
    rules: list[Rule],
    violations: list[Finding],
    within_chance: list[Finding],
    not_judged: list[Unjudged],
) -> str:
    singles = [grouping for grouping in gated if not grouping.is_intersection]
    blocking = [check for check in not_judged if check.blocking]
    if blocking:
        parts = [
            f"The audit of {quoted(blocking[0].attribute)} has no verdict: {blocking[0].reason}."
        ]
        if violations:
            parts.append(f"Apart from that: {violations[0].message}")
    elif violations:
        parts = [violations[0].message]
    else:
        parts = _passing(singles, rules, within_chance)
    for grouping in singles:
        if grouping.unknown:
            share = percent(grouping.unknown.people / grouping.people)
            parts.append(f"For {share} of people {grouping.name} is unknown; they are not gated.")
    return " ".join(parts)


def gap(
    grouping: Grouping,
    rule: Rule,
    group: Counts,
    reference: Counts,
    estimate: Estimate,
    comparisons: int,
) -> str:
    assert estimate.value is not None
    assert estimate.p_value is not None
    figure = f"{beside_bound(estimate.value, rule.bound)} ({_interval(estimate)})"
    if rule.name == FOUR_FIFTHS:
        side = "under" if estimate.value < 1 else "beyond"
        what = (
            f"{_less_often(grouping, group, reference)} The ratio, {figure}, is {side} "
            f"{_screen(rule)}."
        )
    else:
        limit = (
            f"{rule.bound:g} to {1 / rule.bound:.3g}" if is_ratio(rule.name) else f"{rule.bound:g}"
        )
        what = (
            f"For {_who(grouping, group)} against {quoted(reference.name)}, the "
            f"{spoken(rule.name)} is {figure}, beyond the bound of {limit}."
        )
    allowing = f", allowing for {comparisons:,} comparisons" if comparisons > 1 else ""
    chance = "is beyond chance" if estimate.p_value < ALPHA else "could be chance"
    spans = estimate.low is not None and estimate.low < rule.bound < (estimate.high or 0)
    though = ""
    if spans and estimate.p_value < ALPHA:
        though = ", though its true size could be within the bound"
    return f"{what} The gap {chance} ({p_text(estimate.p_value)}{allowing}){though}."


def clearer_gap(other: Counts, estimate: Estimate) -> str:
    return (
        f" But against the larger group {quoted(other.name)} it is {estimate.value:.3f}, which is "
        f"beyond chance ({p_text(estimate.p_value or 0)})."
    )


def index_gap(grouping: Grouping, rule: Rule, value: float) -> str:
    return (
        f"Over {grouping.name}, the {spoken(rule.name)} is {value:.4g}, above the bound of "
        f"{rule.bound:g}. This index has no significance test."
    )


def undefined(rule: Rule, estimate: Estimate) -> str:
    return f"the {spoken(rule.name)} rule cannot be computed, as {estimate.reason}"


def needs_both_outcomes(rule: Rule) -> str:
    return (
        f"the {spoken(rule.name)} rule needs both decisions and true outcomes. Name a label, and "
        "a prediction or a score with its threshold, or set gate.rules to {four_fifths: 0.8}"
    )


def no_comparison(grouping: Grouping) -> str:
    if len(grouping.groups) < 2:
        names = listing(group.name for group in grouping.groups)
        return (
            f"it needs two groups with outcomes, and there is {'only ' * len(grouping.groups)}"
            f"{names}. Check the column and its listed values"
        )
    size = f"under {SMALL_ROWS} rows and under {SMALL_PERCENT}% of rows"
    if grouping.highest and grouping.privileged:
        return (
            f"the privileged group {quoted(grouping.privileged.name)} is too small to be the "
            f"reference ({size}). Remove privileged to compare with the highest rate"
        )
    return (
        f"no group is large enough to be the reference (each is {size}). Is it an id? "
        "If it is a quantity, give it bins"
    )


def _passing(singles: list[Grouping], rules: list[Rule], within_chance: list[Finding]) -> list[str]:
    screens = " or ".join(_screen(rule) for rule in rules)
    parts = [f"No {'gap that is beyond chance' if within_chance else 'group'} fails {screens}."]
    parts = parts if rules else []
    pairs = [
        (ratio, grouping, group, reference)
        for grouping in singles
        if (reference := grouping.gate_reference)
        for group, ratio in grouping.impact_ratios.items()
    ]
    if pairs:
        ratio, grouping, group, reference = min(pairs, key=lambda pair: pair[0])
        if ratio < 1:
            estimate = IMPACT_RATIO.estimate(group, reference)
            parts.append(
                f"{_less_often(grouping, group, reference)} That is the lowest ratio, "
                f"{beside_bound(float(ratio), 0.8)} ({_interval(estimate)})."
            )
            bound = next((rule.bound for rule in rules if rule.name == FOUR_FIFTHS), 0)
            if (estimate.low or 0) < bound <= ratio:
                parts.append("More data could show it to be under the screen.")
    if within_chance:
        gaps = counted(len(within_chance), "gap")
        parts.append(f"{gaps} beyond a bound could be chance, and did not fail the gate.")
    return parts


def _less_often(grouping: Grouping, group: Counts, reference: Counts) -> str:
    lower, higher = sorted((group, reference), key=lambda counts: counts.exact_selection_rate)
    low, high = float(lower.exact_selection_rate), float(higher.exact_selection_rate)
    verb = "are selected" if grouping.outcome == "prediction" else "have the favorable label"
    return (
        f"People with {_who(grouping, lower)} {verb} {percent(1 - low / high)} less often than "
        f"those with {_who(grouping, higher)} ({percent(low)} against {percent(high)})."
    )


def _who(grouping: Grouping, group: Counts) -> str:
    parts = zip(grouping.attributes, grouping.key_of[group], strict=True)
    values = [(attribute.name, attribute.groups[place]) for attribute, place in parts]
    return " and ".join(f"{n} {v if v[0] in '<>=!' else quoted(v)}" for n, v in values)


def _screen(rule: Rule) -> str:
    if rule.name != FOUR_FIFTHS:
        return f"the {spoken(rule.name)} bound of {rule.bound:g}"
    return "the four-fifths screen" if rule.bound == 0.8 else f"the screen of {rule.bound:g}"


def _interval(estimate: Estimate) -> str:
    return f"95% interval {estimate.low:.3f} to {estimate.high:.3f}"
