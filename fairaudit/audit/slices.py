"""Each group against its reference within strata, and over periods."""

from collections.abc import Iterator
from typing import Literal

from msgspec import structs

from fairaudit.data.groupings import Grouping, within
from fairaudit.data.table import Cells, CountTable
from fairaudit.decision.engine import metric_row
from fairaudit.results.audit import Estimate, Period, Slice, Stratified, Trend
from fairaudit.spec.model import Spec
from fairaudit.stats import mantel_haenszel
from fairaudit.stats.catalog import IMPACT_RATIO, METRICS, PairMetric
from fairaudit.stats.counts import Counts
from fairaudit.stats.intervals import Proportion
from fairaudit.stats.significance import ALPHA, chi_squared_p
from fairaudit.wording import p_text, quoted

_ONE_SIDED = Estimate.undefined("one of the two groups has nobody there")

Sides = dict[str, tuple[Counts | None, Counts | None]]  # By slice.
Pooling = Literal["reverses", "hides", "explains"]


def stratified(singles: list[Grouping], table: CountTable) -> list[Stratified]:
    name = table.words[table.outcomes[0]].name
    comparisons = _comparisons(singles, table, table.strata)
    return [structs.replace(_stratified(*own), audit=name) for own in comparisons]


def trends(singles: list[Grouping], table: CountTable, spec: Spec) -> list[Trend]:
    metric = METRICS[metric_row(spec).metric]
    assert isinstance(metric, PairMetric)

    def period(name: str, ours: Counts | None, theirs: Counts | None) -> Period:
        chosen = metric.estimate(ours, theirs) if ours and theirs else _ONE_SIDED
        return Period(**structs.asdict(_slice(name, ours, theirs)), metric=chosen)

    return [
        Trend(
            attribute,
            group.name,
            reference.name,
            spec.by or "",
            [period(n, *s) for n, s in sides.items()],
            table.words[table.outcomes[0]].name,
        )
        for attribute, group, reference, sides in _comparisons(singles, table, table.periods)
    ]


def _comparisons(
    singles: list[Grouping], table: CountTable, slices: dict[str, Cells]
) -> Iterator[tuple[str, Counts, Counts, Sides]]:
    """The reference is the whole audit's, so that every slice's ratio reads the same way."""
    for grouping in singles if slices else []:
        parts = {name: within(grouping, table, cells).by_key for name, cells in slices.items()}
        reference = grouping.reference
        for key, group in grouping.by_key.items():
            if reference and group is not reference:
                other = grouping.key_of[reference]
                sides = {n: (own.get(key), own.get(other)) for n, own in parts.items()}
                yield grouping.name, group, reference, {n: s for n, s in sides.items() if any(s)}


def _slice(name: str, ours: Counts | None, theirs: Counts | None) -> Slice:
    def size_and_rate(counts: Counts | None) -> tuple[int, float | None]:
        return (counts.records, counts.rate("selection_rate").value) if counts else (0, None)

    ratio = IMPACT_RATIO.estimate(ours, theirs) if ours and theirs else _ONE_SIDED
    return Slice(name, *size_and_rate(ours), *size_and_rate(theirs), ratio)


def _stratified(attribute: str, group: Counts, reference: Counts, sides: Sides) -> Stratified:
    both = [(ours, theirs) for ours, theirs in sides.values() if ours and theirs]
    tables = [
        mantel_haenszel.Fourfold.of(*rates)
        for rates in zip(
            _stratum_rates(group, [ours for ours, _ in both]),
            _stratum_rates(reference, [theirs for _, theirs in both]),
            strict=True,
        )
    ]
    plain, corrected = (mantel_haenszel.cmh(tables, correct) for correct in (False, True))
    p_value = None if plain is None else chi_squared_p(plain, 1)
    common, odds = (
        structs.replace(estimator(tables), p_value=p_value)
        for estimator in (mantel_haenszel.common_ratio, mantel_haenszel.common_odds_ratio)
    )
    disagreement, disagreement_p = mantel_haenszel.breslow_day(tables, odds.value) or (None, None)
    slices = [_slice(name, *own) for name, own in sides.items()]
    pooled = IMPACT_RATIO.estimate(group, reference)
    pooling = _pooling(pooled, common, slices)
    notes = [_pooling_note(pooling, attribute, group.name, pooled, common)] if pooling else []
    if disagreement_p is not None and disagreement_p < ALPHA:
        notes.append(
            f"The strata disagree about {quoted(group.name)} (Breslow-Day "
            f"{p_text(disagreement_p)}), so read each one, not only the common ratio."
        )
    return Stratified(
        attribute, group.name, reference.name, pooled, common, odds, plain, corrected,
        None if corrected is None else chi_squared_p(corrected, 1),
        disagreement, disagreement_p, pooling, " ".join(notes) or None, slices,
    )  # fmt: skip


def _stratum_rates(whole: Counts, strata: list[Counts]) -> list[Proportion]:
    """Where strata share people, their sizes shrink to add up to no more than the whole's."""
    rates = [own.rate("selection_rate") for own in strata]
    if sum(own.people for own in strata) <= whole.people:
        return rates
    scale = min(1, whole.rate("selection_rate").size / sum(rate.size for rate in rates))
    return [Proportion(rate.value, rate.size * scale) for rate in rates]


def _pooling(pooled: Estimate, common: Estimate, slices: list[Slice]) -> Pooling | None:
    if pooled.value is None or common.value is None:
        return None
    if (pooled.value - 1) * (common.value - 1) < 0 and (_is_real(pooled) or _is_real(common)):
        return "reverses"
    if not _is_wide(pooled):
        within_one = any(_is_wide(own.ratio) and _is_real(own.ratio, len(slices)) for own in slices)
        wider = _is_real(common) and (_is_wide(common) or not _is_real(pooled))
        if within_one or wider:
            return "hides"
    return "explains" if _is_real(pooled) and _is_wide(pooled) and not _is_wide(common) else None


def _pooling_note(
    pooling: Pooling, attribute: str, group: str, pooled: Estimate, common: Estimate
) -> str:
    what = {
        "reverses": "Pooling reverses the gap",
        "hides": "Pooling hides a gap within the strata",
        "explains": "Much of the pooled gap comes from which strata people are in",
    }[pooling]
    chance = "" if _is_real(common) else ", which could be chance"
    return (
        f"{what}: the ratio for {attribute} {quoted(group)} is {pooled.value:.3f} over all rows, "
        f"and {common.value:.3f} within strata{chance}."
    )


def _is_real(estimate: Estimate, comparisons: int = 1) -> bool:
    return estimate.p_value is not None and estimate.p_value * comparisons < ALPHA


def _is_wide(ratio: Estimate) -> bool:
    return ratio.value is not None and not 0.8 <= round(ratio.value, 12) <= 1.25
