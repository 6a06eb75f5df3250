import json
import shutil
from pathlib import Path

import onnx
import pytest
from linear_models import write_linear_model
from onnx import TensorProto
from support import (
    CLANG,
    NEWEST,
    PROGRAMS,
    attempt,
    compile_object,
    plugin,
    read_log,
    run,
)

SOURCE = PROGRAMS / "containers.cpp"


def test_exported_models_give_release_modes_object(tmp_path):
    for kind in ("policy", "size"):
        run("ounce", "model", "export", kind, "-o", tmp_path / kind)
    policy, size, output = tmp_path / "policy", tmp_path / "size", tmp_path / "a.o"
    release = compile_object(SOURCE, output)
    assert release != compile_object(SOURCE, output, "-ounce-mode=off")
    assert release == compile_object(
        SOURCE, output, f"-ounce-model={policy}", f"-ounce-size-model={size}"
    )
    llvm_names = [
        f"-ml-inliner-model-under-training={policy}",
        f"-ml-inliner-ir2native-model={size}",
    ]
    assert release == compile_object(SOURCE, output, "-enable-ml-inliner=development", *llvm_names)


def test_an_external_policy_decides_through_an_option_or_a_path(tmp_path):
    model = write_linear_model(tmp_path / "névé r.onnx", "callee_users", "inlining_decision", 0, 0)
    never = compile_object(SOURCE, tmp_path / "a.o", "-ounce-policy=never", "-ounce-passes=predict")
    assert compile_object(SOURCE, tmp_path / "a.o", f"-ounce-model={model}") == never
    assert compile_object(SOURCE, tmp_path / "a.o", load=plugin(CLANG, "--model", model)) == never


@pytest.mark.parametrize(("shape", "decision"), [([1], 1), ([1, 1], 0)])
def test_only_plain_inputs_compare_a_probability_with_zero(
    shape: list[int], decision: int, tmp_path: Path
) -> None:
    path = tmp_path / "chance.onnx"
    model = onnx.load(write_linear_model(path, "target", "logit", 0, -1, shape=shape))
    model.graph.node.extend(
        [
            onnx.helper.make_node("Cast", ["logit"], ["float"], to=TensorProto.FLOAT),
            onnx.helper.make_node("Sigmoid", ["float"], ["inlining_decision"]),
        ]
    )
    model.graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info("inlining_decision", TensorProto.FLOAT, shape)
    )
    onnx.save(model, path)
    log = tmp_path / "a.log"
    compile_object(SOURCE, tmp_path / "a.o", f"-ounce-model={path}", f"-ounce-log={log}")
    overruled = [
        one for one in read_log(log) if one["inlining_decision"] != one["inlining_default"]
    ]
    # A guard can take a few calls the other way, back to what stock decides.
    agreeing = [one for one in overruled if one["inlining_decision"] == decision]
    assert len(agreeing) > 0.8 * len(overruled)


def test_an_external_size_model_is_the_estimator(tmp_path):
    model = write_linear_model(tmp_path / "size.onnx", "blocks", "native_bytes", 10, 7)
    module = "define void @two() {\n br label %next\nnext:\n ret void\n}"
    options = [f"-load-pass-plugin={plugin()}", f"-ounce-size-model={model}", "-disable-output"]
    assert (
        attempt(f"opt-{NEWEST}", *options, "-passes=print<ounce-size>", input=module).stderr
        == "two: 27 bytes\n"
    )


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (("weather", "inlining_decision", 1, 0), "input 'weather' is not a call-site feature"),
        (("blocks", "native_bytes", 1, 0), "input 'blocks' is not a call-site feature"),
        (("target", "native_bytes", 1, 0), "no output 'inlining_decision'"),
        (("target", "inlining_decision", 1, 0, TensorProto.INT8), "'target' has type int8"),
        (("target", "inlining_decision", 1, 0, TensorProto.INT64, [2]), "'target' has shape [2]"),
        (("target", "inlining_decision", 1, 0, TensorProto.INT64, [2, 1]), "has shape [2, 1]"),
    ],
)
def test_a_wrong_model_is_an_error_that_names_the_file_and_the_tensor(model, complaint, tmp_path):
    path = write_linear_model(tmp_path / "wrong.onnx", *model)
    compile_it = [
        CLANG,
        "-Oz",
        "-c",
        SOURCE,
        "-o",
        tmp_path / "a.o",
        f"-fpass-plugin={plugin()}",
    ]
    for command in (
        [*compile_it, "-mllvm", f"-ounce-model={path}"],
        ["ounce", "plugin", "--model", path],
    ):
        result = attempt(*command)
        assert (
            result.returncode in (1, 2)
            and f"'{path}'" in result.stderr
            and complaint in result.stderr
        )


