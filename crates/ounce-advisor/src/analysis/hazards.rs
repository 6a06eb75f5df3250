//! What a body does that would mean something else on the far side of a call.

use ounce_formats::features::{Opcode, TypeClass};

use super::folding::{Parameters, parameter_bit};
use crate::ir::{Body, Detail, Instruction, Intrinsic, Operand};

/// A mask is followed back through this many conversions.
const MAX_STEPS: usize = 6;

#[derive(Clone, Debug, Default)]
pub struct Hazards {
    pub has_asm: bool,
    pub touches_frame: bool,
    pub enters_kernel: bool,
    pub uses_floats: bool,
    pub reads_thread_local: bool,
    /// For each `and` that may apply a mask, the parameters that its operands come from.
    pub maskings: Vec<Parameters>,
    /// Whether a value that is all ones or all zeros is returned.
    pub returns_mask: bool,
    /// Whether one is stored through a parameter.
    pub stores_mask: bool,
    /// Whether a 0 or a 1 is returned, of which a caller may make a mask.
    pub returns_flag: bool,
}

impl Hazards {
    pub fn of(body: &Body) -> Self {
        let mut found = Self::default();
        for instruction in &body.instructions {
            found.add(body, instruction);
        }
        found.maskings.sort_unstable();
        found.maskings.dedup();
        found.reads_thread_local |= body
            .operands
            .iter()
            .any(|one| matches!(one, Operand::Global(it) if it.is_thread_local));
        found
    }

    pub fn applies_mask(body: &Body) -> bool {
        body.instructions.iter().any(|instruction| masking(body, instruction).is_some())
    }

    fn add(&mut self, body: &Body, instruction: &Instruction) {
        self.uses_floats |= is_float(instruction.class)
            || (instruction.opcode == Opcode::FloatCast)
            || (instruction.opcode.is_call()
                && body.values_of(instruction).any(|it| it == Operand::Float));
        match &instruction.detail {
            Detail::Intrinsic(Intrinsic::FrameAccess) => self.touches_frame = true,
            Detail::Intrinsic(Intrinsic::ThreadPointer) => self.reads_thread_local = true,
            Detail::Asm(asm) => {
                self.has_asm = true;
                self.touches_frame |= asm.touches_frame();
                self.enters_kernel |= asm.enters_kernel();
            }
            Detail::Call { is_tied_to_frame, names_thread, .. } => {
                self.touches_frame |= is_tied_to_frame;
                self.reads_thread_local |= names_thread;
            }
            _ => {}
        }
        self.maskings.extend(masking(body, instruction));
        match (instruction.opcode, body.operands_of(instruction)) {
            (Opcode::Return, &[value]) => {
                self.returns_mask |= is_mask(body, value);
                self.returns_flag |= sources(body, value).any(|one| is_flag(body, one));
            }
            (Opcode::Store, &[value, address]) => {
                let is_result = matches!(body.base_of(address), Operand::Parameter(_));
                self.stores_mask |= is_result && is_mask(body, value);
            }
            _ => {}
        }
    }
}

pub fn is_float(class: TypeClass) -> bool {
    matches!(class, TypeClass::Float | TypeClass::Double | TypeClass::Vector)
}

fn masking(body: &Body, instruction: &Instruction) -> Option<Parameters> {
    (instruction.opcode == Opcode::And && instruction.class != TypeClass::Bool).then_some(())?;
    let operands: [Operand; 2] = body.operands_of(instruction).try_into().ok()?;
    operands.iter().all(|operand| operand.is_variable()).then_some(())?;
    let parameter = |operand| match sources(body, operand).last()? {
        Operand::Parameter(index) => Some(parameter_bit(index as usize)),
        _ => None,
    };
    let parameters = operands.into_iter().filter_map(parameter).fold(0, |all, one| all | one);
    // `a ^ (mask & (a ^ b))` selects, wherever its mask comes from.
    let is_difference = |operand| {
        let xor = body.definition(operand).filter(|one| one.opcode == Opcode::Xor);
        xor.is_some_and(|xor| body.values_of(xor).all(Operand::is_variable))
    };
    let has_mask = operands.into_iter().any(|one| is_difference(one) || is_mask(body, one));
    (parameters != 0 || has_mask).then_some(parameters)
}

/// The value, and each that it is made from with constants alone.
fn sources(body: &Body, value: Operand) -> impl Iterator<Item = Operand> {
    use Opcode::*;
    let source = |&value: &Operand| {
        let made = body.definition(value)?;
        let converts = matches!(
            made.opcode,
            Add | Sub
                | And
                | Xor
                | ShiftLeft
                | ShiftRight
                | Truncate
                | ZeroExtend
                | SignExtend
                | FreeCast
                | Vector
        );
        let mut variables = body.values_of(made).filter(|one| one.is_variable());
        variables.next().filter(|_| converts && variables.next().is_none())
    };
    std::iter::successors(Some(value), source).take(MAX_STEPS)
}

fn is_flag(body: &Body, value: Operand) -> bool {
    body.definition(value).is_some_and(|made| {
        matches!(
            (made.opcode, body.operands_of(made)),
            (Opcode::Compare, _)
                | (Opcode::And, [_, Operand::Integer(1)])
                | (Opcode::ShiftRight, [_, Operand::Integer(7 | 15 | 31 | 63)])
        )
    })
}

fn is_mask(body: &Body, value: Operand) -> bool {
    let comes_from_flag = |value| sources(body, value).any(|one| is_flag(body, one));
    let made = sources(body, value).filter_map(|one| body.definition(one));
    made.into_iter().any(|made| match (made.opcode, body.operands_of(made)) {
        (Opcode::Sub, [Operand::Integer(0), _]) => true,
        (Opcode::ShiftRight, [_, Operand::Integer(7 | 15 | 31 | 63)]) => true,
        (Opcode::SignExtend, &[flag]) | (Opcode::Add, &[flag, Operand::Integer(-1)]) => {
            comes_from_flag(flag)
        }
        _ => false,
    })
}
