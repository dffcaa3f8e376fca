"""The model to deliver: the winner, refitted on all rows where that holds up.

Either way it is audited on the whole file, as `apply` and then `measure` would audit it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.decision.engine import every_rule, individual_rules
from fairaudit.explanation.context import ExplainContext, Flipper
from fairaudit.explanation.parts import Parts
from fairaudit.explanation.rules import individual_checks
from fairaudit.gate.comparison import Check
from fairaudit.gate.judge import judge
from fairaudit.gate.sentences import SEARCH_AGAIN
from fairaudit.mitigators.training import FitSettings
from fairaudit.models.arrays import Bools, Ints
from fairaudit.models.dataset import Dataset
from fairaudit.models.inputs import SCORE_FEATURE, Inputs
from fairaudit.models.layout import EncodedData
from fairaudit.models.policies import Decider
from fairaudit.models.serving.saved import Model
from fairaudit.outcomes.decision import assess_table
from fairaudit.people.cells.outcome_words import DECISION_WORDS
from fairaudit.people.table import CountTable
from fairaudit.results.audit import Audit, Gate
from fairaudit.search import choice
from fairaudit.search.evaluation import gap_of, single_attributes
from fairaudit.search.holdout import (
    FIT_ERRORS,
    TestedCandidate,
    failure_reason,
    misses_capacity,
    reversals,
)
from fairaudit.search.tuner import (
    CAPACITY_TOLERANCE,
    SearchPlan,
    TunedCandidate,
    Tuner,
    within_capacity,
)
from fairaudit.search.whole_file import DecidedFile

_LARGEST_DRIFT = 0.05  # In selection rate. Beyond it, the report's figures are of another model.


class FinalModel(NamedTuple):
    """The model to deliver, before it is cut down for saving."""

    decider: Decider
    inputs: Inputs
    strength: float
    refitted: bool = False
    refit_refused: str = ""  # Why a refit that was tried is not delivered.
    recut: bool = False  # Whether its cutoff was moved, to hold the capacity on the whole file.

    def model(self, method: str, passed: bool) -> Model:
        """Cut down to the columns that its decisions depend on."""
        decider, layout = self.decider, self.decider.layout
        layout = structs.replace(
            layout,
            codings=layout.codings if decider.estimates_groups or not layout.reads_score else [],
            draw_columns=layout.draw_columns if decider.is_randomized else [],
        )
        needed = {coding.column for coding in layout.codings} | set(layout.draw_columns)
        needed.add(SCORE_FEATURE)
        if layout.aware:
            needed.update(attribute.column for attribute in self.inputs.attributes)
        inputs = structs.replace(
            self.inputs,
            features=[feature for feature in self.inputs.features if feature.name in needed],
            attributes=self.inputs.attributes if layout.aware else [],
            identifier=self.inputs.identifier if layout.draw_columns else None,
            spans={n: span for n, span in self.inputs.spans.items() if n in needed},
            profiles={n: profile for n, profile in self.inputs.profiles.items() if n in needed},
        )
        return Model(method, passed, inputs, structs.replace(decider, layout=layout))


class Verdict(NamedTuple):
    audits: list[Audit]
    gate: Gate
    is_pooled: bool = False  # Whether the tuning rows' out-of-fold decisions count too.


class JudgedModel(NamedTuple):
    """A model to deliver, with the audit of its decisions about the whole file."""

    final: FinalModel
    file: DecidedFile
    found: Assessment
    gate: Gate
    misses_rate: bool  # Whether a model that was found on a sample misses the capacity there.

    @property
    def holds(self) -> bool:
        return self.gate.passed and not self.misses_rate


def audit_held_out(tested: TestedCandidate, held: Bools) -> Verdict:
    """What `measure` would say of a candidate's decisions about the rows that it never saw.

    A doubt about minor groups alone is settled on all rows, each decided by a model that was not
    trained on it. Tuning hardly follows such groups, and there they have three times the people.
    """
    plan, data = tested.recipe.plan, tested.recipe.plan.data
    people = data.people.take(held)
    checks = list(_individual_checks(tested.decider, people, plan))

    def audit(table: CountTable) -> Verdict:
        result = assess_table(table, data.spec)
        gate = judge([*result.checks, *checks], every_rule(data.spec), result.outcome, SEARCH_AGAIN)
        return Verdict(result.audits, gate)

    verdict = audit(table := people.count_table(tested.decisions.favorable))
    singles = single_attributes(table, data.spec.gate)
    majors = {(split.name, group.name) for split in singles for group in split.majors}
    in_doubt = {(gap.attribute, gap.group) for gap in verdict.gate.open_gaps}
    if verdict.gate.passed or verdict.gate.status != "inconclusive" or in_doubt & majors:
        return verdict
    favorable = np.empty(len(held), bool)
    favorable[held] = tested.decisions.favorable
    favorable[~held] = tested.tuned.attempt.decisions.favorable
    pooled = audit(data.people.count_table(favorable))
    is_settled = pooled.gate.passed and not pooled.gate.open_gaps
    return pooled._replace(is_pooled=True) if is_settled else verdict


def _individual_checks(decider: Decider, people: Dataset, plan: SearchPlan) -> Iterator[Check]:
    layout, data = decider.layout, plan.data
    if not individual_rules(data.spec):
        return

    def decide(rows: Ints, change: tuple[int, int] | None) -> Bools:
        chosen = people.take(rows)
        if change:
            chosen.groups[:, change[0]] = change[1]
        return decider.decide(EncodedData(chosen, layout)).favorable

    favorable = decider.decide(EncodedData(people, layout)).favorable
    table = people.count_table(favorable)
    flipper = Flipper(decide, [layout.aware] * len(people.attributes))
    context = ExplainContext(
        data.spec, table, people, favorable, data.features, DECISION_WORDS.name, flipper
    )
    yield from individual_checks(Parts(context))


def finalise(winner: TestedCandidate) -> JudgedModel:
    """The refitted winner, unless the one that was tested does better on the whole file."""
    plan, refit = winner.recipe.plan, _refitted(winner)
    if isinstance(refit, str):
        return _on_whole_file(_as_tested(winner, refit), plan)
    judged = _on_whole_file(refit, plan)
    if judged.holds:
        return judged
    tested = _on_whole_file(_as_tested(winner, "it did not pass on the whole file"), plan)
    return tested if tested.holds else judged


def _on_whole_file(final: FinalModel, plan: SearchPlan) -> JudgedModel:
    data, file = plan.data, plan.data.file
    # A stated share is of everyone, and those with a label may be unlike the rest.
    is_stated = isinstance(data.spec.mitigate.capacity, float)
    if is_stated:
        file = replace(file, needed=[role for role in file.needed if role != "label"])
    decider = final.decider
    if plan.capacity and not decider.policy.is_lottery:
        if data.is_sample:
            settings = FitSettings(data.spec, decider.layout, plan.learner, plan.capacity)
            cutoff = settings.cutoff_for(*file.scores(decider, data.people, plan.capacity))
            if decider.is_randomized or not cutoff.is_randomized:
                final = final._replace(decider=structs.replace(decider, cutoff=cutoff), recut=True)
        elif is_stated and len(data.everyone) > len(data.people):
            held = _holding_capacity(decider, data.everyone, plan)
            if held.cutoff != decider.cutoff:
                final = final._replace(decider=held, recut=True)
    decided = file.decide(final.decider)
    result, gate = decided.audit(_individual_checks(final.decider, data.everyone, plan))
    miss = abs(decided.rate - plan.capacity) if plan.capacity and data.is_sample else 0
    return JudgedModel(final, decided, result, gate, miss > CAPACITY_TOLERANCE)


def _holding_capacity(decider: Decider, people: Dataset, plan: SearchPlan) -> Decider:
    score = decider.scores(EncodedData(people, decider.layout))
    settings = FitSettings(plan.data.spec, decider.layout, plan.learner, plan.capacity)
    return within_capacity(decider, score, people, settings)


def _as_tested(winner: TestedCandidate, refit_refused: str) -> FinalModel:
    plan, decider = winner.recipe.plan, winner.decider
    data = plan.data
    if plan.capacity and not decider.policy.is_lottery:
        decider = _holding_capacity(decider, data.people, plan)
    recut = decider.cutoff != winner.decider.cutoff
    strength = winner.tuned.attempt.strength
    return FinalModel(decider, data.inputs, strength, refit_refused=refit_refused, recut=recut)


def _refitted(winner: TestedCandidate) -> FinalModel | str:
    """Fit the winner afresh on all rows, or say why not. With no refit to try, that is empty."""
    row, plan = winner.recipe.row, winner.recipe.plan
    data = plan.data
    if not data.spec.mitigate.refit or data.ungrouped:
        return ""
    tuner = Tuner.of(plan, data.people, data.spec.mitigate.seed)
    try:
        tuned = tuner.tune(row, winner.tuned.attempt.strength)
        # Other rows may call for another strength, unless the cap on loss set this one.
        is_free = choice.passes(winner) and data.spec.mitigate.max_loss is None
        if row and is_free and tuned.attempt.shortfall > 0:
            tuned = max(tuner.tune(row), tuned, key=partial(_standing, plan))
        decider, _, new = tuner.finish(tuned)
    except FIT_ERRORS as error:
        return failure_reason(error)
    rate = np.average(new.favorable, weights=data.people.weight)
    drift = abs(rate - winner.tuned.tuning.selection_rate)
    if drift > _LARGEST_DRIFT or misses_capacity(plan, decider, new, data.people):
        return "it selected too different a share of people"
    if choice.tier(tuned) > max(choice.tier(winner.tuned), choice.Tier.PASSES):
        return "it did worse in tuning"
    if reversals(plan, tuned, decider, data.people):
        return "it reversed a feature's direction"
    if decider.is_randomized and not winner.decider.is_randomized:
        return "it would draw lots among tied people"
    return FinalModel(decider, data.inputs, tuned.attempt.strength, refitted=True)


def _standing(plan: SearchPlan, tuned: TunedCandidate) -> tuple[bool, float]:
    is_good = tuned.attempt.is_sound and tuned.tuning.passed
    if plan.data.spec.mitigate.seeks_fairest:
        return is_good, -gap_of(tuned.tuning)
    return is_good, choice.worth(tuned, plan)
