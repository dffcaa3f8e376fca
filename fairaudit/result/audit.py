"""The results of `measure` and `advise`."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

SCHEMA_VERSION = 1

Outcome = Literal["label", "prediction"]
Evidence = Literal["point", "significant"]


class Estimate(Struct, frozen=True, omit_defaults=True, gc=False):
    """A value with its 95% interval. An undefined value is None and has a reason."""

    value: float | None
    low: float | None
    high: float | None
    p_value: float | None = None
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str) -> "Estimate":
        return cls(None, None, None, reason=reason)


class CalibrationBin(Struct, frozen=True):
    lowest_score: float
    highest_score: float
    n: int
    mean_score: float
    favorable_rate: Estimate


class Calibration(Struct, frozen=True):
    expected_calibration_error: Estimate
    bins: list[CalibrationBin]


class Group(Struct, frozen=True):
    name: str
    role: Literal["reference", "compared", "unknown"]
    small: bool
    n: int
    favorable: int | float
    rate: float
    impact_ratio: float | None
    rates: dict[str, Estimate]
    metrics: dict[str, Estimate]
    calibration: Calibration | None


class Audit(Struct, frozen=True):
    """One outcome, split by one attribute or by an intersection of attributes."""

    attribute: str
    attributes: list[str]
    outcome: Outcome
    reference: str | None
    gate_reference: str | None
    outside: int
    metrics: dict[str, Estimate]
    groups: list[Group]

    def group(self, name: str) -> Group:
        return {group.name: group for group in self.groups}[name]


class Rows(Struct, frozen=True):
    read: int
    used: int
    left_out: dict[str, int]


class MitigatorChoice(Struct, frozen=True):
    name: str
    eligible: bool
    reason: str


class Decision(Struct, frozen=True):
    metric: str
    fairness: str
    worldview: str
    worldview_assumed: bool
    rationale: str | None
    reasons: list[str]
    mitigators: list[MitigatorChoice]


class Rule(Struct, frozen=True):
    name: str
    bound: float
    evidence: Evidence


class Finding(Struct, frozen=True):
    """A value beyond a rule's bound. `p_value` is corrected for the number of comparisons."""

    rule: str
    bound: float
    attribute: str
    group: str | None
    reference: str | None
    value: float
    low: float | None
    high: float | None
    p_value: float | None
    significant: bool | None
    message: str


class Unjudged(Struct, frozen=True):
    """A check that could not be made. A blocking one keeps the gate from passing."""

    rule: str
    attribute: str
    group: str | None
    reason: str
    blocking: bool


class Gate(Struct, frozen=True):
    passed: bool
    status: Literal["passed", "failed", "not_judged"]
    verdict: str
    outcome: Outcome
    rules: list[Rule]
    violations: list[Finding]
    within_chance: list[Finding]
    not_judged: list[Unjudged]

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "not_judged": 2}[self.status]


class Saved(Struct, frozen=True):
    schema_version: int

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"


class Advice(Saved, frozen=True):
    decision: Decision


class Report(Saved, frozen=True):
    rows: Rows
    notes: list[str]
    decision: Decision
    audits: list[Audit]
    gate: Gate

    def audit(self, attribute: str, outcome: Outcome | None = None) -> Audit:
        """The audit of an attribute, by default on the gated outcome."""
        by_name = {(audit.attribute, audit.outcome): audit for audit in self.audits}
        return by_name[attribute, outcome or self.gate.outcome]
