"""`ounce flags` in builds with assembly files, caches and dependency files."""

import os
import shlex

from support import CLANG, flags, run, size, write

INLINE = "ounce-decisions 1\nbase stock\ninline mix\n"
KEEP = "ounce-decisions 1\nbase stock\nkeep mix\n"


def has_mix(binary):
    return " mix" in run("llvm-nm-22", binary).stdout


def test_no_kind_of_file_gets_a_warning(program):
    write(program, {"upper.S": "nop\n", "lower.s": "nop\n", "tuned": INLINE})
    both = [*flags("--decisions", program / "tuned"), *flags("--link")]
    strict = [CLANG, "-Oz", "-Werror", *both]
    assert run(*strict, "-MD", "-c", "app.c", "upper.S", "lower.s", cwd=program).stderr == ""
    assert run(*strict, "app.o", "-o", "app", cwd=program).stderr == ""
    assert not has_mix(program / "app")


def test_ccache_hits_until_the_decisions_change(program):
    environment = os.environ | {"CCACHE_DIR": str(program / "cache")}
    write(program, {"tuned": INLINE})
    command = ["ccache", CLANG, "-Oz", *flags("--decisions", program / "tuned"), "-c", "app.c"]
    for _ in range(2):
        run(*command, cwd=program, env=environment)
    statistics = run("ccache", "--print-stats", env=environment).stdout
    counts = dict(line.split() for line in statistics.splitlines())
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 1
    assert not has_mix(program / "app.o")

    # The same flags as before, as a configured build has them.
    write(program, {"tuned": KEEP})
    run(*command, cwd=program, env=environment)
    assert has_mix(program / "app.o")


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
