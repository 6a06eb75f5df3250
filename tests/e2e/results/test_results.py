"""The figures in the docs are those of docs/results.json, and belong to the shipped models."""

import sys
from dataclasses import replace

from support import ROOT, attempt, write

sys.path.append(str(ROOT / "scripts"))
from benchmarks import pages, results  # noqa: E402

HELPER = """
int input(void);
static int mix(int mode) {
  int sum = 0;
  if (mode) for (int i = 0; i < input(); i++) sum += (input() ^ i) * 7;
  else for (int i = input(); i > 0; i--) sum ^= (input() + i) / 5;
  return sum;
}
int first(void) { return mix(0) + 1; }
int second(void) { return mix(1) + 2; }
"""


def outdated(data):
    return [path.name for path, text in pages.generate(data).items() if path.read_text() != text]


def test_the_docs_show_the_data():
    assert outdated(results.load()) == [], "run `scripts/benchmark write`"


def test_no_table_lacks_a_row():
    data = results.load()
    wanted = [(table.name, group) for table in pages.tables() for group in table.groups]
    assert [(table, group) for table, group in wanted if group not in data.get(table, {})] == []


def test_a_changed_figure_outdates_the_docs():
    data = results.load()
    group = data["sizes"]["x86-64"]
    halved = {name: row | {"flag": row["flag"] // 2} for name, row in group.figures.items()}
    data["sizes"]["x86-64"] = replace(group, figures=halved)
    assert outdated(data) == ["README.md", "results.md", "size.svg"]


def test_the_data_is_from_the_shipped_models():
    models = {group.origin.models for table in results.load().values() for group in table.values()}
    assert models == {results.installed_models()}, "run `scripts/benchmark all`"


def test_a_second_run_takes_its_builds_from_the_cache(tmp_path, monkeypatch):
    write(tmp_path, {"a.c": HELPER, "own.toml": '[own]\nsource = "."\nfiles = ["a.c"]\n'})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "scripts"))

    def benchmark(ways):
        words = ["-m", "benchmarks", "try", "--projects", tmp_path / "own.toml", "--ways", ways]
        return attempt(sys.executable, *words)

    first, second = benchmark("policy=stock"), benchmark("policy=stock,policy=always")
    assert first.stderr == "own: stock, policy=stock\n" and second.stderr == "own: policy=always\n"
    assert "| Mean |  | +0.00% | -" in second.stdout
