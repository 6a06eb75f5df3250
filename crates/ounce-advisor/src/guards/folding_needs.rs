//! Finds the symbols that a module needs only until stock's inlining has folded them away.
//!
//! Nothing in the IR says that a symbol may not exist, or is large. It shows only as a
//! need that the module would lose if some values became constants.

use ounce_formats::features::Opcode;
use ounce_formats::{Guard, Language};
use rustc_hash::FxHashSet;

use super::constants::{Constants, KnownConstants};
use super::function_needs::Needs;
use super::real_needs::{Doubts, RealNeeds};
use crate::analysis::needs::{Need, Processor};
use crate::functions::{Context, Snapshot};
use crate::ir::{Body, FunctionId, Header, Operand};

/// A value that must become a constant, in its function.
type Demand = (FunctionId, Operand, Guard);

pub struct Findings {
    pub demands: Vec<Demand>,
    /// What the module needs however its calls are inlined, and whatever becomes of their results.
    pub sure_needs: FxHashSet<Need>,
    /// Stock may inline these, and they compute with a routine that the module may not need.
    pub computing: Vec<FunctionId>,
    /// Real code shows that these need no symbol that stock's code lacks, and nothing that they can
    /// inline is in doubt.
    pub harmless: Vec<FunctionId>,
    /// While weighing: these compute with a routine that stock's code may lack, since a forced
    /// callee absorbs the operation, as a comparison does a conversion.
    pub feeding: Vec<FunctionId>,
}

pub fn analyse(
    snapshot: &Snapshot,
    context: &Context,
    constants: &Constants<'_>,
    real_needs: &RealNeeds<'_>,
) -> Findings {
    // Following values through memory costs precision, which C++ and Rust could not bear where
    // they have their libraries.
    let sees_stack = !context.has_operating_system() || context.language == Language::C;
    let needs = ModuleNeeds::new(snapshot, context, constants, &constants.under_stock(sees_stack));
    let is_missing = needs.may_be_missing();
    let lasting_needs = needs.sure_among(|id| !constants.stock_may_inline(id));
    let is_new = |routine| !lasting_needs.contains(&routine);
    let mut computing = needs.computing(|id| constants.stock_may_inline(id), is_new);
    let calls_forced = |id| snapshot.callees(id).any(|it| snapshot.header(it).is_always_inline);
    let may_feed = |id| context.is_weighing && !constants.stock_may_inline(id) && calls_forced(id);
    let mut feeding = needs.computing(may_feed, |_| true);
    let is_in_doubt =
        |id: &FunctionId| needs.may_lose(*id, &is_missing) || computing.binary_search(id).is_ok();
    let is_tried = |id: &FunctionId| is_in_doubt(id) || feeding.binary_search(id).is_ok();
    let functions: Vec<_> = snapshot.ids().filter(is_tried).collect();
    let ModuleNeeds { is_needed, sure, .. } = &needs;
    let safe = real_needs.find_safe(&Doubts { functions: &functions, is_needed, sure_needs: sure });
    let in_doubt = snapshot.ids().filter(|id| is_in_doubt(id) && !safe.contains(id));
    let reaches_doubt = snapshot.reach(in_doubt, |id| snapshot.callers(id).iter().copied());
    computing.retain(|id| !safe.contains(id));
    feeding.retain(|id| !safe.contains(id));
    let harmless = safe.iter().copied().filter(|id| !reaches_doubt[id.index()]).collect();
    let mut demands = needs.demands(&is_missing, &safe);

    // A function without parameters is the usual way to fail a link on purpose, so it is
    // followed further, at a cost in precision that other declarations could not bear.
    let is_link_error = |id| {
        let header = snapshot.header(id);
        needs.is_extern(id) && header.parameters == 0 && !header.is_library && !header.is_standard()
    };
    if snapshot.ids().any(is_link_error) {
        let needs = ModuleNeeds::new(snapshot, context, constants, &constants.at_best());
        let is_missing =
            |need| as_function(&need).is_some_and(is_link_error) && !needs.sure.contains(&need);
        demands.extend(needs.demands(&is_missing, &safe));
    }
    Findings { demands, sure_needs: lasting_needs, computing, harmless, feeding }
}

/// The vectors are indexed by [`FunctionId`].
struct ModuleNeeds<'a> {
    snapshot: &'a Snapshot,
    context: &'a Context,
    all: Vec<Needs>,
    /// Whether the module needs the function however its calls are inlined.
    is_needed: Vec<bool>,
    /// What those functions are sure to need.
    sure: FxHashSet<Need>,
}

impl<'a> ModuleNeeds<'a> {
    fn new(
        snapshot: &'a Snapshot,
        context: &'a Context,
        constants: &Constants<'_>,
        known: &KnownConstants<'_>,
    ) -> Self {
        let all: Vec<_> =
            snapshot.ids().map(|id| Needs::of(id, snapshot, context, constants, known)).collect();
        let roots = snapshot.ids().filter(|&id| is_emitted(snapshot.header(id)));
        let is_needed =
            snapshot.reach(roots, |id| all[id.index()].sure.iter().filter_map(as_function));
        let needs = Self { snapshot, context, all, is_needed, sure: FxHashSet::default() };
        Self { sure: needs.sure_among(|_| true), ..needs }
    }

