"""The policy in integers, and its two saved forms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from . import schema
from .datasets import Samples
from .graph import Graph
from .trees import (
    FLOAT_INTEGERS,
    NODE_FIELDS,
    Split,
    TableNode,
    Tree,
    add_ensemble,
    append_tables,
    features_read,
    sum_leaves,
)

# The inputs that select a threshold: the kind of build, and then LLVM's advice.
DOMAIN = ["target", "language", "phase"]
SELECTORS = [*DOMAIN, "inlining_default"]
# No sum of leaves reaches this.
UNREACHABLE = FLOAT_INTEGERS


def selector_sizes() -> list[int]:
    """How many values each of `SELECTORS` has."""
    return [*(len(schema.values(name)) for name in DOMAIN), 2]


def domains(samples: Samples) -> list[NDArray[np.int64]]:
    """The samples' values for each of `DOMAIN`."""
    return [samples.targets(), *map(samples.column, DOMAIN[1:])]


def following_llvm() -> NDArray[np.int64]:
    """Thresholds under which every answer is LLVM's."""
    return np.broadcast_to([UNREACHABLE, -UNREACHABLE], selector_sizes()).copy()


@dataclass(frozen=True)
class Forest:
    """Inlines where the sum of the leaves passes the threshold that the selectors pick."""

    trees: list[Tree]
    thresholds: NDArray[np.int64]
    # A score nearer than this to its threshold asks for the look-ahead.
    doubt: int = 0

    def scores(self, samples: Samples) -> NDArray[np.int64]:
        """As in the plugin, if its budget for the look-ahead does not run out."""
        scores = self.sum_leaves(samples.without_look_ahead())
        is_unsure = np.abs(scores - self._threshold(samples)) < self.doubt
        scores[is_unsure] = self.sum_leaves(samples.select(is_unsure))
        return scores

    def sum_leaves(self, samples: Samples) -> NDArray[np.int64]:
        return sum_leaves(self.trees, samples.column, len(samples))

    def inlines(self, samples: Samples) -> NDArray[np.bool_]:
        return self.scores(samples) > self._threshold(samples)

    def _threshold(self, samples: Samples) -> NDArray[np.int64]:
        found: NDArray[np.int64] = self.thresholds[*domains(samples), samples.column(SELECTORS[-1])]
        return found

    def inputs(self) -> dict[str, int]:
        """Each with its position."""
        names = sorted(features_read(self.trees) | {*SELECTORS, *schema.TARGET})
        return {name: at for at, name in enumerate(names)}

    def _strides(self) -> Iterator[tuple[str, int]]:
        sizes = selector_sizes()
        for at, selector in enumerate(SELECTORS):
            for name in schema.TARGET if selector == "target" else [selector]:
                yield name, int(np.prod(sizes[at + 1 :]))

    def tables(self) -> dict[str, Any]:
        """The form that the plugin embeds."""
        inputs = self.inputs()
        nodes: list[TableNode] = []
        roots = append_tables(self.trees, inputs, nodes)
        return {
            "inputs": [(name, 1) for name in inputs],
            "roots": roots,
            "nodes": nodes,
            "selectors": [(inputs[name], stride) for name, stride in self._strides()],
            "thresholds": self.thresholds.ravel().tolist(),
            "unreachable": UNREACHABLE,
            "doubt": self.doubt,
        }

    def to_onnx(self) -> onnx.ModelProto:
        inputs = self.inputs()
        graph = Graph([(name, 1) for name in inputs])
        integers = graph.integers
        columns = add_ensemble(graph, [self.trees], inputs)
        score = graph.add("Gather", columns, integers("second", 1))
        score = graph.add("Cast", score, to=TensorProto.INT64, name="score")

        index = integers("zero", 0)
        for name, stride in self._strides():
            index = graph.add(
                "Add", index, graph.add("Mul", name, integers(f"{name}_stride", stride))
            )
        threshold = graph.add(
            "Gather", graph.constant("thresholds", self.thresholds.ravel()), index
        )
        unreachable = integers("unreachable", UNREACHABLE)
        distance = graph.add("Abs", graph.add("Sub", score, threshold))
        answers = {
            "inlining_decision": graph.add("Greater", score, threshold),
            "is_trained": graph.add("Less", graph.add("Abs", threshold), unreachable),
            "decides_group": graph.add("Less", threshold, integers("any", 2 * UNREACHABLE)),
            "wants_look_ahead": graph.add("Less", distance, integers("doubt", self.doubt)),
        }
        for name, answer in answers.items():
            graph.add("Cast", answer, to=TensorProto.INT64, name=name)
        outputs = ["inlining_decision", "score", "is_trained", "decides_group", "wants_look_ahead"]
        return graph.model("policy", outputs, {})

    @staticmethod
    def from_onnx(model: onnx.ModelProto) -> "Forest":
        """The inverse of `to_onnx`. Any other model raises LookupError."""
        ensemble = {node.name: node for node in model.graph.node}["trees"]
        values = {one.name: helper.get_attribute_value(one) for one in ensemble.attribute}
        rows = zip(*(values[f"nodes_{field}"] for field in NODE_FIELDS), strict=True)
        nodes = {(number, at): rest for number, at, *rest in rows}
        places = zip(values["class_treeids"], values["class_nodeids"], strict=True)
        leaves = dict(zip(places, values["class_weights"], strict=True))

        def tree(number: int, at: int) -> Tree:
            if (number, at) in leaves:
                return int(leaves[number, at])
            _, feature, threshold, at_most, above = nodes[number, at]
            name = model.graph.input[feature].name
            return Split(name, int(threshold), tree(number, at_most), tree(number, above))

        weights = {weight.name: weight for weight in model.graph.initializer}
        thresholds = numpy_helper.to_array(weights["thresholds"]).reshape(-1, *selector_sizes()[1:])
        # A model from before RISC-V 64 was a target knows it as the last one, `other`.
        thresholds = thresholds.take(range(selector_sizes()[0]), axis=0, mode="clip")
        doubt = int(numpy_helper.to_array(weights["doubt"])[0]) if "doubt" in weights else 0
        trees = [tree(number, at) for number, at in nodes if at == 0]
        return Forest(trees, thresholds, doubt)
