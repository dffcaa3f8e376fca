"""Try every eligible mitigator, choose one, and judge it on rows that had no part in that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from fairaudit.decision.engine import decide, metric_row
from fairaudit.decision.tables import MitigatorRow
from fairaudit.estimate.catalog import metric_of
from fairaudit.io.source import Source
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.dataset import Dataset
from fairaudit.models.serving.saved import Model
from fairaudit.models.threads import in_parallel
from fairaudit.results.audit import SCHEMA_VERSION, Rule
from fairaudit.results.mitigation import Evaluation, FrontierPoint, MitigationReport
from fairaudit.search import choice, reporting, swaps
from fairaudit.search.candidates import Progress, Trial, only_tested, try_candidates
from fairaudit.search.evaluation import file_figures, skill
from fairaudit.search.final import JudgedModel, Verdict, audit_held_out, finalise
from fairaudit.search.frontier import frontier, is_no_better_than_chance
from fairaudit.search.holdout import HoldoutEvaluation, Recipe, TestedCandidate
from fairaudit.search.incumbent import with_incumbent
from fairaudit.search.mitigation_data import MitigationData, read_mitigation_data
from fairaudit.search.own_estimator import adapt_to_estimator
from fairaudit.search.planning import eligible_rows, plan_for, refuse_unjudgeable
from fairaudit.search.tuner import SearchPlan, is_useful
from fairaudit.spec.model import Spec

# Candidates to repeat beside the baseline. Repeats never change the choice.
_REPEATED = {"winner": 1, "top": 3, "all": None}
# From this many rows on, splits differ little, and the frontier's intervals say by how much.
_USUAL_SPLITS, _ONE_SPLIT_FROM = 5, 20_000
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
    saves: bool = False,
) -> SearchResult:
    """The whole search: read, tune and test each candidate, choose, judge, and refit."""
    decision = decide(spec)
    rows = eligible_rows(decision, spec)
    refuse_unjudgeable(spec)
    data = with_incumbent(read_mitigation_data(source, spec, audit_data, may_sample=True), source)
    data.file.check_slices()
    plan = adapt_to_estimator(plan_for(data, estimator), source, estimator is None, saves)
    data = plan.data
    trial, served = _search(plan, rows, progress)
    plan, results, order, baseline = trial.plan, trial.results, trial.order, trial.holdout.baseline
    winner, held = order[0], trial.holdout.held
    held_out = data.people.take(held)
    obstacle = None if choice.can_win(winner) else reporting.why_none(order)
    shown = baseline if obstacle else winner
    verdict = audit_held_out(shown, held)
    training = trial.holdout.parts(plan)[0].training
    training_rows = len(training.people)
    notes = [*(notes or []), *data.notes, *trial.notes, *reporting.limit_notes(training, order)]
    del trial, training  # Their copies of the data would stay beside those of the next splits.

    progress("Repeating on other splits, and refitting")
    others = [one.recipe for one in order if one is not baseline]
    repeated = others[: _REPEATED[spec.mitigate.repeat]]
    count = spec.mitigate.repeats or (_USUAL_SPLITS if len(data.people) < _ONE_SPLIT_FROM else 1)
    seeds = [(spec.mitigate.seed + step) % 2**32 for step in range(1, count)]
    tasks: list[Callable[[], Any]] = [lambda: None if obstacle else finalise(winner)]
    tasks += [partial(_repeat, baseline.recipe, repeated, seed) for seed in seeds]
    # Ten more values a row for its groups, label and weight.
    values = len(data.ungrouped or data.people) * (len(data.features) + 10)
    judged, *other_splits = in_parallel(tasks, max(_VALUES_AT_ONCE // values, 1))

    candidates = reporting.leaderboard(results, other_splits)
    strengths = {
        one.recipe.row: one.tuned.attempt.strength
        for one in order
        if one.recipe.row and one.recipe.row.stage == "pre"
    }
    baseline_score = _baseline_score(baseline, data, held)
    points = frontier(order, baseline, None if obstacle else winner, held_out, baseline_score)
    if obstacle:
        whole_file, summary = None, [obstacle, *reporting.ways_forward(order, plan)]
        verdict = _withheld(verdict, obstacle)
    else:
        by_name = {point.name: point for point in points}
        point = by_name[winner.name]
        verdict, objections = _final_verdict(verdict, judged, winner, baseline, held_out, point)
        notes += judged.file.settle_doubts(judged.found, verdict.gate)
        whole_file = file_figures(judged.found.table, judged.gate.passed, spec)
        summary = list(reporting.summary(order, baseline, plan, served))
        if point.loss_within_chance is False:
            summary.insert(1, reporting.real_cost(point, by_name[baseline.name]))
        summary = [*objections, *summary, *reporting.delivery(winner, judged.final, whole_file)]
        if not (verdict.gate.passed or served):
            summary += reporting.ways_forward(order, plan)
        if winner.recipe.row in strengths:
            strengths[winner.recipe.row] = judged.final.strength
    before, after = baseline.decisions.favorable, shown.decisions.favorable
    report = MitigationReport(
        schema_version=SCHEMA_VERSION,
        rows=data.rows,
        notes=notes,
        decision=decision,
        audits=verdict.audits,
        gate=verdict.gate,
        stratified=[],
        trends=[],
        ll144=None,
        provenance=data.provenance,
        training_rows=training_rows,
        held_out_rows=len(held_out),
        features=data.features,
        left_out_features=data.left_out_features,
        candidates=candidates,
        chosen=winner.name if judged else None,
        refitted=bool(judged and judged.final.refitted and not winner.is_given),
        summary=summary,
        capacity=plan.capacity,
        frontier=points,
        swaps=[] if shown is baseline else swaps.swaps(held_out, before, after),
        feature_shifts=swaps.feature_shifts(held_out, data.features, before, after),
        whole_file=whole_file,
    )
    model = judged.final.model(winner.name, verdict.gate.passed) if judged else None
    return SearchResult(report, model, plan, strengths, {one.name: one.seconds for one in order})


def _final_verdict(
    verdict: Verdict,
    judged: JudgedModel,
    winner: TestedCandidate,
    baseline: TestedCandidate,
    held_out: Dataset,
    point: FrontierPoint,
) -> tuple[Verdict, list[str]]:
    """The held-out verdict, overruled by any further objections, and a sentence on each."""
    objections = []
    if verdict.gate.passed and not judged.gate.passed:
        verdict = Verdict(judged.found.audits, judged.gate)
        objections.append(reporting.FAILS_ON_WHOLE_FILE)
    if judged.misses_rate:
        objections.append(reporting.misses_rate_on_whole_file(judged.file.rate, winner.recipe.plan))
        verdict = _withheld(verdict, objections[-1])
    if is_no_better_than_chance(held_out, winner.decisions.score):
        objections.append(reporting.no_better_than_chance(point))
        verdict = _withheld(verdict, objections[-1])
    elif not _stays_useful(winner, baseline, held_out):
        objections.append(reporting.useless_on_held_out(winner, baseline))
        verdict = _withheld(verdict, objections[-1])
    return verdict, objections[::-1]


def _stays_useful(winner: TestedCandidate, baseline: TestedCandidate, held_out: Dataset) -> bool:
    before, after = baseline.decisions.favorable, winner.decisions.favorable
    return is_useful(skill(held_out, after, before), skill(held_out, before, before))


def _baseline_score(baseline: TestedCandidate, data: MitigationData, held: Bools) -> Floats | None:
    """The baseline's held-out scores, or None if it gives only decisions and so has no AUC."""
    if data.incumbent_score is not None:
        return np.asarray(np.nan_to_num(data.incumbent_score[held], nan=-np.inf))
    return None if baseline.is_given and not data.spec.score else baseline.decisions.score


