"""Which candidates are tried on the deciding split, under the terms that the baseline sets."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from fairaudit.decision.engine import served_fairness
from fairaudit.decision.tables import MitigatorRow
from fairaudit.mitigators.inprocess.drop_features import drop_order
from fairaudit.models.arrays import log_loss
from fairaudit.models.estimators import last_step
from fairaudit.models.learners import FEWEST_FOR_TREES, Learner
from fairaudit.models.threads import in_parallel
from fairaudit.search import choice
from fairaudit.search.holdout import HoldoutEvaluation, Recipe, SkippedCandidate, TestedCandidate
from fairaudit.search.planning import fallback_capacity, held_to
from fairaudit.search.tuner import SearchPlan
from fairaudit.wording import percent

Progress = Callable[[str], None]
Result = TestedCandidate | SkippedCandidate

BASELINE, INCUMBENT, RETRAINED = "baseline", "incumbent", "retrained"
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
    plan: SearchPlan  # With the capacity and the skill that candidates must keep.
    results: list[Result]  # The baseline first.
    notes: list[str]

    @property
    def order(self) -> list[TestedCandidate]:
        """The tested candidates, the winner first."""
        return choice.ranked(only_tested(self.results), self.holdout.baseline)


def try_candidates(plan: SearchPlan, rows: list[MitigatorRow], progress: Progress) -> Trial:
    """Test the baseline, each mitigator, and then `guarded_fit` on other learners and features."""
    progress("Training the baseline")
    holdout, plan, notes = _set_terms(plan)

    def test(recipe: Recipe) -> Result:
        progress(f"Trying {recipe.name}")
        return holdout.test(recipe)

    results: list[Result] = [holdout.baseline]
    if plan.data.incumbent:
        results += in_parallel([partial(holdout.test_or_raise, _recipe(None, plan))])
    by_name = {row.name: row for row in rows}
    guarded = by_name.get("guarded_fit")
    recipes = [_recipe(row, plan) for row in rows]
    recipes += [_recipe(None, variant) for variant in (_learner_variants(plan) if guarded else [])]
    tried = in_parallel(partial(test, recipe) for recipe in recipes)
    plain = tried[len(rows) :]
    results += tried[: len(rows)] if plan.data.spec.mitigate.methods else tried
    if guarded and (others := only_tested(plain)):
        best = min(others, key=partial(_tuning_loss, holdout)).recipe.plan
        results += in_parallel([partial(test, _recipe(guarded, best))])
    if guarded and (dropping := by_name.get("drop_features")):
        combined = partial(_without_a_feature, holdout, results, guarded, dropping)
        results += [one for one in in_parallel([combined]) if one]
    return Trial(holdout, plan, _with_plain_names(results, holdout.baseline), notes)


def only_tested(results: list[Result]) -> list[TestedCandidate]:
    return [one for one in results if isinstance(one, TestedCandidate)]


def _set_terms(plan: SearchPlan) -> tuple[HoldoutEvaluation, SearchPlan, list[str]]:
    """Train the baseline, and set the capacity and skill that other candidates must keep."""
    data, notes = plan.data, []
    holdout = _with_baseline(plan)
    if rate := fallback_capacity(plan, holdout.baseline.tuned):
        notes.append(
            "At a threshold of 0.5 the baseline gives nearly everyone the same decision, so every "
            f"model selects {percent(rate)}, as the labels do. mitigate.capacity sets another."
        )
        plan = replace(plan, capacity=rate)
        holdout = _with_baseline(plan)
    baseline, held, weight = holdout.baseline, holdout.held, data.people.weight
    rate = baseline.tuned.tuning.selection_rate
    if not data.trains_baseline:  # Its decisions are given, so every row can say what its rate is.
        tuning = baseline.tuned.attempt.decisions.favorable
        selected = weight[~held] @ tuning + weight[held] @ baseline.decisions.favorable
        rate = float(selected / weight.sum())
    return holdout, held_to(plan, baseline.tuned, data.people.take(~held), rate), notes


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


def _with_plain_names(results: list[Result], baseline: TestedCandidate) -> list[Result]:
    """Give each mitigator's best variant its plain name, and add the learner to its first try."""
    best: dict[str, TestedCandidate] = {}
    for one in choice.ranked(only_tested(results), baseline):
        if one.recipe.row:
            best.setdefault(one.recipe.row.name, one)

    def renamed(one: Result) -> Result:
        name = one.name
        if isinstance(one, TestedCandidate) and one.recipe.row and best[one.recipe.row.name] is one:
            name = one.recipe.row.name
        elif name in best:
            plan = best[name].recipe.plan
            model = plan.data.spec.mitigate.model or "logistic"
            name = f"{name} ({'as given' if plan.is_users_estimator else model})"
        if isinstance(one, SkippedCandidate):
            return one._replace(name=name)
        return one if name == one.name else replace(one, recipe=one.recipe._replace(name=name))

    return [renamed(one) for one in results]


def _learner_variants(plan: SearchPlan) -> list[SearchPlan]:
    """The plan with each other learner that is worth a try. Stated settings never change."""
    if plan.is_users_estimator or plan.data.spec.mitigate.fixes_model:
        return list(_simpler(plan))
    rows = len(plan.data.people)
    boosting = replace(
        plan, learner=Learner.named("boosting", plan.learner.seed), variant="boosting"
    )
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
