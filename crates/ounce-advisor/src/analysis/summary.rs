//! What the advisor remembers of a body, so that a call site costs no scan of its own.

use ounce_formats::features::{FunctionCounts, Opcode, TypeClass};
use rustc_hash::FxHashMap;

use super::Liveness;
use super::folding::{Folding, Needs};
use crate::ir::{Body, Detail, FunctionId, Instruction, Intrinsic, Operand};

/// Instructions and branches that fold under the same conditions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Foldable {
    pub instructions: i64,
    pub branches: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub counts: FunctionCounts,
    /// The size estimator's answer.
    pub bytes: i64,
    pub defined_calls: i64,
    pub throwing_calls: i64,
    pub landing_pads: i64,
    pub dead_ends: i64,
    pub loads: i64,
    pub stores: i64,
    pub float_instructions: i64,
    pub large_constants: i64,
    pub constant_returns: i64,
    pub return_edges: i64,
    pub return_class: Option<TypeClass>,
    pub conditional_successors: i64,
    /// Sizes of the stack objects, largest first.
    pub stack_slots: Vec<u64>,
    pub most_call_arguments: i64,
    pub has_dynamic_stack: bool,
    pub has_asm: bool,
    pub touches_frame: bool,
    /// Hashes of the globals and ids of the callees that it uses, sorted.
    pub symbols: Vec<u64>,
    /// The most values live across its calls to each callee.
    pub live_across: FxHashMap<FunctionId, i64>,
    pub foldable: FxHashMap<Needs, Foldable>,
    /// Loads and stores through each parameter.
    pub parameter_accesses: Vec<i64>,
}

impl Summary {
    pub fn new(
        body: &Body,
        liveness: &Liveness,
        counts: FunctionCounts,
        bytes: i64,
        is_defined: impl Fn(FunctionId) -> bool,
    ) -> Self {
        let parameter_accesses = vec![0; counts.parameters as usize];
        let mut summary = Self { counts, bytes, parameter_accesses, ..Self::default() };
        for (instruction, &live) in body.instructions.iter().zip(&liveness.across) {
            summary.count_instruction(body, instruction);
            summary.count_operands(body, instruction);
            if let Some(callee) = instruction.callee() {
                summary.defined_calls += i64::from(is_defined(callee));
                summary.symbols.push(callee.0.into());
                let most = summary.live_across.entry(callee).or_default();
                *most = i64::from(live).max(*most);
            }
        }
        summary.count_edges(body);
        summary.count_foldable(body);
        summary.stack_slots.sort_unstable_by(|a, b| b.cmp(a));
        summary.symbols.sort_unstable();
        summary.symbols.dedup();
        summary
    }

    pub fn stack_bytes(&self) -> u64 {
        self.stack_slots.iter().fold(0, |sum, &slot| sum.saturating_add(slot))
    }

    fn count_instruction(&mut self, body: &Body, instruction: &Instruction) {
        match instruction.opcode {
            Opcode::LandingPad => self.landing_pads += 1,
            Opcode::Unreachable => self.dead_ends += 1,
            Opcode::Load => self.loads += 1,
            Opcode::Store => self.stores += 1,
            Opcode::Return => self.count_return(body, instruction),
            _ => {}
        }
        let class = instruction.class;
        self.float_instructions +=
            i64::from(matches!(class, TypeClass::Float | TypeClass::Double | TypeClass::Vector));
        self.touches_frame |= touches_frame(instruction);
        match instruction.detail {
            Detail::Alloca(Some(bytes)) => self.stack_slots.push(bytes),
            Detail::Alloca(None) => self.has_dynamic_stack = true,
            Detail::Asm(_) => self.has_asm = true,
            Detail::Call { may_throw, .. } => {
                self.throwing_calls += i64::from(may_throw && instruction.opcode != Opcode::Invoke);
                let arguments = body.values_of(instruction).count() as i64;
                self.most_call_arguments = self.most_call_arguments.max(arguments);
            }
            _ => {}
        }
    }

    fn count_operands(&mut self, body: &Body, instruction: &Instruction) {
        for operand in body.values_of(instruction) {
            match operand {
                Operand::Global { name, .. } => {
                    self.large_constants += 1;
                    self.symbols.push(name);
                }
                Operand::Integer(value) if i16::try_from(value).is_err() => {
                    self.large_constants += 1;
                }
                _ => {}
            }
        }
        if let Some(address) = body.address_of(instruction)
            && let Operand::Parameter(index) = body.base_of(address)
        {
            self.parameter_accesses[index as usize] += 1;
        }
    }

    fn count_return(&mut self, body: &Body, instruction: &Instruction) {
        self.return_class = Some(instruction.class);
        let mut returned = body.operands_of(instruction);
        if let [Operand::Instruction(index)] = *returned {
            let choice = &body.instructions[index as usize];
            if matches!(choice.opcode, Opcode::Phi | Opcode::Select) {
                returned = body.operands_of(choice);
            }
        }
        let constants = returned.iter().filter(|value| matches!(value, Operand::Integer(_)));
        self.constant_returns += constants.count() as i64;
    }

    fn count_edges(&mut self, body: &Body) {
        for block in 0..body.blocks.len() {
            let is_conditional = body.condition(block).is_some();
            for successor in body.successors(block) {
                self.conditional_successors += i64::from(is_conditional);
                self.return_edges += i64::from(body.terminator(successor).opcode == Opcode::Return);
            }
        }
    }

    fn count_foldable(&mut self, body: &Body) {
        let folding = Folding::new(body, |_| false);
        let by_arguments =
            |value| folding.of(value).filter(|needs| !needs.inlining && needs.parameters() != 0);
        for index in 0..body.instructions.len() {
            if let Some(needs) = by_arguments(Operand::Instruction(index as u32)) {
                self.foldable.entry(needs).or_default().instructions += 1;
            }
        }
        for block in 0..body.blocks.len() {
            if let Some(needs) = body.condition(block).and_then(by_arguments) {
                let dropped = body.successors(block).count() as i64 - 1;
                self.foldable.entry(needs).or_default().branches += dropped;
            }
        }
    }
}

/// Whether the instruction means something else in another function's frame.
pub fn touches_frame(instruction: &Instruction) -> bool {
    match &instruction.detail {
        Detail::Intrinsic(intrinsic) => *intrinsic == Intrinsic::FrameAccess,
        Detail::Asm(asm) => asm.touches_frame(),
        Detail::Call { is_tied_to_frame, .. } => *is_tied_to_frame,
        _ => false,
    }
}
