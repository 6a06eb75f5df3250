"""Reads and writes ONNX files."""

import tempfile
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from .errors import TrainError
from .files import run, write_atomically

MAX_MODEL_BYTES = 64 << 20


def load_model(path: Path) -> onnx.ModelProto:
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_MODEL_BYTES >> 20} MiB")
        model = onnx.load_model_from_string(path.read_bytes())
        onnx.checker.check_model(model)
    except (OSError, ValueError, DecodeError, onnx.checker.ValidationError) as error:
        raise TrainError(f"cannot use the model '{path}': {error}. Name an ONNX file.") from error
    return model


def save_model(path: Path, model: onnx.ModelProto) -> None:
    write_atomically(path, model.SerializeToString())


def embedded_model(kind: str) -> onnx.ModelProto:
    """The `policy`, `size` or `passes` model of the `ounce` on PATH."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "model.onnx"
        run(["ounce", "model", "export", kind, "-o", path])
        return load_model(path)
