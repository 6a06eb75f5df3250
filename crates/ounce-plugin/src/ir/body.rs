//! Reads a function's instructions.

use std::hash::BuildHasher;

use inkwell::llvm_sys::{LLVMOpcode, LLVMValueKind};
use inkwell::values::FunctionValue;
use ounce_advisor::ir::{Asm, Body, Detail, Global, Instruction, Intrinsic, Operand};
use ounce_formats::features::{Opcode, TypeClass};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{LlvmModule, Value};

/// `None` for debug information.
pub type IntrinsicClass = Option<(Opcode, Intrinsic)>;

impl LlvmModule {
    pub(super) fn read_body(&self, function: FunctionValue<'_>) -> Option<Body> {
        function.get_first_basic_block()?;
        let (mut body, mut values, mut locals) =
            (Body::default(), Vec::new(), FxHashMap::default());
        for (index, block) in (0..).zip(function.get_basic_block_iter()) {
            // SAFETY: a block is a value, and this one lives as long as its function.
            let label = unsafe {
                Value::new(inkwell::llvm_sys::core::LLVMBasicBlockAsValue(block.as_mut_ptr()))
            };
            locals.insert(label, Operand::Block(index));
            let start = values.len();
            let all = block.get_instructions().map(Value::of);
            values.extend(all.filter(|&value| self.intrinsic_of(value) != Some(None)));
            body.blocks.push(start..values.len());
        }
        locals.reserve(values.len());
        locals
            .extend((0..).zip(&values).map(|(index, &value)| (value, Operand::Instruction(index))));
        let parameters = (0..)
            .map_while(|at| Some((Value::of(function).parameter(at)?, Operand::Parameter(at))));
        locals.extend(parameters);

        body.instructions.reserve(values.len());
        body.operands.reserve(2 * values.len());
        for value in values {
            let instruction = self.read_instruction(value, &locals, &mut body.operands);
            body.instructions.push(instruction);
        }
        Some(body)
    }

    fn read_instruction(
        &self,
        value: Value,
        locals: &FxHashMap<Value, Operand>,
        operands: &mut Vec<Operand>,
    ) -> Instruction {
        let (opcode, detail) = self.classify(value);
        let start = operands.len() as u32;
        let operand = |value| locals.get(&value).copied().unwrap_or_else(|| self.constant(value));
        match opcode {
            Opcode::Alloca | Opcode::LandingPad | Opcode::Jump => {}
            // LLVM's versions differ in whether case values are operands.
            Opcode::Branch | Opcode::Switch => {
                operands.extend(value.operands().take(1).map(operand))
            }
            Opcode::Offset => {
                operands.extend(value.operands().take(1).map(operand));
                operands.extend(value.constant_offset().map(Operand::Integer));
            }
            _ if value.called().is_some() => operands.extend(value.arguments().map(operand)),
            _ => operands.extend(value.operands().map(operand)),
        }
        operands.extend(value.successors().map(operand));
        let is_typed_by_operand = matches!(
            opcode,
            Opcode::Store
                | Opcode::Compare
                | Opcode::FloatCompare
                | Opcode::Return
                | Opcode::Switch
        );
        let typed = is_typed_by_operand.then(|| value.operands().next()).flatten().unwrap_or(value);
        let (class, operands) = (typed.class(), start..operands.len() as u32);
        let (operation, source) =
            (operation(value, opcode), source(value, opcode).unwrap_or(class));
        Instruction { opcode, class, operation, source, detail, operands }
    }

    pub(super) fn constant(&self, value: Value) -> Operand {
        use LLVMValueKind::*;
        let Some(kind) = value.kind() else { return Operand::OtherConstant };
        match kind {
            LLVMConstantIntValueKind => {
                value.integer().map_or(Operand::OtherConstant, Operand::Integer)
            }
            LLVMConstantPointerNullValueKind => Operand::Integer(0),
            LLVMFunctionValueKind if value.intrinsic_id() == 0 => Operand::Function(self.id(value)),
            LLVMGlobalVariableValueKind | LLVMGlobalAliasValueKind => Operand::Global(Global {
                name: value.with_name(|name| FxBuildHasher.hash_one(name)),
                is_constant: value.is_constant_global(),
                is_declaration: value.is_declaration(),
                is_mangled: value.with_name(|name| name.starts_with(b"_Z")),
                is_thread_local: value.is_thread_local(),
            }),
            LLVMConstantFPValueKind | LLVMConstantDataVectorValueKind => Operand::Float,
            LLVMUndefValueValueKind | LLVMPoisonValueKind => Operand::Undefined,
            // An offset from a global, or a fixed address.
            LLVMConstantExprValueKind => {
                value.operands().next().map_or(Operand::OtherConstant, |base| self.constant(base))
            }
            _ => Operand::OtherConstant,
        }
    }

    /// `None` unless the value calls an intrinsic.
    pub(super) fn intrinsic_of(&self, value: Value) -> Option<IntrinsicClass> {
        let callee = value.called()?;
        let id = Some(callee.intrinsic_id()).filter(|&id| id != 0)?;
        let classify = || Intrinsic::classify(&callee.name(), callee.only_accesses_arguments());
        Some(*self.intrinsics.borrow_mut().entry(id).or_insert_with(classify))
    }

