"""Measures the projects of a manifest, and takes the builds that the cache has."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from ounce_train.corpus import Variant
from ounce_train.manifest import Project, read_manifest

from . import cache, ways
from .builds import Subject
from .cache import Row
from .shell import output

HERE = Path(__file__).resolve().parent
# By project. A row has each way's bytes under its name, and its costs under those of `cost_key`.
Figures = dict[str, Row]
COSTS = ("seconds", "KiB")


def cost_key(way: str, cost: str) -> str:
    return f"{way} {cost}"


def manifest(name: str) -> list[Project]:
    return read_manifest(HERE / f"{name}.toml")


def yardstick(only_portable: bool = False) -> list[Project]:
    """Its C and C++ projects."""
    return [it for it in manifest("projects") if it.files and (it.portable or not only_portable)]


def _key(subject: Subject, way: ways.Way) -> object:
    ounce = None if way.settings is None else cache.ounce_digest()
    files = [path.read_bytes() for path in way.named_files()]
    return (subject, way, output(subject.compiler(), "--version"), ounce, files)


def measure_one(subject: Subject, names: Sequence[str], with_costs: bool = False) -> Row:
    """Stock is measured too. Costs compare only among builds that ran together."""
    names = ["stock", *names]
    keys = {name: _key(subject, ways.parse(name)) for name in names}
    if with_costs and (together := cache.load(keys)):
        return together
    known = {name: None if with_costs else cache.load(keys[name]) for name in names}
    row = {name: found["bytes"] for name, found in known.items() if found}
    missing = [name for name in names if name not in row]
    if missing:
        print(f"{subject.project.name}: {', '.join(missing)}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            builds = subject.build([ways.parse(name) for name in missing], Path(scratch))
        for name, build in zip(missing, builds, strict=True):
            row[name] = build.bytes
            cache.store(keys[name], {"bytes": build.bytes})
            if with_costs:
                row[cost_key(name, "seconds")] = round(build.cost.cpu_seconds, 2)
                row[cost_key(name, "KiB")] = build.cost.kibibytes
    if with_costs:
        cache.store(keys, row)
    return row


def measure(
    projects: Sequence[Project], variant: Variant, names: Sequence[str], with_costs: bool = False
) -> Figures:
    subjects = [Subject(project, variant) for project in projects if variant.suits(project)]
    return {it.project.name: measure_one(it, names, with_costs) for it in subjects}


def ratios(figures: Figures, column: str, base: str = "stock") -> dict[str, float]:
    return {name: row[column] / row[base] for name, row in figures.items()}


def mean(figures: Figures, column: str, base: str = "stock") -> float:
    return geometric_mean(ratios(figures, column, base).values())


def worst(figures: Figures, column: str) -> float:
    return max(ratios(figures, column).values())


def mean_cost(figures: Figures, way: str, cost: str) -> float:
    return mean(figures, cost_key(way, cost), cost_key("stock", cost))
