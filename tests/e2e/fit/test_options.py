"""The options that `compare --suggest` and `fit` share, and what keeps one from being used."""

import pytest
from fitting import fit, names, only
from support import CLANG, NEWEST, compare, record, run, size, write

THUMB = f"{CLANG} --target=thumbv7m-none-eabi -Oz -w"
LLD = f"ld.lld-{NEWEST}"
MEMORY = "MEMORY { FLASH : ORIGIN = 0x1000, LENGTH = 4K  RAM : ORIGIN = 1M, LENGTH = 4K }"
TEXT = ".text : { *(.text*) *(.rodata*) } >FLASH  /DISCARD/ : { *(.ARM.exidx*) }"
MAIN = "void other(void); void _start(void) { other(); }"
OTHER = "volatile int v; __attribute__((noinline)) void other(void) { v++; }"

# Each has the second source, the script's sections, the option, and what the user is told.
REFUSALS = {
    "code placed by its file": (
        OTHER,
        ".ram : { *other.o(.text*) ram = .; . += 4; } >RAM AT>FLASH "
        + TEXT
        + ".bss : { *(.bss*) } >RAM",
        "lto",
        "has other in .text, and no longer in .ram. Have its linker script place it",
    ),
    "variables that start-up code would not clear": (
        OTHER,
        TEXT + ".bss : { *(.bss) } >RAM",
        "gc-sections",
        "has v in .bss.v, and no longer in .bss",
    ),
    "constants between the code and the copy of the data": (
        """const int k[] = {3, 1, 4, 1}; volatile int v = 1;
        void other(void) { v = k[v]; } void unused(void) { v = v * 77 / (v + 3); }""",
        TEXT.replace("*(.rodata*)", "*(.rodata) . = ALIGN(4); copy = .;")
        + ".rodata : { *(.rodata.*) } >FLASH  .data : { *(.data*) } >RAM AT>FLASH",
        "gc-sections",
        "no longer has copy at .data",
    ),
    "a static function for assembly": (
        """static __attribute__((noinline)) void back(void) { __asm volatile("nop"); }
        void (*unused(void))(void) { return back; }
        void other(void) { __asm volatile("b back"); }""",
        TEXT,
        "lto",
        "only assembly refers to back, so LTO drops it. Mark it `__attribute__((used))`",
    ),
}


def fitted(folder, *options):
    return fit("recorded", "-o", "out", "--policy=stock", *only(*options), cwd=folder)


@pytest.mark.parametrize("case", REFUSALS)
def test_an_option_that_would_break_the_image_is_left_out_with_its_remedy(tmp_path, case):
    source, sections, option, remedy = REFUSALS[case]
    write(
        tmp_path, {"main.c": MAIN, "other.c": source, "a.ld": f"{MEMORY} SECTIONS {{ {sections} }}"}
    )
    record(tmp_path, f"{THUMB} -c main.c other.c; {LLD} -Ta.ld main.o other.o -o app")
    result = fitted(tmp_path, option)
    [note] = [note for note in result["notes"] if note.startswith(f"Left out {option}:")]
    assert remedy in note and not result["steps"]


def test_lto_takes_lld_in_place_of_gnu_ld_and_tells_the_link_what_the_compiles_knew(tmp_path):
    # The back end calls `memcpy` by the name that `-meabi` chooses.
    main = """struct big { int words[40]; } from, to; int pick(int);
    void _start(void) { __asm volatile("" ::"r"(&from), "r"(&to)); to = from; pick(1); }"""
    other = "int pick(int x) { return x * x / (x + 77); }"
    copy = "void memcpy(char *to, char *from, int n) { while (n--) *to++ = *from++; }"
    script = MEMORY + "SECTIONS { .text : { *(.text*) } >FLASH  .bss : { *(.bss*) } >RAM }"
    write(tmp_path, {"main.c": main, "other.c": other, "copy.c": copy, "a.ld": script})
    compiler = f"{THUMB} -meabi gnu -fno-builtin"
    compiles = f"{compiler} $1 -c main.c other.c; {compiler} $1 -fno-lto -c copy.c"
    link = "-Ta.ld -e_start main.o other.o copy.o -o app"
    record(tmp_path, f"{compiles}; arm-none-eabi-ld {link}")
    report = compare("recorded", "--suggest", "--policy=stock", cwd=tmp_path)
    [lto] = [one for one in report["suggestions"] if one["name"] == "lto"]
    write(tmp_path, {"a.ld": script[:-1] + lto["script"] + "}"})
    build = f"{compiles}; {lto['linker']} {link} {lto['link_flags']}"
    run("sh", "-ec", build, "sh", lto["compile_flags"], cwd=tmp_path)
    assert size(tmp_path / "app") == lto["bytes"]


def test_risc_v_gets_shared_prologues_and_addresses_from_gp(tmp_path):
    start = """.globl _start, __riscv_save_2, __riscv_restore_2
    _start: .option push; .option norelax; la gp, __global_pointer$; .option pop; call f0
    __riscv_save_2: jr t0
    __riscv_restore_2: ret"""
    source = "volatile int v; void use(void);" + "".join(
        f"int f{n}(int a, int b) {{ use(); v = a; use(); return b + {n}; }}" for n in range(6)
    )
    script = (
        f"{MEMORY} SECTIONS {{ {TEXT} .bss : {{ __global_pointer$ = . + 8; *(.*bss*) }} >RAM }}"
    )
    write(tmp_path, {"start.s": start, "app.c": source, "use.c": "void use() {}", "a.ld": script})
    compiler = f"{CLANG} --target=riscv32-none-elf -march=rv32imac -Oz -mno-outline -w"
    build = f"{compiler} -c start.s app.c use.c $1; {LLD} -Ta.ld start.o app.o use.o -o app $2"
    record(tmp_path, build)
    result = fitted(tmp_path, "save-restore", "relax-gp")
    assert names(result["steps"]) == ["save-restore", "relax-gp"]
    run("sh", "-ec", build, "sh", result["compile_flags"], result["link_flags"], cwd=tmp_path)
    assert size(tmp_path / "app") == result["ounce_bytes"]


def test_what_the_build_asks_for_is_only_listed_with_the_flag_to_take_out(tmp_path):
    # The library has the names of picolibc's.
    library = """volatile int v; void __i_vfprintf(void) { v = 1; }
    void __d_vfprintf(void) { for (int i = 0; i < v; i++) v = v * 77 / (i + 3); }
    void vfprintf(void) __attribute__((alias("__d_vfprintf")));"""
    main = "void vfprintf(void); void _start(void) { vfprintf(); vfprintf(); }"
    write(tmp_path, {"main.c": main, "libc.c": library, "a.ld": f"{MEMORY} SECTIONS {{ {TEXT} }}"})
    compiles = f"{THUMB} -ffunction-sections -fno-omit-frame-pointer -c main.c libc.c"
    record(tmp_path, f"{compiles}; {LLD} -Ta.ld --gc-sections main.o libc.o -o app")
    result = fitted(tmp_path, "omit-frame-pointer", "printf")
    found = {one["name"]: one for one in result["suggestions"]}
    assert not result["steps"]
    assert found["omit-frame-pointer"]["removed_flags"] == ["-fno-omit-frame-pointer"]
    assert found["printf"]["link_flags"] == "--defsym=vfprintf=__i_vfprintf"
