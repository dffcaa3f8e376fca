"""Fitted models that are plain data, so that they can be saved.

`predict_proba` returns one number for each row: the probability of the favorable label.
"""

from typing import Any, Literal

import numpy as np
from msgspec import Struct, field

from fairaudit.models.arrays import Floats, sigmoid
from fairaudit.models.encoding import FeatureMatrix

LEAF = -1
_DENSE_ROWS = 50_000  # Rows made dense at a time, which bounds memory.


class Tree(Struct, frozen=True):
    """A row goes left when its feature is at most the threshold. A leaf's children are -1."""

    feature: list[int]
    threshold: list[float]
    left: list[int]
    right: list[int]
    value: list[float]

    def __post_init__(self) -> None:
        # A saved file may be damaged, and a loop would never end.
        size = len(self.value)
        parts = zip(self.feature, self.threshold, self.left, self.right, self.value, strict=True)
        if not size or not all(
            left == LEAF or (node < left < size and node < right < size and feature >= 0)
            for node, (feature, _, left, right, _) in enumerate(parts)
        ):
            raise ValueError("a tree's branches lead nowhere")

    def leaf_values(self, columns: Floats) -> Floats:
        """`columns` has a row for each feature."""
        values = np.empty(columns.shape[1])
        waiting = [(0, np.arange(len(values)))]
        while waiting:
            node, rows = waiting.pop()
            if self.left[node] == LEAF:
                values[rows] = self.value[node]
            elif len(rows):
                # As a float64, or numpy would round the threshold to the features' precision.
                left = columns[self.feature[node]].take(rows) <= np.float64(self.threshold[node])
                waiting += (
                    (self.left[node], rows.compress(left)),
                    (self.right[node], rows.compress(~left)),
                )
        return values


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


class Trees(Struct, frozen=True, tag="trees"):
    """A forest, which averages probabilities, or boosting, which sums logits."""

    trees: list[Tree]
    combine: Literal["mean", "logits"]
    offset: float = 0.0

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        total, columns = np.full(len(X), self.offset), np.ascontiguousarray(X.compact.T)
        for tree in self.trees:
            total += tree.leaf_values(columns)
        return total / len(self.trees) if self.combine == "mean" else sigmoid(total)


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


Scorer = Constant | Linear | Trees | SklearnScorer | ExistingScore | Vote
