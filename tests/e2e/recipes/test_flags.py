"""`ounce flags` in builds with assembly files, caches and dependency files."""

import os
import shlex

import pytest
from support import CLANG, NEWEST, OLDEST, PROGRAM, flags, ounce, run, size, write

INLINE = "ounce-decisions 1\nbase stock\ninline mix\n"
KEEP = "ounce-decisions 1\nbase stock\nkeep mix\n"


def has_mix(binary):
    return " mix" in run(f"llvm-nm-{NEWEST}", binary).stdout


def test_no_kind_of_file_gets_a_warning(program):
    write(program, {"upper.S": "nop\n", "lower.s": "nop\n", "tuned": INLINE})
    both = [*flags("--decisions", program / "tuned"), *flags("--link")]
    strict = [CLANG, "-Oz", "-Werror", *both]
    assert run(*strict, "-MD", "-c", "app.c", "upper.S", "lower.s", cwd=program).stderr == ""
    assert run(*strict, "app.o", "-o", "app", cwd=program).stderr == ""
    assert not has_mix(program / "app")


def test_two_checkouts_share_ccache_until_one_edits_its_decisions(tmp_path):
    env = os.environ | {"CCACHE_DIR": str(tmp_path / "cache"), "CCACHE_BASEDIR": str(tmp_path)}
    for checkout in [tmp_path / "first", tmp_path / "second"]:
        write(checkout, {"app.c": PROGRAM, "tuned": INLINE})
        own = ounce("flags", CLANG, "--decisions", "tuned", cwd=checkout, env=env).stdout.split()
        command = ["ccache", CLANG, "-Oz", *own, "-MD", "-c", "app.c"]
        run(*command, cwd=checkout, env=env)
    statistics = run("ccache", "--print-stats", env=env).stdout
    counts = dict(line.split() for line in statistics.splitlines())
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 1
    assert not has_mix(checkout / "app.o") and " tuned" in (checkout / "app.d").read_text()

    # The same flags as before, as a configured build has them.
    write(checkout, {"tuned": KEEP})
    run(*command, cwd=checkout, env=env)
    assert has_mix(checkout / "app.o")


@pytest.mark.parametrize("name", ["tuned", "mon café"])
def test_ccache_hits_until_the_decisions_change(program, name):
    env = os.environ | {"CCACHE_DIR": str(program / "cache")}
    write(program, {name: INLINE})
    own = ounce("flags", CLANG, "--decisions", program / name).stdout.split()
    command = ["ccache", CLANG, "-Oz", *own, "-c", "app.c"]
    for _ in range(2):
        run(*command, cwd=program, env=env)
    assert "\ncache_miss\t1\n" in run("ccache", "--print-stats", env=env).stdout
    assert not has_mix(program / "app.o")
    write(program, {name: KEEP})
    run(*command, cwd=program, env=env)
    assert has_mix(program / "app.o")


def test_the_linker_and_a_home_that_needs_quotes_are_pointed_out(program):
    done = ounce("flags", "--link", env=os.environ | {"OUNCE_HOME": str(program / "a, b")})
    assert "select lld" in done.stderr and "OUNCE_HOME" in done.stderr
    run(CLANG, "-Oz", "-flto", *shlex.split(done.stdout), "app.c", cwd=program)


def test_cc_is_the_default_compiler_if_it_is_a_clang():
    for compiler, major in [(f"clang-{OLDEST}", OLDEST), ("gcc", NEWEST)]:
        assert f"llvm{major}" in ounce("plugin", env=os.environ | {"CC": compiler}).stdout


def test_editing_the_decisions_makes_ninja_rebuild(program):
    write(program, {"tuned": INLINE})
    compiler = shlex.join([CLANG, "-Oz", *flags("--decisions", program / "tuned")])
    rule = f"rule cc\n command = {compiler} -MD -MF app.d -c $in\n depfile = app.d\n deps = gcc\n"
    write(program, {"build.ninja": rule + "build app.o: cc app.c\n"})
    run("ninja", cwd=program)
    assert not has_mix(program / "app.o") and "no work" in run("ninja", cwd=program).stdout
    write(program, {"tuned": KEEP})
    run("ninja", cwd=program)
    assert has_mix(program / "app.o")


def test_a_warm_thinlto_cache_does_not_skip_the_plugin(program):
    run(CLANG, "-Oz", "-flto=thin", "-Xclang", "-disable-llvm-passes", "-c", "app.c", cwd=program)

    def link(*more):
        cache = "-Wl,--thinlto-cache-dir=cache"
        run(CLANG, "-Oz", "-flto=thin", "-fuse-ld=lld", cache, *more, "app.o", cwd=program)
        return size(program / "a.out")

    assert link() != link(*flags("--link", "--policy", "never"))


def test_a_thinlto_module_changes_with_what_its_link_will_do(program):
    for name in ["one.onnx", "copy.onnx"]:
        ounce("model", "export", "passes", "-o", name, cwd=program)
    # A second `doc_string` field makes it another file with the same graph.
    (program / "other.onnx").write_bytes((program / "one.onnx").read_bytes() + b"\x32\x01x")

    def module(*settings: str) -> bytes:
        run(CLANG, "-Oz", "-flto=thin", *flags(*settings, cwd=program), "-c", "app.c", cwd=program)
        return (program / "app.o").read_bytes()

    same = [[], ["--pass-model=one.onnx"], ["--pass-model=copy.onnx"], ["--driver-code=keep"]]
    others = ["--pass-model=other.onnx", "--passes=measure", "--driver-code=change"]
    [plain] = {module(*settings) for settings in same}
    assert len({plain, *map(module, others)}) == 1 + len(others)


@pytest.mark.parametrize("line", ["base", "pass-model"])
def test_a_file_from_another_model_gets_a_warning(program, line):
    write(program, {"tuned": f"ounce-decisions 3\n{line} 0123456789ab\n"})
    warning = "model 0123456789ab, and this build is for"
    assert warning in ounce("plugin", "--decisions=tuned", cwd=program).stderr
    done = ounce("flags", "--decisions=tuned", cwd=program)
    assert done.stderr.count(warning) == 1
    assert warning in run(CLANG, "-Oz", *done.stdout.split(), "-c", "app.c", cwd=program).stderr
