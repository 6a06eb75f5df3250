//! Finds the code that works only as stock inlines it, through any depth of wrappers.
//!
//! Some values must become constants. Following them back to parameters finds the functions
//! that must be inlined, and following them back to calls finds the functions that feed them.

use ounce_formats::features::{Opcode, TypeClass};
use ounce_formats::{Guard, GuardSet, Language};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{Constants, KnownConstants, sure_blocks};
use super::constraints::Constraints;
use super::folding_needs::{self, Findings};
use super::real_needs::RealNeeds;
use crate::analysis::needs::Need;
use crate::functions::{Context, Snapshot};
use crate::ir::{Body, Detail, FunctionId, Header, Instruction, Intrinsic, Linkage, Operand};

/// A build that compiles proves that such a value folds, even where this analysis cannot see how.
pub const PROVEN: GuardSet = enumset::enum_set!(Guard::AsmImmediate | Guard::DiagnosticCall);

pub struct RequiredConstants<'a> {
    snapshot: &'a Snapshot,
    context: &'a Context,
    constants: &'a Constants<'a>,
    /// What any inlining, stock's or ounce's, could make constant.
    foldable: KnownConstants<'a>,
    constraints: &'a mut [Constraints],
    visited: FxHashSet<(FunctionId, Operand, Guard)>,
    /// Each entry is a value, in a function, that must be a constant.
    pending: Vec<(FunctionId, Operand, Guard)>,
    /// For each function, its calls as the caller and the position there.
    sites: Vec<Vec<(FunctionId, usize)>>,
    /// For the functions that needed it: the instructions that may write each stack object.
    writers: FxHashMap<FunctionId, FxHashMap<Operand, Vec<usize>>>,
    has_demanded_branches: Vec<GuardSet>,
}

impl<'a> RequiredConstants<'a> {
    /// Adds to the constraints, and returns what the module is sure to need.
    pub fn analyse(
        snapshot: &'a Snapshot,
        context: &'a Context,
        constants: &'a Constants<'a>,
        real_needs: &RealNeeds<'_>,
        constraints: &'a mut [Constraints],
    ) -> FxHashSet<Need> {
        let count = snapshot.headers.len();
        let mut sites = vec![Vec::new(); count];
        for (caller, body) in snapshot.definitions() {
            for (at, call) in body.instructions.iter().enumerate() {
                call.callee().inspect(|callee| sites[callee.index()].push((caller, at)));
            }
        }
        let mut search = Self {
            snapshot,
            context,
            constants,
            foldable: constants.at_any_call(),
            constraints,
            visited: FxHashSet::default(),
            pending: Vec::new(),
            sites,
            writers: FxHashMap::default(),
            has_demanded_branches: vec![GuardSet::empty(); count],
        };
        let Findings { demands, sure_needs, computing, harmless, feeding } =
            folding_needs::analyse(snapshot, context, constants, real_needs);
        harmless.iter().for_each(|id| search.constraints[id.index()].has_stocks_needs = true);
        let pinning = context.guards([(Guard::ExtraSymbol, true)]);
        feeding.iter().for_each(|id| search.constraints[id.index()].frozen |= pinning);
        search.pending.extend(demands);
        search.demand_what_must_compile();
        search.demand_what_folding_changes();
        search.demand_what_decides_last_calls();
        search.follow_demands();
        search.hold_wrappers_of_routines(computing);
        sure_needs
    }

    fn demand_what_must_compile(&mut self) {
        let snapshot = self.snapshot;
        let diagnostics = snapshot.ids().filter(|&id| snapshot.header(id).is_diagnostic);
        // A function that reports on entry is itself one whose calls must fold away.
        let is_diagnostic = snapshot.reach(diagnostics, |id| {
            let is_in_entry = |&&(caller, at): &&(FunctionId, usize)| {
                snapshot.body(caller).is_some_and(|body| body.blocks[0].contains(&at))
            };
            self.sites[id.index()].iter().filter(is_in_entry).map(|&(caller, _)| caller)
        });
        for (function, body) in snapshot.definitions() {
            let header = snapshot.header(function);
            if header.linkage == Linkage::AvailableExternally
                && !is_defined_elsewhere(header, self.context)
            {
                self.require_inlining(function, Guard::NoDefinition);
            }
            if body.calls().any(|(_, callee)| is_diagnostic[callee.index()]) {
                self.require_inlining(function, Guard::DiagnosticCall);
                self.demand_branches(function, body, Guard::DiagnosticCall);
            }
            for instruction in &body.instructions {
                let Detail::Asm(asm) = &instruction.detail else { continue };
                let arguments = body.operands_of(instruction);
                for &argument in asm.immediate_arguments().filter_map(|at| arguments.get(at)) {
                    if matches!(argument, Operand::Instruction(_) | Operand::Parameter(_)) {
                        self.require_inlining(function, Guard::AsmImmediate);
                        self.pending.push((function, argument, Guard::AsmImmediate));
                    }
                }
                // An address that does not fold takes a register, and there may be none left.
                for &address in asm.memory_arguments().filter_map(|at| arguments.get(at)) {
                    if address.is_variable() && !body.is_on_stack(address) {
                        self.require_inlining(function, Guard::AsmImmediate);
                        self.pending.push((function, body.base_of(address), Guard::AsmImmediate));
                    }
                }
            }
        }
    }

