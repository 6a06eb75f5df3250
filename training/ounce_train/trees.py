"""Decision trees in integers: from LightGBM, to the plugin's tables, and to ONNX."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from .graph import Graph

NODE_FIELDS = ["treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"]
# A float holds every smaller integer.
FLOAT_INTEGERS = 1 << 23
# With these, the same data give the same trees on every machine.
REPRODUCIBLE = {
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Split:
    feature: str
    threshold: int
    at_most: "Tree"
    above: "Tree"


Tree = Split | int
TableNode = int | tuple[int, int, int]


def from_booster(booster: lightgbm.Booster, names: Sequence[str], scale: float) -> list[Tree]:
    """Its leaves are multiplied by `scale`, and rounded."""

    def tree(node: dict[str, Any]) -> Tree:
        if "leaf_value" in node:
            return int(round(node["leaf_value"] * scale))
        threshold = max(-FLOAT_INTEGERS, min(math.floor(node["threshold"]), FLOAT_INTEGERS))
        at_most, above = tree(node["left_child"]), tree(node["right_child"])
        return Split(names[node["split_feature"]], threshold, at_most, above)

    return [tree(one["tree_structure"]) for one in booster.dump_model()["tree_info"]]


def sum_leaves(
    trees: Sequence[Tree], column: Callable[[str], NDArray[np.int64]], count: int
) -> NDArray[np.int64]:
    total = np.zeros(count, np.int64)

    def add(tree: Tree, rows: NDArray[np.intp]) -> None:
        if isinstance(tree, int):
            total[rows] += tree
        elif len(rows):
            is_above = column(tree.feature)[rows] > tree.threshold
            add(tree.at_most, rows[~is_above])
            add(tree.above, rows[is_above])

    for tree in trees:
        add(tree, np.arange(count))
    return total


def _preorder(tree: Tree, at: int = 0) -> list[tuple[Tree, int]]:
    """Each node, with the position of its `above` child. The other child comes next."""
    if isinstance(tree, int):
        return [(tree, 0)]
    at_most = _preorder(tree.at_most, at + 1)
    above = at + 1 + len(at_most)
    return [(tree, above), *at_most, *_preorder(tree.above, above)]


def features_read(trees: Sequence[Tree]) -> set[str]:
    nodes = (node for tree in trees for node, _ in _preorder(tree))
    return {node.feature for node in nodes if isinstance(node, Split)}


def append_tables(
    trees: Sequence[Tree], columns: Mapping[str, int], nodes: list[TableNode]
) -> list[int]:
    """Add the trees to `nodes` as the plugin embeds them, and return their roots."""
    roots = []
    for tree in trees:
        roots.append(len(nodes))
        nodes += [
            node if isinstance(node, int) else (columns[node.feature], node.threshold, above)
            for node, above in _preorder(tree, len(nodes))
        ]
    return roots


def add_ensemble(
    graph: Graph, classes: Sequence[Sequence[Tree]], columns: Mapping[str, int]
) -> str:
    """Append the sums of each class's trees over the graph's inputs, and return their name.

    tract has no regressor, so this is a classifier. One class makes it binary, and the sum is then
    the second of two.
    """
    nodes, leaves = [], []
    numbered = enumerate((kind, tree) for kind, trees in enumerate(classes) for tree in trees)
    for number, (kind, tree) in numbered:
        for at, (node, above) in enumerate(_preorder(tree)):
            if isinstance(node, int):
                nodes.append((number, at, "LEAF", 0, 0.0, 0, 0))
                leaves.append((number, at, kind, float(node)))
            else:
                feature, threshold = columns[node.feature], float(node.threshold)
                nodes.append((number, at, "BRANCH_LEQ", feature, threshold, at + 1, above))
    names = [f"nodes_{field}" for field in NODE_FIELDS]
    names += [f"class_{field}" for field in ["treeids", "nodeids", "ids", "weights"]]
    values = [*zip(*nodes, strict=True), *zip(*leaves, strict=True)]
    fixed = {"classlabels_int64s": list(range(max(len(classes), 2))), "post_transform": "NONE"}
    attributes: dict[str, Any] = dict(zip(names, values, strict=True)) | fixed

    row = graph.add("Concat", *(name for name, _ in graph.inputs), axis=0)
    row = graph.add("Cast", row, to=TensorProto.FLOAT)
    width = sum(length for _, length in graph.inputs)
    row = graph.add("Reshape", row, graph.integers("one_row", 1, width))
    ensemble = helper.make_node(
        "TreeEnsembleClassifier", [row], ["label", "columns"], "trees", domain="ai.onnx.ml"
    )
    ensemble.attribute.extend(helper.make_attribute(*one) for one in attributes.items())
    graph.nodes.append(ensemble)
    return graph.add("Reshape", "columns", graph.integers("flat", -1))
