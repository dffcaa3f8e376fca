"""Other learners for the search to try: other hyperparameters, and other kinds.

A setting that the user stated is never changed.
"""

from collections.abc import Iterator
from dataclasses import replace
from inspect import signature
from typing import Any

from fairaudit.models.estimators import last_step
from fairaudit.models.learners import FEWEST_FOR_TREES, Learner
from fairaudit.search.tuner import SearchPlan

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


def learner_variants(plan: SearchPlan) -> list[SearchPlan]:
    """The plan with each other learner that is worth a try."""
    if plan.is_users_estimator or plan.data.spec.mitigate.fixes_model:
        return list(_simpler(plan))
    rows = len(plan.data.people)
    boosting = replace(
        plan, learner=Learner.named("boosting", plan.learner.seed), variant="boosting"
    )
    small = list(_simpler(boosting)) if rows >= FEWEST_FOR_TREES else []
    return [*small, boosting] if rows >= _FEWEST_FOR_LARGE_TREES else small


def _simpler(plan: SearchPlan) -> Iterator[SearchPlan]:
    from sklearn.base import clone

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
