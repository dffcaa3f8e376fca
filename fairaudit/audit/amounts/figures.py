"""An amount's figures for the report: by group, within strata and over periods."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from math import exp, floor, log10, sqrt
from typing import Any

from msgspec import structs

from fairaudit.audit.adjusted import THIN_OVERLAP
from fairaudit.audit.amounts.metrics import NO_ZERO, AmountMetrics, ratio_of_means
from fairaudit.estimate import means
from fairaudit.estimate.catalog import AMOUNT_METRICS, ERROR_METRICS, STANDARDIZED
from fairaudit.estimate.disclosure import FEWEST_PEOPLE, rounded_within
from fairaudit.estimate.means import Moments
from fairaudit.estimate.quantiles import Distribution
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.sums import UndefinedError
from fairaudit.people.distributions import distributions
from fairaudit.people.table import PERIOD, STRATUM
from fairaudit.results.audit import (
    AmountFigures,
    Audit,
    Estimate,
    FitSummary,
    Group,
    Period,
    Rule,
    Slice,
    Stratified,
    Trend,
)
from fairaudit.wording import CHECK, quoted

_BINS = 12  # About as many as a chart of a few hundred people can fill.
_FEW_THERE = Estimate.undefined("one of the groups has no mean there that can be shown")
_FOR_RATES = Estimate.undefined("it is for yes/no outcomes")
_FEW_ASSIGNED = Estimate.undefined(f"under {FEWEST_PEOPLE} people are very probably in the group")


def audit(
    gaps: AmountMetrics, reference: Counts | None, gate_reference: Counts | None, rules: list[Rule]
) -> Audit:
    """Every metric of each group against the reference."""
    grouping, edges = gaps.grouping, []
    names = [
        name
        for name in AMOUNT_METRICS
        if (gaps.is_adjusted or not name.startswith("adjusted"))
        and (gaps.amount.actual or name not in ERROR_METRICS)
        and (name not in STANDARDIZED.values() or name in (rule.name for rule in rules))
    ]
    if not grouping.is_intersection:
        edges = _edges(distributions(gaps.people, gaps.question.value).of())
        gaps.notes += _overlap_notes(gaps, reference) if reference else []

    def describe(group: Counts) -> Group:
        against = None if group in (reference, grouping.unknown) else reference
        metrics = {name: gaps.published(name, group, against) for name in names if against}
        for name, raw in (("basis_points", False), ("raw_basis_points", True)):
            if against and (points := gaps.basis_points(group, against, raw)):
                metrics[name] = points
        if group.is_estimated and gaps.is_shown(group):
            theirs = gaps.moments(against) if against else None
            metrics |= _other_estimates(gaps.moments(group), theirs)
        amount = _figures(gaps, group, against, edges)
        return structs.replace(gaps.bare_group(group, reference), metrics=metrics, amount=amount)

    groups = [describe(group) for group in (*grouping.groups, grouping.unknown) if group]
    compared = [group for group in groups if group.role == "compared"]
    return structs.replace(
        gaps.bare_audit(groups, reference, gate_reference),
        metrics=compared[0].metrics if len(compared) == 1 else {},
        score_bins=list(pairwise(edges)),
        wording=["get more", "get less"][:: gaps.amount.sign],
        fit=_fit(gaps, reference),
        basis=gaps.amount.basis,
    )


def _fit(gaps: AmountMetrics, reference: Counts | None) -> FitSummary | None:
    if gaps.grouping.is_intersection or not (gaps.controls and gaps.adjusted and reference):
        return None
    pairs = ((group, reference) for group in gaps.grouping.groups if group is not reference)
    return gaps.adjusted.summary(
        pair for pair in pairs if gaps.published("adjusted_difference", *pair).value is not None
    )


def stratified(gaps: AmountMetrics, reference: Counts) -> Iterator[Stratified]:
    """Each group's gap within each stratum, against the whole audit's reference."""
    for group in (group for group in gaps.grouping.groups if group is not reference):
        strata = [Slice(**fields) for fields, _ in _slices(gaps, group, reference, STRATUM)]
        pooled, no_tests = gaps.published("mean_ratio", group, reference), [None] * 7
        figures: list[Any] = [
            pooled,
            _FOR_RATES,
            _FOR_RATES,
            *no_tests,
            strata,
            gaps.grouping.words.name,
        ]
        yield Stratified(gaps.grouping.name, group.name, reference.name, *figures)


def trends(gaps: AmountMetrics, reference: Counts, by: str) -> Iterator[Trend]:
    """Each group's gap in each period, against the whole audit's reference."""
    for group in (group for group in gaps.grouping.groups if group is not reference):
        periods = [Period(**f, metric=gap) for f, gap in _slices(gaps, group, reference, PERIOD)]
        yield Trend(
            gaps.grouping.name, group.name, reference.name, by, periods, gaps.grouping.words.name
        )


def _figures(
    gaps: AmountMetrics, group: Counts, reference: Counts | None, edges: list[float]
) -> AmountFigures | None:
    """None for a group so small that any figure would give a person's amount away."""
    if not gaps.is_shown(group) or gaps.is_withheld(group):
        return None
    moments = gaps.moments(group)
    figures: dict[str, Any] = {"mean": means.mean(moments)}
    if moments.persons >= FEWEST_PEOPLE and not group.is_estimated:
        deviation, whole = sqrt(moments.variance), gaps.distribution(group)
        figures |= {"median": rounded_within(gaps.median(group), deviation), "deviation": deviation}
        if edges:
            below = [0, *(whole.weight_below(edge) / whole.weight for edge in edges[1:-1]), 1]
            figures["shares"] = [round(high - low, 3) for low, high in pairwise(below)]
    if gaps.amount.actual:
        with suppress(UndefinedError):
            figures["mean_error"] = means.mean(gaps.shown(group, gaps.error))
            figures["mean_absolute_error"] = means.mean(gaps.shown(group, gaps.absolute_error))
    if not reference:
        return AmountFigures(**figures)
    pair = group, reference
    gap = gaps.published(gaps.main_difference, *pair).value
    if gap is not None and gaps.adjusted and gaps.controls:
        figures |= {
            "explained": gaps.adjusted.explained(pair),
            "overlap": gaps.adjusted.overlap(pair),
        }
        errors = gaps.adjusted.standard_errors(pair)
        figures["standard_error"], figures["classical_standard_error"] = errors
    if gap is not None and gaps.amount.scale != "logged":
        in_logs, value = gaps.amount.scale == "log", gaps.question.value
        # A gap in logs is a share of a year's pay. A plain gap is paid for each unit in a year.
        base = moments.mean if in_logs else 1.0
        if units := gaps.amount.units:
            a_year = f"({value} * {units})" if in_logs else f"if({value} IS NULL, NULL, {units})"
            with suppress(UndefinedError):
                base = gaps.moments(group, a_year).mean
        each = base * (1 - exp(-gap) if in_logs else gap)
        figures["cost_to_close"] = max(-gaps.amount.sign * each, 0) * moments.weight
    return AmountFigures(**figures)


