//! The features that a size model reads.

use std::hash::{BuildHasher, Hash};

use ounce_formats::Target;
use ounce_formats::features::{
    FunctionCounts, FunctionFeatures, Histogram, Opcode, OperandKind, TypeClass,
};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Liveness;
use super::needs::{Processor, deciding_operand};
use super::shape::is_wide;
use crate::ir::{Body, Detail, Header, Instruction, Linkage, Operand};

/// Past this, stack offsets need no longer encodings, and a linear model would overshoot.
const STACK_BYTES_CAP: u64 = 4096;
const NEAR_STACK_BYTES: u64 = 128;
/// About as many instructions as the shortest encoding of a branch can span.
pub const SHORT_BRANCH: usize = 32;

pub fn function_features(
    header: &Header,
    body: &Body,
    liveness: &Liveness,
    target: Target,
    size_cost: i64,
) -> FunctionFeatures {
    let mut features = histograms(body);
    features.counts = counts(header, body, liveness, target, size_cost);
    features
}

fn emits_code(instruction: &&Instruction) -> bool {
    instruction.opcode != Opcode::Marker
}

fn histograms(body: &Body) -> FunctionFeatures {
    let mut features = FunctionFeatures::default();
    for block in &body.blocks {
        let mut previous = None;
        for instruction in body.instructions[block.clone()].iter().filter(emits_code) {
            let opcode = instruction.opcode;
            features.count(Histogram::OpcodeHistogram, opcode, 0);
            features.count(Histogram::OpcodeTypes, opcode, instruction.class as usize);
            if let Some(previous) = previous.replace(opcode) {
                features.count(Histogram::OpcodePairs, previous, opcode as usize);
            }
            for operand in body.values_of(instruction) {
                let kind = match operand {
                    Operand::Instruction(index) => {
                        let definition = body.instructions[index as usize].opcode;
                        features.count(Histogram::DefUsePairs, definition, opcode as usize);
                        match definition {
                            Opcode::Alloca => OperandKind::StackSlot,
                            _ if block.contains(&(index as usize)) => OperandKind::SameBlock,
                            _ => OperandKind::OtherBlock,
                        }
                    }
                    Operand::Parameter(_) => OperandKind::Argument,
                    Operand::Integer(value) => OperandKind::of_integer(value),
                    Operand::Function(_) | Operand::Global(_) => OperandKind::Global,
                    Operand::Block(_)
                    | Operand::Float
                    | Operand::Undefined
                    | Operand::OtherConstant => OperandKind::OtherConstant,
                };
                features.count(Histogram::OperandKinds, opcode, kind as usize);
            }
        }
    }
    features
}

fn counts(
    header: &Header,
    body: &Body,
    liveness: &Liveness,
    target: Target,
    size_cost: i64,
) -> FunctionCounts {
    let calls = || body.instructions.iter().filter(|instruction| instruction.opcode.is_call());
    let arguments_past = |free: usize| -> i64 {
        calls().map(|call| body.values_of(call).count().saturating_sub(free) as i64).sum()
    };
    let live = || liveness.across.iter().map(|&live| i64::from(live));
    let live_at_calls = || {
        live().zip(&body.instructions).filter(|(_, at)| at.opcode.is_call()).map(|(live, _)| live)
    };
    let switches =
        || (0..body.blocks.len()).filter(|&block| body.terminator(block).opcode == Opcode::Switch);
    let (shapes, processor) = (shapes(body), Processor::of(header, target));
    let constants = body.operands.iter().filter(|&&operand| is_wide(operand));
    let blocks = || 0..body.blocks.len();
    let globals = body.operands.iter().filter_map(|operand| match operand {
        Operand::Global(global) => Some(global),
        _ => None,
    });
    let (mut stack_bytes, mut asm_statements) = (0u64, 0);
    for instruction in &body.instructions {
        match &instruction.detail {
            Detail::Alloca(Some(bytes)) => stack_bytes = stack_bytes.saturating_add(*bytes),
            Detail::Asm(asm) => asm_statements += asm.statements() as i64,
            _ => {}
        }
    }
    let (target, is_riscv64) = target.features();
    FunctionCounts {
        target,
        is_riscv64,
        blocks: body.blocks.len() as i64,
        instructions: body.instructions.iter().filter(emits_code).count() as i64,
        size_cost,
        calls: calls().count() as i64,
        tail_calls: blocks().filter(|&block| ends_in_tail_call(body, block)).count() as i64,
        call_arguments: arguments_past(0),
        arguments_past_four: arguments_past(4),
        arguments_past_six: arguments_past(6),
        distinct_callees: distinct(body.calls().map(|(_, callee)| callee)),
        distinct_globals: distinct(globals),
        repeated_instructions: repeats(&shapes, 3),
        long_repeats: repeats(&shapes, 8),
        distinct_constants: distinct(constants),
        parameters: header.parameters as i64,
        loops: body.edges().filter(|(from, to)| to <= from).count() as i64,
        long_branches: body.edges().filter(|&(from, to)| from.abs_diff(to) > SHORT_BRANCH).count()
            as i64,
        switch_targets: switches().map(|block| distinct(body.successors(block))).sum(),
        switch_cases: switches().map(|block| body.successors(block).count() as i64 - 1).sum(),
        stack_bytes: stack_bytes.min(STACK_BYTES_CAP) as i64,
        peak_live: live().max().unwrap_or(0),
        peak_live_across_calls: live_at_calls().max().unwrap_or(0),
        call_pressure_past_6: live_at_calls().map(|live| (live - 6).clamp(0, 6)).sum(),
        values_across_calls: liveness.values_across_calls,
        float_spills: liveness.float_spills,
        crowded_uses: liveness.crowded_uses,
        shared_values: liveness.shared_values,
        pressure_past_8: live().map(|live| (live - 8).clamp(0, 8)).sum(),
        pressure_past_16: live().map(|live| (live - 16).clamp(0, 16)).sum(),
        asm_statements,
        is_variadic: header.is_variadic.into(),
        is_local: (header.linkage == Linkage::Local).into(),
        is_linkonce: (header.linkage == Linkage::LinkOnce).into(),
        has_frame_pointer: header.has_frame_pointer.into(),
        small_core_instructions: if processor.has_divider { 0 } else { shapes.len() as i64 },
        repeated_block_instructions: repeated_block_instructions(body, &shapes),
        ..memory_counts(body, processor, stack_bytes)
    }
}

