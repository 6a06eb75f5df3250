//! What one build's traces and images say: who calls whom, what went where, and what can flip.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use ounce_formats::decisions::Line;
use ounce_formats::function_sizes::Function;
use ounce_formats::trace::{Choice, InlinerTrace, TracedPasses};
use ounce_formats::{Decision, FunctionKey, Phase, Stage, Target};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::linked::LinkedBinary;
use crate::trial::Built;

/// A function, as far as both a trace and a symbol table can tell it from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionPlace(u64);

/// The calls that a flip decides: all of a callee's, or those in one caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Calls {
    pub callee: FunctionPlace,
    pub caller: Option<FunctionPlace>,
}

impl Calls {
    pub fn all(callee: FunctionPlace) -> Self {
        Self { callee, caller: None }
    }
}

pub struct PossibleFlip<'a> {
    /// The line of a decisions file that makes the flip.
    pub line: Line,
    /// For each module, its source and the first call on which its policy chose the other way.
    pub choices: Vec<(&'a str, &'a Choice)>,
}

/// The line that flips the calls to one of a trace's functions. It has no fingerprint yet.
pub fn flip(trace: &InlinerTrace, callee: usize, from: Decision) -> Line {
    let (callee, stage) = (trace.functions[callee].key.clone(), trace.phase.stage());
    let (caller, fingerprints, saved_bytes) = Default::default();
    Line { callee, caller, stage, fingerprints, decision: from.opposite(), saved_bytes }
}

pub type Sizes = FxHashMap<FunctionPlace, i64>;

type Edges = FxHashMap<FunctionPlace, FxHashSet<FunctionPlace>>;

#[derive(Default)]
pub struct Survey<'a> {
    pub binaries: &'a [LinkedBinary],
    /// With the places of their functions.
    pub traces: Vec<(&'a InlinerTrace, Vec<FunctionPlace>)>,
    /// The functions that reached code generation.
    pub emitted: Vec<&'a TracedPasses>,
    /// A hash of the code with which each did.
    pub bodies: FxHashMap<FunctionPlace, u32>,
    /// Over all images.
    pub sizes: Sizes,
    /// Sorted by flip.
    pub candidates: Vec<PossibleFlip<'a>>,
    /// LTO renames and merges files, and wasm records none.
    knows_files: bool,
    names: FxHashMap<&'a str, FxHashSet<FunctionPlace>>,
    known: FxHashSet<FunctionPlace>,
    /// What is decided in compiles that a trial repeats only if it must, and at which stage.
    compiled: FxHashSet<(FunctionPlace, Option<Stage>)>,
    /// The functions that those compiles simplify, and whether they also emit them.
    simplified: FxHashMap<FunctionPlace, bool>,
    callers: Edges,
    callees: Edges,
    inlined_into: Edges,
}

