"""The data file behind the docs: each group of figures, with what it was measured on."""

import json
import os
import re
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from common import ROOT
from ounce_train.files import write_atomically

from .projects import Figures
from .shell import output

PATH = ROOT / "docs/results.json"
VERSION = 1


@dataclass(frozen=True)
class Origin:
    commit: str
    # Git's id of `crates/`, which outlasts the commit.
    sources: str
    models: str
    machine: str

    @staticmethod
    def here() -> "Origin":
        if output("git", "status", "--porcelain", "crates", "models/*.onnx", cwd=ROOT):
            sys.exit("The product has changes that are not committed. Commit them, or use `try`.")
        commit, sources = (
            output("git", "rev-parse", "--short=10", name, cwd=ROOT)
            for name in ("HEAD", "HEAD:crates")
        )
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        machine = ", ".join([*processor[:1], f"{os.cpu_count()} cores"])
        return Origin(commit, sources, installed_models(), machine)

    def has_product_of(self, other: "Origin") -> bool:
        return (self.sources, self.models) == (other.sources, other.models)


@dataclass(frozen=True)
class Group:
    origin: Origin
    figures: Figures


# By table, and then by group.
Results = dict[str, dict[str, Group]]


def installed_models() -> str:
    """The ids of the inlining models and of the pass model."""
    return " ".join(re.findall(r"model ([0-9a-f]+)", output("ounce", "--version")))


def load() -> Results:
    tables = json.loads(PATH.read_text())["tables"] if PATH.exists() else {}
    return {
        table: {name: Group(Origin(**it["origin"]), it["figures"]) for name, it in groups.items()}
        for table, groups in tables.items()
    }


def save(results: Results) -> None:
    text = json.dumps({"version": VERSION, "tables": results}, indent=1, default=asdict)
    # A row to a line keeps diffs readable.
    text = re.sub(r"\{[^{}]*\}", lambda row: json.dumps(json.loads(row[0])), text)
    write_atomically(PATH, f"{text}\n".encode())
