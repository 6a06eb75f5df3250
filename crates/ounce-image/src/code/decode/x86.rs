//! x86-64.

use capstone::arch::x86::X86Insn::{self, *};
use capstone::arch::x86::X86Reg::*;
use capstone::arch::x86::{X86Operand, X86OperandType};
use capstone::arch::{ArchDetail, DetailsArchInsn};
use capstone::{Insn, InsnDetail, InsnGroupType, RegId};

use super::Convention;
use crate::Image;
use crate::code::instruction::{Effect, Flow, Instruction, Place, Register, SCRATCH, Term};

const SP: Register = Register(4);
const BP: Register = Register(5);
const WORD_BYTES: i64 = 8;
/// Code that is linked below this is position-independent, so its immediates are only numbers.
const LOWEST_FIXED_ADDRESS: u64 = 0x1_0000;

pub const CONVENTION: Convention = Convention {
    stack_pointer: SP,
    link_registers: &[],
    preserved: 0xf038,
    pushed_by_call: WORD_BYTES,
    has_red_zone: true,
};

/// The whole register that `id` is a part of.
fn register(id: RegId) -> Option<Register> {
    let number = match u32::from(id.0) {
        X86_REG_RAX | X86_REG_EAX | X86_REG_AX | X86_REG_AL | X86_REG_AH => 0,
        X86_REG_RCX | X86_REG_ECX | X86_REG_CX | X86_REG_CL | X86_REG_CH => 1,
        X86_REG_RDX | X86_REG_EDX | X86_REG_DX | X86_REG_DL | X86_REG_DH => 2,
        X86_REG_RBX | X86_REG_EBX | X86_REG_BX | X86_REG_BL | X86_REG_BH => 3,
        X86_REG_RSP | X86_REG_ESP | X86_REG_SP | X86_REG_SPL => 4,
        X86_REG_RBP | X86_REG_EBP | X86_REG_BP | X86_REG_BPL => 5,
        X86_REG_RSI | X86_REG_ESI | X86_REG_SI | X86_REG_SIL => 6,
        X86_REG_RDI | X86_REG_EDI | X86_REG_DI | X86_REG_DIL => 7,
        id => {
            let firsts = [X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B];
            8 + firsts.into_iter().find_map(|first| id.checked_sub(first).filter(|&it| it < 8))?
        }
    };
    Some(Register(number as u8))
}

fn term(operand: &X86Operand) -> Term {
    match operand.op_type {
        X86OperandType::Imm(value) => Term::Number(value),
        X86OperandType::Reg(id) if operand.size >= 4 => {
            register(id).map_or(Term::Unknown, Term::Register)
        }
        _ => Term::Unknown,
    }
}

/// `next` is the address of the next instruction.
fn place(operand: &X86Operand, next: u64, has_fixed_addresses: bool) -> Option<Place> {
    let X86OperandType::Mem(memory) = operand.op_type else { return None };
    let (is_indexed, offset) = (memory.index() != RegId::INVALID_REG, memory.disp());
    let absolute = Place { is_indexed, ..Place::address(offset.cast_unsigned()) };
    Some(match register(memory.base()) {
        _ if [X86_REG_FS, X86_REG_GS].contains(&memory.segment().0.into()) => {
            Place::at(Term::Unknown, 0)
        }
        _ if u32::from(memory.base().0) == X86_REG_RIP => Place::at(Term::Address(next), offset),
        Some(base)
            if base != SP
                && has_fixed_addresses
                && offset >= LOWEST_FIXED_ADDRESS.cast_signed() =>
        {
            Place { is_indexed: true, ..absolute }
        }
        Some(base) => Place { base: Term::Register(base), offset, is_indexed },
        None if has_fixed_addresses => absolute,
        None => Place::at(Term::Unknown, 0),
    })
}

