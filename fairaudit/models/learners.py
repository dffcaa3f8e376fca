"""The kinds of model that can be trained, each fitted to a plain scorer."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fairaudit.errors import InputError
from fairaudit.models.arrays import Floats, Ints, at_most
from fairaudit.models.boosters import booster_errors
from fairaudit.models.estimators import (
    last_step,
    monotone_parameter,
    monotone_signs,
    named_estimator,
    search_settings,
)
from fairaudit.models.features.encoding import FeatureMatrix
from fairaudit.models.features.frames import (
    FrameColumn,
    Scalar,
    as_matrix,
    build_frame,
    has_categories,
)
from fairaudit.models.features.privacy import blurred_table
from fairaudit.models.inner_splits import fit_by_person
from fairaudit.models.logistic import LogisticFitter
from fairaudit.models.plain_models import (
    BOOSTING,
    has_plain_form,
    is_trees,
    plain_model,
    sklearn_kind,
)
from fairaudit.models.scorers import Constant, FrameScorer, Linear, Opaque, Scorer, SklearnScorer

ZERO_AND_ONE = (0, 1)
_BINNED_ROWS = 50_000  # About 200 for each of boosting's 255 bins, which places them well.
_FEWEST_TO_STOP_EARLY = 20  # Of a label: early stopping holds back a tenth, and needs two.
FEWEST_FOR_TREES = 1500  # Rows. With fewer, boosted trees seldom beat a line.


class Learner(NamedTuple):
    """A kind of model and its seed, not yet fitted."""

    estimator: Any = None  # A scikit-learn classifier; None is our own logistic regression.
    seed: int = 0
    is_users: bool = False
    columns: tuple[FrameColumn, ...] = ()  # Of the user's own DataFrame, if it takes that.
    labels: tuple[Scalar, Scalar] = ZERO_AND_ONE  # What it calls the unfavorable and the favorable.
    # By feature: 1 where more may never lower the favorable label's chance, and -1 for the reverse.
    # They go by name, so that they hold when the search drops a feature.
    signs: Mapping[str, int] = {}
    has_own_signs: bool = False  # Whether the estimator came with constraints.
    # The quantiles between which it trains on blurred numbers, since it would store some of them.
    blurs: tuple[float, float] | None = None

    @classmethod
    def named(cls, name: str, seed: int, params: Mapping[str, Any] | None = None) -> "Learner":
        """The learner that `mitigate.model` names. With `params`, a failed fit is the user's."""
        if name == "logistic" and not params:
            return cls(None, seed)
        return cls(named_estimator(name, params or {}), seed, is_users=bool(params))

    @classmethod
    def of_user(cls, estimator: Any, seed: int) -> "Learner":
        """The user's classifier, calibrated if it gives no probabilities."""
        from sklearn.base import BaseEstimator, clone, is_classifier
        from sklearn.calibration import CalibratedClassifierCV

        if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
            raise InputError("estimator must be a scikit-learn classifier, such as GaussianNB().")
        if not hasattr(estimator, "predict_proba"):
            path, last = last_step(estimator)
            calibrated = CalibratedClassifierCV(last, cv=3, ensemble=False)
            step = {path.removesuffix("__"): calibrated}
            estimator = clone(estimator).set_params(**step) if path else calibrated
        return cls(estimator, seed, is_users=True)

    @property
    def second_class(self) -> int:
        """1 if the class that the estimator puts second is the favorable label, and else -1."""
        return 1 if sorted(self.labels, key=_label_sort_key)[1] == self.labels[1] else -1

    def with_own_signs(self, features: list[str]) -> "Learner":
        """`features` are the estimator's, in order."""
        own = monotone_signs(self.estimator, features)
        signs = {name: self.second_class * sign for name, sign in own.items() if sign}
        return self._replace(signs=signs, has_own_signs=bool(own))

    def of_groups(self, rows: int) -> "Learner":
        """The learner for P(cell | x): this one, unless it is built for the user's own task."""
        if not (self.columns or self.has_own_signs or self.labels != ZERO_AND_ONE):
            return self._replace(signs={})
        return Learner.named("boosting" if rows >= FEWEST_FOR_TREES else "logistic", self.seed)

    def fit(self, X: FeatureMatrix, target: Floats, weight: Floats) -> Scorer:
        """Fit a fresh copy. A target may be any probability; one value alone gives a constant."""
        counted = target[weight > 0]
        if not X.widths or len(np.unique(counted)) < 2:
            return Constant(float(counted.mean()) if len(counted) else 0.0)
        if self.estimator is None:
            return LogisticFitter(X, target, weight, self.signs).plain
        rows, label, weight = hard_labels(target, weight)
        return self._fit_estimator(X, rows, label, weight / weight.mean())

    def _fit_estimator(self, X: FeatureMatrix, rows: Ints, label: Ints, weight: Floats) -> Scorer:
        from sklearn import config_context
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        model = clone(self.estimator)
        model.set_params(**search_settings(model, self.seed))
        parameter = monotone_parameter(model, bool(self.columns))
        if parameter and (self.signs or self.has_own_signs):
            model.set_params(**{parameter: self._constraints(X)})
        path, last = last_step(model)
        if sklearn_kind(last) == BOOSTING and min(np.bincount(label)) < _FEWEST_TO_STOP_EARLY:
            last.set_params(early_stopping=False)
        weighting = {}
        if np.ptp(weight) and has_fit_parameter(last, "sample_weight"):
            weighting[f"{path}sample_weight"] = weight
        elif np.ptp(weight):
            # It takes no weights, so rows are repeated in proportion to them.
            drawn = np.searchsorted(np.cumsum(weight), np.arange(len(rows)) + 0.5)
            rows, label = rows[drawn], label[drawn]
        table = self._table(model, X, rows)
        if not self.columns and sklearn_kind(model) == BOOSTING and weighting:
            table = _rounded_to_bins(table, model.max_bins)
        person = None if X.person is None else X.person[rows]
        with (
            _thread_pools().limit(limits=1, user_api="openmp"),
            booster_errors(),
            config_context(enable_metadata_routing=False),  # The weights go by the step's name.
        ):
            fit_by_person(model, table, np.array(self.labels)[label], weighting, person)
            flipped = bool(model.classes_[0] == self.labels[1])
            if self.columns:
                return self._frame_scorer(model, table, flipped)
            plain = plain_model(model, table, flipped, is_encoded=True)
        return plain or SklearnScorer(Opaque(model), is_trees(model), flipped)

    def _constraints(self, X: FeatureMatrix) -> tuple[int, ...]:
        """For each column that the estimator gets. A number that is held as text has none."""
        names = [*X.names, *[""] * (len(X.widths) - len(X.names))]
        if self.columns:
            names = [column.name * column.is_number for column in self.columns]
        return tuple(self.second_class * self.signs.get(name, 0) for name in names)

    def _table(self, model: Any, X: FeatureMatrix, rows: Ints) -> Any:
        """These rows, as the estimator takes them in training."""

        def table_of(rows: Ints) -> Any:
            if self.columns:
                return build_frame(self.columns, X.people.take(rows), X.names)
            return X.compact[rows] if is_trees(model) else X.sparse[rows].toarray()

        if not self.blurs:
            return table_of(rows)
        # Rows are repeated afterwards, or one person's copies would pass for a shared value.
        distinct, inverse = np.unique(rows, return_inverse=True)
        table = blurred_table(table_of(distinct), self.blurs)
        return table.iloc[inverse].reset_index(drop=True) if self.columns else table[inverse]

    def _frame_scorer(self, model: Any, frame: Any, flipped: bool) -> FrameScorer:
        """A Pipeline's last step is kept apart, as plain data, wherever it has such a form."""
        steps, last = _split(model)
        if has_plain_form(last):
            table = steps.transform(frame) if steps else frame
            # The codes of categories that a step makes could differ from batch to batch.
            has_codes = has_categories(table) and (steps or not _reads_categories(last))
            if not has_codes and (plain := plain_model(last, table, flipped, is_encoded=False)):
                means: Any = (
                    np.ravel(as_matrix(table).mean(axis=0)) if isinstance(plain, Linear) else []
                )
                kept = Opaque(steps) if steps else None
                return FrameScorer(list(self.columns), kept, plain, list(map(float, means)))
        return FrameScorer(list(self.columns), None, SklearnScorer(Opaque(model), flipped=flipped))


