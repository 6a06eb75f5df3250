//! Asks ninja for a build folder's commands. Its tools read the manifest and write nothing.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::Result;
use crate::command_line::{Invocation, for_linker};
use crate::error::unusable;
use crate::process::run;
use crate::scratch::Scratch;

pub const FILE_NAME: &str = "build.ninja";

/// A quoted response file, as GN writes it, or a line that reads another manifest.
static QUOTED_OR_NESTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)@"([^"\n]+)"|@'([^'\n]+)'|^((?:include|subninja) +)([^$\n]+)$"#)
        .expect("the pattern is valid")
});

#[derive(Deserialize)]
struct Edge {
    command: String,
}

/// `named` is what the user typed: the folder, or a manifest in it.
pub fn read(folder: &Path, named: &Path) -> Result<Vec<Invocation>> {
    let own = match named.file_name().filter(|&name| named.is_file() && name != FILE_NAME) {
        Some(name) => name.to_string_lossy().into_owned(),
        None => built_manifest(folder)?,
    };
    let ask = |tool: &[&str]| -> Result<String> {
        Ok(run(Command::new("ninja").current_dir(folder).args(tool))?.stdout)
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
    let by_default = ask(&["-f", &own, "-t", "commands"])?;
    let by_default: FxHashSet<_> = by_default.lines().collect();
    let (typed, scratch) = (edges(&["-f", &own, "-t", "compdb"])?, Scratch::new()?);
    let mut manifest = own.clone();
    if typed.iter().any(|edge| edge.command.contains("@\"") || edge.command.contains("@'")) {
        manifest = without_quotes(&own, folder, scratch.path(), &mut 0);
    }
    let plain =
        if manifest == own { None } else { Some(edges(&["-f", &manifest, "-t", "compdb"])?) };
    let expanded = edges(&["-f", &manifest, "-t", "compdb", "-x"])?;
    let mut invocations = Vec::new();
    for ((typed, plain), expanded) in
        typed.iter().zip(plain.as_ref().unwrap_or(&typed)).zip(expanded)
    {
        let is_on_demand = !by_default.contains(typed.command.as_str());
        let line = passed_on(&plain.command, &expanded.command).unwrap_or(expanded.command);
        let programs = Invocation::of_shell_line(&line, folder).unwrap_or_default();
        invocations.extend(programs.into_iter().map(|one| Invocation { is_on_demand, ..one }));
    }
    Ok(invocations)
}

/// CMake's Ninja Multi-Config writes a manifest for each configuration, and `build.ninja` stands
/// for the first, built or not.
fn built_manifest(folder: &Path) -> Result<String> {
    let entries = std::fs::read_dir(folder.join("CMakeFiles")).into_iter().flatten().flatten();
    let all = BTreeSet::from_iter(entries.filter_map(|entry| {
        Some(entry.file_name().to_str()?.strip_prefix("impl-")?.strip_suffix(".ninja")?.to_owned())
    }));
    if all.len() < 2 {
        return Ok(FILE_NAME.to_owned());
    }
    // The log's fourth column has each output, and objects lie in a folder of their configuration.
    let log = std::fs::read(folder.join(".ninja_log")).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let outputs = Vec::from_iter(log.lines().filter_map(|line| line.split('\t').nth(3)));
    let is_built = |name: &&String| {
        let part = format!(".dir/{name}/");
        outputs.iter().any(|output| output.contains(&part) && folder.join(output).exists())
    };
    let manifest = |name: &String| format!("build-{name}.ninja");
    let built = Vec::from_iter(all.iter().filter(is_built).map(manifest));
    let (count, choices) = match &built[..] {
        [only] => return Ok(only.clone()),
        [] => ("no configuration", all.iter().map(manifest).collect()),
        _ => ("more than one configuration", built),
    };
    let cause = format!(
        "{count} of this Ninja Multi-Config folder is built. Name the manifest of one as the project: {}.",
        choices.join(", ")
    );
    Err(unusable(folder, &cause))
}

/// ninja expands no response file whose name is quoted. Returns the path of a copy of the manifest
/// without those quotes, or else `name`.
fn without_quotes(name: &str, folder: &Path, scratch: &Path, copies: &mut usize) -> String {
    let Ok(text) = std::fs::read_to_string(folder.join(name)) else { return name.to_owned() };
    *copies += 1;
    let copy = scratch.join(copies.to_string());
    let text = QUOTED_OR_NESTED.replace_all(&text, |found: &Captures<'_>| {
        match found.get(1).or(found.get(2)) {
            Some(file) => format!("@{}", file.as_str()),
            None => {
                let nested = without_quotes(&found[4], folder, scratch, copies);
                format!("{}{}", &found[3], nested.replace('$', "$$").replace(' ', "$ "))
            }
        }
    });
    std::fs::write(&copy, &*text).map_or(name.to_owned(), |()| copy.display().to_string())
}

/// For `-Wl,@file`, ninja puts all of the file's words after the comma. Gives each its own `-Xlinker`.
fn passed_on(typed: &str, expanded: &str) -> Option<String> {
    let (before, name) = typed.split_once("-Wl,@")?;
    let after = name.find(' ').map_or("", |end| &name[end..]);
    let contents = expanded.strip_prefix(before)?.strip_prefix("-Wl,")?.strip_suffix(after)?;
    let words: Vec<_> = shlex::split(contents)?.iter().flat_map(|word| for_linker(word)).collect();
    Some(format!("{before}{}{after}", shlex::try_join(words.iter().map(String::as_str)).ok()?))
}
