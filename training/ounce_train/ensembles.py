"""The pass model in integers, and its two saved forms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto

from .datasets import PassSamples
from .graph import Graph
from .trees import TableNode, Tree, add_ensemble, append_tables, features_read, sum_leaves

# A saving grows with the function, so the trees give it for each byte of this input, plus a few.
FACTOR, FACTOR_OFFSET = "estimated_bytes", 16
DIVISOR = 1000


def factor(samples: PassSamples) -> NDArray[np.int64]:
    return samples.column(FACTOR) + FACTOR_OFFSET


@dataclass(frozen=True)
class Ensembles:
    """Each output is the sum of its own trees, times the factor, over the divisor."""

    outputs: dict[str, list[Tree]]
    # Each tensor's name, with the name that the trees give each of its elements.
    tensors: dict[str, list[str]]

    def predict(self, output: str, samples: PassSamples) -> NDArray[np.int64]:
        product = sum_leaves(self.outputs[output], samples.column, len(samples)) * factor(samples)
        rounded: NDArray[np.int64] = np.sign(product) * (np.abs(product) // DIVISOR)
        return rounded

    def _layout(self) -> tuple[list[tuple[str, int]], dict[str, int]]:
        """The inputs, and each feature's position once they are laid end to end."""
        read = features_read([tree for trees in self.outputs.values() for tree in trees]) | {FACTOR}
        inputs = {name: elements for name, elements in self.tensors.items() if read & {*elements}}
        row = (element for elements in inputs.values() for element in elements)
        columns = {element: at for at, element in enumerate(row)}
        return [(name, len(elements)) for name, elements in inputs.items()], columns

    def tables(self) -> dict[str, Any]:
        """The form that the plugin embeds."""
        inputs, columns = self._layout()
        nodes: list[TableNode] = []
        roots = [(name, append_tables(own, columns, nodes)) for name, own in self.outputs.items()]
        scaling = {"factor": (columns[FACTOR], FACTOR_OFFSET), "divisor": DIVISOR}
        return {"inputs": inputs, "outputs": roots, "nodes": nodes} | scaling

    def to_onnx(self) -> onnx.ModelProto:
        inputs, columns = self._layout()
        graph = Graph(inputs)
        sums = add_ensemble(graph, list(self.outputs.values()), columns)
        sums = graph.add("Cast", sums, to=TensorProto.INT64)
        scale = graph.add("Add", FACTOR, graph.integers("factor_offset", FACTOR_OFFSET))
        sums = graph.add("Div", graph.add("Mul", sums, scale), graph.integers("divisor", DIVISOR))
        for at, name in enumerate(self.outputs):
            graph.add("Gather", sums, graph.integers(f"{name}_position", at), name=name)
        return graph.model("passes", list(self.outputs), {})
