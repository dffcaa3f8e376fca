"""Holds the contest that decides, again if its terms turn out not to suit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fairaudit.decision.engine import metric_row
from fairaudit.decision.tables import MitigatorRow
from fairaudit.models.threads import in_parallel
from fairaudit.results.audit import Rule
from fairaudit.search import choice
from fairaudit.search.holdout import HoldoutEvaluation, SkippedCandidate, TestedCandidate
from fairaudit.search.tuner import SearchPlan
from fairaudit.wording import percent

Progress = Callable[[str], None]


def first_holdout(plan: SearchPlan) -> tuple[HoldoutEvaluation, list[str]]:
    """With a note, if the plan had to be given a capacity."""
    data, holdout = plan.data, _prepared(plan)
    if (
        plan.capacity
        or data.spec.keeps_existing_model
        or not holdout.baseline.trial.attempt.near_constant
    ):
        return holdout, []
    rate = float(np.average(data.people.label, weights=data.people.weight))
    note = (
        "At a threshold of 0.5 the baseline gives nearly everyone the same decision, so every "
        f"model selects {percent(rate)}, as the labels do. mitigate.capacity sets another share."
    )
    return _prepared(replace(plan, capacity=rate)), [note]


def _prepared(plan: SearchPlan) -> HoldoutEvaluation:
    holdout = HoldoutEvaluation(plan, plan.data.spec.mitigate.seed)
    in_parallel([lambda: holdout.baseline])
    return holdout


def hold(
    holdout: HoldoutEvaluation, rows: list[MitigatorRow], progress: Progress
) -> list[TestedCandidate | SkippedCandidate]:
    def enter(row: MitigatorRow) -> TestedCandidate | SkippedCandidate:
        progress(f"Trying {row.name} ({rows.index(row) + 1} of {len(rows)})")
        return holdout.enter(row)

    return [holdout.baseline, *in_parallel(partial(enter, row) for row in rows)]


def settle_conflict(
    holdout: HoldoutEvaluation,
    entries: list[TestedCandidate | SkippedCandidate],
    rows: list[MitigatorRow],
    progress: Progress,
) -> tuple[HoldoutEvaluation, list[TestedCandidate | SkippedCandidate], Rule | None]:
    """Where no candidate meets all the rules, serve the worldview's own if that can be met."""

    def any_passes(entries: list[TestedCandidate | SkippedCandidate]) -> bool:
        return any(
            isinstance(entry, TestedCandidate) and choice.tier(entry.trial) < 2 for entry in entries
        )

    plan = holdout.tuner.plan
    if len(plan.rules) < 2 or plan.data.ungrouped or any_passes(entries):
        return holdout, entries, None
    row = metric_row(plan.data.spec)
    rule = max(plan.rules, key=lambda rule: rule.name in (row.metric, row.absolute_metric))
    narrower = _prepared(replace(plan, rules=[rule]))
    again = hold(narrower, rows, progress)
    return (narrower, again, rule) if any_passes(again) else (holdout, entries, None)
