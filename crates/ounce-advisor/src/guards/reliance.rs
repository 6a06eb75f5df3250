//! Finds the code that works only as stock inlines it, through any depth of wrappers.
//!
//! Some values must become constants. Following them back to parameters finds the functions
//! that must be inlined, and following them back to calls finds the functions that feed them.

use ounce_formats::features::Opcode;
use ounce_formats::{Guard, is_rust_symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::Constants;
use super::entry::{self, Entry};
use super::folding_needs::{self, Findings};
use crate::analysis::Hazards;
use crate::analysis::needs::{Need, Processor};
use crate::functions::{Context, Snapshot};
use crate::ir::{Body, Detail, FunctionId, Header, Intrinsic, Linkage, Operand};

/// What the guards know of one function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    /// It must be inlined where stock inlines it.
    pub relies: Option<Guard>,
    /// Its result, or what it stores, must become a constant in some caller.
    pub feeds: Option<Guard>,
    /// LLVM's advice stands inside it. Advice on changed IR is not stock's advice, so this
    /// extends to the callees that stock may inline there.
    pub frozen: Option<Guard>,
    /// Why it is LLVM's altogether, and not just for the sake of what must fold.
    pub handed_back: Option<Guard>,
    /// Some value in it must become a constant.
    pub must_fold: bool,
    /// It applies a mask, or calls a function that does.
    pub is_near_masks: bool,
    pub entry: Entry,
}

pub struct Reliance<'a> {
    snapshot: &'a Snapshot,
    constants: Constants<'a>,
    standings: Vec<Standing>,
    visited: FxHashSet<(FunctionId, Operand)>,
    /// Each entry is a value, in a function, that must be a constant.
    pending: Vec<(FunctionId, Operand, Guard)>,
    /// For each function, its calls as the caller and the position there.
    sites: Vec<Vec<(FunctionId, usize)>>,
    /// For the functions that needed it: the instructions that may write each stack object.
    writers: FxHashMap<FunctionId, FxHashMap<Operand, Vec<usize>>>,
    has_demanded_branches: Vec<bool>,
}

impl<'a> Reliance<'a> {
    /// The standing of each function of the snapshot, and what the module is sure to need.
    pub fn analyse(snapshot: &'a Snapshot, context: &Context) -> (Vec<Standing>, FxHashSet<Need>) {
        let count = snapshot.headers.len();
        let mut sites = vec![Vec::new(); count];
        for (caller, body) in snapshot.definitions() {
            for (at, call) in body.instructions.iter().enumerate() {
                call.callee().inspect(|callee| sites[callee.index()].push((caller, at)));
            }
        }
        let mut reliance = Self {
            snapshot,
            constants: Constants::new(snapshot),
            standings: vec![Standing::default(); count],
            visited: FxHashSet::default(),
            pending: Vec::new(),
            sites,
            writers: FxHashMap::default(),
            has_demanded_branches: vec![false; count],
        };
        // The strictest demands go first, since each value is followed only once.
        reliance.demand_what_must_compile(&context.info.source);
        reliance.follow_demands();
        let Findings { demands, sure_needs } =
            folding_needs::analyse(snapshot, context, &reliance.constants);
        reliance.pending.extend(demands);
        reliance.demand_what_is_queried();
        reliance.follow_demands();
        reliance.freeze();
        reliance.hold_wrappers_of_routines(context, &sure_needs);
        let entries = entry::analyse(snapshot, context, &reliance.constants);
        reliance.standings.iter_mut().zip(entries).for_each(|(one, entry)| one.entry = entry);
        for (id, _) in snapshot.definitions().filter(|(_, body)| Hazards::applies_mask(body)) {
            let near = snapshot.callers(id).iter().chain([&id]);
            near.for_each(|near| reliance.standings[near.index()].is_near_masks = true);
        }
        (reliance.standings, sure_needs)
    }