def _label_sort_key(label: Scalar) -> tuple[bool, Any]:
    return isinstance(label, str), label


def _split(model: Any) -> tuple[Any, Any]:
    """A Pipeline of all the steps that transform, or None, and the classifier that follows."""
    from sklearn.pipeline import Pipeline

    steps = []
    while sklearn_kind(model) == "Pipeline":
        *first, (_, model) = model.steps
        steps += [step for _, step in first if step not in (None, "passthrough")]
    return Pipeline([(str(n), step) for n, step in enumerate(steps)]) if steps else None, model


def _reads_categories(model: Any) -> bool:
    """Whether it splits a category by its levels. Others would take the levels as numbers."""
    return getattr(model, "is_categorical_", None) is not None or not sklearn_kind(model)


def hard_labels(target: Floats, weight: Floats) -> tuple[Ints, Ints, Floats]:
    """Rows, labels and weights. A row with a fractional target appears with both labels."""
    weights = np.column_stack([weight * (1 - target), weight * target])
    rows, label = np.nonzero(weights)
    return rows, label, weights[rows, label]


def _rounded_to_bins(matrix: Floats, bins: int) -> Floats:
    """Round each column to its nearest quantile, since boosting's weighted binning is slow."""
    ordered = np.sort(matrix[at_most(_BINNED_ROWS, len(matrix))], axis=0)
    ranks = np.linspace(0, len(ordered) - 1, bins).astype(int)
    for column, values in zip(matrix.T, ordered.T, strict=True):
        distinct = np.unique(values)
        knots = distinct if len(distinct) <= bins else np.unique(values[ranks])
        column[:] = knots[np.searchsorted((knots[1:] + knots[:-1]) / 2, column)]
    return matrix


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
