//! Register pressure, from each value's first and last position in the order of the blocks.

use std::ops::Range;

use ounce_formats::features::Opcode;

use super::hazards::is_float;
use crate::ir::{Body, Operand};

/// With more live values than this, some are in memory on most targets.
const CROWDED: u32 = 12;

#[derive(Default)]
pub struct Liveness {
    /// For each instruction, the values that are defined before it and used after it.
    pub across: Vec<u32>,
    pub values_across_calls: i64,
    pub float_spills: i64,
    pub crowded_uses: i64,
    pub shared_values: i64,
}

/// The positions between which a value needs a register.
#[derive(Clone, Copy, Default)]
struct Interval {
    start: usize,
    end: usize,
    uses: i64,
    is_float: bool,
}

impl Liveness {
    pub fn new(body: &Body) -> Self {
        let intervals = Self::intervals(body);
        let length = body.instructions.len();
        let mut across = overlaps(length, intervals.iter().map(|one| one.start..one.end));
        // Nothing is saved across a failed assertion or a panic, wherever its block is placed.
        let is_last = |at: usize| {
            body.instructions.get(at + 1).is_some_and(|next| next.opcode == Opcode::Unreachable)
                && body.instructions[at].opcode != Opcode::Invoke
        };
        (0..length).filter(|&at| is_last(at)).for_each(|at| across[at] = 0);
        let returns = |at: usize| body.instructions[at].opcode.is_call() && !is_last(at);
        let calls_before = counts_before((0..length).map(returns));
        let crowded_before = counts_before(across.iter().map(|&live| live > CROWDED));
        let mut liveness = Self { across, ..Self::default() };
        for Interval { start, end, uses, is_float } in intervals {
            liveness.shared_values += i64::from(uses > 1);
            if calls_before[end] > calls_before[start] {
                liveness.values_across_calls += 1;
                liveness.float_spills += i64::from(is_float) * (uses + 1);
            }
            if crowded_before[end] > crowded_before[start] {
                liveness.crowded_uses += uses;
            }
        }
        liveness
    }

    fn intervals(body: &Body) -> Vec<Interval> {
        // No header can tell: the excerpt of a call has parameters of its own.
        let used = body.operands.iter().filter_map(|operand| match operand {
            Operand::Parameter(index) => Some(*index as usize + 1),
            _ => None,
        });
        let parameters = used.max().unwrap_or(0);
        let results = body.instructions.iter().enumerate().map(|(at, instruction)| {
            let is_float = is_float(instruction.class);
            Interval { start: at + 1, is_float, ..Interval::default() }
        });
        let mut intervals: Vec<_> =
            std::iter::repeat_n(Interval::default(), parameters).chain(results).collect();
        for (at, user) in body.instructions.iter().enumerate() {
            for &operand in body.operands_of(user) {
                let index = match Self::register_of(body, operand) {
                    Operand::Parameter(index) => index as usize,
                    Operand::Instruction(index)
                        if body.instructions[index as usize].opcode != Opcode::Alloca =>
                    {
                        parameters + index as usize
                    }
                    _ => continue,
                };
                intervals[index].end = at;
                intervals[index].uses += 1;
            }
        }
        let loops = Self::loop_ends(body);
        for interval in &mut intervals {
            // A value that enters a loop stays live through all of it.
            if let Some((head, end)) = loops[interval.end]
                && interval.start <= head
            {
                interval.end = end;
            }
        }
        intervals.retain(|interval| interval.uses > 0 && interval.start < interval.end);
        intervals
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

/// For each of `length` positions, how many of the ranges hold it.
pub fn overlaps(length: usize, ranges: impl Iterator<Item = Range<usize>>) -> Vec<u32> {
    let mut changes = vec![0i32; length + 1];
    for range in ranges.filter(|range| !range.is_empty()) {
        changes[range.start] += 1;
        changes[range.end] -= 1;
    }
    let sums = changes[..length].iter().scan(0, |sum, change| {
        *sum += change;
        Some(sum.unsigned_abs())
    });
    sums.collect()
}

fn counts_before(marks: impl Iterator<Item = bool>) -> Vec<u32> {
    let counts = marks.scan(0, |count, is_marked| {
        *count += u32::from(is_marked);
        Some(*count)
    });
    std::iter::once(0).chain(counts).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::memory::Block;

    #[test]
    fn a_parameter_is_live_up_to_its_last_use_whatever_its_number() {
        let body = Block::body(|block| {
            block.call(None, &[Operand::Parameter(0)]);
            block.store(Operand::Parameter(7));
        });
        let liveness = Liveness::new(&body);
        assert_eq!((liveness.across, liveness.values_across_calls), (vec![1, 0, 0], 1));
    }
}
