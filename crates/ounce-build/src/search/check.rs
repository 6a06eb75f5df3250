//! Finds the lines of a decisions file that no longer apply.

use std::collections::BTreeSet;
use std::fmt;

use ounce_formats::FunctionKey;
use ounce_formats::decisions::{DecisionIndex, Decisions, Line, PassLine};
use ounce_formats::passes::{Moment, PassChoices};
use ounce_formats::trace::TracedFunction;
use rustc_hash::FxHashSet;

use crate::trial::Built;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AnyLine<'a> {
    Calls(&'a Line),
    Passes(&'a PassLine),
}

impl fmt::Display for AnyLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Calls(line) => line.fmt(f),
            Self::Passes(line) => line.fmt(f),
        }
    }
}

impl<'a> AnyLine<'a> {
    pub fn function(self) -> &'a FunctionKey {
        match self {
            Self::Calls(line) => &line.callee,
            Self::Passes(line) => &line.function,
        }
    }

    pub fn is_in(self, decisions: &Decisions) -> bool {
        match self {
            Self::Calls(line) => decisions.lines.contains(line),
            Self::Passes(line) => decisions.passes.contains(line),
        }
    }

    pub fn add_to(self, decisions: &mut Decisions) {
        match self {
            Self::Calls(line) => decisions.lines.insert(line.clone()),
            Self::Passes(line) => decisions.passes.insert(line.clone()),
        };
    }

    pub fn is_tuned(self) -> bool {
        match self {
            Self::Calls(line) => !is_hand_written(line),
            Self::Passes(line) => !line.fingerprints.is_empty(),
        }
    }

    /// Leaves a hand-written line alone.
    pub fn remove_if_tuned(self, decisions: &mut Decisions) {
        match self {
            Self::Calls(line) => _ = is_hand_written(line) || decisions.lines.remove(line),
            Self::Passes(line) => _ = line.fingerprints.is_empty() || decisions.passes.remove(line),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Staleness {
    /// A function has the line's name, and another body, file or stage, or its caller calls it no more.
    Changed,
    Gone,
}

pub fn stale_lines<'a>(decisions: &'a Decisions, built: &Built) -> Vec<(AnyLine<'a>, Staleness)> {
    let (index, early) = (DecisionIndex::new(decisions), PassChoices::at(Moment::BeforeInlining));
    let (mut used, mut names) = (BTreeSet::new(), FxHashSet::default());
    for trace in built.inliner_traces() {
        for TracedFunction { key, source, fingerprint } in &trace.functions {
            names.insert(&key.name);
            let calls = index.line_for(key, source, *fingerprint, trace.phase.stage());
            // An early choice lives on in the callers of a function that is inlined away.
            let passes = index.pass_line(key, source, *fingerprint);
            let passes = passes.filter(|line| !line.choices.intersection(early).is_empty());
            used.extend(calls.map(AnyLine::Calls).into_iter().chain(passes.map(AnyLine::Passes)));
        }
        let at_sites = trace.sites.iter().filter_map(|site| trace.line_at(site, &index));
        used.extend(at_sites.map(AnyLine::Calls));
    }
    for traced in built.pass_traces() {
        names.insert(&traced.function.key.name);
        used.extend(traced.line(&index).map(AnyLine::Passes));
    }
    let why = |line| {
        let (function, caller) = match line {
            AnyLine::Calls(Line { callee, caller, .. }) => (callee, caller.as_ref()),
            AnyLine::Passes(PassLine { function, .. }) => (function, None),
        };
        let is_there = caller.into_iter().chain([&function.name]).all(|name| names.contains(name));
        if is_there { Staleness::Changed } else { Staleness::Gone }
    };
    let all = decisions
        .lines
        .iter()
        .map(AnyLine::Calls)
        .chain(decisions.passes.iter().map(AnyLine::Passes));
    all.filter(|line| !used.contains(line)).map(|line| (line, why(line))).collect()
}

/// Only a tuned line has a fingerprint.
pub fn is_hand_written(line: &Line) -> bool {
    line.fingerprints.is_empty()
}

/// The header, the patterns and the hand-written lines.
pub fn without_tuned_lines(decisions: &Decisions) -> Decisions {
    let mut untuned = decisions.clone();
    untuned.lines.retain(is_hand_written);
    untuned.passes.retain(|line| line.fingerprints.is_empty());
    untuned
}

pub fn has_tuned_lines(decisions: &Decisions) -> bool {
    *decisions != without_tuned_lines(decisions)
}
