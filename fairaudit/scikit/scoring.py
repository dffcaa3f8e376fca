"""A fairness metric as a scikit-learn scorer, from one pass over the predictions."""

import warnings
from collections.abc import Iterator
from itertools import combinations
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils.metadata_routing import MetadataRequest

from fairaudit.errors import InputError
from fairaudit.estimate.catalog import FOUR_FIFTHS, METRICS, Index, PairMetric, metric_of
from fairaudit.estimate.other_names import unknown_metric
from fairaudit.estimate.rates import ConfusionCell, Counts
from fairaudit.estimate.summing import sums_by
from fairaudit.estimate.sums import Tally, UndefinedError
from fairaudit.models.arrays import Bools, Ints
from fairaudit.models.estimators import last_step
from fairaudit.models.serving.saved import Model
from fairaudit.scikit.arrays import positive_class, refuse_reordered
from fairaudit.values import gives_no_answer, value_key
from fairaudit.wording import listing

MAX_GROUPS = 200  # Every pair is compared. More are a quantity that has not been binned.
NO_GROUPS = (
    "sensitive_features was not given. Inside a Pipeline, cross_validate or GridSearchCV, call "
    "sklearn.set_config(enable_metadata_routing=True) and pass it to the outermost call."
)


class FairnessScorer:
    """What `fairaudit.scorer` returns. It asks metadata routing for `sensitive_features`."""

    def __init__(self, metric: str, favorable: Any = None) -> None:
        if metric not in (known := [FOUR_FIFTHS, *METRICS]):
            raise InputError(unknown_metric(str(metric), "a metric of decisions", known))
        self.metric, self.favorable = metric, favorable
        self._requests: dict[str, bool | str | None] = {
            "sensitive_features": True,
            "sample_weight": None,  # As in scikit-learn, the user says whether scores are weighted.
        }

    def __repr__(self) -> str:
        return f"fairaudit.scorer({self.metric!r})"

    def set_score_request(self, **requests: bool | str | None) -> "FairnessScorer":
        """As for scikit-learn's own scorers, such as `sample_weight=True`."""
        self._requests |= requests
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        for name, alias in self._requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
    ) -> float:
        if sensitive_features is None:
            raise InputError(NO_GROUPS)
        refuse_reordered(
            X=X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight
        )
        metric, last = metric_of(self.metric), _classifier_in(estimator)
        if metric.needs_labels and y is None:
            raise InputError(f"{self.metric} needs the true outcomes, y.")
        # A search's own `predict` takes no groups, so an aware model inside one reads them in X.
        is_aware = getattr(last_step(estimator)[1], "is_aware_", False)
        told = {"sensitive_features": sensitive_features} if is_aware else {}
        predicted = np.ravel(estimator.predict(X, **told))
        favorable = self._favorable(last, predicted)
        merited = _merited(y, favorable, predicted) if metric.needs_labels else None
        groups = _counts(sensitive_features, predicted == favorable, merited, sample_weight)
        try:
            return _score(metric, groups)
        except UndefinedError as error:
            message = f"{self.metric} is undefined, so its score is NaN: {error}."
            warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
            return nan

    def _favorable(self, estimator: Any, predicted: Any) -> Any:
        classes = np.ravel(getattr(estimator, "classes_", pd.unique(predicted))).tolist()
        favorable = (
            getattr(estimator, "favorable_", None) if self.favorable is None else self.favorable
        )
        if favorable is None:
            labels = estimator.labels if isinstance(estimator, Model) else None
            favorable = labels[1] if labels else positive_class(classes)
        if favorable is None or (favorable not in classes and len(classes) > 1):
            raise InputError(
                f"Say which of {listing(map(str, classes), 6)} is favorable, as in "
                f"scorer({self.metric!r}, favorable={classes[-1]!r})."
            )
        return favorable


def _classifier_in(estimator: Any) -> Any:
    """Inside any Pipelines and fitted searches. Only it knows which class it was told is good."""
    last = last_step(estimator)[1]
    return _classifier_in(last.best_estimator_) if hasattr(last, "best_estimator_") else last


def _merited(y: Any, favorable: Any, predicted: Any) -> Bools:
    labels = np.ravel(y)
    if len(labels) != len(predicted) or pd.isna(labels).any():
        raise InputError("y must have a label for each row.")
    return np.asarray(labels == favorable)


def _score(metric: PairMetric | Index, groups: list[Counts]) -> float:
    """Of the two groups that are farthest apart: a ratio of at most 1, or minus a gap's size."""
    if len(groups) < 2:
        raise UndefinedError("there are not two groups to compare")
    if isinstance(metric, Index):
        estimate = metric.compute(groups)
        if estimate.value is None:
            raise UndefinedError(estimate.reason)
        return -estimate.value
    if metric.kind == "ratio":
        ordered = sorted(groups, key=lambda group: group.rate(metric.rates[0]).value)
        return metric.value(ordered[0], ordered[-1])
    if metric.kind == "lowest":
        return min(metric.value(*pair) for pair in combinations(groups, 2))
    return -max(abs(metric.value(*pair)) for pair in combinations(groups, 2))


def _counts(sensitive: Any, selected: Bools, merited: Bools | None, weight: Any) -> list[Counts]:
    """Each combination of the sensitive features. People of unknown group are left out."""
    weight = np.ones(len(selected)) if weight is None else np.asarray(weight, float)
    group, names = np.zeros(len(selected), int), [""]
    for codes, levels in _attributes(sensitive):
        if len(codes) != len(selected):
            raise InputError(f"sensitive_features has {len(codes)} rows, and X {len(selected)}.")
        known = (group >= 0) & (codes >= 0)
        combined, present = pd.factorize(group[known] * len(levels) + codes[known])
        if len(present) > MAX_GROUPS:
            raise InputError(f"sensitive_features has over {MAX_GROUPS} groups. Give it bins.")
        names = [f"{names[n // len(levels)]} {levels[n % len(levels)]}".strip() for n in present]
        group = np.full(len(group), -1)
        group[known] = combined
    known = group >= 0
    code = 4 * group + selected + (0 if merited is None else 2 * merited)
    cells: dict[int, dict[ConfusionCell, Tally]] = {}
    for cell, tally in sums_by(code[known], weight[known]).items():
        label = None if merited is None else bool(cell & 2)
        cells.setdefault(cell // 4, {})[label, bool(cell & 1)] = tally
    return [Counts(names[group], tallies) for group, tallies in cells.items()]


def _attributes(sensitive: Any) -> Iterator[tuple[Ints, list[str]]]:
    """Each column's codes and groups, read as `measure` reads them. Unknown is -1."""
    for _, column in pd.DataFrame(sensitive).items():
        codes, cells = pd.factorize(column)
        keys = [value_key(str(cell)) for cell in cells]
        places = {
            key: n for n, key in enumerate(k for k in dict.fromkeys(keys) if not gives_no_answer(k))
        }
        yield np.array([*(places.get(key, -1) for key in keys), -1])[codes], list(places)
