"""An amount's comparisons, for the gate."""

from collections.abc import Iterator
from math import copysign, floor, sqrt

from fairaudit.audit import checks
from fairaudit.audit.amounts.adjusted import NO_OVERLAP, THIN_OVERLAP
from fairaudit.audit.amounts.amount_gaps import AmountGaps, judged_column
from fairaudit.audit.estimated.rates import uninformative
from fairaudit.audit.pairs import GroupPair, Lineup
from fairaudit.audit.yes_no.phrases import who
from fairaudit.decision.amounts import GAP_BOUND
from fairaudit.estimate import means
from fairaudit.estimate.catalog import ADVERSE_GAP, ERROR_METRICS, ERROR_RATIO, STANDARDIZED
from fairaudit.estimate.counts import Counts, UndefinedError
from fairaudit.estimate.means import Moments
from fairaudit.estimate.significance import ALPHA
from fairaudit.gate.comparison import Check, GroupComparison
from fairaudit.gate.rules import is_beyond, limit_of
from fairaudit.people.controls import control_names
from fairaudit.results.audit import Estimate, Rule
from fairaudit.wording import amount_text, listing, percent, quoted, spoken

# The surest gaps are against the best and the worst groups, so only this many of each are tried.
_EXTREMES = 3
# With fewer of a group's people lacking a control, they can hardly carry its gap.
_UNCONTROLLED_THAT_MATTER = 0.1
ADJUSTED_RULES = (ADVERSE_GAP, STANDARDIZED[ADVERSE_GAP], "adjusted_difference", "adjusted_ratio")


def gate_lineup(gaps: AmountGaps, rule: Rule) -> Lineup[Counts] | None:
    """The default rules use the privileged group only if the gate says so; others always do."""
    best = gaps.best_major(rule.name)
    is_screen = limit_of(rule.name).harm != "either"
    return checks.lineup(gaps.grouping, best, is_screen) if best else None


def gate_pairs(gaps: AmountGaps, rule: Rule) -> list[GroupPair[Counts]]:
    """The pairs that a rule looks at. Their values are known, but not yet their intervals."""
    lineup = None if checks.obstacle(gaps.grouping) else gate_lineup(gaps, rule)
    if not lineup:
        return []
    ends = _mean_ends(gaps, rule, judged_column(rule.name), lineup.reference)
    minors = [group for group in ends if group not in lineup.majors]
    others = [group for group in ends if group in lineup.majors]
    others += sorted(minors, key=lambda group: -ends[group][0])[:_EXTREMES]
    others += sorted(minors, key=lambda group: ends[group][1])[:_EXTREMES]
    one_sided = limit_of(rule.name).harm != "either"

    def rivals(group: Counts) -> list[Counts]:
        found = {}
        for other in others if group in ends else []:
            # A gap that counts in either direction is put down to the smaller group.
            if not one_sided and (group is lineup.reference or group.people > other.people):
                continue
            apart = max(ends[group][0] - ends[other][1], ends[other][0] - ends[group][1])
            if apart > 0:
                value = gaps.metric(rule.name, group, other).value
                if value is not None and is_beyond(rule, value):
                    found[other] = apart
        return sorted(found, key=lambda other: -found[other])

    return list(lineup.pairs(rivals))


def amount_checks(gaps: AmountGaps, pairs: dict[Rule, list[GroupPair[Counts]]]) -> Iterator[Check]:
    """Every rule on one attribute or intersection."""
    grouping = gaps.grouping
    if not grouping.is_intersection:
        yield from checks.unknown_checks(grouping, lambda: _unknown_harm(gaps, list(pairs)))
    if reason := uninformative(grouping):
        yield from (checks.unjudged(grouping, rule.name, reason) for rule in list(pairs)[:1])
    for rule, own in pairs.items():
        if not own:
            few = "its largest groups have too few people with a value for a figure to be shown"
            yield checks.unjudged(grouping, rule.name, checks.obstacle(grouping) or few)
        for pair in own:
            yield from _pair_checks(gaps, rule, pair)


def overlap_notes(gaps: AmountGaps, reference: Counts) -> Iterator[str]:
    """Name any control that leaves a major group little overlap with the reference."""
    for group in gaps.grouping.majors if gaps.adjusted and gaps.controls else []:
        assert gaps.adjusted
        pair = gaps.pair(group, reference)
        if group is reference or gaps.metric("adjusted_difference", group, reference).reason:
            continue
        if gaps.adjusted.overlap(pair) < THIN_OVERLAP:
            yield (
                f"For {gaps.grouping.name} {quoted(group.name)}, {gaps.adjusted.giveaway(pair)}. "
                "The adjusted gap rests on the few people who can be compared."
            )


