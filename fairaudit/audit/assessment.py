"""What the audit of any kind of outcome hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fairaudit.audit.gaps import Gaps
from fairaudit.audit.monitoring import PeriodChecks
from fairaudit.errors import Answer
from fairaudit.gate.comparison import Check
from fairaudit.gate.sentences import EXPLAIN
from fairaudit.people.roles import JointCell
from fairaudit.people.table import CountTable
from fairaudit.results.audit import (
    Alternative,
    Audit,
    CutoffPoint,
    Gate,
    LocalLaw144,
    Outcome,
    PeriodVerdict,
    Rows,
    Stratified,
    Trend,
)
from fairaudit.results.funnel import Funnel
from fairaudit.results.layoff import Layoff
from fairaudit.results.pay import PayReport
from fairaudit.spec.model import Spec


class Doubt(NamedTuple):
    """Another way to read the data, under which a pass must also hold."""

    supposing: str  # The other reading, to follow "if".
    fix: str
    spec: Spec  # Which reads the data that way.
    answers: Sequence[Answer] = ()  # The last rules the other reading out.
    is_required: bool = False  # Whether a pass is withheld if the data cannot be read that way.


@dataclass
class Assessment:
    """All of a report but its verdict, which the gate gives on `checks`."""

    spec: Spec  # With every key that the data settled.
    outcome: Outcome  # The one that is gated.
    table: CountTable  # For the report's fingerprint of the data.
    rows: Rows
    notes: list[str]
    gaps: list[Gaps] = field(default_factory=list)  # Of the gated outcome, over all rows.
    decisions: list[CountTable] = field(default_factory=list)  # Those that a law's tables list.
    checks: list[Check] = field(default_factory=list)
    period_checks: dict[str, PeriodChecks] = field(default_factory=dict)  # For each value of `by`.
    doubts: list[Doubt] = field(default_factory=list)  # Those that only this kind of outcome has.
    # What to do about a failure. `explain` takes one outcome and a row for each person.
    advice: str = EXPLAIN
    # Gives the audit with flexible controls, or None where straight lines fit them well.
    refit: Callable[[], "Assessment | None"] = lambda: None

    joint_cells: Callable[[], list[JointCell]] = list  # Of several decisions, for paired tests.

    # The report's sections.
    audits: list[Audit] = field(default_factory=list)
    stratified: list[Stratified] = field(default_factory=list)
    trends: list[Trend] = field(default_factory=list)
    periods: list[PeriodVerdict] = field(default_factory=list)
    cutoffs: list[CutoffPoint] = field(default_factory=list)
    side_by_side: Callable[[Gate], list[Alternative]] = lambda _: []
    funnel: Funnel | None = None
    ll144: LocalLaw144 | None = None
    pay_report: PayReport | None = None
    layoff: Layoff | None = None

    def absorb(self, other: "Assessment") -> None:
        """Take in an audit of the same people by other groups, to be judged under one gate."""
        for name in ("gaps", "checks", "audits", "stratified", "trends", "decisions"):
            getattr(self, name).extend(getattr(other, name))
        for period, checks in other.period_checks.items():
            self.period_checks.setdefault(period, PeriodChecks()).add(checks.people, checks.checks)
