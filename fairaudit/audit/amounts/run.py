"""Audits of amounts: pay, prices and a regression model's predictions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import exp, floor, log10, sqrt
from typing import Any

from msgspec import structs

from fairaudit.audit.amounts.amount_checks import (
    amount_checks,
    gate_lineup,
    gate_pairs,
    overlap_notes,
)
from fairaudit.audit.amounts.amount_gaps import NO_ZERO, AmountGaps, ratio_of_means
from fairaudit.audit.amounts.readings import add_doubts
from fairaudit.audit.amounts.slices import add_strata_checks, period_checks
from fairaudit.audit.assessment import Assessment
from fairaudit.audit.estimated.amounts import EstimatedGaps
from fairaudit.audit.groups import bare_audit, bare_group
from fairaudit.decision.engine import every_rule
from fairaudit.estimate import means
from fairaudit.estimate.catalog import (
    ADVERSE_GAP,
    AMOUNT_METRICS,
    CATEGORY_GAP,
    ERROR_METRICS,
    STANDARDIZED,
)
from fairaudit.estimate.counts import Counts, UndefinedError
from fairaudit.estimate.disclosure import FEWEST_PEOPLE, rounded_within
from fairaudit.estimate.means import Moments
from fairaudit.estimate.quantiles import Distribution
from fairaudit.gate.comparison import Check, GroupComparison
from fairaudit.io.source import Source
from fairaudit.people.amounts import AmountData
from fairaudit.people.cells.slices import natural_order
from fairaudit.people.distributions import Distributions
from fairaudit.people.groupings import groupings
from fairaudit.results.audit import (
    AmountFigures,
    Audit,
    Estimate,
    Group,
    Period,
    Rule,
    Slice,
    Stratified,
    Trend,
)
from fairaudit.spec.model import PAY_PRESETS, AmountSpec, Spec
from fairaudit.wording import CHECK

_BINS = 12  # About as many as a chart of a few hundred people can fill.
_FEW_THERE = Estimate.undefined("one of the groups has no mean there that can be shown")
_FOR_RATES = Estimate.undefined("it is for yes/no outcomes")


def assess_amount(source: Source, spec: Spec) -> Assessment:
    """The spec's amount, by each attribute and intersection."""
    data = AmountData(source, spec)
    distributions = Distributions(data.rows, "amount")
    bonus = _bonus_checks(source, spec) if spec.preset == "uk-pay" else []

    def refit() -> Assessment | None:
        flexible = data.flexible()
        return _assess(flexible, distributions, bonus) if flexible else None

    return replace(_assess(data, distributions, bonus), refit=refit)


def _assess(data: AmountData, distributions: Distributions, bonus: list[Check]) -> Assessment:
    spec = data.spec
    split = [
        (EstimatedGaps if grouping.is_estimated else AmountGaps)(data, grouping, distributions)
        for grouping in groupings(data.table, data.table.outcomes, spec.gate)
        if not (data.sums and grouping.is_estimated and grouping.is_intersection)
    ]
    wanted = [(gaps.cells(group), 0.5) for gaps in split for group in _everyone(gaps)]
    wanted = [(cells, share) for cells, share in wanted if cells]
    pay = None
    if spec.preset in PAY_PRESETS:
        from fairaudit.audit.amounts.pay_reports import PayFigures

        pay = PayFigures(data, split)
        wanted += pay.wanted_quantiles
    distributions.make_exact(wanted)

    notes = list(data.notes)
    if data.sums and data.shares and len(spec.protected) > 1:
        notes.append("With controls or a log scale, an estimated attribute has no intersections.")
    found = Assessment("amount", data.table, data.table.rows, notes, resolved=spec)
    found.sections.update(stratified=[], trends=[])
    rules = [rule for rule in every_rule(spec) if rule.name != CATEGORY_GAP]
    leading = rules[0] if rules else Rule(ADVERSE_GAP, 0, spec.gate.evidence)
    add_doubts(found, split, distributions, rules)
    edges = _edges(distributions.of({key.groups for key in data.table.cells}))
    for gaps in split:
        reference = pay.men if pay and gaps is pay.gaps else gaps.reference(leading.name)
        pairs = {rule: gate_pairs(gaps, rule) for rule in rules}
        gaps.measure_errors(
            [
                *(
                    (own, reference)
                    for own in gaps.grouping.groups
                    if reference and own is not reference
                ),
                *(p[:2] for own in pairs.values() for p in own if p.group is not p.reference),
            ]
        )
        found.audits.append(_audit(gaps, reference, rules or [leading], edges))
        found.checks.extend(amount_checks(gaps, pairs))
        if reference and not gaps.grouping.is_intersection:
            notes += (f"{CHECK}{note}" for note in overlap_notes(gaps, reference))
            _add_slices(found.sections, gaps, reference)
    if spec.preset != "eu-pay":  # Its strata are categories of worker, with a rule of their own.
        add_strata_checks(found, split, distributions, rules)
    found.periods.update(period_checks(data, split, distributions, rules))
    if pay:
        pay.add_to(found, distributions)
    found.checks.extend(bonus)
    if pay and spec.controls:
        from fairaudit.audit.amounts.pay_reports import trigger_headline

        headline = trigger_headline(found.sections["pay_report"].categories)
        return replace(found, headline=lambda _: headline)
    return found


