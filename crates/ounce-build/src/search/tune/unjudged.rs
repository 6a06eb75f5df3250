//! Finds the tuned lines that a run cannot judge, since they may serve code that it does not build.

use std::collections::BTreeSet;
use std::path::Path;

use ounce_formats::FunctionKey;
use ounce_formats::decisions::{AnyLine, Decisions};

use crate::project::{Build, Project};
use crate::search::check::{Staleness, stale_lines};
use crate::trial::Built;

/// Cargo's options that build only a part of a workspace.
const SELECTORS: [&str; 6] = ["-p", "--package", "--exclude", "--bin", "--example", "--lib"];

/// `built` is the build of `earlier` in this run. `as_written` is its build under the file's own
/// settings, where this run has others.
pub fn unjudged_lines(
    project: &Project,
    earlier: &Decisions,
    built: &Built,
    as_written: Option<&Built>,
) -> BTreeSet<String> {
    let stale = stale_lines(earlier, built);
    let is_partial = is_partial(project, stale.keys().map(|line| line.function()));
    let stale_as_written = as_written.map(|built| stale_lines(earlier, built));
    let may_be_used = |line: &AnyLine<'_>| {
        let Some(&why) = stale.get(line) else { return false };
        is_partial && (why == Staleness::Gone || is_left_out(project, line.function()))
            || stale_as_written.as_ref().is_some_and(|all| !all.contains_key(line))
    };
    // Another binary can have the same function, or the same file compiled in another way.
    let unjudged = earlier.all_lines().filter(|line| project.is_narrowed || may_be_used(line));
    unjudged.filter(|line| line.is_tuned()).map(|line| line.to_string()).collect()
}

/// Whether the file may have been tuned on more code than this run has.
fn is_partial<'a>(project: &Project, mut stale: impl Iterator<Item = &'a FunctionKey>) -> bool {
    match &project.build {
        Build::Cargo(package) => package.arguments.iter().any(|word| {
            SELECTORS.contains(&word.split('=').next().unwrap_or_default())
                || word.starts_with("-p")
        }),
        Build::Clang(_) => stale.any(|function| is_left_out(project, function)),
    }
}

/// Whether a local function's source is still among the project's files, and is not compiled.
fn is_left_out(project: &Project, function: &FunctionKey) -> bool {
    let Some(file) = &function.file else { return false };
    let sources =
        || project.compiles().iter().map(|step| step.compiler.directory.join(&step.source));
    let is_near = |source: &Path| source.ancestors().any(|folder| folder.join(file).is_file());
    !sources().any(|source| source.ends_with(file)) && sources().any(|source| is_near(&source))
}
