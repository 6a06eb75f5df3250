//! A folder that holds the plugin and its settings, so that loading one path applies them all.

use std::path::{Path, PathBuf};

use ounce_formats::settings::{FILE_NAME, Settings};
use ounce_model::onnx_library;

use crate::Result;

/// Fills `folder`, and returns the path to load.
pub fn create(folder: &Path, library: &Path, settings: &Settings) -> Result<PathBuf> {
    fs_err::create_dir_all(folder)?;
    settings.save(&folder.join(FILE_NAME))?;
    add_libraries(folder, library)
}

/// Gives `folder` what it lacks of a plugin and of the library beside it, and returns the path to
/// load.
pub fn add_libraries(folder: &Path, library: &Path) -> Result<PathBuf> {
    let plugin = folder.join(library.file_name().unwrap_or_default());
    let onnx = [library, &plugin].map(|beside| beside.with_file_name(onnx_library::FILE_NAME));
    for (original, link) in [(&*onnx[0], &*onnx[1]), (library, &plugin)] {
        // Not a symbolic link: tools resolve those, and the plugin would miss its settings.
        if std::fs::hard_link(original, link).is_err() && !link.exists() {
            fs_err::copy(original, link)?;
        }
    }
    Ok(plugin)
}
