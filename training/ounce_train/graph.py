"""A small builder for ONNX graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

OPSETS = [("", 17), ("ai.onnx.ml", 1)]
IR_VERSION = 8


class Graph:
    def __init__(self, inputs: Sequence[tuple[str, int]], prefix: str = "") -> None:
        self.inputs = inputs
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def constant(self, name: str, values: NDArray[Any]) -> str:
        self.weights.append(numpy_helper.from_array(values, self.prefix + name))
        return self.prefix + name

    def integers(self, name: str, *values: int) -> str:
        return self.constant(name, np.array(values, np.int64))

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        """Append a node, and return the name of its output."""
        output = name or f"{self.prefix}{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(
            helper.make_node(operator, inputs, [output], f"{output}.node", **attributes)
        )
        return output

    def model(self, name: str, outputs: Sequence[str], notes: dict[str, str]) -> onnx.ModelProto:
        def vector(name: str, length: int = 1) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, TensorProto.INT64, [length])

        inputs = [vector(*tensor) for tensor in self.inputs]
        graph = helper.make_graph(
            self.nodes, name, inputs, list(map(vector, outputs)), self.weights
        )
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="ounce-train"
        )
        helper.set_model_props(model, notes)
        onnx.checker.check_model(model)
        return model
