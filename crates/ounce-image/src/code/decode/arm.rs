//! Thumb, and the 32-bit Arm instruction set.

use capstone::arch::arm::ArmInsn::{self, *};
use capstone::arch::arm::ArmReg::{
    ARM_REG_D0, ARM_REG_D31, ARM_REG_LR, ARM_REG_PC, ARM_REG_R0, ARM_REG_R12, ARM_REG_SP,
};
use capstone::arch::arm::{ArmCC, ArmOperand, ArmOperandType, ArmShift};
use capstone::arch::{ArchDetail, DetailsArchInsn};
use capstone::{AccessType, Insn, InsnDetail, RegId};

use super::Convention;
use crate::code::instruction::{Effect, Flow, Instruction, Place, Register, Term};
use crate::{Image, Location, SectionId};

const SP: Register = Register(13);
const LR: Register = Register(14);
const PC: Register = Register(15);

pub const CONVENTION: Convention = Convention {
    stack_pointer: SP,
    link_registers: &[LR],
    preserved: 0x2ff0,
    pushed_by_call: 0,
    has_red_zone: false,
};

pub fn is_wide(halfword: u16) -> bool {
    halfword >= 0xe800
}

fn register(id: RegId) -> Option<Register> {
    match u32::from(id.0) {
        ARM_REG_SP => Some(SP),
        ARM_REG_LR => Some(LR),
        ARM_REG_PC => Some(PC),
        id @ ARM_REG_R0..=ARM_REG_R12 => Some(Register((id - ARM_REG_R0) as u8)),
        _ => None,
    }
}

struct Operands {
    all: Vec<ArmOperand>,
    /// What reading `pc` gives.
    pc: u64,
    has_writeback: bool,
}

impl Operands {
    fn register(&self, index: usize) -> Option<Register> {
        match self.all.get(index)?.op_type {
            ArmOperandType::Reg(id) => register(id),
            _ => None,
        }
    }

    fn term(&self, index: usize) -> Term {
        let Some(operand) = self.all.get(index) else { return Term::Unknown };
        match (&operand.op_type, self.register(index)) {
            (&ArmOperandType::Imm(value), _) if operand.subtracted => {
                Term::Number(-i64::from(value).abs())
            }
            (&ArmOperandType::Imm(value), _) => Term::Number(value.into()),
            _ if operand.shift != ArmShift::Invalid => Term::Unknown,
            (_, Some(PC)) => Term::Address(self.pc),
            (_, register) => register.map_or(Term::Unknown, Term::Register),
        }
    }

    /// With two operands, the first is also the left input.
    fn inputs(&self) -> (Term, Term) {
        let last = self.all.len().saturating_sub(1);
        match (self.term(last.saturating_sub(1)), self.term(last)) {
            (Term::Address(pc), number @ Term::Number(_)) => (Term::Address(pc & !3), number),
            inputs => inputs,
        }
    }

    fn target(&self) -> Place {
        match self.term(self.all.len().saturating_sub(1)) {
            Term::Number(address) => Place::address((address as u32).into()),
            other => Place::at(other, 0),
        }
    }

    /// The place that it accesses, and the update of its base register that follows.
    fn memory(&self) -> Option<(Place, Option<Effect>)> {
        let (index, memory) =
            self.all.iter().enumerate().find_map(|(index, it)| match it.op_type {
                ArmOperandType::Mem(memory) => Some((index, memory)),
                _ => None,
            })?;
        let (base, offset) = (register(memory.base())?, i64::from(memory.disp()));
        let offset = if self.all[index].subtracted { -offset.abs() } else { offset };
        let term = if base == PC { Term::Address(self.pc & !3) } else { Term::Register(base) };
        let place = Place { base: term, offset, is_indexed: memory.index() != RegId::INVALID_REG };
        let step = match self.all.get(index + 1) {
            Some(_) => Some(self.term(index + 1)),
            None if place.is_indexed => self.has_writeback.then_some(Term::Unknown),
            None => self.has_writeback.then_some(Term::Number(offset)),
        };
        Some((place, step.map(|step| Effect::Add(base, term, step))))
    }

    /// The bytes of a list of registers that starts at `first`.
    fn list_bytes(&self, first: usize) -> i64 {
        let bytes = |operand: &ArmOperand| match operand.op_type {
            ArmOperandType::Reg(id) if (ARM_REG_D0..=ARM_REG_D31).contains(&id.0.into()) => 8,
            _ => 4,
        };
        self.all.iter().skip(first).map(bytes).sum()
    }

