"""`ounce report`: sizes, owners, references, bases and gates."""

import json
import re
from pathlib import Path
from typing import Any

import pytest
from support import CLANG, EXAMPLES, NEWEST, ROOT, ounce, run, write

CC = [CLANG, "--target=thumbv7em-none-eabi", "-Oz", "-ffunction-sections", "-fdata-sections"]
LINKERS = {"lld": f"ld.lld-{NEWEST}", "gnu": "arm-none-eabi-ld"}
FILES = {
    "main.c": """
volatile int table[100] = {1}, zeroed[50];
int checksum(const char *);
static int handle(void) { return checksum("a string with no symbol"); }
int (*const volatile commands[])(void) = {0, handle};
void reset(void) { for (;;) zeroed[table[0]] += commands[table[1]](); }
""",
    "my é/sum.c": """
const volatile char weights[301] = {1};
int checksum(const char *text) { return weights[*text] + EXTRA; }
""",
    # Only the program headers show the copy of `.data`, and lld stores `.stack` as zeros.
    "a.ld": """ENTRY(reset)
MEMORY { ROM : ORIGIN = 0x8000000, LENGTH = 4K  SRAM : ORIGIN = 0x20000000, LENGTH = 64K }
SECTIONS {
  .text : { *(.text*) *(.rodata*) . = ALIGN(4); text_end = .; } >ROM
  .data : AT(text_end) { *(.data*) } >SRAM
  .bss : { *(.bss*) } >SRAM
  .stack : { . = . + 0x1000; } >SRAM
  /DISCARD/ : { *(.ARM.exidx*) }
}""",
}


def build(
    folder: Path, *flags: str, linker: str = "lld", name: str = "fw", extra: str = "0"
) -> Path:
    write(folder, FILES)
    run(*CC, *flags, f"-DEXTRA={extra}", "-c", "main.c", "my é/sum.c", cwd=folder)
    run(f"llvm-ar-{NEWEST}", "rcs", "my é/libsum.a", "sum.o", cwd=folder)
    inputs = ["main.o", "my é/libsum.a", "--gc-sections", "-Ta.ld"]
    run(LINKERS[linker], *inputs, f"-Map={name}.map", "-o", name, cwd=folder)
    return folder / name


def report(*words: object, **options: Any) -> Any:
    found = json.loads(ounce("report", "--json", *words, **options).stdout)
    for kind in ["regions", "sections", "libraries", "files", "symbols"]:
        for memory in ["flash_bytes", "ram_bytes"]:
            assert sum(row[memory] for row in found[kind]) == found[memory], (kind, memory)
    return found


def sizes(rows: list[Any]) -> dict[str, tuple[int, int]]:
    return {row["name"]: (row["flash_bytes"], row["ram_bytes"]) for row in rows}


@pytest.mark.parametrize("linker", LINKERS)
def test_flash_is_what_gets_programmed_and_the_map_names_its_owners(
    tmp_path: Path, linker: str
) -> None:
    image = build(tmp_path, linker=linker)
    run(f"llvm-objcopy-{NEWEST}", "-Obinary", "-R.stack", "-R.bss", image, tmp_path / "bin")
    found = report(image, "--map", tmp_path / "fw.map")
    assert found["flash_bytes"] == (tmp_path / "bin").stat().st_size
    assert found["ram_bytes"] == 400 + 200 + 0x1000
    symbols = sizes(found["symbols"])
    assert (symbols["table"], symbols["zeroed"]) == ((400, 400), (0, 200))
    assert symbols["(reserved in .stack)"] == (0, 0x1000)
    assert sizes(found["libraries"])["libsum.a"] == (301 + symbols["checksum"][0], 0)
    assert set(sizes(found["files"])) <= {
        "main.o",
        "libsum.a(sum.o)",
        "(padding)",
        "(reserved)",
        "(no owner)",
    }
    names = {"gnu": ["ROM", "SRAM"], "lld": ["FLASH", "RAM"]}[linker]
    assert [region["name"] for region in found["regions"]] == names

    windows = tmp_path / "saved.map"
    windows.write_bytes(
        b"\xef\xbb\xbf" + (tmp_path / "fw.map").read_bytes().replace(b"\n", b"\r\n")
    )
    assert report(image, "--map", windows) == found


