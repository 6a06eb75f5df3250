//! The features that a policy reads.

use ounce_formats::Target;
use ounce_formats::features::{
    CalleeFeatures, CallerFeatures, ContextFeatures, CostFeatures, GroupFeatures, LlvmFeatures,
    LookAheadFeatures, OperandKind, SiteFeatures, SiteShapeFeatures,
};
use ounce_model::ModelError;
use rustc_hash::FxHashSet;

use crate::Question;

use crate::analysis::folding::{Parameters, parameter_bit};
use crate::functions::{Function, Functions};
use crate::ir::{Argument, Call, Escape, FunctionId, Linkage, Module, ResultUse, StackObject};

/// Past this many calls, the one at hand stands for the others.
const MAX_SITES_READ: usize = 64;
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
        Target::RiscV32 => (4, 2, 8, (2, 4), 24),
        Target::Wasm32 => (6, 2, 6, (3, 0), 0),
    };
    Encodings { call, register_move, large_constant, entry_and_exit, unwind_entry }
}

pub fn site_features<M: Module>(
    functions: &Functions<'_, M>,
    question: &Question<M::Site>,
    call: &Call,
    cost: CostFeatures,
) -> Result<SiteFeatures, ModelError> {
    let module = &functions.module;
    let (caller, callee) = (functions.get(question.caller), functions.get(question.callee));
    let (now, absorbed) = functions.current(question.caller)?;
    let uses = |id| module.count_uses(id, usize::MAX) as i64;
    let (caller_uses, callee_uses) = (uses(question.caller), uses(question.callee));
    let is_visible = |function: &Function| i64::from(function.header.linkage != Linkage::Local);
    let is_external = |of: &Function| i64::from(of.header.linkage == Linkage::AvailableExternally);
    let cost_estimate = module.cost_estimate(question.site).unwrap_or(0);
    let shared = callee.summary.symbols.iter().filter(|one| now.symbols.binary_search(one).is_ok());
    let across = now.across.get(&question.callee);
    Ok(SiteFeatures {
        cost,
        llvm: LlvmFeatures {
            callee_basic_block_count: callee.summary.counts.blocks,
            callsite_height: caller.height,
            node_count: functions.defined_count,
            nr_ctant_params: count(&call.arguments, |argument| argument.is_constant()),
            cost_estimate,
            edge_count: functions.edge_count,
            caller_users: caller_uses + is_visible(caller),
            caller_conditionally_executed_blocks: now.conditional_successors,
            caller_basic_block_count: now.counts.blocks + absorbed.blocks,
            callee_conditionally_executed_blocks: callee.summary.conditional_successors,
            callee_users: callee.summarised_uses + is_visible(callee),
            is_callee_avail_external: is_external(callee),
            is_caller_avail_external: is_external(caller),
        },
        callee: callee_features(callee),
        caller: CallerFeatures {
            caller_bytes: now.bytes + absorbed.bytes,
            caller_instructions: now.counts.instructions + absorbed.instructions,
            caller_calls: now.counts.calls,
            caller_landing_pads: now.landing_pads,
            caller_stack_bytes: now.counts.stack_bytes,
            caller_peak_live: now.counts.peak_live,
            caller_live_across_calls: now.counts.peak_live_across_calls,
            caller_crowded_uses: now.counts.crowded_uses,
            caller_shared_symbols: shared.count() as i64,
            caller_is_local: 1 - is_visible(caller),
            caller_is_discardable: caller.header.is_discardable().into(),
            caller_was_forced: caller.header.was_forced.into(),
            caller_is_standard: caller.header.is_standard().into(),
            caller_indirect_uses: indirect_uses(functions, question.caller, caller_uses),
        },
        site: SiteShapeFeatures {
            default_cost: question.cost,
            default_threshold: question.threshold,
            live_across_call: across.map_or(-1, |across| across.values),
            branches_across_call: across.map_or(0, |across| across.branches),
            short_branches_across_call: across.map_or(0, |across| across.short_branches),
            loops_across_call: across.map_or(0, |across| across.loops),
            forwarded_arguments: count(&call.arguments, |&argument| {
                argument == Argument::Forwarded
            }),
            stack_arguments: stack_objects(call).count() as i64,
            private_stack_bytes: stack_objects(call)
                .filter(|(_, object)| object.escape == Escape::ToCallee)
                .map(|(_, object)| object.bytes.min(1 << 20) as i64)
                .sum(),
            is_tail_call: call.is_tail.into(),
            is_dead_end: call.is_dead_end.into(),
        },
        group: group_features(functions, question, call, callee_uses, cost_estimate),
        look_ahead: LookAheadFeatures::default(),
        context: ContextFeatures {
            target: functions.target as i64,
            language: functions.language as i64,
            phase: functions.phase as i64,
            inlining_default: question.default as i64,
        },
    })
}

fn count<T>(items: &[T], holds: impl Fn(&T) -> bool) -> i64 {
    items.iter().filter(|item| holds(item)).count() as i64
}

fn stack_objects(call: &Call) -> impl Iterator<Item = (usize, StackObject)> {
    call.arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
        Argument::Stack(object) => Some((index, *object)),
        _ => None,
    })
}

