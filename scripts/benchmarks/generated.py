"""Inputs of any size, for the benchmarks of time and memory."""

import random
from pathlib import Path

from common import CLANG, MAJOR

from .builds import linked_bytes
from .shell import output

PORT = "static volatile unsigned port = 1;\n"
CALLEES = 100
FUNCTIONS_PER_MODULE = 500
FILES_PER_ARCHIVE = 100


def many_calls(calls: int) -> str:
    """One caller, and a hundred callees with many calls each."""
    callees = [f"inline void step{n}() {{ port = port * {n + 3} + 1; }}" for n in range(CALLEES)]
    body = " ".join(f"step{n % CALLEES}();" for n in range(calls))
    return PORT + "\n".join(callees) + f"\nvoid run() {{ {body} }}\n"


def many_callees(calls: int) -> str:
    """One caller, and a callee of its own for each call."""
    callees = [
        f"inline void step{n}() {{ port = port * {n + 3} ^ port / 7; }}" for n in range(calls)
    ]
    body = " ".join(f"step{n}();" for n in range(calls))
    return PORT + "\n".join(callees) + f"\nvoid run() {{ {body} }}\n"


def chain(calls: int) -> str:
    """Each function makes the only call to the one before it."""
    links = [
        f"inline void link{n + 1}() {{ port = port * {n + 3}; link{n}(); port = port / 7; }}"
        for n in range(calls)
    ]
    return PORT + "void link0();\n" + "\n".join(links) + f"\nvoid run() {{ link{calls}(); }}\n"


def _module() -> str:
    """Functions with loops, switches, strings, tables and calls, the last into the next module."""
    choose = random.Random(1).randrange
    lines = ["int next(int); volatile int port[8];", "static int f0(int x) { return next(x); }"]
    for n in range(1, FUNCTIONS_PER_MODULE):
        cases = " ".join(
            f"case {k}: s{n}.b[{k}] = f{choose(n)}(x + {choose(999)}) * s{n}.a; break;"
            for k in range(5)
        )
        lines.append(
            f"static struct t{n} {{ int a; short b[5]; const char *name; }} s{n} = "
            f'{{{n}, {{0}}, "name {n}"}};\n'
            f"static int f{n}(int x) {{ volatile char local[{8 + choose(64)}];\n"
            f"for (int i = 0; i < x; i++) local[i] = s{n}.name[port[i & 7]++ ^ {choose(99)}];\n"
            f"switch (local[x]) {{ {cases} }} s{n}.a++; return f{n - 1}(s{n}.b[x]) + {n}; }}"
        )
    return "\n".join([*lines, f"int first(int x) {{ return f{FUNCTIONS_PER_MODULE - 1}(x); }}"])


def image(folder: Path, megabytes: int) -> Path:
    """For Thumb, with debug information. It has copies of one object, which saves minutes."""
    (folder / "module.c").write_text(_module())
    flags = ["--target=thumbv7em-none-eabi", "-Oz", "-g", "-ffunction-sections"]
    output(CLANG, *flags, "-c", "module.c", cwd=folder)
    # The link merges strings and unwind entries.
    count = megabytes * ((1 << 20) * 21 // 20 // linked_bytes(folder / "module.o") + 1)
    objects = [folder / f"{n}.o" for n in range(count)]
    for n, path in enumerate(objects):
        names = {"first": f"first{n}", "next": f"first{n + 1}", "port": f"port{n}"}
        renames = [f"--redefine-sym={old}={new}" for old, new in names.items()]
        output(f"llvm-objcopy-{MAJOR}", *renames, folder / "module.o", path)
    link = [f"ld.lld-{MAJOR}", "--entry=first0", f"--defsym=first{count}=0"]
    output(*link, *objects, "-o", folder / "image")
    return folder / "image"


def ninja_build(folder: Path, files: int) -> None:
    """The files are trivial, so that ounce's own work is as large a share as it can be."""
    lines = [
        f"rule cc\n command = {CLANG} -Oz -ffunction-sections -c $in -o $out",
        "rule ar\n command = ar rcs $out $in",
        f"rule link\n command = {CLANG} -fuse-ld=lld -Wl,--whole-archive $in"
        " -Wl,--no-whole-archive -o $out",
        "build main.o: cc main.c",
    ]
    (folder / "main.c").write_text("volatile int input; int main(void) { return input; }")
    archives = []
    for first in range(1, files, FILES_PER_ARCHIVE):
        numbers = range(first, min(first + FILES_PER_ARCHIVE, files))
        for n in numbers:
            (folder / f"{n}.c").write_text(
                "extern volatile int input;\n"
                f"static int step(int x) {{ return x * {n} + input; }}\n"
                f"int f{n}(int x) {{ return step(x) ^ step(x + 1); }}\n"
            )
            lines.append(f"build {n}.o: cc {n}.c")
        archives.append(f"lib{first}.a")
        lines.append(f"build {archives[-1]}: ar {' '.join(f'{n}.o' for n in numbers)}")
    lines.append(f"build app: link main.o {' '.join(archives)}")
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")
