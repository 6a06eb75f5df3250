"""`ounce cargo` on stable Rust, and Cargo packages as projects."""

import os
from pathlib import Path

import pytest
from support import CLANG, PROGRAM, compare, flags, ounce, run, size, snapshot, tune, write

MANIFEST = """
[package]
name = "demo"
version = "0.1.0"
edition = "2021"
[workspace]
[profile.release]
opt-level = "z"
"""

MAIN = """
fn main() {
    let total: usize = std::env::args().map(|word| word.len()).filter(|&n| n < 4).sum();
    println!("{} {} {total}", cfg!(from_config), cfg!(from_environment));
}
"""


def test_rustflags_stay_and_settings_rebuild(tmp_path):
    config = '[build]\nrustflags = ["--cfg", "from_config"]\n'
    write(tmp_path, {"Cargo.toml": MANIFEST, "src/main.rs": MAIN, ".cargo/config.toml": config})
    binary = tmp_path / "target/release/demo"

    def build(policy, **options):
        arguments = ["--policy", policy, "build", "--release"]
        return "Compiling demo" in ounce("cargo", *arguments, cwd=tmp_path, **options).stderr

    run("cargo", "build", "--release", cwd=tmp_path)
    stock = size(binary)
    assert build("never") and size(binary) != stock
    assert run(binary, "ab").stdout == "true false 2\n"
    never = size(binary)
    assert not build("never")
    assert build("always") and size(binary) != never
    assert build("always", env=os.environ | {"RUSTFLAGS": "--cfg from_environment"})
    assert run(binary).stdout == "false true 0\n"


def test_nightly_features_stay_off(tmp_path):
    source = "#![feature(never_type)]\nfn main() {}\n"
    write(tmp_path, {"Cargo.toml": MANIFEST, "src/main.rs": source})
    assert "never_type" in ounce("cargo", "build", "--release", cwd=tmp_path, status=101).stderr


def test_crates_see_the_same_configuration_as_under_plain_cargo(tmp_path: Path) -> None:
    # rustc's nightly mode would add the unstable feature x87.
    seen = '(cfg!(target_feature = "x87"), option_env!("RUSTC_BOOTSTRAP"))'
    source = f"const _: () = assert!(matches!({seen}, (false, None)));\nfn main() {{}}"
    write(tmp_path, {"Cargo.toml": MANIFEST, "src/main.rs": source})
    ounce("cargo", "build", "--release", cwd=tmp_path)


def test_a_file_from_another_llvm_is_checked_in_folders_with_spaces(tmp_path: Path) -> None:
    home = tmp_path / "mon café"
    files = {"Cargo.toml": MANIFEST, "src/main.rs": MAIN, "tuned": "ounce-decisions 1\nllvm 3\n"}
    write(home, files)
    environment = os.environ | {"OUNCE_HOME": str(home), "TMPDIR": str(home)}
    report = ounce("tune", ".", "-o", "tuned", "--check", cwd=home, env=environment).stdout
    assert "active in 1 of 1" in report and "LLVM version has changed, from 3" in report


def test_a_package_that_was_never_built_is_left_untouched(tmp_path):
    manifest = MANIFEST.replace('"z"', '"s"') + '[dependencies]\npart = { path = "part" }\n'
    part = {
        "part/Cargo.toml": '[package]\nname = "part"\nversion = "0.1.0"\nedition = "2021"\n',
        "part/src/lib.rs": "#[inline(never)] pub fn third(bytes: &[u8]) -> u8 { bytes[2] }",
    }
    source = "fn main() { part::third(std::env::args().next().unwrap().as_bytes()); }"
    write(tmp_path, {"Cargo.toml": manifest, "src/main.rs": source, **part})
    before = snapshot(tmp_path)
    report = compare(tmp_path, "--oz", "--policy", "stock")
    assert snapshot(tmp_path) == before
    assert (report["active_files"], report["files"]) == (2, 2)
    assert report["binaries"][0]["functions"] == []
    run("cargo", "build", "--release", cwd=tmp_path)
    assert report["as_built_bytes"] == size(tmp_path / "target/release/demo")


# Without std, it builds in a moment.
BARE = """
#![no_std]
#![no_main]
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
#[inline] fn poke() { unsafe { (8 as *mut u64).write_volatile(0x1234_5678_9abc_def0) } }
#[no_mangle] #[inline(never)] fn erase() { poke(); part::wait(); poke(); poke(); }
#[no_mangle] extern "C" fn _start() { poke(); erase(); poke(); EXTRA; poke(); }
"""


