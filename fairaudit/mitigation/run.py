"""Try every eligible mitigator, choose one, and judge it on rows that had no part in that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fairaudit.data.source import Source
from fairaudit.decision.engine import decide, gate_rules, individual_rules, metric_row
from fairaudit.decision.tables import TABLE_10_2, MitigatorRow
from fairaudit.errors import InputError
from fairaudit.explanation.parts import Parts
from fairaudit.explanation.rules import with_individual_rules
from fairaudit.measurement import assess
from fairaudit.metrics.catalog import metric_of
from fairaudit.mitigation import choice, leaderboard, summary
from fairaudit.mitigation.contest import HELD_OUT_SHARE, Contest, Entry, Withdrawal
from fairaudit.mitigation.final import Final, finalise
from fairaudit.mitigation.model.saved import Model
from fairaudit.mitigation.start import Start, read_start
from fairaudit.mitigation.study import Plan
from fairaudit.modelling.learners import Learner
from fairaudit.modelling.threads import in_parallel
from fairaudit.result.audit import SCHEMA_VERSION, Decision, Rule
from fairaudit.result.mitigation import Figures, MitigationReport
from fairaudit.spec.model import Spec
from fairaudit.wording import percent

_REPEATED_CANDIDATES = 3

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Outcome:
    report: MitigationReport
    model: Model | None
    plan: Plan
    strengths: dict[MitigatorRow, float]  # Of the pre-processors that ran.
    seconds: dict[str, float]  # Kept out of the report, whose bytes depend on the seed alone.


def mitigate_source(
    source: Source,
    spec: Spec,
    audit_data: Path | None = None,
    estimator: Any = None,
    notes: list[str] | None = None,
    progress: Progress = lambda _: None,
) -> Outcome:
    decision = decide(spec)
    rows = _eligible(decision)
    _refuse_unjudgeable(spec)
    start = read_start(source, spec, audit_data)
    progress("Training the baseline")
    contest, fallback = _first_contest(start, estimator)
    entries = _hold(contest, rows, progress)
    contest, entries, served = _settle_conflict(contest, entries, rows, progress)
    plan, finished = contest.study.plan, [e for e in entries if isinstance(e, Entry)]
    order = choice.ranked([entry.trial for entry in finished], start)
    by_name = {entry.trial.name: entry for entry in finished}
    winner = by_name[order[0].name]

    progress("Repeating on other splits, and refitting")
    repeated = [trial.row for trial in order if trial.row]
    if spec.mitigate.repeat == "top":
        repeated = repeated[:_REPEATED_CANDIDATES]
    seeds = [(spec.mitigate.seed + step) % 2**32 for step in range(1, spec.mitigate.repeats)]
    tasks: list[Callable[[], Any]] = [partial(_repeat, plan, seed, repeated) for seed in seeds]
    tasks.append(partial(finalise, plan, winner))
    *others, final = in_parallel(tasks)
    assert isinstance(final, Final)

    held_out = contest.held_out.people
    audits, gate = assess(held_out.count_table(winner.decisions.favorable), spec)
    if individual_rules(spec):
        gate = with_individual_rules(gate, Parts(contest.subject(winner)))
    candidates = leaderboard.candidates(entries, others, start)
    chosen = None if winner.trial.attempt.near_constant else winner.trial.name
    report = MitigationReport(
        schema_version=SCHEMA_VERSION,
        rows=start.rows,
        notes=[*(notes or []), *start.notes, *fallback],
        decision=decision,
        audits=audits,
        gate=gate,
        stratified=[],
        trends=[],
        ll144=None,
        provenance=start.provenance,
        training_rows=len(contest.study.training.people),
        held_out_rows=len(held_out),
        features=start.features,
        candidates=candidates,
        chosen=chosen,
        refitted=final.refitted,
        summary=list(summary.sentences(candidates, winner, start, final, served)),
    )
    return Outcome(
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


def _eligible(decision: Decision) -> list[MitigatorRow]:
    pairs = list(zip(TABLE_10_2, decision.mitigators, strict=True))
    if rows := [row for row, choice in pairs if choice.eligible]:
        return rows
    asked = [c for _, c in pairs if "mitigate.methods" not in c.reason]
    nearest = next((c for c in asked if c.name == "guarded_threshold"), asked[-1])
    raise InputError(
        f"No mitigator is eligible. For {nearest.name}: {nearest.reason} `fairaudit advise` gives "
        "the reason for each."
    )


def _refuse_unjudgeable(spec: Spec) -> None:
    for rule in gate_rules(spec):
        if metric_of(rule.name).needs_labels and not spec.label:
            raise InputError(f"The rule {rule.name} needs true outcomes. Name them with label.")


def _first_contest(start: Start, estimator: Any) -> tuple[Contest, list[str]]:
    spec, options = start.spec, start.spec.mitigate
    capacity = options.capacity or _capacity_of_score(start)
    plan = Plan(
        start=start,
        learner=Learner.named(options.model, options.seed)
        if estimator is None
        else Learner.around(estimator, options.seed),
        rules=gate_rules(spec),
        capacity=capacity,
        audit_size=options.audit_size or round(HELD_OUT_SHARE * len(start.people)),
    )
    contest = _prepared(plan)
    if capacity or spec.keeps_existing_model or not contest.baseline.trial.attempt.near_constant:
        return contest, []
    rate = float(np.average(start.people.label, weights=start.people.weight))
    note = (
        "At a threshold of 0.5 the baseline gives nearly everyone the same decision, so every "
        f"model selects {percent(rate)}, as the labels do. mitigate.capacity sets another share."
    )
    return _prepared(replace(plan, capacity=rate)), [note]


def _capacity_of_score(start: Start) -> float | None:
    score, people = start.spec.score, start.people
    if not (score and score.by_rank):
        return None
    share = (score.top or 0.5) if score.higher_is_favorable else 1 - (score.top or 0.5)
    if not start.spec.keeps_existing_model:
        return share
    return share * float(np.average(~np.isnan(people.score), weights=people.weight))


def _prepared(plan: Plan) -> Contest:
    contest = Contest(plan, plan.start.spec.mitigate.seed)
    in_parallel([lambda: contest.baseline])
    return contest


def _hold(
    contest: Contest, rows: list[MitigatorRow], progress: Progress
) -> list[Entry | Withdrawal]:
    def enter(row: MitigatorRow) -> Entry | Withdrawal:
        progress(f"Trying {row.name} ({rows.index(row) + 1} of {len(rows)})")
        return contest.enter(row)

    return [contest.baseline, *in_parallel(partial(enter, row) for row in rows)]


def _settle_conflict(
    contest: Contest,
    entries: list[Entry | Withdrawal],
    rows: list[MitigatorRow],
    progress: Progress,
) -> tuple[Contest, list[Entry | Withdrawal], Rule | None]:
    """Where no candidate meets all the rules, serve the worldview's own if that can be met."""

    def any_passes(entries: list[Entry | Withdrawal]) -> bool:
        return any(isinstance(entry, Entry) and choice.tier(entry.trial) < 2 for entry in entries)

    plan = contest.study.plan
    if len(plan.rules) < 2 or plan.start.ungrouped or any_passes(entries):
        return contest, entries, None
    row = metric_row(plan.start.spec)
    rule = max(plan.rules, key=lambda rule: rule.name in (row.metric, row.absolute_metric))
    narrower = _prepared(replace(plan, rules=[rule]))
    again = _hold(narrower, rows, progress)
    return (narrower, again, rule) if any_passes(again) else (contest, entries, None)


def _repeat(plan: Plan, seed: int, rows: list[MitigatorRow]) -> dict[str, Figures]:
    contest = Contest(plan, seed)
    entries = [contest.baseline, *map(contest.enter, rows)]
    return {entry.trial.name: entry.held_out for entry in entries if isinstance(entry, Entry)}
