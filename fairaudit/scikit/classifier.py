"""A mitigator as a scikit-learn classifier."""

import warnings
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fairaudit.decision.tables import TABLE_10_2
from fairaudit.errors import InputError
from fairaudit.infer.favorable import clearly_favorable
from fairaudit.job import open_job
from fairaudit.models.arrays import Floats
from fairaudit.models.features.frame_description import plain_cell
from fairaudit.models.features.frames import dense
from fairaudit.models.features.screening import explained
from fairaudit.models.threads import in_parallel
from fairaudit.scikit.arrays import named_columns, positive_class, refuse_reordered
from fairaudit.scikit.scoring import NO_GROUPS
from fairaudit.search.single import SingleFit, fit_single
from fairaudit.values import NO, YES, name_key, name_words
from fairaudit.wording import listing, quoted

_ROUTED = {"sensitive_features": True}


class FairClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fits `estimator` under one of fairaudit's mitigators, tuned as `mitigate` tunes it.

    Args:
        estimator: Any scikit-learn classifier or Pipeline. None is a logistic regression.
        method: The mitigator. The default gives one ordinary model that needs no group to decide.
        favorable: The label that people hope for. 1, True and plain words need not be named.
        rules: The gate's rules, such as {"four_fifths": 0.9}. None is the spec's default.
        capacity: The share to select, or "free". None keeps the unmitigated estimator's share.
        spec: Further keys of a spec, such as `worldview` or `features`.
        random_state: Seeds the folds, and any part of the estimator that has no seed.

    Attributes:
        model_: The fitted model, which predicts the same labels. It can be saved and exported.
        tuning_: Its figures on rows that it was not trained on, within the training data.
        passed_: Whether it met the rules there and stayed useful.
        notes_: How the data was read.
    """

    # Routing passes the groups on without a call of set_fit_request.
    __metadata_request__fit: ClassVar = _ROUTED
    __metadata_request__predict: ClassVar = _ROUTED
    __metadata_request__predict_proba: ClassVar = _ROUTED
    __metadata_request__score: ClassVar = _ROUTED

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "guarded_fit",
        favorable: Any = None,
        rules: Mapping[str, Any] | None = None,
        capacity: float | str | None = None,
        spec: Mapping[str, Any] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.favorable = favorable
        self.rules = rules
        self.capacity = capacity
        self.spec = spec
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        """Tune and fit the mitigator. `sensitive_features` has a column for each attribute.

        A column of X with the name of one of them is no feature.
        """
        refuse_reordered(
            X=X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight
        )
        frame = _as_frame(X)
        validate_data(self, frame, skip_check_array=True)
        self._labels = list(frame.columns)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(frame, labels, sensitive_features, sample_weight)
        check_classification_targets(labels)
        classes = np.unique(labels)
        if len(classes) != 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(classes)} class(es)."
            )
        if sensitive_features is None:
            raise InputError(NO_GROUPS)
        groups = _named_groups(sensitive_features, frame.columns)
        frame = frame.assign(**groups)
        roles = {"label": _unused_name("label", frame.columns)}
        frame[roles["label"]] = labels
        if sample_weight is not None:
            roles["weight"] = _unused_name("sample_weight", frame.columns)
            frame[roles["weight"]] = np.asarray(sample_weight, float)
        favorable = self._favorable(classes.tolist(), str(getattr(y, "name", "")))
        with open_job(frame, self._whole_spec(groups, roles, favorable)) as job:
            # in_parallel holds BLAS to one thread, so that rounding is repeatable.
            [fitted] = in_parallel([partial(fit_single, job.source, job.spec, self.estimator)])
        people = fitted.data.people
        self.classes_ = classes
        self.favorable_ = labels[people.row[people.label == 1][0]]
        self.sensitive_names_ = list(groups)
        self.is_aware_ = fitted.model.decider.layout.aware
        unfavorable_first = sorted(classes, key=lambda label: label == self.favorable_)
        self.model_ = structs.replace(
            fitted.model, labels=tuple(map(plain_cell, unfavorable_first))
        )
        self.passed_ = fitted.model.passed
        self.tuning_, self.notes_ = fitted.tuned.tuning, fitted.data.notes
        self._warn(fitted)
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None) -> Any:
        """Each row's decision, as a label. Only an aware method reads `sensitive_features`."""
        rows = self._model_input(X, sensitive_features)
        return self.model_.predict(rows).astype(self.classes_.dtype)

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> Floats:
        """The fair score of each of `classes_`. `predict` cuts it at a tuned point, not at 0.5."""
        rows = self._model_input(X, sensitive_features)
        return self.model_.predict_proba(rows)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None
    ) -> float:
        """The accuracy of `predict`."""
        predicted = self.predict(X, sensitive_features=sensitive_features)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _favorable(self, classes: list[Any], name: str) -> Any:
        """The favorable label, or None to infer it from the labels' words, such as "approved"."""
        if self.favorable is not None:
            return self.favorable
        positive = positive_class(classes)
        if positive is not None and _names_a_harm(name):
            raise InputError(f"y is named {quoted(name)}. Say which label is good with favorable=.")
        return positive

    def _rows_to_decide(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        frame = _as_frame(X)
        # New rows may lack a protected column that X had in fit.
        if list(frame.columns) == [n for n in self._labels if n not in self.sensitive_names_]:
            return frame
        validate_data(self, frame, reset=False, skip_check_array=True)
        return frame.set_axis(self._labels, axis="columns")  # An array has no names of its own.

    def _model_input(self, X: Any, sensitive_features: Any) -> pd.DataFrame:
        frame = self._rows_to_decide(X)
        if not self.is_aware_:
            return frame
        if sensitive_features is not None:
            check_consistent_length(frame, sensitive_features)
            refuse_reordered(X=X, sensitive_features=sensitive_features)
            given = _named_groups(sensitive_features, frame.columns)
            if len(given) != len(self.sensitive_names_):
                raise InputError(f"sensitive_features must hold {listing(self.sensitive_names_)}.")
            if set(given) != set(self.sensitive_names_):
                given = dict(zip(self.sensitive_names_, given.values(), strict=True))
            return frame.assign(**given)
        if not set(self.sensitive_names_) <= set(frame.columns):
            raise InputError(f"{self.method} decides by group, and {NO_GROUPS}")
        return frame

    def _whole_spec(
        self, groups: Collection[str], roles: Mapping[str, str], favorable: Any
    ) -> dict[str, Any]:
        spec = dict(self.spec or {})
        stated = spec.get("protected") or {}
        if not (isinstance(stated, Mapping) and set(stated) <= set(groups)):
            raise InputError(f"The spec's protected may only have settings for {listing(groups)}.")
        spec |= {"protected": {name: stated.get(name) for name in groups}, **roles}
        spec["label"] = {"column": roles["label"]}
        if favorable is not None:
            spec["label"]["favorable"] = [favorable]
        if self.rules:
            spec["gate"] = {**spec.get("gate", {}), "rules": self.rules}
        needs_group = any(row.aware for row in TABLE_10_2 if row.name == self.method)
        options = {"protected_in_deployment": needs_group, **spec.get("mitigate", {})}
        given = {"methods": [self.method], "seed": self.random_state, "capacity": self.capacity}
        spec["mitigate"] = options | {key: given[key] for key in given if given[key] is not None}
        return spec

    def _warn(self, fitted: SingleFit) -> None:
        messages = []
        if left_out := fitted.data.left_out_features:
            messages.append(
                f"Some columns were left out: {explained(left_out)}. "
                "spec={'features': {'allow': [...]}} brings one back."
            )
        if fitted.reverses:
            messages.append(f"{self.method} reverses the direction of {listing(fitted.reverses)}.")
        elif not self.passed_:
            messages.append(
                f"{self.method} found no useful model that meets the rules. tuning_ has its "
                "figures, and fairaudit.mitigate tries every method."
            )
        for message in messages:
            warnings.warn(message, stacklevel=3)


def _as_frame(X: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        return X.reset_index(drop=True)
    matrix = dense(check_array(X, "csr", dtype=None, ensure_all_finite=False))
    return pd.DataFrame(matrix).infer_objects()


def _names_a_harm(name: str) -> bool:
    return clearly_favorable(name, [NO, YES]) == {NO} or "default" in name_words(name)


def _named_groups(sensitive: Any, taken: Collection[Any]) -> dict[str, Any]:
    columns = named_columns(sensitive, lambda place: _unused_name(f"group_{place}", taken))
    return {name: column.array for name, column in columns.items()}


def _unused_name(name: str, taken: Collection[Any]) -> str:
    keys = {name_key(str(column)) for column in taken}
    while name_key(name) in keys:
        name = f"given_{name}"
    return name
