"""The result of `explain`."""

from typing import Literal

from msgspec import Struct, field

from fairaudit.results.audit import Decision, Estimate, Gate, Outcome, Provenance, Rows, Saved


class Insight(Struct, frozen=True):
    """A finding in words. `size` is the gap in rates that it accounts for, and ranks it."""

    part: str
    size: float
    text: str


class Gap(Struct, frozen=True):
    """A group's gap to its reference, in the rate of favorable outcomes or in the mean amount."""

    attribute: str
    group: str
    reference: str
    difference: Estimate  # Raw: nothing is held equal.
    adjusted: Estimate | None = None  # At equal controls, if the spec has any.
    adjusted_metric: str | None = None  # Its name in `measure`, such as "adjusted_odds_ratio".


class Reconstruction(Struct, frozen=True):
    attribute: str
    auc: Estimate  # Of all features together, on held-out rows.


class Proxy(Struct, frozen=True):
    feature: str
    attribute: str
    auc: Estimate  # Of this feature alone.
    auc_lost: Estimate  # By all features together, when this one is shuffled.
    # A model's gap less its gap with the feature shuffled, and less its gap when retrained without.
    gap_carried: Estimate | None
    gap_lost_if_dropped: Estimate | None
    model_gap: float | None = None  # With every feature, for the attribute's widest pair.

    def gap_change(self, lost: Estimate) -> Literal["same", "reversed", "wider", "narrower"]:
        """How the model's gap changes when `lost` is subtracted, beyond chance and rounding."""
        before, change = self.model_gap or 0.0, lost.value or 0.0
        if (lost.low or 0) <= 0 <= (lost.high or 0) or not round(100 * change, 1):
            return "same"
        if before * (before - change) < 0:
            return "reversed"
        return "narrower" if before * change > 0 else "wider"


class Subgroup(Struct, frozen=True):
    """A group's members who meet some conditions. The figures are from held-out rows."""

    conditions: dict[str, list[str]]
    attribute: str
    group: str
    n: int
    share: float
    rate: float
    others_rate: float
    metric: str
    gap: Estimate
    gap_elsewhere: float


class AlikePair(Struct, frozen=True):
    """Two alike people with different outcomes, by their data rows, counted from 1."""

    favorable_row: int
    unfavorable_row: int
    distance: float
    values: dict[str, list[str | float | None]] | None = None


class Consistency(Struct, frozen=True):
    value: float
    low: float
    high: float
    neighbours: int
    correction: Literal["none", "offsets", "quantiles"]
    uncorrected: float
    pairs: list[AlikePair]


class Flip(Struct, frozen=True):
    """Of a group's decisions, the shares that change when only the group does."""

    attribute: str
    group: str
    to: str
    changed: Estimate
    gained: float
    lost: float


class FlipTest(Struct, frozen=True):
    flips: list[Flip]
    blind_to: list[str]
    assumptions: str


class Effect(Struct, frozen=True):
    attribute: str
    group: str
    reference: str
    effect: Estimate
    trimmed: float  # The share of people with nobody comparable in the other group.
    assumptions: str


class CausalPath(Struct, frozen=True):
    nodes: list[str]
    certain: bool  # Otherwise an edge's direction is unknown.


class CausalGraph(Struct, frozen=True):
    source: Literal["spec", "discovered"]
    paths: list[CausalPath]
    assumptions: str


class Representation(Struct, frozen=True):
    attribute: str
    group: str
    share: Estimate
    population: float


class Missingness(Struct, frozen=True):
    """A column that is missing more often in a group than in the others, beyond chance."""

    column: str
    attribute: str
    group: str
    share: float
    others_share: float
    difference: Estimate


class LabelBias(Struct, frozen=True):
    attribute: str
    group: str
    reference: str
    construct: str
    score: str
    construct_gap: Estimate  # At equal score, in the construct's own units.
    label_gap: Estimate  # At equal construct.
    assumptions: str


class Skipped(Struct, frozen=True):
    part: str
    reason: str


class Explanation(Saved, frozen=True, kw_only=True):
    """What `explain` found. `gate` is None unless the spec has rules on these measures."""

    rows: Rows
    notes: list[str]
    decision: Decision
    outcome: Outcome
    gaps: list[Gap] = field(default_factory=list)
    findings: list[Insight] = field(default_factory=list)
    reconstruction: list[Reconstruction] = field(default_factory=list)
    proxies: list[Proxy] = field(default_factory=list)
    subgroups: list[Subgroup] = field(default_factory=list)
    consistency: Consistency | None = None
    flip_test: FlipTest | None = None
    effects: list[Effect] = field(default_factory=list)
    graph: CausalGraph | None = None
    representation: list[Representation] = field(default_factory=list)
    missingness: list[Missingness] = field(default_factory=list)
    label_bias: list[LabelBias] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    gate: Gate | None = None
    provenance: Provenance
