//! The guards that need no trial. Each function takes the caller's constraints and the callee's.

use ounce_formats::{Decision, Guard, GuardSet, Stage};

use super::constraints::{Constraints, EXACT};
use super::entry;
use super::site::Site;
use crate::analysis::Summary;
use crate::analysis::folding::parameter_bit;
use crate::ir::{Argument, Linkage, Module, ResultUse};

/// With more bytes of local variables, a link's own passes lay out a frame unlike a trial's.
const MAX_EXACT_STACK_BYTES: u64 = 256;

/// Against the opposite of LLVM's advice.
pub fn against_overruling<M: Module>(
    site: &Site<'_, M>,
    constraints: [Constraints; 2],
) -> GuardSet {
    let decision = site.question.default.opposite();
    let is_fixed = constraints[0].has_fixed_frame && !can_try_fixed_frame(site, decision);
    against(site, decision, constraints)
        | site.functions.context.guards([(Guard::StackGrowth, is_fixed)])
}

/// Whether a trial can show to the byte that `decision` leaves a recursive frame as stock has it.
fn can_try_fixed_frame<M: Module>(site: &Site<'_, M>, decision: Decision) -> bool {
    let context = &site.functions.context;
    let is_loose = context.phase.stage() == Some(Stage::Link)
        && site.caller.summary.stack_bytes() > MAX_EXACT_STACK_BYTES;
    // A trial of a recursive function cannot take out what one of its parts has inlined.
    let is_in_sight = site.caller.is_recursive || decision == Decision::Keep;
    context.can_try_recursion() && is_in_sight && !is_loose
}

/// Against `decision`, were stock to decide otherwise.
pub fn against<M: Module>(
    site: &Site<'_, M>,
    decision: Decision,
    constraints: [Constraints; 2],
) -> GuardSet {
    let one_way = match decision {
        Decision::Keep => against_keeping(site, constraints),
        Decision::Inline => against_inlining(site, constraints),
    };
    against_any_change(site, constraints)
        | one_way
        | entry::against(site, decision, constraints.map(|it| it.entry))
}

/// Against an inlining that LLVM advises, and that stock may not have made.
pub fn against_llvms_inlining<M: Module>(
    site: &Site<'_, M>,
    constraints: [Constraints; 2],
) -> GuardSet {
    let on_entry = entry::against(site, Decision::Inline, constraints.map(|it| it.entry));
    // It may fit in the frame of a part, and yet not in that of the recursive function.
    let grows_part = constraints[0].has_fixed_frame
        && !site.caller.is_recursive
        && site.question.needs_last_call_bonus();
    against_inlining(site, constraints)
        | on_entry
        | site.functions.context.guards([(Guard::StackGrowth, grows_part)])
        | (against_any_change(site, constraints) & Guard::Replaceable)
}

fn against_any_change<M: Module>(
    site: &Site<'_, M>,
    [caller, callee]: [Constraints; 2],
) -> GuardSet {
    let (context, hazards) = (&site.functions.context, &site.callee.summary.hazards);
    let (ours, theirs) = (&site.caller.header, &site.callee.header);
    let is_linked = context.phase.stage() == Some(Stage::Link);
    let folds_here = site.has_constant_argument() || caller.must_fold.contains(Guard::Rounding);
    let checks = context.guards([
        (Guard::Sanitizer, ours.instrumentation != theirs.instrumentation),
        (Guard::Attributes, ours.modes != theirs.modes),
        (Guard::TargetFeatures, ours.target_features != theirs.target_features),
        (Guard::Hot, theirs.is_hot),
        (Guard::FrameAccess, hazards.touches_frame),
        (Guard::KernelEntry, hazards.enters_kernel),
        (
            Guard::Replaceable,
            theirs.is_replaceable && !is_linked && !context.is_rust_function(theirs),
        ),
        (
            Guard::Rounding,
            folds_here
                && (callee.needs_inlining | callee.gives_constants).contains(Guard::Rounding),
        ),
    ]);
    caller.frozen | ((callee.frozen | callee.keeps_uses) & EXACT) | checks
}

pub fn against_keeping<M: Module>(
    site: &Site<'_, M>,
    [caller, callee]: [Constraints; 2],
) -> GuardSet {
    let (context, hazards) = (&site.functions.context, &site.callee.summary.hazards);
    let checks = context.guards([
        (Guard::LimitedCalls, context.has_limited_calls()),
        (Guard::DriverCode, caller.is_driver || hazards.touches_hardware),
    ]);
    callee.frozen | ((callee.needs_inlining | callee.gives_constants) - Guard::Rounding) | checks
}

/// Keeps the calls that hide something from the optimizer, or that mark where code runs.
fn against_inlining<M: Module>(site: &Site<'_, M>, constraints: [Constraints; 2]) -> GuardSet {
    let hazards = &site.callee.summary.hazards;
    site.functions.context.guards([
        (Guard::InlineAsm, hazards.has_asm),
        (Guard::Recursion, site.callee.is_recursive && !site.is_last_use),
        (Guard::ThreadLocal, hazards.reads_thread_local),
        (Guard::ConstantTime, exposes_mask(site, constraints[0])),
        (Guard::DriverCode, changes_driver(&site.callee.summary, constraints)),
        (Guard::StackGrowth, frees_last_call(site, constraints[1])),
    ])
}

/// Whether LLVM could go on to inline the callee's last call, where no guard can then refuse it.
fn frees_last_call<M: Module>(site: &Site<'_, M>, callee: Constraints) -> bool {
    let must_be_inlined =
        !(callee.needs_inlining | callee.gives_constants | callee.frozen).is_empty();
    let has_other_calls = site.callee.header.linkage == Linkage::Local && !site.is_last_use;
    has_other_calls
        && (callee.keeps_uses.contains(Guard::StackGrowth)
            || (must_be_inlined && site.callee.summary.stack_bytes() > 0))
}

fn exposes_mask<M: Module>(site: &Site<'_, M>, caller: Constraints) -> bool {
    let masks = &site.callee.summary.hazards.masks;
    let constants = site.call.arguments.iter().enumerate().filter(|(_, it)| it.is_constant());
    let constants = constants.fold(0, |all, (index, _)| all | parameter_bit(index));
    let is_result_used = site.call.result == ResultUse::Other;
    let has_object = site.call.arguments.iter().any(|it| matches!(it, Argument::Stack(_)));
    let gives_flag = (is_result_used && masks.gives_flag.is_returned)
        || (has_object && masks.gives_flag.is_stored);
    // With one side constant, an `and` only picks bits.
    masks.applied.iter().any(|&parameters| parameters & constants == 0)
        || (masks.may_apply_any && caller.passes_flags)
        || (is_result_used && masks.gives_mask.is_returned)
        || masks.gives_mask.is_stored
        || (gives_flag && caller.is_near_masks)
}

fn changes_driver(callee: &Summary, [caller, own]: [Constraints; 2]) -> bool {
    let counts = &callee.counts;
    let calls = counts.calls + counts.routine_calls + counts.copied_words > 0;
    let may_reach_driver = caller.is_driver || own.keeps_uses.contains(Guard::DriverCode);
    (callee.hazards.touches_hardware && (calls || counts.loops > 0))
        || (may_reach_driver && (calls || callee.hazards.may_use_table || callee.stack_bytes() > 0))
}
