"""A decision tree as plain lists."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from fairaudit.modelling.arrays import Floats

LEAF = -1


class Tree(Struct, frozen=True, dict=True):
    """A row goes left when its feature is at most the threshold. A leaf's children are -1."""

    feature: list[int]
    threshold: list[float]
    left: list[int]
    right: list[int]
    value: list[float]

    def __post_init__(self) -> None:
        # The compiled walk checks no bounds, and a saved file may be damaged.
        size = len(self.value)
        parts = zip(self.feature, self.threshold, self.left, self.right, self.value, strict=True)
        if not size or not all(
            left == LEAF or (node < left < size and node < right < size and feature >= 0)
            for node, (feature, _, left, right, _) in enumerate(parts)
        ):
            raise ValueError("a tree's branches lead nowhere")

    def leaf_values(self, matrix: Floats) -> Floats:
        compiled, values = self._compiled
        if compiled.n_features > matrix.shape[1]:
            raise ValueError("a tree reads a feature that does not exist")
        return np.asarray(values[compiled.apply(matrix)])

    @cached_property
    def _compiled(self) -> tuple[Any, Floats]:
        """scikit-learn's own walk is many times quicker than one in numpy."""
        from sklearn.tree import _tree

        size = len(self.value)
        nodes = np.zeros(size, _tree.NODE_DTYPE)
        nodes["feature"], nodes["threshold"] = self.feature, self.threshold
        nodes["left_child"], nodes["right_child"] = self.left, self.right
        compiled = _tree.Tree(max(*self.feature, 0) + 1, np.ones(1, np.intp), 1)
        state = {"max_depth": size, "node_count": size, "nodes": nodes}
        compiled.__setstate__({**state, "values": np.zeros((size, 1, 1))})
        return compiled, np.array(self.value)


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
