"""Builds an ONNX graph one operator at a time. A tensor is known by its name."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Tensor = str

DOUBLE, FLOAT = TensorProto.DOUBLE, TensorProto.FLOAT
INT64, STRING = TensorProto.INT64, TensorProto.STRING
ML = "ai.onnx.ml"
# The oldest versions that have RegexFullMatch, and trees with float64 thresholds.
_OPSETS = {"": 20, ML: 3}
_IR_VERSION = 9


class NotExportableError(Exception):
    """The message completes "This model cannot be exported: ..."."""


class Graph:
    """An ONNX graph being built. Unless said otherwise, a tensor has one entry for each row."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._names = (f"fairaudit/{number}" for number in count())

    def input(self, name: str, kind: int) -> Tensor:
        """A column, which the caller passes with the shape (rows, 1)."""
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows", 1]))
        return self.op("Reshape", name, [-1])

    def output(self, name: str, tensor: Tensor, kind: int) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, ["rows"]))

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> Tensor:
        """Add an operator and return its result. An input that is no tensor becomes a constant."""
        return self.results(1, operator, *inputs, **attributes)[0]

    def results(self, outputs: int, operator: str, *inputs: Any, **attributes: Any) -> list[Tensor]:
        """As `op`, for an operator with several outputs."""
        names = [next(self._names) for _ in range(outputs)]
        tensors = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(operator, tensors, names, **attributes))
        return names

    def cast(self, tensor: Tensor, kind: int) -> Tensor:
        return self.op("Cast", tensor, to=kind)

    def filled(self, value: Any) -> Tensor:
        """The same value for every row."""
        rows = self.op("Shape", self._inputs[0].name, end=1)
        return self.op("Expand", value, rows)

    def clipped(self, tensor: Tensor, low: float, high: float) -> Tensor:
        return self.op("Min", self.op("Max", tensor, low), high)

    def total(self, terms: Sequence[Any], operator: str = "Add") -> Tensor:
        """Combine the terms from left to right, since another order would round differently."""
        total: Tensor = terms[0]
        for term in terms[1:]:
            total = self.op(operator, total, term)
        return total

    def model(self, metadata: dict[str, str]) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes, "fairaudit", self._inputs, self._outputs, self._constants
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="fairaudit"
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any) -> Tensor:
        name = next(self._names)
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
