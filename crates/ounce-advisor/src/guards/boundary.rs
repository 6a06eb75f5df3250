//! Keeps the calls that hide something from the optimiser, which the program may count on.

use ounce_formats::Guard;

use super::Site;
use crate::analysis::folding::parameter_bit;
use crate::ir::{Module, ResultUse};

/// `is_near_masks` says whether the caller, or a function that it calls, applies a mask.
pub fn guard_inlining<M: Module>(site: &Site<'_, M>, is_near_masks: bool) -> Option<Guard> {
    let callee = &site.callee.summary.hazards;
    let constants = site.call.arguments.iter().enumerate().filter(|(_, it)| it.is_constant());
    let constants = constants.fold(0, |all, (index, _)| all | parameter_bit(index));
    // With one side constant, an `and` only picks bits.
    let applies_mask = callee.maskings.iter().any(|&parameters| parameters & constants == 0);
    let gives_mask = site.call.result == ResultUse::Other
        && (callee.returns_mask || (callee.returns_flag && is_near_masks));
    if callee.reads_thread_local {
        Some(Guard::ThreadLocal)
    } else {
        (applies_mask || gives_mask || callee.stores_mask).then_some(Guard::ConstantTime)
    }
}
