//! Compiles the C++ shim against the headers of the LLVM major that the features select.

mod installed_llvm;

use std::env;
use std::error::Error;
use std::path::PathBuf;

use installed_llvm::MAJORS;

/// The files that declare or define what crosses between Rust and the shim.
const BRIDGED: [&str; 7] = [
    "src/ffi.rs",
    "src/advisor.rs",
    "src/choices.rs",
    "src/module_passes.rs",
    "src/process.rs",
    "../ounce-advisor/src/ir/call.rs",
    "../ounce-formats/src/vocabulary.rs",
];

fn main() -> Result<(), Box<dyn Error>> {
    let is_enabled = |major: &&u32| env::var_os(format!("CARGO_FEATURE_LLVM{major}")).is_some();
    let [major] = MAJORS.iter().filter(is_enabled).collect::<Vec<_>>()[..] else {
        return Err(format!("enable the feature llvmN for exactly one N of {MAJORS:?}").into());
    };
    let headers = installed_llvm::prefix_of(*major)?.join("include");
    // Naming the system's own folder would put it ahead of the C++ library, which wraps its headers.
    let include = (headers != *"/usr/include").then(|| format!("-isystem{}", headers.display()));

    println!("cargo::rustc-env=OUNCE_LLVM_MAJOR={major}");
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_{major}1_PREFIX");
    let generated = PathBuf::from(env::var("OUT_DIR")?);
    let mut bridge =
        cbindgen::Builder::new().with_config(cbindgen::Config::from_file("cbindgen.toml")?);
    for source in BRIDGED {
        println!("cargo::rerun-if-changed={source}");
        bridge = bridge.with_src(source);
    }
    bridge.generate()?.write_to_file(generated.join("bridge.h"));
    cc::Build::new()
        .includes([generated, "shim".into()])
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .define("NDEBUG", None)
        .flags(include)
        // rustc's LLVM has no type information to link against.
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"])
        .files(
            ["advisor", "copier", "gate", "host", "plugin", "trial"]
                .map(|name| format!("shim/{name}.cpp")),
        )
        .try_compile("ounce_shim")?;
    // A host of another version lacks some symbols, and must still reach the version check.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,lazy");
    Ok(())
}
