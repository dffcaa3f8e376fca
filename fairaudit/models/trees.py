"""A decision tree as plain lists."""

from typing import Any

import numpy as np
from msgspec import Struct

from fairaudit.models.arrays import Floats

LEAF = -1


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


def from_classifier(classifier: Any) -> Tree:
    """From a fitted DecisionTreeClassifier with two classes."""
    tree = classifier.tree_
    chance = tree.value[:, 0, 1] / tree.value[:, 0].sum(axis=1)
    parts = tree.feature, tree.threshold, tree.children_left, tree.children_right, chance
    return Tree(*(part.tolist() for part in parts))


def from_boosting_stage(predictor: Any) -> Tree:
    """From one stage of a fitted HistGradientBoostingClassifier."""
    nodes = predictor.nodes
    left, right = (
        np.where(nodes["is_leaf"], LEAF, nodes[s].astype(int)) for s in ("left", "right")
    )
    parts = nodes["feature_idx"], nodes["num_threshold"], left, right, nodes["value"]
    return Tree(*(part.tolist() for part in parts))