    fn pop(&self, first: usize, effects: &mut Vec<Effect>) {
        let slots = (first..self.all.len()).zip((0..).step_by(4));
        effects.extend(slots.filter_map(|(index, offset)| {
            Some(Effect::Pop(self.register(index)?, Place::at(Term::Register(SP), offset)))
        }));
        effects.push(Effect::advance(SP, self.list_bytes(first)));
    }
}

pub fn restate(decoded: &Insn<'_>, detail: &InsnDetail<'_>, is_thumb: bool, one: &mut Instruction) {
    let ArchDetail::ArmDetail(arm) = detail.arch_detail() else { return };
    let operands = Operands {
        all: arm.operands().collect(),
        pc: one.address.wrapping_add(if is_thumb { 4 } else { 8 }),
        has_writeback: arm.writeback(),
    };
    let id = ArmInsn::from(decoded.id().0);
    one.is_conditional = [ARM_INS_CBZ, ARM_INS_CBNZ].contains(&id)
        || ![ArmCC::ARM_CC_AL, ArmCC::ARM_CC_INVALID].contains(&arm.cc());
    one.flow = match id {
        ARM_INS_BX if operands.register(0) == Some(LR) => Flow::Return,
        ARM_INS_B | ARM_INS_BX | ARM_INS_CBZ | ARM_INS_CBNZ => Flow::Jump(operands.target()),
        ARM_INS_BL | ARM_INS_BLX => Flow::Call(operands.target()),
        ARM_INS_BXNS | ARM_INS_ERET | ARM_INS_RFEIA => Flow::Return,
        ARM_INS_BLXNS => Flow::Call(Place::at(Term::Unknown, 0)),
        ARM_INS_TBB | ARM_INS_TBH => Flow::Switch,
        ARM_INS_UDF | ARM_INS_TRAP => Flow::Trap,
        ARM_INS_SVC => Flow::SupervisorCall,
        ARM_INS_NOP | ARM_INS_BKPT | ARM_INS_HINT => Flow::Padding,
        // Before Thumb-2, this was the no-op.
        ARM_INS_MOV if operands.term(0) == operands.term(1) => Flow::Padding,
        _ => {
            add_effects(id, &operands, detail, &mut one.effects);
            let sets_pc = one.effects.iter().any(|effect| {
                matches!(
                    effect,
                    Effect::Add(PC, ..)
                        | Effect::Subtract(PC, ..)
                        | Effect::Load(PC, _)
                        | Effect::Pop(PC, _)
                        | Effect::Forget(PC)
                )
            });
            if sets_pc { Flow::Jump(Place::register(PC)) } else { Flow::Next }
        }
    };
}

fn add_effects(
    id: ArmInsn,
    operands: &Operands,
    detail: &InsnDetail<'_>,
    effects: &mut Vec<Effect>,
) {
    let ((left, right), memory) = (operands.inputs(), operands.memory());
    let is_on_stack = operands.has_writeback && operands.register(0) == Some(SP);
    match (id, operands.register(0), right) {
        (ARM_INS_PUSH | ARM_INS_VPUSH, ..) => {
            effects.push(Effect::advance(SP, -operands.list_bytes(0)))
        }
        (ARM_INS_POP | ARM_INS_VPOP, ..) => operands.pop(0, effects),
        (ARM_INS_STMDB | ARM_INS_VSTMDB, ..) if is_on_stack => {
            effects.push(Effect::advance(SP, -operands.list_bytes(1)));
        }
        (ARM_INS_LDM | ARM_INS_VLDMIA, ..) if is_on_stack => operands.pop(1, effects),
        (ARM_INS_MOV | ARM_INS_MOVS | ARM_INS_MOVW, Some(to), _) => {
            effects.push(Effect::copy(to, right))
        }
        (ARM_INS_MVN, Some(to), Term::Number(value)) => {
            effects.push(Effect::copy(to, Term::Number(!value)))
        }
        (ARM_INS_MOVT, Some(to), Term::Number(half)) => {
            effects.push(Effect::InsertHigh(to, half as u16))
        }
        (ARM_INS_ADR, Some(to), _) => {
            effects.push(Effect::Add(to, Term::Address(operands.pc & !3), right))
        }
        (ARM_INS_ADD | ARM_INS_ADDW, Some(to), _) => effects.push(Effect::Add(to, left, right)),
        (ARM_INS_SUB | ARM_INS_SUBS | ARM_INS_SUBW, Some(to), _) => {
            effects.push(Effect::Subtract(to, left, right))
        }
        (ARM_INS_RSB, Some(to), _) => effects.push(Effect::Subtract(to, right, left)),
        (ARM_INS_LSL, Some(to), Term::Number(bits)) => {
            effects.push(Effect::ShiftLeft(to, left, bits as u32))
        }
        (ARM_INS_BIC, Some(to), Term::Number(bits)) => effects.push(Effect::mask(to, left, !bits)),
        (ARM_INS_BFC, Some(to), Term::Number(bits @ 1..32)) if left == Term::Number(0) => {
            effects.push(Effect::mask(to, Term::Register(to), -1 << bits));
        }
        (_, first, _) => {
            let Some((place, update)) = memory else {
                return forget_written(operands, detail, effects);
            };
            match (id, first) {
                (ARM_INS_LDR, Some(to)) if update.is_some() && place.base == Term::Register(SP) => {
                    effects.push(Effect::Pop(to, place));
                }
                (ARM_INS_LDR, Some(to)) => effects.push(Effect::Load(to, place)),
                (ARM_INS_STR, _) => effects.push(Effect::Store(operands.term(0), place)),
                _ => {
                    effects.push(Effect::Touch(place));
                    forget_written(operands, detail, effects);
                    effects.retain(|it| !matches!(it, Effect::Forget(base) if update.is_some() && place.base == Term::Register(*base)));
                }
            }
            effects.extend(update);
        }
    }
}

