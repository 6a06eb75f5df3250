//! Which choices of passes a function may have.

use ounce_formats::Guard;
use ounce_formats::passes::{Moment, PassChoice, PassChoices};

use super::{Growth, Limits, Standing};
use crate::analysis::Hazards;
use crate::analysis::needs::Processor;
use crate::functions::Context;
use crate::ir::{Body, Cost, Header};

/// What the guards know of a function once the inliner is done with it.
#[derive(Clone, Default)]
pub struct GuardRecord {
    pub(super) standing: Standing,
    pub(super) growth: Growth,
}

/// What the guards leave open for one function.
#[derive(Clone, Copy)]
pub struct Clearance {
    pub allowed: PassChoices,
    /// Why no choice is allowed, if none is.
    pub objection: Option<Guard>,
    limits: Limits,
    /// What inlining may already have added to the frame.
    frame_growth: u64,
}

impl Clearance {
    pub fn new(
        header: &Header,
        body: &Body,
        GuardRecord { standing, growth }: &GuardRecord,
        context: &Context,
        stack_growth: u64,
    ) -> Self {
        let limits = Limits::new(stack_growth, context.target);
        let hazards = Hazards::of(body);
        let objection = (standing.handed_back)
            .or(header.is_hot.then_some(Guard::Hot))
            .or(header.has_special_prologue.then_some(Guard::SpecialCaller))
            .or(hazards.touches_frame.then_some(Guard::FrameAccess))
            .or(hazards.enters_kernel.then_some(Guard::KernelEntry))
            .or((standing.entry.may_start_up && hazards.uses_floats).then_some(Guard::StartUp));
        let is_allowed = |choice: &PassChoice| match choice {
            _ if objection.is_some() => false,
            // It copies a shared return into the blocks whose calls can then be jumps.
            PassChoice::SkipCodegenPrepare => !standing.entry.has_sibling_calls,
            // Both turn products into sums, or closed forms.
            PassChoice::SkipLsr | PassChoice::SkipIndvars
                if Processor::of(header, context.target).calls_to_multiply(body) =>
            {
                false
            }
            // These passes fold what the code may count on, and decide what becomes of a mask.
            _ if choice.entry().moment == Moment::BeforeInlining => {
                standing.relies.or(standing.feeds).or(standing.frozen).is_none()
                    && !standing.must_fold
                    && hazards.maskings.is_empty()
            }
            _ => true,
        };
        let allowed = PassChoice::ALL.iter().copied().filter(is_allowed).collect();
        Self { allowed, objection, limits, frame_growth: growth.stack_bytes() }
    }

    /// Whether the code that a trial made may take the place of stock's.
    pub fn admits(&self, stock: &Cost, trial: &Cost) -> bool {
        let before_inlining = stock.frame_bytes.saturating_sub(self.frame_growth);
        let room = self.limits.allowance(before_inlining).saturating_sub(self.frame_growth);
        trial.frame_bytes <= stock.frame_bytes.saturating_add(room)
            && trial.undefined.is_subset(&stock.symbols)
    }
}
