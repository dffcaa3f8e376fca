"""The gate: from comparisons to a verdict."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from math import ceil, isfinite
from statistics import NormalDist
from typing import NamedTuple

from fairaudit.gate import sentences
from fairaudit.gate.comparison import Check, Family, GroupComparison
from fairaudit.gate.rules import gap_size, is_beyond, limit_of
from fairaudit.results.audit import Finding, Gate, Outcome, Rule, Status, Unjudged
from fairaudit.stats.significance import ALPHA

# Shares of the 5% chance of a false alarm, among the families that an audit has. With one even
# correction, hundreds of thin intersections would hide a plain gap between the largest groups.
_SHARES: dict[Family, int] = {
    "major": 8,
    "minor": 8,
    "intersection": 4,
    "pooled": 2,
    "two minor": 1,
}
_WORST_FIRST: tuple[Status, ...] = ("failed", "inconclusive", "passed")


class Correction:
    """Bonferroni's correction over a whole audit, with a fixed share for each family."""

    def __init__(self, comparisons: Iterable[GroupComparison]) -> None:
        self._by_rule: dict[Hashable, float] = defaultdict(float)
        shared: dict[tuple[Family, str, str, str], float] = {}
        for one in comparisons:
            if one.family in _SHARES:
                self._by_rule[_within_rule(one)] += one.tests
                key = one.family, one.audit, one.attribute, one.hypothesis or one.rule.name
                shared[key] = max(shared.get(key, 0), self._by_rule[_within_rule(one)])
        self._by_family: dict[Family, float] = {}
        for (family, *_), tests in shared.items():
            if tests:
                self._by_family[family] = self._by_family.get(family, 0) + tests
        pairs = {key[:3]: tests for key, tests in shared.items()}
        self.has_one_pair = sum(pairs.values()) == 1

    def factor(self, one: GroupComparison) -> float:
        """What a comparison's p-value is multiplied by."""
        if one.rule.evidence == "point":  # Each attribute and rule stands alone.
            return max(self._by_rule[_within_rule(one)], 1)
        if one.family not in self._by_family:
            return 1
        share = _SHARES[one.family] / sum(_SHARES[family] for family in self._by_family)
        return max(self._by_family[one.family] / share, 1)

    def p_value(self, one: GroupComparison) -> float | None:
        """The correction is cautious enough to afford mid-p. One test alone stays exact."""
        plain = one.estimate.p_value
        if plain is None:
            return None
        sharp = plain if one.mid_p is None or one.rule.evidence == "point" else one.mid_p
        return min(max(sharp * self.factor(one), plain), 1.0)


class _Judged(NamedTuple):
    comparison: GroupComparison
    status: Status
    p_value: float | None  # Corrected.
    significant: bool | None


def judge(checks: Iterable[Check], rules: list[Rule], outcome: Outcome) -> Gate:
    """The verdict on everything that an audit compared, or could not compare."""
    checks = list(checks)
    comparisons = [check for check in checks if isinstance(check, GroupComparison)]
    not_judged = [check for check in checks if isinstance(check, Unjudged)]
    if len({one.audit for one in comparisons if one.harm}) > 1:
        comparisons = list(map(sentences.naming_its_outcome, comparisons))
    correction = Correction(comparisons)
    judged = [_judged(one, correction) for one in comparisons if is_beyond(one.rule, one.value)]
    gaps = _one_for_each_group(judged, rules)
    findings = [_finding(gap, correction) for gap in gaps]
    failed = [own for own, gap in zip(findings, gaps, strict=True) if gap.status == "failed"]

    status = gaps[0].status if gaps else "passed"
    passed = not any(_stops_the_run(gap, correction) for gap in gaps)
    if any(check.blocking for check in not_judged):
        status, passed = "not_judged", False
    leading = gaps[0].comparison if gaps else None
    gate = Gate(passed, status, "", outcome, rules, failed, findings[len(failed) :], not_judged)
    return sentences.with_verdict(gate, leading, comparisons)


