"""What the end-to-end tests share. They run the `ounce` on PATH."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
# The build embeds those that OUNCE_LLVM lists, or else those that are installed.
MAJORS = [
    major
    for major in json.loads((ROOT / "llvm-majors.json").read_text())
    if shutil.which(f"llvm-config-{major}") and str(major) in os.getenv("OUNCE_LLVM", str(major))
]
NEWEST = MAJORS[0]
CLANG = f"clang-{NEWEST}"
# scripts/test-hosts runs the tests that have this mark.
on_each_host = pytest.mark.parametrize("major", MAJORS, ids="llvm{}".format)


def attempt(*command, **options):
    return subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )


def run(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@functools.cache
def plugin(host=CLANG, *settings):
    return run("ounce", "plugin", host, *settings).strip()


def compile_object(source, output, *options, load=None):
    """Compile at -Oz with plugin options, and return the object's bytes."""
    flags = [word for option in options for word in ("-mllvm", option)]
    load = load or plugin()
    run(CLANG, "-Oz", "-c", source, "-o", output, f"-fpass-plugin={load}", *flags)
    return Path(output).read_bytes()


def read_log(path):
    return [json.loads(line) for line in run("ounce", "log", path).splitlines()]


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
