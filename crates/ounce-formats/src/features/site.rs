//! What a policy may read about one call site.

use super::{Feature, features};

features! {
    /// LLVM's cost features, in the order of its `InlineCostFeatureIndex`.
    CostFeatures {
        /// Cost that scalar replacement of stack arguments would save.
        sroa_savings,
        /// Such savings lost because a stack argument escapes.
        sroa_losses,
        /// Cost of loads that can no longer be removed.
        load_elimination,
        /// Penalties for the callee's calls.
        call_penalty,
        /// Cost of setting up the arguments of those calls.
        call_argument_setup,
        /// Cost of `llvm.load.relative`.
        load_relative_intrinsic,
        /// Cost of the arguments of calls that stay calls.
        lowered_call_arg_setup,
        /// Penalties for indirect calls.
        indirect_call_penalty,
        /// Cost of jump tables.
        jump_table_penalty,
        /// Cost of small switches.
        case_cluster_penalty,
        /// Cost of reachable default cases.
        switch_default_dest_penalty,
        /// Cost of other switches.
        switch_penalty,
        /// Cost of instructions that do not simplify.
        unsimplified_common_instructions,
        /// Penalty for the callee's live loops.
        num_loops,
        /// Blocks that the arguments make dead.
        dead_blocks,
        /// Instructions that the arguments simplify.
        simplified_instructions,
        /// Constant arguments.
        constant_args,
        /// Pointer arguments with a constant offset.
        constant_offset_ptr_args,
        /// Cost of the call itself, negated.
        callsite_cost,
        /// 1 for the cold calling convention.
        cold_cc_penalty,
        /// 1 for the only call to a local function.
        last_call_to_static_bonus,
        /// 1 if the callee branches.
        is_multiple_blocks,
        /// Indirect calls that would become inlinable.
        nested_inlines,
        /// The cost of inlining those.
        nested_inline_cost_estimate,
        /// The threshold of LLVM's feature analysis.
        threshold,
    }
}

features! {
    /// The rest of the 38 features of LLVM's own ML inliner.
    LlvmFeatures {
        /// The callee's blocks.
        callee_basic_block_count,
        /// The caller's height in the initial call graph.
        callsite_height,
        /// Functions defined in the module.
        node_count,
        /// Constant arguments.
        nr_ctant_params,
        /// LLVM's inline cost without a threshold.
        cost_estimate,
        /// Direct calls to defined functions in the module.
        edge_count,
        /// The caller's uses, plus 1 unless it is local.
        caller_users,
        /// Successors of the caller's branches and switches.
        caller_conditionally_executed_blocks,
        /// The caller's blocks.
        caller_basic_block_count,
        /// Successors of the callee's branches and switches.
        callee_conditionally_executed_blocks,
        /// The callee's uses when the inliner left it, plus 1 unless it is local.
        callee_users,
        /// 1 if the callee is `available_externally`.
        is_callee_avail_external,
        /// 1 if the caller is `available_externally`.
        is_caller_avail_external,
    }
}

features! {
    CalleeFeatures {
        /// The callee's estimated bytes.
        callee_bytes,
        /// Its instructions.
        callee_instructions,
        /// Its parameters.
        callee_parameters,
        /// Its calls.
        callee_calls,
        /// Its calls to functions defined in the module.
        callee_defined_calls,
        /// Its calls whose result is returned at once.
        callee_tail_calls,
        /// Its calls that may throw to its caller.
        callee_throwing_calls,
        /// Its landing pads.
        callee_landing_pads,
        /// Its `unreachable` instructions.
        callee_dead_ends,
        /// Its loops.
        callee_loops,
        /// Its loads.
        callee_loads,
        /// Its stores.
        callee_stores,
        /// Its floating-point and vector instructions.
        callee_float_instructions,
        /// Its switch cases.
        callee_switch_cases,
        /// Its uses of global variables and of constants past 16 bits.
        callee_large_constants,
        /// Bytes of its stack objects.
        callee_stack_bytes,
        /// The most values live in it at once.
        callee_peak_live,
        /// The most values live in it across a call.
        callee_live_across_calls,
        /// Its values that are live across some call.
        callee_values_across_calls,
        /// Its instructions that repeat earlier ones.
        callee_repeated_instructions,
        /// Constants among the values that it returns.
        callee_constant_returns,
        /// Edges into its returning blocks.
        callee_return_edges,
        /// Statements of its inline assembly.
        callee_asm_statements,
        /// The type that it returns, numbered as in `opcode_types`.
        callee_return_type,
        /// 1 for local linkage.
        callee_is_local,
        /// 1 if it vanishes from the module with its last call.
        callee_is_discardable,
        /// 1 if it gets an entry in the unwind table.
        callee_has_unwind_entry,
        /// 1 if it was declared `inline`.
        callee_has_inline_hint,
        /// 1 if it was released from `always_inline`.
        callee_was_forced,
        /// 1 if it writes no memory.
        callee_only_reads,
        /// 1 if it belongs to the standard library, which other modules are likely to use too.
        callee_is_standard,
        /// 1 for a C++ constructor, 2 for a destructor or `drop_in_place`.
        callee_special_member,
        /// Length of its name, which grows with template arguments.
        callee_name_length,
        /// Its uses before any inlining.
        callee_initial_uses,
        /// Its calls that are inlined already.
        callee_inlined_sites,
        /// Its instructions before any inlining.
        callee_initial_instructions,
        /// Its uses of its parameters.
        callee_parameter_uses,
        /// Arguments of its calls.
        callee_call_arguments,
    }
}

