//! Which values of a body become constants, given what a call passes.

use ounce_formats::features::{Opcode, TypeClass};

use crate::ir::{Body, Detail, FunctionId, Instruction, Operand};

/// A set of parameters. Those past the 63rd share the last bit.
pub type Parameters = u64;

pub fn parameter_bit(index: usize) -> Parameters {
    1 << index.min(63)
}

/// What must be known for a value to be a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    /// Parameters whose value must be known.
    pub values: Parameters,
    /// Parameters whose pointee must be known.
    pub contents: Parameters,
    /// Whether a call in the body must be inlined too.
    pub inlining: bool,
    /// Whether it rests on the address or the contents of a stack object, or on a part of a structure.
    pub stack: bool,
}

impl Needs {
    fn and(self, other: Self) -> Self {
        Self {
            values: self.values | other.values,
            contents: self.contents | other.contents,
            inlining: self.inlining || other.inlining,
            stack: self.stack || other.stack,
        }
    }

    pub fn parameters(self) -> Parameters {
        self.values | self.contents
    }
}

pub struct Folding {
    /// For each instruction; `None` if its result is never a constant.
    needs: Vec<Option<Needs>>,
}

impl Folding {
    /// `call_folds` says whether a function may return a constant for constant arguments.
    pub fn new(body: &Body, call_folds: impl Fn(FunctionId) -> bool) -> Self {
        let mut folding = Self { needs: Vec::with_capacity(body.instructions.len()) };
        for instruction in &body.instructions {
            let needs = folding.evaluate(body, instruction, &call_folds);
            folding.needs.push(needs);
        }
        folding
    }

    pub fn of(&self, operand: Operand) -> Option<Needs> {
        match operand {
            // A value from further down comes round a loop, whose first turn may still fold.
            Operand::Instruction(index) => {
                self.needs.get(index as usize).copied().unwrap_or(Some(Needs::default()))
            }
            Operand::Parameter(index) => {
                Some(Needs { values: parameter_bit(index as usize), ..Needs::default() })
            }
            _ => Some(Needs::default()),
        }
    }

    fn evaluate(
        &self,
        body: &Body,
        instruction: &Instruction,
        call_folds: impl Fn(FunctionId) -> bool,
    ) -> Option<Needs> {
        let operands = || {
            let mut all = body.values_of(instruction);
            all.try_fold(Needs::default(), |needs, operand| Some(needs.and(self.of(operand)?)))
        };
        let inlining = Needs { inlining: true, ..Needs::default() };
        match (instruction.opcode, &instruction.detail) {
            (_, Detail::Volatile) => None,
            (Opcode::Alloca, _) => Some(Needs { stack: true, ..Needs::default() }),
            (Opcode::Load, _) => {
                let needs = operands()?;
                match body.base_of(body.address_of(instruction)?) {
                    Operand::Global(global) if !global.is_constant => None,
                    Operand::Parameter(index) => {
                        let contents = parameter_bit(index as usize);
                        let values = needs.values & !contents;
                        Some(Needs { values, contents: needs.contents | contents, ..needs })
                    }
                    // A stack object is still in memory because some call has its address.
                    Operand::Instruction(index) => {
                        let is_stack = body.instructions[index as usize].opcode == Opcode::Alloca;
                        is_stack.then(|| needs.and(inlining))
                    }
                    _ => Some(needs),
                }
            }
            (_, Detail::Call { callee: Some(callee), .. }) if call_folds(*callee) => {
                // One known argument may become the field that is read from the result.
                let part = || {
                    let known = body.values_of(instruction).filter_map(|value| self.of(value));
                    let least = known.min_by_key(|needs| needs.parameters().count_ones())?;
                    (instruction.class == TypeClass::Other)
                        .then_some(Needs { stack: true, ..least })
                };
                Some(operands().or_else(part)?.and(inlining))
            }
            (Opcode::Phi, _) => operands(),
            // One known field may be all that a reader of the structure takes.
            (Opcode::Aggregate, _) => operands().or_else(|| {
                let &[whole, field] = body.operands_of(instruction) else { return None };
                let known =
                    self.of(field).or(self.of(whole).filter(|_| whole != Operand::Undefined))?;
                Some(Needs { stack: true, ..known })
            }),
            (opcode, _) if opcode.is_pure() => operands(),
            _ => None,
        }
    }
}
