"""The compiler under test, and the plugins that it loads."""

import functools
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SECONDS = 300
# Runs the front end alone, so that its work serves stock and every setting.
UNOPTIMISED = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"]
# Each setting needs a plugin folder, so random choices take their seeds from this many.
RANDOM_SEEDS = 4


def run(command: Sequence[str | Path], cwd: Path, seconds: float = SECONDS) -> bytes:
    return subprocess.run(command, cwd=cwd, capture_output=True, check=True, timeout=seconds).stdout


@functools.cache
def _plugin(clang: str, settings: str) -> str:
    return run(["ounce", "plugin", clang, *settings.split()], Path.cwd()).decode().strip()


@dataclass(frozen=True)
class Toolchain:
    llvm: int

    def tool(self, name: str) -> str:
        return f"{name}-{self.llvm}"

    def load(self, settings: str) -> str:
        """The flag that loads the plugin with settings of `ounce plugin`."""
        return f"-fpass-plugin={_plugin(self.tool('clang'), settings)}"
