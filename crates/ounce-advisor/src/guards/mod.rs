//! The rules that bind every policy and every decisions file. A guard never invents an answer:
//! where one applies, LLVM's advice stands.

mod constants;
mod folding_calls;
mod growth;
mod reliance;
mod snapshot;

pub use growth::{Growth, Limits};
use ounce_formats::{Decision, Guard};
pub use reliance::{Reliance, Standing};
pub use snapshot::Snapshot;

use crate::functions::Function;
use crate::ir::{Call, FunctionId};

/// One call, for which a policy might overrule LLVM.
pub struct Overrule<'a> {
    pub caller: &'a Function,
    pub callee: &'a Function,
    pub call: &'a Call,
    pub callee_id: FunctionId,
    /// Whether the callee vanishes with this call, so that its body moves and is not copied.
    pub is_last_use: bool,
}

impl Overrule<'_> {
    /// The first guard that forbids `decision`. Legality is checked apart, because it is dear.
    pub fn guard(&self, decision: Decision, limits: Limits) -> Option<Guard> {
        let (caller, callee) = (self.caller, self.callee);
        let either_way = (caller.standing.frozen)
            .or(callee
                .standing
                .frozen
                .filter(|&guard| decision == Decision::Keep || pins_calls(guard)))
            .or((caller.header.instrumentation != callee.header.instrumentation)
                .then_some(Guard::Sanitizer))
            .or(callee.summary.touches_frame.then_some(Guard::FrameAccess));
        either_way.or_else(|| match decision {
            Decision::Keep => {
                let Standing { relies, feeds, .. } = callee.standing;
                relies.or(feeds).or_else(|| growth::guard_keeping(self, limits))
            }
            Decision::Inline if callee.summary.has_asm => Some(Guard::InlineAsm),
            Decision::Inline if callee.is_recursive && !self.is_last_use => Some(Guard::Recursion),
            Decision::Inline => growth::guard_inlining(self, limits),
        })
    }
}

/// Whether calls that LLVM keeps must stay too. Code that relies on inlining is only helped by
/// more of it.
fn pins_calls(guard: Guard) -> bool {
    matches!(guard, Guard::Section | Guard::SpecialCaller | Guard::Sanitizer)
}
