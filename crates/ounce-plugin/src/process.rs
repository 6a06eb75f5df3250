//! What all of a process's threads share: the settings, the loaded models, and the way to fail.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Once;

use once_cell::sync::OnceCell;
use ounce_advisor::{Configuration, Error};
use ounce_formats::rustc_arguments;
use ounce_formats::settings::{FILE_NAME, Mode, PrebuiltStd, Settings};

use crate::LLVM_MAJOR;
use crate::external_model::{self, own_path};
use crate::ffi::{self, PluginOption};
use crate::ir::LlvmModule;

/// Errors wait here, because only a module has a channel for diagnostics.
static SETTINGS: OnceCell<Result<Settings, String>> = OnceCell::new();
static CONFIGURATION: OnceCell<Configuration> = OnceCell::new();

/// Returns whether the plugin is on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_configure(options: *const PluginOption, count: usize) -> bool {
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
    settings.prebuilt_std = is_rustc_at_z().then_some(PrebuiltStd::Shrink);
    for option in options {
        // SAFETY: the texts belong to LLVM's options, which outlive `ounce_configure`.
        let (name, value) = unsafe { (option.name.bytes(), option.value.bytes()) };
        let value = Path::new(OsStr::from_bytes(value));
        settings.set(&String::from_utf8_lossy(name), value).map_err(|error| error.to_string())?;
    }
    Ok(settings)
}

/// From LLVM 23 a pipeline does not know that it is for size, and `std` has no attribute to say so.
fn is_rustc_at_z() -> bool {
    let words = rustc_arguments::expand(std::env::args_os().skip(1));
    rustc_arguments::optimization_level(words.iter().map(String::as_str)) == Some("z")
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

pub fn reported<T>(module: &LlvmModule, result: Result<T, Error>) -> Option<T> {
    let report = |error: &Error| match error {
        Error::Model(_) | Error::Trial(_) => report_fallback(error),
        _ => module.report_error(&error.to_string()),
    };
    result.inspect_err(report).ok()
}

/// Keeps a panic from crossing into the host.
pub fn without_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| report_fallback("an internal error")).ok()
}

/// With `OUNCE_STRICT` set, this ends the compiler, so that no check can pass on LLVM's advice.
fn report_fallback(cause: impl Display) {
    if std::env::var_os("OUNCE_STRICT").is_none_or(|value| value.is_empty() || value == "0") {
        return say(
            "warning",
            format!("{cause}; LLVM's advice stands for the rest of this module"),
        );
    }
    fail(format!("{cause}; OUNCE_STRICT forbids falling back to LLVM's advice"))
}

/// Ends the compiler.
pub fn fail(message: String) -> ! {
    say("error", message);
    // SAFETY: it takes any status. The host's own handlers are not safe to run from here.
    unsafe { libc::_exit(1) }
}

/// Warns once in a process, which for an LTO link has many modules.
pub fn warn_of_foreign_decisions(configuration: &Configuration, triple: &str) {
    static WARNING: Once = Once::new();
    let mismatches = configuration.foreign_decisions(triple, LLVM_MAJOR);
    if !mismatches.is_empty() {
        WARNING.call_once(|| mismatches.iter().for_each(|one| say("warning", one.to_string())));
    }
}

/// Changes with anything that can change the output, the plugin and its embedded models included.
pub fn digest(configuration: &Configuration) -> u64 {
    let plugin = own_path().and_then(|path| std::fs::read(path).ok());
    configuration.digest(&plugin.unwrap_or_default())
}

/// This bypasses the host's diagnostics, where `-w` would hide it and `-Werror` make it fatal.
fn say(severity: &str, message: String) {
    let _ = std::io::stderr().write_all(format!("{severity}: ounce: {message}\n").as_bytes());
}
