"""Writes the data file's figures into the docs, between `<!-- NAME -->` and `<!-- end -->`."""

import re
from collections.abc import Sequence
from pathlib import Path

from common import ROOT

from . import chart, estimator, firmware, run_time, scaling, sizes
from .projects import mean
from .results import Results
from .table import Groups, Table, change, markdown

PAGES = (ROOT / "README.md", ROOT / "docs/results.md")
CHART = ROOT / "docs/size.svg"
BLOCK = re.compile(r"(?s)(<!-- (?!end)([\w-]+) -->\n).*?(<!-- end -->)")
HEADLINE_BUILDS = ("x86-64", sizes.C_ALONE, "Thumb", "RISC-V 32")


def tables(checkouts: Sequence[Sequence[str]] = ()) -> list[Table]:
    others = [firmware.table(checkouts), run_time.table(), scaling.table(), estimator.table()]
    return sizes.tables() + others


def _groups(results: Results, table: Table) -> Groups:
    """In the table's order, and then those that a user named."""
    stored = results.get(table.name, {})
    return {name: stored[name].figures for name in [*table.groups, *stored] if name in stored}


def _headline(groups: Groups) -> str:
    rows = (
        [name, *(change(mean(figures, way), 1) for way in sizes.MAIN_WAYS)]
        for name, figures in sizes.with_c_alone(groups)
        if name in HEADLINE_BUILDS
    )
    return markdown(["Build", "Baseline", "One flag", "`--passes measure`"], rows)


def _chart(groups: Groups) -> str:
    rows = {
        project: [100 - 100 * row[way] / row["stock"] for way in sizes.MAIN_WAYS]
        for project, row in groups["x86-64"].items()
    }
    return chart.draw("Linked size saved against stock -Oz, on x86-64", sizes.MAIN_WAYS, rows)


def generate(results: Results) -> dict[Path, str]:
    """What each file should hold."""
    groups = {table.name: _groups(results, table) for table in tables()}
    blocks = {table.name: table.render(groups[table.name]) for table in tables()}
    blocks["headline"] = _headline(groups["sizes"])
    files = {
        page: BLOCK.sub(lambda it: f"{it[1]}{blocks[it[2]]}\n{it[3]}", page.read_text())
        for page in PAGES
    }
    return files | ({CHART: _chart(groups["sizes"])} if "x86-64" in groups["sizes"] else {})
