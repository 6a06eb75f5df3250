//! Which of one function's needs would go if the values that can fold did.

use ounce_formats::features::Opcode;
use rustc_hash::FxHashMap;

use super::constants::{Constants, KnownConstants, sure_blocks};
use crate::analysis::needs::{Need, Processor, deciding_operand};
use crate::functions::{Context, Snapshot};
use crate::ir::{Body, Detail, FunctionId, Instruction, Operand};

/// No back end calls a routine to fill this few bytes.
const INLINE_FILL_BYTES: i64 = 8;

/// A function's needs, by what becomes of them when the values that can fold do.
#[derive(Default)]
pub struct Needs {
    pub sure: Vec<Need>,
    pub behind_branches: Vec<Need>,
    pub conditions: Vec<Operand>,
    /// Each with a value that can fold, and may then do away with it.
    pub computed: Vec<(Need, Operand)>,
}

impl Needs {
    pub fn of(
        function: FunctionId,
        snapshot: &Snapshot,
        context: &Context,
        constants: &Constants<'_>,
        known: &KnownConstants<'_>,
    ) -> Self {
        let Some(body) = snapshot.body(function) else { return Self::default() };
        let processor = Processor::of(snapshot.header(function), context.target);
        // LLVM also computes `exp`, `strlen` and their kin, which the link may lack.
        let is_computed = |need| match need {
            Need::Function(id) => snapshot.header(id).is_library,
            Need::Variable(_) => false,
            Need::Routine(_) => true,
        };
        let folds = known.folding_branches(function, body);
        let folding_blocks = (0..folds.len()).filter(|&block| folds[block]);
        let conditions = folding_blocks.filter_map(|block| body.condition(block)).collect();
        let mut needs = Self { conditions, ..Self::default() };
        let folds_to_constant = |value| known.inlining_folds(function, value);
        let deciders = deciders(body, folds_to_constant);
        if context.may_lack_memset {
            needs.computed = fills_of_vanishing_objects(body, processor, constants);
        }
        for (block, is_sure) in body.blocks.iter().zip(sure_blocks(body, &folds)) {
            for (at, instruction) in block.clone().map(|at| (at, &body.instructions[at])) {
                let is_merge = instruction.opcode == Opcode::Phi && !needs.conditions.is_empty();
                for need in processor.needs(body, instruction) {
                    let before = needs.computed.len();
                    let folding = is_computed(need)
                        .then(|| folding_operands(body, instruction, folds_to_constant));
                    let folding = folding.into_iter().flatten().chain(deciders.get(&at).copied());
                    needs.computed.extend(folding.map(|value| (need, value)));
                    if !is_sure || is_merge {
                        needs.behind_branches.push(need);
                    } else if needs.computed.len() == before {
                        needs.sure.push(need);
                    }
                }
            }
        }
        needs
    }

    pub fn iter(&self) -> impl Iterator<Item = Need> {
        let computed = self.computed.iter().map(|it| &it.0);
        self.sure.iter().chain(&self.behind_branches).chain(computed).copied()
    }
}

/// The operands that fold, if that may be enough to do away with the operation.
fn folding_operands(
    body: &Body,
    instruction: &Instruction,
    folds: impl Fn(Operand) -> bool,
) -> Vec<Operand> {
    let variables = || body.values_of(instruction).filter(|value| value.is_variable());
    if variables().all(&folds) && instruction.opcode != Opcode::MemoryIntrinsic {
        return variables().collect();
    }
    // A product of floats may become a sum, and a comparison of strings one of bytes.
    let takes_any = matches!(instruction.opcode, Opcode::Mul | Opcode::FloatMul | Opcode::Call);
    let deciding = deciding_operand(body, instruction);
    variables().filter(|&value| (takes_any || Some(value) == deciding) && folds(value)).collect()
}

/// For each instruction that can die without a branch, a value that folds and so decides that:
/// the condition of the select that takes its result, or an index into the object that it copies.
fn deciders(body: &Body, folds: impl Fn(Operand) -> bool) -> FxHashMap<usize, Operand> {
    let (mut deciders, mut indices) = (FxHashMap::default(), FxHashMap::default());
    for (at, instruction) in body.instructions.iter().enumerate().rev() {
        let operands = body.operands_of(instruction);
        let own = match (instruction.opcode, operands) {
            (Opcode::Select, &[condition, ..]) => folds(condition).then_some(condition),
            (Opcode::Index, [base, rest @ ..]) => {
                let index = rest.iter().find(|&&index| folds(index));
                indices.extend(index.map(|&index| (body.base_of(*base), index)));
                None
            }
            (Opcode::MemoryIntrinsic, &[to, ..]) => indices.get(&body.base_of(to)).copied(),
            _ => None,
        };
        let is_read =
            instruction.opcode == Opcode::Load && matches!(instruction.detail, Detail::None);
        let inherited = deciders.remove(&at).filter(|_| instruction.opcode.is_pure() || is_read);
        let Some(decider) = own.or(inherited) else { continue };
        deciders.insert(at, decider);
        for &operand in operands {
            if let Operand::Instruction(index) = operand {
                deciders.entry(index as usize).or_insert(decider);
            }
        }
    }
    deciders
}

/// Each large `memset` or `memcpy` of a stack object that stock's inlining may turn into registers,
/// with each callee that is given the object.
fn fills_of_vanishing_objects(
    body: &Body,
    processor: Processor,
    constants: &Constants<'_>,
) -> Vec<(Need, Operand)> {
    let mut callees: FxHashMap<Operand, Vec<FunctionId>> = FxHashMap::default();
    for (call, callee) in body.calls() {
        for object in body.values_of(call).filter(|&it| body.is_on_stack(it)) {
            callees.entry(body.base_of(object)).or_default().push(callee);
        }
    }
    callees.retain(|_, all| all.iter().all(|&callee| constants.stock_may_inline(callee)));
    let fill = |instruction: &Instruction| match (instruction.opcode, body.operands_of(instruction))
    {
        (Opcode::MemoryIntrinsic, &[to, _, Operand::Integer(bytes), ..])
            if bytes > INLINE_FILL_BYTES =>
        {
            let need = Need::Routine(processor.routine(body, instruction)?);
            Some(
                callees
                    .get(&body.base_of(to))?
                    .iter()
                    .map(move |&it| (need, Operand::Function(it))),
            )
        }
        _ => None,
    };
    body.instructions.iter().filter_map(fill).flatten().collect()
}
