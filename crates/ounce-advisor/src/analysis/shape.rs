//! The features that say what the back end's optional passes will find to do in a body.

use ounce_formats::features::{Opcode, ShapeFeatures};
use rustc_hash::FxHashSet;

use super::Liveness;
use super::loops::{Loop, natural_loops};
use crate::ir::{Body, Detail, Instruction, Operand};

/// LLVM makes no table for fewer cases, nor at `-Oz` for a range with a smaller share of cases.
const TABLE_CASES: usize = 4;
const TABLE_DENSITY_PERCENT: u64 = 40;

/// Those that depend on the body alone.
pub fn shape_features(body: &Body, liveness: &Liveness) -> ShapeFeatures {
    let blocks = body.blocks.iter().enumerate();
    let block_of: Vec<_> =
        blocks.flat_map(|(block, all)| all.clone().map(move |_| block)).collect();
    let mut shape = ShapeFeatures::default();
    add_loops(&mut shape, body, liveness, &block_of);
    add_constants(&mut shape, body);
    add_distant_uses(&mut shape, body, &block_of);
    (0..body.blocks.len()).for_each(|block| add_block(&mut shape, body, block));
    shape
}

pub fn is_wide(operand: Operand) -> bool {
    matches!(operand, Operand::Integer(value) if i8::try_from(value).is_err())
}

/// Whether the instruction takes its constants in registers, and not as immediates.
fn takes_registers(instruction: &Instruction) -> bool {
    instruction.opcode.is_call() || matches!(instruction.opcode, Opcode::Store | Opcode::Select)
}

fn add_loops(shape: &mut ShapeFeatures, body: &Body, liveness: &Liveness, block_of: &[usize]) {
    let loops = natural_loops(body);
    let (mut depths, mut counters) = (vec![0; body.blocks.len()], FxHashSet::default());
    for Loop { header, blocks } in &loops {
        let members: FxHashSet<_> = blocks.iter().copied().collect();
        let exits = |block| body.successors(block).filter(|to| !members.contains(to)).count();
        let mut inside =
            blocks.iter().flat_map(|&one| &body.instructions[body.blocks[one].clone()]);
        shape.natural_loops += 1;
        shape.loops_without_calls += i64::from(!inside.any(|one| one.opcode.is_call()));
        shape.short_loops += i64::from(blocks.len() <= 2);
        shape.top_tested_loops += i64::from(blocks.len() > 1 && exits(*header) > 0);
        shape.loop_exits += blocks.iter().map(|&block| exits(block) as i64).sum::<i64>();
        blocks.iter().for_each(|&block| depths[block] += 1);
        let phis = body.blocks[*header].clone();
        for at in phis.take_while(|&at| body.instructions[at].opcode == Opcode::Phi) {
            let phi = Operand::Instruction(at as u32);
            let is_step = |&next: &Operand| {
                body.definition(next).is_some_and(|step| {
                    matches!(step.opcode, Opcode::Add | Opcode::Offset)
                        && matches!(body.operands_of(step), [from, Operand::Integer(_)] if *from == phi)
                })
            };
            shape.loop_phis += 1;
            if let Some(next) = body.values_of(&body.instructions[at]).find(is_step) {
                shape.counters += 1;
                counters.extend([phi, next]);
            }
        }
    }
    shape.loop_depth = depths.iter().copied().max().unwrap_or(0);

    let mut used = FxHashSet::default();
    let mut in_registers = FxHashSet::default();
    for (at, instruction) in body.instructions.iter().enumerate().filter(|_| !loops.is_empty()) {
        let (opcode, live) = (instruction.opcode, i64::from(liveness.across[at]));
        let counts = body.values_of(instruction).any(|operand| counters.contains(&operand));
        if depths[block_of[at]] == 0 {
            shape.counter_uses_outside += i64::from(counts);
            continue;
        }
        shape.loop_instructions += 1;
        shape.loop_indices += i64::from(opcode == Opcode::Index);
        shape.loop_peak_live = shape.loop_peak_live.max(live);
        if opcode.is_call() {
            shape.loop_calls += 1;
            shape.loop_live_across_calls = shape.loop_live_across_calls.max(live);
        }
        match opcode {
            Opcode::Index if counts => shape.counter_indices += 1,
            Opcode::Mul | Opcode::ShiftLeft | Opcode::ZeroExtend | Opcode::SignExtend if counts => {
                shape.counter_scalings += 1;
                counters.insert(Operand::Instruction(at as u32));
            }
            _ => {}
        }
        for operand in body.values_of(instruction).filter(|_| opcode != Opcode::Phi) {
            shape.loop_float_constants += i64::from(operand == Operand::Float);
            if takes_registers(instruction) && !operand.is_variable() {
                shape.loop_register_constants += i64::from(in_registers.insert(operand));
            }
            let count = match operand {
                _ if !used.insert(operand) => continue,
                Operand::Global(_) | Operand::Function(_) => &mut shape.loop_globals,
                _ if is_wide(operand) && opcode != Opcode::Offset => &mut shape.loop_wide_constants,
                Operand::Parameter(_) => &mut shape.loop_invariants,
                Operand::Instruction(index) => match body.instructions[index as usize].opcode {
                    Opcode::Alloca => &mut shape.loop_stack_objects,
                    _ if depths[block_of[index as usize]] == 0 => &mut shape.loop_invariants,
                    _ => continue,
                },
                _ => continue,
            };
            *count += 1;
        }
    }
}