@pytest.mark.parametrize("flags", [["-gdwarf-4"], ["-gdwarf-5", "-flto"]])
def test_debug_information_names_the_files(tmp_path: Path, flags: list[str]) -> None:
    rows = report(build(tmp_path, *flags))["symbols"]
    files = {row["name"]: row["file"] for row in rows}
    assert (files["reset"], files["table"], files["weights"]) == ("main.c", "main.c", "my é/sum.c")


def test_a_stripped_image_gives_totals_and_says_what_it_lacks(tmp_path: Path) -> None:
    image = build(tmp_path)
    whole = report(image)
    run(f"llvm-strip-{NEWEST}", image)
    found = report(image)
    assert all(found[key] == whole[key] for key in ["flash_bytes", "ram_bytes", "regions"])
    assert found["stack"] == [] and "stripped" in found["notes"][0]
    for option in ["--why=reset", "--max-stack=1K"]:
        assert "stripped" in ounce("report", image, option, status=2).stderr


def test_why_follows_calls_and_tables(tmp_path: Path) -> None:
    image = build(tmp_path)
    chain = ["reset", "commands", "handle", "checksum", "weights"]
    assert report(image, "--why", "weights")["why"]["chain"] == chain
    assert (
        "  calls checksum\n  refers to weights\n" in ounce("report", image, "--why=weights").stdout
    )
    assert "Try checksum" in ounce("report", image, "--why", "check", status=2).stderr


def test_run_time_code_is_pointed_out_with_its_chain(tmp_path: Path) -> None:
    source = """
    volatile double d; volatile long long n;
    __attribute__((noinline)) void scale(void) { d *= 1.5; }
    void _start(void) { scale(); n /= n + 1; }
    """
    write(tmp_path, {"a.c": source})
    run("arm-none-eabi-gcc", "-mcpu=cortex-m3", "-Os", "-nostdlib", "a.c", "-lgcc", cwd=tmp_path)
    chains = {row["name"]: row["chain"] for row in report(tmp_path / "a.out")["runtime"]}
    assert chains == {
        "soft-float": ["_start", "scale", "__aeabi_dmul"],
        "64-bit division": ["_start", "__aeabi_ldivmod"],
    }


def test_a_base_is_an_image_or_a_report_and_gates_use_it(tmp_path: Path) -> None:
    old, new = build(tmp_path, name="old"), build(tmp_path, extra="text[1] * text[2] / text[3]")
    stored = tmp_path / "old.json"
    stored.write_text("\ufeff" + ounce("report", old, "--json").stdout, newline="\r\n")
    found = report(new, "--base", old)
    assert found == report(new, "--base", stored) and found["base"] == report(old)
    growth, flash = found["flash_bytes"] - found["base"]["flash_bytes"], found["flash_bytes"]
    changed = [row["name"] for row in found["changes"]["symbols"] if row["name"] != "(padding)"]
    assert growth > 0 and changed == ["checksum"]

    passing = [f"--max-growth={growth}", "--max-growth=RAM=0", "--max-growth=5%"]
    ounce("report", new, "--base", stored, *passing, f"--max-bytes={flash}", "--max-bytes=RAM=5K")
    failing = [f"--max-growth={growth - 1}", "--max-growth=FLASH=0.1%", f"--max-bytes={flash - 1}"]
    for gate in [*failing, "--max-bytes=RAM=4K"]:
        done = ounce("report", new, "--base", stored, "--markdown", gate, status=1)
        assert "check failed" in done.stderr and "Check failed" in done.stdout
    assert "among FLASH, RAM" in ounce("report", new, "--max-bytes=ROM=1", status=2).stderr
    assert "--base" in ounce("report", new, "--max-growth=1", status=2).stderr