    fn demand_what_must_compile(&mut self, source: &str) {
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
                && !is_defined_elsewhere(header, source)
            {
                self.rely(function, Guard::NoDefinition);
            }
            if body.calls().any(|(_, callee)| is_diagnostic[callee.index()]) {
                self.rely(function, Guard::DiagnosticCall);
                self.demand_branches(function, body, Guard::DiagnosticCall);
            }
            for instruction in &body.instructions {
                let Detail::Asm(asm) = &instruction.detail else { continue };
                let arguments = body.operands_of(instruction);
                for &argument in asm.immediate_arguments().filter_map(|at| arguments.get(at)) {
                    if matches!(argument, Operand::Instruction(_) | Operand::Parameter(_)) {
                        self.rely(function, Guard::AsmImmediate);
                        self.pending.push((function, argument, Guard::AsmImmediate));
                    }
                }
            }
        }
    }

    fn demand_what_is_queried(&mut self) {
        for (function, body) in self.snapshot.definitions() {
            for query in &body.instructions {
                if let Detail::Intrinsic(Intrinsic::ConstantQuery) = query.detail
                    && let Some(&subject) = body.operands_of(query).first()
                {
                    self.pending.push((function, body.base_of(subject), Guard::ConstantQuery));
                }
            }
        }
    }

    fn rely(&mut self, function: FunctionId, guard: Guard) {
        self.standings[function.index()].relies.get_or_insert(guard);
    }

    fn demand_branches(&mut self, function: FunctionId, body: &Body, guard: Guard) {
        if !std::mem::replace(&mut self.has_demanded_branches[function.index()], true) {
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
            self.standings[function.index()].must_fold = true;
            if (!is_proven(guard) && folding.of(value).is_none())
                || !self.visited.insert((function, value))
            {
                continue;
            }
            match value {
                Operand::Parameter(index) => self.demand_parameter(function, index as usize, guard),
                Operand::Instruction(at) => self.demand_result(function, body, at as usize, guard),
                // The address may be called once it is a constant.
                Operand::Function(callee) => self.feed(callee, guard),
                _ => {}
            }
        }
    }

    fn demand_parameter(&mut self, function: FunctionId, index: usize, guard: Guard) {
        if !is_proven(guard) && !self.constants.stock_may_inline(function) {
            return;
        }
        self.rely(function, guard);
        for &(caller, at) in &self.sites[function.index()] {
            let Some(body) = self.snapshot.body(caller) else { continue };
            if let Some(&argument) = body.operands_of(&body.instructions[at]).get(index) {
                self.pending.push((caller, argument, guard));
            }
        }
    }

    fn demand_result(&mut self, function: FunctionId, body: &Body, at: usize, guard: Guard) {
        let mut sources = vec![at];
        match body.instructions[at].opcode {
            Opcode::Phi => self.demand_branches(function, body, guard),
            Opcode::Alloca => {
                let writers = self.writers.entry(function).or_insert_with(|| writers(body));
                sources
                    .extend(writers.remove(&Operand::Instruction(at as u32)).unwrap_or_default());
            }
            _ => {}
        }
        for instruction in sources.into_iter().map(|source| &body.instructions[source]) {
            if let Some(callee) = instruction.callee() {
                self.feed(callee, guard);
            }
            self.pending.extend(body.values_of(instruction).map(|value| (function, value, guard)));
        }
    }

    fn feed(&mut self, callee: FunctionId, guard: Guard) {
        if is_proven(guard) || self.constants.stock_may_inline(callee) {
            self.standings[callee.index()].feeds.get_or_insert(guard);
        }
    }

    /// A rehearsal sees one call deep. It cannot tell that a caller drops a result, or narrows it,
    /// which a function further down computes with a routine.
    fn hold_wrappers_of_routines(&mut self, context: &Context, sure_needs: &FxHashSet<Need>) {
        let snapshot = self.snapshot;
        let computes = snapshot.definitions().filter(|&(id, body)| {
            let processor = Processor::of(snapshot.header(id), context.target);
            let mut routines =
                body.instructions.iter().filter_map(|it| processor.routine(body, it));
            !processor.is_large
                && routines.any(|one| {
                    one.opcode != Opcode::MemoryIntrinsic
                        && !sure_needs.contains(&Need::Routine(one))
                })
        });
        let wrappers = |id: FunctionId| {
            let callers =
                if self.constants.stock_may_inline(id) { snapshot.callers(id) } else { &[] };
            callers
                .iter()
                .copied()
                .filter(|&caller| snapshot.body(caller).is_some_and(Body::returns_value))
        };
        let is_held = snapshot.reach(computes.flat_map(|(id, _)| wrappers(id)), wrappers);
        snapshot
            .ids()
            .filter(|id| is_held[id.index()])
            .for_each(|id| self.rely(id, Guard::ExtraSymbol));
    }

    fn freeze(&mut self) {
        let snapshot = self.snapshot;
        let relied_on = |id: FunctionId| {
            let Standing { relies, feeds, .. } = self.standings[id.index()];
            // A cheap function with one call gains more if its caller is copied first.
            let is_costed = !self.constants.is_inlined_at_any_cost(id)
                || (self.constants.is_cheap(id) && !snapshot.header(id).is_always_inline);
            // A long function is only taken to feed, and holding its inside would cost too much.
            let is_held =
                |&guard: &Guard| is_proven(guard) || self.constants.may_give_constants(id);
            relies.filter(|_| is_costed).or(feeds.filter(is_held))
        };
        let mut pending: Vec<_> =
            snapshot.ids().filter_map(|id| Some((id, relied_on(id)?))).collect();
        pending.extend(snapshot.ids().filter_map(|id| Some((id, placement(snapshot, id)?))));
        // The stricter guards go last, so that they are taken first.
        pending.sort_by_key(|&(_, guard)| (super::pins_calls(guard), !is_about_folding(guard)));
        while let Some((function, guard)) = pending.pop() {
            let Standing { frozen, handed_back, .. } = &mut self.standings[function.index()];
            let Some(body) = snapshot.body(function).filter(|_| frozen.is_none()) else { continue };
            *frozen = Some(guard);
            *handed_back = frozen.filter(|_| !is_about_folding(guard));
            let is_reached = |&id: &FunctionId| {
                super::pins_calls(guard)
                    || self.constants.is_cheap(id)
                    || snapshot.header(id).is_always_inline
            };
            pending.extend(body.references().filter(is_reached).map(|id| (id, guard)));
        }
    }
}

