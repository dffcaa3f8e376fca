"""Try every eligible mitigator, choose one, and judge it on rows that had no part in that."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from fairaudit.decision.engine import decide, metric_row
from fairaudit.decision.tables import MitigatorRow
from fairaudit.io.source import Source
from fairaudit.models.dataset import Dataset
from fairaudit.models.serving.saved import Model
from fairaudit.models.threads import in_parallel
from fairaudit.results.audit import SCHEMA_VERSION
from fairaudit.results.mitigation import Evaluation, FrontierPoint, MitigationReport
from fairaudit.search import choice, reporting, swaps
from fairaudit.search.candidates import (
    Progress,
    Trial,
    baseline_score,
    named,
    only_tested,
    try_candidates,
)
from fairaudit.search.directions import shown_name
from fairaudit.search.effects import feature_effects
from fairaudit.search.evaluation import file_figures, skill
from fairaudit.search.final import JudgedModel, Verdict, audit_held_out, finalise
from fairaudit.search.frontier import (
    binding_gaps,
    frontier,
    is_no_better_than_chance,
    rule_choice,
)
from fairaudit.search.holdout import HoldoutEvaluation, Recipe, TestedCandidate
from fairaudit.search.incumbent import with_incumbent
from fairaudit.search.mitigation_data import read_mitigation_data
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
    trial = try_candidates(plan, rows, progress)
    progress("Refitting, and judging on the whole file")
    order, judged = _chosen(trial)
    results, plan, baseline = named(trial, order), trial.plan, trial.holdout.baseline
    winner, held = order[0], trial.holdout.held
    held_out = data.people.take(held)
    shown = winner if judged else baseline
    verdict = audit_held_out(shown, held)
    training = trial.holdout.parts(plan)[0].training
    training_rows = len(training.people)
    limits = reporting.limit_notes(training, only_tested(results))
    notes = [*(notes or []), *data.notes, *trial.notes, *limits]
    for_all = choice.closest(order, plan)
    by_rule = [rule_choice(c, held_out) for c in [*trial.by_rule, for_all] if c and trial.by_rule]
    binding = binding_gaps(for_all, data.people.take(~held))
    served = next(filter(_serves_the_worldview, trial.by_rule), None)
    del trial, training  # Their copies of the data would stay beside those of the next splits.

    progress("Repeating on other splits")
    others = [one.recipe for one in order if one is not baseline and one in results]
    repeated = others[: _REPEATED[spec.mitigate.repeat]]
    count = spec.mitigate.repeats or (_USUAL_SPLITS if len(data.people) < _ONE_SPLIT_FROM else 1)
    seeds = [(spec.mitigate.seed + step) % 2**32 for step in range(1, count)]
    # Ten more values a row for its groups, label and weight.
    values = len(data.ungrouped or data.people) * (len(data.features) + 10)
    tasks = [partial(_repeat, baseline.recipe, repeated, seed) for seed in seeds]
    other_splits = in_parallel(tasks, max(_VALUES_AT_ONCE // values, 1))

    strengths = {
        one.recipe.row: one.tuned.attempt.strength
        for one in reversed(order)
        if one in results and one.recipe.row and one.recipe.row.stage == "pre"
    }
    score = baseline_score(baseline, data, held, baseline.decisions)
    points = frontier(order, only_tested(results), judged and winner, held_out, score)
    if judged:
        by_name = {point.name: point for point in points}
        point = by_name[winner.name]
        verdict, objections = _final_verdict(verdict, judged, winner, baseline, held_out, point)
        notes += judged.file.settle_doubts(judged.found, verdict.gate)
        whole_file = file_figures(judged.found.table, judged.gate.passed, spec)
        summary = list(reporting.summary(order, baseline, plan, verdict.gate.passed))
        if point.loss_within_chance is False:
            summary.insert(1, reporting.real_cost(point, by_name[baseline.name]))
        summary += reporting.turned_features(plan)
        figures = whole_file if verdict.gate.passed else None
        summary = [*objections, *summary, *reporting.delivery(winner, judged.final, figures)]
        if served and not verdict.gate.passed:
            summary.append(reporting.how_to_accept(served))
        elif not verdict.gate.passed:
            summary += [*reporting.what_binds(binding), *reporting.ways_forward(order, plan)]
        if winner.recipe.row in strengths:
            strengths[winner.recipe.row] = judged.final.strength
    else:
        obstacle = reporting.why_none(order)
        whole_file, summary = None, [obstacle]
        verdict = _withheld(verdict, obstacle)
    before, after = baseline.decisions.favorable, shown.decisions.favorable
    ways = {shown_name(one.feature): one.way for one in plan.directions}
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
        candidates=reporting.leaderboard(results, other_splits),
        chosen=winner.name if judged else None,
        refitted=bool(judged and judged.final.refitted and not winner.is_given),
        summary=summary,
        capacity=plan.capacity,
        frontier=points,
        swaps=[] if shown is baseline else swaps.swaps(held_out, before, after),
        feature_shifts=swaps.feature_shifts(held_out, data.features, before, after),
        whole_file=whole_file,
        directions=ways,
        feature_effects=feature_effects(held_out, data, ways, before, after),
        by_rule=by_rule,
        binding=binding,
    )
    model = judged.final.model(winner.name, verdict.gate.passed) if judged else None
    return SearchResult(report, model, plan, strengths, {one.name: one.seconds for one in order})


def _chosen(trial: Trial) -> tuple[list[TestedCandidate], JudgedModel | None]:
    """Every model with the winner first, and the winner as it is delivered.

    A loss beyond the cap is only worth a pass. The tuning rows alone say which model is next.
    """
    baseline = trial.holdout.baseline
    order = choice.ranked([*only_tested(trial.results), *trial.swept], baseline)
    if not choice.can_win(order[0]):
        return order, None
    cheap = next((one for one in order if choice.can_win(one) and choice.is_affordable(one)), None)
    if not choice.passes(order[0]) or not choice.is_affordable(order[0]):
        serving = filter(_serves_the_worldview, trial.by_rule)
        cheap = next(filter(choice.is_affordable, serving), cheap)
    winner = order[0] if choice.passes(order[0]) else cheap or order[0]
    [judged] = in_parallel([partial(finalise, winner)])
    if cheap and not choice.is_affordable(winner) and _is_refuted(winner, judged, trial):
        [judged] = in_parallel([partial(finalise, winner := cheap)])
    return [winner, *(one for one in order if one is not winner)], judged


def _serves_the_worldview(one: TestedCandidate) -> bool:
    """Whether it meets the worldview's own rule in tuning."""
    row = metric_row(one.recipe.plan.data.spec)
    is_its_rule = one.recipe.plan.rules[0].name in (row.metric, row.absolute_metric)
    return is_its_rule and choice.passes(one)


