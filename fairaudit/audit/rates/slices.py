"""Each group against its reference within strata, and over periods."""

from typing import Literal

from msgspec import structs

from fairaudit.decision.engine import ADVERSE_BOUND, metric_row
from fairaudit.estimate import mantel_haenszel
from fairaudit.estimate.catalog import HARM_RATIO, IMPACT_RATIO, METRICS, PairMetric
from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.mantel_haenszel import Fourfold
from fairaudit.estimate.rates import Counts
from fairaudit.estimate.significance import ALPHA, chi_squared_p
from fairaudit.people.groupings import Grouping
from fairaudit.results.audit import Estimate, Period, Slice, Stratified, Trend
from fairaudit.spec.model import Spec
from fairaudit.wording import p_text, quoted

_ONE_SIDED = Estimate.undefined("one of the two groups has nobody there")
# Two ratios within this factor of each other tell a reader the same thing.
_NOTABLY_APART = 1.05

Parts = dict[str, Grouping]  # By slice.
Sides = dict[str, tuple[Counts | None, Counts | None]]  # By slice.
Pooling = Literal["reverses", "hides", "explains"]


def stratified(grouping: Grouping, strata: Parts) -> list[Stratified]:
    """Each group against the reference, within strata and over them all."""
    return [_stratified(grouping, strata, *pair) for pair in _pairs(grouping) if strata]


def trends(grouping: Grouping, periods: Parts, spec: Spec) -> list[Trend]:
    """Each group against the reference, period by period."""
    metric = METRICS[metric_row(spec).metric]
    assert isinstance(metric, PairMetric)

    def period(name: str, ours: Counts | None, theirs: Counts | None, whole: Counts) -> Period:
        chosen = metric.estimate(ours, theirs) if ours and theirs else _ONE_SIDED
        return Period(**structs.asdict(_slice(name, ours, theirs, whole)), metric=chosen)

    return [
        Trend(
            grouping.name,
            group.name,
            reference.name,
            spec.by or "",
            [
                period(n, *two, reference)
                for n, two in sides_of(grouping, periods, group, reference).items()
            ],
            grouping.words.name,
        )
        for group, reference in _pairs(grouping)
        if periods
    ]


def fourfolds(sides: Sides, group: Counts, other: Counts) -> list[Fourfold]:
    """The two groups' table in each stratum that has both."""
    both = [(ours, theirs) for ours, theirs in sides.values() if ours and theirs]
    our_rates = _stratum_rates(group, [ours for ours, _ in both])
    their_rates = _stratum_rates(other, [theirs for _, theirs in both])
    return [Fourfold.of(*rates) for rates in zip(our_rates, their_rates, strict=True)]


def _pairs(grouping: Grouping) -> list[tuple[Counts, Counts]]:
    """The reference is the whole audit's, so that every slice's ratio reads the same way."""
    reference = grouping.reference
    return [
        (other, reference) for other in grouping.included if reference and other is not reference
    ]


def sides_of(grouping: Grouping, parts: Parts, group: Counts, other: Counts) -> Sides:
    """The two groups in each slice that has either."""
    ours, theirs = grouping.key_of[group], grouping.key_of[other]
    return {
        name: (part.by_key.get(ours), part.by_key.get(theirs))
        for name, part in parts.items()
        if ours in part.by_key or theirs in part.by_key
    }


def _slice(name: str, ours: Counts | None, theirs: Counts | None, reference: Counts) -> Slice:
    """`reference` is `theirs` over all rows."""
    ratio = IMPACT_RATIO.estimate(ours, theirs) if ours and theirs else _ONE_SIDED
    adverse = None
    if _is_mostly_spared(reference):
        adverse = HARM_RATIO.estimate(ours, theirs) if ours and theirs else _ONE_SIDED
    sides = *_size_and_rate(ours), *_size_and_rate(theirs)
    return Slice(name, *sides, ratio, adverse_ratio=adverse)


def _is_mostly_spared(reference: Counts) -> bool:
    """Only then is the harm the plainer side, and worth the time of its own intervals."""
    return 2 * reference.exact_selection_rate >= 1


def _size_and_rate(counts: Counts | None) -> tuple[int, float | None]:
    return (counts.records, counts.rate("selection_rate").value) if counts else (0, None)


def _stratified(grouping: Grouping, strata: Parts, group: Counts, reference: Counts) -> Stratified:
    sides = sides_of(grouping, strata, group, reference)
    attribute, tables = grouping.name, fourfolds(sides, group, reference)
    plain, corrected = (mantel_haenszel.cmh(tables, correct) for correct in (False, True))
    p_value = None if plain is None else chi_squared_p(plain, 1)
    common, odds = (
        structs.replace(estimator(tables), p_value=p_value)
        for estimator in (mantel_haenszel.common_ratio, mantel_haenszel.common_odds_ratio)
    )
    disagreement, disagreement_p = mantel_haenszel.breslow_day(tables, odds.value) or (None, None)
    slices = [_slice(name, *two, reference) for name, two in sides.items()]
    pooled = IMPACT_RATIO.estimate(group, reference)
    pooling = _pooling(pooled, common)
    wide = (s for s in slices if _is_wide(s.ratio) or _is_wide(s.adverse_ratio, ADVERSE_BOUND))
    standing_out = [s.name for s in wide if _is_real(s.ratio, len(slices))]
    adverse: list[Estimate | None] = [None, None]
    if _is_mostly_spared(reference):
        harm = mantel_haenszel.common_ratio([Fourfold(b, a, d, c) for a, b, c, d in tables])
        adverse = [
            HARM_RATIO.estimate(group, reference),
            structs.replace(harm, p_value=p_value),
        ]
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
        grouping.words.name, standing_out, *adverse,
    )  # fmt: skip


def _stratum_rates(whole: Counts, strata: list[Counts]) -> list[Proportion]:
    """Where strata share people, their sizes shrink to add up to no more than the whole's."""
    rates = [counts.rate("selection_rate") for counts in strata]
    if sum(counts.people for counts in strata) <= whole.people:
        return rates
    scale = min(1, whole.rate("selection_rate").size / sum(rate.size for rate in rates))
    return [Proportion(rate.value, rate.size * scale) for rate in rates]


def _pooling(pooled: Estimate, common: Estimate) -> Pooling | None:
    if pooled.value is None or common.value is None:
        return None
    if max(pooled.value, common.value) <= _NOTABLY_APART * min(pooled.value, common.value):
        return None
    if (pooled.value - 1) * (common.value - 1) < 0 and (_is_real(pooled) or _is_real(common)):
        return "reverses"
    if not _is_wide(pooled) and _is_real(common) and abs(common.value - 1) > abs(pooled.value - 1):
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


def _is_wide(ratio: Estimate | None, bound: float = 1.25) -> bool:
    if not ratio or ratio.value is None:
        return False
    return not round(1 / bound, 12) <= round(ratio.value, 12) <= bound
