"""What `compare` counts as flash, and in which region."""

from pathlib import Path

import pytest
from support import CLANG, NEWEST, compare, ounce, record, run, size, write

THUMB = f"{CLANG} --target=thumbv7m-none-eabi -Oz -ffunction-sections -mno-outline"
MEMORY = "MEMORY { ROM : ORIGIN = 8M + 256, LENGTH = 4K  SRAM : ORIGIN = 16M, LENGTH = 64K }"
LINKS = {
    "lld": f"ld.lld-{NEWEST}",
    "gnu": "arm-none-eabi-ld",
    # This driver puts `-T` after all other arguments.
    "driver": f"{CLANG} --target=armv7-linux-gnueabi -fuse-ld=lld -nostdlib -static"
    " -Wl,--build-id=none",
}


def build(folder: Path, sources: dict[str, str], sections: str, link: str = "lld") -> None:
    script = f"{MEMORY} SECTIONS {{ /DISCARD/ : {{ *(.ARM.exidx*) }} {sections} }}"
    write(folder, sources | {"a.ld": script})
    record(folder, f"{THUMB} -c *.c; {LINKS[link]} -T a.ld -e reset *.o -o fw")


@pytest.mark.parametrize("link", LINKS)
def test_flash_has_the_copy_of_data_and_no_reserved_ram(tmp_path: Path, link: str) -> None:
    source = """int table[600] = {1}; const char banner[3000] = "x";
    int reset(int i) { return table[i]++ + banner[i]; }"""
    sections = """.text : { *(.text*) *(.rodata*) . = ALIGN(4); text_end = .; } >ROM
    .data : AT(text_end) { *(.data*) } >SRAM  .heap : { . = . + 0x5000; } >SRAM"""
    build(tmp_path, {"a.c": source}, sections, link)
    run(f"llvm-objcopy-{NEWEST}", "-Obinary", "-R.heap", "fw", "bin", cwd=tmp_path)
    flash = (tmp_path / "bin").stat().st_size
    (binary,) = compare("recorded", "--max-bytes=ROM=4K", cwd=tmp_path, status=1)["binaries"]
    assert binary["stock_bytes"] == binary["on_disk_bytes"] == flash
    regions = {one["name"]: one["stock_bytes"] for one in binary["regions"]}
    assert regions == {"ROM": flash, "SRAM": 2400 + 0x5000}
    assert binary["stock_overflows"] == [{"region": "ROM", "bytes": flash - 4096}]


def setters(name: str, count: int) -> str:
    """Keeping the calls makes each function smaller."""
    helper = f"static inline void {name}(int *p) {{ p[1] = 0x12345678, p[9] = {count}; }}"
    return helper + "".join(f"void {name}{n}(int *p) {{ {name}(p); }}" for n in range(count))


def test_functions_in_overlays_are_kept_apart(tmp_path: Path) -> None:
    sources = {"menu.c": setters("menu", 3), "game.c": setters("game", 4)}
    sources["main.c"] = "const char big[99] = {1}; int reset(int i) { return big[i]; }"
    sections = """.text : { main.o(.text* .rodata*) } >ROM
    OVERLAY : AT(8M + 1K) { .menu { menu.o(.text*) } .game { game.o(.text*) } } >SRAM"""
    build(tmp_path, sources, sections)
    (binary,) = compare("recorded", "--policy=never", cwd=tmp_path)["binaries"]
    assert binary["stock_bytes"] == size(tmp_path / "fw")
    shrunk = {one["name"] for one in binary["functions"] if one["stock_bytes"] > one["ounce_bytes"]}
    assert shrunk == {"menu0", "menu1", "menu2", "game0", "game1", "game2", "game3"}


def test_a_gate_says_when_only_the_replay_passes(tmp_path: Path) -> None:
    build(tmp_path, {"a.c": setters("set", 9) + "void reset() {}"}, ".text : { *(.text*) } >ROM")
    stock = size(tmp_path / "fw")
    for gate in ["--max-bytes={}", "--max-bytes=ROM={}"]:
        for limit in [stock, stock - 1]:
            text = ounce("compare", "recorded", "--policy=never", gate.format(limit), cwd=tmp_path)
            assert ("on disk is over the budget" in text.stdout) == (limit < stock)
