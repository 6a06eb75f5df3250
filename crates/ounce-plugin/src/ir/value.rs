//! Any LLVM value. inkwell's typed values panic on metadata, tokens and target-extension types,
//! so operands are read through this instead.
//!
//! Each method checks the value's kind before it calls LLVM, unless LLVM takes any value.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMOpcode, LLVMTypeKind, LLVMValueKind};
use inkwell::values::AsValueRef;
use ounce_formats::features::TypeClass;

use super::kinds;
use crate::ffi;

/// A value that is alive for the current callback from the shim.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(LLVMValueRef);

/// Calls LLVM on `self`.
macro_rules! llvm {
    ($call:expr) => {
        // SAFETY: the value is alive, and the method has checked its kind where that matters.
        unsafe { $call }
    };
}

impl Value {
    /// # Safety
    /// `raw` must stay alive for the current callback.
    pub unsafe fn new(raw: LLVMValueRef) -> Self {
        Self(raw)
    }

    pub fn of(value: impl AsValueRef) -> Self {
        Self(value.as_value_ref())
    }

    fn non_null(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub fn raw(self) -> LLVMValueRef {
        self.0
    }

    /// `None` for an instruction, and for the kinds that ounce does not tell apart.
    pub fn kind(self) -> Option<LLVMValueKind> {
        llvm!(kinds::value_kind(self.0))
    }

    pub fn is_instruction(self) -> bool {
        !llvm!(LLVMIsAInstruction(self.0)).is_null()
    }

    /// `None` unless this is an instruction of a kind that ounce tells apart.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        llvm!(kinds::opcode(self.0))
    }