def _is_refuted(winner: TestedCandidate, judged: JudgedModel, trial: Trial) -> bool:
    """Whether it misses on the whole file, and there or on the held-out rows beyond chance."""
    statuses = audit_held_out(winner, trial.holdout.held).gate.status, judged.gate.status
    return not judged.gate.passed and "failed" in statuses


def _final_verdict(
    verdict: Verdict,
    judged: JudgedModel,
    winner: TestedCandidate,
    baseline: TestedCandidate,
    held_out: Dataset,
    point: FrontierPoint,
) -> tuple[Verdict, list[str]]:
    """The held-out verdict, overruled by any further objections, and a sentence on each."""
    objections = [reporting.POOLED] if verdict.is_pooled and judged.gate.passed else []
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


def _withheld(verdict: Verdict, obstacle: str) -> Verdict:
    """Turn a passing verdict into an inconclusive one, since there is no useful model."""
    if verdict.gate.exit_code == 1:
        return verdict
    gate = structs.replace(verdict.gate, passed=False, status="inconclusive", verdict=obstacle)
    return verdict._replace(gate=gate)


def _repeat(baseline: Recipe, recipes: list[Recipe], seed: int) -> dict[str, Evaluation]:
    """Held-out results of these candidates on another split, to show their spread."""
    holdout = HoldoutEvaluation(baseline, seed)
    results = [holdout.baseline, *map(holdout.test, recipes)]
    return {one.name: one.held_out for one in only_tested(results)}
