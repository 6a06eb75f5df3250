//! Which parameters of a module's functions inlining could make constant, and what then folds.

use ounce_formats::features::Opcode;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::analysis::folding::{Folding, Needs, Parameters, parameter_bit};
use crate::functions::Snapshot;
use crate::ir::{Body, FunctionId, Header, Linkage, Operand};

/// Well above what -Oz inlines for being cheap, in instructions that cannot fold.
const CHEAP_INSTRUCTIONS: usize = 30;
/// A call to a function that is not cheap counts as this many.
const CALL_INSTRUCTIONS: usize = 6;
/// A longer function is not taken to return a constant, unless it is forced.
const CONSTANT_FUNCTION_INSTRUCTIONS: usize = 60;

pub struct Constants<'a> {
    snapshot: &'a Snapshot,
    foldings: Vec<Option<Folding>>,
    is_cheap: Vec<bool>,
}

/// For each function, the parameters that some chain of calls makes constant.
pub struct KnownConstants<'a> {
    foldings: &'a [Option<Folding>],
    known: Vec<Parameters>,
    /// Whether the contents of stack objects count as known.
    sees_stack: bool,
}

impl<'a> Constants<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut constants = Self { snapshot, foldings: foldings(snapshot), is_cheap: Vec::new() };
        let knowledge = constants.propagate(false, |id| snapshot.header(id).is_discardable());
        let mut is_cheap = vec![false; snapshot.headers.len()];
        for function in snapshot.callees_first() {
            is_cheap[function.index()] = constants.may_be_cheap(function, &knowledge, &is_cheap);
        }
        constants.is_cheap = is_cheap;
        constants
    }

    pub fn folding(&self, function: FunctionId) -> Option<&Folding> {
        self.foldings[function.index()].as_ref()
    }

    /// Whether stock may inline the function for its low cost, which a change inside could raise.
    pub fn is_cheap(&self, function: FunctionId) -> bool {
        self.is_cheap[function.index()]
    }

    /// Whether stock inlines the function whatever its size: it is forced, or a local with one call.
    pub fn is_inlined_at_any_cost(&self, function: FunctionId) -> bool {
        let header = self.snapshot.header(function);
        let is_last_call =
            header.linkage == Linkage::Local && self.snapshot.calls_to(function) == 1;
        !header.is_noinline && (header.is_always_inline || is_last_call)
    }

    pub fn may_give_constants(&self, function: FunctionId) -> bool {
        self.snapshot
            .body(function)
            .is_some_and(|body| is_short(self.snapshot.header(function), body))
    }

    pub fn stock_may_inline(&self, function: FunctionId) -> bool {
        let is_called =
            self.snapshot.calls_to(function) > 0 || self.snapshot.header(function).is_address_taken;
        is_called && (self.is_inlined_at_any_cost(function) || self.is_cheap(function))
    }

    /// Through the functions that stock may inline. Any other is emitted, with all that it calls.
    pub fn under_stock(&self, sees_stack: bool) -> KnownConstants<'_> {
        let vanishes = |id| self.snapshot.header(id).is_discardable() && self.stock_may_inline(id);
        self.propagate(sees_stack, vanishes)
    }

    /// If everything were inlined, and every stack object known.
    pub fn at_best(&self) -> KnownConstants<'_> {
        self.propagate(true, |id| self.snapshot.header(id).is_discardable())
    }

    /// At the calls that anyone may inline, also where the callee is emitted all the same.
    pub fn at_any_call(&self) -> KnownConstants<'_> {
        self.propagate(true, |_| true)
    }

    fn propagate(
        &self,
        sees_stack: bool,
        is_inlined: impl Fn(FunctionId) -> bool,
    ) -> KnownConstants<'_> {
        let snapshot = self.snapshot;
        let known = vec![0; snapshot.headers.len()];
        let mut knowledge = KnownConstants { foldings: &self.foldings, known, sees_stack };
        let mut pending: Vec<FunctionId> = snapshot.callees_first().collect();
        let mut is_pending = vec![true; pending.len()];
        while let Some(caller) = pending.pop() {
            is_pending[caller.index()] = false;
            let Some(body) = snapshot.body(caller) else { continue };
            for (call, callee) in body.calls() {
                let header = snapshot.header(callee);
                if !header.is_definition || header.is_noinline || !is_inlined(callee) {
                    continue;
                }
                let arguments = body.values_of(call).enumerate();
                let constant =
                    arguments.filter(|&(_, argument)| knowledge.needs(caller, argument).is_some());
                let bits = constant.fold(0, |bits, (index, _)| bits | parameter_bit(index));
                if bits & !knowledge.known[callee.index()] != 0 {
                    knowledge.known[callee.index()] |= bits;
                    if !std::mem::replace(&mut is_pending[callee.index()], true) {
                        pending.push(callee);
                    }
                }
            }
        }
        knowledge
    }

    fn may_be_cheap(
        &self,
        function: FunctionId,
        knowledge: &KnownConstants<'_>,
        is_cheap: &[bool],
    ) -> bool {
        let Some(body) = self.snapshot.body(function) else { return false };
        let cost = |at: usize| {
            let instruction = &body.instructions[at];
            // Accesses through a parameter are free if it points into the caller's stack.
            let base = body.address_of(instruction).map(|address| body.base_of(address));
            match (instruction.opcode, instruction.callee()) {
                (_, Some(callee)) if !is_cheap[callee.index()] => CALL_INSTRUCTIONS,
                (
                    Opcode::Marker | Opcode::Offset | Opcode::FreeCast | Opcode::Jump | Opcode::Phi,
                    _,
                ) => 0,
                _ if matches!(base, Some(Operand::Parameter(_))) => 0,
                _ => usize::from(
                    knowledge.needs(function, Operand::Instruction(at as u32)).is_none(),
                ),
            }
        };
        let is_within = |instructions: &mut dyn Iterator<Item = usize>| {
            instructions.map(cost).sum::<usize>() <= CHEAP_INSTRUCTIONS
        };
        let sure_instructions = || {
            let sure = sure_blocks(body, &knowledge.folding_branches(function, body));
            body.blocks
                .iter()
                .zip(sure)
                .filter(|&(_, is_sure)| is_sure)
                .flat_map(|(block, _)| block.clone())
        };
        !self.snapshot.header(function).is_noinline
            && (is_within(&mut (0..body.instructions.len())) || is_within(&mut sure_instructions()))
    }
}

