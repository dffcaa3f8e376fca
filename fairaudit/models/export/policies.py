"""A decider as ONNX operators: its scorer, any shift for the group, and its cutoff."""

import numpy as np

from fairaudit.models.arrays import clipped
from fairaudit.models.export.columns import Encoded
from fairaudit.models.export.graph import DOUBLE, Graph, NotExportableError, Tensor
from fairaudit.models.export.scores import OTHER_ESTIMATOR, Score, score
from fairaudit.models.policies import Decider, Plain, Shifted, Transformed
from fairaudit.models.scorers import FrameScorer, Scorer, SklearnScorer
from fairaudit.people.capacity import Cutoff

# A shifted score is decided on after an exponential, whose last digits differ between runtimes.
# Within this of the cutoff it counts as on it.
_ROUNDING = 1e-14
_WIDEST_LOGIT = 80.0  # Beyond it a probability is 0 or 1 to any cutoff.


def refuse_unexportable(decider: Decider) -> None:
    if decider.is_randomized:
        raise NotExportableError("it decides some people by a random draw")
    if decider.repair:
        raise NotExportableError("it first moves each person's features according to their group")
    if not isinstance(decider.policy, Plain | Shifted):
        raise NotExportableError("it scores each person a second time, as one of another group")
    if isinstance(scorer := decider.scorer, FrameScorer):
        if isinstance(scorer.model, SklearnScorer):
            raise NotExportableError(OTHER_ESTIMATOR)
        is_single = any(column.dtype.lower().startswith("float32") for column in scorer.columns)
        if scorer.steps and is_single:  # How they round it differs between versions.
            raise NotExportableError("its transformers work in float32. Train on float64 columns")


def decision(
    graph: Graph, decider: Decider, base: Score, X: list[Encoded], groups: list[Tensor]
) -> tuple[Tensor, Tensor]:
    """The final score and whether it is favorable, from the scorer's `base` and the blind `X`."""
    if not isinstance(decider.policy, Shifted):
        return base.probability, _passes(graph, base, decider.cutoff, rounding=0.0)

    def memberships(label: int | None) -> list[Tensor]:
        if decider.layout.aware:
            return _known_cells(graph, decider, groups)
        if label is None:
            return _estimated_cells(graph, decider.cell_scorers, X)
        labelled = [*X, Encoded(graph.filled(label), 2)]
        return _estimated_cells(graph, decider.cell_scorers_by_label, labelled)

    if decider.policy.basis == "cell":
        basis = memberships(None)
    else:
        of_label = graph.op("Sub", 1.0, base.probability), base.probability
        basis = [graph.op("Mul", of_label[y], cell) for y in (0, 1) for cell in memberships(y)]
    amounts = zip(basis, decider.policy.amounts, strict=True)
    shift = graph.total([graph.op("Mul", column, amount) for column, amount in amounts])
    if isinstance(decider.policy, Transformed):
        shifted = _transformed(graph, base.probability, shift)
    else:
        shifted = graph.op("Add", base.probability, shift)
    return shifted, _passes(graph, Score(shifted), decider.cutoff, _ROUNDING)


def _passes(graph: Graph, final: Score, cutoff: Cutoff, rounding: float) -> Tensor:
    if final.logit:
        return graph.op("GreaterOrEqual", final.logit, _least_passing_logit(final, cutoff))
    if cutoff.tied_share:
        return graph.op("GreaterOrEqual", final.probability, cutoff.threshold - rounding)
    return graph.op("Greater", final.probability, cutoff.threshold + rounding)


def _least_passing_logit(final: Score, cutoff: Cutoff) -> float:
    """Find the smallest logit that passes the cutoff, by bisection to neighbouring floats."""

    def passes(logit: float) -> bool:
        return bool(cutoff.probabilities(final.link(logit)))

    low, high = -_WIDEST_LOGIT, _WIDEST_LOGIT
    if passes(low):
        return -np.inf
    if not passes(high):
        return np.inf
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if passes(middle) else (middle, high)
    return high


def _known_cells(graph: Graph, decider: Decider, groups: list[Tensor]) -> list[Tensor]:
    """For each cell and then the rest, 1 for its members and 0 for others."""
    cells = []
    for key in decider.layout.cells.keys:
        member = graph.filled(1.0)
        for group, code in zip(groups, key, strict=True):
            member = graph.op("Mul", member, graph.cast(graph.op("Equal", group, code), DOUBLE))
        cells.append(member)
    return [*cells, graph.op("Sub", 1.0, graph.total(cells))]


def _estimated_cells(graph: Graph, scorers: list[Scorer | None], X: list[Encoded]) -> list[Tensor]:
    """P(cell | x) for each cell, computed as `cell_probabilities` does."""
    cells = [score(graph, s, X).probability if s else graph.filled(0.0) for s in scorers]
    if None in scorers:
        left_over = graph.op("Sub", 1.0, graph.total(cells))
        cells[scorers.index(None)] = graph.op("Max", left_over, 0.0)
    total = graph.total(cells)
    return [graph.op("Div", cell, total) for cell in cells]


def _transformed(graph: Graph, probability: Tensor, mu: Tensor) -> Tensor:
    """The fair score transform, computed as `transformed` does."""
    least, most = clipped(np.array([0.0, 1.0]))
    probability = graph.clipped(probability, least, most)
    lifted = graph.op("Add", mu, 1.0)
    product = graph.op("Mul", graph.op("Mul", probability, 4.0), mu)
    root = graph.op("Sqrt", graph.op("Sub", graph.op("Mul", lifted, lifted), product))
    return graph.op("Div", graph.op("Mul", probability, 2.0), graph.op("Add", lifted, root))
