//! Finds the lines of a decisions file that no longer apply.

use std::collections::{BTreeMap, BTreeSet};

use ounce_formats::decisions::{AnyLine, DecisionIndex, Decisions};
use ounce_formats::passes::Moment;
use ounce_formats::trace::TracedFunction;
use rustc_hash::FxHashSet;

use crate::trial::Built;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Staleness {
    /// A function has the line's name, and another body, file or stage, or its caller calls it no more.
    Changed,
    Gone,
}

pub fn stale_lines<'a>(
    decisions: &'a Decisions,
    built: &Built,
) -> BTreeMap<AnyLine<'a>, Staleness> {
    let (index, early) = (DecisionIndex::new(decisions), Moment::BeforeInlining.choices());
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
    let why = |line: AnyLine<'_>| {
        let caller = if let AnyLine::Calls(calls) = line { calls.caller.as_ref() } else { None };
        let is_there =
            caller.into_iter().chain([&line.function().name]).all(|it| names.contains(it));
        if is_there { Staleness::Changed } else { Staleness::Gone }
    };
    decisions.all_lines().filter(|it| !used.contains(it)).map(|it| (it, why(it))).collect()
}

pub fn has_tuned_lines(decisions: &Decisions) -> bool {
    decisions.all_lines().any(AnyLine::is_tuned)
}
