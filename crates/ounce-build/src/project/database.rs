//! Reads `compile_commands.json`.

use std::path::{Path, PathBuf};

use ounce_formats::file::Format;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::Result;
use crate::command_line::{CompileStep, DriverAction, DriverLine, Invocation, kind_of};
use crate::files::resolved;

pub const FILE_NAME: &str = "compile_commands.json";

static FORMAT: Format = Format {
    name: "compilation database",
    max_bytes: 1 << 30,
    remedy: "Write it again with the build system, such as with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON.",
};

#[derive(Deserialize)]
struct DatabaseEntry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

pub fn read(path: &Path) -> Result<Vec<CompileStep>> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let (mut steps, mut seen) = (Vec::new(), FxHashSet::default());
    for entry in FORMAT.read_json::<Vec<DatabaseEntry>>(path)? {
        let directory = folder.join(&entry.directory);
        let invalid = |problem: &str| {
            FORMAT.error(path, format!("the entry for '{}' {problem}", entry.file.display()))
        };
        if !directory.is_dir() {
            return Err(
                invalid(&format!("runs in '{}', which is no folder", directory.display())).into()
            );
        }
        let invocations = match (&entry.arguments, &entry.command) {
            (Some(words), _) => Invocation::new(words, &directory)
                .and_then(Invocation::launched)
                .map(|one| vec![one]),
            (None, Some(line)) => Invocation::of_shell_line(line, &directory),
            (None, None) => None,
        };
        let invocations = invocations.filter(|all| !all.is_empty());
        let file = resolved(&directory.join(&entry.file));
        let (mut found, mut is_query) = (Vec::new(), false);
        for mut invocation in invocations.ok_or_else(|| invalid("has no usable command"))? {
            invocation.expand_response_files()?;
            is_query |= DriverLine::parse(&invocation.arguments).action == DriverAction::Query;
            found.extend(CompileStep::all_of(&invocation));
        }
        found.retain(|step| step.source_path() == file);
        // Headers and other languages have entries too, but a source must not go missing unseen.
        if found.is_empty() && !is_query && kind_of(&file.to_string_lossy(), None).is_some() {
            return Err(invalid("has a command that does not name that file").into());
        }
        steps.extend(
            found.into_iter().filter(|step| seen.insert((file.clone(), step.flags.clone()))),
        );
    }
    Ok(steps)
}
