//! Compares the symbols that functions need by themselves with those that stock's code needs.
//!
//! The IR shows only that a kept call might need a symbol. Real code shows that it needs none, or
//! none that the module lacks.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::constants::Constants;
use crate::analysis::Hazards;
use crate::analysis::needs::Need;
use crate::functions::{Context, Snapshot};
use crate::ir::{FunctionId, Member, Operand, Optimization, Role, Subject, Trials};

const LEAST_BUDGET: usize = 100;
const BUDGET_PERCENT: usize = 4;

pub struct RealNeeds<'a> {
    pub trials: &'a dyn Trials,
    /// The instructions that each of the two sides may compile.
    pub budget: usize,
}

/// What the analysis of the IR has found.
pub struct Suspicion<'a> {
    pub snapshot: &'a Snapshot,
    pub constants: &'a Constants<'a>,
    /// The functions that may need a symbol which stock's inlining folds away.
    pub suspects: Vec<FunctionId>,
    /// By function: whether the module needs it however its calls are inlined.
    pub is_needed: &'a [bool],
    pub sure_needs: &'a FxHashSet<Need>,
}

impl<'a> RealNeeds<'a> {
    /// With an operating system, so few calls are suspected that no trial pays.
    pub fn within_budget(
        trials: &'a dyn Trials,
        module_instructions: i64,
        context: &Context,
    ) -> Self {
        let budget =
            LEAST_BUDGET + module_instructions.unsigned_abs() as usize * BUDGET_PERCENT / 100;
        Self { trials, budget: if context.has_operating_system() { 0 } else { budget } }
    }

    /// The suspects that need no more than stock's code does.
    pub fn acquit(&self, suspicion: &Suspicion<'_>, context: &Context) -> FxHashSet<FunctionId> {
        let mut suspects = suspicion.suspects.clone();
        suspects.retain(|&id| suspicion.can_compile(id) && !context.has_limited_calls());
        suspects.sort_by_key(|&id| suspicion.instructions(id));
        let mut work = 0;
        suspects.retain(|&id| {
            work += suspicion.instructions(id);
            work <= self.budget
        });
        let subjects: Vec<_> =
            suspects.iter().map(|&id| Subject::inlining(id, Vec::new())).collect();
        if subjects.is_empty() {
            return FxHashSet::default();
        }
        let setup = context.setup(Optimization::WholePipeline);
        let costs = self.trials.compile(&subjects, setup).unwrap_or_default();

        let mut known = suspicion.sure_symbols();
        if costs.iter().any(|cost| !cost.undefined.is_subset(&known)) {
            let stock = self.trials.build(&self.stock_members(suspicion, context), setup);
            known.extend(stock.into_iter().flatten().flat_map(|cost| cost.undefined));
        }
        let acquitted =
            suspects.into_iter().zip(costs).filter(|(_, it)| it.undefined.is_subset(&known));
        acquitted.map(|(id, _)| id).collect()
    }

    /// Functions that stock is sure to emit, with all that it may inline into them.
    fn stock_members(&self, suspicion: &Suspicion<'_>, context: &Context) -> Vec<Member> {
        let Suspicion { snapshot, constants, is_needed, .. } = *suspicion;
        let is_discardable = |id| snapshot.header(id).is_discardable();
        let follows = |&id: &FunctionId| {
            snapshot.body(id).is_some()
                && (constants.stock_may_inline(id) || (context.is_weighing && is_discardable(id)))
        };
        let suspected = snapshot.reach(suspicion.suspects.iter().copied(), |id| {
            snapshot.callers(id).iter().copied().filter(move |_| follows(&id))
        });
        // The link may drop a visible function once stock has inlined all its calls.
        let stays =
            |id| !constants.stock_may_inline(id) || (context.is_weighing && !is_discardable(id));
        let is_root =
            |&id: &FunctionId| is_needed[id.index()] && suspected[id.index()] && stays(id);
        let mut roots: Vec<_> = snapshot.ids().filter(is_root).collect();
        roots.sort_by_key(|&id| suspicion.instructions(id));

        let (mut members, mut taken, mut work) = (BTreeSet::new(), BTreeSet::new(), 0);
        for root in roots {
            let (mut added, mut pending, mut more) = (BTreeSet::new(), vec![root], 0);
            while let Some(id) = pending.pop().filter(|_| work + more <= self.budget) {
                if !members.contains(&id) && added.insert(id) {
                    more += suspicion.instructions(id);
                    pending.extend(snapshot.references(id).filter(follows));
                }
            }
            if work + more <= self.budget && added.iter().all(|&id| suspicion.is_understood(id)) {
                work += more;
                members.extend(added);
                taken.insert(root);
            }
        }
        let member = |&function: &FunctionId| {
            let is_enclosed = is_discardable(function)
                && snapshot.callers(function).iter().all(|it| members.contains(it));
            let role = match function {
                _ if taken.contains(&function) => Role::Emitted,
                _ if is_enclosed => Role::Enclosed,
                _ => Role::Borrowed,
            };
            Member { function, role, forced: None }
        };
        members.iter().map(member).collect()
    }
}

impl Suspicion<'_> {
    fn instructions(&self, id: FunctionId) -> usize {
        self.snapshot.body(id).map_or(0, |body| body.instructions.len())
    }

    fn is_understood(&self, id: FunctionId) -> bool {
        self.snapshot.body(id).is_some_and(|body| !Hazards::of(body).has_unknown_intrinsic)
    }

    /// An operand of assembly may be valid only once the function is inlined.
    fn can_compile(&self, id: FunctionId) -> bool {
        self.is_understood(id) && self.snapshot.body(id).is_some_and(|it| !Hazards::of(it).has_asm)
    }

    /// Hashed as in a trial's [`crate::ir::Cost`]: those that the module defines, or is sure to need.
    fn sure_symbols(&self) -> FxHashSet<u64> {
        let Self { snapshot, sure_needs, .. } = *self;
        let is_sure = |&id: &FunctionId| {
            snapshot.header(id).is_definition || sure_needs.contains(&Need::Function(id))
        };
        let functions = snapshot.ids().filter(is_sure).map(|id| snapshot.header(id));
        let operands =
            self.suspects.iter().flat_map(|&id| snapshot.body(id)).flat_map(|it| &it.operands);
        let variables = operands.filter_map(|&operand| match operand {
            Operand::Global(it)
                if !it.is_declaration || sure_needs.contains(&Need::Variable(it)) =>
            {
                Some(it.name)
            }
            _ => None,
        });
        functions.map(|it| FxBuildHasher.hash_one(it.symbol.as_bytes())).chain(variables).collect()
    }
}
