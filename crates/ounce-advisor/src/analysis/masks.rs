//! The flags and masks of constant-time code. Once LLVM sees both where one is made and where it
//! is applied, it can turn the arithmetic into a branch or a choice of address.

use ounce_formats::features::{Opcode, TypeClass};

use super::folding::{Parameters, parameter_bit};
use crate::ir::{Body, FunctionId, Instruction, Operand};

/// A mask is followed back through this many conversions, and this many packings into a structure.
const MAX_STEPS: usize = 6;
const MAX_PACKINGS: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Masks {
    /// For each `and` that may apply a mask, the parameters that its operands come from.
    pub applied: Vec<Parameters>,
    /// An `and` or a product takes a loaded value or a parameter, which could be a mask or a flag.
    pub may_apply_any: bool,
    /// One takes what a call has returned, or has stored on the stack.
    pub may_apply_result: bool,
    /// A value that is all ones or all zeros is returned, or stored through a parameter.
    pub gives_mask: Outlets,
    /// Likewise a 0 or a 1, of which a caller may make a mask.
    pub gives_flag: Outlets,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Outlets {
    pub is_returned: bool,
    pub is_stored: bool,
}

impl Masks {
    pub fn of(body: &Body) -> Self {
        let mut found = Self::default();
        for instruction in &body.instructions {
            found.applied.extend(masking(body, instruction));
            for factor in factors(body, instruction) {
                let made = body.definition(factor);
                found.may_apply_any |= made.is_none_or(|it| it.opcode == Opcode::Load);
                found.may_apply_result |= made.is_some_and(|it| {
                    it.opcode.is_call()
                        || body.address_of(it).is_some_and(|at| body.is_on_stack(at))
                });
            }
            match (instruction.opcode, body.operands_of(instruction)) {
                (Opcode::Return, &[value]) => {
                    found.gives_mask.is_returned |= holds(body, value, &|it| is_mask(body, it));
                    found.gives_flag.is_returned |=
                        holds(body, value, &|it| comes_from_flag(body, it));
                }
                (Opcode::Store, &[value, address])
                    if matches!(body.base_of(address), Operand::Parameter(_)) =>
                {
                    found.gives_mask.is_stored |= is_mask(body, value);
                    found.gives_flag.is_stored |= comes_from_flag(body, value);
                }
                _ => {}
            }
        }
        found.applied.sort_unstable();
        found.applied.dedup();
        found
    }
}

/// Whether a flag or a mask is stored or passed to a call. `returns_flag` says so of a callee.
pub fn passes_flag_on(body: &Body, returns_flag: impl Fn(FunctionId) -> bool) -> bool {
    let is_result =
        |value| body.definition(value).and_then(Instruction::callee).is_some_and(&returns_flag);
    let is_secret = |value| {
        comes_from_flag(body, value) || is_mask(body, value) || sources(body, value).any(is_result)
    };
    body.instructions.iter().any(|one| {
        let passed = match one.opcode {
            Opcode::Store => 1,
            opcode if opcode.is_call() => usize::MAX,
            _ => 0,
        };
        body.values_of(one).take(passed).any(|value| holds(body, value, &is_secret))
    })
}

/// Whether the value passes `test`, or a field that is packed into it does.
fn holds(body: &Body, value: Operand, test: &dyn Fn(Operand) -> bool) -> bool {
    fn search(body: &Body, value: Operand, test: &dyn Fn(Operand) -> bool, depth: usize) -> bool {
        let packs = |made: &&Instruction| {
            matches!(made.opcode, Opcode::Aggregate | Opcode::Or | Opcode::Vector)
        };
        let packing = body.definition(value).filter(|_| depth > 0).filter(packs);
        test(value)
            || packing.is_some_and(|it| {
                body.values_of(it).any(|part| search(body, part, test, depth - 1))
            })
    }
    search(body, value, test, MAX_PACKINGS)
}

fn variable_operands(body: &Body, instruction: &Instruction) -> Option<[Operand; 2]> {
    let operands: [Operand; 2] = body.operands_of(instruction).try_into().ok()?;
    let are_variable = operands.iter().all(|operand| operand.is_variable());
    (are_variable && instruction.class != TypeClass::Bool).then_some(operands)
}

/// Where the operands of an `and` or a product come from, if neither is a constant.
fn factors(body: &Body, instruction: &Instruction) -> impl Iterator<Item = Operand> {
    let applies = matches!(instruction.opcode, Opcode::And | Opcode::Mul);
    let operands = variable_operands(body, instruction).filter(|_| applies);
    operands.into_iter().flatten().filter_map(|operand| sources(body, operand).last())
}

fn masking(body: &Body, instruction: &Instruction) -> Option<Parameters> {
    (instruction.opcode == Opcode::And).then_some(())?;
    let operands = variable_operands(body, instruction)?;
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
                | Aggregate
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
                | (Opcode::Select, [_, Operand::Integer(_), Operand::Integer(_)])
                | (Opcode::ShiftRight, [_, Operand::Integer(7 | 15 | 31 | 63)])
        )
    })
}

fn comes_from_flag(body: &Body, value: Operand) -> bool {
    sources(body, value).any(|one| is_flag(body, one))
}

fn is_mask(body: &Body, value: Operand) -> bool {
    let made = sources(body, value).filter_map(|one| body.definition(one));
    made.into_iter().any(|made| match (made.opcode, body.operands_of(made)) {
        (Opcode::Sub, [Operand::Integer(0), _]) => true,
        (Opcode::ShiftRight, [_, Operand::Integer(7 | 15 | 31 | 63)]) => true,
        (Opcode::SignExtend, &[flag]) | (Opcode::Add, &[flag, Operand::Integer(-1)]) => {
            comes_from_flag(body, flag)
        }
        _ => false,
    })
}
