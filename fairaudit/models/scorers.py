"""Fitted models that are plain data, so that they can be saved.

`predict_proba` returns one number for each row: the probability of the favorable label.
"""

from typing import Any, Literal

import numpy as np
from msgspec import Struct, field

from fairaudit.models.arrays import Floats, sigmoid
from fairaudit.models.boosters import NativeBooster
from fairaudit.models.encoding import FeatureMatrix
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
    """A type that msgspec does not know, and so hands to the hooks that save and load it."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator


class SklearnScorer(Struct, frozen=True, tag="skops"):
    """A scikit-learn estimator that has no plain form here."""

    fitted: Opaque
    compact: bool = False  # Whether it was trained on a column for each feature.

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        if self.compact:
            return np.asarray(self.fitted.estimator.predict_proba(X.compact)[:, 1])
        starts = range(0, len(X), _DENSE_ROWS)
        blocks = (X.sparse[start : start + _DENSE_ROWS].toarray() for start in starts)
        return np.concatenate([self.fitted.estimator.predict_proba(x)[:, 1] for x in blocks])


class ExistingScore(Struct, frozen=True, tag="given"):
    """An existing model's score, brought to between 0 and 1 in the same order."""

    slope: float
    intercept: float
    link: Literal["identity", "logistic"]

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        return self.rescaled(X.score)

    def rescaled(self, score: Floats) -> Floats:
        """From 0 to 1. A missing score becomes 0."""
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


Scorer = Constant | Linear | Trees | Booster | SklearnScorer | ExistingScore | Vote
