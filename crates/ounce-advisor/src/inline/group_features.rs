//! The features of all the calls to one callee, which a policy decides together.

use ounce_formats::Target;
use ounce_formats::features::{GroupFeatures, OperandKind};
use rustc_hash::FxHashSet;

use crate::analysis::folding::{Parameters, parameter_bit};
use crate::functions::Function;
use crate::guards::{Guards, Site};
use crate::ir::{Argument, Call, Escape, Linkage, Module, ResultUse, without_bonus};

/// Past this many calls, the one at hand stands for the others.
pub const MAX_SITES_READ: usize = 64;
/// LLVM's cost analysis runs on the other calls only while it walks fewer instructions.
const MAX_INSTRUCTIONS_COSTED: i64 = 1000;
/// The cost of one instruction in LLVM's inline costs.
const LLVM_INSTRUCTION_COST: i64 = 5;

/// Typical sizes on a target, in bytes.
struct Encodings {
    call: i64,
    register_move: i64,
    large_constant: i64,
    /// A return, and the saving and restoring of one register.
    entry_and_exit: (i64, i64),
    unwind_entry: i64,
}

fn encodings(target: Target) -> Encodings {
    let (call, register_move, large_constant, entry_and_exit, unwind_entry) = match target {
        Target::X86_64 | Target::Other => (5, 3, 5, (1, 3), 28),
        Target::AArch64 => (4, 4, 8, (4, 4), 28),
        Target::Thumb => (4, 2, 6, (2, 0), 8),
        Target::RiscV32 | Target::RiscV64 => (4, 2, 8, (2, 4), 24),
        Target::Wasm32 => (6, 2, 6, (3, 0), 0),
    };
    Encodings { call, register_move, large_constant, entry_and_exit, unwind_entry }
}

/// The calls in any other function are LLVM's, and say nothing of what the group would cost.
pub fn has_calls_in_groups(caller: &Function, guards: &Guards) -> bool {
    caller.header.is_minsize && guards.constraints_of(caller).frozen.is_empty()
}

/// Every figure is a sum or an extreme, so the order of the callee's uses does not matter.
pub fn group_features<M: Module>(
    site: &Site<'_, M>,
    guards: &Guards,
    uses: i64,
    cost_estimate: i64,
) -> GroupFeatures {
    let Site { functions, question, call, callee, .. } = site;
    let module = &functions.module;
    let (summary, encodings) = (&*callee.summary, encodings(functions.context.target));
    let mut group = GroupFeatures {
        group_highest_cost: without_bonus(cost_estimate),
        group_lowest_cost: without_bonus(cost_estimate),
        ..GroupFeatures::default()
    };
    let mut callers = FxHashSet::default();
    let is_ours = |&place: &M::Site| {
        functions
            .find(module.caller(place))
            .is_none_or(|caller| has_calls_in_groups(caller, guards))
    };
    let places = || module.sites(question.callee).into_iter().filter(is_ours);
    if uses == 1 || uses > MAX_SITES_READ as i64 {
        let calls = if uses == 1 { 1 } else { places().count() as i64 };
        add_calls(&mut group, site, call, calls, cost_estimate);
        callers.insert(call.caller);
    } else {
        let can_cost_all = uses * summary.counts.instructions <= MAX_INSTRUCTIONS_COSTED;
        for place in places() {
            let other = module.call(place);
            let cost = can_cost_all.then(|| module.cost_estimate(place)).flatten();
            add_calls(&mut group, site, &other, 1, cost.unwrap_or(cost_estimate));
            callers.insert(other.caller);
        }
    }
    group.group_callers = callers.len() as i64;
    group.group_other_uses = uses - group.group_sites;

    let (exit, saved_register) = encodings.entry_and_exit;
    let saved_registers = summary.counts.peak_live_across_calls.min(6);
    group.bytes_per_site = (summary.bytes - exit - saved_registers * saved_register).max(0);
    let is_emitted_here = callee.header.linkage != Linkage::AvailableExternally;
    if callee.header.is_discardable() && is_emitted_here && group.group_other_uses == 0 {
        group.bytes_freed =
            summary.bytes + i64::from(callee.header.has_unwind_entry) * encodings.unwind_entry;
    }
    let saved = group.group_setup_bytes + group.bytes_freed;
    group.delta_bytes = group.group_sites * group.bytes_per_site - saved;
    // LLVM's costs are net of the call, and count about one instruction for each five.
    let call_cost = LLVM_INSTRUCTION_COST * (summary.counts.parameters + 6);
    let whole_cost = LLVM_INSTRUCTION_COST
        * (summary.counts.instructions + summary.counts.call_arguments + 5 * summary.counts.calls);
    let remaining_cost = (group.group_cost + group.group_sites * call_cost).max(0);
    group.simplified_delta_bytes =
        group.bytes_per_site * remaining_cost / whole_cost.max(1) - saved;
    group
}

