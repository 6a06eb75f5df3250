//! What one build's traces and images say: who calls whom, what went where, and what can flip.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use ounce_formats::dataset::Flip;
use ounce_formats::decisions::Line;
use ounce_formats::trace::{Choice, InlinerTrace};
use ounce_formats::{Fingerprint, FunctionKey, Phase, Target};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::image::{Image, LinkedFunction};
use crate::trial::Built;

/// A function, as far as both a trace and a symbol table can tell it from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(u64);

/// The calls that a flip decides: all of a callee's, or those in one caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Calls {
    pub callee: Place,
    pub caller: Option<Place>,
}

impl Calls {
    pub fn all(callee: Place) -> Self {
        Self { callee, caller: None }
    }
}

pub struct Candidate<'a> {
    pub flip: Flip,
    pub fingerprints: BTreeSet<Fingerprint>,
    /// For each module, its source and the first call on which its policy chose the other way.
    pub choices: Vec<(&'a str, &'a Choice)>,
}

pub type Sizes = FxHashMap<Place, i64>;

type Edges = FxHashMap<Place, FxHashSet<Place>>;

pub struct Survey<'a> {
    pub built: &'a Built,
    /// Sorted by flip.
    pub candidates: Vec<Candidate<'a>>,
    /// LTO renames and merges files, and wasm records none.
    knows_files: bool,
    names: FxHashMap<&'a str, FxHashSet<Place>>,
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
        let (candidates, names, known) = Default::default();
        let mut survey =
            Self { built, candidates, knows_files, names, known, callers, callees, inlined_into };
        let mut candidates: BTreeMap<Flip, Candidate<'a>> = BTreeMap::new();
        for trace in built.inliner_traces() {
            let places = survey.places_in(trace);
            survey.known.extend(&places);
            for (function, &place) in trace.functions.iter().zip(&places) {
                survey.names.entry(&function.key.name).or_default().insert(place);
            }
            let mut offered = FxHashSet::default();
            for site in &trace.sites {
                let (caller, callee) = (places[site.caller], places[site.callee]);
                survey.callers.entry(callee).or_default().insert(caller);
                survey.callees.entry(caller).or_default().insert(callee);
                if site.was_inlined {
                    survey.inlined_into.entry(callee).or_default().insert(caller);
                }
                let Some(choice) = &site.choice else { continue };
                if offered.insert((site.callee, choice.decision)) {
                    let function = &trace.functions[site.callee];
                    let (stage, direction) = (trace.phase.stage(), choice.decision.opposite());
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

    /// Each trace, with the places of its functions.
    pub fn traces(&self) -> impl Iterator<Item = (&'a InlinerTrace, Vec<Place>)> {
        self.built.inliner_traces().map(|trace| (trace, self.places_in(trace)))
    }

    fn places_in(&self, trace: &InlinerTrace) -> Vec<Place> {
        trace.functions.iter().map(|one| self.place_of(&one.key)).collect()
    }

    pub fn calls_to(&self, callee: &FunctionKey) -> Calls {
        Calls::all(self.place_of(callee))
    }

    /// Several callers can share the name that a line gives.
    pub fn calls_of(&self, line: &Line) -> Vec<Calls> {
        let callee = self.place_of(&line.callee);
        let Some(name) = &line.caller else { return vec![Calls::all(callee)] };
        let named = self.names.get(name.as_str()).into_iter().flatten();
        let calls_it =
            |one: &&Place| self.callers.get(&callee).is_some_and(|all| all.contains(one));
        named.filter(calls_it).map(|&caller| Calls { callee, caller: Some(caller) }).collect()
    }

    /// `None` for code that the inliner never saw, such as a library's or the outliner's.
    pub fn place_of_linked(&self, function: &LinkedFunction) -> Option<Place> {
        // The linker also makes hidden symbols local, so a file is only a hint.
        let mut keys = function.symbols.iter().flat_map(|symbol| {
            [symbol.file.as_deref(), None].map(|file| FunctionKey::new(&symbol.name, file))
        });
        keys.find_map(|key| Some(self.place_of(&key)).filter(|place| self.known.contains(place)))
    }

    pub fn bytes_by_place(&self, image: &Image) -> Sizes {
        let mut sizes = FxHashMap::default();
        for function in &image.functions {
            if let Some(place) = self.place_of_linked(function) {
                *sizes.entry(place).or_default() += function.bytes as i64;
            }
        }
        sizes
    }

    /// Over all images.
    pub fn total_bytes_by_place(&self) -> Sizes {
        let mut sizes = Sizes::default();
        for (place, bytes) in self.built.images.iter().flat_map(|image| self.bytes_by_place(image))
        {
            *sizes.entry(place).or_default() += bytes;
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

    /// The functions that a flip of `calls` changes in any of the builds.
    pub fn reach(surveys: &[&Survey<'_>], calls: Calls) -> FxHashSet<Place> {
        Self::reach_avoiding(surveys, calls, &FxHashSet::default()).unwrap_or_default()
    }

    /// As [`Self::reach`], but `None` as soon as it meets one of `avoided`.
    pub fn reach_avoiding(
        surveys: &[&Survey<'_>],
        Calls { callee, caller }: Calls,
        avoided: &FxHashSet<Place>,
    ) -> Option<FxHashSet<Place>> {
        let mut reach = FxHashSet::default();
        let callers = surveys.iter().flat_map(|survey| survey.callers(callee));
        let mut pending = caller.map_or_else(|| callers.chain([callee]).collect(), |one| vec![one]);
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
