//! Which optional passes each function gets. Each is resolved, guarded and recorded.

mod after_inlining;
mod before_inlining;
mod candidate;
mod confirm;
mod measure;
mod prebuilt_std;
mod search;
#[cfg(test)]
mod tests;

pub use after_inlining::choose_after_inlining;
pub use before_inlining::choose_before_inlining;
use candidate::Candidate;
use ounce_formats::passes::{PassChoices, attribute_choices};
use ounce_formats::settings::Passes;
use ounce_formats::{Decider, Phase, Stage};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Configuration;
use crate::guards::GuardRecord;
use crate::inline::InlinerState;
use crate::ir::{FunctionId, Module, Origin};

/// The passes of one function.
#[derive(Clone)]
pub struct Chosen {
    pub function: FunctionId,
    pub symbol: String,
    pub choices: PassChoices,
    pub decider: Decider,
}

/// What the inliner knows of one function.
#[derive(Default)]
struct History {
    origin: Option<Origin>,
    guards: GuardRecord,
    had_switch: bool,
    before_inlining: Option<Chosen>,
}

/// What the inliner hands on to the choice of passes.
pub struct Histories {
    pub phase: Phase,
    /// For an LTO link. See [`Module::notes`].
    pub notes: Vec<String>,
    /// By symbol, since the passes in between replace functions but keep their names.
    functions: FxHashMap<String, History>,
}

impl Histories {
    /// For a module in which the inliner found no `minsize` code.
    pub fn empty(phase: Phase) -> Self {
        Self { phase, notes: Vec::new(), functions: FxHashMap::default() }
    }

    /// It does not read the module, which may be gone.
    pub fn new<M: Module>(known: InlinerState<'_, M>, before_inlining: Vec<Chosen>) -> Self {
        let mut histories = Self::empty(known.functions.context.phase);
        for (_, function) in known.functions.iter().filter(|(_, one)| one.header.is_definition) {
            let (origin, guards) = (function.origin.clone(), known.guards.record_of(function));
            let history = History {
                origin,
                guards,
                had_switch: function.summary.hazards.has_switch,
                before_inlining: None,
            };
            histories.functions.insert(function.header.symbol.clone(), history);
        }
        for chosen in before_inlining {
            let history = histories.functions.entry(chosen.symbol.clone()).or_default();
            history.before_inlining = Some(chosen);
        }
        if histories.phase.stage() == Some(Stage::Compile) {
            histories.notes = known.guards.notes(known.functions);
        }
        histories
    }

    /// Ends the part of a compile that is for an LTO link. Returns the choices of each symbol that
    /// are attributes, which no longer hold.
    pub fn leave_link_stage(&mut self) -> Vec<(String, PassChoices)> {
        self.phase = Phase::NoLto;
        let all = self.functions.values_mut().filter_map(|it| it.before_inlining.as_mut());
        let withdraw = |chosen: &mut Chosen| {
            let attributes = chosen.choices.intersection(attribute_choices());
            chosen.choices = chosen.choices.difference(attributes);
            (!attributes.is_empty()).then(|| (chosen.symbol.clone(), attributes))
        };
        all.filter_map(withdraw).collect()
    }
}

/// The choices that the decisions file or the settings fix. `None` leaves them to the model, or to
/// measurement.
fn given_choices(
    symbol: &str,
    origin: Option<&Origin>,
    configuration: &Configuration,
) -> Option<(PassChoices, Decider)> {
    let stock = PassChoices::empty();
    if let (Some(decisions), Some(Origin { key, source, fingerprint })) =
        (&configuration.decisions, origin)
    {
        let line = decisions.pass_line(key, source, *fingerprint);
        if decisions.is_stock(&key.name, source) {
            return Some((stock, Decider::StockLine));
        } else if let Some(line) = line.filter(|_| configuration.resolved.obeys_pass_lines) {
            return Some((line.choices, Decider::DecisionsFile));
        }
    }
    match configuration.resolved.passes {
        Passes::Predict | Passes::Measure => None,
        Passes::Stock => Some((stock, Decider::StockPasses)),
        Passes::Random { seed } => {
            let bits = xxh3_64_with_seed(symbol.as_bytes(), seed);
            Some((PassChoices::from_u64_truncated(bits), Decider::FixedPolicy))
        }
    }
}

impl Candidate {
    /// Takes as much of what is wanted as the guards allow.
    fn take(&mut self, (wanted, decider): (PassChoices, Decider)) {
        self.choices = wanted.intersection(self.open);
        self.decider = self.allowance.binding.map_or(decider, Decider::Guard);
    }

    fn chosen(&self) -> Chosen {
        Chosen {
            function: self.function,
            symbol: self.symbol.clone(),
            choices: self.choices,
            decider: self.decider,
        }
    }
}
