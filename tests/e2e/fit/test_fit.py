"""`ounce fit`: the printed lines give the printed size, in each build system."""

import json
import os
import signal
import subprocess

from fitting import fit, names, only
from support import CLANG, NEWEST, example, ounce, record, run, size, snapshot, write

QEMU = ["qemu-system-arm", "-M", "lm3s6965evb", "-nographic", "-semihosting", "-kernel"]
# Each of the languages gives some of these characters a meaning.
AWKWARD = "it's $(a) #1; é.decisions"

# Only the script knows of `table`, and only assembly of `finish`. LTO folds most of `work`.
START = r"""
extern char stack_top[];
int work(int mode, int x);
volatile int seed = 7;
extern int data_copy[], data_start[], data_end[];
void finish(void) { __asm volatile("movs r0, #0x18; ldr r1, =0x20026; bkpt 0xab"); }
void reset(void) {
  for (volatile int *to = data_start, *from = data_copy; to < data_end;) *to++ = *from++;
  if (work(0, seed) == 22) __asm volatile("bl finish");
  __asm volatile("movs r0, #0x18; movs r1, #0; bkpt 0xab");
}
__attribute__((section(".vectors"))) void *const table[] = {stack_top, reset};
"""
CASES = "".join(f"if (mode == {n}) x = x * seed ^ {n**5} / seed;\n" for n in range(1, 64))
WORK = f"extern volatile int seed; int work(int mode, int x) {{ {CASES} return x * 3 + 1; }}"
SCRIPT = """MEMORY { FLASH : ORIGIN = 0, LENGTH = 256  RAM : ORIGIN = 0x20000000, LENGTH = 8K }
SECTIONS { .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(4); } >FLASH
  .data : { data_start = .; *(.data*) data_end = .; } >RAM AT>FLASH
  data_copy = LOADADDR(.data); stack_top = ORIGIN(RAM) + LENGTH(RAM); }"""
MAKEFILE = f"""CC = {CLANG} --target=thumbv7m-none-eabi
CFLAGS = -Oz -Werror -ffunction-sections -fdata-sections
LD = arm-none-eabi-ld
LDFLAGS = -T flash.ld --gc-sections
app.elf: start.o work.o
\t$(LD) $(LDFLAGS) $^ -o $@
"""
TWIN = "int NAME(int x) { for (int i = 0; i < v; i++) x = x * 31 + v / (i | 1); return x; }\n"
TWINS = "volatile int v;\n" + "".join(TWIN.replace("NAME", it) for it in ["one", "two", "unused"])
# It fails if the two are folded.
CALLER = """int one(int), two(int); int (*volatile both[])(int) = {one, two};
int main(void) { return both[0] == both[1]; }"""
# A function that touches hardware runs from RAM, and keeping the calls to `poke` pays.
RAM_DRIVER = {
    "app.c": """volatile int port[4];
    static inline void poke(void) { port[1] ^= 0x12345678, port[2] = 0x7654321; }
    void ram_erase(void) { poke(); port[0] = port[1]; poke(); }
    """
    + "".join(f"void use{n}(void) {{ port[0] = {n}; poke(); }}" for n in range(8)),
    "a.ld": """MEMORY { FLASH : ORIGIN = 0, LENGTH = 4K  RAM : ORIGIN = 1M, LENGTH = 4K }
    ENTRY(use0) SECTIONS { .ram : { *(.text.ram_*) } >RAM AT>FLASH  .text : { *(.text*) } >FLASH
      .bss : { *(.bss*) } >RAM  /DISCARD/ : { *(.ARM.exidx*) } }""",
}


def lines(result, file):
    [found] = [one["lines"] for one in result["additions"] if file in one["place"]]
    return "".join(f"{line}\n" for line in found)


def add_after_project(file, result):
    text = file.read_text().splitlines(keepends=True)
    at = 1 + next(at for at, line in enumerate(text) if line.startswith("project("))
    file.write_text("".join(text[:at]) + lines(result, file.name) + "".join(text[at:]))


def overflowing_firmware(folder):
    write(folder, {"start.c": START, "work.c": WORK, "flash.ld": SCRIPT, "Makefile": MAKEFILE})
    assert "overflowed" in record(folder, "make", status=2).stderr


def test_a_makefile_whose_gnu_ld_overflows(tmp_path):
    folder = tmp_path / "mon café"
    overflowing_firmware(folder)
    write(folder, {f"{AWKWARD}.ld": "the user's own"})
    before = snapshot(folder)
    result = fit("recorded", "-o", AWKWARD, *only("lld", "lld-O2", "lto"), cwd=folder)
    assert before.items() <= snapshot(folder).items()
    assert result["fits"] and result["stock_bytes"] > 256 >= result["ounce_bytes"]
    assert names(result["steps"])[-1] == "lto" and "takes lld" in result["steps"][-1]["catch"]

    # The lines hold in another checkout.
    folder = folder.rename(tmp_path / "moved")
    write(folder, {"Makefile": MAKEFILE + lines(result, "Makefile")})
    run("make", "--always-make", cwd=folder)
    assert size(folder / "app.elf") == result["ounce_bytes"]
    run(*QEMU, folder / "app.elf", timeout=60)


