"""Estimators before they are fitted: the one that the spec names, and their settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fairaudit.errors import InputError
from fairaudit.models.boosters import LIBRARIES, import_library, library_of
from fairaudit.models.plain_models import BOOSTING, is_trees, sklearn_kind
from fairaudit.wording import listing, quoted, suggestion


def named_estimator(name: str, params: Mapping[str, Any]) -> Any:
    """A scikit-learn classifier, not yet fitted."""
    estimator = _default_estimator(name)
    spellings = {key: key for key in estimator.get_params()}
    if name == "lightgbm":
        spellings |= _lightgbm_spellings(set(spellings))
    if name == "xgboost":
        spellings |= _XGBOOST_SPELLINGS
    settings: dict[str, Any] = {}
    for key, value in params.items():
        if key not in spellings:
            hint = suggestion(key, spellings, likeness=0)
            raise InputError(f"mitigate.params: {name} has no parameter {quoted(key)}.{hint}")
        if spellings[key] in settings:
            raise InputError(f"mitigate.params sets {spellings[key]} under two names. Keep one.")
        settings[spellings[key]] = value
    return estimator.set_params(**settings)


_XGBOOST_SPELLINGS = {
    "alpha": "reg_alpha",
    "eta": "learning_rate",
    "lambda": "reg_lambda",
    "min_split_loss": "gamma",
    "nthread": "n_jobs",
    "num_boost_round": "n_estimators",
    "seed": "random_state",
}


def _default_estimator(name: str) -> Any:
    # A search runs its fits side by side, so each takes one thread.
    if name == "lightgbm":
        return import_library(name).LGBMClassifier(n_jobs=1, verbosity=-1)
    if name == "xgboost":
        return import_library(name).XGBClassifier(n_jobs=1)
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    if name == "logistic":
        return LogisticRegression(max_iter=1000)
    # Smaller than the default models, since a search fits hundreds and saves one as JSON.
    if name == "boosting":
        return HistGradientBoostingClassifier(
            learning_rate=0.15, max_leaf_nodes=16, early_stopping=True
        )
    return RandomForestClassifier(min_samples_leaf=5, max_leaf_nodes=512)


def _lightgbm_spellings(keywords: set[str]) -> dict[str, str]:
    """Map each alias of a parameter to the name that LGBMClassifier uses.

    LightGBM ignores a name that it does not know, and an alias where the classifier sets another.
    It has no public list of the names.
    """
    aliases = import_library("lightgbm").basic._ConfigAliases._get_all_param_aliases()
    spellings: dict[str, str] = {}
    for main, names in aliases.items():
        used = next((name for name in names if name in keywords), main)
        spellings |= dict.fromkeys(names, used)
    return spellings


def last_step(estimator: Any) -> tuple[str, Any]:
    """The classifier that ends a Pipeline, and the prefix of its parameters, such as "model__"."""
    from sklearn.pipeline import Pipeline

    path = ""
    while isinstance(estimator, Pipeline):
        step, estimator = estimator.steps[-1]
        path += f"{step}__"
    return path, estimator


def search_settings(estimator: Any, seed: int) -> dict[str, Any]:
    """Values for parameters that the user left unset: a seed, and quiet one-thread boosters."""
    params = estimator.get_params()
    settings: dict[str, Any] = {
        n: seed for n in params if "random_state" in n and params[n] is None
    }
    path, last = last_step(estimator)
    if library_of(last) in LIBRARIES and params[f"{path}n_jobs"] is None:
        settings[f"{path}n_jobs"] = 1
    if library_of(last) == "lightgbm" and not {"verbose", "verbosity"} & set(last.get_params()):
        settings[f"{path}verbosity"] = -1
    if library_of(last) == "lightgbm" and "force_col_wise" not in last.get_params():
        # Otherwise it times two ways of building histograms at every fit. On one thread this wins.
        settings[f"{path}force_row_wise"] = True
    return settings


def monotone_parameter(estimator: Any, takes_frame: bool) -> str | None:
    """The parameter that constrains it. A forest has none for a frame, whose blanks it refuses."""
    if library_of(estimator) in LIBRARIES:
        return "monotone_constraints"
    is_able = not takes_frame or sklearn_kind(estimator) == BOOSTING
    return "monotonic_cst" if is_able and is_trees(estimator) else None


def monotone_signs(estimator: Any, features: list[str]) -> dict[str, int]:
    """The estimator's own monotone constraints, given by name or in feature order."""
    params = estimator.get_params(deep=False)
    for parameter in ("monotone_constraints", "monotonic_cst"):
        if (signs := params.get(parameter)) is None:
            continue
        if isinstance(signs, str):
            signs = signs.strip("()[] ").split(",")
        if not isinstance(signs, Mapping):
            signs = np.ravel(signs).tolist()
            signs = dict(zip(features, signs, strict=True)) if len(signs) == len(features) else {}
        texts = {str(name): str(sign).strip() for name, sign in signs.items()}
        if not (texts and set(texts) <= set(features) and {*texts.values()} <= {"-1", "0", "1"}):
            raise InputError(
                f"{parameter} must give 1, 0 or -1 for features by name, such as "
                f"{{{features[0]}: 1}}, or for all of them in order: {listing(features, 40)}."
            )
        return {name: int(sign) for name, sign in texts.items()}
    return {}
