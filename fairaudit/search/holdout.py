"""One split: every candidate is tuned on one part, and then tested on the other."""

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

HELD_OUT_SHARE = 0.3  # The customary share: enough to judge on, with most rows left to train.
_AUDIT_SAMPLE_SHARE = 0.5  # An audit sample trains nothing, so tuning and judging share it evenly.
# How a solver or an estimator refuses data. Any other error is a fault of ours, and is raised.
FIT_ERRORS = (UnsuitedError, ValueError, ArithmeticError)


@dataclass(frozen=True)
class TestedCandidate:
    """A tuned candidate as one model, with its results on the held-out rows."""

    tuned: TunedCandidate
    decider: Decider
    decisions: Decisions  # On the held-out rows.
    held_out: Evaluation
    dataset: DatasetChange | None
    limit: str  # See `Fitted.limit`.
    seconds: float


class SkippedCandidate(NamedTuple):
    name: str
    reason: str


class HoldoutEvaluation:
    """One seeded split into rows to tune on and rows to test on."""

    def __init__(self, plan: SearchPlan, seed: int) -> None:
        self._data = data = plan.data
        share = _AUDIT_SAMPLE_SHARE if data.ungrouped else HELD_OUT_SHARE
        held = splits.held_out(data.people, share, seed)
        self.tuner = Tuner(plan, data.people.take(~held), seed)
        self.held_out = EncodedData(data.people.take(held), self.tuner.training.settings.layout)

    @once
    def baseline(self) -> TestedCandidate:
        try:
            return self._test(None)
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            if not self.tuner.plan.learner.is_users:
                raise
            raise InputError(f"The estimator could not be trained: {_first_line(error)}") from error

    def test(self, row: MitigatorRow) -> TestedCandidate | SkippedCandidate:
        """Tune and test a mitigator. One that cannot be fitted is skipped, with the reason."""
        try:
            return self._test(row)
        except InputError:
            raise
        except FIT_ERRORS as error:
            return SkippedCandidate(row.name, failure_reason(error))

    def context(self, tested: TestedCandidate) -> ExplainContext:
        """The candidate's held-out decisions, for the rules that look at individuals."""
        people, layout = self.held_out.people, self.held_out.layout

        def decide(rows: Ints, change: tuple[int, int] | None) -> Bools:
            own = people.take(rows)
            if change:
                own.groups[:, change[0]] = change[1]
            return tested.decider.decide(EncodedData(own, layout)).favorable

        spec, flipper = self._data.spec, Flipper(decide, [layout.aware] * len(people.attributes))
        favorable = tested.decisions.favorable
        table = people.count_table(favorable)
        return ExplainContext(
            spec, table, people, favorable, self._data.features, "fair_decision", flipper
        )

    def _test(self, row: MitigatorRow | None) -> TestedCandidate:
        began, spec = time.perf_counter(), self._data.spec
        tuned = self.tuner.tune(row)
        decider, fitted = self.tuner.finish(tuned)
        if self.tuner.is_near_constant(decider.decide(self.tuner.encoded)):
            # Folds can differ by chance where the model of all their rows decides alike.
            tuned = tuned._replace(attempt=tuned.attempt._replace(near_constant=True))
        seconds = time.perf_counter() - began
        decisions = decider.decide(self.held_out)
        before = (self.baseline.decisions if row else decisions).favorable
        measured = evaluate(self.held_out.people, decisions, before, spec, gate_rules(spec))
        if self._counterfactual_rows:
            people = self._counterfactual_rows.people
            right = decider.decide(self._counterfactual_rows).favorable == people.label
            accuracy = float(np.average(right, weights=people.weight))
            measured = structs.replace(measured, construct_accuracy=accuracy)
        dataset = dataset_change(self.tuner.people, fitted.data, spec) if fitted.data else None
        return TestedCandidate(tuned, decider, decisions, measured, dataset, fitted.limit, seconds)

    @once
    def _counterfactual_rows(self) -> EncodedData | None:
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


def failure_reason(error: Exception) -> str:
    """Why a candidate could not be fitted, as a clause for the report."""
    if isinstance(error, UnsuitedError):
        return str(error)
    return f"it failed ({type(error).__name__}: {_first_line(error)})"


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
