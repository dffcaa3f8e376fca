"""A whole model as ONNX: one input for each raw column, and the outputs of `apply`."""

import numpy as np

from fairaudit.errors import InputError
from fairaudit.models.columns import Feature
from fairaudit.models.export import scores
from fairaudit.models.export.columns import (
    NO_GROUP,
    Encoded,
    encoded_category,
    encoded_number,
    group_input,
    number_input,
)
from fairaudit.models.export.frames import frame_column
from fairaudit.models.export.graph import DOUBLE, INT64, STRING, Graph, NotExportableError, Tensor
from fairaudit.models.export.policies import decision, refuse_unexportable
from fairaudit.models.export.steps import transformed
from fairaudit.models.features.encoding import NumberCoding
from fairaudit.models.features.frames import Labels
from fairaudit.models.inputs import SCORE_FEATURE, Inputs
from fairaudit.models.policies import Decider
from fairaudit.models.scorers import FrameScorer
from fairaudit.wording import listing

UNDECIDED = -1  # Where `apply` leaves the decision blank, or refuses the row's group.


def onnx_bytes(inputs: Inputs, decider: Decider, labels: Labels, metadata: dict[str, str]) -> bytes:
    """Serialise the model as ONNX. Raises NotExportableError if the graph could not match it."""
    refuse_unexportable(decider)
    if inputs.decision:
        raise NotExportableError("it adjusts yes-or-no decisions, and has no score of its own")
    if not inputs.columns:
        raise NotExportableError("it reads no column")
    if hashed := inputs.hashed:
        raise InputError(
            f"An ONNX file would spell out the values of {listing(hashed)}, which could be names. "
            "Run mitigate again with features.allow if they are not, or features.exclude."
        )
    graph = Graph()
    raw = {feature.name: (feature, _input(graph, feature)) for feature in inputs.features}
    existing = number_input(graph, inputs.score, inputs.score_unknown) if inputs.score else None
    numbers = {name: tensor for name, (feature, tensor) in raw.items() if feature.is_number}
    numbers |= {SCORE_FEATURE: existing} if existing else {}
    blanks = [graph.op("IsNaN", number) for number in numbers.values()]
    X = []
    for coding in decider.layout.codings:
        if isinstance(coding, NumberCoding):
            X.append(encoded_number(graph, numbers[coding.column], coding))
        else:
            encoded, blank = encoded_category(graph, *raw[coding.column], coding)
            X.append(encoded)
            blanks.append(blank)
    groups = [group_input(graph, attribute) for attribute in inputs.attributes]
    blanks += [graph.op("Less", group, 0) for group in groups]
    refusals: list[Tensor] = []
    if isinstance(scorer := decider.scorer, FrameScorer):
        used = {coding.column: raw[coding.column] for coding in decider.layout.codings}
        frame = [frame_column(graph, column, used, groups) for column in scorer.columns]
        steps = scorer.steps.estimator if scorer.steps else None
        columns, refusals, is_sparse = transformed(graph, steps, scorer.columns, frame)
        model_score = scores.matrix_score(graph, scorer.model, columns, is_sparse)
        refusals.append(graph.op("IsNaN", model_score.logit or model_score.probability))
    else:
        with_groups = [*X, *_encoded_groups(graph, groups, decider.layout.group_counts)]
        model_score = scores.score(graph, decider.scorer, with_groups, existing)
    score, favorable = decision(graph, decider, model_score, X, groups)

    undecided = [graph.filled(False), *(graph.op("Equal", group, NO_GROUP) for group in groups)]
    undecided += refusals
    if not inputs.decides_empty_rows(decider.layout.codings):
        undecided.append(graph.total(blanks, "And"))
    if existing:
        unscored = graph.op("IsNaN", existing)
        favorable = graph.op("And", favorable, graph.op("Not", unscored))
        if not inputs.blank_is_refusal:
            undecided.append(unscored)
    no_decision = graph.total(undecided, "Or")
    decided = graph.op("Where", no_decision, UNDECIDED, graph.cast(favorable, INT64))
    graph.output("fair_decision", decided, INT64)
    score = graph.clipped(score, 0.0, 1.0)
    graph.output("fair_score", graph.op("Where", no_decision, np.nan, score), DOUBLE)
    if labels:
        is_text = isinstance(labels[0], str)
        label = graph.op("Gather", [*labels, "" if is_text else np.nan], decided)  # -1 is the last.
        graph.output("fair_prediction", label, STRING if is_text else DOUBLE)
    return bytes(graph.model(metadata).SerializeToString())


def _input(graph: Graph, feature: Feature) -> Tensor:
    if feature.is_number:
        return number_input(graph, feature.name, feature.unknown)
    return graph.input(feature.name, STRING)


def _encoded_groups(graph: Graph, groups: list[Tensor], counts: list[int]) -> list[Encoded]:
    """As `EncodedData.X`: an unknown group takes the last slot. A blind model has no counts."""
    return [
        Encoded(graph.op("Where", graph.op("Less", group, 0), count, group), count + 1)
        for group, count in zip(groups, counts, strict=False)
    ]
