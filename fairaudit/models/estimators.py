"""The estimator that `mitigate.model` names, with its `mitigate.params` checked."""

from collections.abc import Mapping
from typing import Any

from fairaudit.errors import InputError
from fairaudit.models.boosters import import_library
from fairaudit.wording import quoted, suggestion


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
        # Unless told how to build histograms, LightGBM times both ways at every fit.
        return import_library(name).LGBMClassifier(n_jobs=1, verbosity=-1, force_col_wise=True)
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
    """Each name of a parameter, to the one that LGBMClassifier uses.

    LightGBM ignores a name that it does not know, and an alias where the classifier sets another.
    It has no public list of the names.
    """
    aliases = import_library("lightgbm").basic._ConfigAliases._get_all_param_aliases()
    spellings: dict[str, str] = {}
    for main, names in aliases.items():
        used = next((name for name in names if name in keywords), main)
        spellings |= dict.fromkeys(names, used)
    return spellings
