//! What a pass model may read about one function, besides what a size model may.

use super::features;

features! {
    ShapeFeatures {
        /// 0 C, 1 C++, 2 Rust, 3 any other.
        language,
        /// 1 for position-independent code, whose jump tables have shorter entries.
        is_position_independent,
        /// 1 if the processor divides in hardware, which a Cortex-M0 does not.
        has_divider,
        /// 0 for a function of Rust's prebuilt standard library.
        is_minsize,
        /// 1 if the function has an entry in the unwind table.
        has_unwind_entry,
        /// The size estimator's answer.
        estimated_bytes,
        /// Loops, by their distinct headers.
        natural_loops,
        /// The deepest nesting of loops.
        loop_depth,
        /// Loops that call no function.
        loops_without_calls,
        /// Loops of one or two blocks.
        short_loops,
        /// Loops that test at their top, and jump back at their end.
        top_tested_loops,
        /// Edges that leave a loop.
        loop_exits,
        /// Instructions inside loops.
        loop_instructions,
        /// Calls inside loops.
        loop_calls,
        /// Values that a loop carries from one turn to the next.
        loop_phis,
        /// Those that step by a constant.
        counters,
        /// Addresses that are computed from a counter.
        counter_indices,
        /// Multiplications, shifts and extensions of a counter.
        counter_scalings,
        /// Uses of a counter outside its loop.
        counter_uses_outside,
        /// Addresses with a variable index inside loops.
        loop_indices,
        /// Distinct values that loops use and do not define.
        loop_invariants,
        /// Distinct globals that loops use.
        loop_globals,
        /// Distinct integer constants past 8 bits that loops use.
        loop_wide_constants,
        /// Distinct constants that loops store, select or pass to calls.
        loop_register_constants,
        /// Floating-point and vector constants that loops use.
        loop_float_constants,
        /// Distinct stack objects whose address loops use.
        loop_stack_objects,
        /// The most values live at once inside a loop.
        loop_peak_live,
        /// The most values live across one call inside a loop.
        loop_live_across_calls,
        /// Uses of a global after its first.
        repeated_globals,
        /// Uses of an integer constant past 8 bits after its first.
        repeated_wide_constants,
        /// Constants that are stored, selected or passed to a call, after their first such use.
        repeated_register_constants,
        /// Uses of floating-point and vector constants.
        float_constants,
        /// Constants that enter a phi.
        phi_constants,
        /// Values that enter a phi from a block that branches.
        branching_phi_inputs,
        /// Computed values that their own block does not use.
        sinkable_values,
        /// Uses of an address outside the block that computes it.
        distant_addresses,
        /// Uses of a comparison or a cast outside the block that computes it.
        distant_conditions,
        /// The instructions of the longest block.
        longest_block,
        /// Edges into blocks that return.
        return_edges,
        /// Jumps to another block than the next.
        distant_jumps,
        /// Entries of the jump tables that dense switches would get.
        table_entries,
        /// Runs of neighbouring cases with one destination, in those switches.
        table_runs,
        /// The entries for each run, times ten.
        table_sparseness,
    }
}
