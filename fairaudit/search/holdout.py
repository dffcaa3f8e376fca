"""One split: every candidate is tuned on one part, and then tested on the other."""

import time
from collections.abc import Hashable
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairaudit.decision.engine import gate_rules
from fairaudit.decision.tables import MitigatorRow
from fairaudit.errors import InputError, first_line
from fairaudit.mitigators.training import UnsuitedError
from fairaudit.models.dataset import Dataset
from fairaudit.models.layout import EncodedData
from fairaudit.models.policies import Decider, Decisions
from fairaudit.models.threads import once
from fairaudit.results.mitigation import DatasetChange, Evaluation
from fairaudit.search import splits
from fairaudit.search.directions import reversed_alone, shown_name
from fairaudit.search.evaluation import dataset_change, evaluate
from fairaudit.search.tuner import (
    CAPACITY_TOLERANCE,
    Folds,
    SearchPlan,
    TunedCandidate,
    Tuner,
    encoded_for,
)

HELD_OUT_SHARE = 0.3  # The customary share: enough to judge on, with most rows left to train.
_AUDIT_SAMPLE_SHARE = 0.5  # An audit sample trains nothing, so tuning and judging share it evenly.
# How a solver or an estimator refuses data. Any other error is a fault of ours, and is raised.
FIT_ERRORS = (UnsuitedError, ValueError, ArithmeticError)


class Recipe(NamedTuple):
    """How to make a candidate: a mitigator, or none, and the terms that it is tuned under."""

    name: str
    row: MitigatorRow | None
    plan: SearchPlan
    strength: float | None = None  # None is tuned.

    @property
    def curve(self) -> Hashable:
        """Equal for the strengths of one candidate."""
        return self.row, self.plan.variant, self.plan.dropped


@dataclass(eq=False)
class TestedCandidate:
    """A tuned candidate as one model, with its results on the held-out rows."""

    recipe: Recipe
    tuned: TunedCandidate
    decider: Decider
    decisions: Decisions  # On the held-out rows.
    held_out: Evaluation
    off_capacity: bool
    dropped: tuple[str, ...]
    dataset: DatasetChange | None
    limit: str  # See `Fitted.limit`.
    seconds: float
    reverses: list[str]

    @property
    def name(self) -> str:
        return self.recipe.name

    def rename(self, name: str) -> None:
        self.recipe = self.recipe._replace(name=name)

    @property
    def is_given(self) -> bool:
        """Whether it is the file's own scores or decisions, with nothing trained or adjusted."""
        return self.decider.layout.reads_score and not self.recipe.row


class SkippedCandidate(NamedTuple):
    name: str
    reason: str


