"""The kinds of model that can be trained, each fitted to a plain scorer."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from fairaudit.errors import InputError
from fairaudit.models.arrays import Floats, Ints, at_most
from fairaudit.models.boosters import LIBRARIES, booster_errors, fitted_booster, library_of
from fairaudit.models.encoding import FeatureMatrix
from fairaudit.models.estimators import named_estimator
from fairaudit.models.inner_splits import fit_by_person
from fairaudit.models.logistic import LogisticFitter
from fairaudit.models.scorers import Booster, Constant, Linear, Opaque, Scorer, SklearnScorer
from fairaudit.models.trees import LEAF, Tree, Trees

_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier", "DecisionTreeClassifier")
_BOOSTING = "HistGradientBoostingClassifier"
_BINNED_ROWS = 50_000  # About 200 for each of boosting's 255 bins, which places them well.
_FEWEST_TO_STOP_EARLY = 20  # Of a label: early stopping holds back a tenth, and needs two.
_CHECKED_ROWS = 50  # A misread model differs on almost every row.


class Learner(NamedTuple):
    """A kind of model and its seed, not yet fitted."""

    estimator: Any = None  # A scikit-learn classifier; None is our own logistic regression.
    seed: int = 0
    is_users: bool = False

    @classmethod
    def named(cls, name: str, seed: int, params: Mapping[str, Any] | None = None) -> "Learner":
        """The learner that `mitigate.model` names. With `params`, a failed fit is the user's."""
        if name == "logistic" and not params:
            return cls(None, seed)
        return cls(named_estimator(name, params or {}), seed, is_users=bool(params))

    @classmethod
    def of_user(cls, estimator: Any, seed: int) -> "Learner":
        """The user's classifier, calibrated if it gives no probabilities."""
        from sklearn.base import BaseEstimator, is_classifier
        from sklearn.calibration import CalibratedClassifierCV

        if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
            raise InputError("estimator must be a scikit-learn classifier, such as GaussianNB().")
        if not hasattr(estimator, "predict_proba"):
            estimator = CalibratedClassifierCV(estimator, cv=3, ensemble=False)
        return cls(estimator, seed, is_users=True)

    def fit(self, X: FeatureMatrix, target: Floats, weight: Floats) -> Scorer:
        """Fit a fresh copy. A target may be any probability; one value alone gives a constant."""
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
        if kind == _BOOSTING and min(np.bincount(label)) < _FEWEST_TO_STOP_EARLY:
            model.set_params(early_stopping=False)
        step, last = model.steps[-1] if isinstance(model, Pipeline) else ("", model)
        weighting = {}
        if np.ptp(weight) and has_fit_parameter(last, "sample_weight"):
            weighting[f"{step}__sample_weight" if step else "sample_weight"] = weight
        elif np.ptp(weight):
            # It takes no weights, so rows are repeated in proportion to them.
            drawn = np.searchsorted(np.cumsum(weight), np.arange(len(rows)) + 0.5)
            rows, label = rows[drawn], label[drawn]
        is_trees = kind in (*_FORESTS, _BOOSTING) or library_of(model) in LIBRARIES
        matrix = X.compact[rows] if is_trees else X.sparse[rows].toarray()
        if kind == _BOOSTING and weighting:
            matrix = _rounded_to_bins(matrix, model.max_bins)
        person = None if X.person is None else X.person[rows]
        with _thread_pools().limit(limits=1, user_api="openmp"), booster_errors():
            fit_by_person(model, matrix, label, weighting, person)
        if native := fitted_booster(model, matrix):
            return Booster(native)
        scorer = SklearnScorer(Opaque(model), is_trees)
        if (plain := _as_plain_data(kind, model)) is None:
            return scorer
        checked = X.take(rows[:_CHECKED_ROWS])
        if not np.allclose(plain.predict_proba(checked), scorer.predict_proba(checked)):
            raise _unreadable(kind)
        if kind == _BOOSTING and isinstance(plain, Trees):
            _move_splits_off_values(plain, matrix)
        return plain


def hard_labels(target: Floats, weight: Floats) -> tuple[Ints, Ints, Floats]:
    """Rows, labels and weights. A row with a fractional target appears with both labels."""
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


def _move_splits_off_values(boosted: Trees, matrix: Floats) -> None:
    """Boosting splits on people's own values. Halfway to the next one, the rows divide alike."""
    columns = np.sort(matrix.T.astype(float, order="C"))
    for tree in boosted.trees:
        for node in np.flatnonzero(np.array(tree.left) != LEAF):
            values = columns[tree.feature[node]]
            above = np.searchsorted(values, tree.threshold[node], side="right")
            if 0 < above < len(values) and values[above - 1] == tree.threshold[node]:
                tree.threshold[node] = float(values[above - 1] + values[above]) / 2


def _as_plain_data(kind: str, model: Any) -> Scorer | None:
    """The fitted model as numbers that any release can load. None for kinds with no such form."""
    if kind in _FORESTS:
        members = [model] if kind == "DecisionTreeClassifier" else model.estimators_
        return Trees([_plain_tree(member.tree_) for member in members], "mean")
    if kind == _BOOSTING and model.is_categorical_ is None:
        return _plain_boosting(model)
    # Up to scikit-learn 1.7, multi_class="multinomial" gave two classes another formula.
    is_binary = model.get_params().get("multi_class") != "multinomial"
    if kind in ("LogisticRegression", "LogisticRegressionCV") and is_binary:
        return Linear(model.coef_[0].tolist(), model.intercept_.item())
    return None


def _plain_tree(tree: Any) -> Tree:
    probability = tree.value[:, 0, 1] / tree.value[:, 0].sum(axis=1)
    parts = tree.feature, tree.threshold, tree.children_left, tree.children_right, probability
    return _tree_of(parts, tree.n_node_samples)


def _tree_of(parts: tuple[Any, ...], cover: Ints) -> Tree:
    feature, threshold, left, right, value = (part.tolist() for part in parts)
    return Tree(feature, threshold, left, right, value, cover=cover.tolist())


def _plain_boosting(model: Any) -> Trees:
    """scikit-learn has no public view of these trees. If its private one changes, the run stops."""
    try:
        stages = []
        for [predictor] in model._predictors:
            nodes = predictor.nodes
            left = np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int))
            right = np.where(nodes["is_leaf"], LEAF, nodes["right"].astype(int))
            parts = nodes["feature_idx"], nodes["num_threshold"], left, right, nodes["value"]
            stages.append(_tree_of(parts, nodes["count"]))
        return Trees(stages, "logits", model._baseline_prediction.item())
    except (AttributeError, ValueError) as error:
        raise _unreadable(_BOOSTING) from error


def _unreadable(kind: str) -> InputError:
    return InputError(
        f"fairaudit cannot read a {kind} from scikit-learn {version('scikit-learn')}. Upgrade "
        "fairaudit, or install an earlier scikit-learn."
    )


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
