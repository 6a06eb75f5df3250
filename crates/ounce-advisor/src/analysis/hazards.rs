//! What a body does that would mean something else on the far side of a call.

use ounce_formats::features::{Opcode, TypeClass};

use super::masks::Masks;
use crate::ir::{Body, Detail, Instruction, Intrinsic, Operand};

#[derive(Clone, Debug, Default)]
pub struct Hazards {
    pub has_asm: bool,
    /// Its assembly has an operand in memory, which takes a register unless its address folds.
    pub has_memory_operand: bool,
    /// It has a volatile access, assembly or a barrier.
    pub touches_hardware: bool,
    /// Likewise, without the assembly that only computes.
    pub has_hardware_effect: bool,
    pub touches_frame: bool,
    pub calls_setjmp: bool,
    pub has_unknown_intrinsic: bool,
    pub enters_kernel: bool,
    pub uses_floats: bool,
    /// It has a switch or reads constants, which may be a table in read-only data.
    pub may_use_table: bool,
    pub has_switch: bool,
    pub reads_thread_local: bool,
    pub masks: Masks,
}

impl Hazards {
    pub fn of(body: &Body) -> Self {
        let mut found = Self { masks: Masks::of(body), ..Self::default() };
        for instruction in &body.instructions {
            found.add(body, instruction);
        }
        for operand in &body.operands {
            if let Operand::Global(global) = operand {
                found.reads_thread_local |= global.is_thread_local;
                found.may_use_table |= global.is_constant;
            }
            found.may_use_table |= matches!(operand, Operand::Float | Operand::OtherConstant);
        }
        found
    }

    fn add(&mut self, body: &Body, instruction: &Instruction) {
        self.uses_floats |= is_float(instruction.class)
            || (instruction.opcode == Opcode::FloatCast)
            || (instruction.opcode.is_call()
                && body.values_of(instruction).any(|it| it == Operand::Float));
        match &instruction.detail {
            Detail::Intrinsic(Intrinsic::FrameAccess) => self.touches_frame = true,
            Detail::Intrinsic(Intrinsic::SetJump) => self.calls_setjmp = true,
            Detail::Intrinsic(Intrinsic::ThreadPointer) => self.reads_thread_local = true,
            Detail::Intrinsic(Intrinsic::Unknown) => self.has_unknown_intrinsic = true,
            Detail::Intrinsic(Intrinsic::Hardware) | Detail::Volatile => {
                (self.touches_hardware, self.has_hardware_effect) = (true, true);
            }
            Detail::Switch(_) => (self.has_switch, self.may_use_table) = (true, true),
            Detail::Asm(asm) => {
                (self.has_asm, self.touches_hardware) = (true, true);
                self.has_hardware_effect |= !asm.only_computes();
                self.has_memory_operand |= asm.memory_arguments().next().is_some();
                self.touches_frame |= asm.touches_frame();
                self.enters_kernel |= asm.enters_kernel();
            }
            Detail::Call { is_must_tail, returns_twice, names_thread, .. } => {
                self.touches_frame |= is_must_tail;
                self.calls_setjmp |= returns_twice;
                self.reads_thread_local |= names_thread;
            }
            _ => {}
        }
    }
}

pub fn is_float(class: TypeClass) -> bool {
    matches!(class, TypeClass::Float | TypeClass::Double | TypeClass::Vector)
}
