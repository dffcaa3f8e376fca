"""One split: every candidate is tuned on one part, and then examined on the other."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairaudit.decision.engine import gate_rules
from fairaudit.decision.tables import MitigatorRow
from fairaudit.errors import InputError
from fairaudit.explanation.context import ExplainContext, Flipper
from fairaudit.mitigators.training import UnsuitedError
from fairaudit.models.arrays import Bools, Ints
from fairaudit.models.layout import EncodedData
from fairaudit.models.policies import Decider, Decisions
from fairaudit.models.threads import once
from fairaudit.results.mitigation import DatasetChange, Evaluation
from fairaudit.search import splits
from fairaudit.search.evaluation import dataset_change, evaluate
from fairaudit.search.tuner import SearchPlan, TunedCandidate, Tuner

HELD_OUT_SHARE = 0.3


@dataclass(frozen=True)
class TestedCandidate:
    trial: TunedCandidate
    decider: Decider
    decisions: Decisions  # On the held-out rows.
    held_out: Evaluation
    dataset: DatasetChange | None
    seconds: float


class SkippedCandidate(NamedTuple):
    name: str
    reason: str


class HoldoutEvaluation:
    def __init__(self, plan: SearchPlan, seed: int) -> None:
        self._data = data = plan.data
        held = splits.held_out(data.people, 0.5 if data.ungrouped else HELD_OUT_SHARE, seed)
        self.tuner = Tuner(plan, data.people.take(~held), seed)
        self.held_out = EncodedData(data.people.take(held), self.tuner.training.settings.layout)

    @once
    def baseline(self) -> TestedCandidate:
        try:
            return self._enter(None)
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            if not self.tuner.plan.learner.is_users:
                raise
            raise InputError(f"The estimator could not be trained: {_first_line(error)}") from error

    def enter(self, row: MitigatorRow) -> TestedCandidate | SkippedCandidate:
        try:
            return self._enter(row)
        except UnsuitedError as error:
            return SkippedCandidate(row.name, str(error))
        except InputError:
            raise
        except Exception as error:  # One candidate's fault must not cost the others' results.
            return SkippedCandidate(
                row.name, f"it failed ({type(error).__name__}: {_first_line(error)})"
            )

    def context(self, entry: TestedCandidate) -> ExplainContext:
        """The entry's held-out decisions, for the rules that look at individuals."""
        people, layout = self.held_out.people, self.held_out.layout

        def decide(rows: Ints, change: tuple[int, int] | None) -> Bools:
            own = people.take(rows)
            if change:
                own.groups[:, change[0]] = change[1]
            return entry.decider.decide(EncodedData(own, layout)).favorable

        spec, flipper = self._data.spec, Flipper(decide, [layout.aware] * len(people.attributes))
        return ExplainContext(
            spec, people, entry.decisions.favorable, self._data.features, "fair_decision", flipper
        )

    def _enter(self, row: MitigatorRow | None) -> TestedCandidate:
        began, spec = time.perf_counter(), self._data.spec
        trial = self.tuner.trial(row)
        decider, fitted = self.tuner.finish(trial)
        if self.tuner.is_near_constant(decider.decide(self.tuner.encoded)):
            # Folds can differ by chance where the model of all their rows decides alike.
            trial = trial._replace(attempt=trial.attempt._replace(near_constant=True))
        seconds = time.perf_counter() - began
        decisions = decider.decide(self.held_out)
        before = (self.baseline.decisions if row else decisions).favorable
        measured = evaluate(self.held_out.people, decisions, before, spec, gate_rules(spec))
        if self._in_construct_space:
            people = self._in_construct_space.people
            right = decider.decide(self._in_construct_space).favorable == people.label
            accuracy = float(np.average(right, weights=people.weight))
            measured = structs.replace(measured, construct_accuracy=accuracy)
        dataset = None
        if fitted.data:
            dataset = dataset_change(self.tuner.people, fitted.data, spec)
        return TestedCandidate(trial, decider, decisions, measured, dataset, seconds)

    @once
    def _in_construct_space(self) -> EncodedData | None:
        """Lacking true outcomes: the held-out people, each also as a member of the other groups."""
        spec, people, layout = self._data.spec, self.held_out.people, self.held_out.layout
        if (
            spec.worldview == "WYSIWYG"
            or spec.construct
            or layout.reads_score
            or self._data.ungrouped
        ):
            return None
        copies = self.tuner.training.correction.copies(people, layout.seed)
        return EncodedData(people.joined(copies), layout)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
