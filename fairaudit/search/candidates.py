"""Which candidates are tried on the deciding split, under the terms that the baseline sets."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from sklearn.base import clone

from fairaudit.decision.engine import served_fairness
from fairaudit.decision.tables import MitigatorRow
from fairaudit.estimate.catalog import metric_of
from fairaudit.mitigators.inprocess.drop_features import drop_order
from fairaudit.models.arrays import Bools, Floats, log_loss
from fairaudit.models.estimators import last_step
from fairaudit.models.learners import FEWEST_FOR_TREES, Learner
from fairaudit.models.policies import Decisions
from fairaudit.models.threads import in_parallel
from fairaudit.search import choice
from fairaudit.search.evaluation import auc_of
from fairaudit.search.holdout import HoldoutEvaluation, Recipe, SkippedCandidate, TestedCandidate
from fairaudit.search.mitigation_data import MitigationData
from fairaudit.search.planning import fallback_capacity, held_to
from fairaudit.search.sweep import best_curves
from fairaudit.search.tuner import SearchPlan
from fairaudit.wording import percent

Progress = Callable[[str], None]
Result = TestedCandidate | SkippedCandidate

BASELINE, INCUMBENT, RETRAINED = "baseline", "incumbent", "retrained"
_KEEPS_RANKS = "fair_score_transformer_pre"
_WORTH_COMBINING = 0.2  # In widths of the bound: under four-fifths, about 0.03 of the ratio.
# For each class, the hyperparameter that most decides how closely it fits, and simpler values
# than its default. Defaults suit large data, and most audits have thousands of rows, not millions.
_SIMPLER: dict[str, tuple[str, tuple[float, ...]]] = {
    "LGBMClassifier": ("num_leaves", (4, 12)),
    "XGBClassifier": ("max_depth", (2, 4)),
    "HistGradientBoostingClassifier": ("max_leaf_nodes", (4,)),
    "GradientBoostingClassifier": ("max_depth", (2,)),
    "RandomForestClassifier": ("min_samples_leaf", (25,)),
    "ExtraTreesClassifier": ("min_samples_leaf", (25,)),
    "DecisionTreeClassifier": ("min_samples_leaf", (25, 100)),
    "LogisticRegression": ("C", (0.05,)),
    "KNeighborsClassifier": ("n_neighbors", (25,)),
}
_FEWEST_FOR_LARGE_TREES = 10_000  # Rows. With fewer, trees of 16 leaves tend to overfit.


class Trial(NamedTuple):
    """Every candidate on one split."""

    holdout: HoldoutEvaluation
    plan: SearchPlan  # With the terms that the baseline set.
    results: list[Result]  # The baseline first.
    swept: list[TestedCandidate]  # The best few of those, at other strengths.
    by_rule: list[TestedCandidate]  # The best for each side, where rules can conflict.
    notes: list[str]


def try_candidates(plan: SearchPlan, rows: list[MitigatorRow], progress: Progress) -> Trial:
    """Test the baseline, each mitigator, `guarded_fit` on other learners, and other strengths."""
    progress("Training the baseline")
    holdout, plan, notes = _set_terms(plan)
    baseline = holdout.baseline

    def test(recipe: Recipe) -> Result:
        progress(f"Trying {recipe.name}")
        return holdout.test(recipe)

    results: list[Result] = [baseline]
    if plan.data.incumbent or baseline.reverses:
        [retrained] = in_parallel([partial(holdout.test_or_raise, _recipe(None, plan))])
        results.append(retrained)
        if plan.baseline_auc is None:  # Yes/no decisions have none.
            plan = replace(plan, baseline_auc=retrained.tuned.tuning.auc)
    by_name = {row.name: row for row in rows}
    guarded = by_name.get("guarded_fit")
    recipes = [_recipe(row, plan) for row in rows]
    recipes += [_recipe(None, variant) for variant in (_learner_variants(plan) if guarded else [])]
    tried = in_parallel(partial(test, recipe) for recipe in recipes)
    plain = tried[len(rows) :]
    results += tried[: len(rows)] if plan.data.spec.mitigate.methods else tried
    if guarded and (others := only_tested(plain)):
        best = min(others, key=partial(_tuning_loss, holdout)).recipe.plan
        # Where nothing passes yet, a method that keeps more of the ranking is worth its time.
        is_short = not choice.passes(choice.ranked(only_tested(results), baseline)[0])
        again = [row for row in rows if row is guarded or (is_short and row.name == _KEEPS_RANKS)]
        results += in_parallel(partial(test, _recipe(row, best)) for row in again)
    if guarded and (dropping := by_name.get("drop_features")):
        combined = partial(_without_a_feature, holdout, results, guarded, dropping)
        results += [one for one in in_parallel([combined]) if one]

    order = choice.ranked(only_tested(results), baseline)
    is_settled = order[0] is baseline and choice.tier(baseline.tuned) == choice.Tier.WITH_MARGIN
    if plan.data.ungrouped or (is_settled and not plan.data.spec.mitigate.seeks_fairest):
        return Trial(holdout, plan, results, [], [], notes)
    progress("Trying other strengths")
    curves = best_curves(holdout, order)
    recipes = [
        curve.tested.recipe._replace(strength=strength)
        for curve, strengths in zip(curves, in_parallel(c.strengths for c in curves), strict=True)
        for strength in strengths
    ]
    swept = only_tested(in_parallel(partial(holdout.test, recipe) for recipe in recipes))
    leaders = [curve.tested.recipe for curve in curves]
    by_rule = in_parallel(partial(_best_under, holdout, leaders, side) for side in _sides(plan))
    return Trial(holdout, plan, results, swept, list(filter(None, by_rule)), notes)


def _sides(plan: SearchPlan) -> list[SearchPlan]:
    """A plan for each rule on errors, and one for the rest, if there is more than one.

    Rules on selection rates cannot conflict with each other: parity meets them all.
    """
    on_errors = [rule for rule in plan.rules if metric_of(rule.name).needs_labels]
    sides = [*([rule] for rule in on_errors), [r for r in plan.rules if r not in on_errors]]
    plans = [replace(plan, rules=rules) for rules in sides if rules]
    return plans if len(plans) > 1 else []


def _best_under(
    holdout: HoldoutEvaluation, leaders: list[Recipe], plan: SearchPlan
) -> TestedCandidate | None:
    """Of the plain model and the best few methods, tuned toward these rules alone."""
    plain = _recipe(None, plan)
    if plan.data.spec.keeps_existing_model or not (plan.data.incumbent or plan.learner.signs):
        plain = plain._replace(name=holdout.baseline.name)
    recipes = [one._replace(plan=replace(one.plan, rules=plan.rules)) for one in leaders]
    tested = only_tested([holdout.test(recipe) for recipe in (plain, *recipes)])
    return choice.closest(choice.ranked(tested, tested[0]), plan) if tested else None


def only_tested(results: list[Result]) -> list[TestedCandidate]:
    return [one for one in results if isinstance(one, TestedCandidate)]


def _set_terms(plan: SearchPlan) -> tuple[HoldoutEvaluation, SearchPlan, list[str]]:
    """Train the baseline, and set the capacity and skill that other candidates must keep."""
    data, notes = plan.data, []
    holdout = _with_baseline(plan)
    tuning = data.people.take(~holdout.held)
    if rate := fallback_capacity(plan, holdout.baseline.tuned, tuning):
        notes.append(
            f"At a threshold of 0.5 the baseline {_poor_cutoff(holdout.baseline)}, so every model "
            f"selects {percent(rate)}. mitigate.capacity sets another share."
        )
        plan = replace(plan, capacity=rate)
        holdout = _with_baseline(plan)
    baseline, held, weight = holdout.baseline, holdout.held, data.people.weight
    rate = baseline.tuned.tuning.selection_rate
    if not data.trains_baseline:  # Its decisions are given, so every row can say what its rate is.
        before = baseline.tuned.attempt.decisions.favorable
        selected = weight[~held] @ before + weight[held] @ baseline.decisions.favorable
        rate = float(selected / weight.sum())
    plan = held_to(plan, baseline.tuned, tuning, rate)
    score = baseline_score(baseline, data, ~held, baseline.tuned.attempt.decisions)
    if score is None:
        return holdout, replace(plan, baseline_auc=None), notes
    # An incumbent's decisions may come with a score, and its AUC is that score's.
    tuned, later = baseline.tuned, baseline_score(baseline, data, held, baseline.decisions)
    assert later is not None
    figures = structs.replace(tuned.tuning, auc=auc_of(tuning, score))
    held_out = structs.replace(baseline.held_out, auc=auc_of(data.people.take(held), later))
    holdout.baseline = replace(baseline, tuned=tuned._replace(tuning=figures), held_out=held_out)
    return holdout, replace(plan, baseline_auc=figures.auc), notes


def _poor_cutoff(baseline: TestedCandidate) -> str:
    if baseline.tuned.attempt.near_constant:
        return "gives nearly everyone the same decision"
    return "does not reach its best balanced accuracy"


def baseline_score(
    baseline: TestedCandidate, data: MitigationData, rows: Bools, decisions: Decisions
) -> Floats | None:
    """Of some rows, given its decisions there. None if it has only those, and so no AUC."""
    if data.incumbent_score is not None:
        return np.asarray(np.nan_to_num(data.incumbent_score[rows], nan=-np.inf))
    return None if baseline.is_given and not data.spec.score else decisions.score


def _with_baseline(plan: SearchPlan) -> HoldoutEvaluation:
    data = plan.data
    exists = not data.trains_baseline or plan.is_users_estimator
    if data.incumbent:
        # A score with no cutoff of its own is cut at the capacity.
        capacity = None if data.incumbent.spec.has_decision else plan.capacity
        plan = replace(plan, data=data.incumbent, capacity=capacity)
    recipe = Recipe(INCUMBENT if exists else BASELINE, None, plan)
    holdout = HoldoutEvaluation(recipe, data.spec.mitigate.seed)
    in_parallel([lambda: holdout.baseline])  # On one BLAS thread, so that rounding is repeatable.
    return holdout


def _recipe(row: MitigatorRow | None, plan: SearchPlan) -> Recipe:
    changes = [plan.variant, *(f"without {feature}" for feature in plan.dropped)]
    name, detail = row.name if row else RETRAINED, ", ".join(filter(None, changes))
    return Recipe(f"{name} ({detail})" if detail else name, row, plan)


def _tuning_loss(holdout: HoldoutEvaluation, tested: TestedCandidate) -> float:
    """The out-of-fold log loss, which tells learners apart with less noise than accuracy."""
    people = holdout.parts(tested.recipe.plan)[0].people
    losses = log_loss(people.label, tested.tuned.attempt.score)
    return float(np.average(losses, weights=people.weight))


def _without_a_feature(
    holdout: HoldoutEvaluation, results: list[Result], guarded: MitigatorRow, dropping: MitigatorRow
) -> Result | None:
    """The best `guarded_fit` so far, without the feature that `drop_features` drops first.

    None where dropping features did little for the gap.
    """
    tested = only_tested(results)
    fits = choice.ranked([one for one in tested if one.recipe.row == guarded], holdout.baseline)
    alone = next((one for one in tested if one.recipe.row == dropping), None)
    if not (fits and alone):
        return None
    undropped = holdout.parts(alone.recipe.plan)[0].baseline
    if alone.tuned.attempt.shortfall > undropped.shortfall - _WORTH_COMBINING:
        return None
    plan = fits[0].recipe.plan
    order = drop_order(holdout.parts(plan)[0].training, served_fairness(dropping, plan.data.spec))
    return holdout.test(_recipe(guarded, replace(plan, dropped=tuple(order[:1]))))


def named(trial: Trial, order: list[TestedCandidate]) -> list[Result]:
    """A result for each candidate. Each method's best has its plain name, and the others say more.

    A winner from a sweep takes its candidate's place, and the other strengths are named after it.
    """
    winner, results = order[0], list(trial.results)
    if winner not in results:
        same = (one for one in only_tested(results) if one.recipe.curve == winner.recipe.curve)
        if displaced := next(same, None):
            results[results.index(displaced)] = winner
        else:
            results.append(winner)
    best: dict[str, TestedCandidate] = {}
    for one in order:
        if one.recipe.row and one in results:
            best.setdefault(one.recipe.row.name, one)
    model = "as given" if trial.plan.is_users_estimator else trial.plan.data.spec.mitigate.model
    names = {}
    for result in only_tested(results):
        if row := result.recipe.row:
            longer = (
                result.name if result.name != row.name else f"{row.name} ({model or 'logistic'})"
            )
            result.rename(row.name if best[row.name] is result else longer)
            names[result.recipe.curve] = result.name
    for one in (*order, *trial.by_rule):
        if one not in results and one.recipe.row:
            one.rename(f"{names[one.recipe.curve]} at {one.tuned.attempt.strength:.3g}")
    return [
        one._replace(name=f"{one.name} ({model or 'logistic'})")
        if isinstance(one, SkippedCandidate) and one.name in best
        else one
        for one in results
    ]


def _learner_variants(plan: SearchPlan) -> list[SearchPlan]:
    """The plan with each other learner that is worth a try. Stated settings never change."""
    if plan.is_users_estimator or plan.data.spec.mitigate.fixes_model:
        return list(_simpler(plan))
    rows = len(plan.data.people)
    learner = Learner.named("boosting", plan.learner.seed)._replace(signs=plan.learner.signs)
    boosting = replace(plan, learner=learner, variant="boosting")
    small = list(_simpler(boosting)) if rows >= FEWEST_FOR_TREES else []
    return [*small, boosting] if rows >= _FEWEST_FOR_LARGE_TREES else small


def _simpler(plan: SearchPlan) -> Iterator[SearchPlan]:
    estimator = plan.learner.estimator
    if estimator is None:
        return
    prefix, last = last_step(estimator)
    name, values = _SIMPLER.get(type(last).__name__, ("", ()))
    if not values or _is_stated(name, last, plan):
        return
    for value in values:
        learner = plan.learner._replace(
            estimator=clone(estimator).set_params(**{prefix + name: value})
        )
        variant = ", ".join(filter(None, [plan.variant, f"{name} {value:g}"]))
        yield replace(plan, learner=learner, variant=variant)


def _is_stated(name: str, estimator: Any, plan: SearchPlan) -> bool:
    if not plan.is_users_estimator:
        return name in plan.data.spec.mitigate.params
    parameter = signature(type(estimator)).parameters.get(name)
    return bool(estimator.get_params()[name] != (parameter.default if parameter else None))
