"""The gate: from comparisons to a verdict."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from math import ceil, isfinite
from statistics import NormalDist
from typing import NamedTuple

from fairaudit.estimate.significance import ALPHA
from fairaudit.gate import sentences
from fairaudit.gate.comparison import Check, Contrast, Family
from fairaudit.gate.rules import is_beyond, limit_of, rounded_gap
from fairaudit.results.audit import Finding, Gate, Outcome, Rule, Scope, Status, Unjudged

# Shares of the 5% chance of a false alarm, among the families that an audit has. With one even
# correction, hundreds of thin intersections would hide a plain gap between the largest groups.
_SHARES: dict[Family, int] = {
    "major": 8,
    "minor": 8,
    "intersection": 4,
    "pooled": 2,
    "two minor": 1,
}
# Likewise among the scopes that an audit has. The whole keeps at least two fifths.
_SCOPE_SHARES: dict[Scope, int] = {"whole": 4, "strata": 2, "latest": 2, "stratum": 2}
_WORST_FIRST: tuple[Status, ...] = ("failed", "inconclusive", "passed")


class Correction:
    """Bonferroni's correction over a whole audit, with a fixed share for each family."""

    def __init__(self, comparisons: Iterable[Contrast]) -> None:
        self._by_rule: dict[Hashable, float] = defaultdict(float)
        shared: dict[tuple[Scope, Family, str, str, str], float] = {}
        for one in comparisons:
            if one.family in _SHARES:
                self._by_rule[_within_rule(one)] += one.tests
                hypothesis = one.hypothesis or one.rule.name
                key = one.scope, one.family, one.audit, one.attribute, hypothesis
                shared[key] = max(shared.get(key, 0), self._by_rule[_within_rule(one)])
        self._by_family: dict[Scope, dict[Family, float]] = {}
        for (scope, family, *_), tests in shared.items():
            if tests:
                families = self._by_family.setdefault(scope, {})
                families[family] = families.get(family, 0) + tests
        pairs = {key[:4]: tests for key, tests in shared.items() if key[0] == "whole"}
        self.has_one_pair = sum(pairs.values()) == 1

    def factor(self, one: Contrast) -> float:
        """What a comparison's p-value is multiplied by."""
        if one.rule.evidence == "point":  # Each attribute and rule stands alone.
            return max(self._by_rule[_within_rule(one)], 1)
        families = self._by_family.get(one.scope, {})
        if one.family not in families:
            return 1
        share = _SHARES[one.family] / sum(_SHARES[family] for family in families)
        return max(families[one.family] / share / self.scope_share(one.scope), 1)

    def major_pairs(self, scope: Scope) -> float:
        """How many pairs of major groups a scope compares."""
        return max(self._by_family.get(scope, {}).get("major", 1), 1)

    def scope_share(self, scope: Scope) -> float:
        """The part of the chance of a false alarm that a scope may spend."""
        return _SCOPE_SHARES[scope] / sum(_SCOPE_SHARES[part] for part in {scope, *self._by_family})

    def p_value(self, one: Contrast) -> float | None:
        """The correction is cautious enough to afford mid-p. One test alone stays exact."""
        plain = one.estimate.p_value
        if plain is None:
            return None
        sharp = plain if one.mid_p is None or one.rule.evidence == "point" else one.mid_p
        return min(max(sharp * self.factor(one), plain), 1.0)


class _Judged(NamedTuple):
    comparison: Contrast
    status: Status
    p_value: float | None  # Corrected.
    significant: bool | None


def judge(
    checks: Iterable[Check], rules: list[Rule], outcome: Outcome, advice: str = sentences.EXPLAIN
) -> Gate:
    """The verdict on everything that an audit compared, or could not compare.

    `advice` is the next step that a failing verdict gives.
    """
    checks = list(checks)
    comparisons = [check for check in checks if isinstance(check, Contrast)]
    not_judged = [check for check in checks if isinstance(check, Unjudged)]
    if len({one.audit for one in comparisons if one.harm}) > 1:
        comparisons = list(map(sentences.naming_its_outcome, comparisons))
    correction = Correction(comparisons)
    judged = [_judged(one, correction) for one in comparisons if is_beyond(one.rule, one.value)]
    gaps = _one_for_each_group(judged, rules)
    findings = [_finding(gap, correction) for gap in gaps]
    failed = [
        finding for finding, gap in zip(findings, gaps, strict=True) if gap.status == "failed"
    ]

    status = gaps[0].status if gaps else "passed"
    passed = not any(_stops_the_run(gap, correction) for gap in gaps)
    if any(check.blocking for check in not_judged):
        status, passed = "not_judged", False
    leading = gaps[0].comparison if gaps else None
    gate = Gate(passed, status, "", outcome, rules, failed, findings[len(failed) :], not_judged)
    return sentences.with_verdict(
        gate, leading, [c for c in comparisons if c.scope == "whole"], advice
    )


