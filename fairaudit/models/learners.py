"""The kinds of model that can be trained, each fitted to a plain scorer."""

from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fairaudit.errors import InputError
from fairaudit.models.arrays import Floats, Ints, at_most
from fairaudit.models.encoding import FeatureMatrix
from fairaudit.models.logistic import LogisticFitter
from fairaudit.models.scorers import (
    Constant,
    Linear,
    Opaque,
    Scorer,
    SklearnScorer,
    Trees,
    from_boosting_stage,
    from_classifier,
)

_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier", "DecisionTreeClassifier")
_BINNED_ROWS = 50_000
_BOOSTING = "HistGradientBoostingClassifier"


class Learner(NamedTuple):
    estimator: Any = None  # A scikit-learn classifier; None is our own logistic regression.
    seed: int = 0
    is_users: bool = False

    @classmethod
    def named(cls, name: str, seed: int) -> "Learner":
        if name == "logistic":
            return cls(None, seed)
        from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

        if name == "boosting":
            boosting = HistGradientBoostingClassifier(
                learning_rate=0.15, max_leaf_nodes=16, early_stopping=True
            )
            return cls(boosting, seed)
        return cls(RandomForestClassifier(min_samples_leaf=5, max_leaf_nodes=512), seed)

    @classmethod
    def around(cls, estimator: Any, seed: int) -> "Learner":
        from sklearn.base import BaseEstimator, is_classifier
        from sklearn.calibration import CalibratedClassifierCV

        if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
            raise InputError("estimator must be a scikit-learn classifier, such as GaussianNB().")
        if not hasattr(estimator, "predict_proba"):
            estimator = CalibratedClassifierCV(estimator, cv=3, ensemble=False)
        return cls(estimator, seed, is_users=True)

    def fit(self, X: FeatureMatrix, target: Floats, weight: Floats) -> Scorer:
        """A target may be any chance from 0 to 1."""
        counted = target[weight > 0]
        if not X.widths or len(np.unique(counted)) < 2:
            return Constant(float(counted.mean()) if len(counted) else 0.0)
        if self.estimator is None:
            return LogisticFitter(X, target, weight).plain
        rows, label, weight = hard_labels(target, weight)
        return self._fit_estimator(X, rows, label, weight / weight.mean())

    def _fit_estimator(self, X: FeatureMatrix, rows: Ints, label: Ints, weight: Floats) -> Scorer:
        from sklearn.base import clone
        from sklearn.pipeline import Pipeline
        from sklearn.utils.validation import has_fit_parameter

        model = clone(self.estimator)
        unseeded = [n for n, v in model.get_params().items() if "random_state" in n and v is None]
        model.set_params(**dict.fromkeys(unseeded, self.seed))
        kind = type(model).__name__ if type(model).__module__.startswith("sklearn.") else ""
        if kind == _BOOSTING and min(np.bincount(label)) < 20:
            model.set_params(early_stopping=False)  # Too few rows to hold any back.
        step, last = model.steps[-1] if isinstance(model, Pipeline) else ("", model)
        weighting = {}
        if np.ptp(weight) and has_fit_parameter(last, "sample_weight"):
            weighting[f"{step}__sample_weight" if step else "sample_weight"] = weight
        elif np.ptp(weight):
            drawn = np.searchsorted(np.cumsum(weight), np.arange(len(rows)) + 0.5)
            rows, label = rows[drawn], label[drawn]
        is_trees = kind in (*_FORESTS, _BOOSTING)
        matrix = X.compact[rows] if is_trees else X.sparse[rows].toarray()
        if kind == _BOOSTING and weighting:
            matrix = _rounded_to_bins(matrix, model.max_bins)
        with _thread_pools().limit(limits=1, user_api="openmp"):
            model.fit(matrix, label, **weighting)
        theirs, some = SklearnScorer(Opaque(model), is_trees), X.take(rows[:50])
        # The plain forms read scikit-learn's own fields, which a release may change.
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            if (ours := _plain(kind, model)) and np.allclose(
                ours.predict_proba(some), theirs.predict_proba(some)
            ):
                return ours
        return theirs


def hard_labels(target: Floats, weight: Floats) -> tuple[Ints, Ints, Floats]:
    """Rows, labels and weights. A row with a chance for its target appears with both labels."""
    weights = np.column_stack([weight * (1 - target), weight * target])
    rows, label = np.nonzero(weights)
    return rows, label, weights[rows, label]


def _rounded_to_bins(matrix: Floats, bins: int) -> Floats:
    """To the nearest quantile. Under weights, boosting's own binning takes many times its fit."""
    ordered = np.sort(matrix[at_most(_BINNED_ROWS, len(matrix))], axis=0)
    places = np.linspace(0, len(ordered) - 1, bins).astype(int)
    for column, values in zip(matrix.T, ordered.T, strict=True):
        distinct = np.unique(values)
        knots = distinct if len(distinct) <= bins else np.unique(values[places])
        column[:] = knots[np.searchsorted((knots[1:] + knots[:-1]) / 2, column)]
    return matrix


def _plain(kind: str, model: Any) -> Scorer | None:
    if kind in _FORESTS:
        members = getattr(model, "estimators_", [model])
        return Trees([from_classifier(member) for member in members], "mean")
    if kind == _BOOSTING and model.is_categorical_ is None:
        stages = [from_boosting_stage(stage) for [stage] in model._predictors]
        return Trees(stages, "logits", model._baseline_prediction.item())
    if kind in ("LogisticRegression", "LogisticRegressionCV"):
        return Linear(model.coef_[0].tolist(), model.intercept_.item())
    return None


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
