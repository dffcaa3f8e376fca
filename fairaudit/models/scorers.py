"""Fitted models that give each row a chance. They are plain data, so they can be saved."""

from typing import Any, Literal

import numpy as np
from msgspec import Struct

from fairaudit.models.arrays import Floats, sigmoid
from fairaudit.models.encoding import FeatureMatrix
from fairaudit.models.trees import Tree

_DENSE_ROWS = 50_000


class Constant(Struct, frozen=True, tag="constant"):
    chance: float

    def probabilities(self, design: FeatureMatrix) -> Floats:
        return np.full(len(design), self.chance)


class Linear(Struct, frozen=True, tag="linear"):
    slopes: list[float]
    intercept: float

    def probabilities(self, design: FeatureMatrix) -> Floats:
        return sigmoid(design.sparse @ np.array(self.slopes) + self.intercept)


class Trees(Struct, frozen=True, tag="trees"):
    trees: list[Tree]
    combine: Literal["mean", "logits"]
    offset: float = 0.0

    def probabilities(self, design: FeatureMatrix) -> Floats:
        total, columns = np.full(len(design), self.offset), np.ascontiguousarray(design.compact.T)
        for tree in self.trees:
            total += tree.leaf_values(columns)
        return total / len(self.trees) if self.combine == "mean" else sigmoid(total)


class Opaque:
    """A type that msgspec does not know, and so hands to the hooks that save and load it."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator


class Foreign(Struct, frozen=True, tag="skops"):
    """A scikit-learn estimator that has no plain form here."""

    fitted: Opaque
    compact: bool = False  # Whether it was trained on a column for each feature.

    def probabilities(self, design: FeatureMatrix) -> Floats:
        if self.compact:
            return np.asarray(self.fitted.estimator.predict_proba(design.compact)[:, 1])
        starts = range(0, len(design), _DENSE_ROWS)
        blocks = (design.sparse[start : start + _DENSE_ROWS].toarray() for start in starts)
        return np.concatenate([self.fitted.estimator.predict_proba(x)[:, 1] for x in blocks])


class Given(Struct, frozen=True, tag="given"):
    """An existing model's score, brought to between 0 and 1 in the same order."""

    slope: float
    intercept: float
    link: Literal["identity", "logistic"]

    def probabilities(self, design: FeatureMatrix) -> Floats:
        return self.rescaled(design.score)

    def rescaled(self, score: Floats) -> Floats:
        line = self.slope * score + self.intercept
        return np.nan_to_num(sigmoid(line) if self.link == "logistic" else np.clip(line, 0, 1))


class Vote(Struct, frozen=True, tag="vote"):
    """The share of members that decide favorably."""

    members: list["Scorer"]
    shares: list[float]

    def probabilities(self, design: FeatureMatrix) -> Floats:
        total = np.zeros(len(design))
        for member, share in zip(self.members, self.shares, strict=True):
            total += share * (member.probabilities(design) >= 0.5)
        return total


Scorer = Constant | Linear | Trees | Foreign | Given | Vote
