//! RISC-V, of 32 and 64 bits.

use capstone::arch::riscv::RiscVOperand;
use capstone::arch::riscv::RiscVReg::{RISCV_REG_X0, RISCV_REG_X31};
use capstone::arch::{ArchDetail, DetailsArchInsn};
use capstone::{Insn, InsnDetail, RegId};

use super::Convention;
use crate::code::instruction::{Effect, Flow, Instruction, Place, Register, SCRATCH, Term};

const ZERO: Register = Register(0);
const RA: Register = Register(1);
const SP: Register = Register(2);
pub const GLOBAL_POINTER: Register = Register(3);
/// The link register of outlined code and of the routines for `-msave-restore`.
const T0: Register = Register(5);

pub const CONVENTION: Convention = Convention {
    stack_pointer: SP,
    link_registers: &[RA, T0],
    preserved: 0x0ffc_031c,
    pushed_by_call: 0,
    has_red_zone: false,
};

pub fn is_compressed(halfword: u16) -> bool {
    halfword & 3 != 3
}

/// `None` for a floating-point register.
fn register(id: RegId) -> Option<Register> {
    let id = u32::from(id.0);
    (RISCV_REG_X0..=RISCV_REG_X31).contains(&id).then(|| Register((id - RISCV_REG_X0) as u8))
}

fn term(register: Option<Register>) -> Term {
    match register {
        Some(ZERO) => Term::Number(0),
        other => other.map_or(Term::Unknown, Term::Register),
    }
}

pub fn restate(
    decoded: &Insn<'_>,
    detail: &InsnDetail<'_>,
    is_64_bit: bool,
    has_zcmp: bool,
    one: &mut Instruction,
) {
    let ArchDetail::RiscVDetail(riscv) = detail.arch_detail() else { return };
    let mnemonic = decoded.mnemonic().unwrap_or_default().trim_start_matches("c.");
    if let (true, "fsdsp", &[low, high]) = (has_zcmp, mnemonic, decoded.bytes()) {
        one.flow = Flow::Undecoded;
        return restate_extension(u16::from_le_bytes([low, high]).into(), is_64_bit, true, one);
    }
    // Short forms and aliases leave operands out, so registers are counted from both ends.
    let (mut registers, mut number) = (Vec::new(), None);
    for operand in riscv.operands() {
        match operand {
            RiscVOperand::Reg(id) => registers.push(register(id)),
            RiscVOperand::Imm(value) => number = Some(value),
            RiscVOperand::Mem(memory) => {
                registers.push(register(memory.base()));
                number = Some(memory.disp());
            }
            RiscVOperand::Invalid => {}
        }
    }
    let (first, last) = (registers.first().copied().flatten(), registers.last().copied().flatten());
    let (number, has_link) = (number.unwrap_or(0), registers.len() > 1);
    let (near, place) =
        (Place::address(one.address.wrapping_add_signed(number)), Place::at(term(last), number));
    let call = |target, link| match link {
        Some(ZERO) => Flow::Jump(target),
        Some(RA) | None => Flow::Call(target),
        Some(link) => Flow::CallFragment(target, link),
    };
    one.flow = match mnemonic {
        "j" => Flow::Jump(near),
        "jal" => call(near, first),
        "jr" if last == Some(RA) && number == 0 => Flow::Return,
        "jr" => Flow::Jump(place),
        "jalr" => call(place, first.filter(|_| has_link)),
        "ret" | "mret" | "sret" | "uret" => Flow::Return,
        "unimp" => Flow::Trap,
        "ecall" => Flow::SupervisorCall,
        "nop" | "ebreak" => Flow::Padding,
        _ if mnemonic.starts_with('b') => {
            one.is_conditional = true;
            Flow::Jump(near)
        }
        _ => {
            one.effects = effects(mnemonic, &registers, place, is_64_bit, one.address);
            Flow::Next
        }
    };
}

