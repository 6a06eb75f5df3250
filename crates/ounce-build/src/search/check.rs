//! Finds the lines of a decisions file that no longer apply.

use std::collections::BTreeSet;

use ounce_formats::decisions::{DecisionIndex, Decisions, Line};
use rustc_hash::FxHashSet;

use crate::trial::Built;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Staleness {
    /// A function has the line's name, and another body, file or stage, or its caller calls it no more.
    Changed,
    Gone,
}

pub fn stale_lines<'a>(decisions: &'a Decisions, built: &Built) -> Vec<(&'a Line, Staleness)> {
    let index = DecisionIndex::new(decisions);
    let (mut used, mut names) = (BTreeSet::new(), FxHashSet::default());
    for trace in built.inliner_traces() {
        for one in &trace.functions {
            names.insert(one.key.name.as_str());
            used.extend(index.line_for(
                &one.key,
                &one.source,
                one.fingerprint,
                trace.phase.stage(),
            ));
        }
        used.extend(trace.sites.iter().filter_map(|site| trace.line_at(site, &index)));
    }
    let stale = decisions.lines.iter().filter(|line| !used.contains(line));
    let why = |line: &Line| {
        let mut named = line.caller.iter().chain([&line.callee.name]);
        if named.all(|name| names.contains(name.as_str())) {
            Staleness::Changed
        } else {
            Staleness::Gone
        }
    };
    stale.map(|line| (line, why(line))).collect()
}

/// Only a tuned line has a fingerprint.
pub fn is_hand_written(line: &Line) -> bool {
    line.fingerprints.is_empty()
}

/// The header, the patterns and the hand-written lines.
pub fn without_tuned_lines(decisions: &Decisions) -> Decisions {
    let mut untuned = decisions.clone();
    untuned.lines.retain(is_hand_written);
    untuned
}
