"""The results of `measure` and `advise`."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from fairaudit.results.funnel import Funnel
from fairaudit.results.layoff import Layoff
from fairaudit.results.pay import PayReport
from fairaudit.wording import status_text

SCHEMA_VERSION = 3  # Each only adds fields. An older report takes their defaults.

Outcome = Literal["label", "prediction", "amount"]
Kind = Literal["cut", "class", "top", "exposure", "answered"]
Evidence = Literal["balanced", "point", "significant", "assured"]
Status = Literal["passed", "weak_pass", "inconclusive", "failed", "not_judged"]
# Which rows are compared. The chance of a false alarm is shared among these first.
Scope = Literal[
    "whole",
    "strata",  # All rows, with each group set against its reference only within strata.
    "stratum",
    "latest",  # The latest period.
]


class Estimate(Struct, frozen=True, omit_defaults=True, gc=False):
    """A value with its 95% interval. An undefined value is None and has a reason."""

    value: float | None
    low: float | None
    high: float | None
    p_value: float | None = None
    reason: str | None = None
    size: float | None = None  # Of a rate: how many independent people would make it as sure.

    @classmethod
    def undefined(cls, reason: str) -> "Estimate":
        return cls(None, None, None, reason=reason)

    def excludes(self, value: float | None) -> bool:
        """Whether there is an interval, and a value that lies outside it."""
        if value is None or self.low is None or self.high is None:
            return False
        return not self.low <= value <= self.high


class CalibrationBin(Struct, frozen=True):
    lowest_score: float
    highest_score: float
    n: int
    mean_score: float
    favorable_rate: Estimate


class Calibration(Struct, frozen=True):
    expected_calibration_error: Estimate
    bins: list[CalibrationBin]


class Scores(Struct, frozen=True):
    mean: float
    deviation: float
    shares: list[float]  # In each of the audit's score bins.


class AdverseImpact(Struct, frozen=True):
    """A group against the gate's reference. Shortfalls are people who would have to be added."""

    z: float | None
    z_p_value: float | None
    fisher_p_value: float | None
    shortfall_to_pooled_rate: float
    shortfall_to_four_fifths: int
    shortfall_to_parity: float
    flip_one_reverses: bool | None
    rows_to_settle: int | None


class AmountFigures(Struct, frozen=True, omit_defaults=True):
    """A group's amounts. A figure that rests on too few people is left out."""

    mean: Estimate
    median: float | None = None  # Rounded, since it is some person's own amount.
    deviation: float | None = None
    shares: list[float] = []  # In each of the audit's score bins. The outer two are open-ended.
    mean_error: Estimate | None = None  # Predicted less actual.
    mean_absolute_error: Estimate | None = None
    explained: dict[str, float] = {}  # Each control's part of the raw gap to the reference.
    overlap: float | None = None  # From 0, where the controls tell the two groups apart, to 1.
    standard_error: float | None = None  # Of the adjusted difference.
    classical_standard_error: float | None = None
    cost_to_close: float | None = None  # The group's whole adverse gap, adjusted if it can be.


class Group(Struct, frozen=True):
    name: str
    role: Literal["reference", "compared", "unknown"]
    small: bool
    n: int
    favorable: int | float | None  # This and the rate are None for an amount.
    rate: float | None
    impact_ratio: float | None
    rates: dict[str, Estimate]
    metrics: dict[str, Estimate]
    calibration: Calibration | None
    scores: Scores | None
    adverse_impact: AdverseImpact | None
    major: bool = False
    amount: AmountFigures | None = None
    persons: int | None = None  # Where `n` counts several rows of one person.
    values: list[str] = []  # Its value of each of the audit's attributes.


class Coefficient(Struct, frozen=True):
    """One term of a fit, with its classical standard error."""

    term: str
    value: float
    standard_error: float | None