    /// These give another result once their operands are constants.
    fn demand_what_folding_changes(&mut self) {
        for (function, body) in self.snapshot.definitions() {
            for instruction in &body.instructions {
                let operands = body.operands_of(instruction);
                if let (Detail::Intrinsic(Intrinsic::ConstantQuery), [subject, ..]) =
                    (&instruction.detail, operands)
                {
                    self.pending.push((function, body.base_of(*subject), Guard::ConstantQuery));
                }
                let deciding = &operands[..self.rounded_operands(instruction).min(operands.len())];
                if deciding.iter().all(|&value| self.foldable.may_be_constant(function, value))
                    && deciding.iter().any(|&value| self.foldable.inlining_folds(function, value))
                {
                    self.pending
                        .extend(operands.iter().map(|&value| (function, value, Guard::Rounding)));
                }
            }
        }
    }

    /// How many of the first operands must be constants for LLVM to round in a way of its own.
    fn rounded_operands(&self, instruction: &Instruction) -> usize {
        let is_float = matches!(instruction.class, TypeClass::Float | TypeClass::Double);
        match instruction.detail {
            Detail::Intrinsic(Intrinsic::MultiplyAdd) => 2,
            Detail::Intrinsic(Intrinsic::Inexact) => usize::MAX,
            Detail::Call { callee: Some(id), .. }
                if is_float && self.snapshot.header(id).is_math() =>
            {
                usize::MAX
            }
            _ => 0,
        }
    }

    /// If all calls but one to a local function fold away, LLVM inlines the last.
    fn demand_what_decides_last_calls(&mut self) {
        let snapshot = self.snapshot;
        let mut sure_calls = vec![0; self.sites.len()];
        let mut unsure = Vec::new();
        let is_held = |id: FunctionId| {
            !self.constraints[id.index()].keeps_uses.is_empty()
                && !self.constants.is_inlined_at_any_cost(id)
        };
        for (caller, body) in
            snapshot.definitions().filter(|(id, _)| snapshot.callees(*id).any(is_held))
        {
            let sure = sure_blocks(body, &self.foldable.folding_branches(caller, body));
            for (block, is_sure) in body.blocks.iter().zip(sure) {
                for callee in
                    body.instructions[block.clone()].iter().filter_map(Instruction::callee)
                {
                    sure_calls[callee.index()] += usize::from(is_sure);
                    unsure.extend((!is_sure && is_held(callee)).then_some((caller, body, callee)));
                }
            }
        }
        for (caller, body, callee) in unsure.into_iter().filter(|it| sure_calls[it.2.index()] < 2) {
            for guard in self.constraints[callee.index()].keeps_uses {
                self.constraints[caller.index()].frozen |= guard;
                self.demand_branches(caller, body, guard);
            }
        }
    }

    fn require_inlining(&mut self, function: FunctionId, guard: Guard) {
        self.constraints[function.index()].needs_inlining |= guard - self.context.lifted;
    }

    fn demand_branches(&mut self, function: FunctionId, body: &Body, guard: Guard) {
        if self.has_demanded_branches[function.index()].insert(guard) {
            let conditions = (0..body.blocks.len()).filter_map(|block| body.condition(block));
            self.pending.extend(conditions.map(|condition| (function, condition, guard)));
        }
    }

    fn follow_demands(&mut self) {
        while let Some((function, value, guard)) = self.pending.pop() {
            let (Some(body), Some(folding)) =
                (self.snapshot.body(function), self.constants.folding(function))
            else {
                continue;
            };
            let can_fold = match guard {
                Guard::Rounding => self.foldable.may_be_constant(function, value),
                _ => PROVEN.contains(guard) || folding.of(value).is_some(),
            };
            if !can_fold
                || !self.context.applies(guard)
                || !self.visited.insert((function, value, guard))
            {
                continue;
            }
            self.constraints[function.index()].must_fold |= guard;
            match value {
                Operand::Parameter(index) => self.demand_parameter(function, index as usize, guard),
                Operand::Instruction(at) => self.demand_result(function, body, at as usize, guard),
                // The address may be called once it is a constant.
                Operand::Function(callee) => self.require_result(callee, guard),
                _ => {}
            }
        }
    }

