//! Finds the symbols that a module needs only until stock's inlining has folded them away.
//!
//! Nothing in the IR says that a symbol may not exist, or is large. It shows only as a
//! need that the module would lose if some values became constants.

use ounce_formats::features::Opcode;
use ounce_formats::{Guard, Language};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{Constants, KnownConstants, sure_blocks};
use super::real_needs::{RealNeeds, Suspicion};
use crate::analysis::needs::{Need, Processor, deciding_operand};
use crate::functions::{Context, Snapshot};
use crate::ir::{Body, Detail, FunctionId, Header, Instruction, Operand};

/// No back end calls a routine to fill this few bytes.
const INLINE_FILL_BYTES: i64 = 8;

pub struct Findings {
    /// The values that must become constants, each in its function.
    pub demands: Vec<(FunctionId, Operand, Guard)>,
    /// What the module needs however its calls are inlined, and whatever becomes of their results.
    pub sure_needs: FxHashSet<Need>,
    /// Stock may inline these, and they compute with a routine that the module may not need.
    pub computing: Vec<FunctionId>,
    /// Real code shows that these need no symbol that stock's code lacks.
    acquitted: FxHashSet<FunctionId>,
    /// Those of them that can inline no suspect which is not.
    pub harmless: Vec<FunctionId>,
}

pub fn analyse(
    snapshot: &Snapshot,
    context: &Context,
    constants: &Constants<'_>,
    real_needs: &RealNeeds<'_>,
) -> Findings {
    let is_hosted = context.has_operating_system();
    let is_extern = |id| {
        let header = snapshot.header(id);
        !header.is_definition && !context.is_rust_function(header)
    };
    let is_runtime = |header: &Header| header.is_runtime() || header.is_library;
    // Hosted C++ links its whole run-time library if it needs any of it, and its containers use
    // that behind nearly every branch.
    let uses_runtime = |need: &Need| {
        as_function(need).is_some_and(|id| is_extern(id) && snapshot.header(id).is_runtime())
    };
    let has_runtime = |sure: &FxHashSet<Need>| match context.language {
        Language::Rust => is_hosted,
        Language::Cpp => is_hosted && sure.iter().any(uses_runtime),
        Language::C | Language::Other => false,
    };
    let suspects = |sure: &FxHashSet<Need>| {
        let has_runtime = has_runtime(sure);
        move |need| match need {
            Need::Function(id) => {
                is_extern(id) && !(has_runtime && is_runtime(snapshot.header(id)))
            }
            Need::Variable(global) => global.is_declaration && !(has_runtime && global.is_mangled),
            Need::Routine(routine) => {
                !(has_runtime
                    || context.has_memory_routines && routine.opcode == Opcode::MemoryIntrinsic)
            }
        }
    };
    // Following values through memory costs precision, which C++ and Rust could not bear where
    // they have their libraries.
    let sees_stack = !is_hosted || context.language == Language::C;
    let acquit = |suspicion: &Suspicion<'_>| real_needs.acquit(suspicion, context);
    let mut findings =
        search(snapshot, context, constants, &constants.under_stock(sees_stack), suspects, acquit);
    // A function without parameters is the usual way to fail a link on purpose, so it is
    // followed further, at a cost in precision that other declarations could not bear.
    let is_link_error = |id| {
        let header = snapshot.header(id);
        is_extern(id) && header.parameters == 0 && !header.is_library && !header.is_standard()
    };
    if snapshot.ids().any(is_link_error) {
        let suspects =
            |_: &FxHashSet<Need>| |need| matches!(need, Need::Function(id) if is_link_error(id));
        let acquit = |_: &Suspicion<'_>| findings.acquitted.clone();
        let more = search(snapshot, context, constants, &constants.at_best(), suspects, acquit);
        findings.demands.extend(more.demands);
    }
    findings
}

/// A function's needs, by what becomes of them when the values that can fold do.
#[derive(Default)]
struct Needs {
    sure: Vec<Need>,
    behind_branches: Vec<Need>,
    conditions: Vec<Operand>,
    /// Each with a value that can fold, and may then do away with it.
    computed: Vec<(Need, Operand)>,
}

