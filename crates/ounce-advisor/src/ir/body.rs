//! A function's instructions. Debug information is left out, so `-g` changes no decision.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use ounce_formats::features::{Opcode, TypeClass};

use super::{FunctionId, Intrinsic};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Instruction(u32),
    Parameter(u32),
    Block(u32),
    /// Null pointers too.
    Integer(i64),
    Function(FunctionId),
    Global(Global),
    /// A floating-point or vector constant.
    Float,
    Undefined,
    OtherConstant,
}

impl Operand {
    pub fn is_variable(self) -> bool {
        matches!(self, Self::Instruction(_) | Self::Parameter(_))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Global {
    /// A hash, which alone tells one global from another.
    pub name: u64,
    pub is_constant: bool,
    pub is_declaration: bool,
    pub is_mangled: bool,
    pub is_thread_local: bool,
}

impl PartialEq for Global {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Global {}

impl Hash for Global {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[derive(Clone, Debug)]
pub struct Asm {
    pub text: String,
    /// The constraint of each argument, in order.
    pub constraints: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Detail {
    None,
    /// Without bytes if the size is not fixed.
    Alloca(Option<u64>),
    Volatile,
    /// Without a callee if the call is indirect.
    Call {
        callee: Option<FunctionId>,
        may_throw: bool,
        is_must_tail: bool,
        returns_twice: bool,
        /// It reads nothing and takes nothing, as `__errno_location` does, so only the thread
        /// can change its result.
        names_thread: bool,
    },
    /// The values of the cases, in the order of their destinations after the default.
    Switch(Vec<i64>),
    Intrinsic(Intrinsic),
    Asm(Box<Asm>),
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    /// Of the result; for a store, a comparison or a return, of the first operand.
    pub class: TypeClass,
    /// Tells apart the operations that share an opcode and may need different routines.
    pub operation: u32,
    /// The type that a float is converted from. `Other` for a remainder of floats, which no
    /// processor has, and else the same as `class`.
    pub source: TypeClass,
    pub detail: Detail,
    /// A range of [`Body::operands`]. Calls list their arguments first and not their callee.
    pub operands: Range<u32>,
}

impl Instruction {
    pub fn callee(&self) -> Option<FunctionId> {
        match self.detail {
            Detail::Call { callee, .. } => callee,
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// Ranges of `instructions`. The first is the entry.
    pub blocks: Vec<Range<usize>>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
}

impl Body {
    pub fn operands_of(&self, instruction: &Instruction) -> &[Operand] {
        &self.operands[instruction.operands.start as usize..instruction.operands.end as usize]
    }

    /// Operands other than the blocks that a terminator jumps to.
    pub fn values_of(&self, instruction: &Instruction) -> impl Iterator<Item = Operand> {
        let operands = self.operands_of(instruction).iter().copied();
        operands.filter(|operand| !matches!(operand, Operand::Block(_)))
    }

    pub fn renumber_functions(&mut self, new: impl Fn(FunctionId) -> FunctionId) {
        for instruction in &mut self.instructions {
            if let Detail::Call { callee: Some(id), .. } = &mut instruction.detail {
                *id = new(*id);
            }
        }
        for operand in &mut self.operands {
            if let Operand::Function(id) = operand {
                *id = new(*id);
            }
        }
    }

    pub fn definition(&self, value: Operand) -> Option<&Instruction> {
        let Operand::Instruction(index) = value else { return None };
        Some(&self.instructions[index as usize])
    }

    /// The calls after which the function does nothing but return.
    pub fn tail_calls(&self) -> impl Iterator<Item = &Instruction> {
        let emitted = |block: usize| {
            let all = self.instructions[self.blocks[block].clone()].iter();
            all.filter(|one| !matches!(one.opcode, Opcode::Marker | Opcode::Phi))
        };
        (0..self.blocks.len()).filter_map(move |block| {
            let mut backwards = emitted(block).rev();
            let (last, call) = (backwards.next()?, backwards.next()?);
            let exit = match last.opcode {
                Opcode::Jump => emitted(self.successors(block).next()?).next()?,
                _ => last,
            };
            (call.opcode.is_call() && exit.opcode == Opcode::Return).then_some(call)
        })
    }

    pub fn returns_value(&self) -> bool {
        self.instructions.iter().any(|one| one.opcode == Opcode::Return && !one.operands.is_empty())
    }

    pub fn terminator(&self, block: usize) -> &Instruction {
        &self.instructions[self.blocks[block].end - 1]
    }

    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.operands_of(self.terminator(block)).iter().filter_map(|operand| match *operand {
            Operand::Block(successor) => Some(successor as usize),
            _ => None,
        })
    }

    /// Each edge, as the positions of its terminator and of its destination.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.blocks.len()).flat_map(move |block| {
            self.successors(block)
                .map(move |to| (self.blocks[block].end - 1, self.blocks[to].start))
        })
    }

    /// The value that the block's branch or switch tests.
    pub fn condition(&self, block: usize) -> Option<Operand> {
        let terminator = self.terminator(block);
        let is_conditional = matches!(terminator.opcode, Opcode::Branch | Opcode::Switch);
        is_conditional.then(|| self.values_of(terminator).next()).flatten()
    }

    /// Direct calls to functions, with their callees.
    pub fn calls(&self) -> impl Iterator<Item = (&Instruction, FunctionId)> {
        self.instructions.iter().filter_map(|call| Some((call, call.callee()?)))
    }

    /// The functions that the body calls or takes the address of.
    pub fn references(&self) -> impl Iterator<Item = FunctionId> {
        let addresses = self.operands.iter().filter_map(|operand| match *operand {
            Operand::Function(function) => Some(function),
            _ => None,
        });
        self.calls().map(|(_, callee)| callee).chain(addresses)
    }

    /// The names of the globals that it uses and the ids of its callees, with repeats.
    pub fn symbols(&self) -> impl Iterator<Item = u64> {
        let globals = self.operands.iter().filter_map(|operand| match operand {
            Operand::Global(global) => Some(global.name),
            _ => None,
        });
        globals.chain(self.calls().map(|(_, callee)| callee.0.into()))
    }

    pub fn is_on_stack(&self, pointer: Operand) -> bool {
        self.definition(self.base_of(pointer)).is_some_and(|base| base.opcode == Opcode::Alloca)
    }

    /// The pointer that `pointer` is an offset from.
    pub fn base_of(&self, mut pointer: Operand) -> Operand {
        // Unreachable code may hold a cycle of offsets.
        for _ in 0..16 {
            let Operand::Instruction(index) = pointer else { break };
            let instruction = &self.instructions[index as usize];
            match (instruction.opcode, self.operands_of(instruction)) {
                (Opcode::Offset | Opcode::Index, [base, ..]) => pointer = *base,
                _ => break,
            }
        }
        pointer
    }

    /// The address that a load or a store uses.
    pub fn address_of(&self, instruction: &Instruction) -> Option<Operand> {
        match (instruction.opcode, self.operands_of(instruction)) {
            (Opcode::Load, [address]) | (Opcode::Store, [_, address]) => Some(*address),
            _ => None,
        }
    }
}
