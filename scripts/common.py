"""What the Python scripts share."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The LLVM that the scripts use: the default, unless another is named.
MAJOR = int(os.environ.get("OUNCE_BENCHMARK_LLVM", (ROOT / "llvm-default.json").read_text()))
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
