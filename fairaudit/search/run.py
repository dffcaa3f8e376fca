"""Try every eligible mitigator, choose one, and judge it on rows that had no part in that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fairaudit.audit.run import assess
from fairaudit.decision.engine import decide, individual_rules
from fairaudit.decision.tables import MitigatorRow
from fairaudit.explanation.parts import Parts
from fairaudit.explanation.rules import with_individual_rules
from fairaudit.io.source import Source
from fairaudit.models.serving.saved import Model
from fairaudit.models.threads import in_parallel
from fairaudit.results.audit import SCHEMA_VERSION
from fairaudit.results.mitigation import Evaluation, MitigationReport
from fairaudit.search import choice, leaderboard, summary
from fairaudit.search.final import FinalModel, finalise
from fairaudit.search.holdout import HoldoutEvaluation, TestedCandidate
from fairaudit.search.mitigation_data import read_mitigation_data
from fairaudit.search.planning import eligible_rows, plan_for, refuse_unjudgeable
from fairaudit.search.rounds import Progress, first_holdout, hold, settle_conflict
from fairaudit.search.tuner import SearchPlan
from fairaudit.spec.model import Spec

_REPEATED_CANDIDATES = 3
_VALUES_AT_ONCE = 25_000_000  # Each split in progress holds its own copies of the data.


@dataclass(frozen=True)
class SearchResult:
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
    decision = decide(spec)
    rows = eligible_rows(decision)
    refuse_unjudgeable(spec)
    data = read_mitigation_data(source, spec, audit_data)
    progress("Training the baseline")
    holdout, fallback = first_holdout(plan_for(data, estimator))
    entries = hold(holdout, rows, progress)
    holdout, entries, served = settle_conflict(holdout, entries, rows, progress)
    plan, finished = holdout.tuner.plan, [e for e in entries if isinstance(e, TestedCandidate)]
    order = choice.ranked([entry.trial for entry in finished], data)
    by_name = {entry.trial.name: entry for entry in finished}
    winner = by_name[order[0].name]
    held_out = holdout.held_out.people
    audits, gate = assess(held_out.count_table(winner.decisions.favorable), spec)
    if individual_rules(spec):
        gate = with_individual_rules(gate, Parts(holdout.context(winner)))
    training_rows = len(holdout.tuner.training.people)
    del holdout  # Its copies of the data would stay beside those of the next splits.

    progress("Repeating on other splits, and refitting")
    repeated = [trial.row for trial in order if trial.row]
    if spec.mitigate.repeat == "top":
        repeated = repeated[:_REPEATED_CANDIDATES]
    seeds = [(spec.mitigate.seed + step) % 2**32 for step in range(1, spec.mitigate.repeats)]
    tasks: list[Callable[[], Any]] = [partial(_repeat, plan, seed, repeated) for seed in seeds]
    tasks.append(partial(finalise, plan, winner))
    values = len(data.ungrouped or data.people) * (len(data.features) + 10)
    *others, final = in_parallel(tasks, max(_VALUES_AT_ONCE // values, 1))
    assert isinstance(final, FinalModel)

    candidates = leaderboard.candidates(entries, others, data)
    chosen = None if winner.trial.attempt.near_constant else winner.trial.name
    report = MitigationReport(
        schema_version=SCHEMA_VERSION,
        rows=data.rows,
        notes=[*(notes or []), *data.notes, *fallback],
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
        candidates=candidates,
        chosen=chosen,
        refitted=final.refitted,
        summary=list(summary.sentences(candidates, winner, data, final, served)),
    )
    return SearchResult(
        report=report,
        model=final.model(winner.trial.name, gate.passed) if chosen else None,
        plan=plan,
        strengths={
            trial.row: final.strength if trial is winner.trial else trial.attempt.strength
            for trial in order
            if trial.row and trial.row.stage == "pre"
        },
        seconds={name: entry.seconds for name, entry in by_name.items()},
    )


def _repeat(plan: SearchPlan, seed: int, rows: list[MitigatorRow]) -> dict[str, Evaluation]:
    holdout = HoldoutEvaluation(plan, seed)
    entries = [holdout.baseline, *map(holdout.enter, rows)]
    return {
        entry.trial.name: entry.held_out for entry in entries if isinstance(entry, TestedCandidate)
    }