def firmware(folder, config="", script=None):
    manifest = MANIFEST + 'panic = "abort"\nlto = true\n[dependencies]\npart = { path = "part" }\n'
    links = ["-nostartfiles", "-static"] + (["-Tlink.ld"] if script else [])
    prints = "".join(f'println!("cargo::rustc-link-arg={flag}");' for flag in links)
    files = {
        "Cargo.toml": manifest,
        "build.rs": f"fn main() {{ {prints} }}",
        "src/main.rs": BARE.replace("EXTRA", "#[cfg(wrapped)] erase()"),
        "part/Cargo.toml": '[package]\nname = "part"\nversion = "0.1.0"\nedition = "2021"\n',
        "part/src/lib.rs": "#![no_std]\n#[inline(never)] pub fn wait() { core::hint::spin_loop() }",
        ".cargo/config.toml": config,
        "link.ld": script or "",
    }
    write(folder, files)
    run("cargo", "generate-lockfile", "--offline", cwd=folder)


def test_the_users_wrappers_run_and_their_outputs_stay(tmp_path):
    folder, log = tmp_path / "package", tmp_path / "log"
    config = '[build]\nrustc-wrapper = "./outer"\n'
    config += f'rustflags = ["-Clink-arg=-Wl,-Map={folder}/app.map"]\n'
    firmware(folder, config)
    scripts = {"outer": 'exec "$@" --cfg wrapped', "inner": f'echo "$@" >>{log}; exec "$@"'}
    for name, text in scripts.items():
        write(folder, {name: f"#!/bin/sh\n{text}\n"})
        (folder / name).chmod(0o755)
    options = {
        "cwd": folder,
        "env": os.environ | {"RUSTC_WORKSPACE_WRAPPER": str(folder / "inner")},
    }
    run("cargo", "build", "--release", "--target-dir", "out", **options)
    before = snapshot(folder)
    log.unlink()
    [binary] = compare(".", "--policy=never", "--", "--target-dir", "out", **options)["binaries"]
    assert snapshot(folder) == before and "libounce-llvm" in log.read_text()
    assert binary["stock_bytes"] == binary["on_disk_bytes"] == size(folder / "out/release/demo")
    ounce("cargo", "--policy=never", "build", "--release", **options)
    assert size(folder / "target/release/demo") == binary["ounce_bytes"]


def test_regions_and_sections_count_as_for_c(tmp_path):
    script = """MEMORY { ROM : ORIGIN = 0x1000, LENGTH = 16  RAM : ORIGIN = 0x8000, LENGTH = 4K }
    SECTIONS { .ram : { *(.text.erase) } >RAM  .text : { *(.text*) } >ROM
      /DISCARD/ : { *(.eh_frame* .note*) } }"""
    firmware(tmp_path, script=script)
    report = compare(tmp_path, "--policy=never", "--driver-code=change", status=1)
    assert [one["region"] for one in report["binaries"][0]["stock_overflows"]] == ["ROM"]
    assert [one["function"] for one in report["hazards"]] == ["erase"]


def test_a_second_search_compiles_no_dependency(tmp_path):
    folder, log = tmp_path / "package", tmp_path / "log"
    firmware(folder, '[build]\nrustc-wrapper = "./logged"\n')
    write(folder, {"logged": f'#!/bin/sh\necho "$@" >>{log}; exec "$@"\n'})
    (folder / "logged").chmod(0o755)
    first = tune(folder, "-o", tmp_path / "first", "--trials", 1)
    assert "--crate-name part" in log.read_text()
    log.unlink()
    assert tune(folder, "-o", tmp_path / "second", "--trials", 1) == first
    assert "--crate-name part" not in log.read_text()
    ounce("cargo", "--decisions", tmp_path / "second", "build", "--release", cwd=folder)
    assert size(folder / "target/release/demo") == first["demo"][1] <= first["demo"][0]


BUILD_SCRIPT = """
fn main() {
    let compile = "CLANG -Oz -fPIC -Dmain=work $CFLAGS -c app.c -o $OUT_DIR/app.o";
    assert!(std::process::Command::new("sh").args(["-c", compile]).status().unwrap().success());
    println!("cargo::rustc-link-arg={}/app.o", std::env::var("OUT_DIR").unwrap());
}
""".replace("CLANG", CLANG)
CALLS_C = """#![no_std]
#![no_main]
#[link(name = "c")] extern "C" { fn work() -> i32; }
#[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
#[no_mangle] extern "C" fn main() -> i32 { unsafe { work() } }
"""


@pytest.mark.parametrize("is_forced", [False, True])
def test_c_code_of_a_build_script_is_stock_on_the_stock_side(
    tmp_path: Path, is_forced: bool
) -> None:
    files = {"app.c": PROGRAM, "build.rs": BUILD_SCRIPT, "src/main.rs": CALLS_C}
    write(tmp_path, files | {"Cargo.toml": MANIFEST + 'panic = "abort"\nlto = true\n'})
    run("cargo", "build", "--release", cwd=tmp_path)
    value = " ".join(flags("--policy=always"))
    config = f'[env]\nCFLAGS = {{ value = "{value}", force = true }}' if is_forced else ""
    write(tmp_path, {".cargo/config.toml": config})
    report = compare(".", cwd=tmp_path, env=os.environ | {"CFLAGS": "" if is_forced else value})
    assert report["stock_bytes"] == size(tmp_path / "target/release/demo")
    assert "mix" in [one["name"] for one in report["binaries"][0]["functions"]]