def _judged(one: GroupComparison, correction: Correction) -> _Judged:
    """The status of a comparison that is beyond its bound."""
    p_value = correction.p_value(one)
    significant = _interval_is_beyond(one) if p_value is None else p_value < ALPHA
    on_its_own = one.primary and one.family in ("major", "minor")
    status: Status = "passed"
    if one.family == "unknown":
        status = "inconclusive"
    elif significant is not False:
        status = "failed"
    elif one.rule.evidence == "point":
        if on_its_own and not one.small:
            status = "failed"
    elif on_its_own:
        plain = one.family == "major" and not limit_of(one.rule.name).needs_test
        if plain or _is_suggestive(one):
            status = "inconclusive"
    return _Judged(one, status, p_value, significant)


def _is_suggestive(one: GroupComparison) -> bool:
    """Beyond chance, had this been the only comparison."""
    p_value = one.estimate.p_value if one.mid_p is None else one.mid_p
    return p_value is not None and p_value < ALPHA / one.looks


def _interval_is_beyond(one: GroupComparison) -> bool | None:
    """None for a figure with no interval, which is judged on its value alone."""
    low, high = one.estimate.low, one.estimate.high
    if low is None or high is None:
        return None
    parity = float(limit_of(one.rule.name).is_ratio)
    return is_beyond(one.rule, low) and is_beyond(one.rule, high) and not low < parity < high


def _stops_the_run(gap: _Judged, correction: Correction) -> bool:
    if gap.status != "inconclusive":
        return gap.status == "failed"
    # Between just two groups, adding a rule must not excuse a gap that another has confirmed.
    confirmed = correction.has_one_pair and gap.comparison.family == "major"
    confirmed = confirmed and (gap.comparison.estimate.p_value or 1) < ALPHA
    return gap.comparison.rule.evidence != "significant" or confirmed


def _one_for_each_group(judged: list[_Judged], rules: list[Rule]) -> list[_Judged]:
    """Each group's worst result under each rule, with the most telling first."""
    order = {rule.name: place for place, rule in enumerate(rules)}
    worst: dict[Hashable, _Judged] = {}
    for gap in sorted(judged, key=lambda gap: _WORST_FIRST.index(gap.status)):
        one = gap.comparison
        if one.primary or gap.status == "failed":
            worst.setdefault((one.rule.name, one.audit, one.attribute, one.group), gap)

    def rank(gap: _Judged) -> tuple[int, bool, bool, int, bool, float]:
        one = gap.comparison
        return (
            _WORST_FIRST.index(gap.status),
            one.family == "intersection",
            one.family in ("pooled", "unknown"),
            order.get(one.rule.name, len(order)),
            one.small,
            -float(gap_size(limit_of(one.rule.name), one.value)),
        )

    return sorted(worst.values(), key=rank)


def _finding(gap: _Judged, correction: Correction) -> Finding:
    one, inconclusive = gap.comparison, gap.status == "inconclusive"
    factor = correction.factor(one)
    return Finding(
        rule=one.rule.name,
        bound=one.rule.bound,
        attribute=one.attribute,
        group=one.group,
        reference=one.reference,
        value=float(one.value) if isfinite(one.value) else None,
        low=one.estimate.low,
        high=one.estimate.high,
        p_value=gap.p_value,
        significant=gap.significant,
        message=sentences.message(one, gap.p_value),
        audit=one.audit,
        inconclusive=inconclusive,
        rows_to_settle=_rows_to_settle(one, factor) if inconclusive else None,
    )


def _rows_to_settle(one: GroupComparison, factor: float) -> int | None:
    """For a gap of the same size to be beyond chance four times in five."""
    p_value = one.estimate.p_value if one.mid_p is None else one.mid_p
    if p_value is None or not one.people:
        return None
    quantile = NormalDist().inv_cdf
    # A gap between a handful of people can have a p-value of 1, which would ask for no end of rows.
    z = -quantile(min(max(p_value, 1e-12), 0.8) / 2)
    needed = -quantile(ALPHA / factor / 2) + quantile(0.8)
    return ceil(one.people * max(needed / z, 1) ** 2)


def _within_rule(one: GroupComparison) -> Hashable:
    return one.family, one.audit, one.attribute, one.rule.name
