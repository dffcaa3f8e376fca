"""Keeps each person on one side of the splits that an estimator makes for itself.

Early stopping on rows of people who are also being trained on never sees the model overfit.
"""

from typing import Any

import numpy as np

from fairaudit.models.arrays import Ints
from fairaudit.models.plain_models import sklearn_kind

_AUTOMATIC_ROWS = 10_000  # Above this, scikit-learn's early_stopping="auto" is on.
_DEFAULT_FOLDS = 5  # What scikit-learn means by cv=None.


def fit_by_person(
    model: Any, matrix: Any, label: Ints, weighting: dict[str, Any], person: Ints | None
) -> None:
    """Fit `model`. `weighting` holds the rows' weights, if any, under the keyword that it takes."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    folds = model.get_params(deep=False).get("cv", "no folds")
    if person is None:
        model.fit(matrix, label, **weighting)
    elif sklearn_kind(model) == "Pipeline":
        _fit_pipeline(model, matrix, label, weighting, person)
    elif folds is None or isinstance(folds, int):
        model.set_params(cv=_folds(label, person, folds or _DEFAULT_FOLDS))
        model.fit(matrix, label, **weighting)
        model.set_params(cv=folds)  # A saved model should not list its training rows.
    elif isinstance(model, HistGradientBoostingClassifier):
        _fit_boosting(model, matrix, label, weighting.get("sample_weight"), person)
    else:
        model.fit(matrix, label, **weighting)


def _fit_pipeline(
    pipeline: Any, matrix: Any, label: Ints, weighting: dict[str, Any], person: Ints
) -> None:
    """Fit the transformers on every row, as `Pipeline.fit` does, and the last step by person."""
    if len(pipeline) > 1:
        transformers = pipeline[:-1]
        matrix = transformers.fit_transform(matrix, label)
        pipeline.steps = [*transformers.steps, pipeline.steps[-1]]
    name, last = pipeline.steps[-1]
    weighting = {key.removeprefix(f"{name}__"): weight for key, weight in weighting.items()}
    fit_by_person(last, matrix, label, weighting, person)


def _folds(label: Ints, person: Ints, count: int) -> list[tuple[Ints, Ints]]:
    """Training and test rows. People are dealt to the folds in turn, in order of their label."""
    _, first, inverse = np.unique(person, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(0).permutation(len(first))
    order = shuffled[np.argsort(label[first][shuffled], kind="stable")]
    fold = (np.argsort(order) % count)[inverse]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def _fit_boosting(model: Any, matrix: Any, label: Ints, weight: Any, person: Ints) -> None:
    from sklearn.utils import _safe_indexing  # Public, despite its name.

    stops = len(label) > _AUTOMATIC_ROWS if model.early_stopping == "auto" else model.early_stopping
    if not (stops and model.validation_fraction):
        model.fit(matrix, label, sample_weight=weight)
        return
    share = model.validation_fraction  # Or a number of rows.
    count = round(1 / share if share < 1 else len(label) / share)
    training, held = _folds(label, person, max(count, 2))[0]
    model.set_params(early_stopping=True).fit(
        _safe_indexing(matrix, training),
        label[training],
        sample_weight=None if weight is None else weight[training],
        X_val=_safe_indexing(matrix, held),
        y_val=label[held],
        sample_weight_val=None if weight is None else weight[held],
    )