impl KnownConstants<'_> {
    /// `None` unless the value can be a constant.
    fn needs(&self, function: FunctionId, value: Operand) -> Option<Needs> {
        self.foldings[function.index()].as_ref()?.of(value).filter(|needs| {
            needs.parameters() & !self.known[function.index()] == 0
                && (self.sees_stack || !needs.stack)
        })
    }

    pub fn may_be_constant(&self, function: FunctionId, value: Operand) -> bool {
        self.needs(function, value).is_some()
    }

    /// Whether the value is no constant yet, and inlining can make it one.
    pub fn inlining_folds(&self, function: FunctionId, value: Operand) -> bool {
        self.needs(function, value).is_some_and(|needs| needs.inlining || needs.parameters() != 0)
    }

    /// For each block, whether inlining can decide its branch.
    pub fn folding_branches(&self, function: FunctionId, body: &Body) -> Vec<bool> {
        let folds =
            |block| body.condition(block).is_some_and(|it| self.inlining_folds(function, it));
        (0..body.blocks.len()).map(folds).collect()
    }
}

fn is_short(header: &Header, body: &Body) -> bool {
    body.instructions.len() <= CONSTANT_FUNCTION_INSTRUCTIONS || header.is_always_inline
}

fn foldings(snapshot: &Snapshot) -> Vec<Option<Folding>> {
    let mut foldings: Vec<Option<Folding>> = snapshot.ids().map(|_| None).collect();
    let mut returns_constant = vec![false; foldings.len()];
    for function in snapshot.callees_first() {
        let (header, Some(body)) = (snapshot.header(function), snapshot.body(function)) else {
            continue;
        };
        let folding = Folding::new(body, |callee| returns_constant[callee.index()]);
        let returns = body.instructions.iter().filter(|last| last.opcode == Opcode::Return);
        let mut returned = returns.flat_map(|last| body.values_of(last));
        returns_constant[function.index()] = is_short(header, body)
            && !header.is_noinline
            && returned.any(|value| folding.of(value).is_some());
        foldings[function.index()] = Some(folding);
    }
    foldings
}

/// The blocks that remain however the branches in `folds` go.
pub fn sure_blocks(body: &Body, folds: &[bool]) -> Vec<bool> {
    let count = body.blocks.len();
    if !folds.contains(&true) {
        return vec![true; count];
    }
    // Failed checks lead to dead ends. Counting them would make all later code unsure.
    let onward = |block| {
        body.successors(block).filter(|&to| {
            let first = body.instructions[body.blocks[to].start].opcode;
            body.terminator(to).opcode != Opcode::Unreachable && first != Opcode::LandingPad
        })
    };
    let mut reversed = DiGraph::<(), ()>::with_capacity(count + 1, count);
    (0..=count).for_each(|_| _ = reversed.add_node(()));
    for block in 0..count {
        let exit = onward(block).next().is_none().then_some(count);
        reversed.extend_with_edges(onward(block).chain(exit).map(|to| (to as u32, block as u32)));
    }
    let post_dominators = dominators::simple_fast(&reversed, NodeIndex::new(count));
    let (mut sure, mut pending) = (vec![false; count], vec![0]);
    while let Some(block) = pending.pop() {
        if block == count || std::mem::replace(&mut sure[block], true) {
            continue;
        }
        if folds[block] {
            let join = post_dominators.immediate_dominator(NodeIndex::new(block));
            pending.extend(join.map(NodeIndex::index));
        } else {
            pending.extend(body.successors(block));
        }
    }
    sure
}