features! {
    CallerFeatures {
        /// The caller's estimated bytes.
        caller_bytes,
        /// Its instructions.
        caller_instructions,
        /// Its calls.
        caller_calls,
        /// Its landing pads.
        caller_landing_pads,
        /// Bytes of its stack objects.
        caller_stack_bytes,
        /// The most values live in it at once.
        caller_peak_live,
        /// The most values live in it across a call.
        caller_live_across_calls,
        /// Its uses of values that live where registers are scarce.
        caller_crowded_uses,
        /// Globals and callees that both caller and callee use.
        caller_shared_symbols,
        /// 1 for local linkage.
        caller_is_local,
        /// 1 if it vanishes from the module with its last call.
        caller_is_discardable,
        /// 1 if it was released from `always_inline`.
        caller_was_forced,
        /// 1 if it belongs to the standard library.
        caller_is_standard,
        /// Calls to the callers of the caller, which multiply its body if it is inlined.
        caller_indirect_uses,
        /// Its uses of its stack objects.
        caller_stack_uses,
        /// Its instructions before any inlining.
        caller_initial_instructions,
        /// Its calls to functions defined in the module.
        caller_defined_calls,
    }
}

features! {
    SiteShapeFeatures {
        /// LLVM's cost for this call, up to where it passed the threshold.
        default_cost,
        /// The threshold that LLVM compared it with.
        default_threshold,
        /// The most values live across the caller's calls to this callee, or -1 if unknown.
        live_across_call,
        /// The most edges of the caller that pass over a call to this callee.
        branches_across_call,
        /// Of those, the edges that span at most 32 instructions, and so have short encodings.
        short_branches_across_call,
        /// Edges that lead back over the call, as those of a loop do.
        loops_across_call,
        /// Arguments that are the caller's own, in the same position.
        forwarded_arguments,
        /// Arguments that point into the caller's stack.
        stack_arguments,
        /// Bytes of the stack objects that only this callee keeps in memory.
        private_stack_bytes,
        /// 1 if the result is returned at once.
        is_tail_call,
        /// 1 if the call's block ends in `unreachable`.
        is_dead_end,
    }
}

