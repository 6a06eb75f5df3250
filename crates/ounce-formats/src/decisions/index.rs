//! Finds the lines of a decisions file that apply to a function.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wildmatch::WildMatch;

use super::{Decisions, Line, PassLine, Pattern};
use crate::{Fingerprint, FunctionKey, Stage, path_components};

#[derive(Default)]
pub struct DecisionIndex {
    by_name: FxHashMap<String, Vec<Line>>,
    passes: FxHashMap<String, Vec<PassLine>>,
    stock: Patterns,
    forced: Patterns,
}

impl DecisionIndex {
    pub fn new(decisions: &Decisions) -> Self {
        let mut by_name: FxHashMap<String, Vec<Line>> = FxHashMap::default();
        for line in &decisions.lines {
            by_name.entry(line.callee.name.clone()).or_default().push(line.clone());
        }
        let mut passes: FxHashMap<String, Vec<PassLine>> = FxHashMap::default();
        for line in &decisions.passes {
            passes.entry(line.function.name.clone()).or_default().push(line.clone());
        }
        let (stock, forced) = (Patterns::new(&decisions.stock), Patterns::new(&decisions.forced));
        Self { by_name, passes, stock, forced }
    }

    /// The line for the calls that no line with a caller names.
    pub fn line_for(
        &self,
        callee: &FunctionKey,
        source: &str,
        fingerprint: Fingerprint,
        stage: Option<Stage>,
    ) -> Option<&Line> {
        self.line_in(None, callee, source, fingerprint, stage)
    }

    /// Of the lines that are not stale, a hand-written one outranks a tuned one, and then one for
    /// this caller outranks one for all. Next, the longest suffix shared with the callee's file wins.
    pub fn line_in(
        &self,
        caller: Option<&str>,
        callee: &FunctionKey,
        source: &str,
        fingerprint: Fingerprint,
        stage: Option<Stage>,
    ) -> Option<&Line> {
        let lines = self.by_name.get(&callee.name)?.iter();
        lines
            .filter(|line| line.caller.is_none() || line.caller.as_deref() == caller)
            .filter(|line| line.stage.is_none() || line.stage == stage)
            .filter(|line| is_fresh(&line.fingerprints, fingerprint))
            .filter_map(|line| {
                let shared = shared_path(&line.callee, callee, source)?;
                let (is_hand_written, has_caller) =
                    (line.fingerprints.is_empty(), line.caller.is_some());
                Some(((is_hand_written, has_caller, shared, line.stage.is_some()), line))
            })
            .max_by_key(|&(rank, _)| rank)
            .map(|(_, line)| line)
    }

    /// Lines rank as in [`Self::line_in`].
    pub fn pass_line(
        &self,
        function: &FunctionKey,
        source: &str,
        fingerprint: Fingerprint,
    ) -> Option<&PassLine> {
        let lines = self.passes.get(&function.name)?.iter();
        let ranked =
            lines.filter(|line| is_fresh(&line.fingerprints, fingerprint)).filter_map(|line| {
                Some((
                    line.fingerprints.is_empty(),
                    shared_path(&line.function, function, source)?,
                    line,
                ))
            });
        ranked.max().map(|(.., line)| line)
    }

    pub fn is_stock(&self, name: &str, source: &str) -> bool {
        self.stock.matches(name, source)
    }

    pub fn is_forced(&self, name: &str, source: &str) -> bool {
        self.forced.matches(name, source)
    }
}

fn is_fresh(written: &BTreeSet<Fingerprint>, found: Fingerprint) -> bool {
    written.is_empty() || written.contains(&found)
}

/// `None` if the line names another file.
fn shared_path(written: &FunctionKey, found: &FunctionKey, source: &str) -> Option<usize> {
    let Some(file) = &written.file else { return Some(0) };
    shared_suffix(file, found.file.as_deref().unwrap_or(source))
}

/// The length of the shorter path, if it ends the longer one.
fn shared_suffix(left: &str, right: &str) -> Option<usize> {
    let (left, right) = (path_components(left), path_components(right));
    (left.ends_with(&right) || right.ends_with(&left)).then(|| left.len().min(right.len()))
}

#[derive(Default)]
struct Patterns {
    functions: Vec<WildMatch>,
    files: Vec<WildMatch>,
}

impl Patterns {
    fn new<'a>(patterns: impl IntoIterator<Item = &'a Pattern>) -> Self {
        let mut all = Self::default();
        for pattern in patterns {
            match pattern {
                Pattern::Function(name) => all.functions.push(WildMatch::new(name)),
                Pattern::File(file) => {
                    all.files
                        .push(WildMatch::new(&format!("*/{}", path_components(file).join("/"))));
                }
            }
        }
        all
    }

    fn matches(&self, name: &str, source: &str) -> bool {
        let matches_file =
            |file: &WildMatch| file.matches(&format!("/{}", path_components(source).join("/")));
        self.functions.iter().any(|function| function.matches(name))
            || self.files.iter().any(matches_file)
    }
}