def _mean_ends(
    gaps: AmountGaps, rule: Rule, column: str, reference: Counts
) -> dict[Counts, tuple[float, float]]:
    """Each group's mean, a standard error down and up. Groups whose ranges meet are not apart."""
    ends = {}
    for group in gaps.grouping.groups:
        try:
            own = gaps.shown(group, column)
        except UndefinedError:
            continue
        level, reach = own.offset, sqrt(own.error.variance)
        if gaps.is_adjusted and rule.name in ADJUSTED_RULES:
            gap = gaps.metric("adjusted_difference", group, reference).value
            if not gaps.adjusted or (gap is None and group is not reference):
                continue
            level, reach = gap or 0, sqrt(gaps.adjusted.noise / own.size)
        ends[group] = level - reach, level + reach
    return ends


def _pair_checks(gaps: AmountGaps, rule: Rule, pair: GroupPair[Counts]) -> Iterator[Check]:
    grouping, group, reference = gaps.grouping, pair.group, pair.reference
    parity = Estimate(float(limit_of(rule.name).is_ratio), None, None)
    estimate = parity if group is reference else gaps.metric(rule.name, group, reference)
    reason = estimate.reason
    if estimate.value is not None:
        harm = "" if group is reference else _harm(gaps, rule, group, reference)
        record = GroupComparison(
            rule=rule,
            audit=grouping.words.name,
            attribute=grouping.name,
            group=group.name,
            reference=reference.name,
            value=estimate.value,
            estimate=estimate,
            harm=harm,
            family=pair.family,
            tests=pair.tests,
            hypothesis="" if rule.name in (*ADJUSTED_RULES, *ERROR_METRICS) else "amount",
            primary=pair.primary,
            small=grouping.is_small(group) or grouping.is_small(reference),
            people=grouping.people,
            detail=_detail(gaps, rule),
        )
        if harm and gaps.is_withheld(group, reference):
            ours, theirs = (who(grouping, own) for own in (group, reference))
            apart = f"The {quoted(gaps.data.name)} of people {ours} differs from that of people"
            record = coarsened(record)._replace(harm=f"{apart} {theirs}")
        yield record
        could_pass = not (rule.bound and is_beyond(rule, estimate.value))
        if harm and rule.name in ADJUSTED_RULES and could_pass:
            reason = _doubt(gaps, rule, estimate, group, reference)
    if reason and pair.primary and group not in grouping.pools:
        # Few people often have no match in the controls, or too few true values.
        excused = (
            group not in grouping.majors and group.effective_people < means.FEWEST_FOR_OWN_SPREAD
        )
        why = f"{quoted(group.name)} cannot be compared with {quoted(reference.name)}, as {reason}"
        yield checks.unjudged(grouping, rule.name, why, group, excused)


def coarsened(exact: GroupComparison) -> GroupComparison:
    """With the same status, and a value rounded to a multiple of the bound, which hides amounts."""
    rule, parity = exact.rule, float(limit_of(exact.rule.name).is_ratio)
    step = copysign(abs(rule.bound - parity) or 0.01, exact.value - parity)
    value = round(parity + floor((exact.value - parity) / step + 1e-9) * step, 10)
    if is_beyond(rule, exact.value) and not is_beyond(rule, value):
        value += step
    p_value = max(float(f"{exact.estimate.p_value or 0:.2g}"), 1e-12)
    detail = f"Rounded so that nobody's own amount shows, the {spoken(rule.name)}"
    return exact._replace(value=value, estimate=Estimate(value, None, None, p_value), detail=detail)


def _detail(gaps: AmountGaps, rule: Rule) -> str:
    if rule.name in STANDARDIZED.values():
        return "In standard deviations, the gap"
    is_odd = rule.name == ADVERSE_GAP and not gaps.data.has_natural_zero
    return "As a share of a mean that is near 0, the gap" if is_odd else ""


def _has_percent(gaps: AmountGaps, reference: Counts) -> bool:
    """Nobody says "600% above" of a mean that is near 0 or below it, as a rate spread's may be."""
    is_positive = gaps.data.holds_logarithms or gaps.shown(reference).mean > 0
    return is_positive and gaps.data.has_natural_zero


