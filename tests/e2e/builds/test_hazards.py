"""The image checker, as `compare` and `tune` use it."""

from pathlib import Path
from typing import Any

import pytest
from support import CLANG, NEWEST, compare, ounce, record, write

THUMB = f"{CLANG} --target=thumbv7m-none-eabi -Oz -ffunction-sections -mno-outline -w"
LINKERS = {"lld": f"ld.lld-{NEWEST}", "gnu": "arm-none-eabi-ld"}
SCRIPT = """MEMORY { FLASH : ORIGIN = 0x1000, LENGTH = 64K  RAM : ORIGIN = 0x20000000, LENGTH = 8K }
SECTIONS { /DISCARD/ : { *(.ARM.exidx*) } .ram : { *(.text.ram_*) } >RAM AT>FLASH
  .text : { *(.text*) *(.rodata*) } >FLASH  .bss : { *(.bss*) } >RAM }"""
# LLVM keeps the calls to a function with this body.
LONG = "{ for (int i = 0; i < x; i++) state[i & 7] = state[x & 3] * 31 + (state[5] >> i); }"
STATE = "int state[8]; "

# Each has a source, the line that makes it unsafe, and the function that is then named.
CASES = {
    "call-across-regions": (
        """static inline int next(int at) { return at + 1 & 7; }
        void ram_push(int v) { state[0] = next(state[v]); }""",
        "keep next",
        "ram_push",
    ),
    "read-across-regions": (
        """static inline int ram_code(int op) {
          switch (op) { case 0: return 6; case 1: return 216; case 2: return 32; case 3: return 159;
                        case 4: return 82; default: return 0; } }
        void ram_erase(void) { state[0] = ram_code(0); }
        void ram_program(void) { state[1] = ram_code(5); }""",
        "keep ram_code",
        "ram_erase",
    ),
    "moved-region": (
        f"""static void ram_erase(int x) {LONG}
        int save(int x) {{ ram_erase(x); return x; }}
        int load(int x) {{ ram_erase(-x); return 1; }}""",
        "inline ram_erase caller=save",
        "ram_erase",
    ),
}
# Each helper that is kept adds its own saved registers.
NESTED = """
void use(int *, int, int, int, int, int);
#define STEP(name, inner) static inline void name(int *p) { \\
  int a = p[1], b = p[2], c = p[3], d = p[4], e = p[5]; inner; use(p, a, b, c, d, e); }
STEP(third, use(p, 0, 0, 0, 0, 0)) STEP(second, third(p)) STEP(first, second(p))
void task(int *p) { first(p); *p = 0; }
"""
USE = "void use(int *p, int a, int b, int c, int d, int e) { *p = a + b + c + d + e; }"
KEEP_ALL = "keep first\nkeep second\nkeep third"


def firmware(folder: Path, source: str, linker: str = "lld") -> None:
    write(folder, {"app.c": STATE + source, "use.c": USE, "a.ld": SCRIPT})
    record(folder, f"{THUMB} -c app.c use.c; {LINKERS[linker]} -Ta.ld -euse app.o use.o -o fw")


def checked(folder: Path, lines: str, *words: object, status: int) -> Any:
    write(folder, {"lines": f"ounce-decisions 3\nbase stock\ndriver-code change\n{lines}\n"})
    return compare("recorded", "--decisions=lines", *words, cwd=folder, status=status)


def assert_remedied(folder: Path, lines: str, kind: str, function: str) -> None:
    hazards = checked(folder, lines, status=1)["hazards"]
    assert {one["kind"] for one in hazards} == {kind} and hazards[0]["function"] == function
    remedy = [line for one in hazards for line in one["remedy"]]
    assert "stock *" not in remedy
    assert checked(folder, "\n".join([lines, *remedy]), status=0)["hazards"] == []


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("kind", CASES)
def test_a_hazard_of_placement_is_named_with_the_lines_that_remove_it(
    tmp_path: Path, kind: str, linker: str
) -> None:
    source, line, function = CASES[kind]
    firmware(tmp_path, source, linker)
    assert_remedied(tmp_path, line, kind, function)


def test_variables_and_neighbours_in_ram_are_no_hazard(tmp_path: Path) -> None:
    source = """static inline void ram_set(int v) { state[3] = v; }
    void ram_run(int v) { ram_set(v); state[v] = 1; ram_set(state[0]); }"""
    firmware(tmp_path, source)
    (binary,) = checked(tmp_path, "keep ram_set", status=0)["binaries"]
    assert "ram_set" in [one["name"] for one in binary["functions"]]


@pytest.mark.parametrize(
    ("name", "flag"),
    [("__wrap_fill", "-Wl,--wrap=fill"), ("other", "-Wl,--defsym=fill=other"), ("fill", "")],
)
def test_a_call_must_still_reach_the_symbol_that_the_link_puts_in_its_place(
    tmp_path: Path, name: str, flag: str
) -> None:
    library = f"{STATE} inline void fill(int x) {LONG} int use(int x) {{ fill(x); return x; }}"
    library += "int again(int x) { fill(-x); return x; }"
    main = f"int use(int); void {name}(int x) {{}} int main(void) {{ return use(0); }}"
    write(tmp_path, {"library.cpp": f'extern "C" {{ {library} }}', "main.c": main})
    link = f"{CLANG} -fuse-ld=lld {flag} main.o library.o -o app"
    record(tmp_path, f"{CLANG} -Oz -ffunction-sections -c main.c library.cpp; {link}")
    assert_remedied(tmp_path, "inline fill", "bypassed-symbol", "fill")


