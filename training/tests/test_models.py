"""The committed files agree with each other, by onnxruntime's independent evaluation."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from ounce_train import schema
from ounce_train.datasets import Samples
from ounce_train.fit_size import exact_product
from ounce_train.forest import SELECTORS, Forest, domains, selector_sizes
from ounce_train.quantize import binary_code, quantize

MODELS = Path(__file__).resolve().parents[2] / "models"


def evaluate(model, inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return [[int(out[0]) for out in session.run(None, one)] for one in inputs]


def tables(name):
    return json.loads((MODELS / f"{name}.json").read_text())


def target_features(number):
    last = len(schema.values("target")) - 1
    is_last = int(number % (last + 1) == last)
    return {"target": np.array([number % (last + 1) - is_last]), "is_riscv64": np.array([is_last])}


def random_functions(count):
    random = np.random.default_rng(0)
    return [
        {
            name: random.integers(0, 30, length) * (random.random(length) < 10 / length)
            for name, length in tables("size")["inputs"]
        }
        | target_features(number)
        for number in range(count)
    ]


def test_the_policys_tables_are_its_onnx_file():
    model = onnx.load(MODELS / "policy.onnx")
    forest = Forest.from_onnx(model)
    assert json.loads(json.dumps(forest.tables())) == tables("policy")

    names, random = list(forest.inputs()), np.random.default_rng(0)
    sizes = dict(zip(SELECTORS, selector_sizes(), strict=True))
    sizes |= {"target": sizes["target"] - 1, "is_riscv64": 2}
    rows = np.column_stack([random.integers(0, sizes.get(name, 40), 200) for name in names])
    rows[:100, [names.index("target"), names.index("phase")]] = 0
    samples = Samples(names, rows, *[np.zeros(len(rows))] * 5)
    outputs = evaluate(model, [dict(zip(names, row[:, None], strict=True)) for row in rows])
    scores = forest.sum_leaves(samples)
    margins = forest.thresholds[(*domains(samples), samples.column("inlining_default"))]
    expected = zip(scores > margins, scores, strict=True)
    assert [tuple(out[:2]) for out in outputs] == list(expected)


def test_the_size_models_tables_are_its_onnx_file():
    size, functions = tables("size"), random_functions(30)
    hidden_weights = np.reshape(size["hidden_weights"], (len(size["columns"]), -1))
    head_weights = np.reshape(size["head_weights"], (len(size["head_bias"]), -1))
    expected = []
    for function in functions:
        row = [function[size["inputs"][tensor][0]][at] for tensor, at in size["columns"]]
        hidden, target = (
            np.maximum(row @ hidden_weights + size["hidden_bias"], 0),
            function["target"][0] + function["is_riscv64"][0],
        )
        expected.append(
            [max(hidden @ head_weights[target] + size["head_bias"][target], 0) // size["divisor"]]
        )
    assert evaluate(onnx.load(MODELS / "size.onnx"), functions) == expected


def test_the_pass_models_tables_are_its_onnx_file():
    passes, random = tables("passes"), np.random.default_rng(0)
    nodes, (position, offset) = passes["nodes"], passes["factor"]

    def leaf(at, row):
        while not isinstance(nodes[at], int):
            column, threshold, above = nodes[at]
            at = above if row[column] > threshold else at + 1
        return nodes[at]

    functions, expected = [], []
    for number in range(12):
        function = {name: random.integers(0, 40, length) for name, length in passes["inputs"]}
        functions.append(function | target_features(number))
        row = np.concatenate(list(functions[-1].values())).tolist()
        sums = [sum(leaf(root, row) for root in roots) for _, roots in passes["outputs"]]
        expected.append([int(one * (row[position] + offset) / passes["divisor"]) for one in sums])
    assert evaluate(onnx.load(MODELS / "passes.onnx"), functions) == expected


def test_more_bits_give_a_larger_file_and_a_smaller_error():
    model, functions = onnx.load(MODELS / "size.onnx"), random_functions(30)
    exact = np.array(evaluate(model, functions))
    coded = [quantize(model, bits) for bits in (2, 4, 8)]
    errors = [np.abs(evaluate(one, functions) - exact).sum() / exact.sum() for one in coded]
    sizes = [one.ByteSize() for one in [*coded, model]]
    assert sizes == sorted(sizes) and errors == sorted(errors, reverse=True) and errors[-1] < 0.02


def test_a_row_of_two_bit_codes_is_recovered_exactly():
    row = np.array([[5.0, -5, 1, -1, 5, 1, -1, -5]])
    scales, is_positive = binary_code(row, 2)
    assert (scales[..., None] * np.where(is_positive, 1, -1)).sum(axis=0) == pytest.approx(row)


def test_assembly_costs_its_statements():
    plain = random_functions(2)[1] | {"asm_statements": np.array([0])}
    longer = plain | {"asm_statements": np.array([10])}
    (before,), (after,) = evaluate(onnx.load(MODELS / "size.onnx"), [plain, longer])
    assert after - before == 40


def test_a_stored_policy_and_dataset_from_before_riscv64_still_work():
    forest = Forest.from_onnx(onnx.load(MODELS / "policy.onnx"))
    model = forest.to_onnx()
    (thresholds,) = (one for one in model.graph.initializer if one.name == "thresholds")
    thresholds.CopyFrom(onnx.numpy_helper.from_array(forest.thresholds[:6].ravel(), "thresholds"))
    older = Forest.from_onnx(model)
    assert (older.thresholds == forest.thresholds[[0, 1, 2, 3, 4, 5, 5]]).all()

    def samples(names):
        rows = np.array([[3 * (name == "callee_bytes") for name in names]])
        return Samples(names, rows, *[np.zeros(1)] * 5)

    assert forest.scores(samples(["callee_bytes"])) == forest.scores(samples([*forest.inputs()]))


def test_a_product_does_not_depend_on_the_order_of_its_sums():
    random = np.random.default_rng(1)
    left = random.exponential(5, (64, 1000)).astype(np.float32)
    right = random.normal(0, 0.3, (1000, 16)).astype(np.float32)
    order = random.permutation(1000)
    product = exact_product(left, right)
    assert np.array_equal(product, exact_product(left[:, order], right[order]))
    assert not np.array_equal(left @ right, left[:, order] @ right[order])
    assert np.allclose(product, left @ right, atol=0.01)
