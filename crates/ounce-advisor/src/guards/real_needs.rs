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
    pub snapshot: &'a Snapshot,
    pub context: &'a Context,
    pub constants: &'a Constants<'a>,
    /// By [`FunctionId`].
    pub hazards: &'a [Hazards],
}

/// What the analysis of the IR leaves open.
pub struct Doubts<'a> {
    /// Those that may need a symbol which stock's inlining folds away.
    pub functions: &'a [FunctionId],
    /// By function: whether the module needs it however its calls are inlined.
    pub is_needed: &'a [bool],
    pub sure_needs: &'a FxHashSet<Need>,
}

impl RealNeeds<'_> {
    /// The instructions that each of the two sides may compile.
    fn budget(&self) -> usize {
        if self.context.is_weighing {
            // So much is at stake that all of stock's code is worth a trial.
            usize::MAX
        } else if self.context.has_operating_system() {
            // So few calls are in doubt that no trial pays.
            0
        } else {
            let instructions: usize = self.snapshot.ids().map(|id| self.instructions(id)).sum();
            LEAST_BUDGET + instructions * BUDGET_PERCENT / 100
        }
    }

    /// The functions in doubt that need no more than stock's code does.
    pub fn find_safe(&self, doubts: &Doubts<'_>) -> FxHashSet<FunctionId> {
        let mut tried = doubts.functions.to_vec();
        tried.retain(|&id| self.can_compile(id) && !self.context.has_limited_calls());
        tried.sort_by_key(|&id| self.instructions(id));
        let (mut work, budget) = (0, self.budget());
        tried.retain(|&id| {
            work += self.instructions(id);
            work <= budget
        });
        if tried.is_empty() {
            return FxHashSet::default();
        }
        let subjects: Vec<_> = tried.iter().map(|&id| Subject::inlining(id, Vec::new())).collect();
        let setup = self.context.setup(Optimization::WholePipeline);
        let costs = self.trials.compile(&subjects, setup).unwrap_or_default();

        let mut known = self.sure_symbols(doubts);
        if costs.iter().any(|cost| !cost.undefined.is_subset(&known)) {
            let stock = self.trials.build(&self.stock_members(doubts, budget), setup);
            known.extend(stock.into_iter().flatten().flat_map(|cost| cost.undefined));
        }
        let safe = tried.into_iter().zip(costs).filter(|(_, it)| it.undefined.is_subset(&known));
        safe.map(|(id, _)| id).collect()
    }

    /// Functions that stock is sure to emit, with all that it may inline into them.
    fn stock_members(&self, doubts: &Doubts<'_>, budget: usize) -> Vec<Member> {
        let Self { snapshot, context, constants, .. } = *self;
        let is_discardable = |id| snapshot.header(id).is_discardable();
        let follows = |&id: &FunctionId| {
            snapshot.body(id).is_some()
                && (constants.stock_may_inline(id) || (context.is_weighing && is_discardable(id)))
        };
        let has_doubt = snapshot.reach(doubts.functions.iter().copied(), |id| {
            snapshot.callers(id).iter().copied().filter(move |_| follows(&id))
        });
        // The link may drop a visible function once stock has inlined all its calls.
        let stays =
            |id| !constants.stock_may_inline(id) || (context.is_weighing && !is_discardable(id));
        let is_root =
            |&id: &FunctionId| doubts.is_needed[id.index()] && has_doubt[id.index()] && stays(id);
        let mut roots: Vec<_> = snapshot.ids().filter(is_root).collect();
        roots.sort_by_key(|&id| self.instructions(id));

        let (mut members, mut taken, mut work) = (BTreeSet::new(), BTreeSet::new(), 0);
        for root in roots {
            let (mut added, mut pending, mut more) = (BTreeSet::new(), vec![root], 0);
            while let Some(id) = pending.pop().filter(|_| work + more <= budget) {
                if !members.contains(&id) && added.insert(id) {
                    more += self.instructions(id);
                    pending.extend(snapshot.references(id).filter(follows));
                }
            }
            if work + more <= budget && added.iter().all(|&id| self.is_understood(id)) {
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

    fn instructions(&self, id: FunctionId) -> usize {
        self.snapshot.body(id).map_or(0, |body| body.instructions.len())
    }

    fn is_understood(&self, id: FunctionId) -> bool {
        self.snapshot.body(id).is_some() && !self.hazards[id.index()].has_unknown_intrinsic
    }

    /// An operand of assembly may be valid only once the function is inlined.
    fn can_compile(&self, id: FunctionId) -> bool {
        self.is_understood(id) && !self.hazards[id.index()].has_asm
    }

    /// Hashed as in a trial's [`crate::ir::Cost`]: those that the module defines, or is sure to need.
    fn sure_symbols(&self, doubts: &Doubts<'_>) -> FxHashSet<u64> {
        let (snapshot, sure_needs) = (self.snapshot, doubts.sure_needs);
        let is_sure = |&id: &FunctionId| {
            snapshot.header(id).is_definition || sure_needs.contains(&Need::Function(id))
        };
        let functions = snapshot.ids().filter(is_sure).map(|id| snapshot.header(id));
        let operands =
            doubts.functions.iter().flat_map(|&id| snapshot.body(id)).flat_map(|it| &it.operands);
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
