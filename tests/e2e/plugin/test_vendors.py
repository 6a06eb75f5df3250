"""Hosts that link LLVM statically, as vendors' toolchains do. scripts/vendor-hosts makes them."""

import json
import os
import shlex
from pathlib import Path

import pytest
from support import DEFAULT_MAJOR, MAJORS, PROGRAMS, attempt, compare, ounce, plugin, run

FOLDER = os.getenv("OUNCE_VENDOR_HOSTS", "")
pytestmark = pytest.mark.skipif(not FOLDER, reason="scripts/test-hosts makes these hosts")

CLANG, LLD, ZIG = (f"{FOLDER}/{path}" for path in ("bin/clang", "bin/ld.lld", "zig/bin/python-zig"))
SHARED_CLANG, SHARED_LLD = f"clang-{DEFAULT_MAJOR}", f"ld.lld-{DEFAULT_MAJOR}"
SOURCE = PROGRAMS / "debug_info.c"
CORTEX = ["--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-Oz", "-isystem/usr/include/newlib"]
SETTINGS = [
    ("--policy", "stock"),
    ("--passes", "measure"),
    ("--policy", "always", "--passes", "random:1", "--always-inline", "weigh"),
    (),
]


@pytest.mark.parametrize("program", [CLANG, LLD], ids=["clang", "lld"])
def test_the_hosts_are_like_a_vendors(program: str) -> None:
    assert "libLLVM" not in run("ldd", program).stdout
    exports = run("nm", "--dynamic", "--defined-only", program).stdout
    assert " LLVMInitializeARMTarget\n" in exports
    assert " LLVMInitializeX86Target\n" not in exports and " LLVMGetOperand\n" not in exports


def test_a_static_clang_gives_the_same_bytes(tmp_path: Path) -> None:
    def compile_with(clang: str, settings: tuple[str, ...]) -> bytes:
        load = f"-fpass-plugin={plugin(clang, *settings)}"
        run(clang, *CORTEX, "-c", SOURCE, "-o", tmp_path / "a.o", load)
        return (tmp_path / "a.o").read_bytes()

    objects = [compile_with(CLANG, settings) for settings in SETTINGS]
    assert objects == [compile_with(SHARED_CLANG, settings) for settings in SETTINGS]
    assert len(set(objects[:3])) == 3


@pytest.mark.parametrize("lto", ["full", "thin"])
def test_a_static_lld_gives_the_same_bytes(lto: str, tmp_path: Path) -> None:
    load = f"-fpass-plugin={plugin(CLANG)}"
    run(CLANG, *CORTEX, f"-flto={lto}", "-c", SOURCE, "-o", tmp_path / "a.o", load)

    def link_with(lld: str, settings: tuple[str, ...]) -> bytes:
        flags = shlex.split(ounce("flags", lld, *settings).stdout)
        flags += ["--entry=main", "--unresolved-symbols=ignore-all"]
        run(lld, *flags, tmp_path / "a.o", "-o", tmp_path / "a.elf")
        return (tmp_path / "a.elf").read_bytes()

    images = [link_with(LLD, settings) for settings in SETTINGS]
    assert images == [link_with(SHARED_LLD, settings) for settings in SETTINGS]
    assert len(set(images[:3])) == 3


def test_compare_gives_the_same_figures() -> None:
    def figures(clang: str) -> tuple[int, int]:
        report = compare("--passes=measure", SOURCE, "--", *CORTEX, env=os.environ | {"CC": clang})
        return report["stock_bytes"], report["ounce_bytes"]

    stock, ours = figures(CLANG)
    assert ours < stock and (stock, ours) == figures(SHARED_CLANG)


@pytest.mark.parametrize("other", [major for major in MAJORS if major != DEFAULT_MAJOR])
def test_a_static_host_refuses_another_version(other: int, tmp_path: Path) -> None:
    wrong, module = plugin(f"clang-{other}"), tmp_path / "a.o"
    run(CLANG, *CORTEX, "-flto", "-c", SOURCE, "-o", module)
    for command in (
        [CLANG, *CORTEX, "-S", SOURCE, "-o-", f"-fpass-plugin={wrong}"],
        [LLD, "-r", module, "-o", tmp_path / "b.o", f"--load-pass-plugin={wrong}"],
    ):
        said = run(*command, status=1).stderr
        assert f"is for LLVM {other}" in said and f"uses LLVM {DEFAULT_MAJOR}" in said


def test_zig_gets_one_sentence_behind_any_script(tmp_path: Path) -> None:
    for name, command in (("cc", f"{ZIG} cc"), ("toolchain", ZIG)):
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (tmp_path / name).chmod(0o755)
    entry = {"directory": str(tmp_path), "file": str(SOURCE), "command": f"./cc -Oz -c {SOURCE}"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    results = [
        attempt("ounce", "flags", it) for it in (ZIG, tmp_path / "cc", tmp_path / "toolchain")
    ]
    for result in [*results, ounce("compare", tmp_path, status=2)]:
        assert result.returncode == 2 and not result.stdout
        assert "it is a fully static program" in result.stderr
        assert result.stderr.count("\n") == 1 and ". " not in result.stderr