impl Needs {
    fn of(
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

/// `suspects` makes, from what the module is sure to need, the test of a need that may be missing.
fn search<Test: Fn(Need) -> bool>(
    snapshot: &Snapshot,
    context: &Context,
    constants: &Constants<'_>,
    knowledge: &KnownConstants<'_>,
    suspects: impl Fn(&FxHashSet<Need>) -> Test,
    acquit: impl FnOnce(&Suspicion<'_>) -> FxHashSet<FunctionId>,
) -> Findings {
    let all: Vec<_> =
        snapshot.ids().map(|id| Needs::of(id, snapshot, context, constants, knowledge)).collect();
    let roots = snapshot.ids().filter(|&id| is_emitted(snapshot.header(id)));
    let is_needed = snapshot.reach(roots, |id| all[id.index()].sure.iter().filter_map(as_function));
    let needs_among = |holds: &dyn Fn(FunctionId) -> bool| -> FxHashSet<Need> {
        let needed = snapshot.ids().filter(|&id| is_needed[id.index()] && holds(id));
        let all = needed.flat_map(|id| &all[id.index()].sure).copied();
        all.filter(|need| !matches!(need, Need::Routine(routine) if routine.has_constant)).collect()
    };
    let sure_needs = needs_among(&|_| true);
    let is_suspect = suspects(&sure_needs);

    let is_missing = |&need: &Need| is_suspect(need) && !sure_needs.contains(&need);
    let has_missing = |id: &FunctionId| {
        let Needs { sure, behind_branches, computed, .. } = &all[id.index()];
        let mut own = sure.iter().chain(behind_branches).chain(computed.iter().map(|it| &it.0));
        own.any(is_missing)
    };
    let can_fold = |id: &FunctionId| {
        let Needs { conditions, computed, .. } = &all[id.index()];
        !(is_needed[id.index()] && conditions.is_empty() && computed.is_empty())
    };
    let lasting_needs = needs_among(&|id| !constants.stock_may_inline(id));
    let mut computing: Vec<_> = snapshot
        .definitions()
        .filter(|&(id, body)| {
            let processor = Processor::of(snapshot.header(id), context.target);
            let mut routines =
                body.instructions.iter().filter_map(|it| processor.routine(body, it));
            !processor.is_large
                && constants.stock_may_inline(id)
                && routines.any(|one| {
                    one.opcode != Opcode::MemoryIntrinsic
                        && !lasting_needs.contains(&Need::Routine(one))
                })
        })
        .map(|(id, _)| id)
        .collect();
    let is_suspected =
        |id: &FunctionId| (can_fold(id) && has_missing(id)) || computing.binary_search(id).is_ok();
    let suspects = snapshot.ids().filter(is_suspected).collect();
    let suspicion =
        Suspicion { snapshot, constants, suspects, is_needed: &is_needed, sure_needs: &sure_needs };
    let acquitted = acquit(&suspicion);
    computing.retain(|id| !acquitted.contains(id));
    let guilty = suspicion.suspects.iter().copied().filter(|id| !acquitted.contains(id));
    let has_guilty = snapshot.reach(guilty, |id| snapshot.callers(id).iter().copied());
    let harmless = acquitted.iter().copied().filter(|id| !has_guilty[id.index()]).collect();
    let is_unneeded =
        |id: &FunctionId| !is_needed[id.index()] && has_missing(id) && !acquitted.contains(id);
    let must_vanish = snapshot.reach(suspicion.suspects.into_iter().filter(is_unneeded), |id| {
        snapshot.callers(id).iter().copied().filter(|caller| !is_needed[caller.index()])
    });
    let mut demands = Vec::new();
    for (function, needs) in snapshot.ids().zip(&all) {
        let is_missing = |need| is_missing(need) && !acquitted.contains(&function);
        let must_go = |&need: &_| {
            is_missing(need) || as_function(need).is_some_and(|id| must_vanish[id.index()])
        };
        if let Some(need) = needs.behind_branches.iter().find(must_go) {
            let guard = as_function(need).map_or(Guard::ExtraSymbol, |_| Guard::FoldingCall);
            demands.extend(needs.conditions.iter().map(|&value| (function, value, guard)));
        }
        let computed = needs.computed.iter().filter(|(need, _)| is_missing(need));
        demands.extend(computed.map(|&(_, value)| (function, value, Guard::ExtraSymbol)));
    }
    Findings { demands, sure_needs: lasting_needs, computing, acquitted, harmless }
}

fn as_function(need: &Need) -> Option<FunctionId> {
    match *need {
        Need::Function(id) => Some(id),
        _ => None,
    }
}

fn is_emitted(header: &Header) -> bool {
    header.is_definition && (header.is_address_taken || !header.is_discardable())
}
