"""One named mitigator, tuned and fitted on all the rows. Judging it is left to the caller."""

from dataclasses import replace
from typing import Any, NamedTuple

from fairaudit.decision.engine import decide
from fairaudit.errors import InputError
from fairaudit.io.source import Source
from fairaudit.models.serving.saved import Model
from fairaudit.search import choice
from fairaudit.search.final import FinalModel
from fairaudit.search.holdout import FIT_ERRORS, failure_reason, reversals
from fairaudit.search.mitigation_data import MitigationData, read_mitigation_data
from fairaudit.search.own_estimator import adapt_to_estimator
from fairaudit.search.planning import eligible_rows, fallback_capacity, held_to, plan_for
from fairaudit.search.tuner import TunedCandidate, Tuner
from fairaudit.spec.model import Spec


class SingleFit(NamedTuple):
    model: Model  # Its `passed` says how it fared in cross-validation.
    tuned: TunedCandidate
    data: MitigationData
    reverses: list[str]


def fit_single(source: Source, spec: Spec, estimator: Any) -> SingleFit:
    """The mitigator in `mitigate.methods`, or the plain model if that passes with a margin."""
    [row] = eligible_rows(decide(spec), spec)
    plan = plan_for(read_mitigation_data(source, spec, None), estimator)
    plan = adapt_to_estimator(plan, source, estimator is None, saves=False)
    people, seed = plan.data.people, spec.mitigate.seed
    tuner = Tuner.of(plan, people, seed)
    try:
        tuned = tuner.tune(None)
        if capacity := fallback_capacity(plan, tuned, people):
            plan = replace(plan, capacity=capacity)
            tuner = Tuner.of(plan, people, seed)
            tuned = tuner.tune(None)
        decider = tuner.finish(tuned).decider if plan.directions else None
        is_kept = not (decider and reversals(plan, tuned, decider, people))
        held = held_to(plan, tuned, people, tuned.tuning.selection_rate)
        tuner.adopt(held)
        if choice.tier(tuned) != choice.Tier.WITH_MARGIN or not is_kept:
            if held.learner.signs != plan.learner.signs:
                tuner = Tuner.of(held, people, seed)
            tuned = tuner.tune(row)
        decider = tuner.finish(tuned).decider
    except InputError:
        raise
    except FIT_ERRORS as error:
        raise InputError(f"{row.name} could not be fitted: {failure_reason(error)}.") from error
    final = FinalModel(decider, plan.data.inputs, tuned.attempt.strength)
    reverses = reversals(held, tuned, decider, people) if tuned.row else []
    passed = choice.tier(tuned) <= choice.Tier.PASSES and not reverses
    model = final.model(row.name if tuned.row else "baseline", passed)
    return SingleFit(model, tuned, plan.data, reverses)