class FitSummary(Struct, frozen=True):
    """The regression behind an audit's adjusted figures. A logistic one is in log odds."""

    kind: Literal["linear", "logistic"]
    rows: int
    r_squared: float | None  # McFadden's, for a logistic fit.
    coefficients: list[Coefficient]
    unlisted: dict[str, int] = {}  # For each control, how many levels have no entry above.


class StratumGap(Struct, frozen=True):
    stratum: str
    group: str
    difference: Estimate  # From the audit's reference.


class Matched(Struct, frozen=True):
    """What a gap within pairs is measured against. Spread and noise are standard deviations."""

    pairs: int  # Effective, so that a pair with few rows counts for less.
    spread: float  # Of one group's outcomes over the cases.
    noise: float  # Between names of one group on one case.
    strata: list[StratumGap] = []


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
    score_bins: list[tuple[float, float]]  # The lowest and highest score in each.
    name: str = ""  # Of the column, cutoff, cut, class, stage or top k that it is about.
    wording: list[str] = []  # Both outcomes, the favorable first: ["hired = yes", "hired = no"].
    kind: Kind | None = None  # Where it is one of a series.
    estimated: bool = False  # Whether its groups are known only as probabilities.
    fit: FitSummary | None = None
    basis: str = ""  # What an amount was converted to, such as "an hour in EUR".
    overall: dict[str, Estimate] = {}  # Everyone's rates, where the spec lists metrics.
    own_metrics: list[str] = []  # Those among the rates that a user's function gave.
    matched: Matched | None = None  # With `pair`.

    def holds(self, entry: "Finding | Unjudged") -> bool:
        """Whether an entry of the gate is about this audit."""
        return entry.attribute == self.attribute and entry.audit == self.name

    def group(self, name: str) -> Group:
        return {group.name: group for group in self.groups}[name]


class Slice(Struct, frozen=True):
    """A group against its reference, within one stratum or period."""

    name: str
    n: int
    rate: float | None
    reference_n: int
    reference_rate: float | None
    ratio: Estimate
    mean: float | None = None  # For an amount, whose `ratio` is of these two.
    reference_mean: float | None = None
    adjusted_difference: Estimate | None = None  # With controls, from a straight fit there.
    adjusted_ratio: Estimate | None = None
    adverse_ratio: Estimate | None = None  # Where most of the whole reference is spared.


class Stratified(Struct, frozen=True):
    """Mantel-Haenszel figures. The odds ratio's p-value is the uncorrected CMH test's."""

    attribute: str
    group: str
    reference: str
    pooled_ratio: Estimate
    common_ratio: Estimate
    common_odds_ratio: Estimate
    cmh_chi2: float | None
    cmh_chi2_corrected: float | None
    cmh_p_value_corrected: float | None
    breslow_day_chi2: float | None
    breslow_day_p_value: float | None
    pooling: Literal["reverses", "hides", "explains"] | None
    note: str | None
    strata: list[Slice]
    audit: str = ""  # Its name.
    standing_out: list[str] = []  # The strata whose own gap is wide and beyond chance.
    pooled_adverse_ratio: Estimate | None = None  # These two, where its strata have theirs.
    common_adverse_ratio: Estimate | None = None


class Period(Slice, frozen=True, kw_only=True):
    metric: Estimate  # The worldview's.
    status: Status | None = None  # Of these two groups, in an audit of this period alone.


class Trend(Struct, frozen=True):
    attribute: str
    group: str
    reference: str
    by: str
    periods: list[Period]
    audit: str = ""  # Its name.


class PeriodVerdict(Struct, frozen=True):
    """One period of a monitored audit, with the gap that leads it."""

    name: str
    status: Status
    gated: bool  # Whether it counts toward the audit's own verdict.
    attribute: str | None = None
    group: str | None = None
    rule: str | None = None
    estimate: Estimate | None = None
    message: str = ""


class Category(Struct, frozen=True):
    name: str
    n: int
    selected: int | float
    rate: float | None  # None where nobody applied.
    impact_ratio: float | None
    excluded: bool


