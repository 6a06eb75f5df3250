//! What all of a process's threads share: the settings, the loaded models, and the way to fail.

use std::ffi::{CStr, OsStr};
use std::fmt::Display;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use once_cell::sync::OnceCell;
use ounce_advisor::Configuration;
use ounce_formats::settings::{FILE_NAME, Mode, Settings};

use crate::external_model;
use crate::ffi::{self, PluginOption};
use crate::ir::LlvmModule;

/// Errors wait here, because only a module has a channel for diagnostics.
static SETTINGS: OnceCell<Result<Settings, String>> = OnceCell::new();
static CONFIGURATION: OnceCell<Configuration> = OnceCell::new();

/// Returns whether the plugin is on.
#[unsafe(no_mangle)]
unsafe extern "C" fn ounce_configure(options: *const PluginOption, count: usize) -> bool {
    // SAFETY: the shim owns the options until this call returns.
    let options = unsafe { ffi::slice(options, count) };
    let settings = without_panic(|| SETTINGS.get_or_init(|| read_settings(options)));
    !matches!(settings, None | Some(Ok(Settings { mode: Some(Mode::Off), .. })))
}

fn read_settings(options: &[PluginOption]) -> Result<Settings, String> {
    let file = own_path().map(|plugin| plugin.with_file_name(FILE_NAME));
    let mut settings = match file.filter(|file| file.symlink_metadata().is_ok()) {
        Some(file) => Settings::load(&file).map_err(|error| error.to_string())?,
        None => Settings::default(),
    };
    for option in options {
        // SAFETY: the texts belong to LLVM's options, which outlive `ounce_configure`.
        let (name, value) = unsafe { (option.name.bytes(), option.value.bytes()) };
        let value = Path::new(OsStr::from_bytes(value));
        settings.set(&String::from_utf8_lossy(name), value).map_err(|error| error.to_string())?;
    }
    Ok(settings)
}

pub fn own_path() -> Option<PathBuf> {
    // SAFETY: zeroes are a valid `Dl_info`, and the loader owns the name while we are loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(own_path as *const libc::c_void, &mut info) != 0;
        (is_found && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))?
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}

/// Loads the models once. A file that cannot be used is a compiler error.
pub fn configuration(module: &LlvmModule) -> Option<&'static Configuration> {
    let load = || {
        let settings = SETTINGS.get().ok_or("the plugin was not configured")?.as_ref()?;
        Configuration::load(settings, &external_model::load).map_err(|error| error.to_string())
    };
    CONFIGURATION
        .get_or_try_init(load)
        .inspect_err(|error: &String| module.report_error(error))
        .ok()
}

/// For the passes that run before the inliner, which reports any error once.
pub fn configuration_if_usable() -> Option<&'static Configuration> {
    let settings = SETTINGS.get()?.as_ref().ok()?;
    CONFIGURATION.get_or_try_init(|| Configuration::load(settings, &external_model::load)).ok()
}

/// Keeps a panic from crossing into the host.
pub fn without_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| report_fallback("an internal error")).ok()
}

/// This bypasses the host's diagnostics, where `-w` would hide it and `-Werror` make it fatal.
pub fn report_fallback(cause: impl Display) {
    let _ = writeln!(
        std::io::stderr(),
        "warning: ounce: {cause}; LLVM's advice stands for the rest of this module"
    );
}