    /// Whether a value can pass through the function on its way to where it folds.
    fn is_passable(&self, function: FunctionId, guard: Guard) -> bool {
        (PROVEN | Guard::Rounding).contains(guard) || self.constants.stock_may_inline(function)
    }

    /// Where stock keeps the call, the guard on rounding keeps it too, and no constant gets through.
    fn stays_a_call(&self, function: FunctionId, guard: Guard) -> bool {
        let header = self.snapshot.header(function);
        guard == Guard::Rounding && !header.is_library && !self.constants.stock_may_inline(function)
    }

    fn demand_parameter(&mut self, function: FunctionId, index: usize, guard: Guard) {
        if !self.is_passable(function, guard) {
            return;
        }
        self.require_inlining(function, guard);
        for &(caller, at) in &self.sites[function.index()] {
            let Some(body) = self.snapshot.body(caller) else { continue };
            let Some(&argument) = body.operands_of(&body.instructions[at]).get(index) else {
                continue;
            };
            if !self.stays_a_call(function, guard) {
                self.pending.push((caller, argument, guard));
            } else if self.foldable.may_be_constant(caller, argument) {
                self.constraints[caller.index()].must_fold |= guard;
            }
        }
    }

    fn demand_result(&mut self, function: FunctionId, body: &Body, at: usize, guard: Guard) {
        let mut sources = vec![at];
        match body.instructions[at].opcode {
            Opcode::Phi => self.demand_branches(function, body, guard),
            Opcode::Alloca => {
                let writers = self.writers.entry(function).or_insert_with(|| writers(body));
                sources.extend(writers.get(&Operand::Instruction(at as u32)).into_iter().flatten());
            }
            _ => {}
        }
        for instruction in sources.into_iter().map(|source| &body.instructions[source]) {
            if let Some(callee) = instruction.callee() {
                self.require_result(callee, guard);
                if self.stays_a_call(callee, guard) {
                    continue;
                }
            }
            self.pending.extend(body.values_of(instruction).map(|value| (function, value, guard)));
        }
    }

    fn require_result(&mut self, callee: FunctionId, guard: Guard) {
        if self.is_passable(callee, guard) {
            self.constraints[callee.index()].gives_constants |= guard;
        }
    }

    /// A trial sees one call deep. It cannot tell that a caller drops a result, or narrows it,
    /// which a function further down computes with a routine.
    fn hold_wrappers_of_routines(&mut self, computing: Vec<FunctionId>) {
        let snapshot = self.snapshot;
        let wrappers = |id: FunctionId| {
            let callers =
                if self.constants.stock_may_inline(id) { snapshot.callers(id) } else { &[] };
            callers
                .iter()
                .copied()
                .filter(|&caller| snapshot.body(caller).is_some_and(Body::returns_value))
        };
        let is_held = snapshot.reach(computing.into_iter().flat_map(wrappers), wrappers);
        snapshot
            .ids()
            .filter(|id| is_held[id.index()])
            .for_each(|id| self.require_inlining(id, Guard::ExtraSymbol));
    }
}

/// Nothing tells an `extern template` from a C `inline` or a `gnu_inline` function, which may have
/// no definition. The standard libraries have theirs, and so has what ThinLTO imported.
fn is_defined_elsewhere(header: &Header, context: &Context) -> bool {
    let source = &context.info.source;
    let is_imported = header.origin.as_ref().is_some_and(|origin| origin.source != *source);
    let is_cpp = context.language != Language::C && header.symbol.starts_with("_Z");
    context.is_rust_function(header) || (is_cpp && (header.is_standard() || is_imported))
}

/// The stores and calls that are given the address of each object.
fn writers(body: &Body) -> FxHashMap<Operand, Vec<usize>> {
    let mut writers: FxHashMap<Operand, Vec<usize>> = FxHashMap::default();
    for (at, instruction) in body.instructions.iter().enumerate() {
        let opcode = instruction.opcode;
        if opcode.is_call() || matches!(opcode, Opcode::Store | Opcode::MemoryIntrinsic) {
            for value in body.values_of(instruction) {
                writers.entry(body.base_of(value)).or_default().push(at);
            }
        }
    }
    writers
}