def _withheld(verdict: Verdict, obstacle: str) -> Verdict:
    """Turn a passing verdict into an inconclusive one, since there is no useful model."""
    if verdict.gate.exit_code == 1:
        return verdict
    gate = structs.replace(verdict.gate, passed=False, status="inconclusive", verdict=obstacle)
    return verdict._replace(gate=gate)


def _search(
    plan: SearchPlan, rows: list[MitigatorRow], progress: Progress
) -> tuple[Trial, Rule | None]:
    """Try the candidates. If none meets all the rules, try again for the worldview's alone."""
    trial = try_candidates(plan, rows, progress)
    # Rules on selection rates cannot conflict with each other: parity meets them all.
    on_errors = any(metric_of(rule.name).needs_labels for rule in plan.rules)
    if len(plan.rules) < 2 or not on_errors or plan.data.ungrouped or _winner_passes(trial):
        return trial, None
    row = metric_row(plan.data.spec)
    rule = max(plan.rules, key=lambda rule: rule.name in (row.metric, row.absolute_metric))
    again = try_candidates(replace(plan, rules=[rule]), rows, progress)
    return (again, rule) if _winner_passes(again) else (trial, None)


def _winner_passes(trial: Trial) -> bool:
    winner = trial.order[0]
    return choice.can_win(winner) and choice.tier(winner.tuned) <= choice.Tier.PASSES


def _repeat(baseline: Recipe, recipes: list[Recipe], seed: int) -> dict[str, Evaluation]:
    """Held-out results of these candidates on another split, to show their spread."""
    holdout = HoldoutEvaluation(baseline, seed)
    results = [holdout.baseline, *map(holdout.test, recipes)]
    return {one.name: one.held_out for one in only_tested(results)}
