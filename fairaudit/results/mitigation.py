"""The result of `mitigate`."""

from typing import Literal

from msgspec import Struct, field

from fairaudit.results.audit import Report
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
Mark = Literal["near_constant", "worse", "levels_down", "infers_groups", "uses_attribute", "lots"]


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


class MitigationReport(Report, frozen=True, kw_only=True):
    """`audits` and `gate` are those of the chosen candidate on the held-out rows."""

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

    def candidate(self, name: str) -> Candidate:
        return {candidate.name: candidate for candidate in self.candidates}[name]