def test_a_model_that_fails_is_a_warning_for_users_and_an_error_for_checks(tmp_path, monkeypatch):
    path = write_linear_model(tmp_path / "fails.onnx", "callee_bytes", "inlining_decision", 1, 5)
    model = onnx.load(path)
    # It now reads past the end of a table.
    model.graph.node[-1].op_type = "Gather"
    model.graph.node[-1].input[:] = ["offset", "product"]
    onnx.save(model, path)
    command = [CLANG, "-Oz", "-c", SOURCE, "-o", tmp_path / "a.o", f"-fpass-plugin={plugin()}"]
    command += ["-mllvm", f"-ounce-model={path}"]

    strict = attempt(*command)
    assert strict.returncode == 1 and "error: ounce:" in strict.stderr
    monkeypatch.delenv("OUNCE_STRICT")
    lenient = attempt(*command)
    assert lenient.returncode == 0 and "LLVM's advice stands" in lenient.stderr
    fallback = (tmp_path / "a.o").read_bytes()
    assert fallback == compile_object(SOURCE, tmp_path / "a.o", "-ounce-mode=off")


def test_only_an_external_model_needs_the_library_beside_the_plugin(tmp_path):
    alone, output = shutil.copy(plugin(), tmp_path), tmp_path / "a.o"
    assert compile_object(SOURCE, output, load=alone) == compile_object(SOURCE, output)
    model = write_linear_model(tmp_path / "never.onnx", "callee_users", "inlining_decision", 0, 0)
    options = [f"-fpass-plugin={alone}", "-mllvm", f"-ounce-model={model}"]
    result = attempt(CLANG, "-Oz", "-c", SOURCE, "-o", output, *options)
    assert result.returncode == 1
    assert str(tmp_path / "libounce-onnx.so") in result.stderr and "`ounce plugin`" in result.stderr


def test_ounce_plugin_puts_a_lost_library_back():
    command = ["ounce", "plugin", "--policy=random:404"]
    library = Path(run(*command).stdout.strip()).with_name("libounce-onnx.so")
    library.unlink()
    run(*command)
    assert library.is_file()


def test_the_plugin_and_the_command_are_small():
    assert Path(plugin()).stat().st_size <= 8_000_000
    assert Path(shutil.which("ounce")).stat().st_size <= 60_000_000


def test_the_schema_names_the_features_and_their_values():
    schema = json.loads(run("ounce", "model", "features", "size", "--json").stdout)
    assert {one["name"]: one["shape"] for one in schema["features"]}["blocks"] == [1]
    assert schema["values"]["language"][:2] == ["c", "c++"]


def test_inspect_and_stats(tmp_path):
    model = write_linear_model(tmp_path / "model.onnx", "blocks", "native_bytes", 10, 7)
    assert json.loads(run("ounce", "model", "inspect", model, "--json").stdout) == {
        "inputs": [{"name": "blocks", "type": "int64", "shape": [1]}],
        "outputs": [{"name": "native_bytes", "type": "int64", "shape": [1]}],
    }
    tensors = json.loads(run("ounce", "model", "stats", model, "--json").stdout)["tensors"]
    assert [(one["name"], one["mean"]) for one in tensors] == [("factor", 10), ("offset", 7)]
    model.write_bytes(model.read_bytes()[:40])
    result = attempt("ounce", "model", "stats", model)
    assert result.returncode == 2 and str(model) in result.stderr


def test_stats_along_an_axis_match_numpy(tmp_path):
    run("ounce", "model", "export", "size", "-o", tmp_path / "size.onnx")
    weights = {one.name: one for one in onnx.load(tmp_path / "size.onnx").graph.initializer}
    expected = onnx.numpy_helper.to_array(weights["hidden_weights"]).var(axis=0)
    rows = json.loads(
        run("ounce", "model", "stats", tmp_path / "size.onnx", "--axis=1", "--json").stdout
    )
    found = [one["variance"] for one in rows["tensors"] if one["name"] == "hidden_weights"]
    assert found == pytest.approx(list(expected))
