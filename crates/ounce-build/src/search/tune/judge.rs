//! Reads a trial: what each move gained, and whether the tuner may take it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::agenda::Reading;
use super::moves::Move;
use crate::image::{Crossing, Image};
use crate::search::{Place, Survey, attribute};
use crate::trial::Built;

/// The gain that stands for a move that must not be taken.
const FORBIDDEN: i64 = -1000;

pub fn read(base: &Survey<'_>, trial: &Built, batch: &[Move]) -> Vec<Reading> {
    let trial = Survey::new(trial);
    let callees: Vec<_> = batch.iter().map(|one| one.callees.clone()).collect();
    let (before, after) = (crossings_by_place(base), crossings_by_place(&trial));
    let reading = |(tried, mut changes): (&Move, Option<Vec<i64>>)| {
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
            tried.callees.iter().flat_map(|&one| Survey::reach(&[base, &trial], one)).collect();
        // Fewer are no better: code that a linker script placed has then left its section.
        let keeps_crossings = within(&before, &reach) == within(&after, &reach);
        let gain = changes.map(|changes| {
            let gain = -changes.iter().sum::<i64>();
            let is_allowed = keeps_crossings && changes.iter().all(|&bytes| bytes <= 0);
            if gain > 0 && !is_allowed { FORBIDDEN } else { gain }
        });
        let mut callers = base.callers(tried.callees[0]);
        Reading {
            gain,
            has_cascaded: callers.any(|one| base.inlined_into(one) != trial.inlined_into(one)),
        }
    };
    batch.iter().zip(attribute(base, &trial, &callees)).map(reading).collect()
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