def _bonus_checks(source: Source, spec: Spec) -> list[Check]:
    """Hourly pay leaves bonuses out. They vary so widely that only a sure gap counts."""
    if not (spec.amount and spec.amount.variable):
        return []
    bonus = AmountSpec(spec.amount.variable, "favorable", "linear", missing="zero")
    alone = structs.replace(spec, amount=bonus, preset=None, strata=[], by=None, period=None)
    found = assess_amount(source, alone)
    return [
        check._replace(primary=False)
        for check in (found.refit() or found).checks
        if isinstance(check, GroupComparison) and check.family != "unknown"
    ]


def _everyone(gaps: AmountGaps) -> list[Counts]:
    return [*gaps.grouping.groups, *filter(None, [gaps.grouping.unknown])]


def _audit(
    gaps: AmountGaps, reference: Counts | None, rules: list[Rule], edges: list[float]
) -> Audit:
    grouping, data = gaps.grouping, gaps.data
    names = [
        name
        for name in AMOUNT_METRICS
        if (gaps.is_adjusted or not name.startswith("adjusted"))
        and (data.amount.actual or name not in ERROR_METRICS)
        and (name not in STANDARDIZED.values() or name in (rule.name for rule in rules))
    ]
    if grouping.is_intersection:
        edges = []

    def describe(group: Counts) -> Group:
        against = None if group in (reference, grouping.unknown) else reference
        return structs.replace(
            bare_group(grouping, group, reference),
            metrics={name: gaps.published(name, group, against) for name in names if against}
            | gaps.other_estimates(group, against),
            amount=_figures(gaps, group, against, edges),
        )

    groups = list(map(describe, _everyone(gaps)))
    compared = [group for group in groups if group.role == "compared"]
    lineup = gate_lineup(gaps, rules[0])
    more, less = "get more", "get less"
    return structs.replace(
        bare_audit(grouping, groups, reference, lineup.reference if lineup else None),
        outcome="amount",
        metrics=compared[0].metrics if len(compared) == 1 else {},
        score_bins=list(pairwise(edges)),
        wording=[more, less] if data.sign > 0 else [less, more],
    )