def _other_estimates(group: Moments, reference: Moments | None) -> dict[str, Estimate]:
    """An estimated group's weighted and threshold means, and their gaps to the reference's."""

    def assigned(moments: Moments) -> float | None:
        members = moments.members.by_probability
        weight = members.total("assigned")
        if weight * moments.persons / members.total("weighted") < FEWEST_PEOPLE:
            return None
        return moments.origin + members.total("assigned", 1) / weight

    ours, weighted = assigned(group), Moments(group.members.by_probability, group.origin)
    estimates = {
        "weighted_mean": Estimate(weighted.mean, None, None),
        "threshold_mean": _FEW_ASSIGNED if ours is None else Estimate(ours, None, None),
    }
    if reference:
        theirs = assigned(reference)
        estimates["weighted_mean_difference"] = means.weighted_difference(group, reference)
        estimates["threshold_mean_difference"] = (
            _FEW_ASSIGNED if ours is None or theirs is None else Estimate(ours - theirs, None, None)
        )
    return estimates


def _overlap_notes(gaps: AmountMetrics, reference: Counts) -> Iterator[str]:
    """Name any control that leaves a major group little overlap with the reference."""
    for group in gaps.grouping.majors if gaps.controls else []:
        if group is reference or gaps.metric("adjusted_difference", group, reference).reason:
            continue
        if gaps.adjusted and gaps.adjusted.overlap(pair := (group, reference)) < THIN_OVERLAP:
            yield (
                f"{CHECK}For {gaps.grouping.name} {quoted(group.name)}, "
                f"{gaps.adjusted.giveaway(pair)}. The adjusted gap rests on the few people who can "
                "be compared."
            )


def _edges(everyone: Distribution) -> list[float]:
    """Round bin edges over the middle of the amounts. The outer bins take all that lies beyond."""
    low, high = everyone.quantile(0.05), everyone.quantile(0.95)
    if not high - low > 1e-12 * abs(high):
        return []
    decade = 10.0 ** floor(log10((high - low) / _BINS))
    step = decade * next(n for n in (1, 2, 2.5, 5, 10) if n * decade * 1.5 * _BINS >= high - low)
    return [float(f"{n * step:.15g}") for n in range(floor(low / step), floor(high / step) + 2)]


def _slices(
    gaps: AmountMetrics, group: Counts, reference: Counts, kind: str
) -> Iterator[tuple[dict[str, Any], Estimate]]:
    """The fields of each slice that has either group, and its difference in means."""
    for name, part in gaps.within(kind).items():
        sides = [gaps.counterpart(side, part.grouping) for side in (group, reference)]
        if not any(sides):
            continue
        fields: dict[str, Any] = {"name": name, "ratio": _FEW_THERE}
        shown, hidden = [], gaps.withheld(kind)[name]
        for prefix, side in zip(("", "reference_"), sides, strict=True):
            fields |= {f"{prefix}n": side.people if side else 0, f"{prefix}rate": None}
            if side and not (part.moments(side).is_private or part.grouping.key_of[side] in hidden):
                fields[f"{prefix}mean"] = part.moments(side).mean
                shown.append(side)
        if len(shown) < 2:
            yield fields, _FEW_THERE
            continue
        both, is_standardized = list(map(part.moments, shown)), gaps.amount.scale == "standardized"
        fields["ratio"] = NO_ZERO if is_standardized else ratio_of_means(*both)
        for metric in ("adjusted_difference", "adjusted_ratio") if gaps.controls else ():
            fields[metric] = part.metric(metric, *shown)
        yield fields, means.difference(*both)