/// Adds `times` calls like `call`, each of which LLVM prices at `cost`.
fn add_calls<M: Module>(
    group: &mut GroupFeatures,
    Site { functions, question, .. }: &Site<'_, M>,
    call: &Call,
    times: i64,
    cost: i64,
) {
    let add = |total: &mut i64, amount: i64| *total += times * amount;
    let (caller, callee) = (functions.find(call.caller), question.callee);
    let across =
        caller.and_then(|caller| caller.summary.across.get(&callee)).copied().unwrap_or_default();
    let callee = &functions.get(callee).summary;
    add(&mut group.group_sites, 1);
    add(&mut group.group_only_calls, caller.is_some_and(|c| c.summary.counts.calls == 1).into());
    add(&mut group.group_live_across, across.values);
    add(&mut group.group_short_branches, across.short_branches);
    add(
        &mut group.group_discardable_callers,
        caller.is_some_and(|c| c.header.is_discardable()).into(),
    );
    add(
        &mut group.group_simple_callers,
        caller.is_some_and(|c| c.summary.counts.blocks == 1).into(),
    );
    add(&mut group.group_invokes, call.is_invoke.into());
    add(&mut group.group_tail_calls, call.is_tail.into());
    add(&mut group.group_unused_results, (call.result == ResultUse::Unused).into());
    add(&mut group.group_tested_results, (call.result == ResultUse::Tested).into());
    add(&mut group.group_constant_arguments, call.count_arguments(Argument::is_constant));
    add(&mut group.group_function_arguments, call.count_arguments(|a| a == Argument::Function));
    add(&mut group.group_setup_bytes, setup_bytes(call, &encodings(functions.context.target)));
    add(&mut group.group_cheap_sites, (cost < question.threshold).into());
    if let Some(caller) = caller {
        let own = &caller.summary.counts;
        let users = if caller.header.is_discardable() { caller.initial_uses } else { 0 };
        let added_live = across.values + callee.counts.peak_live - own.peak_live;
        add(&mut group.group_caller_instructions, own.instructions);
        add(&mut group.group_caller_users, users);
        add(&mut group.group_added_live, added_live.max(0));
    }
    let cost = without_bonus(cost);
    add(&mut group.group_cost, cost);
    group.group_highest_cost = group.group_highest_cost.max(cost);
    group.group_lowest_cost = group.group_lowest_cost.min(cost);
    for (index, object) in call.stack_objects() {
        add(&mut group.group_stack_arguments, 1);
        add(&mut group.group_private_stack_arguments, (object.escape == Escape::ToCallee).into());
        add(&mut group.group_visible_stack_arguments, (object.escape != Escape::Anywhere).into());
        if object.escape != Escape::Anywhere {
            let accesses = callee.parameter_accesses.get(index).copied().unwrap_or(0);
            add(&mut group.group_caller_stack_accesses, object.accesses.into());
            add(&mut group.group_callee_stack_accesses, accesses);
        }
    }
    let those = |holds: fn(Argument) -> bool| -> Parameters {
        let known = call.arguments.iter().enumerate().filter(|&(_, &argument)| holds(argument));
        known.fold(0, |all, (index, _)| all | parameter_bit(index))
    };
    let (values, contents) = (those(Argument::is_constant), those(Argument::has_known_contents));
    for (needs, foldable) in &callee.foldable {
        if needs.values & !values == 0 && needs.contents == 0 {
            add(&mut group.group_folded_instructions, foldable.instructions);
            add(&mut group.group_folded_branches, foldable.branches);
        } else if needs.values & !values == 0 && needs.contents & !contents == 0 {
            add(&mut group.group_memory_branches, foldable.branches);
        }
    }
}

fn setup_bytes(call: &Call, encodings: &Encodings) -> i64 {
    let argument_bytes = |argument: &Argument| match *argument {
        Argument::Forwarded if call.is_tail => 0,
        Argument::Integer(value)
            if (OperandKind::of_integer(value) as u8) <= OperandKind::Bits8 as u8 =>
        {
            encodings.register_move
        }
        Argument::Forwarded | Argument::Value => encodings.register_move,
        Argument::Stack(_) => encodings.register_move + 1,
        _ => encodings.large_constant,
    };
    encodings.call + call.arguments.iter().map(argument_bytes).sum::<i64>()
}
