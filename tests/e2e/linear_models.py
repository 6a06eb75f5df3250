"""The smallest ONNX models that the plugin can run."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_linear_model(
    path, feature, output, factor, offset, element=TensorProto.INT64, shape=(1,)
):
    """A model whose `output` is `feature` times `factor` plus `offset`."""
    constants = {"factor": factor, "offset": offset}
    graph = helper.make_graph(
        [
            helper.make_node("Cast", [feature], ["value"], to=TensorProto.INT64),
            helper.make_node("Mul", ["value", "factor"], ["product"]),
            helper.make_node("Add", ["product", "offset"], [output]),
        ],
        "linear",
        [helper.make_tensor_value_info(feature, element, shape)],
        [helper.make_tensor_value_info(output, TensorProto.INT64, shape)],
        [numpy_helper.from_array(np.array([value]), name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path
