//! Reads `compile_commands.json`.

use std::path::{Path, PathBuf};

use ounce_formats::file::Format;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::CompileStep;
use crate::Result;

pub const FILE_NAME: &str = "compile_commands.json";

static FORMAT: Format = Format {
    name: "compilation database",
    max_bytes: 1 << 30,
    remedy: "Write it again with the build system, such as with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON.",
};

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub fn read(path: &Path) -> Result<Vec<CompileStep>> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let (mut steps, mut seen) = (Vec::new(), FxHashSet::default());
    for entry in FORMAT.read_json::<Vec<Entry>>(path)? {
        let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
        let words = words.ok_or_else(|| {
            FORMAT.error(
                path,
                format!("the entry for '{}' has no usable command", entry.file.display()),
            )
        })?;
        let step = CompileStep::parse(&words, &folder.join(&entry.directory), &entry.file);
        steps.extend(
            step.filter(|step| {
                seen.insert((step.directory.join(&step.source), step.flags.clone()))
            }),
        );
    }
    Ok(steps)
}
