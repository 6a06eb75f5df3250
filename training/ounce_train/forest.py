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

# The inputs that select a threshold: the kind of build, and then LLVM's advice.
DOMAIN = ["target", "language", "phase"]
SELECTORS = [*DOMAIN, "inlining_default"]
# No sum of leaves reaches this, and a float holds every smaller integer.
UNREACHABLE = 1 << 23


@dataclass(frozen=True)
class Split:
    feature: str
    threshold: int
    at_most: "Tree"
    above: "Tree"


Tree = Split | int


def selector_sizes() -> list[int]:
    """How many values each of `SELECTORS` has."""
    return [*(len(schema.values(name)) for name in DOMAIN), 2]


def following_llvm() -> NDArray[np.int64]:
    """Thresholds under which every answer is LLVM's."""
    return np.broadcast_to([UNREACHABLE, -UNREACHABLE], selector_sizes()).copy()


def _scores(tree: Tree, samples: Samples, rows: NDArray[np.intp], out: NDArray[np.int64]) -> None:
    if isinstance(tree, int):
        out[rows] += tree
    elif len(rows):
        is_above = samples.column(tree.feature)[rows] > tree.threshold
        _scores(tree.at_most, samples, rows[~is_above], out)
        _scores(tree.above, samples, rows[is_above], out)


def _preorder(tree: Tree, at: int = 0) -> list[tuple[Tree, int]]:
    """Each node, with the position of its `above` child. The other child comes next."""
    if isinstance(tree, int):
        return [(tree, 0)]
    at_most = _preorder(tree.at_most, at + 1)
    above = at + 1 + len(at_most)
    return [(tree, above), *at_most, *_preorder(tree.above, above)]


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
        total = np.zeros(len(samples), np.int64)
        for tree in self.trees:
            _scores(tree, samples, np.arange(len(samples)), total)
        return total

    def inlines(self, samples: Samples) -> NDArray[np.bool_]:
        return self.scores(samples) > self._threshold(samples)

    def _threshold(self, samples: Samples) -> NDArray[np.int64]:
        return self.thresholds[tuple(map(samples.column, SELECTORS))]

    def inputs(self) -> list[str]:
        nodes = (node for tree in self.trees for node, _ in _preorder(tree))
        return sorted({node.feature for node in nodes if isinstance(node, Split)} | {*SELECTORS})

    def _strides(self) -> Iterator[tuple[str, int]]:
        sizes = selector_sizes()
        return ((name, int(np.prod(sizes[at + 1 :]))) for at, name in enumerate(SELECTORS))

    def tables(self) -> dict[str, Any]:
        """The form that the plugin embeds."""
        inputs, roots = self.inputs(), []
        nodes: list[int | tuple[int, int, int]] = []
        for tree in self.trees:
            roots.append(len(nodes))
            nodes += [
                node
                if isinstance(node, int)
                else (inputs.index(node.feature), node.threshold, above)
                for node, above in _preorder(tree, len(nodes))
            ]
        return {
            "inputs": [(name, 1) for name in inputs],
            "roots": roots,
            "nodes": nodes,
            "selectors": [(inputs.index(name), stride) for name, stride in self._strides()],
            "thresholds": self.thresholds.ravel().tolist(),
            "unreachable": UNREACHABLE,
            "doubt": self.doubt,
        }

    def to_onnx(self) -> onnx.ModelProto:
        inputs = self.inputs()
        graph = Graph([(name, 1) for name in inputs])

        def integers(name: str, *values: int) -> str:
            return graph.constant(name, np.array(values, np.int64))

        row = graph.add("Cast", graph.add("Concat", *inputs, axis=0), to=TensorProto.FLOAT)
        row = graph.add("Reshape", row, integers("one_row", 1, len(inputs)))
        # tract has no regressor. A binary classifier gives the sum of the leaves in column 1.
        ensemble = helper.make_node(
            "TreeEnsembleClassifier", [row], ["label", "columns"], "trees", domain="ai.onnx.ml"
        )
        attributes = self._ensemble_attributes(inputs).items()
        ensemble.attribute.extend(helper.make_attribute(*attribute) for attribute in attributes)
        graph.nodes.append(ensemble)
        columns = graph.add("Reshape", "columns", integers("flat", -1))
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

    def _ensemble_attributes(self, inputs: list[str]) -> dict[str, Any]:
        nodes, leaves = [], []
        for number, tree in enumerate(self.trees):
            for at, (node, above) in enumerate(_preorder(tree)):
                if isinstance(node, int):
                    nodes.append((number, at, "LEAF", 0, 0.0, 0, 0))
                    leaves.append((number, at, 0, float(node)))
                else:
                    feature, threshold = inputs.index(node.feature), float(node.threshold)
                    nodes.append((number, at, "BRANCH_LEQ", feature, threshold, at + 1, above))
        names = [f"nodes_{field}" for field in NODE_FIELDS]
        names += [f"class_{field}" for field in ["treeids", "nodeids", "ids", "weights"]]
        columns = [*zip(*nodes, strict=True), *zip(*leaves, strict=True)]
        fixed = {"classlabels_int64s": [0, 1], "post_transform": "NONE"}
        return dict(zip(names, columns, strict=True)) | fixed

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
        thresholds = numpy_helper.to_array(weights["thresholds"]).reshape(selector_sizes())
        doubt = int(numpy_helper.to_array(weights["doubt"])[0]) if "doubt" in weights else 0
        trees = [tree(number, at) for number, at in nodes if at == 0]
        return Forest(trees, thresholds.copy(), doubt)


NODE_FIELDS = ["treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"]
