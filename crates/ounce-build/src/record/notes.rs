//! What is kept of the tools that a build runs.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use safeptrace::Pid;

use super::generated::Generated;
use crate::command_line::{CompileStep, Invocation, Recipe, steps_of};
use crate::files::{Contents, holds_code};
use crate::project::Recording;

/// Each tool is stopped as it starts and ends, so its files hold still.
pub struct Notes {
    /// Each with whether it failed.
    tools: Vec<(Invocation, bool)>,
    /// The place in `tools` of each running one, and what it will write.
    running: FxHashMap<Pid, (usize, Vec<PathBuf>)>,
    /// The outputs of known steps, with the contents of those that were compiled.
    made: FxHashMap<PathBuf, Option<Contents>>,
    digests: FxHashSet<u64>,
    generated: Generated,
}

impl Notes {
    pub fn new() -> Self {
        let (tools, running, made, digests) = Default::default();
        Self { tools, running, made, digests, generated: Generated::new() }
    }

    pub fn start(&mut self, pid: Pid, mut invocation: Invocation) {
        let Some((compiles, link)) = invocation.role().map(|role| steps_of(&invocation, role))
        else {
            return;
        };
        let mut read: Vec<_> = compiles.iter().map(CompileStep::source_path).collect();
        if let Some(link) = link {
            // An archiver may add to an archive that was there, such as a copy of a vendor's.
            let archive = matches!(link.recipe, Recipe::Archive { .. }).then_some(&link.output);
            for path in link.inputs.iter().chain(archive) {
                let made = self.made.get(path);
                if made != Some(&None)
                    && let Some(contents) = holds_code(path).then(|| Contents::of(path)).flatten()
                    && made.and_then(Option::as_ref) != Some(&contents)
                    && (Some(path) == archive
                        || contents.digests().iter().any(|digest| self.digests.contains(digest)))
                {
                    invocation.contents.insert(path.clone(), contents);
                }
            }
            self.made.insert(link.output, None);
            read.extend(link.inputs);
        }
        self.generated.note(&mut invocation, read);
        let outputs = compiles.into_iter().map(|step| step.output).collect();
        self.running.insert(pid, (self.tools.len(), outputs));
        self.tools.push((invocation, false));
    }

    pub fn end(&mut self, pid: Pid, has_succeeded: bool) {
        let Some((index, outputs)) = self.running.remove(&pid) else { return };
        let (invocation, has_failed) = &mut self.tools[index];
        *has_failed = !has_succeeded;
        for output in outputs.into_iter().filter(|_| has_succeeded) {
            let Some(contents) = Contents::of(&output) else { continue };
            self.digests.extend(contents.digests());
            self.made.insert(output.clone(), Some(contents.clone()));
            invocation.contents.insert(output, contents);
        }
    }

    /// A tool that failed was a probe, unless it may be the link that overflowed and ended the build.
    pub fn finish(self, has_build_failed: bool) -> Recording {
        let last = self.tools.len().saturating_sub(1);
        let names_script = |word: &String| {
            word.split(',').any(|one| {
                one.starts_with("-T") || one.starts_with("--script") || one.ends_with(".ld")
            })
        };
        let kept = self.tools.into_iter().enumerate().filter(|(index, (tool, has_failed))| {
            !has_failed
                || has_build_failed && (*index == last || tool.arguments.iter().any(names_script))
        });
        let mut invocations: Vec<_> = kept.map(|(_, (tool, _))| tool).collect();
        Recording {
            copies: self.generated.lost(&mut invocations),
            invocations,
            ..Recording::default()
        }
    }
}
