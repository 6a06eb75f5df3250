"""Binary-codes dense weights: each row becomes N scales and N packed vectors of signs.

The graph rebuilds the weights from standard operators, so any runtime can run the file.
ounce's evaluator recognises those operators and fuses them with the product.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from .errors import TrainError
from .graph import Graph

REFINEMENTS = 8
# The decoding uses the forms that its operators have had since this version.
OLDEST_OPSET = 13


def binary_code(
    weights: NDArray[np.float64], bits: int
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Scales [bits, rows] and signs [bits, rows, columns] whose products sum to near `weights`."""
    residue, signs = weights.copy(), np.empty((bits, *weights.shape))
    for bit in range(bits):
        signs[bit] = np.where(residue >= 0, 1, -1)
        residue -= np.abs(residue).mean(axis=1, keepdims=True) * signs[bit]
    codes = np.where(np.arange(1 << bits)[:, None] >> np.arange(bits) & 1, 1.0, -1.0)
    scales = np.empty((bits, len(weights)))
    for row, wanted in enumerate(weights):
        chosen = signs[:, row].T
        # Alternate between the best scales for the signs and the best signs for the scales.
        for _ in range(REFINEMENTS):
            scales[:, row] = np.linalg.lstsq(chosen, wanted)[0]
            levels = codes @ scales[:, row]
            chosen = codes[np.abs(wanted[:, None] - levels).argmin(axis=1)]
        signs[:, row] = chosen.T
    return scales, signs > 0


def _decoder(name: str, weights: NDArray[Any], bits: int) -> Graph:
    """Nodes whose last output is called `name` and approximates `weights`."""
    scales, is_positive = binary_code(weights.astype(np.float64), bits)
    if np.array_equal(weights, np.rint(weights)):
        # An integer model stays one, so that it gives the same answer on every machine.
        scales = np.rint(scales)
    graph = Graph([], prefix=f"{name}.")
    element = helper.np_dtype_to_tensor_dtype(weights.dtype)
    packed = np.packbits(is_positive, axis=2, bitorder="little")[..., None]

    def integers(label: str, *values: int, dtype: type = np.int64) -> str:
        return graph.constant(label, np.array(values, dtype))

    two, one = integers("two", 2, dtype=np.int32), integers("one", 1, dtype=np.int32)
    signs = graph.add("Cast", graph.constant("signs", packed), to=TensorProto.INT32)
    signs = graph.add("Div", signs, integers("powers", *(1 << np.arange(8)), dtype=np.int32))
    signs = graph.add("Sub", graph.add("Mul", graph.add("Mod", signs, two), two), one)
    signs = graph.add("Reshape", signs, integers("shape", bits, len(weights), -1))
    zero, columns = integers("zero", 0), integers("columns", weights.shape[1])
    signs = graph.add("Slice", signs, zero, columns, integers("last_axis", 2))
    factors = graph.constant("scales", scales[..., None].astype(np.float32))
    terms = [graph.add("Cast", factor, to=element) for factor in (signs, factors)]
    graph.add("ReduceSum", graph.add("Mul", *terms), zero, keepdims=0, name=name)
    return graph


def quantize(model: onnx.ModelProto, bits: int) -> onnx.ModelProto:
    opset = max((one.version for one in model.opset_import if not one.domain), default=0)
    result = onnx.ModelProto()
    result.CopyFrom(model)
    if opset < OLDEST_OPSET:
        result = onnx.version_converter.convert_version(model, OLDEST_OPSET)
    graph = result.graph
    dense = {node.input[1] for node in graph.node if node.op_type in ("MatMul", "Gemm")}
    decoders, weights = [], []
    for tensor in graph.initializer:
        is_float = tensor.data_type in (TensorProto.FLOAT, TensorProto.DOUBLE)
        if tensor.name in dense and is_float and len(tensor.dims) == 2:
            decoder = _decoder(tensor.name, numpy_helper.to_array(tensor), bits)
            decoders += decoder.nodes
            weights += decoder.weights
        else:
            weights.append(tensor)
    if not decoders:
        raise TrainError("the model has no dense floating-point weights. Name a size model.")
    coded = {node.output[0] for node in decoders}
    inputs = [one for one in graph.input if one.name not in coded]
    nodes = [*decoders, *graph.node]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, inputs, graph.output, weights))
    onnx.checker.check_model(result)
    return result
