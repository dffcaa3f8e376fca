"""What the audit of any kind of outcome hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fairaudit.audit.doubts import Doubt
from fairaudit.audit.monitoring import PeriodChecks
from fairaudit.gate.comparison import Check
from fairaudit.gate.sentences import EXPLAIN
from fairaudit.people.table import CountTable
from fairaudit.results.audit import Audit, Gate, Outcome, Rows
from fairaudit.spec.model import Spec


@dataclass(frozen=True)
class Assessment:
    """All of a report but its verdict, which the gate gives on `checks`."""

    outcome: Outcome  # The one that is gated.
    table: CountTable  # For the report's fingerprint of the data.
    rows: Rows
    notes: list[str]
    audits: list[Audit] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    periods: dict[str, PeriodChecks] = field(default_factory=dict)  # For each value of `by`.
    doubts: list[Doubt] = field(default_factory=list)  # Those that only this kind of outcome has.
    sections: dict[str, Any] = field(default_factory=dict)  # Further fields of the report.
    # Those that can be filled only once the verdict is known.
    after_gate: dict[str, Callable[[Gate], Any]] = field(default_factory=dict)
    # What to do about a failure. `explain` takes one outcome and a row for each person.
    advice: str = EXPLAIN
    headline: Callable[[Gate], str] | None = None  # Gives sentences that open the verdict.
    resolved: Spec | None = None  # The spec, if the data settled a key such as a direction.
    # Gives the audit with flexible controls, or None where straight lines fit them well.
    refit: Callable[[], "Assessment | None"] = lambda: None
