"""The worst-case stack that `ounce report` gives, against what programs really use."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from support import CLANG, ROOT, ounce, run, write

PROGRAMS = ROOT / "tests/stack"
RISCV = "--target=riscv32-none-elf -march=rv32imac"
# Each has its compiler flags, and what runs it.
TARGETS = {
    "thumbv6m": ("--target=thumbv6m-none-eabi", ["qemu-arm"]),
    "thumbv7em": ("--target=thumbv7em-none-eabi", ["qemu-arm"]),
    "arm": ("--target=armv7a-none-eabi -marm", ["qemu-arm"]),
    "riscv32": (RISCV, ["qemu-riscv32"]),
    "riscv64": ("--target=riscv64-none-elf -mcmodel=medany -mno-relax", ["qemu-riscv64"]),
    "aarch64": ("--target=aarch64-none-elf", ["qemu-aarch64"]),
    "x86-64": ("--target=x86_64-linux-gnu -fno-pic", []),
}
# What a frame may hold that is never written, such as padding.
UNWRITTEN_BYTES = 32


def link(folder: Path, flags: str, *inputs: str | Path, linker: Sequence[str] = ()) -> Path:
    objects = [f"{number}.o" for number in range(len(inputs))]
    for source, output in zip(inputs, objects, strict=True):
        compile_flags = ["-Oz", "-ffreestanding", "-ffunction-sections", *flags.split()]
        run(CLANG, *compile_flags, "-c", source, "-o", output, cwd=folder)
    run(CLANG.replace("clang", "ld.lld"), *objects, *linker, "-o", "app", cwd=folder)
    return folder / "app"


def stacks(image: Path) -> dict[str, Any]:
    return {
        row["entry"]: row for row in json.loads(ounce("report", image, "--json").stdout)["stack"]
    }


@pytest.mark.parametrize("target", TARGETS)
def test_an_exact_figure_is_what_the_program_uses(tmp_path: Path, target: str) -> None:
    flags, runner = TARGETS[target]
    image = link(tmp_path, flags, PROGRAMS / "exact.c", PROGRAMS / "paint.c")
    output = subprocess.run([*runner, image], capture_output=True, check=True).stdout
    used = int.from_bytes(output, "little")
    row = stacks(link(tmp_path, flags, PROGRAMS / "exact.c", linker=["--entry=work"]))["work"]
    assert row["unknown"] == []
    assert used <= row["bytes"] <= used + UNWRITTEN_BYTES
    assert row["path"][:2] == ["work", "choose"] and row["path"][-2:] == ["large", "leaf"]


CALLS = """
void fill(char *); int (*volatile hook)(void); volatile int n;
#define KEEP __attribute__((noinline))
KEEP int fib(int x) { return x < 2 ? x : fib(x - 1) ^ fib(x - 2) ^ n; }
int recursive(void) { return fib(n) + 1; }
int indirect(void) { return hook() + 1; }
int indirect_tail(void) { return hook(); }
int dynamic(void) { char bytes[n]; fill(bytes); return 1; }
void bare(void); int sizeless(void) { bare(); return 1; }
KEEP int odd(int x); KEEP int even(int x) { return x ? odd(x - n) : n; }
KEEP int odd(int x) { return x ? even(x - n) : 0; }
int looping(void) { return even(n) + 1; }
"""


@pytest.mark.parametrize("target", ["thumbv7em", "riscv32", "aarch64", "x86-64"])
def test_each_reason_for_a_lower_bound_is_named(tmp_path: Path, target: str) -> None:
    returns = "bx lr" if target == "thumbv7em" else "ret"
    bare = f".text\n.globl bare\n.type bare, %function\nbare: {returns}\n"
    write(tmp_path, {"calls.c": CALLS, "fill.c": "void fill(char *p) { *p = 0; }", "bare.s": bare})
    image = link(tmp_path, TARGETS[target][0], "calls.c", "fill.c", "bare.s", linker=["-e0"])
    assert {entry: row["unknown"] for entry, row in stacks(image).items()} == {
        "recursive": ["recursion in fib"],
        "indirect": ["indirect call in indirect"],
        "indirect_tail": ["indirect call in indirect_tail"],
        "dynamic": ["dynamic frame in dynamic"],
        "sizeless": ["unknown size of bare"],
        # A cycle of tail calls takes no more stack.
        "looping": [],
    }
    assert ounce("report", image).stdout.count("at least") == 5
    assert "only a lower bound" in ounce("report", image, "--max-stack", "1K").stderr


NEAR = "int far(int); int near(int i) { return far(i) + 1; }"
FAR = '__attribute__((section(".far"))) int far(int i) { volatile char b[400]; return b[i] = 1; }'


@pytest.mark.parametrize("target", ["thumbv6m", "thumbv7em", "aarch64"])
def test_a_call_is_followed_through_a_thunk(tmp_path: Path, target: str) -> None:
    script = "SECTIONS { .text 0x1000 : { *(.text*) } .far 0x20000000 : { *(.far) } }"
    write(tmp_path, {"near.c": NEAR, "far.c": FAR, "a.ld": script})
    image = link(tmp_path, TARGETS[target][0], "near.c", "far.c", linker=["-Ta.ld", "-enear"])
    assert b"Thunk" in image.read_bytes()
    ((entry, row),) = stacks(image).items()
    assert (entry, row["path"], row["unknown"]) == ("near", ["near", "far"], [])
    assert 400 < row["bytes"] < 450


# As in libgcc, one routine runs into the next.
SAVE_AND_RESTORE = """
.macro routine name
  .globl \\name
  .type \\name, @function
  \\name:
