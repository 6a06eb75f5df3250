"""The error of the size estimator, as `ounce size` gives it."""

import json
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean

from common import ROOT
from ounce_train.corpus import Variant, prepare

from .projects import Figures, yardstick
from .shell import output
from .table import TARGET_NAMES, Groups, Table, markdown

BITS = (8, 4)
COLUMNS = ("estimator", *(f"{bits} bits" for bits in BITS), "LLVM's size cost")


def measure(target: str) -> Figures:
    figures: Figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        settings: dict[str, list[str]] = {"estimator": []}
        for bits in BITS:
            model = Path(scratch, f"{bits}.onnx")
            output(
                "ounce-train", "quantize", ROOT / "models/size.onnx", f"--bits={bits}", "-o", model
            )
            settings[f"{bits} bits"] = [f"--size-model={model}"]
        for project in yardstick(only_portable=True):
            row = figures[project.name] = {}
            for column, own in settings.items():
                arguments = [*own, *prepare(project, Variant(target))]
                report = json.loads(output("ounce", "size", "--json", *arguments))
                row[column] = round(report["estimator"]["error"], 4)
                row[COLUMNS[-1]] = round(report["llvm_size_cost"]["error"], 4)
    return figures


def render(groups: Groups) -> str:
    def row(target: str, figures: Figures) -> list[str]:
        means = [mean(row[column] for row in figures.values()) for column in COLUMNS]
        worst = max(row["estimator"] for row in figures.values())
        return [target, *(f"{error:.1%}" for error in [means[0], worst, *means[1:]])]

    header = ["Target", "Mean error", "Worst project", *COLUMNS[1:]]
    return markdown(header, (row(*group) for group in groups.items()))


def table() -> Table:
    groups = {TARGET_NAMES[it]: partial(measure, it) for it in ("x86-64", "thumb", "riscv32")}
    return Table("estimator", "the size estimator's error, quantised too", groups, render)
