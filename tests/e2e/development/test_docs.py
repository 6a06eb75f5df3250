"""The docs are true: their commands run, and their tables come from the code."""

import graphlib
import json
import re
import shutil

import pytest
from support import CLANG, NEWEST, PROGRAMS, ROOT, run


def test_the_development_walkthrough_runs(tmp_path):
    for name in ("debug_info.c", "ram_section.c", "recursion_scc.c"):
        source = (PROGRAMS / name).read_text().replace("main(", f"main_{name[:-2]}(")
        (tmp_path / name).write_text(source)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/development.md").read_text(), re.DOTALL)
    output = run("bash", "-euc", "".join(blocks), cwd=tmp_path).stdout
    assert "held-out modules of labels" in output and "byte-weighted error" in output
    assert "input  X" in output and "column callee_bytes" in output
    assert "<svg" in (tmp_path / "size.html").read_text()


def test_size_reports_the_symbols_sizes(tmp_path):
    source = shutil.copy(PROGRAMS / "recursion_scc.c", tmp_path)
    report = json.loads(run("ounce", "size", source, "--json", "--policy=stock").stdout)
    run(CLANG, "-Oz", "-ffunction-sections", "-c", source, "-o", tmp_path / "a.o")
    symbols = map(
        str.split,
        run(f"llvm-nm-{NEWEST}", "-S", "--defined-only", tmp_path / "a.o").stdout.splitlines(),
    )
    sizes = {name: int(size, 16) for _, size, kind, name in symbols if kind in "tT"}
    assert {one["name"]: one["actual_bytes"] for one in report["functions"]} == sizes
    error = sum(abs(one["estimated_bytes"] - one["actual_bytes"]) for one in report["functions"])
    assert abs(report["estimator"]["error"] - error / sum(sizes.values())) < 1e-9


@pytest.mark.parametrize(
    ("kind", "feature"),
    [("policy", "sroa_savings"), ("size", "instructions"), ("passes", "estimated_bytes")],
)
def test_the_command_explains_each_feature(kind, feature):
    _, _, *rows = run("ounce", "model", "features", kind).stdout.splitlines()
    assert all(re.fullmatch(r"\| `\w+` \| \[\d+\] \| .+\. \|", row) for row in rows)
    assert any(row.startswith(f"| `{feature}` ") for row in rows)


def test_each_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[em]*/README.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


@pytest.mark.parametrize(
    ("crate", "layers"),
    [
        ("ounce-build", ["project", "trial", "search"]),
        ("ounce-advisor", ["ir", "models", "functions", "guards", "inline", "passes"]),
        ("ounce-plugin", ["external_model", "process", "choices", "advisor"]),
    ],
)
def test_the_modules_form_no_cycle(crate: str, layers: list[str]) -> None:
    folder = ROOT / "crates" / crate / "src"
    imports: dict[str, set[str]] = {}
    for file in folder.rglob("*.rs"):
        module = file.relative_to(folder).parts[0].removesuffix(".rs")
        paths = re.findall(r"crate::(\w+|\{[^}]*)", file.read_text())
        imports.setdefault(module, set()).update(
            set(re.findall(r"\w+", " ".join(paths))) - {module}
        )
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert sorted(layers, key=order.index) == layers


def test_the_architecture_names_tests_that_exist() -> None:
    paths = re.findall(r"`((?:tests|crates)/[\w./-]+)`", (ROOT / "ARCHITECTURE.md").read_text())
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
