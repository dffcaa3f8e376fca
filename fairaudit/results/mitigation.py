"""The result of `mitigate`."""

from typing import Literal

from msgspec import Struct, field

from fairaudit.results.audit import Estimate, Finding, Report
from fairaudit.results.features import LeftOutFeature


class Evaluation(Struct, frozen=True):
    """How some decisions fare. `metric` and `impact_ratio` are the worst over groups not small."""

    passed: bool
    metric: float | None
    absolute_metric: float | None
    impact_ratio: float | None
    selection_rate: float
    accuracy: float | None
    balanced_accuracy: float | None
    agreement: float  # With the baseline's decisions.
    construct_accuracy: float | None
    worst_group_loss: float | None
    rates: dict[str, dict[str, float]]  # By attribute and group.
    auc: float | None = None


class Spread(Struct, frozen=True):
    mean: float
    median: float
    deviation: float
    lowest: float
    highest: float


class Repeats(Struct, frozen=True):
    """Held-out figures over several splits, tuned afresh in each."""

    splits: int
    passed: int
    figures: dict[str, Spread]


class DatasetChange(Struct, frozen=True):
    """The training labels' own bias, before and after pre-processing."""

    ratio_before: float | None
    ratio_after: float | None
    difference_before: float | None
    difference_after: float | None


Margin = Literal["full", "parity", "none"]
Mark = Literal[
    "near_constant",
    "not_useful",
    "off_capacity",
    "worse",
    "levels_down",
    "infers_groups",
    "uses_attribute",
    "lots",
    "reverses",
]


class Candidate(Struct, frozen=True):
    """A mitigator's row of the leaderboard. One that could not run has only its `reason`."""

    name: str
    reason: str | None = None
    strength: float | None = None
    margin: Margin | None = None
    marks: list[Mark] = []
    tuning: Evaluation | None = None
    held_out: Evaluation | None = None
    dataset: DatasetChange | None = None
    repeats: Repeats | None = None
    method: str | None = None  # Its mitigator. None for a model with no mitigation.
    variant: str | None = None  # How its learner differs from the spec's.
    dropped: list[str] = []  # Features that it does without.
    reverses: list[str] = []  # Features whose direction it does not keep.


class FrontierPoint(Struct, frozen=True):
    """One method at one strength: its fairness and performance on the held-out rows."""

    name: str
    passed: bool
    impact_ratio: float | None
    absolute_metric: float | None
    selection_rate: float
    auc: float | None
    accuracy: float | None
    bad_rate: float | None  # The share of unfavorable labels among the people selected.
    changes: dict[str, Estimate]  # In each of those three, paired on the same people.
    loss_within_chance: bool | None  # No interval shows a loss. None where nothing was compared.
    efficient: bool  # It is allowed, and no other that is beats it in fairness, accuracy and AUC.
    fairer: bool  # Than the one chosen.
    why_not: str | None  # Why it was not chosen.
    method: str | None = None
    strength: float | None = None
    curve: str | None = None  # The candidate that it is a strength of, if that was swept.
    agreement: float | None = None  # With the baseline's decisions.
    allowed: bool = True  # Whether it could have won, but for its fairness and its AUC.


class RuleChoice(Struct, frozen=True):
    """The best model for some of the rules, where they can conflict."""

    rules: list[str]
    name: str
    passed: bool  # Under those rules, on the held-out rows.
    held_out: Evaluation


class FeatureEffect(Struct, frozen=True):
    """Selection rates among the held-out people at a feature's two ends."""

    feature: str
    direction: Literal["up", "down"] | None  # What every model had to keep.
    ends: tuple[str, str]  # "low" and "high", or two levels.
    before: tuple[float, float]
    after: tuple[float, float]


class Swap(Struct, frozen=True):
    """The held-out people of one group whom the winner and the baseline decide differently."""

    attribute: str
    group: str
    people: int
    swapped_in: int
    swapped_out: int
    bad_rate_in: float | None
    bad_rate_out: float | None


class FeatureShift(Struct, frozen=True):
    """How much of a group's gain in selection rate, over the reference's, goes with a feature."""

    attribute: str
    group: str
    reference: str
    feature: str | None  # None is the part that no single feature accounts for.
    gain: float


class WholeFileFigures(Struct, frozen=True):
    """The delivered model on every row of the file, most of which it may have been trained on."""

    rows: int
    passed: bool
    impact_ratio: float | None
    absolute_metric: float | None


class MitigationReport(Report, frozen=True, kw_only=True):
    """`audits` and `gate` are those of the chosen candidate on the held-out rows.

    If it passes there and not on the whole file, they are the whole file's. If nothing was chosen,
    they are the baseline's.
    """

    training_rows: int
    held_out_rows: int
    features: list[str]
    candidates: list[Candidate]
    chosen: str | None
    refitted: bool
    summary: list[str]
    left_out_features: list[LeftOutFeature] = field(default_factory=list)
    # The SHA-256 of each other file that was saved beside the report, by its name.
    files: dict[str, str] = field(default_factory=dict)
    capacity: float | None = None  # The selection rate that every candidate holds.
    frontier: list[FrontierPoint] = field(default_factory=list)  # The least fair first.
    swaps: list[Swap] = field(default_factory=list)
    feature_shifts: list[FeatureShift] = field(default_factory=list)  # The largest first.
    whole_file: WholeFileFigures | None = None  # None where no model was chosen.
    directions: dict[str, Literal["up", "down"]] = field(default_factory=dict)  # That were kept.
    feature_effects: list[FeatureEffect] = field(default_factory=list)  # The largest first.
    by_rule: list[RuleChoice] = field(default_factory=list)
    binding: list[Finding] = field(default_factory=list)  # What no allowed model met in tuning.

    def agreement_of(self, point: FrontierPoint) -> float | None:
        """A report from before sweeps has it only in the point's candidate."""
        if point.agreement is not None:
            return point.agreement
        held_out = self.candidate(point.name).held_out
        return held_out.agreement if held_out else None

    def candidate(self, name: str) -> Candidate:
        """By its name. "baseline" also finds an incumbent, which is then the baseline."""
        named = {candidate.name: candidate for candidate in self.candidates}
        return ({"baseline": self.candidates[0]} | named)[name]
