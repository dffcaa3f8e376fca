"""A scorer as ONNX operators that round exactly as the scorer itself does."""

import json
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from onnx import numpy_helper

from fairaudit.models.arrays import sigmoid
from fairaudit.models.boosters import XGBoost
from fairaudit.models.export.columns import Encoded
from fairaudit.models.export.graph import (
    DOUBLE,
    FLOAT,
    INT64,
    ML,
    Graph,
    NotExportableError,
    Tensor,
)
from fairaudit.models.scorers import Booster, Constant, ExistingScore, Linear, Scorer
from fairaudit.models.trees import LEAF, Tree, Trees

OTHER_ESTIMATOR = "its estimator is neither a logistic regression, a forest nor boosted trees"
_LEAST_LOGIT = -80.0  # Its exponential still fits in a float32.


class Score(NamedTuple):
    """A probability and, where there is one, the logit that it comes from.

    Runtimes differ in the last digit of an exponential. So a decision is taken on the logit, and
    `link` gives the probability that fairaudit itself would find for one.
    """

    probability: Tensor
    logit: Tensor | None = None
    link: Callable[[float], float] = lambda logit: float(sigmoid(np.array([logit]))[0])


def score(graph: Graph, scorer: Scorer, X: list[Encoded], existing: Tensor | None = None) -> Score:
    """Add a scorer to the graph. `existing` is the score column, if it adjusts another model."""
    if isinstance(scorer, Constant):
        return Score(graph.filled(scorer.probability))
    if isinstance(scorer, Linear):
        return _logistic(graph, _linear(graph, scorer, X))
    if isinstance(scorer, Trees):
        return tree_score(graph, scorer, _matrix(graph, X))
    if isinstance(scorer, Booster):
        return booster_score(graph, scorer.native, _matrix(graph, X))
    if isinstance(scorer, ExistingScore) and existing:
        return _rescaled(graph, scorer, existing)
    raise NotExportableError(OTHER_ESTIMATOR)


def matrix_score(graph: Graph, model: Scorer, columns: list[Tensor], is_sparse: bool) -> Score:
    """As `predict_table`, for a model of the user's own columns."""
    if isinstance(model, Linear):
        X = [Encoded(graph.filled(0), 1, column) for column in columns]
        return score(graph, model, X)
    matrix = stacked(graph, columns)
    if is_sparse and isinstance(model, Booster) and isinstance(model.native, XGBoost):
        matrix = graph.op(
            "Where", graph.op("Equal", matrix, 0.0), np.nan, matrix
        )  # They are absent.
    rounded = graph.cast(graph.cast(matrix, FLOAT), DOUBLE)
    if isinstance(model, Trees):
        return tree_score(graph, model, rounded if model.combine == "mean" else matrix)
    assert isinstance(model, Booster)
    return booster_score(
        graph, model.native, rounded if isinstance(model.native, XGBoost) else matrix
    )


def tree_score(graph: Graph, trees: Trees, matrix: Tensor) -> Score:
    total = graph.total([graph.filled(trees.offset), *_leaves(graph, trees, matrix, np.float64)])
    if trees.combine == "mean":
        return Score(graph.op("Div", total, float(len(trees.trees))))
    return _logistic(graph, total)


def booster_score(graph: Graph, booster: Any, matrix: Tensor) -> Score:
    """Add a booster to the graph: in float64 for LightGBM, and in float32 for XGBoost."""
    try:
        trees = booster.trees()
    except ValueError as error:
        raise NotExportableError(str(error)) from error
    if not isinstance(booster, XGBoost):
        return tree_score(graph, trees, matrix)._replace(link=lambda x: 1 / (1 + math.exp(-x)))
    one = np.float32(1)
    # Its own roundings of the starting logit and of the link are read from a copy with no leaves.
    empty, row = _with_zero_leaves(booster), np.zeros((1, booster.booster.num_features()))
    start = graph.filled(empty.inplace_predict(row, predict_type="margin")[0])
    logit = graph.cast(graph.total([start, *_leaves(graph, trees, matrix, np.float32)]), DOUBLE)
    odds = graph.cast(_odds_against(graph, logit), FLOAT)
    probability = graph.cast(graph.op("Div", one, graph.op("Add", odds, one)), DOUBLE)

    def link(margin: float) -> float:
        return float(empty.inplace_predict(row, base_margin=np.array([margin], np.float32))[0])

    return Score(probability, logit, link)


