"""The size model in integers, and its two saved forms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto

from . import schema
from .datasets import Functions
from .graph import Graph


@dataclass(frozen=True)
class Network:
    """One hidden layer, and one output head for each target."""

    tensors: list[tuple[str, list[str]]]
    # The tensor and the element that feed each row of `hidden_weights`.
    columns: list[tuple[str, int]]
    hidden_weights: NDArray[np.int64]
    hidden_bias: NDArray[np.int64]
    head_weights: NDArray[np.int64]
    head_bias: NDArray[np.int64]
    divisor: int

    def inputs(self) -> list[tuple[str, int]]:
        read = {*schema.TARGET} | {name for name, _ in self.columns}
        return [(name, len(elements)) for name, elements in self.tensors if name in read]

    def estimate(self, functions: Functions) -> NDArray[np.int64]:
        position = {element: at for at, element in enumerate(functions.elements())}
        features = functions.features[:, [position[column] for column in self.columns]]
        hidden = np.maximum(features @ self.hidden_weights + self.hidden_bias, 0)
        target = functions.targets()
        total = (hidden * self.head_weights[target]).sum(axis=1) + self.head_bias[target]
        estimates: NDArray[np.int64] = np.maximum(total, 0) // self.divisor
        return estimates

    def tables(self) -> dict[str, Any]:
        """The form that the plugin embeds."""
        names = [name for name, _ in self.inputs()]
        return {
            "inputs": self.inputs(),
            "columns": [(names.index(name), element) for name, element in self.columns],
            "hidden_weights": self.hidden_weights.ravel().tolist(),
            "hidden_bias": self.hidden_bias.tolist(),
            "selectors": [names.index(name) for name in schema.TARGET if name in names],
            "head_weights": self.head_weights.ravel().tolist(),
            "head_bias": self.head_bias.tolist(),
            "divisor": self.divisor,
        }

    def to_onnx(self) -> onnx.ModelProto:
        """Doubles hold these integers exactly, so the order of a sum cannot matter."""
        graph = Graph(self.inputs())
        lengths = [length for _, length in graph.inputs]
        starts = dict(zip(dict(graph.inputs), np.cumsum([0, *lengths]), strict=False))
        indices = np.array([[starts[name] + element for name, element in self.columns]], np.int64)

        def weights(name: str) -> str:
            return graph.constant(name, getattr(self, name).astype(np.float64))

        row = graph.add("Concat", *starts, axis=0)
        row = graph.add("Gather", row, graph.constant("vocabulary", indices))
        row = graph.add("Cast", row, to=TensorProto.DOUBLE)
        row = graph.add("MatMul", row, weights("hidden_weights"))
        row = graph.add("Relu", graph.add("Add", row, weights("hidden_bias")))
        heads = graph.constant("head_weights", self.head_weights.T.astype(np.float64))
        row = graph.add("Add", graph.add("MatMul", row, heads), weights("head_bias"))
        row = graph.add("Cast", graph.add("Relu", row), to=TensorProto.INT64)
        row = graph.add("Reshape", row, graph.constant("flat", np.array([-1], np.int64)))
        divisor = graph.constant("divisor", np.array([self.divisor], np.int64))
        head = graph.add("Add", *schema.TARGET) if schema.TARGET[1] in starts else "target"
        graph.add("Div", graph.add("Gather", row, head), divisor, name="native_bytes")

        elements = dict(self.tensors)
        vocabulary = (f"{name}:{elements[name][at]}".rstrip(":") for name, at in self.columns)
        return graph.model("size", ["native_bytes"], {"vocabulary": " ".join(vocabulary)})
