//! Asks ninja for a build folder's commands. Its tools read the manifest and write nothing.

use std::path::Path;
use std::process::Command;

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::invocation::Invocation;
use super::unusable;
use crate::Result;
use crate::process::run;

pub const FILE_NAME: &str = "build.ninja";

#[derive(Deserialize)]
struct Edge {
    command: String,
}

pub fn read(folder: &Path) -> Result<Vec<Invocation>> {
    let ask = |tool: &[&str]| -> Result<String> {
        Ok(run(Command::new("ninja").current_dir(folder).arg("-t").args(tool))?.stdout)
    };
    let edges = |tool: &[&str]| {
        serde_json::from_str::<Vec<Edge>>(&ask(tool)?).map_err(|error| {
            unusable(
                folder,
                &format!(
                    "ninja's list of commands is unreadable ({error}). Use ninja 1.10 or later."
                ),
            )
        })
    };
    // Only `commands` knows the default targets, and only `compdb -x` has the response files.
    let by_default = ask(&["commands"])?;
    let by_default: FxHashSet<_> = by_default.lines().collect();
    let mut invocations = Vec::new();
    for (typed, expanded) in edges(&["compdb"])?.iter().zip(edges(&["compdb", "-x"])?) {
        let is_on_demand = !by_default.contains(typed.command.as_str());
        let programs = Invocation::of_shell_line(&expanded.command, folder).unwrap_or_default();
        invocations.extend(programs.into_iter().map(|one| Invocation { is_on_demand, ..one }));
    }
    Ok(invocations)
}
