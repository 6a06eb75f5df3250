//! A folder that holds the plugin and its settings, so that loading one path applies them all.

use std::path::{Path, PathBuf};

use ounce_formats::settings::{FILE_NAME, Settings};
use ounce_model::onnx_library;

use crate::Result;

/// The library that loads a plugin into stable rustc. It lies beside the plugin.
pub const RUSTC_HOOK: &str = "libounce-rustc.so";

/// Fills `folder`, and returns the path to load.
pub fn create(folder: &Path, library: &Path, settings: &Settings) -> Result<PathBuf> {
    fs_err::create_dir_all(folder)?;
    settings.save(&folder.join(FILE_NAME))?;
    add_libraries(folder, library)
}

/// As [`create`], for a plugin that writes its traces into the same folder.
pub(crate) fn tracing(folder: &Path, library: &Path, settings: &Settings) -> Result<PathBuf> {
    create(folder, library, &Settings { trace: Some(folder.to_owned()), ..settings.clone() })
}

/// Gives `folder` what it lacks of a plugin and of the libraries beside it, and returns the path to
/// load.
pub fn add_libraries(folder: &Path, library: &Path) -> Result<PathBuf> {
    let plugin = folder.join(library.file_name().unwrap_or_default());
    let helpers = [onnx_library::FILE_NAME, RUSTC_HOOK];
    let helpers = helpers.map(|name| (library.with_file_name(name), folder.join(name)));
    for (original, link) in helpers.iter().chain([&(library.to_owned(), plugin.clone())]) {
        // Not a symbolic link: tools resolve those, and the plugin would miss its settings.
        if std::fs::hard_link(original, link).is_err() && !link.exists() {
            fs_err::copy(original, link)?;
        }
    }
    Ok(plugin)
}
