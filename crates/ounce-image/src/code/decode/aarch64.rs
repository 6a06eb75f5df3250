//! AArch64.

use capstone::arch::arm64::Arm64Insn::{self, *};
use capstone::arch::arm64::Arm64Reg::{
    ARM64_REG_FP, ARM64_REG_LR, ARM64_REG_SP, ARM64_REG_W0, ARM64_REG_W30, ARM64_REG_X0,
    ARM64_REG_X28,
};
use capstone::arch::arm64::{Arm64CC, Arm64Operand, Arm64OperandType, Arm64Shift};
use capstone::arch::{ArchDetail, DetailsArchInsn};
use capstone::{Insn, InsnDetail, RegId};

use super::Convention;
use crate::code::instruction::{Effect, Flow, Instruction, Place, Register, Term};

/// The top ten bits of hints, barriers and moves to and from system registers.
const SYSTEM_CLASS: u32 = 0x354;
const NOP: u32 = 0xd503_201f;

pub const CONVENTION: Convention = Convention {
    stack_pointer: Register(31),
    link_registers: &[Register(30)],
    preserved: 0xbff8_0000,
    pushed_by_call: 0,
    has_red_zone: false,
};

fn register(id: RegId) -> Option<Register> {
    let number = match u32::from(id.0) {
        ARM64_REG_FP => 29,
        ARM64_REG_LR => 30,
        ARM64_REG_SP => 31,
        id @ ARM64_REG_X0..=ARM64_REG_X28 => id - ARM64_REG_X0,
        id @ ARM64_REG_W0..=ARM64_REG_W30 => id - ARM64_REG_W0,
        _ => return None,
    };
    Some(Register(number as u8))
}

fn term(operand: &Arm64Operand) -> Term {
    match (&operand.op_type, operand.shift) {
        (&Arm64OperandType::Imm(value), Arm64Shift::Lsl(bits)) => {
            Term::Number(value.wrapping_shl(bits))
        }
        (&Arm64OperandType::Imm(value), _) => Term::Number(value),
        (&Arm64OperandType::Reg(id), Arm64Shift::Invalid) => {
            register(id).map_or(Term::Unknown, Term::Register)
        }
        _ => Term::Unknown,
    }
}

pub fn restate(decoded: &Insn<'_>, detail: &InsnDetail<'_>, one: &mut Instruction) {
    let ArchDetail::Arm64Detail(arm) = detail.arch_detail() else { return };
    let word = decoded.bytes().first_chunk().copied().map_or(0, u32::from_le_bytes);
    if word >> 22 == SYSTEM_CLASS {
        return restate_system(word, one);
    }
    let operands: Vec<_> = arm.operands().collect();
    let target = match operands.last().map_or(Term::Unknown, term) {
        Term::Number(address) => Place::address(address.cast_unsigned()),
        other => Place::at(other, 0),
    };
    let signed_target = Place::at(Term::Unknown, 0);
    one.flow = match Arm64Insn::from(decoded.id().0) {
        ARM64_INS_B | ARM64_INS_BR => {
            one.is_conditional =
                ![Arm64CC::ARM64_CC_AL, Arm64CC::ARM64_CC_INVALID].contains(&arm.cc());
            Flow::Jump(target)
        }
        ARM64_INS_CBZ | ARM64_INS_CBNZ | ARM64_INS_TBZ | ARM64_INS_TBNZ => {
            one.is_conditional = true;
            Flow::Jump(target)
        }
        ARM64_INS_BL | ARM64_INS_BLR => Flow::Call(target),
        ARM64_INS_BRAA | ARM64_INS_BRAAZ | ARM64_INS_BRAB | ARM64_INS_BRABZ => {
            Flow::Jump(signed_target)
        }
        ARM64_INS_BLRAA | ARM64_INS_BLRAAZ | ARM64_INS_BLRAB | ARM64_INS_BLRABZ => {
            Flow::Call(signed_target)
        }
        ARM64_INS_RET | ARM64_INS_RETAA | ARM64_INS_RETAB | ARM64_INS_ERET => Flow::Return,
        ARM64_INS_BRK | ARM64_INS_UDF => Flow::Trap,
        ARM64_INS_SVC => Flow::SupervisorCall,
        ARM64_INS_HLT => Flow::Padding,
        id => {
            one.effects = match arithmetic(id, &operands) {
                Some(effect) => vec![effect],
                None => other_effects(id, &operands, arm.writeback(), detail),
            };
            Flow::Next
        }
    };
}

/// capstone's binding cannot represent a system register that it has no name for, so these
/// instructions' operands must not be asked for.
fn restate_system(word: u32, one: &mut Instruction) {
    let (is_read, to) = (word >> 21 & 1 == 1, (word & 31) as u8);
    // Here 31 is the zero register, and not the stack pointer.
    one.effects.extend((is_read && to != 31).then_some(Effect::Forget(Register(to))));
    one.flow = if word == NOP { Flow::Padding } else { Flow::Next };
}

fn arithmetic(id: Arm64Insn, operands: &[Arm64Operand]) -> Option<Effect> {
    let Term::Register(to) = term(operands.first()?) else { return None };
    let (left, right) = (term(operands.get(1)?), operands.get(2).map(term));
    Some(match (id, left, right) {
        (ARM64_INS_MOV | ARM64_INS_MOVZ, _, None) => Effect::copy(to, left),
        (ARM64_INS_ADR, Term::Number(address), _) => {
            Effect::copy(to, Term::Address(address.cast_unsigned()))
        }
        (ARM64_INS_ADRP, Term::Number(page), _) => Effect::Upper(to, page.cast_unsigned()),
        (ARM64_INS_LDR, Term::Number(address), None) => {
            Effect::Load(to, Place::address(address.cast_unsigned()))
        }
        (ARM64_INS_ADD, _, Some(right)) => Effect::Add(to, left, right),
        (ARM64_INS_SUB, _, Some(right)) => Effect::Subtract(to, left, right),
        (ARM64_INS_AND, _, Some(Term::Number(mask))) => Effect::mask(to, left, mask),
        _ => return None,
    })
}

fn other_effects(
    id: Arm64Insn,
    operands: &[Arm64Operand],
    has_writeback: bool,
    detail: &InsnDetail<'_>,
) -> Vec<Effect> {
    let written = detail.regs_write().iter().filter_map(|&id| register(id));
    let memory = operands.iter().enumerate().find_map(|(index, it)| match it.op_type {
        Arm64OperandType::Mem(memory) => Some((index, memory, register(memory.base())?)),
        _ => None,
    });
    let Some((index, memory, base)) = memory else { return written.map(Effect::Forget).collect() };
    let (offset, is_indexed) = (memory.disp().into(), memory.index() != RegId::INVALID_REG);
    let place = Place { base: Term::Register(base), offset, is_indexed };
    let is_word = |id: RegId| !(ARM64_REG_W0..=ARM64_REG_W30).contains(&id.0.into());
    let mut effects = match (id, &operands[0].op_type, term(&operands[0])) {
        (ARM64_INS_LDR, &Arm64OperandType::Reg(id), Term::Register(to)) if is_word(id) => {
            vec![Effect::Load(to, place)]
        }
        _ => {
            let loaded = written.filter(|&register| register != base || !has_writeback);
            [Effect::Touch(place)].into_iter().chain(loaded.map(Effect::Forget)).collect()
        }
    };
    if has_writeback {
        let step = operands.get(index + 1).map_or(Term::Number(offset), term);
        effects.push(Effect::Add(base, Term::Register(base), step));
    }
    effects
}
