//! What a body needs from the link: the symbols that it names, and the run-time routines that
//! the back end calls for what the processor cannot do.

use ounce_formats::Target;
use ounce_formats::features::{Opcode, TypeClass};
use rustc_hash::FxHashSet;

use crate::ir::{self, Body, Detail, FunctionId, Global, Header, Instruction, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Function(FunctionId),
    Variable(Global),
    Routine(Routine),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Routine {
    pub opcode: Opcode,
    pub operation: (u32, [TypeClass; 2]),
    /// A constant divisor, shift or length may need no routine after all.
    pub has_constant: bool,
}

/// What a function's processor does without help. In doubt, it does not.
#[derive(Clone, Copy)]
pub struct Processor {
    /// It has 64-bit integers and both sizes of float.
    pub is_large: bool,
    has_long_integers: bool,
    pub has_divider: bool,
    has_multiplier: bool,
    has_floats: bool,
    has_doubles: bool,
}

impl Processor {
    pub fn of(header: &Header, target: Target) -> Self {
        let is_large = matches!(target, Target::X86_64 | Target::AArch64 | Target::Wasm32)
            || (target == Target::RiscV64 && header.has_divider && header.has_doubles);
        let has_divider = is_large || header.has_divider;
        Self {
            is_large,
            has_long_integers: is_large || target == Target::RiscV64,
            has_divider,
            has_multiplier: has_divider || target == Target::Thumb,
            has_floats: is_large || header.has_floats,
            has_doubles: is_large || header.has_doubles,
        }
    }

    fn computes(self, class: TypeClass) -> bool {
        match class {
            TypeClass::Float => self.has_floats,
            TypeClass::Double => self.has_doubles,
            TypeClass::Int64 => self.has_long_integers,
            TypeClass::Vector => self.is_large,
            TypeClass::WideInt | TypeClass::Other => false,
            _ => true,
        }
    }

    /// Whether a product may be a call, as even that of an index and its stride can be.
    pub fn calls_to_multiply(self, body: &Body) -> bool {
        let is_call = |one| self.routine(body, one).is_some();
        let mut products = body.instructions.iter().filter(|one| one.opcode == Opcode::Mul);
        !self.has_multiplier || products.any(is_call)
    }

    pub fn routine(self, body: &Body, instruction: &Instruction) -> Option<Routine> {
        use {Opcode::*, TypeClass::*};
        let (class, classes) = (instruction.class, [instruction.class, instruction.source]);
        let is_wide = class == WideInt || (class == Int64 && !self.has_long_integers);
        let has_constant = deciding_operand(body, instruction).is_some_and(|it| !it.is_variable());
        let is_routine = match instruction.opcode {
            FloatAdd | FloatMul | FloatCompare | FloatCast => {
                !classes.iter().all(|&one| self.computes(one))
            }
            Divide => is_wide || !self.has_divider,
            Mul | CheckedArithmetic => !self.has_multiplier || (is_wide && !self.has_divider),
            ShiftLeft | ShiftRight => is_wide && !has_constant,
            Intrinsic
                if matches!(
                    instruction.detail,
                    Detail::Intrinsic(ir::Intrinsic::MayBeRoutine | ir::Intrinsic::Inexact)
                ) =>
            {
                matches!(class, Float | Double) || (!self.is_large && class != Void)
            }
            Atomic => !self.is_large && class != Void,
            MemoryIntrinsic => true,
            _ => false,
        };
        is_routine.then_some(Routine {
            opcode: instruction.opcode,
            operation: (instruction.operation, classes),
            has_constant,
        })
    }

    pub fn needs(self, body: &Body, instruction: &Instruction) -> impl Iterator<Item = Need> {
        let symbols = body.values_of(instruction).filter_map(|operand| match operand {
            Operand::Function(function) => Some(Need::Function(function)),
            Operand::Global(global) => Some(Need::Variable(global)),
            _ => None,
        });
        let routine = self.routine(body, instruction).map(Need::Routine);
        symbols.chain(instruction.callee().map(Need::Function)).chain(routine)
    }

    pub fn all_needs(self, body: &Body) -> FxHashSet<Need> {
        body.instructions.iter().flat_map(|one| self.needs(body, one)).collect()
    }
}

/// The one operand that, as a constant, may do away with a routine.
pub fn deciding_operand(body: &Body, instruction: &Instruction) -> Option<Operand> {
    use Opcode::*;
    let position = match instruction.opcode {
        MemoryIntrinsic => 2,
        Divide | ShiftLeft | ShiftRight | Mul | CheckedArithmetic => 1,
        _ => return None,
    };
    body.operands_of(instruction).get(position).copied()
}
