"""Real programs give the same output with and without the plugin, in every host."""

import json
import os
from itertools import permutations

import pytest
from support import CLANG, MAJORS, NEWEST, PROGRAMS, ROOT, attempt, on_each_host, plugin, run

SETTINGS = [
    (),
    ("--policy", "always"),
    ("--policy", "never", "--always-inline", "weigh"),
    ("--policy", "random:1", "--always-inline", "weigh"),
]


def output_of(source, tmp_path, major, *flags):
    driver = ["clang++", "-std=c++20"] if source.suffix == ".cpp" else ["clang"]
    run(f"{driver[0]}-{major}", *driver[1:], "-Oz", source, "-o", tmp_path / "program", *flags)
    return run(tmp_path / "program").stdout


@on_each_host
@pytest.mark.parametrize("source", sorted(PROGRAMS.glob("[a-z]*")), ids=lambda path: path.stem)
def test_same_output_under_every_policy(source, major, tmp_path):
    expected = output_of(source, tmp_path, major)
    assert expected
    for settings in SETTINGS:
        load = f"-fpass-plugin={plugin(f'clang-{major}', *settings)}"
        assert output_of(source, tmp_path, major, load) == expected, settings


@on_each_host
@pytest.mark.parametrize("lto", ["full", "thin"])
def test_settings_reach_the_link_at_any_thread_count(lto, major, tmp_path):
    source = PROGRAMS / "debug_info.c"
    (tmp_path / "other.c").write_text(
        "static int f(int x) { return x * x; }\nint g(int x) { return f(x); }"
    )
    flags = [f"-flto={lto}", "-fuse-ld=lld", tmp_path / "other.c"]
    expected = output_of(source, tmp_path, major, *flags)
    images = {(tmp_path / "program").read_bytes()}
    for threads in (1, 4):
        load = f"-Wl,--load-pass-plugin={plugin(f'ld.lld-{major}', '--policy', 'always')}"
        assert (
            output_of(source, tmp_path, major, *flags, load, f"-Wl,--threads={threads}") == expected
        )
        images.add((tmp_path / "program").read_bytes())
    assert len(images) == 2


@pytest.mark.parametrize("settings", SETTINGS)
def test_debug_information_changes_no_code(settings, tmp_path):
    def code(*flags):
        load = f"-fpass-plugin={plugin(CLANG, *settings)}"
        run(CLANG, "-Oz", "-c", PROGRAMS / "debug_info.c", "-o", tmp_path / "a.o", load, *flags)
        return run(f"llvm-objdump-{NEWEST}", "-d", tmp_path / "a.o").stdout

    assert code("-g") == code()


@pytest.mark.parametrize(("host", "other"), list(permutations(MAJORS, 2)), ids="llvm{}".format)
def test_the_wrong_host_says_so(host, other, tmp_path):
    wrong, source = plugin(f"clang-{other}"), PROGRAMS / "recursion_scc.c"
    for command in (
        [f"clang-{host}", "-Oz", "-c", source, f"-fpass-plugin={wrong}"],
        [f"opt-{host}", f"-load-pass-plugin={wrong}", "-passes=default<Oz>", "/dev/null"],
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
        assert "Stack dump" not in result.stderr


def test_an_unsupported_compiler_is_told_what_to_install():
    result = attempt("ounce", "plugin", "gcc")
    assert result.returncode == 2 and CLANG in result.stderr


def test_a_compiler_that_cannot_load_plugins_is_told_so(tmp_path):
    # It answers as Zig's static clang does behind a wrapper script.
    for name in ("static-cc", "zig"):
        (tmp_path / name).write_text(
            f'#!/bin/sh\n[ "$1" = --version ] && exec echo "clang version {NEWEST}.1.8"\n'
            "echo 'error: unable to load plugin: Dynamic loading not supported' >&2; exit 1\n"
        )
        (tmp_path / name).chmod(0o755)
    (tmp_path / "a.c").write_text("int a;")
    entry = {"directory": str(tmp_path), "file": "a.c", "command": "./zig cc -Oz -c a.c"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    for result in (
        attempt("ounce", "compare", tmp_path),
        attempt("ounce", "plugin", tmp_path / "static-cc"),
        attempt("ounce", "flags", "zig cc"),
        attempt("ounce", "plugin", env=os.environ | {"CC": f"{tmp_path}/zig cc"}),
    ):
        assert result.returncode == 2 and not result.stdout
        assert "cannot load plugins" in result.stderr and CLANG in result.stderr


def test_rustc_loads_the_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")
    source, program = tmp_path / "main.rs", tmp_path / "main"
    source.write_text(
        'fn main() { println!("{:?}", std::env::args().map(|a| a == "").collect::<Vec<_>>()); }'
    )
    images = set()
    for settings in (("--policy", "stock"), ("--policy", "never")):
        run(
            "rustc",
            "-Copt-level=z",
            f"-Zllvm-plugins={plugin('rustc', *settings)}",
            source,
            "-o",
            program,
        )
        assert run(program).stdout == "[false]\n"
        images.add(program.read_bytes())
    assert len(images) == 2


def test_generated_programs():
    assert ", 0 failed" in run(ROOT / "scripts/differential", "--count", "20").stdout