def test_the_two_strings_hold_everything_for_a_link_by_gcc(tmp_path):
    write(tmp_path, {"start.c": START, "work.c": WORK, "flash.ld": SCRIPT.replace("256", "4K")})
    compiler = f"{CLANG} --target=thumbv7m-none-eabi -Oz -c start.c work.c"
    linker = "arm-none-eabi-gcc -mthumb -nostdlib -T flash.ld start.o work.o -o app.elf"
    record(tmp_path, f"{compiler}; {linker}")
    # A line of the user's own keeps the plugin in the build, however little it gains.
    write(tmp_path, {"out": "ounce-decisions 3\ninline work\n"})
    limit = "--max-bytes=FLASH=256"
    result = fit("recorded", "-o", "out", limit, *only("lld", "lto"), cwd=tmp_path)
    assert "--load-pass-plugin" in result["link_flags"] and result["linker"] is None
    build = f"{compiler} {result['compile_flags']}; {linker} {result['link_flags']}"
    run("sh", "-ec", build, cwd=tmp_path)
    assert size(tmp_path / "app.elf") == result["ounce_bytes"] <= 256
    run(*QEMU, tmp_path / "app.elf", timeout=60)


def test_two_sections_of_one_name_keep_their_markers(tmp_path):
    second = ".data : { more_start = .; LONG(1) } >RAM AT>FLASH\n  data_copy ="
    script = SCRIPT.replace("256", "4K").replace("data_copy =", second)
    write(tmp_path, {"start.c": START, "work.c": WORK, "flash.ld": script})
    flags = "--target=thumbv7m-none-eabi -Oz -nostdlib -fuse-ld=lld -T flash.ld -e reset"
    record(tmp_path, f"{CLANG} {flags} start.c work.c -o app.elf")
    assert run("readelf", "-S", tmp_path / "app.elf").stdout.count(" .data ") == 2
    assert "lto" in names(fit("recorded", "-o", "out", *only("lto"), cwd=tmp_path)["steps"])


def test_cmake_with_two_images(tmp_path):
    folder = example("firmware", tmp_path / "mon café")
    # As a vendor's library may, this one drops the options of its folder.
    options = 'set_target_properties(board PROPERTIES COMPILE_OPTIONS "-Oz;-ffreestanding")\n'
    write(folder, {"CMakeLists.txt": (folder / "CMakeLists.txt").read_text() + options})
    run("cmake", "-B", "build", "-G", "Ninja", "--toolchain", "cortex-m3.cmake", cwd=folder)
    run("cmake", "--build", "build", cwd=folder)
    outputs = {image: run(*QEMU, image).stdout for image in folder.glob("build/*.elf")}
    result = fit("build", "-o", AWKWARD, *only("lto", "block-layout"), cwd=folder)
    assert result["ounce_bytes"] <= result["options_bytes"] < result["stock_bytes"]
    assert sum(step["saved_bytes"] for step in result["steps"]) == (
        result["stock_bytes"] - result["ounce_bytes"]
    )

    assert str(tmp_path) not in lines(result, "CMakeLists.txt")
    add_after_project(folder / "CMakeLists.txt", result)
    run("cmake", "--build", "build", cwd=folder)
    sizes = {binary["name"]: binary["ounce_bytes"] for binary in result["binaries"]}
    assert {image.name: size(image) for image in outputs} == sizes
    assert {image: run(*QEMU, image).stdout for image in outputs} == outputs


def test_meson_gets_no_step_that_changes_the_meaning(tmp_path):
    build = "project('app', 'c')\nexecutable('app', 'main.c', 'twins.c')\n"
    write(tmp_path, {"main.c": CALLER, "twins.c": TWINS, "meson.build": build})
    environment = os.environ | {"CC": CLANG}
    run("meson", "setup", "build", "--buildtype=minsize", cwd=tmp_path, env=environment)
    tried = only("gc-sections", "lld", "icf", "no-unwind-tables")
    result = fit("build", "-o", AWKWARD, *tried, cwd=tmp_path)
    assert "gc-sections" in names(result["steps"])
    assert {"icf", "no-unwind-tables"} == set(names(result["suggestions"]))
    assert all(one["saved_bytes"] > 0 for one in result["suggestions"])

    add_after_project(tmp_path / "meson.build", result)
    run("meson", "compile", "-C", "build", cwd=tmp_path)
    assert size(tmp_path / "build/app") == result["ounce_bytes"]
    run(tmp_path / "build/app")


