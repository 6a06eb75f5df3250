"""`ounce cargo` on stable Rust, and Cargo packages as projects."""

import os

from support import compare, ounce, run, size, snapshot, write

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
