"""Other readings of an amount. Blanks and a few extreme values can each hide a gap."""

from collections.abc import Iterator
from typing import Any

from msgspec import structs

from fairaudit.audit.amounts.amount_gaps import AmountGaps
from fairaudit.audit.assessment import Assessment
from fairaudit.audit.doubts import Doubt
from fairaudit.estimate.catalog import ADVERSE_GAP, STANDARDIZED
from fairaudit.estimate.means import Moments
from fairaudit.estimate.quantiles import Distribution
from fairaudit.people.amounts import AmountData
from fairaudit.people.distributions import Distributions
from fairaudit.results.audit import Rule
from fairaudit.spec.model import Spec
from fairaudit.wording import CHECK, number_text, quoted

# The skewness of a mean is 1 if one person carries all its variance, and 0.5 if four share it.
_CARRIED_BY_A_FEW = 0.5
_FEW = 4
_MEAN_GAPS = ADVERSE_GAP, STANDARDIZED[ADVERSE_GAP]
# The ordinary amounts are all but a hundredth at each end; in a small file, all but a few people
# or a tenth. Quartiles would not do, since most people's bonus may be 0.
_LEAST_TAIL, _MOST_TAIL = 0.01, 0.1
_SPANS_AWAY = 2  # Real pay is seldom further from the ordinary amounts than twice their span.
_MOVE_THAT_MATTERS = 0.01  # Of a mean. It is a fifth of the default bound.


def add_doubts(
    found: Assessment, split: list[AmountGaps], distributions: Distributions, rules: list[Rule]
) -> None:
    """Give `found` each reading that a pass must also hold under."""
    data = split[0].data
    spec, amount = data.spec, data.amount
    is_plain = not (data.fits_logarithms or data.holds_logarithms or amount.actual)

    def doubt(supposing: str, fix: str, **keys: Any) -> None:
        other = structs.replace(spec, amount=structs.replace(amount, **keys))
        found.doubts.append(Doubt(supposing, fix, other))

    blanks = [] if amount.missing else list(data.uneven_blanks())
    # A blank price is a loan that was not made, and the UK's blank is reduced pay.
    if blanks and is_plain and data.sign > 0 and spec.preset != "uk-pay":
        fix = f"{blanks[0]}. Say what it means with --missing zero or --missing exclude"
        doubt("a blank means none", fix, missing="zero")
    else:
        found.notes.extend(f"{CHECK}{own}. They are left out." for own in blanks)
    if not is_plain or amount.scale or all(rule.name not in _MEAN_GAPS for rule in rules):
        return
    everyone = Moments.pooled(data.rows.moments("amount", [0]).values())
    whole = distributions.of({key.groups for key in data.table.cells})
    has_logarithms = whole.buckets[0].low > 0 and amount.missing != "zero"
    if has_logarithms and everyone.error.skewness >= _CARRIED_BY_A_FEW:
        doubt(
            f"the few extreme values of {quoted(data.name)} weigh less, as on a log scale",
            "Correct any that are mistakes, or choose with --scale log or --scale linear",
            scale="log",
        )
    else:
        found.doubts.extend(_without_extremes(data, split, whole, everyone))


def _without_extremes(
    data: AmountData, split: list[AmountGaps], whole: Distribution, everyone: Moments
) -> Iterator[Doubt]:
    """Leave out amounts far from everyone's, where one of them moves its group's mean."""
    tail = min(max(_LEAST_TAIL, _FEW / everyone.persons), _MOST_TAIL)
    low, high = whole.quantile(tail), whole.quantile(1 - tail)
    reach = _SPANS_AWAY * (high - low)
    scale = "standardized" if data.is_standardized else "linear"
    if not reach:
        return
    for side, fence in ((1, high + reach), (-1, low - reach)):
        edge = number_text(float(f"{fence:.3g}"))  # Rounded, so that it is nobody's own amount.
        if _moves_a_mean(split, whole, everyone.mean, float(edge), side):
            far = f"{'above' if side > 0 else 'below'} {edge}"
            yield Doubt(
                f"the extreme values of {quoted(data.name)}, {far}, are mistakes",
                f"Correct them or leave them out with --drop, or keep them with --scale {scale}",
                _without(data.spec, side, edge),
            )


def _moves_a_mean(
    split: list[AmountGaps], whole: Distribution, mean: float, edge: float, side: int
) -> bool:
    """Whether one amount beyond the edge matters to its group. `side` is 1 above, and -1 below."""

    def matters(own: Distribution, people: int) -> bool:
        furthest = own.buckets[-1].high if side > 0 else own.buckets[0].low
        is_beyond = side * (furthest - edge) > 0
        return is_beyond and abs(furthest - mean) >= _MOVE_THAT_MATTERS * abs(mean) * people

    return matters(whole, 1) and any(
        matters(whole if group.is_estimated else gaps.distribution(group), group.people)
        for gaps in split
        if not gaps.grouping.is_intersection
        for group in gaps.grouping.groups
    )


def _without(spec: Spec, side: int, edge: str) -> Spec:
    """The spec, less the rows beyond the edge."""
    assert spec.amount
    beyond, within = (">", "<=") if side > 0 else ("<", ">=")
    keep, drop = dict(spec.keep), dict(spec.drop)
    added = spec.amount.variable if spec.preset == "eu-pay" else None
    for name in filter(None, [spec.amount.column, added]):
        if name not in drop:  # Unlike keep, it leaves blanks in.
            drop[name] = f"{beyond} {edge}"
        else:
            keep.setdefault(name, f"{within} {edge}")
    return structs.replace(spec, keep=keep, drop=drop)
