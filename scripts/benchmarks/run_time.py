"""Counts the instructions that short workloads execute.

valgrind counts them, so the load on the machine changes nothing. The counts include the C and C++
libraries, which every build shares.
"""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from common import CLANG
from ounce_train.manifest import Project

from . import cache, ways
from .cache import Row
from .projects import HERE, Figures, manifest, mean, ratios
from .shell import output
from .table import Groups, Table, change, markdown

# Each workload's driver and flags. It is built with the project of its name, if there is one.
WORKLOADS = {
    # Lua would seed its hashes and its sort from the clock.
    "lua": ("lua.c", "'-Dluai_makeseed(L)=0' '-Dl_randomizePivot()=0'"),
    "zlib": ("round_trip.c", "-DUSE_ZLIB"),
    "libdeflate": ("round_trip.c", "-DUSE_LIBDEFLATE"),
    "monocypher": ("hash.c", ""),
    "gsm": ("speech.c", ""),
    "containers": ("containers.cpp", "-lstdc++"),
}
FORCED = {
    "zstd-forced": ("round_trip.c", "-DUSE_ZSTD"),
    "lz4": ("round_trip.c", "-DUSE_LZ4"),
    "brotli": ("round_trip.c", "-DUSE_BROTLI"),
    "libdeflate": WORKLOADS["libdeflate"],
}
DATA_BYTES = 256 << 10


def run(
    project: Project | None, workload: Sequence[str], data: bytes, way: str
) -> tuple[int, bytes]:
    """The instructions, and all that the workload wrote."""
    (driver, flags), settings = workload, ways.parse(way).settings
    command = [CLANG, "-Oz", "-w", "-DNDEBUG", "-I.", str(HERE / "workloads" / driver)]
    command += [*project.sources(), *shlex.split(project.flags)] if project else []
    if settings is not None:
        command.append(f"-fpass-plugin={output('ounce', 'plugin', CLANG, *settings)}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        command += [*shlex.split(flags), "-lm", "-fuse-ld=lld", "-o", str(scratch / "program")]
        output(*command, cwd=project.folder() if project else HERE)
        (scratch / "data").write_bytes(data)
        (scratch / "packed").touch()
        count = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts"]
        printed = output(*count, "./program", "data", "packed", cwd=scratch)
        instructions = re.findall(r"(?m)^summary: (\d+)", (scratch / "counts").read_text())
        return int(instructions[0]), printed.encode() + (scratch / "packed").read_bytes()


def measure(workloads: Mapping[str, Sequence[str]], way: str) -> Figures:
    projects = {
        it.name: it for name in ("projects", "forced", "libraries") for it in manifest(name)
    }
    lua = projects["lua"]
    data = b"".join((lua.folder() / source).read_bytes() for source in lua.sources())[:DATA_BYTES]

    def compare(name: str) -> Row:
        stock, ours = (run(projects.get(name), workloads[name], data, it) for it in ("stock", way))
        if stock[1] != ours[1]:
            sys.exit(f"{name} gives another result than stock's build with `{way}`")
        return {"stock": stock[0], "ounce": ours[0]}

    def row(name: str) -> Row:
        return cache.remembered(("run-time", name, way), partial(compare, name))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(workloads, pool.map(row, workloads), strict=True))


def render(groups: Groups) -> str:
    def row(way: str, figures: Figures) -> list[str]:
        ratio, name = max((ratio, name) for name, ratio in ratios(figures, "ounce").items())
        cells = [", ".join(figures), change(mean(figures, "ounce"), 1)]
        return [way, *cells, f"{change(ratio, 1)}, {name}"]

    return markdown(["Build", "Workloads", "Mean", "Worst"], (row(*it) for it in groups.items()))


def table() -> Table:
    groups = {way: partial(measure, WORKLOADS, way) for way in ("flag", "measure")}
    groups["weigh"] = partial(measure, FORCED, "weigh")
    return Table("run-time", "executed instructions", groups, render)