def _judged(one: Contrast, correction: Correction) -> _Judged:
    """The status of a comparison that is beyond its bound."""
    p_value = correction.p_value(one)
    significant = _interval_is_beyond(one) if p_value is None else p_value < ALPHA
    on_its_own = one.primary and one.family in ("major", "minor")
    status: Status = "passed"
    if one.scope != "whole":
        status = _status_in_part(one, p_value, correction)
    elif one.family == "unknown":
        status = "inconclusive"
    elif significant is not False:
        status = "failed"
    elif one.rule.evidence == "point":
        if on_its_own and not one.small:
            status = "failed"
    elif on_its_own:
        # Every sample is beyond a bound of 0, so there the size alone says nothing.
        needs_test = limit_of(one.rule.name).needs_test or not one.rule.bound
        plain = one.family == "major" and not needs_test
        if plain or _is_suggestive(one):
            status = "inconclusive"
    return _Judged(one, status, p_value, significant)


def _status_in_part(one: Contrast, p_value: float | None, correction: Correction) -> Status:
    """Strata and periods are often thin, so a gap there never counts on its size alone."""
    if p_value is None:
        return "passed"
    if p_value < ALPHA:
        return "failed"
    if one.scope == "stratum":
        return "passed"
    # An audit of the latest period alone, or of the common gaps alone, would have failed.
    alone = p_value < 1 and p_value * correction.scope_share(one.scope) < ALPHA
    # Or the gap is beyond chance among the pairs of major groups, which are few.
    among_majors = one._replace(looks=one.looks * correction.major_pairs(one.scope))
    between_majors = one.primary and one.family == "major" and _is_suggestive(among_majors)
    return "inconclusive" if alone or between_majors else "passed"


def _is_suggestive(one: Contrast) -> bool:
    """Beyond chance, had this been the only comparison."""
    return one.sharp_p is not None and one.sharp_p < ALPHA / one.looks


def _interval_is_beyond(one: Contrast) -> bool | None:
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
    confirmed = confirmed and gap.comparison.scope == "whole"
    confirmed = confirmed and (gap.comparison.estimate.p_value or 1) < ALPHA
    return gap.comparison.rule.evidence != "significant" or confirmed


def _one_for_each_group(judged: list[_Judged], rules: list[Rule]) -> list[_Judged]:
    """Each group's worst result by rule, stratum and period, with the most telling first."""
    order = {rule.name: place for place, rule in enumerate(rules)}
    worst: dict[Hashable, _Judged] = {}
    scopes = list(_SCOPE_SHARES)
    for gap in sorted(judged, key=lambda gap: _WORST_FIRST.index(gap.status)):
        one = gap.comparison
        if gap.status != "passed" or (one.primary and one.scope == "whole" and one.rule.bound):
            key = one.rule.name, one.audit, one.attribute, one.group, one.scope, one.within
            worst.setdefault(key, gap)

    def rank(gap: _Judged) -> tuple[float, ...]:
        one = gap.comparison
        return (
            _WORST_FIRST.index(gap.status),
            scopes.index(one.scope),
            len(one.attributes) > 1,  # Not its family, which for two small cells is "two minor".
            one.family in ("pooled", "unknown"),
            one.precedence,
            order.get(one.rule.name, len(order)),
            one.small,
            -rounded_gap(one.rule, one.value),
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
        within=one.within,
        scope=one.scope,
    )


def _rows_to_settle(one: Contrast, factor: float) -> int | None:
    """For a gap of the same size to be beyond chance four times in five."""
    p_value = one.sharp_p
    if p_value is None or not one.people:
        return None
    quantile = NormalDist().inv_cdf
    # A gap between a handful of people can have a p-value of 1, which would ask for no end of rows.
    z = -quantile(min(max(p_value, 1e-12), 0.8) / 2)
    needed = -quantile(ALPHA / factor / 2) + quantile(0.8)
    return ceil(one.people * max(needed / z, 1) ** 2)


def _within_rule(one: Contrast) -> Hashable:
    return one.scope, one.family, one.audit, one.attribute, one.rule.name
