//! What the decision on one call means for the caller's frame.

use ounce_formats::Decision::{self, Inline, Keep};

use super::changes::Changes;
use super::growth::{FrameGrowth, Limits};
use super::site::Site;
use crate::analysis::Summary;
use crate::ir::{FunctionId, Module, ResultUse};

/// About the bytes that overruling LLVM saves at one call.
const KEPT_CALL_STAKE: i64 = 8;
const INLINED_CALL_STAKE: i64 = 25;
/// Where neither decision is known to be stock's, the limit itself is at stake.
const UNCERTAIN_STAKE: i64 = 1500;

/// What a kept call hides that stock could have folded.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hidden {
    #[default]
    Nothing,
    Value,
    Condition,
}

/// The stack bytes of one function that each kind of constant could do away with.
#[derive(Clone, Copy)]
pub struct Objects {
    indexed_bytes: u64,
    all_bytes: u64,
}

impl Objects {
    pub fn of(summary: &Summary) -> Self {
        Self { indexed_bytes: summary.indexed_bytes, all_bytes: summary.stack_bytes() }
    }

    pub fn kept_by(self, hidden: Hidden) -> u64 {
        match hidden {
            Hidden::Nothing => 0,
            Hidden::Value => self.indexed_bytes,
            Hidden::Condition => self.all_bytes,
        }
    }
}

#[derive(Clone)]
pub struct Step {
    pub callee: FunctionId,
    /// Where stock's decision is not known, the one that makes the most of ounce's growth.
    pub stock: Decision,
    pub ours: Decision,
    /// The estimate of what that adds to the frame. `None` if the code is stock's.
    pub growth: Option<FrameGrowth>,
    /// Stock inlines these into the callee, where ounce has kept the calls.
    pub kept: Vec<FunctionId>,
    /// The callee's, for each call.
    pub instructions: i64,
    pub objects: Objects,
    pub hides: Hidden,
    /// The code that is lost if the step is refused.
    pub stake_bytes: i64,
    /// LLVM advises `ours` and stock may have too, so only a trial can show that a refusal helps.
    pub needs_proof: bool,
}

impl Step {
    pub fn new<M: Module>(site: &Site<'_, M>, ours: Decision, changes: &Changes) -> Self {
        let (question, limits) = (site.question, Limits::new(&site.functions.context));
        let is_cheap = question.is_optional
            && !question.needs_last_call_bonus()
            && site.callee.summary.stack_bytes() == 0;
        let may_be_new =
            question.is_optional && question.default == Inline && changes.may_be_new(site);
        let may_be_lost =
            question.is_optional && question.default == Keep && changes.may_be_lost(site);
        // Inlining cheap code can only shrink a frame, unless it moves spills.
        let moves_spills = may_be_new && is_cheap && limits.is_crowded(&site.caller.summary.counts);
        let is_uncertain = moves_spills || (may_be_lost && ours == Keep);
        let stock = match question.default {
            _ if is_uncertain => ours.opposite(),
            _ if may_be_new && !is_cheap => Keep,
            default => default,
        };
        let growth = match (stock, ours) {
            (Keep, Keep) => None,
            (Keep, Inline) => Some(FrameGrowth::of_inlining(site, limits)),
            (Inline, Keep) => Some(FrameGrowth::of_kept_call(site, limits)),
            (Inline, Inline) => {
                let callees = changes.frame_growth(site.callee);
                (callees.inlined_bytes() > 0 && !is_cheap)
                    .then(|| callees.inherited_at(site, limits))
            }
        };
        let callee_bytes = site.callee.summary.bytes;
        let stake_bytes = match ours {
            _ if is_uncertain => UNCERTAIN_STAKE,
            Keep => KEPT_CALL_STAKE,
            // One call that stays keeps the whole callee.
            Inline if !site.is_last_use && site.callee.header.is_discardable() => {
                callee_bytes.max(INLINED_CALL_STAKE)
            }
            Inline => INLINED_CALL_STAKE + callee_bytes / 8,
        };
        let hides = match site.call.result {
            _ if (stock, ours) != (Inline, Keep) || !site.has_constant_argument() => {
                Hidden::Nothing
            }
            ResultUse::Tested => Hidden::Condition,
            _ => Hidden::Value,
        };
        Self {
            callee: question.callee,
            stock: if may_be_lost { Inline } else { stock },
            ours,
            growth,
            kept: changes.kept_callees(site.callee),
            instructions: site.callee.instructions(),
            objects: Objects::of(&site.callee.summary),
            hides,
            stake_bytes,
            needs_proof: is_uncertain && ours == question.default,
        }
    }

    /// Takes in another call to the same callee, with the same decision.
    pub fn merge(&mut self, other: &Self) {
        self.instructions += other.instructions;
        self.stake_bytes += other.stake_bytes;
        self.hides = self.hides.max(other.hides);
        self.growth.iter_mut().zip(&other.growth).for_each(|(own, more)| own.add(more));
    }
}