.endm
routine __riscv_save_1
  addi sp, sp, -16; sw s0, 8(sp); j 1f
routine __riscv_save_0
  addi sp, sp, -16
1: sw ra, 12(sp); jr t0
routine __riscv_restore_1
  lw s0, 8(sp)
routine __riscv_restore_0
  lw ra, 12(sp); addi sp, sp, 16; ret
"""
SAVING = """
volatile int n;
__attribute__((noinline)) int leaf(void) { volatile char b[32]; return b[n] = 1; }
__attribute__((noinline)) int inner(void) { return leaf() + 1; }
int outer(void) { int kept = n; return inner() + kept; }
"""


@pytest.mark.parametrize(
    ("flag", "sign"), [("-msave-restore", "__riscv_save_1"), ("-march=rv32imac_zcmp", "cm.push")]
)
def test_risc_v_frames_that_no_addition_makes(tmp_path: Path, flag: str, sign: str) -> None:
    write(tmp_path, {"a.c": SAVING, "routines.s": SAVE_AND_RESTORE})
    image = link(tmp_path, f"{RISCV} {flag}", "a.c", "routines.s", linker=["-eouter"])
    assert (
        sign
        in run(CLANG.replace("clang", "llvm-objdump"), "-d", "0.o", cwd=tmp_path).stdout
        + run(CLANG.replace("clang", "llvm-nm"), "0.o", cwd=tmp_path).stdout
    )
    row = stacks(image)["outer"]
    assert (row["bytes"], row["unknown"]) == (16 + 16 + 32, [])


def test_a_handler_is_an_entry_point_even_if_it_is_called(tmp_path: Path) -> None:
    source = """
    volatile int n;
    __attribute__((noinline)) void tick(void) { volatile char b[100]; b[n] = 1; }
    void reset(void) { volatile char b[200]; for (;;) b[n] = 1, tick(); }
    __attribute__((section(".first"))) void *const table[] = { (void *)0x20001000, reset, tick };
    """
    script = "ENTRY(reset) SECTIONS { .text 0x8000000 : { *(.first) *(.text*) } }"
    write(tmp_path, {"a.c": source, "a.ld": script})
    image = link(tmp_path, TARGETS["thumbv7em"][0], "a.c", linker=["-Ta.ld"])
    rows = stacks(image)
    assert [row["in_vector_table"] for row in rows.values()] == [True, True]
    reset, tick = rows["reset"]["bytes"], rows["tick"]["bytes"]
    assert 100 <= tick <= 112 and reset >= tick + 200

    ounce("report", image, "--max-stack", reset)
    assert "reset > tick" in ounce("report", image, "--max-stack", reset - 1, status=1).stderr
    ounce("report", image, "--max-stack", f"tick={tick - 1}", status=1)
    ounce("report", image, "--max-stack", tick, "--max-stack", f"reset={reset}")
    assert "no function 'tock'" in ounce("report", image, "--max-stack=tock=1", status=2).stderr


def test_a_call_through_a_constant_register_is_direct_beside_a_jump_table(tmp_path: Path) -> None:
    # For several calls in a row, LLVM loads the callee's address once.
    source = """
    volatile int n;
    __attribute__((noinline)) void put(int x) { volatile char b[80]; b[n] = x; }
    int pick(int which) { switch (which) {
      case 0: put(1), put(n), put(3), put(n + 1), put(n * n); break;
      case 1: return n + 3; case 2: return n * 7; case 3: return n << 2; case 4: return n ^ 9;
    } return 0; }
    """
    write(tmp_path, {"a.c": source})
    image = link(tmp_path, TARGETS["thumbv7em"][0], "a.c", linker=["-epick"])
    code = run(CLANG.replace("clang", "llvm-objdump"), "-d", image).stdout
    assert "tbb" in code and "blx" in code
    row = stacks(image)["pick"]
    assert (row["path"], row["unknown"]) == (["pick", "put"], [])


def test_a_vendors_system_register_is_read_like_any_other(tmp_path: Path) -> None:
    source = 'long id(void) { long x; __asm__("mrs %0, S3_1_C15_C2_1" : "=r"(x)); return x; }'
    write(tmp_path, {"a.c": source})
    row = stacks(link(tmp_path, TARGETS["aarch64"][0], "a.c", linker=["-eid"]))["id"]
    assert (row["bytes"], row["unknown"]) == (0, [])
