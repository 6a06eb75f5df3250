"""Corpora as LLVM's `extract_ir` and `make_corpus` write them."""

import json
import shutil
from pathlib import Path
from typing import Any

import pytest
from support import ALWAYS, CLANG, NEWEST, PROGRAM, compare, ounce, run, write

THIN = ["-Oz", "-ffunction-sections", "-fdata-sections", "-flto=thin"]
SOURCES = {
    "a.c": PROGRAM.replace("int main", "int both"),
    "b.c": "int both(void), first(void); int main(void) { return both() * first(); }",
}


def describe(corpus: Path, **description: Any) -> None:
    write(corpus, {"corpus_description.json": json.dumps(description)})


def link_in_lld(folder: Path, sources: dict[str, str], *flags: str) -> Path:
    """The corpus of `--thinlto_build=local`, with an empty override in place of the placeholder."""
    write(folder, sources)
    run(CLANG, *THIN, *flags, "-c", *sources, cwd=folder)
    modules, corpus = [f"{Path(name).stem}.o" for name in sources], folder / "corpus"
    saving = "-Wl,--save-temps=import,--thinlto-emit-index-files,--unresolved-symbols=ignore-all"
    run(CLANG, *THIN, "-fuse-ld=lld", saving, *modules, cwd=folder)
    describe(corpus, modules=modules, has_thinlto=True, global_command_override=[])
    for module in modules:
        shutil.copy(folder / f"{module}.3.import.bc", corpus / f"{module}.bc")
        shutil.copy(folder / f"{module}.thinlto.bc", corpus)
    return corpus


def assert_ounce_acts(corpus: Path) -> int:
    report = compare(corpus, *ALWAYS)
    assert report["ounce_bytes"] != report["stock_bytes"]
    return report["stock_bytes"]


def test_thinlto_in_lld_needs_its_placeholder_filled(tmp_path: Path) -> None:
    corpus, modules = link_in_lld(tmp_path, SOURCES), ["a.o", "b.o"]
    with_defaults = assert_ounce_acts(corpus)
    describe(corpus, modules=modules, has_thinlto=True, global_command_override=["-c", *THIN[:-1]])
    assert assert_ounce_acts(corpus) == with_defaults
    describe(corpus, modules=modules, has_thinlto=True, global_command_override=["<UNSPECIFIED>"])
    error = ounce("compare", corpus, status=2).stderr
    assert "corpus_description.json" in error and "is still <UNSPECIFIED>. Put" in error


def test_distributed_thinlto(tmp_path: Path) -> None:
    write(tmp_path, SOURCES)
    run(CLANG, *THIN, "-c", *SOURCES, cwd=tmp_path)
    modules, corpus = ["a.o", "b.o"], tmp_path / "corpus"
    run(CLANG, *THIN, "-fuse-ld=lld", "-Wl,--thinlto-index-only", *modules, cwd=tmp_path)
    describe(corpus, modules=modules, has_thinlto=True)
    embed = ["-mllvm", "-lto-embed-bitcode=post-merge-pre-opt"]
    for module in modules:
        index = f"{module}.thinlto.bc"
        backend = [*THIN[:-1], *embed, f"-fthinlto-index={index}", "-c", "-x", "ir", module]
        run(CLANG, *backend, "-o", "native", cwd=tmp_path)
        dumps = [f"--dump-section=.llvm{end}={corpus / module}.{end}" for end in ("bc", "cmd")]
        run(f"llvm-objcopy-{NEWEST}", *dumps, "native", cwd=tmp_path)
        shutil.copy(tmp_path / index, corpus)
    assert_ounce_acts(corpus)


def test_an_empty_override_needs_no_commands(program: Path) -> None:
    run(CLANG, "-Oz", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "app.c", cwd=program)
    describe(program, modules=["app"], has_thinlto=False, global_command_override=[])
    assert assert_ounce_acts(program) == compare(program / "app.bc", *ALWAYS)["stock_bytes"]
    describe(program, modules=["app"], has_thinlto=False)
    assert "app.cmd" in ounce("compare", program, status=2).stderr


@pytest.mark.parametrize("checks", [[], ["-fsanitize=cfi-vcall", "-fno-sanitize-ignorelist"]])
def test_only_type_tests_that_trap_are_refused(checks: list[str], tmp_path: Path) -> None:
    source = """
    struct A { virtual int f() { return 1; } } a;
    struct B : A { int f() override { return 2; } } b;
    A *volatile all[] = {&a, &b};
    int main(int count, char **) { return all[count]->f(); }
    """
    flags = ["-fwhole-program-vtables", "-fvisibility=hidden", "-fno-rtti", *checks]
    corpus = link_in_lld(tmp_path, {"a.cpp": source}, *flags)
    said = ounce("compare", corpus, status=2 if checks else 0)
    assert "-fsanitize=cfi" in said.stderr if checks else "active in 1 of 1" in said.stdout
