//! Which choices of passes a function may have.

use ounce_formats::features::FunctionCounts;
use ounce_formats::passes::{PassChoice, PassChoices};
use ounce_formats::{Guard, GuardSet};

use super::constraints::{Constraints, EXACT};
use super::growth::Limits;
use crate::analysis::Hazards;
use crate::analysis::needs::Processor;
use crate::functions::{Context, Snapshot};
use crate::ir::{Body, Cost, FunctionId, Header};

/// A function that is frozen under one of these keeps stock's passes too.
const KEEP_STOCK_PASSES: GuardSet = enumset::enum_set_union!(
    EXACT,
    super::required_constants::PROVEN,
    Guard::Coroutine,
    Guard::Hot
);

/// What the guards know of a function once the inliner is done with it.
#[derive(Clone, Default)]
pub struct GuardRecord {
    pub(super) constraints: Constraints,
    /// What inlining may have added to the frame.
    pub(super) frame_growth: u64,
    pub(super) counts: FunctionCounts,
    /// Compiled for speed, a short `memcmp` or its like is no call.
    pub(super) may_be_leaf: bool,
}

impl GuardRecord {
    /// Takes the function's calls as they are once inlining is over.
    pub fn update(&mut self, snapshot: &Snapshot, function: FunctionId) {
        // Only a function that is itself recursive now pays for growth many times.
        self.constraints.has_fixed_frame = snapshot.is_recursive(function);
        self.may_be_leaf =
            snapshot.callees(function).all(|callee| snapshot.header(callee).is_library);
    }
}

/// What the guards leave open for one function.
#[derive(Clone, Copy)]
pub struct AllowedChoices {
    /// Why no choice is allowed, if none is.
    pub binding: Option<Guard>,
    /// These forbid the choices that name them.
    holding: GuardSet,
    /// These allow the choices that name them only once a trial has shown the code.
    checking: GuardSet,
    limits: Limits,
    frame_growth: u64,
    lifted: GuardSet,
}

impl AllowedChoices {
    pub fn new(header: &Header, body: &Body, record: &GuardRecord, context: &Context) -> Self {
        let GuardRecord { constraints, frame_growth, ref counts, may_be_leaf } = *record;
        let hazards = Hazards::of(body);
        let blocking = context.guards([
            (Guard::Hot, header.is_hot),
            (Guard::SpecialCaller, header.has_special_prologue),
            (Guard::Attributes, header.has_unknown_attribute || hazards.has_unknown_intrinsic),
            (Guard::Setjmp, hazards.calls_setjmp),
            (Guard::FrameAccess, hazards.touches_frame),
            (Guard::KernelEntry, hazards.enters_kernel),
            (Guard::InlineAsm, hazards.has_memory_operand),
            (Guard::StartUp, constraints.entry.may_start_up && hazards.uses_floats),
        ]);
        let folding_guards = constraints.needs_inlining
            | constraints.gives_constants
            | constraints.frozen
            | constraints.must_fold;
        let holding = context.guards([
            (Guard::SiblingCall, constraints.entry.has_sibling_calls),
            (Guard::ColdSection, header.is_cold || context.info.has_profile),
            (Guard::ExtraSymbol, Processor::of(header, context.target).calls_to_multiply(body)),
            (Guard::FoldingCall, !folding_guards.is_empty()),
            (Guard::ConstantTime, !hazards.masks.applied.is_empty()),
            (Guard::Rounding, hazards.uses_floats),
            (Guard::DriverCode, constraints.is_driver),
            (Guard::Recursion, constraints.has_fixed_frame),
        ]);
        // Start-up code that stock leaves without a frame may run before there is a stack.
        let may_lack_frame =
            constraints.is_driver && body.tail_calls().count() == body.calls().count();
        let is_fixed = constraints.has_fixed_frame || may_lack_frame;
        let limits = Limits::new(context).fixed_if(is_fixed);
        let checking = context.guards([
            (
                Guard::StackGrowth,
                limits.is_near_limit(counts, frame_growth)
                    || (!header.is_minsize && may_be_leaf && limits.uses_red_zone(counts)),
            ),
            (Guard::ClosedForm, true),
        ]);
        Self {
            binding: (blocking | (constraints.frozen & KEEP_STOCK_PASSES)).iter().next(),
            holding,
            checking,
            limits,
            frame_growth,
            lifted: context.lifted,
        }
    }

    pub fn allowed(&self) -> PassChoices {
        let is_allowed = |choice: &PassChoice| {
            self.binding.is_none() && choice.guards().is_disjoint(self.holding)
        };
        PassChoices::all().iter().filter(is_allowed).collect()
    }

    /// Those of `choices` that a trial must confirm.
    pub fn needing_trial(&self, choices: PassChoices) -> PassChoices {
        choices.iter().filter(|choice| !choice.guards().is_disjoint(self.checking)).collect()
    }

    /// Why the code that a trial made may not take the place of stock's, if it may not.
    pub fn guard_against(&self, stock: &Cost, trial: &Cost) -> Option<Guard> {
        self.guards_against(stock, trial).iter().next()
    }

    /// The like, among the guards that ask for trials.
    pub fn checked_guard_against(&self, stock: &Cost, trial: &Cost) -> Option<Guard> {
        (self.guards_against(stock, trial) & (self.checking | Guard::StackGrowth)).iter().next()
    }

    fn guards_against(&self, stock: &Cost, trial: &Cost) -> GuardSet {
        let before_inlining = stock.frame_bytes.saturating_sub(self.frame_growth);
        let room = self.limits.allowance(before_inlining).saturating_sub(self.frame_growth);
        let drops_routine = !stock.undefined.is_subset(&trial.symbols);
        let checks = [
            (Guard::StackGrowth, trial.frame_bytes > stock.frame_bytes.saturating_add(room)),
            (Guard::ExtraSymbol, !trial.undefined.is_subset(&stock.symbols)),
            (Guard::ClosedForm, trial.loops > stock.loops && !drops_routine),
        ];
        checks.into_iter().filter_map(|(guard, holds)| holds.then_some(guard)).collect::<GuardSet>()
            - self.lifted
    }
}