/// Nothing tells an `extern template` from a C `inline` or a `gnu_inline` function, which may have
/// no definition. The standard libraries have theirs, and so has what ThinLTO imported.
fn is_defined_elsewhere(header: &Header, source: &str) -> bool {
    let is_imported = header.origin.as_ref().is_some_and(|origin| origin.source != source);
    let symbol = &header.symbol;
    header.is_standard() || is_rust_symbol(symbol) || (is_imported && symbol.starts_with("_Z"))
}

fn is_about_folding(guard: Guard) -> bool {
    use Guard::*;
    matches!(guard, ConstantQuery | FoldingCall | ExtraSymbol | NoDefinition)
}

/// A build that compiles proves that such a value folds, even where this analysis cannot see how.
fn is_proven(guard: Guard) -> bool {
    matches!(guard, Guard::AsmImmediate | Guard::DiagnosticCall)
}

/// Why a function must keep exactly the calls that stock gives it, if it must.
fn placement(snapshot: &Snapshot, function: FunctionId) -> Option<Guard> {
    let header = snapshot.header(function);
    let callees = || snapshot.callees(function).map(|callee| snapshot.header(callee));
    let is_more_instrumented = |callee: &Header| {
        callee.is_definition && callee.instrumentation & !header.instrumentation != 0
    };
    // A helper's loop could be compiled into a call to the very function that it implements.
    let is_builtin =
        header.is_library && ["mem", "str", "bcmp"].iter().any(|s| header.symbol.starts_with(s));
    if !header.is_definition {
        None
    } else if header.section.as_deref().is_some_and(|section| !is_compilers_section(section)) {
        Some(Guard::Section)
    } else if header.has_special_prologue || is_builtin {
        Some(Guard::SpecialCaller)
    } else if callees().any(is_more_instrumented) {
        Some(Guard::Sanitizer)
    } else if header.is_coroutine || callees().any(|callee| callee.is_coroutine) {
        Some(Guard::Coroutine)
    } else {
        header.is_hot.then_some(Guard::Hot)
    }
}

/// Clang puts static initialisers here unasked.
fn is_compilers_section(section: &str) -> bool {
    section == ".text.startup" || section.starts_with("__TEXT,__StaticInit")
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
