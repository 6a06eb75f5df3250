//! Moves that join a few flips, each of which lost alone.

use std::collections::BTreeMap;

use ounce_formats::Decision;
use ounce_formats::decisions::Line;
use rustc_hash::FxHashMap;

use super::forecast::{DRIFT_BYTES, expected_gain};
use crate::search::FunctionPlace;
use crate::search::history::MoveHistory;
use crate::search::moves::{Edit, Move, MoveFactory};

/// Two flips that lose more than this apart are not tried together.
const MAX_PAIR_LOSS: i64 = 60;
/// Of the flips in one caller, only this many that lost least are joined.
const MAX_SIBLINGS: usize = 6;

/// A move as it was measured on the current build.
pub struct LosingMove<'a> {
    pub step: &'a Move,
    pub gain: i64,
    /// Whether it also changed where its callers are inlined.
    pub has_cascaded: bool,
}

impl<'a> LosingMove<'a> {
    pub fn of(step: &'a Move, history: &MoveHistory) -> Option<Self> {
        let outcome = &history.current(step)?.outcome;
        let gain = outcome.allowed_gain().filter(|&gain| gain <= 0)?;
        Some(Self { step, gain, has_cascaded: outcome.has_cascaded })
    }
}

fn join(factory: &MoveFactory<'_, '_>, parts: &[&LosingMove<'_>]) -> Option<Move> {
    let gain: i64 = parts.iter().map(|part| part.gain).sum();
    (gain >= -MAX_PAIR_LOSS).then(|| {
        let edits = parts.iter().flat_map(|part| part.step.edits.clone()).collect();
        factory.make(edits, expected_gain(gain as f64, 2.0 * DRIFT_BYTES) / 4.0)
    })
}

/// Each losing move with a flip of one of its callers, and, where it changed how its callers are inlined,
/// with those held as they are. `flips` are the moves for all callers, measured or not.
pub fn with_callers(
    factory: &MoveFactory<'_, '_>,
    flips: &[&Move],
    losers: &[LosingMove<'_>],
) -> Vec<Move> {
    let lost: FxHashMap<_, _> = losers.iter().map(|loser| (loser.step.id, loser)).collect();
    let mut by_callee: FxHashMap<FunctionPlace, Vec<&Move>> = FxHashMap::default();
    flips.iter().for_each(|one| by_callee.entry(one.calls[0].callee).or_default().push(one));
    let mut compounds = Vec::new();
    for loser in flips.iter().filter_map(|one| lost.get(&one.id)) {
        let callee = loser.step.calls[0].callee;
        let mut callers: Vec<_> =
            factory.survey.callers(callee).filter(|&it| it != callee).collect();
        callers.sort();
        let mut held = loser.step.edits.clone();
        for moves in callers.iter().filter_map(|caller| by_callee.get(caller)) {
            let others = moves.iter().filter_map(|other| lost.get(&other.id));
            compounds.extend(others.filter_map(|other| join(factory, &[loser, other])));
            // With one flip only, all the caller's calls go the same way.
            if let [only] = moves[..]
                && let [Edit::Add(line)] = &only.edits[..]
            {
                held.push(Edit::Add(Line { decision: line.decision.opposite(), ..line.clone() }));
            }
        }
        if loser.has_cascaded && held.len() > 1 {
            compounds.push(factory.make(held, loser.step.worth / 2.0));
        }
    }
    compounds
}

/// The losing moves that change one caller, in pairs, and those that inline, all at once. A frame, a
/// saved register or an object on the stack may go only with the last of several calls.
pub fn with_siblings(factory: &MoveFactory<'_, '_>, losers: &[LosingMove<'_>]) -> Vec<Move> {
    let mut by_caller: BTreeMap<FunctionPlace, Vec<&LosingMove<'_>>> = BTreeMap::new();
    for loser in losers {
        let calls = loser.step.calls[0];
        let mut callers = factory.survey.callers(calls.callee);
        let only = calls.caller.or_else(|| callers.next().filter(|_| callers.next().is_none()));
        if let Some(caller) = only {
            by_caller.entry(caller).or_default().push(loser);
        }
    }
    let mut compounds = Vec::new();
    for mut siblings in by_caller.into_values() {
        siblings.sort_by_key(|one| (-one.gain, one.step.id));
        let mut callees = Vec::new();
        siblings.retain(|one| {
            let callee = one.step.calls[0].callee;
            let is_new = callees.len() < MAX_SIBLINGS && !callees.contains(&callee);
            callees.extend(is_new.then_some(callee));
            is_new
        });
        siblings.sort_by_key(|one| one.step.id);
        for (index, first) in siblings.iter().enumerate() {
            compounds
                .extend(siblings[..index].iter().filter_map(|two| join(factory, &[two, first])));
        }
        siblings.retain(|one| one.step.edits[0].direction() == Decision::Inline);
        if siblings.len() > 2 {
            compounds.extend(join(factory, &siblings));
        }
    }
    compounds
}
