//! LLVM's enums, read as integers. A host can return a number that the bindings do not have, such
//! as opcode 0 for a rare constant, and holding that in a Rust enum would be undefined behaviour.

use inkwell::llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMOpcode, LLVMTypeKind, LLVMValueKind};

unsafe extern "C" {
    fn LLVMGetInstructionOpcode(value: LLVMValueRef) -> u32;
    fn LLVMGetValueKind(value: LLVMValueRef) -> u32;
    fn LLVMGetTypeKind(of: LLVMTypeRef) -> u32;
}

/// `br`, and the two that LLVM 23 has in its place. The C interface never reuses a number.
const BRANCHES: [u32; 3] = [2, 70, 71];

/// # Safety
/// The value must be alive.
pub unsafe fn is_branch(value: LLVMValueRef) -> bool {
    // SAFETY: the value is alive, and LLVM takes any.
    BRANCHES.contains(&unsafe { LLVMGetInstructionOpcode(value) })
}

/// Defines a reader that returns `None` for all but the listed variants.
macro_rules! reader {
    ($name:ident($subject:ty) -> $kind:ident = $read:ident: $($variant:ident)*) => {
        /// # Safety
        /// The subject must be alive.
        pub unsafe fn $name(subject: $subject) -> Option<$kind> {
            // SAFETY: the subject is alive, and LLVM takes any.
            match unsafe { $read(subject) } {
                $(number if number == $kind::$variant as u32 => Some($kind::$variant),)*
                _ => None,
            }
        }
    };
}

reader! {
    opcode(LLVMValueRef) -> LLVMOpcode = LLVMGetInstructionOpcode:
    LLVMRet LLVMSwitch LLVMIndirectBr LLVMInvoke LLVMUnreachable LLVMCallBr LLVMResume
    LLVMLandingPad LLVMCall LLVMPHI LLVMSelect
    LLVMAdd LLVMSub LLVMMul LLVMUDiv LLVMSDiv LLVMURem LLVMSRem LLVMShl LLVMLShr LLVMAShr LLVMAnd
    LLVMOr LLVMXor LLVMFAdd LLVMFSub LLVMFNeg LLVMFMul LLVMFDiv LLVMFRem LLVMICmp LLVMFCmp
    LLVMAlloca LLVMLoad LLVMStore LLVMFence LLVMAtomicCmpXchg LLVMAtomicRMW LLVMGetElementPtr
    LLVMTrunc LLVMZExt LLVMSExt LLVMFPToUI LLVMFPToSI LLVMUIToFP LLVMSIToFP LLVMFPTrunc LLVMFPExt
    LLVMPtrToInt LLVMIntToPtr LLVMBitCast LLVMAddrSpaceCast LLVMFreeze LLVMExtractValue
    LLVMInsertValue LLVMExtractElement LLVMInsertElement LLVMShuffleVector
}

reader! {
    value_kind(LLVMValueRef) -> LLVMValueKind = LLVMGetValueKind:
    LLVMArgumentValueKind LLVMFunctionValueKind LLVMGlobalVariableValueKind
    LLVMGlobalAliasValueKind LLVMConstantIntValueKind LLVMConstantPointerNullValueKind
    LLVMConstantFPValueKind LLVMConstantDataVectorValueKind LLVMConstantExprValueKind
    LLVMUndefValueValueKind LLVMPoisonValueKind LLVMInlineAsmValueKind
}

reader! {
    type_kind(LLVMTypeRef) -> LLVMTypeKind = LLVMGetTypeKind:
    LLVMVoidTypeKind LLVMIntegerTypeKind LLVMPointerTypeKind LLVMFloatTypeKind LLVMDoubleTypeKind
    LLVMVectorTypeKind LLVMScalableVectorTypeKind
}