class CategoryTable(Struct, frozen=True):
    title: str
    categories: list[Category]
    unknown: int
    audit: str = ""  # Its name.
    wording: str = ""  # The outcome that counts as selected, such as "hired = yes".


class LocalLaw144(Struct, frozen=True):
    rate: Literal["selection", "scoring"]
    exclusion_reason: str | None
    tables: list[CategoryTable]  # For each audit, with the groups as the file names them.
    heading: str = "Selected"  # Of the column that the rate counts.
    counts_applications: bool = False  # Whether some people have several rows.
    facts: dict[str, str] = {}
    missing: list[str] = []  # Keys under `ll144` that the published page still needs.
    published: list[CategoryTable] = []  # The page's three for each outcome, in EEO-1 categories.


class RatioChange(Struct, frozen=True):
    """A group's impact ratio under one decision, over its ratio under the first."""

    attribute: str
    group: str
    reference: str
    factor: Estimate


class Alternative(Struct, frozen=True):
    """One of several decisions about the same people. Changes are from the first, and paired."""

    name: str
    status: Status
    selection_rate: Estimate
    accuracy: Estimate | None
    impact_ratio: float | None  # The lowest of any group that is not small.
    selection_rate_change: Estimate | None = None
    accuracy_change: Estimate | None = None
    ratio_changes: list[RatioChange] = []
    is_incumbent: bool = False  # Its own gaps are then not gated.


class CutoffPoint(Struct, frozen=True):
    """What a threshold on the score would give, among people who have a score."""

    threshold: float
    selection_rate: float | None
    accuracy: float | None
    impact_ratio: float | None


class Fingerprint(Struct, frozen=True):
    """`sha256` is of the files' bytes, or of evenly spread blocks of them if `sampled`."""

    name: str
    bytes: int | None
    sha256: str | None
    sampled: bool
    counts_sha256: str
    files: list[str] = []  # Each one read, by its path below the folder or archive that was named.
    files_skipped: int = 0  # Those that hold no data, such as markers and readmes.


class Provenance(Struct, frozen=True):
    version: str
    spec: dict[str, Any]
    seed: int | None
    data: Fingerprint
    stated_spec: dict[str, Any] | None = None  # Before the data filled keys in, if it did.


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

    @property
    def is_matched(self) -> bool:
        return self.fairness == "counterfactual"


class Rule(Struct, frozen=True):
    name: str
    bound: float
    evidence: Evidence


class Detail(Struct, frozen=True, omit_defaults=True):
    """What a gap is a gap in."""

    measure: str = ""  # Such as "rate of hired = yes" or "mean salary".
    level: float | None = None  # The group's, with nothing held equal.
    reference_level: float | None = None
    is_rate: bool = True
    sign: int = 1  # -1 where a higher amount is worse.
    held_equal: str = ""  # What the gap allows for, such as "controls".
    rounded: bool = False  # Toward parity, so that nobody's own amount shows.
    basis_points: Estimate | None = None  # The gap in an interest rate.
    difference: Estimate | None = None  # The gap in an amount of which a share would say nothing.

    @property
    def at_equal(self) -> str:
        """Follows a figure or a rule's name, such as " at equal controls"."""
        return f" at equal {self.held_equal}" if self.held_equal else ""


class Finding(Struct, frozen=True):
    """A gap that the gate has something to say about. `p_value` allows for every comparison."""

    rule: str
    bound: float
    attribute: str
    group: str | None
    reference: str | None
    value: float | None  # None for an infinite ratio.
    low: float | None
    high: float | None
    p_value: float | None
    significant: bool | None
    message: str
    audit: str = ""  # Its name.
    inconclusive: bool = False
    rows_to_settle: int | None = None
    within: str = ""  # The stratum or period, unless it is about all rows.
    scope: Scope = "whole"
    by: str = ""  # The column whose value `within` is.
    attributes: list[str] = []  # One, or those of an intersection.
    detail: Detail = Detail()
    rank: int = 0  # Its place among all the gate's findings, with the worst first.
    detectable: float | None = None  # If inconclusive: the least gap that so much data would show.
    margin: float | None = None  # The gap, twice as wide as the bound, that is not ruled out.