    fn sure_among(&self, holds: impl Fn(FunctionId) -> bool) -> FxHashSet<Need> {
        let needed = self.snapshot.ids().filter(|&id| self.is_needed[id.index()] && holds(id));
        let all = needed.flat_map(|id| &self.all[id.index()].sure).copied();
        all.filter(|need| !matches!(need, Need::Routine(routine) if routine.has_constant)).collect()
    }

    fn is_extern(&self, id: FunctionId) -> bool {
        let header = self.snapshot.header(id);
        !header.is_definition && !self.context.is_rust_function(header)
    }

    /// The test of whether stock's link may lack a need.
    fn may_be_missing(&self) -> impl Fn(Need) -> bool {
        let Self { snapshot, context, .. } = *self;
        // Hosted C++ links its whole run-time library if it needs any of it, and its containers use
        // that behind nearly every branch.
        let uses_runtime = |id| self.is_extern(id) && snapshot.header(id).is_runtime();
        let has_runtime = context.has_operating_system()
            && match context.language {
                Language::Rust => true,
                Language::Cpp => self.sure.iter().filter_map(as_function).any(uses_runtime),
                Language::C | Language::Other => false,
            };
        let is_runtime = |header: &Header| header.is_runtime() || header.is_library;
        move |need| {
            let is_external = match need {
                Need::Function(id) => {
                    self.is_extern(id) && !(has_runtime && is_runtime(snapshot.header(id)))
                }
                Need::Variable(it) => it.is_declaration && !(has_runtime && it.is_mangled),
                Need::Routine(routine) => {
                    let fills_or_copies = routine.opcode == Opcode::MemoryIntrinsic;
                    !(has_runtime || context.has_memory_routines && fills_or_copies)
                }
            };
            is_external && !self.sure.contains(&need)
        }
    }

    /// Whether folding could take a missing need out of the module, with this function or from it.
    fn may_lose(&self, id: FunctionId, is_missing: impl Fn(Need) -> bool) -> bool {
        let needs = &self.all[id.index()];
        let is_fixed =
            self.is_needed[id.index()] && needs.conditions.is_empty() && needs.computed.is_empty();
        !is_fixed && needs.iter().any(is_missing)
    }

    /// The functions that pass `holds`, and compute with a routine that passes `counts`.
    fn computing(
        &self,
        holds: impl Fn(FunctionId) -> bool,
        counts: impl Fn(Need) -> bool,
    ) -> Vec<FunctionId> {
        let computes = |&(id, body): &(FunctionId, &Body)| {
            let processor = Processor::of(self.snapshot.header(id), self.context.target);
            let mut routines =
                body.instructions.iter().filter_map(|it| processor.routine(body, it));
            !processor.is_large
                && holds(id)
                && routines
                    .any(|one| one.opcode != Opcode::MemoryIntrinsic && counts(Need::Routine(one)))
        };
        self.snapshot.definitions().filter(computes).map(|(id, _)| id).collect()
    }

    /// What must fold for the missing needs to go, but for those of the `safe` functions.
    fn demands(
        &self,
        is_missing: &impl Fn(Need) -> bool,
        safe: &FxHashSet<FunctionId>,
    ) -> Vec<Demand> {
        let Self { snapshot, is_needed, .. } = self;
        let is_unneeded = |&id: &FunctionId| {
            !is_needed[id.index()] && self.may_lose(id, is_missing) && !safe.contains(&id)
        };
        let must_vanish = snapshot.reach(snapshot.ids().filter(is_unneeded), |id| {
            snapshot.callers(id).iter().copied().filter(|caller| !is_needed[caller.index()])
        });
        let mut demands = Vec::new();
        for (function, needs) in snapshot.ids().zip(&self.all) {
            let is_missing = |need| is_missing(need) && !safe.contains(&function);
            let must_go = |need: &&Need| {
                is_missing(**need) || as_function(need).is_some_and(|id| must_vanish[id.index()])
            };
            if let Some(need) = needs.behind_branches.iter().find(must_go) {
                let guard = as_function(need).map_or(Guard::ExtraSymbol, |_| Guard::FoldingCall);
                demands.extend(needs.conditions.iter().map(|&value| (function, value, guard)));
            }
            let computed = needs.computed.iter().filter(|(need, _)| is_missing(*need));
            demands.extend(computed.map(|&(_, value)| (function, value, Guard::ExtraSymbol)));
        }
        demands
    }
}

fn as_function(need: &Need) -> Option<FunctionId> {
    match *need {
        Need::Function(id) => Some(id),
        _ => None,
    }
}

fn is_emitted(header: &Header) -> bool {
    header.is_definition && (header.is_address_taken || !header.is_discardable())
}