pub fn restate(decoded: &Insn<'_>, detail: &InsnDetail<'_>, image: &Image, one: &mut Instruction) {
    let ArchDetail::X86Detail(x86) = detail.arch_detail() else { return };
    let operands: Vec<_> = x86.operands().collect();
    let has_fixed_addresses = image.sections[0].address >= LOWEST_FIXED_ADDRESS;
    let memory = operands.iter().find_map(|it| place(it, one.next, has_fixed_addresses));
    let is_branch = detail.groups().iter().any(|group| {
        [InsnGroupType::CS_GRP_JUMP, InsnGroupType::CS_GRP_BRANCH_RELATIVE]
            .contains(&group.0.into())
    });
    let mut target = || match (operands.first().map_or(Term::Unknown, term), memory) {
        (_, Some(slot)) => {
            one.effects.push(Effect::Load(SCRATCH, slot));
            Place::register(SCRATCH)
        }
        (Term::Number(address), _) => Place::address(address.cast_unsigned()),
        (other, _) => Place::at(other, 0),
    };
    let id = X86Insn::from(decoded.id().0);
    one.flow = match id {
        X86_INS_CALL | X86_INS_LCALL => Flow::Call(target()),
        _ if is_branch => Flow::Jump(target()),
        X86_INS_RET | X86_INS_RETF | X86_INS_RETFQ | X86_INS_IRETQ => Flow::Return,
        X86_INS_UD2 | X86_INS_UD1 | X86_INS_UD0 | X86_INS_INT3 => Flow::Trap,
        X86_INS_NOP | X86_INS_HLT => Flow::Padding,
        _ => {
            let as_address = |it: Term| match it {
                Term::Number(value)
                    if has_fixed_addresses && value >= LOWEST_FIXED_ADDRESS.cast_signed() =>
                {
                    Term::Address(value.cast_unsigned())
                }
                other => other,
            };
            let source = operands.last().map_or(Term::Unknown, term);
            one.effects = effects(id, &operands, as_address(source), memory, detail);
            Flow::Next
        }
    };
    one.is_conditional =
        matches!(one.flow, Flow::Jump(_)) && ![X86_INS_JMP, X86_INS_LJMP].contains(&id);
}

fn effects(
    id: X86Insn,
    operands: &[X86Operand],
    source: Term,
    memory: Option<Place>,
    detail: &InsnDetail<'_>,
) -> Vec<Effect> {
    let first = operands.first().map_or(Term::Unknown, term);
    let touch = memory.map(Effect::Touch);
    let written = detail.regs_write().iter().filter_map(|&id| register(id));
    let effect = match (id, first, memory) {
        (X86_INS_PUSH | X86_INS_PUSHFQ, ..) => {
            let push = [Effect::copy(SCRATCH, source), Effect::advance(SP, -WORD_BYTES)];
            return touch.into_iter().chain(push).collect();
        }
        (X86_INS_POP | X86_INS_POPFQ, ..) if first != Term::Register(SP) => {
            let popped = written.filter(|&register| register != SP).map(Effect::Forget);
            return popped.chain([Effect::advance(SP, WORD_BYTES)]).collect();
        }
        (X86_INS_LEAVE, ..) => {
            return vec![
                Effect::Add(SP, Term::Register(BP), Term::Number(WORD_BYTES)),
                Effect::Forget(BP),
            ];
        }
        (X86_INS_LEA, Term::Register(to), Some(place)) => {
            let step = if place.is_indexed { Term::Unknown } else { Term::Number(place.offset) };
            return vec![Effect::Touch(place), Effect::Add(to, place.base, step)];
        }
        (X86_INS_MOV, Term::Register(to), Some(place)) if operands[0].size == 8 => {
            Effect::Load(to, place)
        }
        (X86_INS_MOV, Term::Unknown, Some(place)) => {
            let copy = Effect::copy(SCRATCH, source);
            return [Effect::Touch(place), copy]
                .into_iter()
                .chain(written.map(Effect::Forget))
                .collect();
        }
        (X86_INS_MOV | X86_INS_MOVABS, Term::Register(to), None) => Effect::copy(to, source),
        (X86_INS_ADD, Term::Register(to), None) => Effect::Add(to, first, source),
        (X86_INS_SUB, Term::Register(to), None) => Effect::Subtract(to, first, source),
        (X86_INS_AND, Term::Register(to), None) => match source {
            Term::Number(mask) => Effect::mask(to, first, mask),
            _ => Effect::Forget(to),
        },
        _ => return touch.into_iter().chain(written.map(Effect::Forget)).collect(),
    };
    vec![effect]
}