fn add_constants(shape: &mut ShapeFeatures, body: &Body) {
    let (mut used, mut in_registers) = (FxHashSet::default(), FxHashSet::default());
    for instruction in body.instructions.iter().filter(|one| one.opcode != Opcode::Offset) {
        for constant in body.values_of(instruction).filter(|operand| !operand.is_variable()) {
            let is_repeated = i64::from(!used.insert(constant));
            match constant {
                Operand::Global(_) => shape.repeated_globals += is_repeated,
                Operand::Float => shape.float_constants += 1,
                _ if is_wide(constant) => shape.repeated_wide_constants += is_repeated,
                _ => {}
            }
            shape.phi_constants += i64::from(instruction.opcode == Opcode::Phi);
            if takes_registers(instruction) {
                shape.repeated_register_constants += i64::from(!in_registers.insert(constant));
            }
        }
    }
}

fn add_distant_uses(shape: &mut ShapeFeatures, body: &Body, block_of: &[usize]) {
    use Opcode::*;
    let mut is_used_nearby = vec![false; body.instructions.len()];
    for (at, user) in body.instructions.iter().enumerate() {
        for operand in body.values_of(user) {
            let Operand::Instruction(index) = operand else { continue };
            let (index, home) = (index as usize, block_of[index as usize]);
            match body.instructions[index].opcode {
                _ if user.opcode == Phi => {
                    shape.branching_phi_inputs += i64::from(body.condition(home).is_some());
                }
                _ if home == block_of[at] => is_used_nearby[index] = true,
                Offset | Index => shape.distant_addresses += 1,
                Compare | FloatCompare | Truncate | ZeroExtend | SignExtend | FreeCast => {
                    shape.distant_conditions += 1;
                }
                _ => {}
            }
        }
    }
    let all = body.instructions.iter().zip(is_used_nearby);
    let sinkable =
        all.filter(|(one, is_near)| !is_near && (one.opcode.is_pure() || one.opcode == Load));
    shape.sinkable_values = sinkable.count() as i64;
}

fn add_block(shape: &mut ShapeFeatures, body: &Body, block: usize) {
    let terminator = body.terminator(block);
    shape.longest_block = shape.longest_block.max(body.blocks[block].len() as i64);
    for to in body.successors(block) {
        shape.return_edges += i64::from(body.terminator(to).opcode == Opcode::Return);
        shape.distant_jumps += i64::from(terminator.opcode == Opcode::Jump && to != block + 1);
    }
    let Detail::Switch(values) = &terminator.detail else { return };
    let mut cases: Vec<_> = values.iter().copied().zip(body.successors(block).skip(1)).collect();
    cases.sort_unstable();
    // A gap that no table would span splits the switch.
    let most_gap = cases.len() as u64 * 100 / TABLE_DENSITY_PERCENT;
    for part in cases.chunk_by(|left, right| right.0.abs_diff(left.0) <= most_gap) {
        let entries = part[part.len() - 1].0.abs_diff(part[0].0) + 1;
        let is_run = |left: &(i64, usize), right: &(i64, usize)| {
            right.0.abs_diff(left.0) == 1 && left.1 == right.1
        };
        let runs = part.chunk_by(is_run).count();
        if runs >= TABLE_CASES && part.len() as u64 * 100 >= entries * TABLE_DENSITY_PERCENT {
            shape.table_entries += entries as i64;
            shape.table_runs += runs as i64;
            shape.table_sparseness = 10 * shape.table_entries / shape.table_runs;
        }
    }
}
