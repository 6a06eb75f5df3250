//! Reads a trial: what each move gained, and whether the tuner may take it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::agenda::Reading;
use super::exceptions::Share;
use super::moves::{Move, context};
use crate::image::{Crossing, Image};
use crate::search::{Calls, Place, Sizes, Survey, attribute};
use crate::trial::Built;

/// The gain that stands for a move that must not be taken.
const FORBIDDEN: i64 = -1000;

pub fn read(base: &Survey<'_>, trial: &Built, batch: &[Move]) -> Vec<Reading> {
    let trial = Survey::new(trial);
    let sizes = [base, &trial].map(Survey::total_bytes_by_place);
    // The last call to a callee, or the first, changes what LLVM advises for the others.
    let widened = |&calls: &Calls| {
        let [was_linked, is_linked] = sizes.each_ref().map(|all| all.contains_key(&calls.callee));
        if was_linked == is_linked { calls } else { Calls::all(calls.callee) }
    };
    let flips: Vec<Vec<_>> =
        batch.iter().map(|one| one.calls.iter().map(widened).collect()).collect();
    let (before, after) = (crossings_by_place(base), crossings_by_place(&trial));
    let reading = |((tried, calls), mut changes): ((&Move, &Vec<Calls>), Option<Vec<i64>>)| {
        if batch.len() == 1 {
            // Alone, it also answers for code that no trace names, such as the outliner's.
            let images = base.built.images.iter().zip(&trial.built.images);
            changes = Some(
                images
                    .map(|(old, new)| new.function_bytes() as i64 - old.function_bytes() as i64)
                    .collect(),
            );
        }
        let reach: FxHashSet<_> =
            calls.iter().flat_map(|&one| Survey::reach(&[base, &trial], one)).collect();
        // Fewer are no better: code that a linker script placed has then left its section.
        let keeps_crossings = within(&before, &reach) == within(&after, &reach);
        let gain = changes.map(|changes| {
            let gain = -changes.iter().sum::<i64>();
            let is_allowed = keeps_crossings && changes.iter().all(|&bytes| bytes <= 0);
            if gain > 0 && !is_allowed { FORBIDDEN } else { gain }
        });
        let callee = tried.calls[0].callee;
        let mut callers = base.callers(callee);
        Reading {
            gain,
            has_cascaded: callers.any(|one| base.inlined_into(one) != trial.inlined_into(one)),
            shares: if gain.is_some() { shares(tried, [base, &trial], &sizes) } else { Vec::new() },
            callee_bytes: sizes.iter().find_map(|all| all.get(&callee).copied()).unwrap_or(0),
        }
    };
    batch.iter().zip(&flips).zip(attribute(base, &trial, &flips)).map(reading).collect()
}

/// What a single flip did to each caller. A callee with one caller has no use for that.
fn shares(tried: &Move, both: [&Survey<'_>; 2], sizes: &[Sizes; 2]) -> Vec<Share> {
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
            sizes.each_ref().map(|all| reach.iter().filter_map(|it| all.get(it)).sum::<i64>());
        let context = context(&Survey::reach(&both[..1], calls), &sizes[0]);
        let (stage, direction) = (edit.line().stage, edit.direction());
        Share { calls, stage, direction, gain: before - after, context }
    };
    callers.into_iter().map(share).collect()
}

/// Each call between sections, with its image.
type Crossings<'a> = Vec<(Place, (usize, &'a Crossing))>;

fn crossings_by_place<'a>(survey: &Survey<'a>) -> Crossings<'a> {
    let mut all = Vec::new();
    for (index, image) in survey.built.images.iter().enumerate() {
        for function in image.functions.iter().filter(|one| !one.crossings.is_empty()) {
            let Some(place) = survey.place_of_linked(function) else { continue };
            all.extend(function.crossings.iter().map(|crossing| (place, (index, crossing))));
        }
    }
    all
}

fn within<'a>(all: &Crossings<'a>, places: &FxHashSet<Place>) -> Vec<(usize, &'a Crossing)> {
    let mut found: Vec<_> =
        all.iter().filter(|(place, _)| places.contains(place)).map(|&(_, call)| call).collect();
    found.sort();
    found
}

/// The kinds of call between sections that `new` has more of than `old`.
pub fn added_crossings<'a>(old: &Image, new: &'a Image) -> Vec<&'a Crossing> {
    fn counts(image: &Image) -> BTreeMap<&Crossing, usize> {
        let mut counts = BTreeMap::new();
        for crossing in image.functions.iter().flat_map(|function| &function.crossings) {
            *counts.entry(crossing).or_default() += 1;
        }
        counts
    }
    let old = counts(old);
    let added = counts(new).into_iter().filter(|(crossing, count)| Some(count) > old.get(crossing));
    added.map(|(crossing, _)| crossing).collect()
}

/// Whether no binary is larger than in `limit`, or has more calls between sections.
pub fn is_within(limit: &[Image], built: &Built) -> bool {
    let mut pairs = limit.iter().zip(&built.images);
    pairs.all(|(old, new)| new.bytes <= old.bytes && added_crossings(old, new).is_empty())
}

/// What the search lowers. The functions' bytes show gains that padding still hides in the total.
pub fn weight(built: &Built) -> u64 {
    built.images.iter().map(|image| image.bytes + image.function_bytes()).sum()
}
