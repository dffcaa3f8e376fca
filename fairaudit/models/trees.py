"""Decision trees as plain data."""

from typing import Literal

import numpy as np
from msgspec import Struct

from fairaudit.models.arrays import Bools, Floats, sigmoid
from fairaudit.models.features.encoding import FeatureMatrix

LEAF = -1


class Tree(Struct, frozen=True, omit_defaults=True):
    """A row goes left when its feature is at most the threshold. A leaf's children are -1."""

    feature: list[int]
    threshold: list[float]
    left: list[int]
    right: list[int]
    value: list[float]
    # The next two are for a user's own columns. A `FeatureMatrix` has no NaN, and ranks levels.
    missing_left: list[int] = []  # The nodes at which NaN goes left.
    left_levels: dict[int, list[int]] = {}  # For a node that splits a category, the codes.
    cover: list[int] = []  # The training rows that reached each node, for Shapley values.

    def __post_init__(self) -> None:
        # A saved file may be damaged, and a loop would never end.
        size = len(self.value)
        parts = zip(self.feature, self.threshold, self.left, self.right, self.value, strict=True)
        if not size or not all(
            left == LEAF or (node < left < size and node < right < size and feature >= 0)
            for node, (feature, _, left, right, _) in enumerate(parts)
        ):
            raise ValueError("a tree's branches lead nowhere")
        if self.cover and (len(self.cover) != size or min(self.cover) < 1):
            raise ValueError("a tree's counts of rows are incomplete")

    def leaf_values(self, columns: Floats) -> Floats:
        """The value of the leaf that each row reaches. `columns` has a row for each feature."""
        values = np.empty(columns.shape[1])
        waiting = [(0, np.arange(len(values)))]
        while waiting:
            node, rows = waiting.pop()
            if self.left[node] == LEAF:
                values[rows] = self.value[node]
            elif len(rows):
                left = self.goes_left(node, columns[self.feature[node]].take(rows))
                waiting += (
                    (self.left[node], rows.compress(left)),
                    (self.right[node], rows.compress(~left)),
                )
        return values

    def goes_left(self, node: int, values: Floats) -> Bools:
        """Whether each of these values of the node's feature takes the left branch."""
        if node in self.left_levels:
            left = np.isin(values, self.left_levels[node])
        else:
            # As a float64, or numpy would round the threshold to the features' precision.
            left = values <= np.float64(self.threshold[node])
        return left | np.isnan(values) if node in self.missing_left else left


class Trees(Struct, frozen=True, tag="trees"):
    """A forest, which averages probabilities, or boosting, which sums logits."""

    trees: list[Tree]
    combine: Literal["mean", "logits"]
    offset: float = 0.0

    def predict_proba(self, X: FeatureMatrix) -> Floats:
        return self.predict_matrix(X.compact)

    def rounded(self, matrix: Floats) -> Floats:
        """Round as scikit-learn does: to float32 for a forest, and not at all for boosting."""
        return matrix.astype(np.float32) if self.combine == "mean" else matrix

    def predict_matrix(self, matrix: Floats) -> Floats:
        total, columns = np.full(len(matrix), self.offset), np.ascontiguousarray(matrix.T)
        for tree in self.trees:
            total += tree.leaf_values(columns)
        return total / len(self.trees) if self.combine == "mean" else sigmoid(total)


def between_values(bounds: Floats, values: Floats) -> Floats:
    """For splits of the form x < bound, bounds that divide the sorted `values` alike, but that lie
    halfway between two of them. A bound on a value would be some person's own."""
    above = np.searchsorted(values, bounds)
    farthest = np.finfo(bounds.dtype).max / 2
    padded = np.concatenate([[-farthest], values, [farthest]]).astype(bounds.dtype)
    low, high = padded[above], padded[above + 1]
    halfway = low / 2 + high / 2
    return np.asarray(np.where(halfway > low, halfway, high))
