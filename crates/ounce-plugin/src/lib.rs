//! The LLVM pass plugin. All `unsafe` code and all knowledge of LLVM's versions are here, and no
//! decision is made here.

mod advisor;
mod choices;
mod external_model;
mod ffi;
mod ir;
mod module_passes;
mod process;
mod trial;

use ffi::PluginInfo;

/// A cdylib hides the symbols of C++, so the host's entry point is Rust's.
#[unsafe(no_mangle)]
extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    let mut info = PluginInfo::default();
    let version = concat!(env!("CARGO_PKG_VERSION"), "\0");
    // SAFETY: `info` has the size that the shim asserts, and `version` is static.
    unsafe { ffi::ounce_plugin_info(&mut info, version.as_ptr().cast()) };
    info
}
