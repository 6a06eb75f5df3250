//! Moves that flip a callee in one caller only.
//!
//! Measuring a flip for all callers also shows what it did to each. So these moves need no search:
//! they are tried where such a share was good.

use std::collections::BTreeMap;

use ounce_formats::decisions::Line;
use ounce_formats::{Decider, Decision, Stage};
use rustc_hash::FxHashMap;

use super::forecast::{DRIFT_BYTES, expected_gain};
use super::short_paths::ShortPaths;
use crate::search::moves::{Edit, Move, MoveFactory};
use crate::search::outcome::Share;
use crate::search::survey::flip;
use crate::search::{Calls, FunctionPlace, Survey};

/// A caller that lost more than this is not tried again.
const MAX_LOSS: i64 = 24;

/// A move for one caller, with the gain that was last seen for it.
pub struct Exception {
    pub step: Move,
    pub gain: i64,
    /// Whether its functions are as they were then.
    pub is_current: bool,
}

#[derive(Default)]
pub struct Shares {
    latest: FxHashMap<(Calls, Option<Stage>), Share>,
    /// Each callee's linked bytes as a trial last showed them, or 0 if none linked it.
    callee_bytes: FxHashMap<FunctionPlace, i64>,
}

impl Shares {
    pub fn record(&mut self, shares: &[Share], callee_bytes: i64) {
        for share in shares {
            self.latest.insert((share.calls, share.stage), *share);
            self.callee_bytes.insert(share.calls.callee, callee_bytes);
        }
    }

    pub fn exceptions(&self, factory: &MoveFactory<'_, '_>, paths: &ShortPaths) -> Vec<Exception> {
        let mut exceptions = Vec::new();
        let mut revivals: BTreeMap<FunctionPlace, Vec<(Edit, i64)>> = BTreeMap::new();
        for (line, share) in self.open_lines(factory.survey) {
            let gain = if line.decision == share.direction { share.gain } else { -share.gain };
            let callee = share.calls.callee;
            let is_same = |old: &&Line| (&old.caller, old.stage) == (&line.caller, line.stage);
            let edit = match factory.exceptions(callee).find(is_same) {
                Some(old) if old.decision == line.decision => continue,
                Some(old) => Edit::Remove(old.clone()),
                None => Edit::Add(paths.shorten(line)),
            };
            if edit.direction() == Decision::Keep && !factory.survey.sizes.contains_key(&callee) {
                revivals.entry(callee).or_default().extend((gain > 0).then_some((edit, gain)));
            } else if gain >= -MAX_LOSS {
                let step = factory.make(vec![edit], expected_gain(gain as f64, DRIFT_BYTES));
                let is_current = step.context == share.context;
                exceptions.push(Exception { step, gain, is_current });
            }
        }
        // The callers that gain by a call must pay for the callee's body together.
        for (callee, wanted) in revivals {
            let (edits, gains): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
            let gain = gains.iter().sum::<i64>() - self.callee_bytes[&callee];
            if gain > 0 {
                let step = factory.make(edits, expected_gain(gain as f64, DRIFT_BYTES));
                exceptions.push(Exception { step, gain, is_current: false });
            }
        }
        exceptions
    }

    /// For each measured caller, the lines that would flip its calls. They are sorted.
    fn open_lines(&self, survey: &Survey<'_>) -> Vec<(Line, &Share)> {
        let mut open = BTreeMap::new();
        for (trace, places) in &survey.traces {
            let stage = trace.phase.stage();
            for site in &trace.sites {
                let calls =
                    Calls { callee: places[site.callee], caller: Some(places[site.caller]) };
                let is_free = !matches!(site.decider, Decider::Attribute | Decider::Guard(_));
                let Some(share) = self.latest.get(&(calls, stage)).filter(|_| is_free) else {
                    continue;
                };
                let caller = Some(trace.functions[site.caller].key.name.clone());
                let subject = Line { caller, ..flip(trace, site.callee, site.decision) };
                let (line, _) = open.entry(subject).or_insert_with_key(|it| (it.clone(), share));
                line.fingerprints.insert(trace.functions[site.callee].fingerprint);
            }
        }
        open.into_values().collect()
    }
}
