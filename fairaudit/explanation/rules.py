"""Gate rules on consistency and the counterfactual measures."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from fairaudit.decision.engine import individual_rules
from fairaudit.explanation.parts import Parts
from fairaudit.results.audit import Estimate, Finding, Gate, Rule, Unjudged
from fairaudit.wording import quoted, spoken

_PARTS = {
    "consistency": "consistency",
    "flip_rate": "flip test",
    "treatment_effect": "treatment effect",
    "causal_paths": "causal graph",
}


class _Value(NamedTuple):
    attribute: str
    group: str | None
    reference: str | None
    estimate: Estimate


def with_individual_rules(gate: Gate, parts: Parts) -> Gate:
    """Here "significant" means that the whole interval is beyond the bound."""
    rules = individual_rules(parts.context.spec)
    violations, within_chance, not_judged = list[Finding](), list[Finding](), list[Unjudged]()
    for rule in rules:
        values = list(_values(rule.name, parts))
        if reason := parts.skipped.get(_PARTS[rule.name]):
            values = [_Value("everyone", None, None, Estimate.undefined(reason))]
        for value in values:
            if value.estimate.value is None:
                why = f"the {spoken(rule.name)} rule cannot be computed, as {value.estimate.reason}"
                not_judged.append(Unjudged(rule.name, value.attribute, value.group, why, True))
            elif finding := _finding(rule, value, value.estimate.value):
                fails = finding.significant or rule.evidence == "point"
                (violations if fails else within_chance).append(finding)
    said = [f"There is no verdict: {check.reason}." for check in not_judged[:1]]
    said += [finding.message for finding in violations[:1]]
    met = f"These rules are met: {', '.join(spoken(rule.name) for rule in rules)}."
    sentences = [*said, gate.verdict] if said and gate.passed else [gate.verdict, *(said or [met])]
    blocked = gate.status == "not_judged" or bool(not_judged)
    failed = bool(gate.violations or violations)
    return structs.replace(
        gate,
        passed=not blocked and not failed,
        status="not_judged" if blocked else "failed" if failed else "passed",
        verdict=" ".join(filter(None, sentences)),
        rules=[*gate.rules, *rules],
        violations=[*gate.violations, *violations],
        within_chance=[*gate.within_chance, *within_chance],
        not_judged=[*gate.not_judged, *not_judged],
    )


def _values(rule: str, parts: Parts) -> Iterator[_Value]:
    if rule == "consistency" and (own := parts.consistency):
        yield _Value("everyone", None, None, Estimate(own.value, own.low, own.high))
    if rule == "flip_rate" and parts.flip_test:
        yield from (_Value(f.attribute, f.group, f.to, f.changed) for f in parts.flip_test.flips)
    if rule == "treatment_effect":
        yield from (_Value(e.attribute, e.group, e.reference, e.effect) for e in parts.effects)
    if rule == "causal_paths" and parts.graph:
        count = len(parts.graph.paths)
        yield _Value("everyone", None, None, Estimate(count, count, count))


def _finding(rule: Rule, value: _Value, number: float) -> Finding | None:
    low, high = value.estimate.low or 0.0, value.estimate.high or 0.0
    if rule.name == "consistency":
        beyond, certain = number < rule.bound, high < rule.bound
    else:
        beyond, certain = abs(number) > rule.bound, max(low, -high) > rule.bound
    if not beyond:
        return None
    who = f" for {value.attribute} {quoted(value.group)}" if value.group else ""
    interval = f" (95% interval {low:.3f} to {high:.3f})" if low < high else ""
    message = (
        f"The {spoken(rule.name)}{who} is {number:.3g}{interval}, beyond the bound of "
        f"{rule.bound:g}."
    )
    return Finding(rule.name, rule.bound, *value[:3], number, low, high, None, certain, message)