/// capstone does not know how every instruction uses its operands. Those count as written.
fn forget_written(operands: &Operands, detail: &InsnDetail<'_>, effects: &mut Vec<Effect>) {
    let indices =
        (0..operands.all.len()).filter(|&at| operands.all[at].access != Some(AccessType::ReadOnly));
    let doubtful = indices.filter_map(|at| operands.register(at));
    let written = detail.regs_write().iter().filter_map(|&id| register(id));
    effects.extend(doubtful.chain(written).map(Effect::Forget));
}

/// The table of a `tbb` or `tbh` follows it, and a mapping symbol tells where that ends.
pub fn read_branch_tables(instructions: &mut [Instruction], image: &Image, section: SectionId) {
    for one in instructions.iter_mut().filter(|one| one.flow == Flow::Switch) {
        let table = Location { section, address: one.next };
        let code = image.contents_from(Location { address: one.address, ..table });
        let run = image.data_in_code.binary_search_by_key(&table, |(start, _)| *start);
        // The first halfword names `pc` as the base, and the second has the width of an entry.
        let (&[0xdf, 0xe8, fields, _, ref entries @ ..], Ok(run)) = (code, run) else { continue };
        let entries =
            &entries[..entries.len().min((image.data_in_code[run].1 - one.next) as usize)];
        let halfwords = entries.chunks_exact(if fields & 0x10 == 0 { 1 } else { 2 });
        let halfwords =
            halfwords.map(|it| it.iter().rev().fold(0, |all, &it| all << 8 | u64::from(it)));
        one.cases = halfwords.map(|count| one.next.wrapping_add(2 * count)).collect();
    }
}

/// Turns each `it` block into two paths, one for each outcome of its condition. Taken one by
/// one, its instructions would allow paths that pop a frame and do not return.
pub fn split_it_blocks(instructions: &mut [Instruction], image: &Image, section: SectionId) {
    for start in 0..instructions.len() {
        let address = instructions[start].address;
        let &[fields, 0xbf, ..] = image.contents_from(Location { section, address }) else {
            continue;
        };
        let length = 4_usize.saturating_sub(fields.trailing_zeros() as usize);
        let Some([it, block @ ..]) = instructions.get_mut(start..=start + length) else { continue };
        let Some(end) = block.last().map(|last| last.next) else { continue };
        // From bit 4 down, each bit is the lowest one of an instruction's condition.
        let mut following = [end; 2];
        for (position, one) in block.iter_mut().enumerate().rev() {
            let path = &mut following[usize::from(fields >> (4 - position) & 1)];
            (one.next, one.is_conditional) = (std::mem::replace(path, one.address), false);
        }
        (it.next, it.flow) = (following[0], Flow::Jump(Place::address(following[1])));
        it.is_conditional = true;
    }
}
