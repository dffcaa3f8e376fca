"""Fitted models that are plain data, so that they can be saved.

`predict_proba` returns one number for each row: the probability of the favorable label.
"""

from typing import Any, Literal

import numpy as np
from msgspec import Struct, field
from scipy.sparse import csr_array

from fairaudit.errors import InputError, first_line
from fairaudit.models.arrays import Floats, sigmoid
from fairaudit.models.boosters import NativeBooster
from fairaudit.models.features.encoding import FeatureMatrix
from fairaudit.models.features.frames import FrameColumn, as_matrix, build_frame, dense
from fairaudit.models.trees import Trees

_DENSE_ROWS = 50_000  # Rows made dense at a time, which bounds memory.


class Constant(Struct, frozen=True, tag="constant"):
    probability: float = field(name="chance")

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        return np.full(len(X), self.probability)


class Linear(Struct, frozen=True, tag="linear"):
    """A logistic regression."""

    slopes: list[float]
    intercept: float

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        return sigmoid(X.sparse @ np.array(self.slopes) + self.intercept)


class Booster(Struct, frozen=True, tag="booster"):
    """A LightGBM or XGBoost model of `FeatureMatrix.compact`."""

    native: NativeBooster

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        return self.native.predict_matrix(X.compact)


class Opaque:
    """Wraps an estimator, so that msgspec hands it to the hooks that save and load it."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator


class SklearnScorer(Struct, frozen=True, omit_defaults=True, tag="skops"):
    """A scikit-learn estimator that has no plain form here."""

    fitted: Opaque
    compact: bool = False  # Whether it was trained on a column for each feature.
    flipped: bool = False  # Whether the favorable label is its first class.

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        if self.compact:
            return predict_table(self, X.compact)
        starts = range(0, len(X), _DENSE_ROWS)
        blocks = (X.sparse[start : start + _DENSE_ROWS].toarray() for start in starts)
        return np.concatenate([predict_table(self, block) for block in blocks])


MatrixModel = Linear | Trees | Booster


class FrameScorer(Struct, frozen=True, tag="frame"):
    """The user's estimator, which reads their own DataFrame."""

    columns: list[FrameColumn]
    steps: Opaque | None  # The transformers of a Pipeline whose last step is plain data.
    model: MatrixModel | SklearnScorer
    means: list[float] = []  # Of a linear model's columns in training, which reasons start from.

    def frame(self, X: FeatureMatrix) -> Any:
        return build_frame(self.columns, X.people, X.names)

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        starts = range(0, len(X), _DENSE_ROWS)
        frame = self.frame(X)
        blocks = (self._predict_frame(frame[start : start + _DENSE_ROWS]) for start in starts)
        return np.concatenate([np.empty(0), *blocks])

    def _predict_frame(self, frame: Any) -> Floats:
        try:
            table = self.steps.estimator.transform(frame) if self.steps else frame
            score = predict_table(self.model, table)
            if np.isnan(score).any():
                raise ValueError("it has no score for a row with a blank")
        except ValueError as error:
            raise InputError(f"The estimator refused some rows: {first_line(error)}") from error
        return score


def predict_table(model: MatrixModel | SklearnScorer, table: Any) -> Floats:
    """The scores for a DataFrame or a matrix like the one that the model was fitted on."""
    if isinstance(model, SklearnScorer):
        return np.asarray(model.fitted.estimator.predict_proba(table)[:, 0 if model.flipped else 1])
    matrix = as_matrix(table)
    if isinstance(model, Booster):
        return model.native.predict_matrix(matrix)
    if isinstance(model, Trees):
        return model.predict_matrix(model.rounded(dense(matrix)))
    # Not a dense product, whose rounding can depend on a row's position.
    return sigmoid(csr_array(matrix) @ np.array(model.slopes) + model.intercept)


class ExistingScore(Struct, frozen=True, tag="given"):
    """An existing model's score, brought to between 0 and 1 in the same order."""

    slope: float
    intercept: float
    link: Literal["identity", "logistic"]

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        return self.rescaled(X.score)

    def rescaled(self, score: Floats) -> Floats:
        """Map the existing score to between 0 and 1. A missing score becomes 0."""
        line = self.slope * score + self.intercept
        return np.nan_to_num(sigmoid(line) if self.link == "logistic" else np.clip(line, 0, 1))


class Vote(Struct, frozen=True, tag="vote"):
    """The share of members that decide favorably."""

    members: list["Scorer"]
    shares: list[float]

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        total = np.zeros(len(X))
        for member, share in zip(self.members, self.shares, strict=True):
            total += share * (member.predict_proba(X) >= 0.5)
        return total


Scorer = Constant | Linear | Trees | Booster | SklearnScorer | FrameScorer | ExistingScore | Vote
