//! The pass choices that edit a function's IR. None changes a value or adds a branch.

use inkwell::llvm_sys::LLVMOpcode::{self, *};
use inkwell::llvm_sys::LLVMValueKind::LLVMArgumentValueKind;
use inkwell::llvm_sys::core::{
    LLVMInsertIntoBuilder, LLVMInstructionClone, LLVMInstructionEraseFromParent, LLVMSetOperand,
};
use inkwell::values::{AsValueRef, FunctionValue};
use ounce_formats::passes::{MAX_UNROLLED_STEPS, Rewrite};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{LlvmModule, Value};
use crate::ffi::{self, Text};

/// These have no effect and cannot trap, so the same operands give the same value anywhere.
const PURE: [LLVMOpcode; 15] = [
    LLVMTrunc,
    LLVMZExt,
    LLVMSExt,
    LLVMPtrToInt,
    LLVMIntToPtr,
    LLVMGetElementPtr,
    LLVMAdd,
    LLVMSub,
    LLVMAnd,
    LLVMOr,
    LLVMXor,
    LLVMShl,
    LLVMLShr,
    LLVMAShr,
    LLVMICmp,
];
const UNROLL_AND_SIMPLIFY: &str = "loop(loop-unroll-full),sroa<preserve-cfg>,early-cse,\
    instcombine<no-verify-fixpoint>,simplifycfg";

/// Whether it is pure, and keeps no more values alive than its result does.
fn is_cheap(value: Value) -> bool {
    let is_variable = |it: &Value| it.is_instruction() || it.kind() == Some(LLVMArgumentValueKind);
    value.opcode().is_some_and(|opcode| PURE.contains(&opcode))
        && value.operands().filter(is_variable).count() <= 1
}

impl LlvmModule {
    pub(super) fn rewrite(&self, function: FunctionValue<'static>, rewrite: Rewrite) {
        match rewrite {
            Rewrite::BranchWeights(weights) => self.weigh_branches(function, weights),
            Rewrite::CopyCheapValues => self.copy_cheap_values(function),
            Rewrite::UnrollLoops => self.unroll_short_loops(function),
        }
    }

    /// Weights from a profile or from `__builtin_expect` stay.
    fn weigh_branches(&self, function: FunctionValue<'static>, weights: [u32; 2]) {
        let context = self.module.get_context();
        let [if_true, if_false] = weights.map(|it| context.i32_type().const_int(it.into(), false));
        let name = context.metadata_string("branch_weights");
        let node = context.metadata_node(&[name.into(), if_true.into(), if_false.into()]);
        let kind = context.get_kind_id("prof");
        let terminators =
            function.get_basic_block_iter().filter_map(|block| block.get_terminator());
        for branch in terminators
            .filter(|it| it.is_conditional() == Ok(true) && it.get_metadata(kind).is_none())
        {
            // It fails only for a value that is no node.
            let _ = branch.set_metadata(node, kind);
        }
    }

    /// Computes each cheap value again in every other block that uses it.
    fn copy_cheap_values(&self, function: FunctionValue<'static>) {
        let (builder, mut originals) = (self.module.get_context().create_builder(), Vec::new());
        for block in function.get_basic_block_iter() {
            let instructions: Vec<_> = block.get_instructions().collect();
            let own: FxHashSet<_> = instructions.iter().copied().map(Value::of).collect();
            let mut copies = FxHashMap::default();
            for instruction in instructions.into_iter().filter(|&it| !Value::of(it).is(LLVMPHI)) {
                let user = Value::of(instruction);
                let operands = (0..).zip(user.operands());
                for (index, operand) in
                    operands.filter(|(_, it)| !own.contains(it) && is_cheap(*it))
                {
                    // SAFETY: the operand is a live instruction, and the block takes over its copy.
                    let copy = *copies.entry(operand).or_insert_with(|| unsafe {
                        let copy = LLVMInstructionClone(operand.raw());
                        builder.position_before(&instruction);
                        LLVMInsertIntoBuilder(builder.as_mut_ptr(), copy);
                        originals.push(operand);
                        copy
                    });
                    // SAFETY: the copy has the operand's type, and comes before the user.
                    unsafe { LLVMSetOperand(user.raw(), index, copy) };
                }
            }
        }
        let mut seen = FxHashSet::default();
        for original in originals.into_iter().filter(|&it| seen.insert(it)) {
            if original.users().next().is_none() {
                // SAFETY: nothing uses it, and it is erased once.
                unsafe { LLVMInstructionEraseFromParent(original.raw()) };
            }
        }
    }

    fn unroll_short_loops(&self, function: FunctionValue<'static>) {
        let function = function.as_value_ref();
        // SAFETY: the host and the function are alive.
        unsafe {
            if ffi::ounce_host_mark_for_unrolling(self.host, function, MAX_UNROLLED_STEPS) {
                ffi::ounce_host_run(self.host, function, Text::new(UNROLL_AND_SIMPLIFY));
            }
        }
    }
}