def test_cargo(tmp_path):
    # Without the standard library, LTO takes no time.
    source = """#![no_std]
    #![no_main]
    #[link(name = "c")] unsafe extern "C" {}
    #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
    #[unsafe(no_mangle)] extern "C" fn main(count: i32) -> i32 { [3, 0][count as usize] }"""
    manifest = '[package]\nname = "app"\nedition = "2024"\n[workspace]\n'
    manifest += '[profile.release]\nopt-level = "z"\npanic = "abort"\ncodegen-units = 1\n'
    source += '\n#[unsafe(no_mangle)] extern "C" fn rust_eh_personality() {}'
    write(tmp_path, {"src/main.rs": source, "Cargo.toml": manifest})
    run("cargo", "generate-lockfile", "--offline", cwd=tmp_path)
    result = fit(".", "-o", AWKWARD, *only("lto", "lld-O2", "block-layout"), cwd=tmp_path)
    assert "lto" in names(result["steps"])

    settings = "".join(
        "".join(f"{it}\n" for it in one["lines"]) for one in result["additions"][:-1]
    )
    write(tmp_path, {".cargo/config.toml": settings})
    run("sh", "-ec", lines(result, "sizes"), cwd=tmp_path)
    assert size(tmp_path / "target/release/app") == result["ounce_bytes"] < result["stock_bytes"]
    run(tmp_path / "target/release/app")


def test_it_stops_as_soon_as_the_build_fits(tmp_path):
    write(tmp_path, {"main.c": CALLER, "twins.c": TWINS})
    record(tmp_path, f"{CLANG} -Oz -fuse-ld=lld main.c twins.c -o app")
    stock = size(tmp_path / "app")
    arguments = ["recorded", "-o", "out", *only("merge-functions", "gc-sections", "lto")]
    result = fit(*arguments, f"--max-bytes={stock}", cwd=tmp_path)
    assert result["fits"] and not result["steps"] and not result["compile_flags"]
    result = fit(*arguments, f"--max-bytes={stock - 40}", cwd=tmp_path)
    assert result["fits"] and "lto" not in names(result["steps"])
    assert all(step["bytes"] > stock - 40 for step in result["steps"][:-1])


def test_a_build_that_cannot_fit_is_told_by_how_much(tmp_path):
    overflowing_firmware(tmp_path)
    arguments = ["recorded", "-o", "out", *only("lto")]
    done = ounce("fit", *arguments, cwd=tmp_path, status=1)
    assert "It does not fit: app.elf overflows FLASH by " in done.stdout
    assert "The largest parts of app.elf" in done.stdout and "work.o" in done.stdout
    assert "lld" not in done.stdout
    done = ounce("fit", *arguments, "--max-bytes=ROM=1", cwd=tmp_path, status=2)
    assert "Choose among FLASH, RAM" in done.stderr


def test_ctrl_c_keeps_the_best_result(tmp_path):
    # The compiler waits at the first option after LTO, so that the signal finds it there.
    waits = f'#!/bin/sh\ncase "$*" in *ext-tsp*) exec sleep 600 ;; esac\nexec {CLANG} "$@"\n'
    write(tmp_path, {"main.c": CALLER, "twins.c": TWINS, "clang": waits, "scratch/mine": ""})
    (tmp_path / "clang").chmod(0o755)
    build = "./clang -Oz -c main.c twins.c $1 && ./clang -Oz -fuse-ld=lld main.o twins.o -o app $2"
    plain = build.replace(" $1", "").replace(" $2", "")
    write(tmp_path, {"build.ninja": f"rule all\n command = {plain}\nbuild app: all main.c\n"})
    command = ["ounce", "fit", ".", "-o", "out", "--json", *only("lto", "block-layout")]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **options) as search:
        last = next(line for line in search.stderr if line.startswith("lto: "))
        search.send_signal(signal.SIGINT)
        result = json.loads(search.stdout.read())
    assert search.returncode == 0 and last.endswith(", taken\n")
    assert names(result["steps"])[-1] == "lto" and "interrupted" in result["notes"][-1]
    assert [path.name for path in (tmp_path / "scratch").iterdir()] == ["mine"]
    run("sh", "-c", build, "sh", result["compile_flags"], result["link_flags"], cwd=tmp_path)
    assert size(tmp_path / "app") == result["ounce_bytes"]


def test_driver_code_changes_only_as_far_as_the_checker_allows(tmp_path):
    write(tmp_path, RAM_DRIVER)
    compiler = f"{CLANG} --target=thumbv7m-none-eabi -Oz -ffunction-sections -mno-outline"
    record(tmp_path, f"{compiler} -c app.c; ld.lld-{NEWEST} -Ta.ld app.o -o app")
    arguments = ["recorded", "-o", "out", "--policy=never", *only("driver-code")]
    assert "driver-code" not in names(fit(*arguments, "--driver-code=keep", cwd=tmp_path)["steps"])
    (tmp_path / "out").unlink()
    [step] = [it for it in fit(*arguments, cwd=tmp_path)["steps"] if it["name"] == "driver-code"]
    assert "before there is a stack" in step["catch"]
    assert {"driver-code change", "stock  ram_erase"} <= {
        *(tmp_path / "out").read_text().split("\n")
    }
    ounce("compare", "recorded", "--decisions=out", "--policy=never", cwd=tmp_path)
