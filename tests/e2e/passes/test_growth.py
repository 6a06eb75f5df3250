"""Programs on which the model's first answer would grow the code."""

import pytest
from support import CLANG, plugin, run, size, write

ROUND = "a += b + m[{0} % 16]; d = rotr(d ^ a, 32); c += d; b = rotr(b ^ c, 24);"
WORDS = [f"v{at}" for at in range(16)]


def unrolled_hash():
    """Stock makes one rotation of each call, and a kept call spills the whole state."""
    steps = [
        f"#define STEP{at}(a, b, c, d) {ROUND.format(at)}\n"
        f"STEP{at}({', '.join(WORDS[4 * row + (at + row * (at // 4)) % 4] for row in range(4))})"
        for at in range(96)
    ]
    return "\n".join(
        [
            "typedef unsigned long long u64;",
            "static u64 rotr(u64 x, u64 n) { return (x >> n) ^ (x << (64 - n)); }",
            "void mix(u64 *h, const u64 *m) {",
            *(f"u64 {word} = h[{at}];" for at, word in enumerate(WORDS)),
            *steps,
            *(f"h[{at}] ^= {word};" for at, word in enumerate(WORDS)),
            "}",
        ]
    )


def register_helper():
    """Stock inlines the helper, and the machine outliner then shares most of it."""
    helper = (
        "volatile unsigned R[8];"
        "static inline void pin(int x) { R[0] = x; R[1] = x + 1; R[2] = R[7]; R[3] = 3; }"
    )
    return helper + "".join(f"void u{at}(void) {{ pin({at}); R[0] = {at}; }}" for at in range(20))


@pytest.mark.parametrize("passes", ["stock", "predict", "measure"])
@pytest.mark.parametrize(
    ("source", "target"),
    [(unrolled_hash, "x86_64-linux-gnu"), (register_helper, "thumbv7m-none-eabi")],
)
def test_a_helper_with_many_calls_grows_nothing(source, target, passes, tmp_path):
    write(tmp_path, {"a.c": source()})
    compile_it = [CLANG, "-Oz", f"--target={target}", "-c", tmp_path / "a.c", "-o"]
    run(*compile_it, tmp_path / "stock.o")
    # These guards would hide a wrong answer.
    lifted = ["-mllvm", "-ounce-lift-guards=driver-code,stack-growth"]
    load = f"-fpass-plugin={plugin(CLANG, '--passes', passes)}"
    run(*compile_it, tmp_path / "ounce.o", load, f"-fplugin={load.partition('=')[2]}", *lifted)
    assert size(tmp_path / "ounce.o") <= size(tmp_path / "stock.o") * 1.003