def test_a_report_of_version_1_is_still_a_base(tmp_path: Path) -> None:
    stored = ROOT / "crates/ounce/tests/fixtures/report-v1.json"
    assert report(build(tmp_path), "--base", stored)["base"] == json.loads(stored.read_text())


def test_rust_is_owned_by_crates_and_matched_across_hashes(tmp_path: Path) -> None:
    source = """#![no_std]
#![no_main]
#[link(name = "c")] extern "C" {}
#[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
#[inline(never)] fn twice(x: i32) -> i32 { core::hint::black_box(x) * 2 }
#[no_mangle] extern "C" fn main(count: i32) -> i32 { twice(count) + 100 / count }
"""
    write(tmp_path, {"app.rs": source})
    for name in ["old", "new"]:
        options = ["-g", "-Copt-level=z", "-Cpanic=abort", "-Clto", f"-Cmetadata={name}"]
        run("rustc", "--edition=2021", *options, "app.rs", "-o", name, cwd=tmp_path)
    found = report("new", "--base", "old", cwd=tmp_path)
    owners = {row["name"]: (row["library"], row["file"]) for row in found["symbols"]}
    assert owners["app::twice"] == owners["main"] == ("app", "app.rs")
    assert "core" in sizes(found["libraries"]) and found["changes"]["symbols"] == []


def test_wasm(tmp_path: Path) -> None:
    source = EXAMPLES / "wasm/life.c"
    run(CLANG, "--target=wasm32-wasi", "-Oz", source, "-Wl,-Map=map", "-o", "a.wasm", cwd=tmp_path)
    found = report("a.wasm", "--map=map", "--why=write", cwd=tmp_path)
    run(f"llvm-strip-{NEWEST}", "--strip-all", "a.wasm", cwd=tmp_path)
    assert found["flash_bytes"] == report("a.wasm", cwd=tmp_path)["flash_bytes"]
    assert {row["name"]: row["file"] for row in found["symbols"]}["write"] == "libc.a(write.o)"
    assert found["why"]["chain"][0].startswith("_start") and found["stack"][0]["bytes"] > 0


def test_names_stay_text(tmp_path: Path) -> None:
    name = "<script>x|`y`*@z*</script>"
    source = f'char big[999] __asm__("{name}") = {{1}}; void _start(void) {{}}'
    write(tmp_path, {"a.c": source})
    run(*CC, "-nostdlib", "-fuse-ld=lld", "a.c", cwd=tmp_path)
    comment = ounce("report", "a.out", "--markdown", "--html=page", cwd=tmp_path).stdout
    page = (tmp_path / "page").read_text()
    assert "&lt;script&gt;x" in page and "<script" not in page and 'class="treemap"' in page
    assert not re.search("https?:|src=", page)
    (row,) = (line for line in comment.splitlines() if "script" in line)
    assert row.count("|") == 4 and not re.search("<script|[`*@]", row)


def test_bad_input_gets_a_clear_error(tmp_path: Path) -> None:
    image, other = build(tmp_path), build(tmp_path, name="other", extra="text[1] * text[2]")
    (tmp_path / "half").write_bytes(image.read_bytes()[:5000])
    write(tmp_path, {"empty": "", "future.json": '{"version": 9}', "compare.json": "{}"})
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(3 << 30)
    cases = {
        "half": "truncated",
        "empty": "neither ELF nor wasm",
        "main.o": "not a linked image",
        "huge": "limit of 2048 MiB",
        "fw --map main.c": "not a map",
        f"fw --map {other.name}.map": "another link",
        "fw --base future.json": "version 9",
        "fw --base compare.json": "flash_bytes",
        "fw --html fw": "is an input",
    }
    for words, cause in cases.items():
        said = ounce("report", *words.split(), cwd=tmp_path, status=2).stderr
        assert cause in said and f"'{words.split()[-1]}'" in said, said
