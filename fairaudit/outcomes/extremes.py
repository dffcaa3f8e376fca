"""Other readings of an amount. Blanks and a few extreme values can each hide a gap."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import structs

from fairaudit.audit.amounts.gaps import AmountGaps
from fairaudit.audit.assessment import Assessment, Doubt
from fairaudit.audit.gaps import Gaps
from fairaudit.errors import either
from fairaudit.estimate.catalog import ADVERSE_GAP, STANDARDIZED
from fairaudit.estimate.intervals import Proportion
from fairaudit.estimate.means import Moments
from fairaudit.estimate.quantiles import Distribution
from fairaudit.estimate.significance import equal_rates_p
from fairaudit.estimate.variance import Members
from fairaudit.people.distributions import distributions
from fairaudit.people.pay_basis import FULL_TIME
from fairaudit.people.table import CountTable, EstimatedAttribute, State
from fairaudit.spec.model import Spec
from fairaudit.wording import CHECK, number_text, percent, quoted

if TYPE_CHECKING:
    from fairaudit.outcomes.amount import AmountReading

_BLANKS_THAT_MATTER = 0.1  # A difference between groups in the share with no amount.
# The skewness of a mean is 1 if one person carries all its variance, and 0.5 if four share it.
_CARRIED_BY_A_FEW = 0.5
_FEW = 4
_OTHERWISE = {"missing": "exclude", "scale": "linear", "hours": f"{FULL_TIME:g}"}
_SHORTER_WEEK = "37.5"
_MEAN_GAPS = ADVERSE_GAP, STANDARDIZED[ADVERSE_GAP]
# The ordinary amounts are all but a hundredth at each end; in a small file, all but a few people
# or a tenth. Quartiles would not do, since most people's bonus may be 0.
_LEAST_TAIL, _MOST_TAIL = 0.01, 0.1
_SPANS_AWAY = 2  # Real pay is seldom further from the ordinary amounts than twice their span.
_MOVE_THAT_MATTERS = 0.01  # Of a mean. It is a fifth of the default bound.


def amount_doubts(result: Assessment, every: list[Gaps], reading: "AmountReading") -> None:
    """Add each reading of an amount that a pass must hold under."""
    spec, split = reading.spec, [gaps for gaps in every if isinstance(gaps, AmountGaps)]
    question, name, amount = split[0].question, reading.name, spec.amount
    assert amount
    if reading.basis.assumes_full_time and "per" in amount.basis_columns:
        supposing = f"a full-time week is {_SHORTER_WEEK} hours"
        fix = "Give its hours with --hours NUMBER"
        result.doubts.append(_doubt(spec, supposing, fix, hours=_SHORTER_WEEK))
    blanks = [] if amount.missing else list(_uneven_blanks(reading.headcounts, name))
    is_plain = not (split[0].in_logs or amount.actual)
    # A blank price is a loan that was not made, and the UK's blank is reduced pay.
    if blanks and is_plain and question.amount.sign > 0 and spec.preset != "uk-pay":
        fix = f"{blanks[0]}. Say what it means with --missing zero or --missing exclude"
        result.doubts.append(_doubt(spec, "a blank means none", fix, missing="zero"))
    else:
        result.notes += (f"{CHECK}{clause}. They are left out." for clause in blanks)
    if any(rule.name in _MEAN_GAPS for rule in question.rules):
        result.doubts += extreme_doubts(split, reading)


def extreme_doubts(split: list[AmountGaps], reading: "AmountReading") -> Iterator[Doubt]:
    """The readings under which a few extreme values count for less."""
    question, amount = split[0].question, reading.spec.amount
    assert amount
    if split[0].in_logs or amount.actual or reading.is_scale_stated:
        return
    sums, people = question.table.cells.regrouped(lambda _: ((), None)), split[0].people
    everyone = Moments(Members.recorded(sums, sums), people.origins(question.value)[0])
    whole = distributions(people, question.value).of()
    has_logarithms = whole.buckets[0].low > 0 and amount.missing != "zero"
    if has_logarithms and everyone.error.skewness >= _CARRIED_BY_A_FEW:
        yield _doubt(
            reading.spec,
            f"the few extreme values of {quoted(reading.name)} weigh less, as on a log scale",
            "Correct any that are mistakes, or choose with --scale log or --scale linear",
            scale="log",
        )
        if not reading.spec.pair_column:  # Names on one case differ so little that logs may not do.
            return
    yield from _without_extremes(reading, split, whole, everyone)


def _doubt(spec: Spec, supposing: str, fix: str, **keys: Any) -> Doubt:
    assert spec.amount
    [(key, value)] = keys.items()
    answers = either(f"--{key}", {value: "That is so", _OTHERWISE[key]: "It is not"})
    other = structs.replace(spec, amount=structs.replace(spec.amount, **keys))
    return Doubt(supposing, fix, other, answers)


def _uneven_blanks(headcounts: CountTable, amount: str) -> Iterator[str]:
    """A clause for each group that has no amount far more often than the others."""
    for index, attribute in enumerate(headcounts.attributes):
        if isinstance(attribute, EstimatedAttribute):
            continue
        people, blank = Counter[int](), Counter[int]()
        for key, tally in headcounts.cells.items():
            people[key.groups[index]] += round(tally.people)
            blank[key.groups[index]] += round(tally.people) * (key.prediction == State.BLANK)
        for group, name in enumerate(attribute.groups):
            others = people.total() - people[group]
            if not (people[group] and others):
                continue
            ours = Proportion(blank[group] / people[group], people[group])
            theirs = Proportion((blank.total() - blank[group]) / others, others)
            apart = ours.value - theirs.value >= _BLANKS_THAT_MATTER
            if apart and equal_rates_p(ours, theirs) < 0.001:
                yield (
                    f"{quoted(amount)} is blank for {percent(ours.value)} of people with "
                    f"{attribute.name} {quoted(name)}, against {percent(theirs.value)} of "
                    "the others"
                )


def _without_extremes(
    reading: "AmountReading", split: list[AmountGaps], whole: Distribution, everyone: Moments
) -> Iterator[Doubt]:
    """Leave out amounts far from everyone's, where one of them moves its group's mean."""
    tail = min(max(_LEAST_TAIL, _FEW / everyone.persons), _MOST_TAIL)
    low, high = whole.quantile(tail), whole.quantile(1 - tail)
    reach = _SPANS_AWAY * (high - low)
    name, scale = split[0].grouping.words.name, split[0].amount.scale
    if not reach:
        return
    for side, fence in ((1, high + reach), (-1, low - reach)):
        edge = number_text(float(f"{fence:.3g}"))  # Rounded, so that it is nobody's own amount.
        if _moves_a_mean(split, whole, everyone.mean, float(edge), side):
            far = f"{'above' if side > 0 else 'below'} {edge}"
            yield Doubt(
                f"the extreme values of {quoted(name)}, {far}, are mistakes",
                f"Correct them or leave them out with --drop, or keep them with --scale {scale}",
                _without(reading.spec, reading.as_column(), side, edge),
            )


def _moves_a_mean(
    split: list[AmountGaps], whole: Distribution, mean: float, edge: float, side: int
) -> bool:
    """Whether one amount beyond the edge matters to its group. `side` is 1 above, and -1 below."""

    def matters(rest: Distribution, people: int) -> bool:
        furthest = rest.buckets[-1].high if side > 0 else rest.buckets[0].low
        is_beyond = side * (furthest - edge) > 0
        return is_beyond and abs(furthest - mean) >= _MOVE_THAT_MATTERS * abs(mean) * people

    return matters(whole, 1) and any(
        matters(whole if group.is_estimated else gaps.distribution(group), group.people)
        for gaps in split
        if not gaps.grouping.is_intersection
        for group in gaps.grouping.groups
    )


def _without(spec: Spec, column: str, side: int, edge: str) -> Spec:
    """The spec, less the rows beyond the edge."""
    beyond, within = (">", "<=") if side > 0 else ("<", ">=")
    if column not in spec.drop:  # Unlike keep, it leaves blanks in.
        return structs.replace(spec, drop={**spec.drop, column: f"{beyond} {edge}"})
    return structs.replace(spec, keep={column: f"{within} {edge}", **spec.keep})
