//! Runs capstone over a stretch of code, and hands each instruction to its architecture's module.

mod aarch64;
mod arm;
mod riscv;
mod x86;

use std::collections::BTreeSet;
use std::ops::Range;

use capstone::{Arch, Capstone, ExtraMode, Insn, Mode};

use super::instruction::{Flow, Instruction, Register};
use crate::{Architecture, Image, Location};

/// How an architecture calls functions.
#[derive(Clone, Copy)]
pub struct Convention {
    pub stack_pointer: Register,
    /// Those that hold a return address on entry.
    pub link_registers: &'static [Register],
    /// A bit for each register that a call leaves as it was.
    pub preserved: u64,
    pub pushed_by_call: i64,
    /// Whether a function that calls none may use memory below the stack pointer.
    pub has_red_zone: bool,
}

impl Convention {
    pub fn of(architecture: Architecture) -> Option<Self> {
        match architecture {
            Architecture::Arm => Some(arm::CONVENTION),
            Architecture::AArch64 => Some(aarch64::CONVENTION),
            Architecture::RiscV { .. } => Some(riscv::CONVENTION),
            Architecture::X86_64 => Some(x86::CONVENTION),
            Architecture::Wasm | Architecture::Other => None,
        }
    }
}

pub use riscv::GLOBAL_POINTER;

pub struct Decoder<'a> {
    image: &'a Image,
    capstone: Capstone,
    /// For the Arm instruction set, where `capstone` is for Thumb.
    for_a32: Option<Capstone>,
}

fn capstone(arch: Arch, mode: Mode, extra: &[ExtraMode]) -> Option<Capstone> {
    let mut capstone = Capstone::new_raw(arch, mode, extra.iter().copied(), None).ok()?;
    capstone.set_detail(true).ok().map(|()| capstone)
}

impl<'a> Decoder<'a> {
    pub fn new(image: &'a Image) -> Option<Self> {
        let (arch, mode, extra): (_, _, &[_]) = match image.architecture {
            Architecture::Arm => (Arch::ARM, Mode::Thumb, &[ExtraMode::MClass, ExtraMode::V8]),
            Architecture::AArch64 => (Arch::ARM64, Mode::Arm, &[]),
            Architecture::RiscV { is_64_bit, .. } => (
                Arch::RISCV,
                if is_64_bit { Mode::RiscV64 } else { Mode::RiscV32 },
                &[ExtraMode::RiscVC],
            ),
            Architecture::X86_64 => (Arch::X86, Mode::Mode64, &[]),
            Architecture::Wasm | Architecture::Other => return None,
        };
        let for_a32 = (arch == Arch::ARM).then(|| capstone(arch, Mode::Arm, &[])).flatten();
        Some(Self { image, capstone: capstone(arch, mode, extra)?, for_a32 })
    }

    /// The instructions from `start` up to `end`, without the data between them.
    pub fn decode(&self, start: Location, end: u64, is_thumb: bool) -> Vec<Instruction> {
        let capstone = self.for_a32.as_ref().filter(|_| !is_thumb).unwrap_or(&self.capstone);
        let (mut instructions, mut literals) = (Vec::new(), BTreeSet::new());
        for run in self.runs_of_code(start, end) {
            let mut address = run.start;
            while address < run.end {
                let code = self.image.contents_from(Location { address, ..start });
                let code = &code[..code.len().min((run.end - address) as usize)];
                let Some(mut stream) =
                    capstone.disasm_iter(code, address).ok().filter(|_| !code.is_empty())
                else {
                    break;
                };
                // capstone stops at what it cannot decode, and starts again after it.
                loop {
                    // Without mapping symbols, only their loads tell constants from code.
                    if literals.remove(&address) {
                        address = address.saturating_add(4);
                        break;
                    }
                    let decoded = stream.next();
                    let one = match &decoded {
                        Some(decoded) => self.restate(capstone, decoded, is_thumb),
                        None => self.undecoded(Location { address, ..start }, is_thumb),
                    };
                    if self.image.architecture == Architecture::Arm {
                        literals.extend(one.literal());
                    }
                    address = one.next;
                    instructions.push(one);
                    if decoded.is_none() || address >= run.end {
                        break;
                    }
                }
            }
        }
        if is_thumb {
            arm::read_branch_tables(&mut instructions, self.image, start.section);
            arm::split_it_blocks(&mut instructions, self.image, start.section);
        }
        instructions
    }

    fn runs_of_code(&self, start: Location, end: u64) -> Vec<Range<u64>> {
        let data = &self.image.data_in_code;
        let later = &data[data.partition_point(|(at, _)| *at < start)..];
        let (mut runs, mut from) = (Vec::new(), start.address);
        for (at, data_end) in
            later.iter().take_while(|(at, _)| *at < Location { address: end, ..start })
        {
            runs.push(from..at.address);
            from = *data_end;
        }
        runs.push(from..end);
        runs
    }

    fn restate(&self, capstone: &Capstone, decoded: &Insn<'_>, is_thumb: bool) -> Instruction {
        let (address, next) = (decoded.address(), decoded.address() + decoded.len() as u64);
        let mut one = Instruction { address, next, ..Instruction::default() };
        let Ok(detail) = capstone.insn_detail(decoded) else {
            return Instruction { flow: Flow::Undecoded, ..one };
        };
        match self.image.architecture {
            Architecture::Arm => arm::restate(decoded, &detail, is_thumb, &mut one),
            Architecture::AArch64 => aarch64::restate(decoded, &detail, &mut one),
            Architecture::RiscV { is_64_bit, has_zcmp } => {
                riscv::restate(decoded, &detail, is_64_bit, has_zcmp, &mut one);
            }
            _ => x86::restate(decoded, &detail, self.image, &mut one),
        }
        one
    }

    fn undecoded(&self, at @ Location { address, .. }: Location, is_thumb: bool) -> Instruction {
        let start = self.image.contents_from(at).iter().take(4);
        let word = start.rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        let halfword = word as u16;
        let bytes = match self.image.architecture {
            Architecture::X86_64 => 1,
            Architecture::Arm if is_thumb && !arm::is_wide(halfword) => 2,
            Architecture::RiscV { .. } if riscv::is_compressed(halfword) => 2,
            _ => 4,
        };
        let next = address.saturating_add(bytes);
        let mut one =
            Instruction { address, next, flow: Flow::Undecoded, ..Instruction::default() };
        if let Architecture::RiscV { is_64_bit, has_zcmp } = self.image.architecture {
            riscv::restate_extension(word, is_64_bit, has_zcmp, &mut one);
        }
        one
    }
}
