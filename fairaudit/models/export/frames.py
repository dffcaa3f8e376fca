"""The user's own DataFrame in an ONNX graph, as `build_frame` and `as_matrix` make it."""

from collections.abc import Mapping

import numpy as np

from fairaudit.models.columns import Categories, Feature, blank_keys
from fairaudit.models.export.columns import looked_up
from fairaudit.models.export.graph import DOUBLE, FLOAT, Graph, NotExportableError, Tensor
from fairaudit.models.export.spellings import spellings
from fairaudit.models.export.steps import Levels
from fairaudit.models.features.frames import FrameColumn, Scalar
from fairaudit.values import outcome_key

_NEW_LEVEL = "\0new"  # Stands for every level that training never saw.


def frame_column(
    graph: Graph,
    column: FrameColumn,
    features: Mapping[str, tuple[Feature, Tensor]],
    groups: list[Tensor],
) -> Tensor | Levels:
    """Build one column of the estimator's input. `features` has each feature's raw tensor."""
    if column.attribute is not None:
        cells = {int(group): cell for group, cell in column.cells.items()}
        return _by_group(graph, groups[column.attribute], cells)
    if column.name not in features:
        return Levels(graph.filled(0), [column.typical])
    feature, raw = features[column.name]
    if not feature.is_number:
        return _levels(graph, column, feature, raw)
    if isinstance(column.typical, str) or column.dtype == "category":
        raise NotExportableError(f"its estimator takes the numbers in {column.name} as levels")
    if column.fills_blanks:
        raw = graph.op("Where", graph.op("IsNaN", raw), np.array(column.typical, float), raw)
    if column.dtype.lower().startswith("float32"):
        return graph.cast(graph.cast(raw, FLOAT), DOUBLE)
    return raw


def _by_group(graph: Graph, groups: Tensor, cells: Mapping[int, Scalar]) -> Levels:
    """Map each group to its cell, and any other group to a blank."""
    code = graph.filled(0)
    for position, group in enumerate(cells, 1):
        code = graph.op("Where", graph.op("Equal", groups, group), position, code)
    return Levels(code, [None, *cells.values()])


def _levels(graph: Graph, column: FrameColumn, feature: Feature, text: Tensor) -> Levels:
    declared = {outcome_key(cell): cell for cell in column.categories if isinstance(cell, str)}
    levels = [_NEW_LEVEL, *filter(None, declared | column.cells), ""]
    values = Categories(np.arange(len(levels)), levels, declared)
    patterns = {code: spellings([levels[code]], True) for code in range(1, len(levels) - 1)}
    patterns[len(levels) - 1] = spellings(blank_keys(*feature.unknown), truth_words=True)
    cells = [column.cell_of(level, values) for level in levels]
    return Levels(looked_up(graph, text, patterns, 0), cells)
