"""From a spec to what is tried, and under what terms."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairaudit.decision.engine import gate_rules
from fairaudit.decision.tables import TABLE_10_2, MitigatorRow
from fairaudit.errors import InputError
from fairaudit.estimate.catalog import SCORE_METRICS, metric_of
from fairaudit.models.dataset import Dataset
from fairaudit.models.learners import Learner
from fairaudit.results.audit import Decision
from fairaudit.search.directions import directions, stated_directions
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
        if rule.name in (*SCORE_METRICS, "equalized_odds_ratio"):
            raise InputError(
                f"mitigate cannot aim at {rule.name}. Give it a rule on rates, such as "
                "true_positive_rate_difference, and judge the result by this one with measure."
            )
        if metric_of(rule.name).needs_labels and not spec.label:
            raise InputError(f"The rule {rule.name} needs true outcomes. Name them with label.")
    if not spec.label and (
        spec.mitigate.max_loss is not None or spec.mitigate.objective != "accuracy"
    ):
        raise InputError("max_loss and objective need true outcomes. Name them with label.")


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
        directions=tuple(stated_directions(data.people, data.features, data.spec)),
        audit_size=options.audit_size or round(HELD_OUT_SHARE * len(data.people)),
    )


def fallback_capacity(plan: SearchPlan, baseline: TunedCandidate, people: Dataset) -> float | None:
    """The share to select, where a trained baseline's threshold of 0.5 will not do."""
    if plan.capacity or not plan.data.trains_baseline:
        return None
    options, labels = plan.data.spec.mitigate, plan.data.people
    usual = float(np.average(labels.label, weights=labels.weight))
    if options.capacity == "free" and options.objective == "balanced_accuracy":
        # That is highest when the threshold is the labels' own rate.
        above = float(np.average(baseline.attempt.score > usual, weights=people.weight))
        return above if 0 < above < 1 else usual
    return usual if baseline.attempt.near_constant else None


def held_to(plan: SearchPlan, baseline: TunedCandidate, people: Dataset, rate: float) -> SearchPlan:
    """With the terms that the baseline sets on these rows: its rate, skill, AUC and directions."""
    data, options, decisions = plan.data, plan.data.spec.mitigate, baseline.attempt.decisions
    if not plan.capacity and options.capacity != "free" and 0 < rate < 1:
        plan = replace(plan, capacity=rate)
    kept = directions(people, data.model_features, decisions.favorable, data.spec)
    # A constraint changes the learner, which the spec may forbid.
    may_change = "in" in options.intervene and not data.spec.keeps_existing_model
    own = plan.learner.signs
    kept = [one for one in kept if one.is_stated or own.get(one.feature, one.sign) == one.sign]
    signs = {d.feature: d.sign for d in kept if d.holds_alone and (may_change or d.is_stated)}
    return replace(
        plan,
        learner=plan.learner._replace(signs={**own, **signs}),
        baseline_skill=skill(people, decisions.favorable, decisions.favorable),
        baseline_auc=baseline.tuning.auc,
        directions=tuple(kept),
    )


def _stated_capacity(data: MitigationData) -> float | None:
    """The share of people that the spec says to select. Otherwise the baseline will set it."""
    capacity, score = data.spec.mitigate.capacity, data.spec.score
    if capacity:
        return None if capacity == "free" else capacity
    return selected_share(score) if data.ungrouped and score and score.by_rank else None