class HoldoutEvaluation:
    """One seeded split into rows to tune on and rows to test on."""

    def __init__(self, baseline: Recipe, seed: int) -> None:
        self._baseline, self._seed = baseline, seed
        data = baseline.plan.data
        share = _AUDIT_SAMPLE_SHARE if data.ungrouped else HELD_OUT_SHARE
        self.held = splits.held_out(data.people, share, seed)
        self._parts: dict[Hashable, tuple[Folds, EncodedData]] = {}
        self._tuners: dict[Hashable, Tuner] = {}
        self._copies: EncodedData | None = None
        self._lock = Lock()

    @once
    def baseline(self) -> TestedCandidate:
        return self.test_or_raise(self._baseline)

    def parts(self, plan: SearchPlan) -> tuple[Tuner, EncodedData]:
        """The tuner and the held-out rows. Candidates with one learner and features share them."""
        key = id(plan.data), plan.variant, plan.dropped, *plan.learner.signs.items()
        with self._lock:
            if key not in self._parts:
                folds = Folds(plan, plan.data.people.take(~self.held), self._seed)
                layout = folds.training.settings.layout
                self._parts[key] = folds, EncodedData(plan.data.people.take(self.held), layout)
            folds, held_out = self._parts[key]
            if (aim := (key, *plan.rules)) not in self._tuners:
                self._tuners[aim] = Tuner(plan, folds)
            self._tuners[aim].adopt(plan)
            return self._tuners[aim], held_out

    def test_or_raise(self, recipe: Recipe) -> TestedCandidate:
        """Tune and test a candidate that the search needs, so that a failed fit is an error."""
        try:
            return self._test(recipe)
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            if not recipe.plan.learner.is_users:
                raise
            raise InputError(f"The estimator could not be trained: {first_line(error)}") from error

    def test(self, recipe: Recipe) -> TestedCandidate | SkippedCandidate:
        """Tune and test a candidate. One that cannot be fitted is skipped, with the reason."""
        _ = self.baseline  # It comes first, because it keeps its own cutoff.
        try:
            return self._test(recipe)
        except InputError:
            raise
        except FIT_ERRORS as error:
            return SkippedCandidate(recipe.name, failure_reason(error))

    def _test(self, recipe: Recipe) -> TestedCandidate:
        began, plan, spec = time.perf_counter(), recipe.plan, recipe.plan.data.spec
        tuner, held_out = self.parts(plan)
        tuned = tuner.tune(recipe.row, recipe.strength)
        decider, fitted, seen = tuner.finish(tuned)
        if tuner.is_near_constant(seen):
            # Folds can differ by chance where the model of all their rows decides alike.
            tuned = tuned._replace(attempt=tuned.attempt._replace(near_constant=True))
        seconds = time.perf_counter() - began
        decisions = before = decider.decide(encoded_for(decider, held_out))
        if recipe is not self._baseline:
            before, tuning = self.baseline.decisions, self.baseline.tuned.attempt.decisions
            same = tuned.attempt.decisions.favorable == tuning.favorable
            agreement = float(np.average(same, weights=tuner.people.weight))
            tuned = tuned._replace(tuning=structs.replace(tuned.tuning, agreement=agreement))
        measured = evaluate(held_out.people, decisions, before.favorable, spec, gate_rules(spec))
        if copies := self._counterfactual_copies(plan):
            theirs = decider.decide(encoded_for(decider, copies)).favorable
            right = np.append(
                decisions.favorable == held_out.people.label, theirs == copies.people.label
            )
            weights = np.append(held_out.people.weight, copies.people.weight)
            accuracy = float(np.average(right, weights=weights))
            measured = structs.replace(measured, construct_accuracy=accuracy)
        return TestedCandidate(
            recipe=recipe,
            tuned=tuned,
            decider=decider,
            decisions=decisions,
            held_out=measured,
            off_capacity=misses_capacity(plan, decider, seen, tuner.people),
            dropped=(*plan.dropped, *fitted.dropped),
            dataset=dataset_change(tuner.people, fitted.data, spec) if fitted.data else None,
            limit=fitted.limit,
            seconds=seconds,
            reverses=reversals(plan, tuned, decider, tuner.people),
        )

    def _counterfactual_copies(self, plan: SearchPlan) -> EncodedData | None:
        """Held-out people copied into the other groups, to judge accuracy with no construct."""
        data, spec = plan.data, plan.data.spec
        reads_score = spec.keeps_existing_model
        if spec.worldview == "WYSIWYG" or spec.construct or reads_score or data.ungrouped:
            return None
        if spec.estimated:  # Nobody's own group is known, to be changed to another.
            return None
        tuner, held_out = self.parts(plan)
        with self._lock:
            if self._copies is None:
                copies = tuner.training.correction.copies(held_out.people, self._seed)
                self._copies = EncodedData(copies, held_out.layout)
            return self._copies


def reversals(
    plan: SearchPlan, tuned: TunedCandidate, decider: Decider, people: Dataset
) -> list[str]:
    """The features whose direction a model does not keep: in tuning, or with all else equal."""
    names = [*tuned.attempt.reverses, *reversed_alone(plan.directions, people, decider)]
    return [shown_name(name) for name in dict.fromkeys(names)]


def misses_capacity(
    plan: SearchPlan, decider: Decider, decisions: Decisions, people: Dataset
) -> bool:
    """Whether ties, or a lottery's own rates, keep a model from holding the capacity."""
    if not plan.capacity:
        return False
    chances = decisions.score if decider.policy.is_lottery else decisions.favorable
    rate = float(np.average(chances, weights=people.weight))
    # One person can be more than two points of a very small file.
    return abs(rate - plan.capacity) > max(CAPACITY_TOLERANCE, 1 / len(people))


def failure_reason(error: Exception) -> str:
    """Why a candidate could not be fitted, as a clause for the report."""
    if isinstance(error, UnsuitedError):
        return str(error)
    return f"it failed ({type(error).__name__}: {first_line(error)[:200]})"
