//! A folder that holds the plugin and its settings, so that loading one path applies them all.

use std::path::{Path, PathBuf};

use ounce_formats::settings::{FILE_NAME, Settings};

use crate::Result;

/// Fills `folder`, and returns the path to load.
pub fn create(folder: &Path, library: &Path, settings: &Settings) -> Result<PathBuf> {
    fs_err::create_dir_all(folder)?;
    settings.save(&folder.join(FILE_NAME))?;
    let plugin = folder.join(library.file_name().unwrap_or_default());
    // Not a symbolic link: tools resolve those, and the plugin would miss its settings.
    if std::fs::hard_link(library, &plugin).is_err() {
        fs_err::copy(library, &plugin)?;
    }
    Ok(plugin)
}
