"""The list of harmless attributes and intrinsics lets ounce work on ordinary code."""

import re

import pytest
from support import PROGRAMS, on_each_host, plugin, run

REMARKS = ["-Rpass=inline|ounce", "-Rpass-missed=inline|ounce"]
# What distributions and firmware projects commonly add.
HARDENED = [
    "-g",
    "-fPIC",
    "-fstack-protector-strong",
    "-fstack-clash-protection",
    "-fcf-protection",
]
FIRMWARE = ["-ffreestanding", "-fno-builtin", "-fomit-frame-pointer", "-ffunction-sections"]
BUILDS = [
    ("debug_info.c", []),
    ("debug_info.c", [*HARDENED, "-D_FORTIFY_SOURCE=2", "-ffast-math", "-march=x86-64-v3"]),
    ("debug_info.c", ["--target=aarch64-linux-gnu", "-mbranch-protection=standard"]),
    ("debug_info.c", ["--target=wasm32-wasi"]),
    *(
        ("debug_info.c", [*target.split(), *FIRMWARE, "-idirafter/usr/include/newlib"])
        for target in (
            "--target=thumbv6m-none-eabi",
            "--target=thumbv7em-none-eabihf -mcpu=cortex-m4",
            "--target=riscv32-unknown-elf -march=rv32imac",
        )
    ),
    ("containers.cpp", ["-std=c++20"]),
    ("containers.cpp", ["-std=c++20", "-fno-rtti", "-flto", *HARDENED]),
]
RUST = """
use std::collections::BTreeMap;
fn main() {
    let mut lengths = BTreeMap::new();
    let path = std::env::args().collect::<String>();
    for word in path.split('/') {
        *lengths.entry(word.to_uppercase()).or_insert(0.5f64) += (word.len() as f64).sqrt();
    }
    println!("{lengths:?}");
}
"""


def assert_is_open(remarks):
    assert "decided by a fixed policy" in remarks
    assert re.findall(r".*guard (?:attributes|sanitizer).*", remarks) == []


@on_each_host
@pytest.mark.parametrize(("source", "flags"), BUILDS, ids=lambda it: "".join(it)[:40])
def test_ordinary_c_and_cpp_are_open(source, flags, major, tmp_path):
    clang = f"clang-{major}"
    command = [clang, "-Oz", "-c", PROGRAMS / source, "-o", tmp_path / "a.o", *flags, *REMARKS]
    assert_is_open(run(*command, f"-fpass-plugin={plugin(clang, '--policy=never')}").stderr)


@pytest.mark.parametrize("panic", ["unwind", "abort"])
def test_ordinary_rust_is_open(panic, tmp_path, monkeypatch):
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")
    (tmp_path / "main.rs").write_text(RUST)
    flags = ["-Copt-level=z", f"-Cpanic={panic}", "-Cremark=inline", "-Cdebuginfo=1", "--emit=obj"]
    load = f"-Zllvm-plugins={plugin('rustc', '--policy=never')}"
    assert_is_open(run("rustc", *flags, load, "main.rs", cwd=tmp_path).stderr)
