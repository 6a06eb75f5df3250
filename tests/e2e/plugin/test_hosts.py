"""Every supported LLVM is a full host, and any other host is told what is wrong."""

import json
import os
import re
from itertools import permutations
from pathlib import Path
from subprocess import CompletedProcess

import pytest
from support import (
    DEFAULT_MAJOR,
    MAJORS,
    NEWEST,
    OLDEST,
    PROGRAMS,
    attempt,
    on_each_host,
    ounce,
    plugin,
    read_log,
    run,
    size,
    tune,
)

RECOMMENDED = f"clang-{DEFAULT_MAJOR}"


@pytest.mark.parametrize(("host", "other"), list(permutations(MAJORS, 2)), ids="llvm{}".format)
def test_the_wrong_host_says_so(host: int, other: int, tmp_path: Path) -> None:
    wrong, source = plugin(f"clang-{other}"), PROGRAMS / "recursion_scc.c"
    for command in (
        [f"clang-{host}", "-Oz", "-c", source, f"-fpass-plugin={wrong}"],
        [f"opt-{host}", f"-load-pass-plugin={wrong}", "-passes=default<O2>", "/dev/null"],
        [
            f"clang-{host}",
            "-Oz",
            "-flto",
            "-fuse-ld=lld",
            source,
            f"-Wl,--load-pass-plugin={wrong}",
        ],
    ):
        result = attempt(*command, "-o", tmp_path / "out")
        assert result.returncode == 1
        assert f"LLVM {host}" in result.stderr and f"LLVM {other}" in result.stderr
        assert "ounce plugin" in result.stderr and "Stack dump" not in result.stderr


def test_a_newer_clang_does_not_displace_the_default() -> None:
    chosen = ounce("plugin", env=os.environ | {"CC": ""}).stdout
    assert chosen.strip() == plugin(RECOMMENDED)


def test_an_unsupported_compiler_is_told_what_to_install() -> None:
    result = attempt("ounce", "plugin", "gcc")
    assert result.returncode == 2 and RECOMMENDED in result.stderr


