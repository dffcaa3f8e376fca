"""Try every eligible mitigator, choose one, and judge it on rows that had no part in that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fairaudit.audit.yes_no import assess
from fairaudit.decision.engine import decide, metric_row
from fairaudit.decision.tables import MitigatorRow
from fairaudit.explanation.parts import Parts
from fairaudit.explanation.rules import individual_checks
from fairaudit.io.source import Source
from fairaudit.models.serving.saved import Model
from fairaudit.models.threads import in_parallel
from fairaudit.results.audit import SCHEMA_VERSION, Rule
from fairaudit.results.mitigation import Evaluation, MitigationReport
from fairaudit.search import choice, reporting
from fairaudit.search.final import FinalModel, finalise
from fairaudit.search.holdout import HoldoutEvaluation, SkippedCandidate, TestedCandidate
from fairaudit.search.mitigation_data import read_mitigation_data
from fairaudit.search.planning import eligible_rows, plan_for, refuse_unjudgeable
from fairaudit.search.tuner import SearchPlan
from fairaudit.spec.model import Spec
from fairaudit.wording import percent

Progress = Callable[[str], None]
Results = list[TestedCandidate | SkippedCandidate]  # The baseline first.

_REPEATED_CANDIDATES = 3  # Under `repeat: top`. Repeats never change the choice.
_VALUES_AT_ONCE = 25_000_000  # Each split in progress holds its own copies of the data.


@dataclass(frozen=True)
class SearchResult:
    """The report and the model, with what writing the pre-processed data needs."""

    report: MitigationReport
    model: Model | None
    plan: SearchPlan
    strengths: dict[MitigatorRow, float]  # Of the pre-processors that ran.
    seconds: dict[str, float]  # Kept out of the report, whose bytes depend on the seed alone.


def mitigate_source(
    source: Source,
    spec: Spec,
    audit_data: Path | None = None,
    estimator: Any = None,
    notes: list[str] | None = None,
    progress: Progress = lambda _: None,
) -> SearchResult:
    """The whole search: read, tune and test each candidate, choose, judge, and refit."""
    decision = decide(spec)
    rows = eligible_rows(decision, spec)
    refuse_unjudgeable(spec)
    data = read_mitigation_data(source, spec, audit_data)
    progress("Training the baseline")
    holdout, capacity_notes = _first_holdout(plan_for(data, estimator))
    results = _test_all(holdout, rows, progress)
    holdout, results, served = _settle_conflict(holdout, results, rows, progress)
    plan, finished = holdout.tuner.plan, _tested(results)
    order = choice.ranked([tested.tuned for tested in finished], data)
    by_name = {tested.tuned.name: tested for tested in finished}
    winner = by_name[order[0].name]
    held_out = holdout.held_out.people
    individual = individual_checks(Parts(holdout.context(winner)))
    audits, gate = assess(held_out.count_table(winner.decisions.favorable), spec, individual)
    training_rows = len(holdout.tuner.training.people)
    limits = list(reporting.limit_notes(holdout.tuner.training, finished))
    del holdout  # Its copies of the data would stay beside those of the next splits.

    progress("Repeating on other splits, and refitting")
    repeated = [tuned.row for tuned in order if tuned.row]
    if spec.mitigate.repeat != "all":
        repeated = repeated[:_REPEATED_CANDIDATES]
    seeds = [(spec.mitigate.seed + step) % 2**32 for step in range(1, spec.mitigate.repeats)]
    tasks: list[Callable[[], Any]] = [partial(_repeat, plan, seed, repeated) for seed in seeds]
    tasks.append(partial(finalise, plan, winner))
    # Ten more values a row for its groups, label and weight.
    values = len(data.ungrouped or data.people) * (len(data.features) + 10)
    *others, final = in_parallel(tasks, max(_VALUES_AT_ONCE // values, 1))
    assert isinstance(final, FinalModel)

    candidates = reporting.leaderboard(results, others, data)
    chosen = None if winner.tuned.attempt.near_constant else winner.tuned.name
    report = MitigationReport(
        schema_version=SCHEMA_VERSION,
        rows=data.rows,
        notes=[*(notes or []), *data.notes, *capacity_notes, *limits],
        decision=decision,
        audits=audits,
        gate=gate,
        stratified=[],
        trends=[],
        ll144=None,
        provenance=data.provenance,
        training_rows=training_rows,
        held_out_rows=len(held_out),
        features=data.features,
        left_out_features=data.left_out_features,
        candidates=candidates,
        chosen=chosen,
        refitted=final.refitted,
        summary=list(reporting.summary(candidates, winner, data, final, served)),
    )
    return SearchResult(
        report=report,
        model=final.model(winner.tuned.name, gate.passed) if chosen else None,
        plan=plan,
        strengths={
            tuned.row: final.strength if tuned is winner.tuned else tuned.attempt.strength
            for tuned in order
            if tuned.row and tuned.row.stage == "pre"
        },
        seconds={name: tested.seconds for name, tested in by_name.items()},
    )


def _first_holdout(plan: SearchPlan) -> tuple[HoldoutEvaluation, list[str]]:
    """The split that decides, with a note if a near-constant baseline called for a capacity."""
    data, holdout = plan.data, _with_baseline(plan)
    has_cutoff = plan.capacity or data.spec.keeps_existing_model
    if has_cutoff or not holdout.baseline.tuned.attempt.near_constant:
        return holdout, []
    rate = float(np.average(data.people.label, weights=data.people.weight))
    note = (
        "At a threshold of 0.5 the baseline gives nearly everyone the same decision, so every "
        f"model selects {percent(rate)}, as the labels do. mitigate.capacity sets another share."
    )
    return _with_baseline(replace(plan, capacity=rate)), [note]


def _with_baseline(plan: SearchPlan) -> HoldoutEvaluation:
    holdout = HoldoutEvaluation(plan, plan.data.spec.mitigate.seed)
    in_parallel([lambda: holdout.baseline])  # For its limit on threads, which fixes the rounding.
    return holdout


def _test_all(holdout: HoldoutEvaluation, rows: list[MitigatorRow], progress: Progress) -> Results:
    def test(row: MitigatorRow) -> TestedCandidate | SkippedCandidate:
        progress(f"Trying {row.name} ({rows.index(row) + 1} of {len(rows)})")
        return holdout.test(row)

    return [holdout.baseline, *in_parallel(partial(test, row) for row in rows)]


def _settle_conflict(
    holdout: HoldoutEvaluation, results: Results, rows: list[MitigatorRow], progress: Progress
) -> tuple[HoldoutEvaluation, Results, Rule | None]:
    """Where no candidate meets all the rules, search again for the worldview's rule alone."""
    plan = holdout.tuner.plan
    if len(plan.rules) < 2 or plan.data.ungrouped or _any_passes(results):
        return holdout, results, None
    row = metric_row(plan.data.spec)
    rule = max(plan.rules, key=lambda rule: rule.name in (row.metric, row.absolute_metric))
    narrower = _with_baseline(replace(plan, rules=[rule]))
    again = _test_all(narrower, rows, progress)
    return (narrower, again, rule) if _any_passes(again) else (holdout, results, None)


def _any_passes(results: Results) -> bool:
    return any(choice.tier(one.tuned) <= choice.Tier.PASSES for one in _tested(results))


def _tested(results: Results) -> list[TestedCandidate]:
    return [one for one in results if isinstance(one, TestedCandidate)]


def _repeat(plan: SearchPlan, seed: int, rows: list[MitigatorRow]) -> dict[str, Evaluation]:
    """Held-out results of these candidates on another split, to show their spread."""
    holdout = HoldoutEvaluation(plan, seed)
    results: Results = [holdout.baseline, *map(holdout.test, rows)]
    return {one.tuned.name: one.held_out for one in _tested(results)}
