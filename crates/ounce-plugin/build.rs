//! Compiles the C++ shim against the headers of the LLVM major that the features select.

use std::env;
use std::error::Error;
use std::process::Command;

const MAJORS: &[u32] = &include!("../../llvm-majors.json");

fn main() -> Result<(), Box<dyn Error>> {
    let is_enabled = |major: &&u32| env::var_os(format!("CARGO_FEATURE_LLVM{major}")).is_some();
    let [major] = MAJORS.iter().filter(is_enabled).collect::<Vec<_>>()[..] else {
        return Err(format!("enable the feature llvmN for exactly one N of {MAJORS:?}").into());
    };
    // llvm-sys would accept a newer LLVM, whose C++ interface differs.
    let config = format!("llvm-config-{major}");
    let output = Command::new(&config).arg("--includedir").output();
    let output = output.map_err(|error| format!("{config}: {error}. Install llvm-{major}-dev."))?;
    let headers = String::from_utf8(output.stdout)?;

    println!("cargo::rustc-env=OUNCE_LLVM_MAJOR={major}");
    println!("cargo::rerun-if-changed=shim");
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .define("NDEBUG", None)
        .flags(["-isystem", headers.trim()])
        // rustc's LLVM has no type information to link against.
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"])
        .files(
            ["advisor", "gate", "host", "plugin", "scratch", "trial"]
                .map(|name| format!("shim/{name}.cpp")),
        )
        .try_compile("ounce_shim")?;
    // A host of another version lacks some symbols, and must still reach the version check.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,lazy");
    Ok(())
}
