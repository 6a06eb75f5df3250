"""Runs programs that csmith generates."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .execution import TARGETS, Build, settings_for
from .tools import Toolchain, run

CSMITH_OPTIONS = (
    "--inline-function --no-argc --max-funcs 8 --max-block-depth 3 --max-block-size 3"
    " --max-array-dim 2 --max-array-len-per-dim 4 --max-expr-complexity 4"
)
# Starting the tools takes longer than compiling, so this many programs share an executable.
BATCH = 10
DISPATCH = """
typedef int Main(void);
Main %s, *const mains[] = {%s};
int main(int count, char **arguments) { return mains[arguments[1][0] - '0'](); }
"""
FORCE_INLINE = "-Dinline=inline __attribute__((always_inline))"
# Some generated programs never end. A build with the plugin gets far longer than stock's.
STOCK_SECONDS = 0.4


def batches(seeds: range) -> Iterator[range]:
    return (seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH))


def check(toolchain: Toolchain, seeds: range) -> list[str]:
    turn, target = divmod(seeds[0] // BATCH, len(TARGETS))
    weigh = (turn + target) % 3 == 0
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for seed in seeds:
            source = run(["csmith", "--seed", str(seed), *CSMITH_OPTIONS.split()], scratch)
            (scratch / f"{seed}.c").write_bytes(b"#define main main%d\n%s" % (seed, source))
        mains = ", ".join(f"main{seed}" for seed in seeds)
        (scratch / "main.c").write_text(DISPATCH % (mains, mains))
        # Otherwise a loop that never ends is undefined, and may end under one policy alone.
        flags = ["-fno-finite-loops", "-I/usr/include/csmith", *([FORCE_INLINE] if weigh else [])]
        sources = ["main.c", *(f"{seed}.c" for seed in seeds)]
        programs: dict[str, Sequence[str]]
        programs = {f"csmith seed {seed}": [str(at)] for at, seed in enumerate(seeds)}
        settings, name = settings_for(turn, weigh), list(TARGETS)[target]
        build = Build(toolchain, scratch, sources, flags, name, settings, programs, STOCK_SECONDS)
        return build.check(scratch)