def _doubt(
    gaps: AmountGaps, rule: Rule, estimate: Estimate, group: Counts, reference: Counts
) -> str | None:
    """Why an adjusted gap that is within its bound is still no pass."""
    if not gaps.adjusted or not gaps.controls:
        return None
    fit, pair = gaps.adjusted, gaps.pair(group, reference)
    overlap = fit.overlap(pair)
    reaches = any(is_beyond(rule, end) for end in (estimate.low, estimate.high) if end is not None)
    if overlap < NO_OVERLAP or (overlap < THIN_OVERLAP and reaches):
        return f"{fit.giveaway(pair)}. Remove it, or use a coarser one"
    for ours, theirs in ((group, reference), (reference, group)):
        share, other = (
            fit.uncontrolled(gaps.pair(*own)) for own in ((ours, theirs), (theirs, ours))
        )
        raw = gaps.raw_share(ours, theirs).value or 0
        if gaps.data.is_standardized:
            apart = gaps.metric("standardized_mean_difference", ours, theirs).value or 0
            raw = -gaps.data.sign * apart
        lopsided = share >= max(_UNCONTROLLED_THAT_MATTER, 2 * other)
        if lopsided and limit_of(rule.name).harm == "high" and is_beyond(rule, raw):
            return (
                f"a control is missing for {percent(share)} of {quoted(ours.name)}, far more than "
                "among the others, and those people could carry the raw gap. Fill in the controls"
            )
    return None


def _unknown_harm(gaps: AmountGaps, rules: list[Rule]) -> tuple[str, bool]:
    """They matter if, all in one major group, they would move its mean by the bound."""
    grouping, unknown = gaps.grouping, gaps.grouping.unknown
    assert unknown
    rule = next((own for own in rules if own.name in (*STANDARDIZED, *STANDARDIZED.values())), None)
    by_errors = rule and rule.name in ERROR_METRICS
    column, base = ("error", "actual") if by_errors else ("amount", "amount")
    try:
        ours = gaps.shown(unknown, column)
        theirs, level = (
            Moments.pooled(gaps.moments(group, own) for group in grouping.majors or grouping.groups)
            for own in (column, base)
        )
    except UndefinedError:
        return "", False
    in_deviations = rule and rule.name in STANDARDIZED.values()
    unit = sqrt(level.variance) if in_deviations else level.mean
    gap = gaps.adverse_share(means.difference(ours, theirs), unit, gaps.data.holds_logarithms)
    if gap.value is None or gap.p_value is None:
        return "", False
    smallest = min(group.people for group in grouping.majors or grouping.groups)
    moved = gap.value * unknown.people / (unknown.people + smallest)
    apart = _apart(gaps, None if in_deviations or gaps.is_withheld(unknown) else gap.value)
    harm = f"their {quoted(gaps.data.name)} is {apart} that of the major groups"
    return harm, moved >= (rule.bound if rule else GAP_BOUND) and gap.p_value < ALPHA


def _harm(gaps: AmountGaps, rule: Rule, group: Counts, reference: Counts) -> str:
    name = quoted(gaps.data.name)
    ours, theirs = (who(gaps.grouping, own) for own in (group, reference))
    if rule.name in ERROR_METRICS:
        column, what = "error", "predicted less actual"
        if rule.name == ERROR_RATIO:
            column, what = "absolute_error", "the size of the error"
        first, second = (gaps.shown(own, column).mean for own in (group, reference))
        return (
            f"In {name}, {what} averages {amount_text(first, first - second)} for people {ours} "
            f"and {amount_text(second, first - second)} for those {theirs}"
        )
    first, second = (gaps.shown(own).mean for own in (group, reference))
    in_percent = _has_percent(gaps, reference)
    unadjusted = _apart_by(first - second)
    if in_percent:
        unadjusted = _apart(gaps, gaps.raw_share(group, reference).value)
    if gaps.is_adjusted and rule.name in ADJUSTED_RULES:
        share = gaps.metric(ADVERSE_GAP, group, reference).value
        gap = gaps.metric("adjusted_difference", group, reference).value or 0
        units = " log points" if gaps.data.fits_logarithms else ""
        raw = f"; with no controls, {unadjusted}" if gaps.controls else ""
        equal = f"At equal {listing(control_names(gaps.controls), 4)}, the"
        return (
            f"{equal if gaps.controls else 'The typical'} {name} of people {ours} is "
            f"{_apart(gaps, share) if in_percent else _apart_by(gap)} that of people {theirs} "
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


def _apart(gaps: AmountGaps, adverse_share: float | None) -> str:
    """Such as '9.9% below'."""
    if adverse_share is None:
        return "apart from"
    side = "below" if gaps.data.sign * adverse_share > 0 else "above"
    return f"{percent(abs(adverse_share))} {side}"
