//! Plans which `always_inline` functions become ordinary ones, for the policy to weigh.
//!
//! Callers that must keep the inlining are given forced clones of their callees, so that one such
//! caller does not hold a function back from all the others.

use ounce_formats::features::TypeClass;
use ounce_formats::{Fingerprint, Guard, GuardSet, Phase};

use crate::Configuration;
use crate::analysis::Hazards;
use crate::functions::{Context, Snapshot};
use crate::guards::{Constraints, ModuleConstraints};
use crate::ir::{Detail, FunctionId, Header, Intrinsic, Linkage, Module, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Guard(Guard),
    DecisionsFile,
    NotMinsize,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Guard(guard) => write!(f, "the guard {}", guard.explained()),
            Self::DecisionsFile => f.write_str("the decisions file"),
            Self::NotMinsize => f.write_str("a caller that is not minsize"),
        }
    }
}

/// A caller whose calls to one forced function stay forced.
#[derive(Clone, Copy, Debug)]
pub struct PinnedCall {
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub reason: Reason,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub released: Vec<FunctionId>,
    pub kept: Vec<(FunctionId, Reason)>,
    /// These calls go to a clone of the callee.
    pub pinned: Vec<PinnedCall>,
    /// Functions that need a clone. Clones call each other in place of these.
    pub cloned: Vec<FunctionId>,
}

pub fn plan(module: &impl Module, configuration: &Configuration) -> Plan {
    let matters = |all: &[Header]| {
        all.iter().any(is_forced) && all.iter().any(|one| one.is_definition && one.is_minsize)
    };
    let Some(snapshot) = Snapshot::take(module, matters) else { return Plan::default() };
    // No guard asks for the phase, which this early pass is not told.
    let mut context = Context::new(module.info(), &snapshot.headers, Phase::NoLto, configuration);
    context.is_weighing = true;
    // Nearly every large forced function copies memory behind some branch that may fold.
    context.has_memory_routines =
        context.has_operating_system() && !snapshot.headers.iter().any(|one| one.is_freestanding);
    let constraints = ModuleConstraints::new(module, &snapshot, &context);
    Planner::new(&snapshot, &context, constraints, configuration).plan()
}

fn is_forced(header: &Header) -> bool {
    header.is_definition && header.is_always_inline && !header.is_noinline
}

struct Planner<'a> {
    snapshot: &'a Snapshot,
    constraints: Vec<Constraints>,
    hazards: Vec<Hazards>,
    context: &'a Context,
    /// Named by a `forced` line.
    is_listed: Vec<bool>,
    /// Named by a `stock` line.
    is_stock: Vec<bool>,
}

impl<'a> Planner<'a> {
    fn new(
        snapshot: &'a Snapshot,
        context: &'a Context,
        constraints: ModuleConstraints,
        configuration: &Configuration,
    ) -> Self {
        let source = &context.info.source;
        let listed = |header: &Header| {
            let Some(decisions) = &configuration.decisions else { return (false, false) };
            let origin =
                header.origin.clone().unwrap_or_else(|| Origin::of(header, source, Fingerprint(0)));
            let (name, source) = (&origin.key.name, &origin.source);
            (decisions.is_forced(name, source), decisions.is_stock(name, source))
        };
        let (is_listed, is_stock) = snapshot.headers.iter().map(listed).unzip();
        let ModuleConstraints { all: constraints, hazards, .. } = constraints;
        Self { snapshot, constraints, hazards, context, is_listed, is_stock }
    }

    fn is_forced(&self, function: FunctionId) -> bool {
        is_forced(self.snapshot.header(function))
    }

    fn forced_callees(&self, caller: FunctionId) -> impl Iterator<Item = FunctionId> {
        self.snapshot.callees(caller).filter(|&callee| self.is_forced(callee))
    }

    /// Marks the forced functions that pass `holds`, and the forced wrappers around them.
    fn with_wrappers(&self, holds: impl Fn(FunctionId) -> bool) -> Vec<bool> {
        let starts = self.snapshot.ids().filter(|&id| self.is_forced(id) && holds(id));
        let wrappers = |id: FunctionId| {
            self.snapshot.callers(id).iter().copied().filter(|&w| self.is_forced(w))
        };
        self.snapshot.reach(starts, wrappers)
    }