    fn classify(&self, value: Value) -> (Opcode, Detail) {
        if let Some(called) = value.called() {
            return self.classify_call(value, called);
        }
        let opcode = plain_opcode(value);
        let detail = match opcode {
            Opcode::Alloca => Detail::Alloca(value.alloca_bytes()),
            Opcode::Switch if value.is(LLVMOpcode::LLVMSwitch) => Detail::Switch(value.cases()),
            Opcode::Load | Opcode::Store | Opcode::Atomic if value.is_volatile() => {
                Detail::Volatile
            }
            _ => Detail::None,
        };
        (opcode, detail)
    }

    fn classify_call(&self, call: Value, called: Value) -> (Opcode, Detail) {
        if let Some(Some((opcode, intrinsic))) = self.intrinsic_of(call) {
            let is_volatile = opcode == Opcode::MemoryIntrinsic && call.is_volatile();
            return (
                opcode,
                if is_volatile { Detail::Volatile } else { Detail::Intrinsic(intrinsic) },
            );
        }
        if let Some((text, constraints)) = called.assembly() {
            // Clobbers, labels and results in registers have no argument.
            let has_argument = |one: &&str| {
                !one.is_empty()
                    && !one.starts_with(['~', '!'])
                    && (!one.starts_with('=') || one.contains('*'))
            };
            let constraints =
                constraints.split(',').filter(has_argument).map(str::to_owned).collect();
            return (Opcode::Asm, Detail::Asm(Box::new(Asm { text, constraints })));
        }
        let callee = call
            .direct_callee()
            .or_else(|| called.aliased_function())
            .map(|callee| self.id(callee));
        let opcode = match callee {
            _ if call.is(LLVMOpcode::LLVMInvoke) => Opcode::Invoke,
            Some(_) => Opcode::Call,
            None => Opcode::IndirectCall,
        };
        let detail = Detail::Call {
            callee,
            may_throw: call.may_throw(),
            is_must_tail: call.is_must_tail(),
            returns_twice: call.returns_twice(),
            names_thread: called.is_declaration() && call.has_no_input(),
        };
        (opcode, detail)
    }
}

/// See [`Instruction::operation`].
fn operation(value: Value, opcode: Opcode) -> u32 {
    let kind = match value.called() {
        Some(callee) if !opcode.is_call() => 0x100 + callee.intrinsic_id(),
        _ => value.opcode().map_or(0, |own| own as u32),
    };
    kind << 8 | value.float_predicate()
}

/// See [`Instruction::source`].
fn source(value: Value, opcode: Opcode) -> Option<TypeClass> {
    match opcode {
        Opcode::FloatCast => value.operands().next().map(Value::class),
        Opcode::FloatMul => value.is(LLVMOpcode::LLVMFRem).then_some(TypeClass::Other),
        _ => None,
    }
}

fn plain_opcode(value: Value) -> Opcode {
    use LLVMOpcode::*;
    if value.is_branch() {
        return if value.successors().count() == 1 { Opcode::Jump } else { Opcode::Branch };
    }
    let Some(opcode) = value.opcode() else { return Opcode::Other };
    match opcode {
        LLVMRet => Opcode::Return,
        LLVMSwitch | LLVMIndirectBr => Opcode::Switch,
        LLVMUnreachable => Opcode::Unreachable,
        LLVMLandingPad => Opcode::LandingPad,
        LLVMResume => Opcode::Resume,
        LLVMAdd => Opcode::Add,
        LLVMSub => Opcode::Sub,
        LLVMMul => Opcode::Mul,
        LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem => Opcode::Divide,
        LLVMShl => Opcode::ShiftLeft,
        LLVMLShr | LLVMAShr => Opcode::ShiftRight,
        LLVMAnd => Opcode::And,
        LLVMOr => Opcode::Or,
        LLVMXor => Opcode::Xor,
        LLVMFAdd | LLVMFSub | LLVMFNeg => Opcode::FloatAdd,
        LLVMFMul | LLVMFDiv | LLVMFRem => Opcode::FloatMul,
        LLVMAlloca => Opcode::Alloca,
        LLVMLoad => Opcode::Load,
        LLVMStore => Opcode::Store,
        LLVMFence | LLVMAtomicCmpXchg | LLVMAtomicRMW => Opcode::Atomic,
        LLVMGetElementPtr if value.constant_offset().is_some() => Opcode::Offset,
        LLVMGetElementPtr => Opcode::Index,
        LLVMTrunc => Opcode::Truncate,
        LLVMZExt => Opcode::ZeroExtend,
        LLVMSExt => Opcode::SignExtend,
        LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc | LLVMFPExt => {
            Opcode::FloatCast
        }
        LLVMPtrToInt | LLVMIntToPtr | LLVMBitCast | LLVMAddrSpaceCast | LLVMFreeze => {
            Opcode::FreeCast
        }
        LLVMICmp => Opcode::Compare,
        LLVMFCmp => Opcode::FloatCompare,
        LLVMPHI => Opcode::Phi,
        LLVMSelect => Opcode::Select,
        LLVMExtractValue | LLVMInsertValue => Opcode::Aggregate,
        LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector => Opcode::Vector,
        _ => Opcode::Other,
    }
}