fn indirect_uses<M: Module>(functions: &Functions<'_, M>, caller: FunctionId, uses: i64) -> i64 {
    if uses > 4 {
        return uses;
    }
    let module = &functions.module;
    let uses_of_caller = |site| {
        let above = module.call(site).caller;
        let is_discardable =
            functions.find(above).is_some_and(|above| above.header.is_discardable());
        if is_discardable { module.count_uses(above, MAX_SITES_READ) as i64 } else { 0 }
    };
    module.sites(caller).into_iter().map(uses_of_caller).sum()
}

fn callee_features(callee: &Function) -> CalleeFeatures {
    let (header, summary) = (&callee.header, &*callee.summary);
    let counts = &summary.counts;
    let mentions = |codes: &[&str]| {
        header.symbol.starts_with("_ZN") && codes.iter().any(|code| header.symbol.contains(code))
    };
    let special_member = match () {
        () if mentions(&["D0Ev", "D1Ev", "D2Ev", "D2B", "drop_in_place"]) => 2,
        () if mentions(&["C1E", "C2E", "C2I", "C2B"]) => 1,
        () => 0,
    };
    CalleeFeatures {
        callee_bytes: summary.bytes,
        callee_instructions: counts.instructions,
        callee_parameters: counts.parameters,
        callee_calls: counts.calls,
        callee_defined_calls: summary.defined_calls,
        callee_tail_calls: counts.tail_calls,
        callee_throwing_calls: summary.throwing_calls,
        callee_landing_pads: summary.landing_pads,
        callee_dead_ends: summary.dead_ends,
        callee_loops: counts.loops,
        callee_loads: summary.loads,
        callee_stores: summary.stores,
        callee_float_instructions: summary.float_instructions,
        callee_switch_cases: counts.switch_cases,
        callee_large_constants: summary.large_constants,
        callee_stack_bytes: counts.stack_bytes,
        callee_peak_live: counts.peak_live,
        callee_live_across_calls: counts.peak_live_across_calls,
        callee_values_across_calls: counts.values_across_calls,
        callee_repeated_instructions: counts.repeated_instructions,
        callee_constant_returns: summary.constant_returns,
        callee_return_edges: summary.return_edges,
        callee_asm_statements: counts.asm_statements,
        callee_return_type: summary.return_class.map_or(0, |class| class as i64),
        callee_is_local: counts.is_local,
        callee_is_discardable: header.is_discardable().into(),
        callee_has_unwind_entry: header.has_unwind_entry.into(),
        callee_has_inline_hint: header.has_inline_hint.into(),
        callee_was_forced: header.was_forced.into(),
        callee_only_reads: header.only_reads_memory.into(),
        callee_is_standard: header.is_standard().into(),
        callee_special_member: special_member,
        // The names of C functions say nothing, and LTO and rustc add hashes to others.
        callee_name_length: match header.symbol.split('.').next() {
            Some(name) if name.starts_with("_Z") => name.len() as i64,
            _ => 0,
        },
        callee_initial_uses: callee.initial_uses,
        callee_inlined_sites: callee.inlined_sites,
    }
}

/// Every figure is a sum or a maximum, so the order of the callee's uses does not matter.
fn group_features<M: Module>(
    functions: &Functions<'_, M>,
    question: &Question<M::Site>,
    call: &Call,
    uses: i64,
    cost_estimate: i64,
) -> GroupFeatures {
    let (module, callee) = (&functions.module, functions.get(question.callee));
    let (summary, encodings) = (&*callee.summary, encodings(functions.target));
    let mut group = GroupFeatures { group_highest_cost: cost_estimate, ..GroupFeatures::default() };
    let mut callers = FxHashSet::default();
    if uses == 1 || uses > MAX_SITES_READ as i64 {
        add_calls(&mut group, functions, question.callee, call, uses, cost_estimate);
        callers.insert(call.caller);
    } else {
        let can_cost_all = uses * summary.counts.instructions <= MAX_INSTRUCTIONS_COSTED;
        for site in module.sites(question.callee) {
            let other = module.call(site);
            let is_ours = functions
                .find(other.caller)
                .is_none_or(|caller| caller.header.is_minsize && caller.standing.frozen.is_none());
            if is_ours {
                let cost = can_cost_all.then(|| module.cost_estimate(site)).flatten();
                add_calls(
                    &mut group,
                    functions,
                    question.callee,
                    &other,
                    1,
                    cost.unwrap_or(cost_estimate),
                );
                callers.insert(other.caller);
            }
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
    functions: &Functions<'_, M>,
    callee: FunctionId,
    call: &Call,
    times: i64,
    cost: i64,
) {
    let add = |total: &mut i64, amount: i64| *total += times * amount;
    let caller = functions.find(call.caller);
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
    add(&mut group.group_constant_arguments, count(&call.arguments, |a| a.is_constant()));
    add(&mut group.group_function_arguments, count(&call.arguments, |&a| a == Argument::Function));
    add(&mut group.group_setup_bytes, setup_bytes(call, &encodings(functions.target)));
    // The bonus for the last call to a local is no part of the body's cost.
    let cost = if cost < -10_000 { cost + 15_000 } else { cost };
    add(&mut group.group_cost, cost);
    group.group_highest_cost = group.group_highest_cost.max(cost);
    for (index, object) in stack_objects(call) {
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
