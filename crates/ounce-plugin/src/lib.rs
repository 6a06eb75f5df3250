//! The LLVM pass plugin. All `unsafe` code and all knowledge of LLVM's versions are here, and no
//! decision is made here.

mod advisor;
mod choices;
mod external_model;
mod ffi;
mod host_check;
mod ir;
mod module_passes;
mod process;
mod trial;

/// The major that this plugin is for.
const LLVM_MAJOR: u32 = include!(concat!(env!("OUT_DIR"), "/major.rs"));

/// LLVM's `PassPluginLibraryInfo`.
#[derive(Default)]
#[repr(C)]
struct PluginInfo([usize; if LLVM_MAJOR >= 22 { 5 } else { 4 }]);

/// A cdylib hides the symbols of C++, so the host's entry point is Rust's.
#[unsafe(no_mangle)]
extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    let mut info = PluginInfo::default();
    let version = concat!(env!("CARGO_PKG_VERSION"), "\0");
    // SAFETY: `info` has the size that the shim asserts, and `version` is static.
    unsafe { ffi::ounce_plugin_info((&raw mut info).cast(), version.as_ptr().cast()) };
    info
}
