"""From a spec to what is tried, and under what terms."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairaudit.decision.engine import gate_rules
from fairaudit.decision.tables import TABLE_10_2, MitigatorRow
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import metric_of
from fairaudit.models.dataset import Dataset
from fairaudit.models.learners import Learner
from fairaudit.results.audit import Decision
from fairaudit.search.evaluation import skill
from fairaudit.search.holdout import HELD_OUT_SHARE
from fairaudit.search.incumbent import selected_share
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.search.tuner import SearchPlan, TunedCandidate
from fairaudit.spec.model import Spec


def eligible_rows(decision: Decision, spec: Spec) -> list[MitigatorRow]:
    """The mitigators to try, in the table's order. With none, the error gives one reason."""
    pairs = list(zip(TABLE_10_2, decision.mitigators, strict=True))
    if rows := [row for row, choice in pairs if choice.eligible]:
        return rows
    named = spec.mitigate.methods
    asked = [choice for _, choice in pairs if not named or choice.name in named]
    # Ours asks the least of the data, so its obstacle is the likeliest one to remove.
    nearest = next((c for c in asked if c.name == "guarded_threshold"), asked[-1])
    raise InputError(
        f"No mitigator is eligible. For {nearest.name}: {nearest.reason} `fairaudit advise` gives "
        "the reason for each."
    )


def refuse_unjudgeable(spec: Spec) -> None:
    """Stop before any training if a rule needs labels that the spec does not name."""
    for rule in gate_rules(spec):
        if metric_of(rule.name).needs_labels and not spec.label:
            raise InputError(f"The rule {rule.name} needs true outcomes. Name them with label.")


def plan_for(data: MitigationData, estimator: Any) -> SearchPlan:
    """The learner, rules and capacity. `estimator` is the user's own classifier, or None."""
    options = data.spec.mitigate
    if estimator is None:
        learner = Learner.named(options.model or "logistic", options.seed, options.params)
    else:
        learner = Learner.of_user(estimator, options.seed)
    return SearchPlan(
        data=data,
        learner=learner,
        rules=gate_rules(data.spec),
        capacity=_stated_capacity(data),
        is_users_estimator=estimator is not None,
        audit_size=options.audit_size or round(HELD_OUT_SHARE * len(data.people)),
    )


def fallback_capacity(plan: SearchPlan, baseline: TunedCandidate) -> float | None:
    """The labels' own rate, where a trained baseline decides alike for nearly everyone."""
    data = plan.data
    if plan.capacity or not data.trains_baseline or not baseline.attempt.near_constant:
        return None
    return float(np.average(data.people.label, weights=data.people.weight))


def held_to(plan: SearchPlan, baseline: TunedCandidate, people: Dataset, rate: float) -> SearchPlan:
    """Set the plan's capacity to the baseline's rate, and record its skill on these rows."""
    if not plan.capacity and plan.data.spec.mitigate.capacity != "free" and 0 < rate < 1:
        plan = replace(plan, capacity=rate)
    favorable = baseline.attempt.decisions.favorable
    return replace(plan, baseline_skill=skill(people, favorable, favorable))


def _stated_capacity(data: MitigationData) -> float | None:
    """The share of people that the spec says to select. Otherwise the baseline will set it."""
    capacity, score = data.spec.mitigate.capacity, data.spec.score
    if capacity:
        return None if capacity == "free" else capacity
    return selected_share(score) if data.ungrouped and score and score.by_rank else None
