//! The steps that the search can take from one set of decisions to the next.

use std::hash::{BuildHasher, Hash};

use ounce_formats::decisions::{AnyLine, Line, PassLine};
use ounce_formats::passes::{Moment, PassChoice};
use ounce_formats::{Decision, FunctionKey};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::{Calls, FunctionPlace, Sizes, Survey};
use crate::trial::Variant;

/// One change to the lines about calls.
#[derive(Clone, Debug)]
pub enum Edit {
    Add(Line),
    Remove(Line),
}

impl Edit {
    pub fn line(&self) -> &Line {
        let (Self::Add(line) | Self::Remove(line)) = self;
        line
    }

    /// The decision that the line's calls then get.
    pub fn direction(&self) -> Decision {
        match self {
            Self::Add(line) => line.decision,
            Self::Remove(line) => line.decision.opposite(),
        }
    }
}

/// One choice turned on or off in a function's line, which the file may not have yet.
#[derive(Clone, Debug)]
pub struct PassEdit {
    pub line: PassLine,
    pub choice: PassChoice,
}

/// A flip, the undoing of one, a few that may pay only together, or a change of passes.
#[derive(Clone, Debug, Default)]
pub struct Move {
    pub edits: Vec<Edit>,
    pub passes: Option<PassEdit>,
    /// The lines for single callers that an edit for all callers does away with.
    outdated: Vec<Line>,
    /// The calls whose inlining it can change. With none, it acts only after inlining.
    pub calls: Vec<Calls>,
    /// The functions that it changes.
    pub reach: FxHashSet<FunctionPlace>,
    /// How many of them the images hold.
    pub linked_reach: usize,
    /// Whether it affects a module that is compiled before the last step of the build.
    pub recompiles: bool,
    pub id: u64,
    /// A hash of those functions' sizes. A measurement holds for as long as it stays the same.
    pub context: u64,
    /// The bytes that measuring it is expected to win.
    pub worth: f64,
}

impl Move {
    /// `gain` is written on its first line.
    pub fn apply(&self, variant: &mut Variant, gain: Option<i64>) {
        if let Some(PassEdit { line, choice }) = &self.passes {
            let mut choices = choice.toggled_in(line.choices);
            choices.extend(choice.entry().companion.filter(|_| choices.contains(*choice)));
            let saved_bytes = gain.map(|gain| gain + line.saved_bytes.unwrap_or(0));
            let new = PassLine { choices, saved_bytes, ..line.clone() };
            variant.decisions.passes.remove(line);
            variant.decisions.passes.insert(new);
        }
        let lines = &mut variant.decisions.lines;
        self.outdated.iter().for_each(|line| _ = lines.remove(line));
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

    pub fn callees(&self) -> impl Iterator<Item = FunctionPlace> {
        self.calls.iter().map(|calls| calls.callee)
    }

    /// Whether their gains cannot add up: one changes the other's callee, or both flip the same calls
    /// or choose the same function's passes.
    pub fn is_nested_with(&self, other: &Self) -> bool {
        let reaches = |one: &Self, two: &Self| two.callees().any(|it| one.reach.contains(&it));
        let overlaps = self.calls.iter().any(|calls| other.calls.contains(calls));
        let shares_line =
            self.passes.as_ref().zip(other.passes.as_ref()).is_some_and(|(a, b)| a.line == b.line);
        overlaps || shares_line || reaches(self, other) || reaches(other, self)
    }
}

/// Makes the moves that start from one build.
pub struct MoveFactory<'s, 'b> {
    pub survey: &'s Survey<'b>,
    pub variant: &'s Variant,
    /// The tuned lines for single callers, by callee.
    exceptions: FxHashMap<FunctionPlace, Vec<&'s Line>>,
}

impl<'s, 'b> MoveFactory<'s, 'b> {
    pub fn new(survey: &'s Survey<'b>, variant: &'s Variant) -> Self {
        let mut exceptions: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for line in &variant.decisions.lines {
            if line.caller.is_some() && AnyLine::Calls(line).is_tuned() {
                exceptions.entry(survey.place_of(&line.callee)).or_default().push(line);
            }
        }
        Self { survey, variant, exceptions }
    }

    pub fn exceptions(&self, callee: FunctionPlace) -> impl Iterator<Item = &'s Line> {
        self.exceptions.get(&callee).into_iter().flatten().copied()
    }

    pub fn make(&self, edits: Vec<Edit>, worth: f64) -> Move {
        let sizes = &self.survey.sizes;
        let lines = || edits.iter().map(Edit::line);
        let calls: Vec<_> = lines().flat_map(|line| self.survey.calls_of(line)).collect();
        let mut reach: FxHashSet<_> =
            calls.iter().flat_map(|&one| Survey::reach(&[self.survey], one)).collect();
        // One call that is kept brings a callee back that was inlined away.
        reach.extend(calls.iter().map(|one| one.callee).filter(|it| !sizes.contains_key(it)));
        let outdated = lines().filter(|line| line.caller.is_none()).flat_map(|line| {
            let exceptions = self.exceptions(self.survey.place_of(&line.callee));
            exceptions.filter(|exception| exception.stage == line.stage).cloned()
        });
        let names = edits.iter().map(|edit| {
            let Line { callee, caller, stage, .. } = edit.line();
            (callee, caller, stage, edit.direction())
        });
        Move {
            id: stable_hash(names.collect::<Vec<_>>()),
            context: context(&reach, sizes),
            linked_reach: reach.iter().filter(|place| sizes.contains_key(place)).count(),
            recompiles: lines().any(|line| self.survey.recompiles(line)),
            outdated: outdated.collect(),
            edits,
            passes: None,
            calls,
            reach,
            worth,
        }
    }

    /// `function` is the line's, with its whole path.
    pub fn make_passes(&self, function: &FunctionKey, edit: PassEdit, worth: f64) -> Move {
        let (Survey { sizes, .. }, place) = (self.survey, self.survey.place_of(function));
        let is_early = edit.choice.entry().moment == Moment::BeforeInlining;
        // What is simplified before inlining is then copied into the callers.
        let calls = is_early.then_some(Calls { callee: place, caller: Some(place) });
        let reach = calls
            .map_or_else(|| FxHashSet::from_iter([place]), |it| Survey::reach(&[self.survey], it));
        let PassLine { fingerprints, choices, .. } = &edit.line;
        Move {
            id: stable_hash((function, fingerprints, edit.choice, choices.contains(edit.choice))),
            context: context(&reach, sizes),
            linked_reach: reach.iter().filter(|place| sizes.contains_key(place)).count(),
            recompiles: self.survey.recompiles_for_passes(place, is_early),
            passes: Some(edit),
            calls: Vec::from_iter(calls),
            reach,
            worth,
            ..Move::default()
        }
    }
}

/// See [`Move::context`].
pub fn context(places: &FxHashSet<FunctionPlace>, sizes: &Sizes) -> u64 {
    let each = places.iter().filter_map(|place| Some(stable_hash((place, sizes.get(place)?))));
    each.fold(0, u64::wrapping_add)
}

pub fn stable_hash(value: impl Hash) -> u64 {
    xxh3_64(&FxBuildHasher.hash_one(value).to_le_bytes())
}