    fn plan(&self) -> Plan {
        let snapshot = self.snapshot;
        let instructions = |id| snapshot.body(id).into_iter().flat_map(|body| &body.instructions);
        let uses_frame = self.with_wrappers(|id| self.hazards[id.index()].touches_frame);
        let enters_kernel = self.with_wrappers(|id| self.hazards[id.index()].enters_kernel);
        let is_unknown = self.with_wrappers(|id| {
            self.hazards[id.index()].has_unknown_intrinsic
                || snapshot.header(id).has_unknown_attribute
        });
        let ties = |id: FunctionId| {
            self.context.guards([
                (Guard::FrameAccess, uses_frame[id.index()]),
                (Guard::KernelEntry, enters_kernel[id.index()]),
                (Guard::Attributes, is_unknown[id.index()]),
            ])
        };
        // Other code is merely slower when it is built without its caller's features.
        let needs_features = self.with_wrappers(|id| {
            snapshot.header(id).has_vector_signature
                || instructions(id).any(|one| match &one.detail {
                    Detail::Asm(asm) => asm.statements() > 0,
                    Detail::Intrinsic(Intrinsic::MultiplyAdd) => true,
                    _ => one.class == TypeClass::Vector,
                })
        });
        let call_reason = |caller: FunctionId, callee: FunctionId| {
            let features = |id| snapshot.header(id).target_features;
            let differs = needs_features[callee.index()] && features(caller) != features(callee);
            self.caller_reason(caller).or(differs.then_some(Reason::Guard(Guard::TargetFeatures)))
        };
        let emitted = snapshot.ids().filter(|&id| {
            let header = snapshot.header(id);
            !is_forced(header) || !header.is_discardable() || header.is_address_taken
        });
        let is_offered = snapshot.reach(emitted, |caller| {
            self.forced_callees(caller).filter(move |&callee| call_reason(caller, callee).is_none())
        });

        let mut plan = Plan::default();
        for id in snapshot.ids().filter(|&id| self.is_forced(id)) {
            let callers = snapshot.callers(id);
            let not_offered = || {
                let pinned = callers.iter().find_map(|&caller| call_reason(caller, id));
                let frozen = first(self.constraints[id.index()].frozen);
                pinned.or(frozen).unwrap_or(Reason::NotMinsize)
            };
            match self.callee_reason(id, ties(id)) {
                Some(reason) => plan.kept.push((id, reason)),
                None if is_offered[id.index()] => plan.released.push(id),
                None => plan.kept.push((id, not_offered())),
            }
        }
        let leads_to_released = self.with_wrappers(|id| plan.released.binary_search(&id).is_ok());
        for callee in snapshot.ids().filter(|id| leads_to_released[id.index()]) {
            for &caller in snapshot.callers(callee) {
                let pinned = call_reason(caller, callee);
                plan.pinned.extend(pinned.map(|reason| PinnedCall { caller, callee, reason }));
            }
        }
        let has_clone = snapshot.reach(plan.pinned.iter().map(|call| call.callee), |id| {
            self.forced_callees(id).filter(|callee| leads_to_released[callee.index()])
        });
        plan.cloned = snapshot.ids().filter(|id| has_clone[id.index()]).collect();
        plan
    }

    /// Why all the forced calls of `caller` stay forced, if they do.
    fn caller_reason(&self, caller: FunctionId) -> Option<Reason> {
        let Constraints { gives_constants, frozen, entry, is_driver, .. } =
            self.constraints[caller.index()];
        // A float that crosses a new call is saved on entry.
        let starts_up = entry.may_start_up && self.hazards[caller.index()].uses_floats;
        let frozen = frozen
            | self.context.guards([(Guard::StartUp, starts_up), (Guard::DriverCode, is_driver)]);
        let header = self.snapshot.header(caller);
        if self.is_listed[caller.index()] || self.is_stock[caller.index()] {
            Some(Reason::DecisionsFile)
        } else if is_forced(header) && header.section.is_none() {
            // Its pinned callers get a clone, so only its own duties count.
            first(gives_constants)
        } else {
            first(frozen).or((!header.is_minsize).then_some(Reason::NotMinsize))
        }
    }

    /// Why a function stays forced for all its callers, if it does.
    fn callee_reason(&self, callee: FunctionId, ties: GuardSet) -> Option<Reason> {
        let Constraints { needs_inlining, gives_constants, frozen, .. } =
            self.constraints[callee.index()];
        let header = self.snapshot.header(callee);
        let checks = self.context.guards([
            (Guard::NoDefinition, header.linkage == Linkage::AvailableExternally),
            (Guard::LimitedCalls, self.context.has_limited_calls()),
            (Guard::Hot, header.is_hot),
            (Guard::Section, header.section.is_some()),
            (Guard::SpecialCaller, header.has_special_prologue),
            (Guard::Coroutine, header.is_coroutine),
        ]);
        // A call through its address cannot be sent to a clone.
        let frozen = if header.is_address_taken { frozen } else { GuardSet::empty() };
        let is_listed = self.is_listed[callee.index()];
        is_listed
            .then_some(Reason::DecisionsFile)
            .or(first(needs_inlining | gives_constants | ties | checks | frozen))
    }
}

fn first(guards: GuardSet) -> Option<Reason> {
    guards.iter().next().map(Reason::Guard)
}
