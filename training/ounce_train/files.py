"""Atomic writes and the running of tools."""

import os
import shlex
import subprocess
import uuid
from collections.abc import Sequence
from pathlib import Path

from .errors import TrainError


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "ounce-train"


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a kill never leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        partial.write_bytes(content)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def run(command: Sequence[str | Path], cwd: Path | None = None) -> bytes:
    """Run a tool and return its standard output."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, cwd=cwd, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise TrainError(f"cannot run {words[0]}: {error}. Install it on PATH.") from error
    if result.returncode:
        complaint = result.stderr.decode(errors="replace")[-2000:]
        raise TrainError(f"`{shlex.join(words)}` failed:\n{complaint}")
    return result.stdout