def test_the_stack_of_an_entry_point_may_grow_only_by_the_limit(tmp_path: Path) -> None:
    firmware(tmp_path, NESTED)
    report = checked(tmp_path, KEEP_ALL, "--stack-growth=999", status=0)
    ((entry, stock, grown),) = (
        (row["entry"], row["stock_bytes"], row["ounce_bytes"])
        for row in report["binaries"][0]["stack"]
    )
    assert entry == "task" and grown > stock * 1.1
    assert {"name": "second", "stock_bytes": 0} in (
        {key: row[key] for key in ["name", "stock_bytes"]} for row in report["grown_frames"]
    )
    limit = f"stack-growth {grown - stock}"
    checked(tmp_path, f"{limit}\n{KEEP_ALL}", f"--max-stack=task={grown}", status=0)
    checked(tmp_path, f"{limit}\n{KEEP_ALL}", f"--max-stack={grown - 1}", status=1)
    lines = f"stack-growth {grown - stock - 1}\n{KEEP_ALL}"
    assert_remedied(tmp_path, lines, "stack-growth", "task")


@pytest.mark.parametrize("triple", ["thumbv7m-none-eabi", "aarch64-none-elf"])
def test_an_unresolved_tail_call_does_not_enter_the_next_function(tmp_path: Path, triple) -> None:
    source = """void missing(void);
    void small(void) { missing(); }
    void large(int at) { volatile char buffer[2000]; buffer[at] = 0; }"""
    write(tmp_path, {"a.c": source})
    report = compare("a.c", "--", f"--target={triple}", cwd=tmp_path)
    stack = {row["entry"]: row for row in report["binaries"][0]["stack"]}
    assert stack["small"]["stock_bytes"] == 0 and not stack["small"]["is_exact"]
    assert stack["large"]["stock_bytes"] >= 2000


def test_the_text_and_the_page_show_a_hazard(tmp_path: Path) -> None:
    firmware(tmp_path, CASES["call-across-regions"][0])
    done = ounce("compare", "recorded", "--policy=never", "--html=page", cwd=tmp_path, status=1)
    for shown in [done.stdout, (tmp_path / "page").read_text()]:
        assert "ram_push runs from RAM, and now calls next in FLASH" in shown
        assert "stock ram_push" in shown and "Worst-case stack" in shown
    assert done.stderr.endswith("check failed: the build with ounce has 1 hazard\n")


def test_tune_writes_no_hazard_even_if_a_hand_written_line_has_one(tmp_path: Path) -> None:
    source, line, _ = CASES["call-across-regions"]
    firmware(tmp_path, source)
    write(tmp_path, {"tuned": f"ounce-decisions 3\n{line}\n"})
    arguments = ["tune", "recorded", "-o", "tuned"]
    assert "now calls next" in ounce(*arguments, "--check", cwd=tmp_path, status=1).stdout
    ounce(*arguments, "--trials=1", cwd=tmp_path)
    assert compare("recorded", "--decisions=tuned", cwd=tmp_path)["hazards"] == []


def test_tune_keeps_the_policy_for_all_but_the_functions_to_blame(tmp_path: Path) -> None:
    source = "static inline void set(int *p) { p[1] ^= 0x12345678, p[2] = 0x7654321; }"
    source += "".join(f"void {name}(int *p) {{ set(p); }}" for name in ["ram_set_up", *"fghij"])
    firmware(tmp_path, source)
    # The repair is part of the start, so it is made however late it is.
    done = ounce("tune", "recorded", "-o", "tuned", "--policy=never", "--budget=0", cwd=tmp_path)
    assert "Started from the policy" in done.stdout
    assert (tmp_path / "tuned").read_text().split("\n\n")[1] == "stock  ram_set_up\nstock  set\n"


def test_tune_keeps_to_a_limit_on_the_stack(tmp_path: Path) -> None:
    # Keeping the calls pays, and makes `all` save its return address.
    source = "static inline void set(int *p) { p[1] = 0x12345678; }"
    source += "".join(f"void f{n}(int *p) {{ set(p); }}" for n in range(9))
    firmware(tmp_path, source + "void all(int *p, int *q) { set(p); *p = 1; set(q); *q = 1; }")

    def tuned(name: str, *gate: str) -> Any:
        ounce("tune", "recorded", "-o", name, "--policy=stock", "--trials=3", *gate, cwd=tmp_path)
        (binary,) = compare("recorded", "--decisions", name, cwd=tmp_path)["binaries"]
        return next(row["ounce_bytes"] for row in binary["stack"] if row["entry"] == "all")

    assert tuned("limited", "--max-stack=all=0") == 0 < tuned("free")
    check = ["tune", "recorded", "-o", "free", "--check", "--max-stack=all=0"]
    assert "stack of all" in ounce(*check, cwd=tmp_path, status=1).stdout
