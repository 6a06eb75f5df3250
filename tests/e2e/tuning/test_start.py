"""`ounce tune` starts from what `--passes measure` finds."""

import pytest
from support import CLANG, EXAMPLES, compare, flags, ounce, run, size


@pytest.mark.parametrize("lto", ["", "-flto"])
def test_the_file_gives_what_measuring_does_without_measuring(tmp_path, lto):
    sources = [EXAMPLES / "firmware/src" / name for name in ["console.c", "frame.c", "logger.c"]]
    build = [
        CLANG,
        "--target=thumbv7m-none-eabi",
        "-Oz",
        "-ffreestanding",
        "-nostdlib",
        *lto.split(),
    ]
    build += ["-fuse-ld=lld", "-Wl,-emain,--export-dynamic", *sources, "-o", "app"]
    ounce("record", "-o", "recorded", *build, cwd=tmp_path)
    measured = compare("recorded", "--passes=measure", cwd=tmp_path)["ounce_bytes"]
    text = ounce("tune", "recorded", "-o", "tuned", "--trials=0", cwd=tmp_path).stdout
    assert f"`--passes measure` at {measured:,} bytes" in text
    assert "--passes" not in text.split("To get these sizes")[1]
    settings = ["--decisions", tmp_path / "tuned"]
    run(*build, *flags(*settings), *flags("--link", *settings), cwd=tmp_path)
    assert size(tmp_path / "app") == measured


def test_a_budget_that_is_too_short_to_measure_is_named(program):
    done = ounce("tune", "app.c", "-o", "tuned", "--budget=0", cwd=program)
    assert "too short to start from `--passes measure`" in done.stderr