def _figures(
    gaps: AmountGaps, group: Counts, reference: Counts | None, edges: list[float]
) -> AmountFigures | None:
    """None for a group so small that any figure would give a person's amount away."""
    try:
        own = gaps.shown(group)
    except UndefinedError:
        return None
    if gaps.is_withheld(group):
        return None
    figures: dict[str, Any] = {"mean": means.mean(own)}
    if own.persons >= FEWEST_PEOPLE and not group.is_estimated:
        deviation, whole = sqrt(own.variance), gaps.distribution(group)
        figures |= {"median": rounded_within(gaps.median(group), deviation), "deviation": deviation}
        if edges:
            below = [0, *(whole.weight_below(edge) / whole.weight for edge in edges[1:-1]), 1]
            figures["shares"] = [round(high - low, 3) for low, high in pairwise(below)]
    if gaps.data.amount.actual:
        with suppress(UndefinedError):
            figures["mean_error"] = means.mean(gaps.shown(group, "error"))
            figures["mean_absolute_error"] = means.mean(gaps.shown(group, "absolute_error"))
    if not reference:
        return AmountFigures(**figures)
    name = "adjusted_difference" if gaps.is_adjusted else "mean_difference"
    gap = gaps.published(name, group, reference).value
    if gap is not None and gaps.adjusted and gaps.controls:
        pair = gaps.pair(group, reference)
        figures |= {
            "explained": gaps.adjusted.explained(pair),
            "overlap": gaps.adjusted.overlap(pair),
        }
        errors = gaps.adjusted.standard_errors(pair)
        figures["standard_error"], figures["classical_standard_error"] = errors
    if gap is not None and not gaps.data.holds_logarithms:
        each = own.mean * (1 - exp(-gap)) if gaps.data.fits_logarithms else gap
        figures["cost_to_close"] = max(-gaps.data.sign * each, 0) * own.w
    return AmountFigures(**figures)


def _edges(everyone: Distribution) -> list[float]:
    """Round bin edges over the middle of the amounts. The outer bins take all that lies beyond."""
    low, high = everyone.quantile(0.05), everyone.quantile(0.95)
    if not high - low > 1e-12 * abs(high):
        return []
    decade = 10.0 ** floor(log10((high - low) / _BINS))
    step = decade * next(n for n in (1, 2, 2.5, 5, 10) if n * decade * 1.5 * _BINS >= high - low)
    return [float(f"{n * step:.15g}") for n in range(floor(low / step), floor(high / step) + 2)]


def _add_slices(sections: dict[str, Any], gaps: AmountGaps, reference: Counts) -> None:
    """Raw gaps within each stratum and period, against the whole audit's reference."""
    spec, attribute, name = gaps.data.spec, gaps.grouping.name, gaps.data.name
    for group in gaps.grouping.groups:
        if group is reference:
            continue
        names = attribute, group.name, reference.name
        if spec.strata:
            strata = [Slice(**own) for own, _ in _slices(gaps, group, reference, "stratum")]
            pooled, no_tests = gaps.published("mean_ratio", group, reference), [None] * 7
            figures: list[Any] = [pooled, _FOR_RATES, _FOR_RATES, *no_tests, strata, name]
            sections["stratified"].append(Stratified(*names, *figures))
        if spec.by:
            periods = [
                Period(**own, metric=gap) for own, gap in _slices(gaps, group, reference, "period")
            ]
            sections["trends"].append(Trend(*names, spec.by, periods, name))


def _slices(
    gaps: AmountGaps, group: Counts, reference: Counts, column: str
) -> Iterator[tuple[dict[str, Any], Estimate]]:
    """The fields of each slice, and its difference in means."""
    ours, theirs = (gaps.by_slice(own, column) for own in (group, reference))
    for name in sorted({*ours, *theirs}, key=natural_order):
        fields: dict[str, Any] = {"name": name, "ratio": _FEW_THERE}
        shown: list[Moments] = []
        for side, who, own in (("", group, ours), ("reference_", reference, theirs)):
            there = own.get(name)
            fields |= {f"{side}n": round(there.persons) if there else 0, f"{side}rate": None}
            is_withheld = gaps.grouping.key_of[who] in gaps.withheld(column)[name]
            if there and not (there.is_private or is_withheld):
                fields[f"{side}mean"] = there.mean
                shown.append(there)
        if len(shown) == 2:
            ratio = NO_ZERO if gaps.data.is_standardized else ratio_of_means(*shown)
            yield fields | {"ratio": ratio}, means.difference(*shown)
        else:
            yield fields, _FEW_THERE
