"""The count table: all that the statistics ever see of the data."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from fairaudit.estimate.calibration import ScoreTally
from fairaudit.estimate.sums import Sums
from fairaudit.results.audit import Outcome, Rows
from fairaudit.spec.model import OutcomeSpec, ScoreSpec
from fairaudit.values import YES, outcome_key

# A row's group is its place in Attribute.groups, or one of these.
UNKNOWN, OUTSIDE = -1, -2
# Under an estimated attribute, everyone with probabilities has this one code.
MIXED = 0


class State(IntEnum):
    UNFAVORABLE = 0
    FAVORABLE = 1
    BLANK = -1
    UNLISTED = -2


class Attribute(NamedTuple):
    name: str
    groups: list[str]
    privileged: int | None


class EstimatedAttribute(Attribute):
    """One that is known only as probabilities."""

    shares: range  # Its entries of a row's membership vector.
    members: tuple[tuple[int, ...], ...]  # For each group, those of `shares` that add up to it.


class OutcomeWords(NamedTuple):
    """What an outcome and its two sides are called. A side can follow "the rate of"."""

    name: str
    favorable: str = "the favorable outcome"
    unfavorable: str = "the unfavorable outcome"


class Key(NamedTuple):
    groups: tuple[int, ...]
    label: State
    prediction: State


Cells = Sums[Key]
Scope = tuple[str, ...]  # The columns that slice the rows, such as STRATUM. Empty for the whole.
Part = tuple[Any, ...]  # The name of one slice in each of a scope's columns.
STRATUM, PERIOD = "stratum", "period"
ScoreCells = dict[tuple[tuple[int, ...], int], ScoreTally]  # By groups and score bucket.


@dataclass(frozen=True)
class CountTable:
    attributes: list[Attribute]
    outcomes: list[Outcome]  # The gated one first.
    cells: Cells
    rows: Rows
    notes: list[str] = field(default_factory=list)
    scores: ScoreCells = field(default_factory=dict)
    labelled_scores: ScoreCells = field(default_factory=dict)
    slices: dict[str, dict[str, Cells]] = field(default_factory=dict)  # By STRATUM and PERIOD.
    words: dict[Outcome, OutcomeWords] = field(default_factory=dict)
    columns: dict[Outcome, OutcomeSpec | ScoreSpec] = field(default_factory=dict)
    # What each key of each yes/no column means, the gated one first.
    readings: list[tuple[OutcomeSpec, dict[Any, State]]] = field(default_factory=list)

    @cached_property
    def positive_is_favorable(self) -> bool:
        """As in scikit-learn, a label of 1, true or yes is positive. Else the favorable one is."""
        states = next((s for spec, s in self.readings if spec is self.columns.get("label")), {})
        known = {outcome_key(k): s for k, s in states.items() if isinstance(k, str) and s >= 0}
        return len(known) > 2 or known.get(YES) is not State.UNFAVORABLE
