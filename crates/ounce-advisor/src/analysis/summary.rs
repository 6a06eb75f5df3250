//! What the advisor remembers of a body, so that a call site costs no scan of its own.

use ounce_formats::features::{FunctionCounts, Opcode, TypeClass};
use rustc_hash::FxHashMap;

use super::folding::{Folding, Needs};
use super::function_features::SHORT_BRANCH;
use super::hazards::is_float;
use super::liveness::overlaps;
use super::{Hazards, Liveness};
use crate::ir::{Body, Detail, FunctionId, Instruction, Operand};

/// Instructions and branches that fold under the same conditions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Foldable {
    pub instructions: i64,
    pub branches: i64,
}

/// What passes over the calls to one callee: the most at any of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Across {
    pub values: i64,
    pub branches: i64,
    pub short_branches: i64,
    pub loops: i64,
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
    pub stack_uses: i64,
    pub parameter_uses: i64,
    pub float_instructions: i64,
    pub large_constants: i64,
    pub constant_returns: i64,
    pub return_edges: i64,
    pub return_class: Option<TypeClass>,
    pub conditional_successors: i64,
    /// Sizes of the stack objects, largest first.
    pub stack_slots: Vec<u64>,
    /// Of the stack objects whose address is stored, as in a closure.
    pub captured_bytes: u64,
    /// Of the largest one with a variable index. A constant can turn it into registers.
    pub indexed_bytes: u64,
    pub most_call_arguments: i64,
    pub has_dynamic_stack: bool,
    pub hazards: Hazards,
    /// Hashes of the globals and ids of the callees that it uses, sorted.
    pub symbols: Vec<u64>,
    pub across: FxHashMap<FunctionId, Across>,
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
        let hazards = Hazards::of(body);
        let mut summary = Self { counts, bytes, hazards, parameter_accesses, ..Self::default() };
        for instruction in &body.instructions {
            summary.count_instruction(body, instruction);
            summary.count_operands(body, instruction);
            if let Some(callee) = instruction.callee() {
                summary.defined_calls += i64::from(is_defined(callee));
            }
        }
        summary.count_edges(body);
        summary.count_across(body, liveness);
        summary.count_foldable(body);
        summary.stack_slots.sort_unstable_by(|a, b| b.cmp(a));
        summary.symbols.extend(body.symbols());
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
            Opcode::Store => {
                self.stores += 1;
                let stored = body.values_of(instruction).next().map(|value| body.base_of(value));
                if let Some(Detail::Alloca(Some(bytes))) =
                    stored.and_then(|it| body.definition(it)).map(|it| &it.detail)
                {
                    self.captured_bytes = self.captured_bytes.saturating_add(*bytes);
                }
            }
            Opcode::Index => {
                let base = body.values_of(instruction).next().map(|value| body.base_of(value));
                if let Some(Detail::Alloca(Some(bytes))) =
                    base.and_then(|it| body.definition(it)).map(|it| &it.detail)
                {
                    self.indexed_bytes = self.indexed_bytes.max(*bytes);
                }
            }
            Opcode::Return => self.count_return(body, instruction),
            _ => {}
        }
        self.float_instructions += i64::from(is_float(instruction.class));
        match instruction.detail {
            Detail::Alloca(Some(bytes)) => self.stack_slots.push(bytes),
            Detail::Alloca(None) => self.has_dynamic_stack = true,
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
                Operand::Global(_) => self.large_constants += 1,
                Operand::Integer(value) if i16::try_from(value).is_err() => {
                    self.large_constants += 1;
                }
                Operand::Parameter(_) => self.parameter_uses += 1,
                Operand::Instruction(index) if instruction.opcode != Opcode::Marker => {
                    let is_stack = body.instructions[index as usize].opcode == Opcode::Alloca;
                    self.stack_uses += i64::from(is_stack);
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

    fn count_across(&mut self, body: &Body, liveness: &Liveness) {
        let spanning = |holds: fn(usize, usize) -> bool| {
            let edges = body.edges().filter(|&(from, to)| holds(from, to));
            overlaps(
                body.instructions.len(),
                edges.map(|(from, to)| to.min(from + 1)..to.max(from)),
            )
        };
        let branches = spanning(|_, _| true);
        let short_branches = spanning(|from, to| from.abs_diff(to) <= SHORT_BRANCH);
        let loops = spanning(|from, to| to <= from);
        for (at, instruction) in body.instructions.iter().enumerate() {
            let Some(callee) = instruction.callee() else { continue };
            let most = self.across.entry(callee).or_default();
            most.values = most.values.max(liveness.across[at].into());
            most.branches = most.branches.max(branches[at].into());
            most.short_branches = most.short_branches.max(short_branches[at].into());
            most.loops = most.loops.max(loops[at].into());
        }
    }

    fn count_foldable(&mut self, body: &Body) {
        let folding = Folding::new(body, |_| false);
        let by_arguments = |value| {
            folding
                .of(value)
                .filter(|needs| !needs.inlining && !needs.stack && needs.parameters() != 0)
        };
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
