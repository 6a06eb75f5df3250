"""Real programs give the same output with and without the plugin, in every host."""

import pytest
from support import CLANG, NEWEST, PROGRAMS, ROOT, on_each_host, plugin, run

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
