//! Keeps what a function does on entry and on exit as stock has it.

use ounce_formats::{Decision, Guard, GuardSet, Language, Target};

use super::constants::Constants;
use super::growth::Limits;
use super::site::Site;
use crate::functions::{Context, Snapshot};
use crate::ir::{Body, Detail, FunctionId, Instruction, Module, Operand, Protector};

/// Plain `-fstack-protector` checks only the functions with an array this large.
const PROTECTED_BUFFER_BYTES: u64 = 8;

/// What must hold for a function, or for one that stock may inline it into.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// It may be a reset handler, and turn the floating-point unit on.
    pub may_start_up: bool,
    /// It is built with the stack protector, and may have no check.
    pub lacks_canary: bool,
    /// It ends in a call that may lead back to it, so the stack is bounded only by a jump.
    pub has_sibling_calls: bool,
}

pub fn analyse(snapshot: &Snapshot, context: &Context, constants: &Constants<'_>) -> Vec<Entry> {
    let mut entries = vec![Entry::default(); snapshot.headers.len()];
    let is_bare_metal = !context.has_operating_system();
    let names_its_fpu = matches!(context.target.back_end(), Target::Thumb | Target::RiscV32)
        && context.language != Language::Rust;
    for component in &snapshot.components {
        for (&id, body) in component.iter().filter_map(|id| Some((id, snapshot.body(*id)?))) {
            let header = snapshot.header(id);
            let may_lead_back = |call: &Instruction| {
                call.callee().is_none_or(|callee| match snapshot.header(callee) {
                    callee if !callee.is_definition => !callee.is_library && !callee.is_standard(),
                    _ => {
                        entries[callee.index()].has_sibling_calls
                            || snapshot.in_one_cycle(id, callee)
                    }
                })
            };
            let may_have_fpu = header.has_floats || !names_its_fpu;
            let is_root = header.is_address_taken || !header.is_discardable();
            entries[id.index()] = Entry {
                may_start_up: is_bare_metal
                    && may_have_fpu
                    && is_root
                    && (header.parameters == 0 || sets_up_hardware(body)),
                lacks_canary: match header.protector {
                    Protector::None => false,
                    Protector::Buffers => true,
                    Protector::Strong => !lets_stack_escape(snapshot, body),
                },
                has_sibling_calls: body
                    .tail_calls()
                    .filter(|call| !passes_stack(body, call))
                    .any(may_lead_back),
            };
        }
    }
    let spread = |holds: fn(&Entry) -> bool, is_inlined: &dyn Fn(FunctionId) -> bool| {
        let starts = snapshot.ids().filter(|id| holds(&entries[id.index()]));
        snapshot.reach(starts, |id| snapshot.callees(id).filter(|&callee| is_inlined(callee)))
    };
    // A function that gains a stack object is no longer cheap, so only one call still takes it.
    let at_any_cost = |id| constants.is_inlined_at_any_cost(id);
    let starting = spread(|entry| entry.may_start_up, &|id| constants.stock_may_inline(id));
    let unchecked = spread(|entry| entry.lacks_canary, &at_any_cost);
    let jumping = spread(|entry| entry.has_sibling_calls, &at_any_cost);
    let entry = |at: usize| Entry {
        may_start_up: starting[at],
        lacks_canary: unchecked[at],
        has_sibling_calls: jumping[at],
    };
    (0..entries.len()).map(entry).collect()
}

fn sets_up_hardware(body: &Body) -> bool {
    body.instructions.iter().any(|one| match one.detail {
        Detail::Asm(_) => true,
        Detail::Volatile => matches!(body.address_of(one), Some(Operand::Integer(_))),
        _ => false,
    })
}

/// Whether a stack object goes to a function that no inlining can see into.
fn lets_stack_escape(snapshot: &Snapshot, body: &Body) -> bool {
    let mut opaque = body.calls().filter(|&(_, callee)| !snapshot.header(callee).is_definition);
    opaque.any(|(call, _)| passes_stack(body, call))
}

fn passes_stack(body: &Body, call: &Instruction) -> bool {
    body.values_of(call).any(|argument| body.is_on_stack(argument))
}

/// `caller` and `callee` are the entries of the site's two functions.
pub fn against<M: Module>(
    site: &Site<'_, M>,
    decision: Decision,
    [caller, callee]: [Entry; 2],
) -> GuardSet {
    let is_kept = decision == Decision::Keep;
    let slots = &site.callee.summary.stack_slots;
    // A call that stays keeps the address of the caller's object taken.
    let passed: Vec<_> =
        site.call.stack_objects().filter(|_| is_kept).map(|(_, it)| it.bytes).collect();
    let least = match site.caller.header.protector {
        Protector::Buffers => PROTECTED_BUFFER_BYTES,
        _ => 0,
    };
    let has_floats = site.callee.summary.hazards.uses_floats
        || (is_kept && site.caller.summary.hazards.uses_floats);
    let loses_jump = if is_kept {
        let needs_stack =
            !Limits::new(&site.functions.context).passes_in_registers(site.call.arguments.len());
        !passed.is_empty() || (callee.has_sibling_calls && needs_stack)
    } else {
        !slots.is_empty()
    };
    let needs_canary = slots.iter().chain(&passed).any(|&bytes| bytes >= least);
    site.functions.context.guards([
        (Guard::StartUp, caller.may_start_up && has_floats),
        (Guard::StackProtector, caller.lacks_canary && needs_canary),
        (Guard::SiblingCall, caller.has_sibling_calls && loses_jump),
    ])
}
