//! Reads a trial: what each of its moves did.

use ounce_formats::{Decision, Stage};
use rustc_hash::FxHashSet;

use super::attribution::{Footprint, attribute};
use super::moves::{Move, context};
use super::{Calls, Survey};
use crate::linked::LinkedBinary;
use crate::trial::Built;

/// The gain that stands for a move that must not be taken.
const FORBIDDEN: i64 = -1000;

/// What a trial showed of one move.
#[derive(Clone, Default)]
pub struct Outcome {
    /// Over all images. `None` where its effect cannot be told from another's.
    pub gain: Option<i64>,
    /// Whether it grew a binary, or caused a violation.
    pub is_forbidden: bool,
    pub breaks_build: bool,
    /// Whether it also changed where its callers are inlined.
    pub has_cascaded: bool,
    /// For a single flip, its gain by caller.
    pub shares: Vec<Share>,
    /// In whichever build has the callee.
    pub callee_bytes: i64,
}

impl Outcome {
    pub fn allowed_gain(&self) -> Option<i64> {
        self.gain.map(|gain| if gain > 0 && self.is_forbidden { FORBIDDEN } else { gain })
    }
}

/// What a flip did to one caller, and to whatever that is inlined into.
#[derive(Clone, Copy)]
pub struct Share {
    pub calls: Calls,
    pub stage: Option<Stage>,
    pub direction: Decision,
    pub gain: i64,
    /// See [`Move::context`].
    pub context: u64,
}

pub fn read(
    base: &Survey<'_>,
    trial: &Built,
    offenders: &[String],
    batch: &[Move],
) -> Vec<Outcome> {
    let trial = Survey::new(trial);
    let offenders: FxHashSet<_> =
        offenders.iter().flat_map(|name| trial.places_named(name)).collect();
    let sizes = [&base.sizes, &trial.sizes];
    // The last call to a callee, or the first, changes what LLVM advises for the others.
    let widened = |&calls: &Calls| {
        let [was_linked, is_linked] = sizes.map(|all| all.contains_key(&calls.callee));
        if was_linked == is_linked { calls } else { Calls::all(calls.callee) }
    };
    let footprint = |Move { calls, reach, .. }: &Move| {
        let reached = calls.iter().flat_map(|one| Survey::reach(&[base, &trial], widened(one)));
        let is_local = calls.is_empty();
        Footprint { places: if is_local { reach.clone() } else { reached.collect() }, is_local }
    };
    let footprints: Vec<_> = batch.iter().map(footprint).collect();
    let outcome = |((tried, footprint), mut changes): ((&Move, &Footprint), Option<Vec<i64>>)| {
        if batch.len() == 1 {
            // Alone, it is also charged with code that no trace names, such as a library's.
            let bytes = |image: &LinkedBinary| image.function_bytes() as i64;
            let binaries = base.binaries.iter().zip(trial.binaries);
            changes = Some(binaries.map(|(old, new)| bytes(new) - bytes(old)).collect());
        }
        let reach = &footprint.places;
        let gain = changes.as_ref().map(|changes| -changes.iter().sum::<i64>());
        let callee = tried.callees().next();
        let mut callers = callee.into_iter().flat_map(|callee| base.callers(callee));
        Outcome {
            gain,
            is_forbidden: !offenders.is_disjoint(reach)
                || changes.iter().flatten().any(|&bytes| bytes > 0),
            breaks_build: false,
            has_cascaded: callers.any(|one| base.inlined_into(one) != trial.inlined_into(one)),
            shares: if gain.is_some() { shares(tried, [base, &trial]) } else { Vec::new() },
            callee_bytes: sizes.iter().find_map(|all| all.get(&callee?).copied()).unwrap_or(0),
        }
    };
    batch.iter().zip(&footprints).zip(attribute(base, &trial, &footprints)).map(outcome).collect()
}

/// What a single flip did to each caller. A callee with one caller has no use for that.
fn shares(tried: &Move, both: [&Survey<'_>; 2]) -> Vec<Share> {
    let ([edit], &[Calls { callee, caller }]) = (&tried.edits[..], &tried.calls[..]) else {
        return Vec::new();
    };
    let mut callers: Vec<_> = both[0].callers(callee).filter(|&one| one != callee).collect();
    if callers.len() < 2 {
        return Vec::new();
    }
    callers.retain(|&one| caller.is_none_or(|only| only == one));
    let share = |caller| {
        let calls = Calls { callee, caller: Some(caller) };
        let reach = Survey::reach(&both, calls);
        let [before, after] =
            both.map(|one| reach.iter().filter_map(|it| one.sizes.get(it)).sum::<i64>());
        let context = context(&Survey::reach(&both[..1], calls), &both[0].sizes);
        let (stage, direction) = (edit.line().stage, edit.direction());
        Share { calls, stage, direction, gain: before - after, context }
    };
    callers.into_iter().map(share).collect()
}
