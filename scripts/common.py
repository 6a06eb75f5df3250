"""What the Python scripts share."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
MAJORS: list[int] = json.loads((ROOT / "llvm-majors.json").read_text())
# The LLVM that the scripts use.
MAJOR = int((ROOT / "llvm-default.json").read_text())
CLANG = f"clang-{MAJOR}"


def fail_on_fallbacks() -> None:
    """Otherwise a plugin that fails only warns, and stock's code would be taken for its work."""
    os.environ["OUNCE_STRICT"] = "1"


def crate_folder(crate: str) -> Path:
    """The sources of NAME@VERSION, downloaded if need be."""
    unpacked = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry/src"
    pattern = "*/" + crate.replace("@", "-")
    if not any(unpacked.glob(pattern)):
        subprocess.run(["cargo", "info", "-q", crate], cwd="/", check=True, stdout=subprocess.PIPE)
    return min(unpacked.glob(pattern))