impl<'a> Survey<'a> {
    pub fn new(built: &'a Built) -> Self {
        let knows_files = built.inliner_traces().all(|trace| {
            trace.phase == Phase::NoLto && Target::of_triple(&trace.triple) != Target::Wasm32
        });
        let mut survey = Self { binaries: &built.binaries, knows_files, ..Self::default() };
        let mut candidates: BTreeMap<Line, PossibleFlip<'a>> = BTreeMap::new();
        for trace in built.inliner_traces() {
            let places: Vec<_> =
                trace.functions.iter().map(|it| survey.place_of(&it.key)).collect();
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
                    let line = flip(trace, site.callee, choice.decision);
                    let new =
                        |line: &Line| PossibleFlip { line: line.clone(), choices: Vec::new() };
                    let candidate = candidates.entry(line).or_insert_with_key(new);
                    candidate.line.fingerprints.insert(function.fingerprint);
                    candidate.choices.push((&trace.source, choice));
                }
            }
            survey.traces.push((trace, places));
        }
        survey.emitted = built.pass_traces().collect();
        for TracedPasses { function, final_fingerprint, .. } in survey.emitted.clone() {
            let place = survey.place_of(&function.key);
            survey.known.insert(place);
            survey.names.entry(&function.key.name).or_default().insert(place);
            let hash = survey.bodies.entry(place).or_default();
            *hash = hash.wrapping_add(final_fingerprint.0);
        }
        for (place, bytes) in Vec::from_iter(built.binaries.iter().flat_map(|it| survey.linked(it)))
        {
            *survey.sizes.entry(place).or_default() += bytes;
        }
        for unit in built.units.iter().filter(|unit| !unit.is_always_built) {
            for InlinerTrace { functions, sites, phase, .. } in &unit.traces.inliner {
                let places: Vec<_> = functions.iter().map(|it| survey.place_of(&it.key)).collect();
                survey.compiled.extend(sites.iter().map(|it| (places[it.callee], phase.stage())));
                places.iter().for_each(|&place| _ = survey.simplified.entry(place).or_default());
            }
            for traced in &unit.traces.passes {
                survey.simplified.insert(survey.place_of(&traced.function.key), true);
            }
        }
        survey.candidates = candidates.into_values().collect();
        survey
    }

    pub fn place_of(&self, key: &FunctionKey) -> FunctionPlace {
        let file = key.file.as_deref().filter(|_| self.knows_files);
        FunctionPlace(
            FxBuildHasher.hash_one((&key.name, file.and_then(|file| file.rsplit('/').next()))),
        )
    }

    /// Whether a change to the line repeats a compile, and not only the last step of the build.
    pub fn recompiles(&self, line: &Line) -> bool {
        self.compiled.contains(&(self.place_of(&line.callee), line.stage))
    }

    pub fn recompiles_for_passes(&self, function: FunctionPlace, is_early: bool) -> bool {
        self.simplified.get(&function).is_some_and(|&is_emitted| is_emitted || is_early)
    }

    pub fn places_named(&self, name: &str) -> impl Iterator<Item = FunctionPlace> {
        self.names.get(name).into_iter().flatten().copied()
    }

    /// Several callers can share the name that a line gives.
    pub fn calls_of(&self, line: &Line) -> Vec<Calls> {
        let callee = self.place_of(&line.callee);
        let Some(name) = &line.caller else { return vec![Calls::all(callee)] };
        let calls_it =
            |one: &FunctionPlace| self.callers.get(&callee).is_some_and(|all| all.contains(one));
        let callers = self.places_named(name).filter(calls_it);
        callers.map(|caller| Calls { callee, caller: Some(caller) }).collect()
    }

    /// `None` for code that the inliner never saw, such as a library's or the outliner's.
    pub fn place_of_linked(&self, function: &Function) -> Option<FunctionPlace> {
        // The linker also makes hidden symbols local, so a file is only a hint.
        let mut keys = function.symbols.iter().flat_map(|symbol| {
            [symbol.file.as_deref(), None].map(|file| FunctionKey::new(&symbol.name, file))
        });
        keys.find_map(|key| Some(self.place_of(&key)).filter(|place| self.known.contains(place)))
    }

    /// The place and the bytes of each function of an image.
    pub fn linked(&self, image: &LinkedBinary) -> impl Iterator<Item = (FunctionPlace, i64)> {
        image.functions.iter().filter_map(|it| Some((self.place_of_linked(it)?, it.bytes as i64)))
    }

    /// The callers that took in a copy of this function.
    pub fn inlined_into(&self, place: FunctionPlace) -> Option<&FxHashSet<FunctionPlace>> {
        self.inlined_into.get(&place)
    }

    pub fn callers(&self, place: FunctionPlace) -> impl Iterator<Item = FunctionPlace> {
        self.callers.get(&place).into_iter().flatten().copied()
    }

    pub fn callees(&self, place: FunctionPlace) -> impl Iterator<Item = FunctionPlace> {
        self.callees.get(&place).into_iter().flatten().copied()
    }

    /// The functions that a flip of `calls` changes in any of the builds.
    pub fn reach(
        surveys: &[&Survey<'_>],
        Calls { callee, caller }: Calls,
    ) -> FxHashSet<FunctionPlace> {
        let mut reach = FxHashSet::default();
        let callers = surveys.iter().flat_map(|survey| survey.callers(callee));
        let mut pending = caller.map_or_else(|| callers.chain([callee]).collect(), |one| vec![one]);
        while let Some(place) = pending.pop() {
            if reach.insert(place) {
                pending.extend(
                    surveys.iter().filter_map(|survey| survey.inlined_into.get(&place)).flatten(),
                );
            }
        }
        reach
    }
}