/// `place` has the last register and the immediate.
fn effects(
    mnemonic: &str,
    registers: &[Option<Register>],
    place: Place,
    is_64_bit: bool,
    address: u64,
) -> Vec<Effect> {
    let Place { base: last, offset: number, .. } = place;
    let before_last = term(registers.iter().rev().nth(1).copied().flatten());
    let upper = i64::from((number << 12) as i32);
    let to = registers.first().copied().flatten().filter(|&to| to != ZERO);
    let effect = match (mnemonic.trim_end_matches("sp"), to) {
        ("sb" | "sh" | "sw" | "sd" | "fsw" | "fsd" | "flw" | "fld", _) => Effect::Touch(place),
        // These name only a source.
        (_, None) | ("csrw" | "csrs" | "csrc" | "sfence.vma", _) => return Vec::new(),
        ("lw", Some(to)) if !is_64_bit => Effect::Load(to, place),
        ("ld", Some(to)) => Effect::Load(to, place),
        ("lb" | "lbu" | "lh" | "lhu" | "lw" | "lwu", Some(to)) => {
            return vec![Effect::Touch(place), Effect::Forget(to)];
        }
        ("lui", Some(to)) => Effect::Upper(to, upper.cast_unsigned()),
        ("auipc", Some(to)) => Effect::Upper(to, address.wrapping_add_signed(upper)),
        ("li", Some(to)) => Effect::copy(to, Term::Number(number)),
        ("mv" | "addi" | "addiw" | "addi16" | "addi4spn", Some(to)) => {
            Effect::Add(to, last, Term::Number(number))
        }
        ("add", Some(to)) => Effect::Add(to, before_last, last),
        ("sub", Some(to)) => Effect::Subtract(to, before_last, last),
        ("slli", Some(to)) => Effect::ShiftLeft(to, last, number as u32),
        ("andi", Some(to)) => Effect::mask(to, last, number),
        (_, Some(to)) => Effect::Forget(to),
    };
    vec![effect]
}

/// Deals with the standard extensions that are newer than capstone. Only Zcmp and Zba make frames
/// and addresses, so of the others it is enough to know what they may write.
pub fn restate_extension(word: u32, is_64_bit: bool, has_zcmp: bool, one: &mut Instruction) {
    let field = |low: u32, width: u32| word >> low & ((1 << width) - 1);
    let forget =
        |numbers: std::ops::Range<u32>| numbers.map(|it| Effect::Forget(Register(it as u8)));
    match (field(0, 2), field(13, 3)) {
        // Zba's `sh1add`, `sh2add` and `sh3add`.
        (3, _) if word & 0xfe00_107f == 0x2000_0033 && field(7, 5) != 0 => {
            let [to, shifted, added] = [7, 15, 20].map(|low| Register(field(low, 5) as u8));
            one.effects.push(Effect::ShiftLeft(SCRATCH, term(Some(shifted)), field(13, 2)));
            one.effects.push(Effect::Add(to, term(Some(added)), Term::Register(SCRATCH)));
        }
        (3, _) => {
            // The opcodes of arithmetic, atomics, fences, CSRs, floating point and vectors.
            const HARMLESS: [u32; 16] = [1, 3, 4, 6, 9, 11, 12, 14, 16, 17, 18, 19, 20, 21, 28, 29];
            if !HARMLESS.contains(&field(2, 5)) {
                return;
            }
            let is_integer = [4, 6, 11, 12, 14, 28].contains(&field(2, 5));
            let to = field(7, 5);
            one.effects.extend(forget(to..to + 1).filter(|_| to > 2 || to == 2 && is_integer));
        }
        // Zcb, on x8 to x15.
        (0, 4) => one.effects.extend(forget(8 + field(2, 3)..9 + field(2, 3))),
        (1, 4) => one.effects.extend(forget(8 + field(7, 3)..9 + field(7, 3))),
        // Zcmp's moves between argument and saved registers.
        (2, 5) if has_zcmp && field(10, 3) == 3 => {
            one.effects.extend(forget(8..12).chain(forget(18..24)))
        }
        (2, 5) if has_zcmp && field(11, 2) == 3 && field(4, 4) >= 4 => {
            let registers = if field(4, 4) == 15 { 13 } else { field(4, 4) - 3 };
            let saved = (registers * if is_64_bit { 8 } else { 4 }).next_multiple_of(16);
            let bytes = i64::from(saved + 16 * field(2, 2));
            let (is_push, returns) = (field(9, 2) == 0, field(10, 1) == 1);
            one.effects.push(Effect::advance(SP, if is_push { -bytes } else { bytes }));
            if !is_push {
                one.effects.extend(forget(8..10).chain(forget(18..28)));
            }
            one.flow = if returns { Flow::Return } else { Flow::Next };
            return;
        }
        _ if field(0, 16) == 0 => return one.flow = Flow::Trap,
        _ => return,
    }
    one.flow = Flow::Next;
}
