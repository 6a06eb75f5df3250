"""Time and memory on an input, and on one ten times its size."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import CLANG

from . import generated
from .cache import Row
from .projects import Figures
from .shell import Command, output, timed
from .table import Groups, Table, markdown

SCALES = (1, 10)
CALLS, FILES = 1000, 100
SHAPES = {
    "to 100 callees": generated.many_calls,
    "to a callee each": generated.many_callees,
    "in a chain": generated.chain,
}


def at_each_scale(prepare: Callable[[Path, int], Command], repeats: int = 3) -> Row:
    """The least cost of the command that `prepare` returns for a folder and a scale."""
    row: Row = {}
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as folder:
            command = prepare(Path(folder), scale)
            costs = [timed(command, Path(folder)) for _ in range(repeats)]
        row[f"{scale} seconds"] = round(min(it.cpu_seconds for it in costs), 3)
        row[f"{scale} KiB"] = min(it.kibibytes for it in costs)
    return row


def measure_compiles() -> Figures:
    def prepare(
        source: Callable[[int], str], flags: list[str], folder: Path, scale: int
    ) -> Command:
        (folder / "input.cpp").write_text(source(CALLS * scale))
        return [CLANG, "-Oz", "-w", "-c", "input.cpp", "-o", os.devnull, *flags]

    sides = {"stock": [], "flag": [f"-fpass-plugin={output('ounce', 'plugin', CLANG)}"]}
    return {
        f"{CALLS:,} calls {shape}, {side}": at_each_scale(partial(prepare, source, flags))
        for shape, source in SHAPES.items()
        for side, flags in sides.items()
    }


def measure_report() -> Figures:
    def prepare(folder: Path, scale: int) -> Command:
        return ["ounce", "report", generated.image(folder, scale)]

    return {"`report` on 1 MB of flash": at_each_scale(prepare)}


def measure_builds() -> Figures:
    def prepare(arguments: str, folder: Path, scale: int) -> Command:
        generated.ninja_build(folder, FILES * scale)
        return ["ounce", *arguments.split(), "."]

    commands = {"compare": "compare", "tune --trials 1": "tune --trials 1 --output tuned"}
    return {
        f"`{name}` on {FILES} files": at_each_scale(partial(prepare, arguments), repeats=1)
        for name, arguments in commands.items()
    }


def render(groups: Groups) -> str:
    rows = (
        [
            name,
            *(f"{row[f'{scale} seconds']:.2f}" for scale in SCALES),
            *(f"{row[f'{scale} KiB'] / 1024:.0f}" for scale in SCALES),
        ]
        for figures in groups.values()
        for name, row in figures.items()
    )
    return markdown(["Input", "CPU seconds", "At ten times", "Peak MiB", "At ten times"], rows)


def table() -> Table:
    groups = {"compiles": measure_compiles, "report": measure_report, "builds": measure_builds}
    return Table("scaling", "time and memory at ten times the size", groups, render)
