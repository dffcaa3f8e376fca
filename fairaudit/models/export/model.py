"""A whole model as ONNX: one input for each raw column, and the two outputs of `apply`."""

from functools import reduce

import numpy as np

from fairaudit.models.encoding import NumberCoding
from fairaudit.models.export.columns import (
    NO_GROUP,
    encoded_category,
    encoded_number,
    group_input,
    number_input,
)
from fairaudit.models.export.graph import DOUBLE, INT64, Graph, NotExportableError, Tensor
from fairaudit.models.export.policies import decision, refuse_unexportable
from fairaudit.models.policies import Decider
from fairaudit.models.serving.checks import InputChecks
from fairaudit.models.serving.inputs import SCORE_FEATURE, Inputs

UNDECIDED = -1  # Where `apply` leaves the decision blank, or refuses the row's group.


def onnx_bytes(inputs: Inputs, decider: Decider, metadata: dict[str, str]) -> bytes:
    """Raises NotExportableError for a model that the graph could not match."""
    refuse_unexportable(decider)
    if inputs.decision:
        raise NotExportableError("it adjusts yes-or-no decisions, and has no score of its own")
    if not inputs.columns:
        raise NotExportableError("it reads no column")
    graph = Graph()
    features = {feature.name: feature for feature in inputs.features}
    numbers = {
        name: number_input(graph, name, feature.unknown)
        for name, feature in features.items()
        if feature.is_number
    }
    if inputs.score:
        numbers[SCORE_FEATURE] = number_input(graph, inputs.score, inputs.score_unknown)
    blanks = [graph.op("IsNaN", number) for number in numbers.values()]
    X = []
    for coding in decider.layout.codings:
        if isinstance(coding, NumberCoding):
            X.append(encoded_number(graph, numbers[coding.column], coding))
        else:
            encoded, blank = encoded_category(graph, features[coding.column], coding)
            X.append(encoded)
            blanks.append(blank)
    groups = [group_input(graph, attribute) for attribute in inputs.attributes]
    blanks += [graph.op("Less", group, 0) for group in groups]
    existing = numbers.get(SCORE_FEATURE)
    score, favorable = decision(graph, decider, X, groups, existing)

    undecided = [graph.filled(False), *(graph.op("Equal", group, NO_GROUP) for group in groups)]
    if not InputChecks(inputs, decider.layout.codings).decides_empty_rows:
        undecided.append(_combined(graph, "And", blanks))
    if existing:
        unscored = graph.op("IsNaN", existing)
        favorable = graph.op("And", favorable, graph.op("Not", unscored))
        if not inputs.blank_is_refusal:
            undecided.append(unscored)
    no_decision = _combined(graph, "Or", undecided)
    decided = graph.op("Where", no_decision, UNDECIDED, graph.cast(favorable, INT64))
    graph.output("fair_decision", decided, INT64)
    score = graph.op("Min", graph.op("Max", score, 0.0), 1.0)
    graph.output("fair_score", graph.op("Where", no_decision, np.nan, score), DOUBLE)
    return bytes(graph.model(metadata).SerializeToString())


def _combined(graph: Graph, operator: str, masks: list[Tensor]) -> Tensor:
    return reduce(lambda left, right: graph.op(operator, left, right), masks)
