//! Compiles the C++ shim against the headers of the LLVM major that the features select.

mod installed_llvm;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use installed_llvm::MAJORS;
use object::Object;
use object::read::archive::ArchiveFile;

/// The files that declare or define what crosses between Rust and the shim.
const BRIDGED: [&str; 8] = [
    "src/ffi.rs",
    "src/advisor.rs",
    "src/choices.rs",
    "src/host_check.rs",
    "src/module_passes.rs",
    "src/process.rs",
    "../ounce-advisor/src/ir/call.rs",
    "../ounce-formats/src/vocabulary.rs",
];

/// The object that holds LLVM's C interface. A clang or lld that is linked statically leaves it out,
/// so the plugin brings its own. It is only wrappers, and the rest of the library must stay the
/// host's. Where LLVM has no static libraries, the plugin imports the interface.
fn c_interface(prefix: &Path) -> Option<Vec<u8>> {
    let read = |folder| fs::read(prefix.join(folder).join("libLLVMCore.a")).ok();
    let library = ["lib", "lib64"].into_iter().find_map(read)?;
    let mut members = ArchiveFile::parse(&*library).ok()?.members().flatten();
    let bytes = members.find(|member| member.name() == b"Core.cpp.o")?.data(&*library).ok()?;
    // It must be machine code, from which the linker can drop each function that ounce never calls.
    object::File::parse(bytes).ok()?.section_by_name(".text.LLVMGetOperand")?;
    Some(bytes.to_vec())
}

fn main() -> Result<(), Box<dyn Error>> {
    let is_enabled = |major: &&u32| env::var_os(format!("CARGO_FEATURE_LLVM{major}")).is_some();
    let [major] = MAJORS.iter().filter(is_enabled).collect::<Vec<_>>()[..] else {
        return Err(format!("enable the feature llvmN for exactly one N of {MAJORS:?}").into());
    };
    let prefix = installed_llvm::prefix_of(*major)?;
    let headers = prefix.join("include");
    // Naming the system's own folder would put it ahead of the C++ library, which wraps its headers.
    let include = (headers != *"/usr/include").then(|| format!("-isystem{}", headers.display()));

    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_{major}1_PREFIX");
    let generated = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(generated.join("major.rs"), major.to_string())?;
    let mut bridge =
        cbindgen::Builder::new().with_config(cbindgen::Config::from_file("cbindgen.toml")?);
    for source in BRIDGED {
        println!("cargo::rerun-if-changed={source}");
        bridge = bridge.with_src(source);
    }
    bridge.generate()?.write_to_file(generated.join("bridge.h"));
    let mut shim = cc::Build::new();
    if let Some(object) = c_interface(&prefix) {
        let path = generated.join("c_interface.o");
        fs::write(&path, object)?;
        shim.object(path);
    }
    shim.includes([generated, "shim".into()])
        .cpp(true)
        .std("c++17")
        .opt_level(1)
        .define("NDEBUG", None)
        .flags(include)
        // rustc's LLVM has no type information to link against.
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"])
        .files(
            ["advisor", "copier", "gate", "host", "loops", "plugin", "trial"]
                .map(|name| format!("shim/{name}.cpp")),
        )
        .try_compile("ounce_shim")?;
    // Or the shim would call the Rust of an earlier copy of the plugin, perhaps for another LLVM.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic-functions");
    Ok(())
}