features! {
    /// The economics of all the calls to the callee in its module.
    GroupFeatures {
        /// Direct calls to the callee.
        group_sites,
        /// Other uses of it, such as a taken address.
        group_other_uses,
        /// Distinct callers.
        group_callers,
        /// Calls from discardable callers.
        group_discardable_callers,
        /// Calls from callers of a single block.
        group_simple_callers,
        /// Calls that are their caller's only one.
        group_only_calls,
        /// Values live across the calls.
        group_live_across,
        /// Short edges that pass over the calls.
        group_short_branches,
        /// Invokes.
        group_invokes,
        /// Calls whose result is returned at once.
        group_tail_calls,
        /// Calls that drop a result.
        group_unused_results,
        /// Calls whose result is tested.
        group_tested_results,
        /// Constant arguments.
        group_constant_arguments,
        /// Arguments that are functions.
        group_function_arguments,
        /// Arguments that point into the caller's stack.
        group_stack_arguments,
        /// Those whose object only this callee keeps in memory.
        group_private_stack_arguments,
        /// Those whose object reaches only functions defined in the module.
        group_visible_stack_arguments,
        /// Loads and stores of the callers on those objects.
        group_caller_stack_accesses,
        /// Loads and stores of the callee on those objects.
        group_callee_stack_accesses,
        /// Instructions that constant arguments fold.
        group_folded_instructions,
        /// Branches that constant arguments decide.
        group_folded_branches,
        /// Branches that the contents of stack and constant objects may decide.
        group_memory_branches,
        /// Estimated bytes of the calls and their argument set-up.
        group_setup_bytes,
        /// The sum of LLVM's cost estimates.
        group_cost,
        /// The highest of them.
        group_highest_cost,
        /// The lowest of them.
        group_lowest_cost,
        /// Calls whose cost is below the threshold of the one at hand.
        group_cheap_sites,
        /// Instructions of the callers, for each call.
        group_caller_instructions,
        /// Initial uses of the callers that are discardable, for each call.
        group_caller_users,
        /// Values live at once that inlining would add to the callers' peaks.
        group_added_live,
        /// Estimated bytes of one inlined copy.
        bytes_per_site,
        /// Estimated bytes that vanish with the callee, its unwind entry included.
        bytes_freed,
        /// Estimated change in bytes if every call is inlined.
        delta_bytes,
        /// The same with each copy scaled by what LLVM expects to simplify.
        simplified_delta_bytes,
    }
}

features! {
    /// What inlining did to copies of up to three callers. All are 0 unless the policy asked.
    LookAheadFeatures {
        /// The calls that were inlined in the copies.
        look_ahead_sites,
        /// The callers' growth in estimated bytes, scaled to all the calls.
        look_ahead_growth,
        /// That growth less `bytes_freed`.
        look_ahead_delta_bytes,
        /// That figure less `delta_bytes`.
        look_ahead_surprise,
        /// The change in the copies' instructions.
        look_ahead_instructions,
        /// In their blocks.
        look_ahead_blocks,
        /// In their calls.
        look_ahead_calls,
        /// In the bytes of their stack objects.
        look_ahead_stack_bytes,
        /// In the most values that are live across a call.
        look_ahead_pressure,
        /// Calls in the copies that became direct, or that share a stack object with the callee.
        look_ahead_followers,
        /// `look_ahead_delta_bytes` with those inlined too, less their share of what that frees.
        look_ahead_joint_bytes,
        /// Functions and globals that the callee or a caller named, and its copy no longer does.
        look_ahead_dropped_symbols,
    }
}

features! {
    ContextFeatures {
        /// 0 x86-64, 1 AArch64, 2 Thumb, 3 RISC-V 32, 4 wasm32, 5 any other.
        target,
        /// 1 for RISC-V 64, whose `target` is 5.
        is_riscv64,
        /// 0 C, 1 C++, 2 Rust, 3 any other.
        language,
        /// 0 no LTO, 1 and 2 ThinLTO before and in the link, 3 and 4 full LTO likewise.
        phase,
        /// 1 if LLVM advises inlining.
        inlining_default,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SiteFeatures {
    pub cost: CostFeatures,
    pub llvm: LlvmFeatures,
    pub callee: CalleeFeatures,
    pub caller: CallerFeatures,
    pub site: SiteShapeFeatures,
    pub group: GroupFeatures,
    pub look_ahead: LookAheadFeatures,
    pub context: ContextFeatures,
}

impl SiteFeatures {
    /// In the order of [`Self::values`], which ends in `inlining_default`.
    pub fn schema() -> Vec<Feature> {
        [
            CostFeatures::SCHEMA,
            LlvmFeatures::SCHEMA,
            CalleeFeatures::SCHEMA,
            CallerFeatures::SCHEMA,
            SiteShapeFeatures::SCHEMA,
            GroupFeatures::SCHEMA,
            LookAheadFeatures::SCHEMA,
            ContextFeatures::SCHEMA,
        ]
        .concat()
    }

    pub fn values(&self) -> Vec<i64> {
        [
            &self.cost.values()[..],
            &self.llvm.values(),
            &self.callee.values(),
            &self.caller.values(),
            &self.site.values(),
            &self.group.values(),
            &self.look_ahead.values(),
            &self.context.values(),
        ]
        .concat()
    }
}