class Unjudged(Struct, frozen=True):
    """A check that could not be made. A blocking one keeps the gate from passing."""

    rule: str
    attribute: str
    group: str | None
    reason: str
    blocking: bool
    audit: str = ""
    weakens: bool = False  # Whether it makes a pass a weak one.


class Gate(Struct, frozen=True):
    """The verdict. It is true exactly when `passed` is, and the command then exits 0."""

    passed: bool
    status: Status
    verdict: str
    outcome: Outcome
    rules: list[Rule]
    violations: list[Finding]
    within_chance: list[Finding]  # Beyond a bound, but not failed. Inconclusive ones lead.
    not_judged: list[Unjudged]
    within_bound: list[Finding] = []  # Beyond chance, but within the bound.
    not_ruled_out: list[Finding] = []  # Those that make a pass a weak one.
    ungated: list[Finding] = []  # Wide gaps in errors, beyond chance, on which no rule is set.
    next_step: str = ""
    inherited: list[Finding] = []  # Open gaps that are no worse than the incumbent's.

    @property
    def open_gaps(self) -> list[Finding]:
        """Those that are failed or inconclusive."""
        return [*self.violations, *(gap for gap in self.within_chance if gap.inconclusive)]

    def status_of(self, is_part: Callable[[Finding | Unjudged], bool]) -> Status:
        """The status of one part of the audit, such as one of several decisions."""
        entries: dict[Status, Sequence[Finding | Unjudged]] = {
            "not_judged": [check for check in self.not_judged if check.blocking],
            "failed": self.violations,
            "inconclusive": self.open_gaps,
            "weak_pass": [*self.not_ruled_out, *(c for c in self.not_judged if c.weakens)],
        }
        return next((status for status in entries if any(map(is_part, entries[status]))), "passed")

    @property
    def exit_code(self) -> int:
        return 2 if self.status == "not_judged" else int(not self.passed)

    def __bool__(self) -> bool:
        return self.passed


class Saved(Struct, frozen=True):
    schema_version: int

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"


class Advice(Saved, frozen=True):
    decision: Decision


class Report(Saved, frozen=True, kw_only=True):
    rows: Rows
    notes: list[str]
    decision: Decision
    audits: list[Audit]
    gate: Gate
    stratified: list[Stratified] = []
    trends: list[Trend] = []
    ll144: LocalLaw144 | None = None
    provenance: Provenance
    side_by_side: list[Alternative] = []
    cutoffs: list[CutoffPoint] = []
    funnel: Funnel | None = None
    periods: list[PeriodVerdict] = []
    pay_report: PayReport | None = None
    layoff: Layoff | None = None

    def audit(self, attribute: str, outcome: Outcome | None = None, name: str = "") -> Audit:
        """The audit of an attribute. By default it is the first one on the gated outcome."""
        for audit in self.audits:
            wanted = audit.attribute == attribute and audit.outcome == (
                outcome or self.gate.outcome
            )
            if wanted and name in ("", audit.name):
                return audit
        raise KeyError(attribute, outcome, name)

    @property
    def gated_audits(self) -> list[Audit]:
        return [audit for audit in self.audits if audit.outcome == self.gate.outcome]

    @property
    def shown_metrics(self) -> list[str]:
        """Those that the spec lists, and then any of the user's own."""
        own = self.gated_audits[0].own_metrics
        return list(dict.fromkeys([*self.provenance.spec.get("metrics", []), *own]))

    def __bool__(self) -> bool:
        return self.gate.passed

    def assert_passed(self) -> None:
        """Raises AssertionError with the verdict, unless the command would exit 0."""
        if not self:
            raise AssertionError(f"{status_text(self.gate.status)}: {self.gate.verdict}")
