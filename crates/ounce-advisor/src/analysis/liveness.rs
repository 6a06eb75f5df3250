//! Register pressure, from each value's first and last position in the order of the blocks.

use ounce_formats::features::Opcode;

use crate::ir::{Body, Operand};

pub struct Liveness {
    /// For each instruction, the values that are defined before it and used after it.
    pub across: Vec<u32>,
}

impl Liveness {
    pub fn new(body: &Body, parameters: usize) -> Self {
        let count = body.instructions.len();
        let mut last_use = vec![0; count];
        let mut last_parameter_use = vec![0; parameters];
        for (at, instruction) in body.instructions.iter().enumerate() {
            for &operand in body.operands_of(instruction) {
                match Self::register_of(body, operand) {
                    Operand::Instruction(index) => last_use[index as usize] = at,
                    Operand::Parameter(index) => last_parameter_use[index as usize] = at,
                    _ => {}
                }
            }
        }
        let loop_end = Self::loop_ends(body);
        let mut change = vec![0i32; count + 1];
        let mut live = |start: usize, last: usize| {
            // A value that enters a loop stays live through all of it.
            let end = match loop_end[last] {
                Some((head, end)) if start <= head => end,
                _ => last,
            };
            if start < end {
                change[start] += 1;
                change[end] -= 1;
            }
        };
        last_parameter_use.into_iter().for_each(|last| live(0, last));
        for (at, last) in last_use.into_iter().enumerate() {
            if body.instructions[at].opcode != Opcode::Alloca {
                live(at + 1, last);
            }
        }
        let running = change[..count].iter().scan(0, |sum, change| {
            *sum += change;
            Some(sum.unsigned_abs())
        });
        Self { across: running.collect() }
    }

    /// A constant offset folds into its user, which then needs the base.
    fn register_of(body: &Body, operand: Operand) -> Operand {
        let Operand::Instruction(index) = operand else { return operand };
        let instruction = &body.instructions[index as usize];
        match (instruction.opcode, body.operands_of(instruction)) {
            (Opcode::Offset, [base, ..]) => *base,
            _ => operand,
        }
    }

    /// For each instruction, the span of the outermost loop around it.
    fn loop_ends(body: &Body) -> Vec<Option<(usize, usize)>> {
        let mut spans = vec![None; body.instructions.len()];
        let mut covered_from = usize::MAX;
        for block in (0..body.blocks.len()).rev() {
            let Some(head) = body.successors(block).filter(|&to| to <= block).min() else {
                continue;
            };
            let (start, end) = (body.blocks[head].start, body.blocks[block].end - 1);
            if start < covered_from {
                spans[start..covered_from.min(end + 1)].fill(Some((start, end)));
                covered_from = start;
            }
        }
        spans
    }
}
