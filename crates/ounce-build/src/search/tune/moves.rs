//! The steps that the search can take from one set of decisions to the next.

use std::hash::{BuildHasher, Hash};

use ounce_formats::decisions::Line;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::search::{Place, Survey};
use crate::trial::Variant;

#[derive(Clone, Debug)]
pub enum Edit {
    Add(Line),
    Remove(Line),
}

/// A flip, the undoing of one, or a few that may pay only together.
#[derive(Clone, Debug)]
pub struct Move {
    pub edits: Vec<Edit>,
    pub callees: Vec<Place>,
    /// The functions that it changes.
    pub reach: FxHashSet<Place>,
    pub id: u64,
    /// A hash of those functions' sizes. A measurement holds for as long as it stays the same.
    pub context: u64,
    /// The bytes that measuring it is expected to win.
    pub worth: f64,
}

impl Move {
    /// `gain` is written on its first line.
    pub fn apply(&self, variant: &mut Variant, gain: Option<i64>) {
        let lines = &mut variant.decisions.lines;
        let mut saved_bytes = gain;
        for edit in &self.edits {
            match edit {
                Edit::Remove(line) => _ = lines.remove(line),
                Edit::Add(line) => {
                    _ = lines.insert(Line { saved_bytes: saved_bytes.take(), ..line.clone() })
                }
            }
        }
    }

    /// Whether one move's callee takes in the other's, so that their gains do not add up.
    pub fn is_nested_with(&self, other: &Self) -> bool {
        let reaches =
            |one: &Self, two: &Self| two.callees.iter().any(|callee| one.reach.contains(callee));
        reaches(self, other) || reaches(other, self)
    }
}

/// Makes the moves that start from one build.
pub struct Maker<'s, 'b> {
    pub survey: &'s Survey<'b>,
    /// Over all images.
    pub sizes: FxHashMap<Place, i64>,
}

impl<'s, 'b> Maker<'s, 'b> {
    pub fn new(survey: &'s Survey<'b>) -> Self {
        let mut sizes = FxHashMap::default();
        for (place, bytes) in
            survey.built.images.iter().flat_map(|image| survey.bytes_by_place(image))
        {
            *sizes.entry(place).or_default() += bytes;
        }
        Self { survey, sizes }
    }

    pub fn make(&self, edits: Vec<Edit>, worth: f64) -> Move {
        let lines = || {
            edits.iter().map(|edit| match edit {
                Edit::Add(line) => (true, line),
                Edit::Remove(line) => (false, line),
            })
        };
        let callees: Vec<_> = lines().map(|(_, line)| self.survey.place_of(&line.callee)).collect();
        let reach: FxHashSet<_> =
            callees.iter().flat_map(|&one| Survey::reach(&[self.survey], one)).collect();
        let names: Vec<_> =
            lines().map(|(adds, line)| (adds, &line.callee, line.stage, line.decision)).collect();
        let sizes = reach.iter().map(|place| stable_hash((place, self.sizes.get(place))));
        Move {
            id: stable_hash(names),
            context: sizes.fold(0, u64::wrapping_add),
            edits,
            callees,
            reach,
            worth,
        }
    }
}

pub fn stable_hash(value: impl Hash) -> u64 {
    xxh3_64(&FxBuildHasher.hash_one(value).to_le_bytes())
}
