"""A Pipeline's imputers, scalers and encoders in an ONNX graph, rounding as scikit-learn does.

What becomes of a text column is found by running the steps themselves on each of its levels.
skl2onnx does not serve: it imputes in float32, which changes decisions, and refuses blank text.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairaudit.models.export.graph import DOUBLE, INT64, Graph, NotExportableError, Tensor
from fairaudit.models.features.frames import FrameColumn, Scalar, as_matrix, dense, frame_of
from fairaudit.models.pipelines import picked, source_columns
from fairaudit.models.plain_models import sklearn_kind

_UNSEEN = -1.23456e30  # A number that no encoder has met.


class Levels(NamedTuple):
    """A column with few values."""

    code: Tensor
    cells: list[Scalar]  # For each code.


class Transformed(NamedTuple):
    columns: list[Tensor]
    refusals: list[Tensor]  # Masks of the rows on which a step raises.
    is_sparse: bool


def transformed(
    graph: Graph, steps: Any, columns: Sequence[FrameColumn], inputs: list[Tensor | Levels]
) -> Transformed:
    """The columns that the last step reads. With no `steps`, they are the frame's own."""

    def run(place: int, cell: Scalar) -> Any:
        """One row: this cell, among typical ones."""
        cells = [cell if n == place else column.typical for n, column in enumerate(columns)]
        frame = frame_of(columns, [c.as_array([x]) for c, x in zip(columns, cells, strict=True)])
        return steps.transform(frame) if steps else frame

    refusals: list[Tensor] = []
    numbers = [None if isinstance(one, Levels) else one for one in inputs]
    outputs = _Walk(graph, refusals).through(steps, numbers)
    sources = np.array(source_columns(steps, list(range(len(inputs)))))
    for place, levels in enumerate(inputs):
        if isinstance(levels, Levels) and len(ours := np.flatnonzero(sources == place)):
            rows = [(place, cell) for cell in levels.cells]
            table = _looked_up(graph, levels.code, run, rows, ours, refusals)
            for output, column in zip(ours, table, strict=True):
                outputs[output] = column
    is_sparse = hasattr(run(-1, None), "toarray")
    return Transformed([output for output in outputs if output], refusals, is_sparse)


def _looked_up(
    graph: Graph,
    code: Tensor,
    run: Callable[..., Any],
    arguments: Sequence[tuple[Any, ...]],
    outputs: Any,
    refusals: list[Tensor],
) -> list[Tensor]:
    """Some outputs of `run`, for each row by its code among the arguments."""
    table, raises = np.zeros((len(arguments), len(outputs))), np.zeros(len(arguments), bool)
    for number, each in enumerate(arguments):
        try:
            with warnings.catch_warnings(action="ignore"):
                table[number] = dense(as_matrix(run(*each)))[0, outputs]
        except (ValueError, TypeError):
            raises[number] = True
    if raises.any():
        refusals.append(graph.op("Gather", raises, code))
    return [graph.op("Gather", column, code) for column in table.T]


class _Walk(NamedTuple):
    """Follows the numbers through the steps. A column that comes from text is None throughout."""

    graph: Graph
    refusals: list[Tensor]

    def through(self, step: Any, columns: list[Tensor | None]) -> list[Tensor | None]:
        kind = sklearn_kind(step)
        if step in (None, "passthrough") or (kind == "FunctionTransformer" and step.func is None):
            return list(columns)
        if step == "drop" or not columns:
            return []
        if kind == "Pipeline":
            for _, part in step.steps:
                columns = self.through(part, columns)
            return columns
        if kind == "ColumnTransformer" and not step.transformer_weights:
            places = list(range(len(columns)))
            parts = ((part, picked(step, which, places)) for _, part, which in step.transformers_)
            return [
                c for part, some in parts for c in self.through(part, [columns[n] for n in some])
            ]
        methods = {"Imputer": self._imputed, "Scaler": self._scaled, "Encoder": self._encoded}
        if kind not in _STEPS:
            raise NotExportableError(
                f"its step {type(step).__name__} is no simple imputer, scaler, or one-hot or "
                "ordinal encoder"
            )
        sources = np.array(source_columns(step, list(range(len(columns)))))
        outputs: list[Tensor | None] = [None] * len(sources)
        for place, number in enumerate(columns):
            if number and len(ours := np.flatnonzero(sources == place)):
                made = methods[_STEPS[kind]](step, place, number, ours)
                for output, column in zip(ours, made, strict=False):
                    outputs[output] = column
        return outputs

    def _imputed(self, step: Any, place: int, number: Tensor, _: Any) -> Iterator[Tensor]:
        """The number unless training had none, and then any indicator."""
        op, marker, fill = self.graph.op, step.missing_values, step.statistics_[place]
        blank = op("IsNaN", number) if pd.isna(marker) else op("Equal", number, float(marker))
        if isinstance(fill, str):
            raise NotExportableError("its imputer fills a number's blanks with text")
        if not pd.isna(fill):
            yield op("Where", blank, float(fill), number)
        yield self.graph.cast(blank, DOUBLE)

    def _scaled(self, step: Any, place: int, number: Tensor, _: Any) -> Iterator[Tensor]:
        kind, op = sklearn_kind(step), self.graph.op
        if kind == "MinMaxScaler":
            number = op("Add", op("Mul", number, step.scale_[place]), step.min_[place])
        else:
            centre = (
                step.mean_ if getattr(step, "with_mean", False) else getattr(step, "center_", None)
            )
            number = number if centre is None else op("Sub", number, centre[place])
            number = number if step.scale_ is None else op("Div", number, step.scale_[place])
        if getattr(step, "clip", False):
            low, high = map(float, getattr(step, "feature_range", (-1, 1)))
            clipped = self.graph.clipped(number, low, high)
            number = op("Where", op("IsNaN", number), number, clipped)
        yield number

    def _encoded(self, step: Any, place: int, number: Tensor, outputs: Any) -> Iterator[Tensor]:
        """Numbers that are labels, such as job codes."""
        op = self.graph.op
        known = [float(value) for value in step.categories_[place] if not pd.isna(value)]
        code = self.graph.cast(op("IsNaN", number), INT64)
        for position, value in enumerate(known, 2):
            code = op("Where", op("Equal", number, value), position, code)

        def run(value: float) -> Any:
            row = {n: each[:1] for n, each in enumerate(step.categories_)} | {place: [value]}
            frame = pd.DataFrame(row)
            return step.transform(
                frame.set_axis(getattr(step, "feature_names_in_", frame.columns), axis=1)
            )

        values = [(value,) for value in (_UNSEEN, np.nan, *known)]
        yield from _looked_up(self.graph, code, run, values, outputs, self.refusals)


_STEPS = {
    "SimpleImputer": "Imputer",
    **dict.fromkeys(["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"], "Scaler"),
    **dict.fromkeys(["OneHotEncoder", "OrdinalEncoder"], "Encoder"),
}
