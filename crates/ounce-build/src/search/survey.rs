//! What one build's traces and images say: who calls whom, what went where, and what can flip.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use ounce_formats::dataset::Flip;
use ounce_formats::trace::Choice;
use ounce_formats::{Fingerprint, FunctionKey, Phase, Target};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::image::{Image, LinkedFunction};
use crate::trial::Built;

/// A function, as far as both a trace and a symbol table can tell it from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(u64);

pub struct Candidate<'a> {
    pub flip: Flip,
    pub fingerprints: BTreeSet<Fingerprint>,
    /// For each module, its source and the first call on which its policy chose the other way.
    pub choices: Vec<(&'a str, &'a Choice)>,
}

type Edges = FxHashMap<Place, FxHashSet<Place>>;

pub struct Survey<'a> {
    pub built: &'a Built,
    /// Sorted by flip.
    pub candidates: Vec<Candidate<'a>>,
    /// LTO renames and merges files, and wasm records none.
    knows_files: bool,
    known: FxHashSet<Place>,
    callers: Edges,
    callees: Edges,
    inlined_into: Edges,
}

impl<'a> Survey<'a> {
    pub fn new(built: &'a Built) -> Self {
        let knows_files = built.inliner_traces().all(|trace| {
            trace.phase == Phase::NoLto && Target::of_triple(&trace.triple) != Target::Wasm32
        });
        let [callers, callees, inlined_into] = Default::default();
        let (candidates, known) = Default::default();
        let mut survey =
            Self { built, candidates, knows_files, known, callers, callees, inlined_into };
        let mut candidates: BTreeMap<Flip, Candidate<'a>> = BTreeMap::new();
        for trace in built.inliner_traces() {
            let places: Vec<_> =
                trace.functions.iter().map(|one| survey.place_of(&one.key)).collect();
            survey.known.extend(&places);
            let mut offered = FxHashSet::default();
            for site in &trace.sites {
                let (caller, callee) = (places[site.caller], places[site.callee]);
                survey.callers.entry(callee).or_default().insert(caller);
                survey.callees.entry(caller).or_default().insert(callee);
                if site.was_inlined {
                    survey.inlined_into.entry(callee).or_default().insert(caller);
                }
                let Some(choice) = &site.choice else { continue };
                if offered.insert((site.callee, site.decision)) {
                    let function = &trace.functions[site.callee];
                    let (stage, direction) = (trace.phase.stage(), site.decision.opposite());
                    let flip = Flip { callee: function.key.clone(), stage, direction };
                    let new = || Candidate {
                        flip: flip.clone(),
                        fingerprints: BTreeSet::new(),
                        choices: Vec::new(),
                    };
                    let candidate = candidates.entry(flip.clone()).or_insert_with(new);
                    candidate.fingerprints.insert(function.fingerprint);
                    candidate.choices.push((&trace.source, choice));
                }
            }
        }
        survey.candidates = candidates.into_values().collect();
        survey
    }

    pub fn place_of(&self, key: &FunctionKey) -> Place {
        let file = key.file.as_deref().filter(|_| self.knows_files);
        Place(FxBuildHasher.hash_one((&key.name, file.and_then(|file| file.rsplit('/').next()))))
    }

    /// `None` for code that the inliner never saw, such as a library's or the outliner's.
    pub fn place_of_linked(&self, function: &LinkedFunction) -> Option<Place> {
        // The linker also makes hidden symbols local, so a file is only a hint.
        let mut keys = function.symbols.iter().flat_map(|symbol| {
            [symbol.file.as_deref(), None].map(|file| FunctionKey::new(&symbol.name, file))
        });
        keys.find_map(|key| Some(self.place_of(&key)).filter(|place| self.known.contains(place)))
    }

    pub fn bytes_by_place(&self, image: &Image) -> FxHashMap<Place, i64> {
        let mut sizes = FxHashMap::default();
        for function in &image.functions {
            if let Some(place) = self.place_of_linked(function) {
                *sizes.entry(place).or_default() += function.bytes as i64;
            }
        }
        sizes
    }

    /// The callers that took in a copy of this function.
    pub fn inlined_into(&self, place: Place) -> Option<&FxHashSet<Place>> {
        self.inlined_into.get(&place)
    }

    pub fn callers(&self, place: Place) -> impl Iterator<Item = Place> {
        self.callers.get(&place).into_iter().flatten().copied()
    }

    pub fn callees(&self, place: Place) -> impl Iterator<Item = Place> {
        self.callees.get(&place).into_iter().flatten().copied()
    }

    /// The functions that a flip of `callee` changes in any of the builds.
    pub fn reach(surveys: &[&Survey<'_>], callee: Place) -> FxHashSet<Place> {
        Self::reach_avoiding(surveys, callee, &FxHashSet::default()).unwrap_or_default()
    }

    /// As [`Self::reach`], but `None` as soon as it meets one of `avoided`.
    pub fn reach_avoiding(
        surveys: &[&Survey<'_>],
        callee: Place,
        avoided: &FxHashSet<Place>,
    ) -> Option<FxHashSet<Place>> {
        let mut reach = FxHashSet::default();
        let mut pending: Vec<_> =
            surveys.iter().flat_map(|survey| survey.callers(callee)).collect();
        pending.push(callee);
        while let Some(place) = pending.pop() {
            if avoided.contains(&place) {
                return None;
            }
            if reach.insert(place) {
                pending.extend(
                    surveys.iter().filter_map(|survey| survey.inlined_into.get(&place)).flatten(),
                );
            }
        }
        Some(reach)
    }
}
