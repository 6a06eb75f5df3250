//! Follows a compile's output through the steps that a build does not describe: copying, renaming,
//! and packing or unpacking an archive in any way. An object is known again by its bytes.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::steps::StepGraph;
use crate::command_line::{CompileStep, LinkStep, Recipe, Tool};
use crate::files::{Contents, holds_code};

impl StepGraph {
    /// Adds the steps that make `path` with these contents.
    pub(super) fn adopt(&mut self, path: &Path, contents: &Contents) {
        match contents {
            Contents::File(digest) => {
                if let Some(step) = self.by_digest.get(digest) {
                    self.add_compile(CompileStep { output: path.to_owned(), ..step.clone() });
                }
            }
            Contents::Archive(members) => {
                let members = members.iter().enumerate();
                let step = LinkStep {
                    inputs: members
                        .map(|(at, member)| self.adopt_member(path, at, member))
                        .collect(),
                    tool: Tool {
                        program: "ar".into(),
                        directory: path.with_file_name(""),
                        ..Tool::default()
                    },
                    recipe: Recipe::Archive { modifiers: String::new() },
                    output: path.to_owned(),
                    is_on_demand: false,
                    name: None,
                    own_flags: Vec::new(),
                };
                self.links.insert(path.to_owned(), step);
            }
        }
    }

    /// The file that stands for a member. Linker scripts can match its name, so that is kept.
    fn adopt_member(
        &mut self,
        archive: &Path,
        at: usize,
        (name, digest): &(String, u64),
    ) -> PathBuf {
        if let Some(step) = self.by_digest.get(digest)
            && step.output.ends_with(name)
            && self.compiles.get(&step.output) == Some(step)
        {
            return step.output.clone();
        }
        let path = archive.with_added_extension("members").join(at.to_string()).join(name);
        self.adopt(&path, &Contents::File(*digest));
        path
    }

    /// As [`Self::adopt`], for a build that was not recorded, from the files that it left.
    pub(super) fn adopt_from_disk(&mut self) {
        let is_made =
            |path: &PathBuf| self.compiles.contains_key(path) || self.links.contains_key(path);
        let (mut seen, mut unexplained) = (FxHashSet::default(), Vec::new());
        for link in self.links.values() {
            for input in link.inputs.iter().filter(|input| !is_made(input)) {
                let is_lost_member =
                    matches!(link.recipe, Recipe::Archive { .. }) && !input.exists();
                let path = if is_lost_member { &link.output } else { input };
                if seen.insert(path) && holds_code(path) {
                    unexplained.push(path.clone());
                }
            }
        }
        if unexplained.is_empty() {
            return;
        }
        for step in self.compiles.values() {
            if let Some(Contents::File(digest)) = Contents::of(&step.output) {
                self.by_digest.entry(digest).or_insert_with(|| step.clone());
            }
        }
        for path in unexplained {
            let is_known = |digest: &u64| self.by_digest.contains_key(digest);
            if let Some(contents) =
                Contents::of(&path).filter(|it| it.digests().iter().any(is_known))
            {
                self.adopt(&path, &contents);
            }
        }
    }

    /// Assembling what a known compile wrote with `-S` gives that compile's object.
    pub(super) fn through_assembly(&self, step: CompileStep) -> CompileStep {
        match step.is_assembly().then(|| self.compiles.get(&step.source_path())).flatten() {
            Some(first) => CompileStep { output: step.output, ..first.clone() },
            None => step,
        }
    }
}