def script(path: Path, text: str) -> Path:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("major", [NEWEST, 99])
def test_a_compiler_that_cannot_load_plugins_is_told_so(major: int, tmp_path: Path) -> None:
    # It answers as Zig's static clang does behind a wrapper script.
    for name in ("static-cc", "zig"):
        script(
            tmp_path / name,
            f'[ "$1" = --version ] && exec echo "clang version {major}.1.8"\n'
            "echo 'error: unable to load plugin: Dynamic loading not supported' >&2; exit 1",
        )
    (tmp_path / "a.c").write_text("int a;")

    def compare(compiler: str) -> CompletedProcess[str]:
        entry = {"directory": str(tmp_path), "file": "a.c", "command": f"{compiler} -Oz -c a.c"}
        (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
        return attempt("ounce", "compare", tmp_path)

    for result in (
        compare("./zig cc"),
        compare("./static-cc"),
        attempt("ounce", "plugin", tmp_path / "static-cc"),
        attempt("ounce", "flags", "zig cc"),
        attempt("ounce", "plugin", env=os.environ | {"CC": f"{tmp_path}/zig cc"}),
    ):
        assert result.returncode == 2 and not result.stdout
        assert "cannot load plugins" in result.stderr and RECOMMENDED in result.stderr


@pytest.mark.parametrize("major", [17, 99])
def test_an_unsupported_rust_is_told_which_releases_work(major: int, tmp_path: Path) -> None:
    rustc = script(tmp_path / "rustc", f"echo 'rustc 1.0.0'; echo 'LLVM version: {major}.0.1'")
    said = ounce("cargo", "build", env=os.environ | {"RUSTC": str(rustc)}, status=2).stderr
    assert f"uses LLVM {major}" in said and ("upgrade ounce" in said) == (major == 99)
    ranges = re.findall(r"1\.(\d+) to 1\.(\d+)", said)
    installed = int(run("rustc", "--version").stdout.split(".")[1])
    assert any(int(first) <= installed <= int(last) for first, last in ranges), said


def version(major: int) -> str:
    return f'extern "C" void LLVMGetVersion(unsigned *out, void *, void *) {{ *out = {major}; }}'


ANY_LLVM = "namespace llvm { void errs() {} }"
# What a host exports, and what it must be told. Each lacks nearly all that the plugin imports.
STRANGERS = {
    "future": (version(99), "uses LLVM 99. This ounce supports LLVM 18 to"),
    "static-clang": (
        "namespace clang { std::string getClangFullVersion() {"
        ' return "SDK 1.0 clang version 19.1.2"; } }',
        "uses LLVM 19. Run `ounce plugin COMPILER`",
    ),
    "static-lld": (
        'namespace lld { std::string getLLDVersion() { return "LLD 15.0.7"; } }',
        "uses LLVM 15. This ounce supports",
    ),
    "no-exports": ("", "exports none of LLVM's symbols"),
    "libc++": (
        f'{ANY_LLVM} extern "C" void _ZNK4llvm5Twine3strEv() {{}}',
        "built with libc++",
    ),
    "assertions": (
        f"{version(NEWEST)} {ANY_LLVM} namespace llvm {{ int EnableABIBreakingChecks; }}",
        "assertions",
    ),
    "fork": (
        f"{version(NEWEST)} {ANY_LLVM} namespace llvm {{ int DisableABIBreakingChecks; }}",
        "a fork or a snapshot",
    ),
}


@pytest.mark.parametrize("kind", STRANGERS)
def test_a_host_that_lacks_symbols_is_told_why(kind: str, tmp_path: Path) -> None:
    exports, expected = STRANGERS[kind]
    (tmp_path / "host.cpp").write_text(
        f"#include <dlfcn.h>\n#include <string>\n{exports}\n"
        "int main(int, char **words) { return dlopen(words[1], RTLD_NOW) ? 0 : 3; }"
    )
    run("g++", "-rdynamic", "host.cpp", "-o", "host", "-ldl", cwd=tmp_path)
    said = run(tmp_path / "host", plugin(), status=1).stderr
    assert said.startswith(f"error: ounce: this plugin is for LLVM {NEWEST}, ")
    assert expected in said and said.count("\n") == 1


@on_each_host
def test_the_plugin_imports_nothing_that_a_static_host_leaves_out(major: int) -> None:
    imports = run("nm", "--dynamic", "--undefined-only", "--demangle", plugin(f"clang-{major}"))
    assert "llvm::PassBuilder" in imports.stdout
    c_interface, targets = r" LLVM[A-Z]\w+$", "X86|AArch64|ARM|RISCV|WebAssembly"
    pattern = f"{c_interface}|typeinfo for llvm|llvm::(?:{targets})"
    assert re.findall(f".*(?:{pattern}).*", imports.stdout, re.MULTILINE) == []


@on_each_host
def test_every_host_reads_the_same_features(major: int, tmp_path: Path) -> None:
    source, program = PROGRAMS / "containers.cpp", tmp_path / "program.bc"
    unoptimized = ["-std=c++20", "-Oz", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
    run(f"clang++-{OLDEST}", *unoptimized, source, "-o", program)
    run(f"opt-{OLDEST}", "-passes=sroa,simplifycfg,instcombine", program, "-o", program)

    def features(host: int) -> list[dict[str, object]]:
        log = tmp_path / f"{host}.log"
        load = f"-load-pass-plugin={plugin(f'opt-{host}', '--policy=never')}"
        options = ["-passes=inliner-wrapper", f"-ounce-log={log}", "-disable-output"]
        run(f"opt-{host}", load, *options, program)
        return read_log(log)

    expected = features(DEFAULT_MAJOR)
    assert len(expected) > 100 and features(major) == expected


@on_each_host
def test_tuning_and_an_external_model_work(major: int, program: Path) -> None:
    environment = os.environ | {"CC": f"clang-{major}"}
    [(stock, tuned)] = tune("app.c", "-o", "tuned.txt", cwd=program, env=environment).values()
    assert tuned < stock and f"llvm {major}" in (program / "tuned.txt").read_text()

    def compile_with(*settings: object) -> bytes:
        load = f"-fpass-plugin={plugin(f'clang-{major}', *settings)}"
        run(f"clang-{major}", "-Oz", "-c", PROGRAMS / "debug_info.c", "-o", program / "a.o", load)
        return (program / "a.o").read_bytes()

    ounce("model", "export", "policy", "-o", program / "policy.onnx")
    assert compile_with("--model", program / "policy.onnx") == compile_with()


@on_each_host
def test_a_link_of_rusts_bitcode_can_shrink_std(major: int, tmp_path: Path) -> None:
    if major < int(run("rustc", "-vV").stdout.split("LLVM version: ")[1].split(".")[0]):
        pytest.skip("an earlier LLVM cannot read rustc's bitcode")
    (tmp_path / "main.rs").write_text('fn main() { println!("{:?}", std::env::args().count()); }')
    flags = ["-Copt-level=z", "-Clto=fat", "-Cpanic=abort", "-Csymbol-mangling-version=v0"]
    run("rustc", *flags, "-Csave-temps", "main.rs", cwd=tmp_path)
    # The program and `std` in one module, as rustc hands them to its LTO pipeline.
    [module] = tmp_path.glob("*.lto.after-restriction.bc")
    load = plugin(f"ld.lld-{major}")

    def link(setting: str) -> int:
        options = f"-Wl,--load-pass-plugin={load},-mllvm=-load={load},-mllvm=-ounce-{setting}"
        link = ["-fuse-ld=lld", f"-Wl,{module},--gc-sections,--strip-debug", options]
        run(f"clang-{major}", *link, "-o", tmp_path / "main")
        assert run(tmp_path / "main").stdout == "1\n"
        return size(tmp_path / "main")

    assert link("prebuilt-std=shrink") < 0.98 * link("prebuilt-std=keep")