def _with_zero_leaves(booster: XGBoost) -> Any:
    model = json.loads(booster.booster[:1].save_raw("json"))
    for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
        tree["split_conditions"] = [0.0] * len(tree["split_conditions"])
    return XGBoost.from_text(json.dumps(model)).booster


def _odds_against(graph: Graph, logit: Tensor) -> Tensor:
    return graph.op("Exp", graph.op("Neg", graph.op("Max", logit, _LEAST_LOGIT)))


def _logistic(graph: Graph, logit: Tensor) -> Score:
    return Score(graph.op("Div", 1.0, graph.op("Add", _odds_against(graph, logit), 1.0)), logit)


def _linear(graph: Graph, linear: Linear, X: list[Encoded]) -> Tensor:
    terms, start = [graph.filled(0.0)], 0
    for feature in X:
        slope = graph.op("Gather", linear.slopes[start : start + feature.width], feature.slot)
        terms.append(slope if feature.value is None else graph.op("Mul", slope, feature.value))
        start += feature.width
    return graph.total([*terms, linear.intercept])


def _rescaled(graph: Graph, scorer: ExistingScore, existing: Tensor) -> Score:
    line = graph.op("Add", graph.op("Mul", existing, scorer.slope), scorer.intercept)
    if scorer.link == "logistic":
        rescaled = _logistic(graph, line)
    else:
        rescaled = Score(graph.clipped(line, 0.0, 1.0))
    blank = graph.op("IsNaN", existing)
    return rescaled._replace(probability=graph.op("Where", blank, 0.0, rescaled.probability))


def _matrix(graph: Graph, X: list[Encoded]) -> Tensor:
    return stacked(graph, [graph.cast(feature.compact(graph), DOUBLE) for feature in X])


def stacked(graph: Graph, columns: list[Tensor]) -> Tensor:
    """A matrix with these columns."""
    return graph.op("Concat", *(graph.op("Unsqueeze", column, [1]) for column in columns), axis=1)


def _leaves(graph: Graph, trees: Trees, matrix: Tensor, precision: type) -> list[Tensor]:
    """Each tree's value, looked up by leaf number, since ONNX sums trees in no fixed order."""
    return [
        graph.op("Gather", np.array(tree.value, precision), _leaf_number(graph, tree, matrix))
        for tree in trees.trees
    ]


def _leaf_number(graph: Graph, tree: Tree, matrix: Tensor) -> Tensor:
    nodes = _nodes(tree)
    leaves = [node.number for node in nodes if node.mode == "LEAF"]
    number = graph.op(
        "TreeEnsembleRegressor",
        matrix,
        domain=ML,
        n_targets=1,
        nodes_treeids=[0] * len(nodes),
        nodes_nodeids=[node.number for node in nodes],
        nodes_modes=[node.mode for node in nodes],
        nodes_featureids=[node.feature for node in nodes],
        nodes_values_as_tensor=numpy_helper.from_array(np.array([n.value for n in nodes], float)),
        nodes_truenodeids=[node.if_true for node in nodes],
        nodes_falsenodeids=[node.if_false for node in nodes],
        nodes_missing_value_tracks_true=[int(node.missing_is_true) for node in nodes],
        target_treeids=[0] * len(leaves),
        target_nodeids=leaves,
        target_ids=[0] * len(leaves),
        target_weights=list(map(float, leaves)),
    )
    return graph.cast(graph.op("Reshape", number, [-1]), INT64)


class _Node(NamedTuple):
    number: int
    mode: str = "LEAF"
    feature: int = 0
    value: float = 0.0
    if_true: int = 0
    if_false: int = 0
    missing_is_true: bool = False


def _nodes(tree: Tree) -> list[_Node]:
    """List a tree's ONNX nodes. A split on a set of levels becomes a chain of equality tests."""
    nodes: list[_Node] = []
    spare = len(tree.value)
    for number, (left, right) in enumerate(zip(tree.left, tree.right, strict=True)):
        feature, missing_left = tree.feature[number], number in tree.missing_left
        if left == LEAF:
            nodes.append(_Node(number))
        elif number in tree.left_levels:
            levels = tree.left_levels[number] or [-1]  # No level has this code.
            chain = [number, *range(spare, spare + len(levels) - 1), right]
            spare += len(levels) - 1
            nodes += [
                _Node(link, "BRANCH_EQ", feature, level, left, following, missing_left)
                for link, following, level in zip(chain, chain[1:], levels, strict=False)
            ]
        else:
            threshold = tree.threshold[number]
            nodes.append(_Node(number, "BRANCH_LEQ", feature, threshold, left, right, missing_left))
    return nodes
