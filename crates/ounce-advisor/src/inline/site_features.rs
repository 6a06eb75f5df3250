//! The features that a policy reads.

use ounce_formats::features::{
    CalleeFeatures, CallerFeatures, ContextFeatures, LlvmFeatures, LookAheadFeatures, SiteFeatures,
    SiteShapeFeatures,
};
use ounce_model::ModelError;

use super::group_features::{MAX_SITES_READ, group_features};
use crate::functions::{Function, Functions};
use crate::guards::{Guards, Site};
use crate::ir::{Argument, Escape, FunctionId, Linkage, Module};

/// `None` if the call cannot be inlined.
pub fn site_features<M: Module>(
    site: &Site<'_, M>,
    guards: &Guards,
) -> Result<Option<SiteFeatures>, ModelError> {
    let Site { functions, question, call, caller, callee, .. } = site;
    let Functions { module, context, .. } = functions;
    let Some(cost) = module.cost_features(question.site) else { return Ok(None) };
    let (now, absorbed) = functions.current(question.caller)?;
    let uses = |id| module.count_uses(id, usize::MAX) as i64;
    let (caller_uses, callee_uses) = (uses(question.caller), uses(question.callee));
    let is_visible = |function: &Function| i64::from(function.header.linkage != Linkage::Local);
    let is_external = |of: &Function| i64::from(of.header.linkage == Linkage::AvailableExternally);
    let cost_estimate = module.cost_estimate(question.site).unwrap_or(0);
    let shared = callee.summary.symbols.iter().filter(|one| now.symbols.binary_search(one).is_ok());
    let across = now.across.get(&question.callee);
    let (target, is_riscv64) = context.target.features();
    Ok(Some(SiteFeatures {
        cost,
        llvm: LlvmFeatures {
            callee_basic_block_count: callee.summary.counts.blocks,
            callsite_height: caller.height,
            node_count: functions.defined_count,
            nr_ctant_params: call.count_arguments(Argument::is_constant),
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
            caller_stack_uses: now.stack_uses,
            caller_initial_instructions: caller.initial_instructions,
            caller_defined_calls: now.defined_calls,
        },
        site: SiteShapeFeatures {
            default_cost: question.cost,
            default_threshold: question.threshold,
            live_across_call: across.map_or(-1, |across| across.values),
            branches_across_call: across.map_or(0, |across| across.branches),
            short_branches_across_call: across.map_or(0, |across| across.short_branches),
            loops_across_call: across.map_or(0, |across| across.loops),
            forwarded_arguments: call.count_arguments(|argument| argument == Argument::Forwarded),
            stack_arguments: call.stack_objects().count() as i64,
            private_stack_bytes: call
                .stack_objects()
                .filter(|(_, object)| object.escape == Escape::ToCallee)
                .map(|(_, object)| object.bytes.min(1 << 20) as i64)
                .sum(),
            is_tail_call: call.is_tail.into(),
            is_dead_end: call.is_dead_end.into(),
        },
        group: group_features(site, guards, callee_uses, cost_estimate),
        look_ahead: LookAheadFeatures::default(),
        context: ContextFeatures {
            target,
            is_riscv64,
            language: context.language as i64,
            phase: context.phase as i64,
            inlining_default: question.default as i64,
        },
    }))
}

fn indirect_uses<M: Module>(functions: &Functions<'_, M>, caller: FunctionId, uses: i64) -> i64 {
    if uses > 4 {
        return uses;
    }
    let module = &functions.module;
    let uses_of_caller = |site| {
        let above = module.caller(site);
        let is_discardable =
            functions.find(above).is_some_and(|above| above.header.is_discardable());
        if is_discardable { module.count_uses(above, MAX_SITES_READ) as i64 } else { 0 }
    };
    module.sites(caller).into_iter().map(uses_of_caller).sum()
}

fn callee_features(callee: &Function) -> CalleeFeatures {
    let (header, summary) = (&callee.header, &*callee.summary);
    let counts = &summary.counts;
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
        callee_special_member: special_member(&header.symbol),
        // The names of C functions say nothing, and LTO and rustc add hashes to others.
        callee_name_length: match header.symbol.split('.').next() {
            Some(name) if name.starts_with("_Z") => name.len() as i64,
            _ => 0,
        },
        callee_initial_uses: callee.initial_uses,
        callee_inlined_sites: callee.inlined_sites,
        callee_initial_instructions: callee.initial_instructions,
        callee_parameter_uses: summary.parameter_uses,
        callee_call_arguments: counts.call_arguments,
    }
}

/// 1 for a constructor, and 2 for a destructor or Rust's drop glue.
fn special_member(symbol: &str) -> i64 {
    let mentions = |prefix, codes: &[&str]| {
        symbol.starts_with(prefix) && codes.iter().any(|code| symbol.contains(code))
    };
    let is_destructor = mentions("_ZN", &["D0Ev", "D1Ev", "D2Ev", "D2B", "drop_in_place"])
        || mentions("_R", &["3ptr13drop_in_place"]);
    if is_destructor { 2 } else { mentions("_ZN", &["C1E", "C2E", "C2I", "C2B"]).into() }
}