    pub fn is(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn class(self) -> TypeClass {
        // SAFETY: every value has a type, which its context owns.
        unsafe { class_of(LLVMTypeOf(self.0)) }
    }

    pub fn with_name<T>(self, read: impl FnOnce(&[u8]) -> T) -> T {
        let mut length = 0;
        read(llvm!(ffi::slice(LLVMGetValueName2(self.0, &mut length).cast(), length)))
    }

    pub fn name(self) -> String {
        self.with_name(|name| String::from_utf8_lossy(name).into_owned())
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        let is_user = !llvm!(LLVMIsAUser(self.0)).is_null();
        let count = if is_user { llvm!(LLVMGetNumOperands(self.0)).unsigned_abs() } else { 0 };
        (0..count).filter_map(move |index| Self::non_null(llvm!(LLVMGetOperand(self.0, index))))
    }

    /// One for each use. Constants other than globals keep no uses, and must not be asked.
    pub fn users(self) -> impl Iterator<Item = Self> {
        let live = |at: inkwell::llvm_sys::prelude::LLVMUseRef| (!at.is_null()).then_some(at);
        let uses = std::iter::successors(live(llvm!(LLVMGetFirstUse(self.0))), move |&at| {
            live(llvm!(LLVMGetNextUse(at)))
        });
        uses.map(|at| Self(llvm!(LLVMGetUser(at))))
    }

    /// The blocks that a terminator leads to.
    pub fn successors(self) -> impl Iterator<Item = Self> {
        let is_terminator = !llvm!(LLVMIsATerminatorInst(self.0)).is_null();
        let count = if is_terminator { llvm!(LLVMGetNumSuccessors(self.0)) } else { 0 };
        (0..count)
            .map(move |index| Self(llvm!(LLVMBasicBlockAsValue(LLVMGetSuccessor(self.0, index)))))
    }

    /// Whether this is a `br`, for which [`Self::opcode`] has no name.
    pub fn is_branch(self) -> bool {
        llvm!(kinds::is_branch(self.0))
    }

    pub fn next_instruction(self) -> Option<Self> {
        self.is_instruction().then(|| Self::non_null(llvm!(LLVMGetNextInstruction(self.0))))?
    }

    /// The terminator of an instruction's block, and the function around it.
    pub fn surroundings(self) -> Option<(Self, Self)> {
        let block = self.is_instruction().then(|| llvm!(LLVMGetInstructionParent(self.0)))?;
        let terminator = Self::non_null(llvm!(LLVMGetBasicBlockTerminator(block)))?;
        Some((terminator, Self(llvm!(LLVMGetBasicBlockParent(block)))))
    }

    /// What a call, an invoke or an `asm goto` calls.
    pub fn called(self) -> Option<Self> {
        use LLVMOpcode::*;
        let is_call = matches!(self.opcode()?, LLVMCall | LLVMInvoke | LLVMCallBr);
        is_call.then(|| Self(llvm!(LLVMGetCalledValue(self.0))))
    }

    /// The called function, if the call has its type. Old-style C can call with another.
    pub fn direct_callee(self) -> Option<Self> {
        let callee =
            self.called().filter(|one| one.kind() == Some(LLVMValueKind::LLVMFunctionValueKind))?;
        llvm!(LLVMGetCalledFunctionType(self.0) == LLVMGlobalGetValueType(callee.0))
            .then_some(callee)
    }

    /// C++ calls most constructors and destructors through an alias.
    pub fn aliased_function(self) -> Option<Self> {
        let alias =
            Some(self).filter(|it| it.kind() == Some(LLVMValueKind::LLVMGlobalAliasValueKind))?;
        Some(Self(llvm!(LLVMAliasGetAliasee(alias.0))))
            .filter(|it| it.kind() == Some(LLVMValueKind::LLVMFunctionValueKind))
    }

    pub fn arguments(self) -> impl Iterator<Item = Self> {
        let count = self.called().map_or(0, |_| llvm!(LLVMGetNumArgOperands(self.0)));
        self.operands().take(count as usize)
    }

    /// Of a function; 0 unless it is an intrinsic.
    pub fn intrinsic_id(self) -> u32 {
        llvm!(LLVMGetIntrinsicID(self.0))
    }

    /// Of a function.
    pub fn parameter(self, index: u32) -> Option<Self> {
        let is_function = self.kind() == Some(LLVMValueKind::LLVMFunctionValueKind);
        (is_function && index < llvm!(LLVMCountParams(self.0)))
            .then(|| Self(llvm!(LLVMGetParam(self.0, index))))
    }

    pub fn is_declaration(self) -> bool {
        llvm!(!LLVMIsAGlobalValue(self.0).is_null() && LLVMIsDeclaration(self.0) != 0)
    }

    pub fn is_constant_global(self) -> bool {
        llvm!(!LLVMIsAGlobalVariable(self.0).is_null() && LLVMIsGlobalConstant(self.0) != 0)
    }

    pub fn is_thread_local(self) -> bool {
        llvm!(!LLVMIsAGlobalVariable(self.0).is_null() && LLVMIsThreadLocal(self.0) != 0)
    }

    /// 0 unless this compares floats.
    pub fn float_predicate(self) -> u32 {
        if self.is(LLVMOpcode::LLVMFCmp) { llvm!(LLVMGetFCmpPredicate(self.0)) as u32 } else { 0 }
    }

    /// The values of a switch's cases.
    pub fn cases(self) -> Vec<i64> {
        let is_switch = self.is(LLVMOpcode::LLVMSwitch);
        let count = if is_switch { llvm!(LLVMGetNumSuccessors(self.0)) - 1 } else { 0 };
        (0..count).map(|index| llvm!(ffi::ounce_switch_case(self.0, index))).collect()
    }

    /// Whether this is a call with a result that takes no argument and reads no memory.
    pub fn has_no_input(self) -> bool {
        self.called().is_some()
            && self.arguments().next().is_none()
            && self.class() != TypeClass::Void
            && llvm!(ffi::ounce_call_reads_nothing(self.0))
    }

    /// The value of an integer constant, saturated if it is wider than 64 bits.
    pub fn integer(self) -> Option<i64> {
        (self.kind() == Some(LLVMValueKind::LLVMConstantIntValueKind)).then(|| match self.class() {
            TypeClass::WideInt | TypeClass::Vector => i64::MAX,
            _ => llvm!(LLVMConstIntGetSExtValue(self.0)),
        })
    }

    pub fn is_volatile(self) -> bool {
        self.is_instruction() && llvm!(ffi::ounce_instruction_is_volatile(self.0))
    }

    /// Of a stack object of fixed size.
    pub fn alloca_bytes(self) -> Option<u64> {
        let mut bytes = 0;
        (self.is(LLVMOpcode::LLVMAlloca) && llvm!(ffi::ounce_alloca_bytes(self.0, &mut bytes)))
            .then_some(bytes)
    }

    /// Of a `getelementptr` with constant indices.
    pub fn constant_offset(self) -> Option<i64> {
        let mut offset = 0;
        let is_gep = self.is(LLVMOpcode::LLVMGetElementPtr);
        (is_gep && llvm!(ffi::ounce_constant_offset(self.0, &mut offset))).then_some(offset)
    }

    pub fn may_throw(self) -> bool {
        self.called().is_some() && llvm!(ffi::ounce_call_may_throw(self.0))
    }

    pub fn is_must_tail(self) -> bool {
        self.called().is_some() && llvm!(ffi::ounce_call_is_must_tail(self.0))
    }

    pub fn returns_twice(self) -> bool {
        self.called().is_some() && llvm!(ffi::ounce_call_returns_twice(self.0))
    }

    /// The size of the structures that a call copies to the stack.
    pub fn by_value_bytes(self) -> u64 {
        self.called().map_or(0, |_| llvm!(ffi::ounce_call_by_value_bytes(self.0)))
    }

    /// Of a function.
    pub fn only_accesses_arguments(self) -> bool {
        self.kind() == Some(LLVMValueKind::LLVMFunctionValueKind)
            && llvm!(ffi::ounce_function_only_accesses_arguments(self.0))
    }

    /// The text and the constraints of inline assembly.
    pub fn assembly(self) -> Option<(String, String)> {
        let read =
            |part: unsafe extern "C" fn(LLVMValueRef, *mut usize) -> *const std::ffi::c_char| {
                let mut length = 0;
                String::from_utf8_lossy(llvm!(ffi::slice(part(self.0, &mut length).cast(), length)))
                    .into_owned()
            };
        let is_assembly = self.kind() == Some(LLVMValueKind::LLVMInlineAsmValueKind);
        is_assembly
            .then(|| (read(LLVMGetInlineAsmAsmString), read(LLVMGetInlineAsmConstraintString)))
    }

    /// The strings among the operands of a metadata node.
    pub fn metadata_strings(self) -> Vec<String> {
        let is_node = !llvm!(LLVMIsAMDNode(self.0)).is_null();
        let count =
            if is_node { llvm!(LLVMGetMDNodeNumOperands(self.0)) } else { return Vec::new() };
        let mut operands = vec![std::ptr::null_mut(); count as usize];
        llvm!(LLVMGetMDNodeOperands(self.0, operands.as_mut_ptr()));
        let text = |operand: Self| {
            let mut length = 0;
            let data = llvm!(LLVMGetMDString(operand.0, &mut length));
            let bytes =
                (!data.is_null()).then(|| llvm!(ffi::slice(data.cast(), length as usize)))?;
            Some(String::from_utf8_lossy(bytes).into_owned())
        };
        operands.into_iter().filter_map(Self::non_null).filter_map(text).collect()
    }
}

/// # Safety
/// `of` must be a live type.
pub unsafe fn class_of(of: LLVMTypeRef) -> TypeClass {
    use LLVMTypeKind::*;
    let Some(kind) = llvm!(kinds::type_kind(of)) else { return TypeClass::Other };
    match kind {
        LLVMVoidTypeKind => TypeClass::Void,
        LLVMIntegerTypeKind => match llvm!(LLVMGetIntTypeWidth(of)) {
            1 => TypeClass::Bool,
            2..=8 => TypeClass::Int8,
            9..=16 => TypeClass::Int16,
            17..=32 => TypeClass::Int32,
            33..=64 => TypeClass::Int64,
            _ => TypeClass::WideInt,
        },
        LLVMPointerTypeKind => TypeClass::Pointer,
        LLVMFloatTypeKind => TypeClass::Float,
        LLVMDoubleTypeKind => TypeClass::Double,
        LLVMVectorTypeKind | LLVMScalableVectorTypeKind => TypeClass::Vector,
        _ => TypeClass::Other,
    }
}