/// What decides the encodings of addresses, and which operations turn into calls.
fn memory_counts(body: &Body, processor: Processor, stack_bytes: u64) -> FunctionCounts {
    let mut counts = FunctionCounts::default();
    for instruction in body.instructions.iter().filter(emits_code) {
        match (instruction.opcode, deciding_operand(body, instruction)) {
            (Opcode::MemoryIntrinsic, Some(Operand::Integer(bytes @ 0..=64))) => {
                counts.copied_words += (bytes + 7) / 8;
            }
            _ => counts.routine_calls += i64::from(processor.routine(body, instruction).is_some()),
        }
        if stack_bytes > NEAR_STACK_BYTES && instruction.opcode != Opcode::Offset {
            counts.far_stack_uses +=
                body.values_of(instruction).filter(|&it| body.is_on_stack(it)).count() as i64;
        }
        let Some(address) = body.address_of(instruction) else { continue };
        counts.stack_accesses += i64::from(body.is_on_stack(address));
        let offset = body.definition(address).filter(|it| it.opcode == Opcode::Offset);
        let is_far = offset.is_some_and(|it| body.values_of(it).any(is_wide));
        counts.far_accesses += i64::from(is_far);
    }
    counts
}

fn repeated_block_instructions(body: &Body, mut shapes: &[u64]) -> i64 {
    let (mut seen, mut repeated) = (FxHashSet::default(), 0);
    for block in &body.blocks {
        let length = body.instructions[block.clone()].iter().filter(emits_code).count();
        repeated += if seen.insert(shapes.split_off(..length)) { 0 } else { length as i64 };
    }
    repeated
}

fn ends_in_tail_call(body: &Body, block: usize) -> bool {
    let range = &body.blocks[block];
    let [.., call, last] = &body.instructions[range.clone()] else { return false };
    let returned = body.operands_of(last).first();
    last.opcode == Opcode::Return
        && call.opcode.is_call()
        && (last.class == TypeClass::Void
            || returned == Some(&Operand::Instruction(range.end as u32 - 2)))
}

fn distinct(items: impl Iterator<Item = impl Hash + Eq>) -> i64 {
    items.collect::<FxHashSet<_>>().len() as i64
}

/// Repeated runs are what tail merging and the machine outliner share.
fn repeats(shapes: &[u64], length: usize) -> i64 {
    let runs = shapes.windows(length);
    runs.len() as i64 - distinct(runs)
}

/// A hash of each instruction's opcode and of its operands that are not other instructions.
fn shapes(body: &Body) -> Vec<u64> {
    let shape = |instruction: &Instruction| {
        let constants = body.operands_of(instruction).iter().filter(|operand| {
            matches!(operand, Operand::Integer(_) | Operand::Global(_) | Operand::Parameter(_))
        });
        let start = FxBuildHasher.hash_one((instruction.opcode, instruction.callee()));
        constants.fold(start, |hash, constant| FxBuildHasher.hash_one((hash, constant)))
    };
    body.instructions.iter().filter(emits_code).map(shape).collect()
}
