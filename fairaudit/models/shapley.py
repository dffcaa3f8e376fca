"""Exact Shapley values for trees: TreeSHAP (Lundberg and others 2020), for many rows at once.

When a feature is left out, a row follows each of its branches in the share that the training rows
did. A leaf's chance of being reached is then a product with one factor for each feature on its
path: whether the row itself passes that feature's tests, or the share of training rows that did.
A Shapley value is the integral of such a product's slope as each feature is let in with a chance
that rises from 0 to 1. The product is a polynomial, so Gauss-Legendre quadrature is exact.
"""

from typing import NamedTuple

import numpy as np

from fairaudit.models.arrays import Floats
from fairaudit.models.trees import LEAF, Tree, Trees

_BLOCK_ROWS = 4096  # Small enough that a path's arrays stay in the processor's cache.
_LEAST_COVER = 1e-9  # A branch that no training row took must not divide by zero.


class _Factor(NamedTuple):
    """One feature's part in the chance of reaching a node."""

    passes: Floats | float  # 1 for the rows that pass its tests so far, and 0 for the others.
    share: float  # Of the training rows.
    value: Floats | float  # At each quadrature point, for each row.
    relative_slope: Floats | float


_UNTESTED = _Factor(1.0, 1.0, 1.0, 0.0)


def tree_contributions(trees: Trees, matrix: Floats) -> Floats:
    """The Shapley values, which for each row sum to its raw score less the training mean."""
    contributions = np.zeros(matrix.shape[::-1])
    for start in range(0, len(matrix), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        columns = np.ascontiguousarray(matrix[rows].T)
        for tree in trees.trees:
            _add_tree(tree, columns, contributions[:, rows])
    return contributions.T / (len(trees.trees) if trees.combine == "mean" else 1)


def _add_tree(tree: Tree, columns: Floats, contributions: Floats) -> None:
    points, weights = np.polynomial.legendre.leggauss(_most_features(tree) // 2 + 1)
    points, weights = (points[:, None] + 1) / 2, weights / 2

    def below(node: int, chance: Floats, factors: dict[int, _Factor]) -> Floats:
        """The sum, over the leaves under this node, of value times chance of being reached."""
        if tree.left[node] == LEAF:
            return tree.value[node] * chance
        feature = tree.feature[node]
        before = factors.get(feature, _UNTESTED)
        left = tree.goes_left(node, columns[feature])
        others, total = chance / before.value, np.zeros_like(chance)
        for child, goes in ((tree.left[node], left), (tree.right[node], ~left)):
            # A model saved before covers were stored splits its rows evenly.
            part = tree.cover[child] / tree.cover[node] if tree.cover else 0.5
            passes, share = before.passes * goes, before.share * max(part, _LEAST_COVER)
            value = share + points * (passes - share)
            after = _Factor(passes, share, value, (passes - share) / value)
            subtotal = below(child, others * value, factors | {feature: after})
            # A second test of a feature replaces what the first one credited to these leaves.
            gain = subtotal * (after.relative_slope - before.relative_slope)
            contributions[feature] += np.einsum("p,pr->r", weights, gain)
            total += subtotal
        return total

    below(0, np.ones((len(points), columns.shape[1])), {})


def _most_features(tree: Tree) -> int:
    """The most distinct features tested on any path. A child always stands after its parent."""
    tested: dict[int, frozenset[int]] = {0: frozenset()}
    for node, children in enumerate(zip(tree.left, tree.right, strict=True)):
        if children[0] != LEAF and node in tested:
            tested |= dict.fromkeys(children, tested[node] | {tree.feature[node]})
    return max(map(len, tested.values()))
