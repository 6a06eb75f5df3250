//! Measures flips, many to a build.
//!
//! A flip changes its callee, the callers, and whatever those are inlined into. Flips that
//! change disjoint sets of functions can be read from one link.

mod attribution;
pub mod check;
pub mod collect;
mod survey;
pub mod tune;

pub use attribution::attribute;
use ounce_formats::decisions::Line;
use rustc_hash::FxHashSet;
pub use survey::{Calls, Candidate, Place, Sizes, Survey};

use crate::trial::Variant;

/// Takes, in order, each candidate that changes no function that an earlier one changes.
pub fn pack<'s, 'b>(
    survey: &Survey<'_>,
    candidates: impl IntoIterator<Item = &'s Candidate<'b>>,
) -> Vec<&'s Candidate<'b>> {
    let mut taken = FxHashSet::default();
    let fits = |candidate: &&Candidate<'_>| {
        let calls = survey.calls_to(&candidate.flip.callee);
        let Some(reach) = Survey::reach_avoiding(&[survey], calls, &taken) else { return false };
        taken.extend(reach);
        true
    };
    candidates.into_iter().filter(fits).collect()
}

impl Candidate<'_> {
    /// The line of a decisions file that makes this flip.
    pub fn line(&self) -> Line {
        Line {
            callee: self.flip.callee.clone(),
            caller: None,
            stage: self.flip.stage,
            fingerprints: self.fingerprints.clone(),
            decision: self.flip.direction,
            saved_bytes: None,
        }
    }
}

impl Variant {
    /// This variant with `lines` in place of any that it has for the same callees.
    pub fn with_lines(&self, lines: impl IntoIterator<Item = Line>) -> Self {
        let lines: Vec<Line> = lines.into_iter().collect();
        let replaced: FxHashSet<_> = lines.iter().map(|line| (&line.callee, line.stage)).collect();
        let mut variant = self.clone();
        variant.decisions.lines.retain(|line| !replaced.contains(&(&line.callee, line.stage)));
        variant.decisions.lines.extend(lines);
        variant
    }
}
