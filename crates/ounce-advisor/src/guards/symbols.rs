//! Inlines a call into a copy of its caller, to see whether overruling LLVM would leave the link
//! with a symbol to find that stock's code does without.

use ounce_formats::features::{Opcode, TypeClass};
use ounce_formats::{Decision, Language};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::Constraints;
use super::site::Site;
use crate::analysis::needs::{Need, Processor, Routine};
use crate::ir::{FunctionId, Module, Optimization, Question, ResultUse, Subject};

/// Work is counted in instructions that are copied and simplified.
const MAX_WORK: i64 = 2000;
const LEAST_BUDGET: i64 = 20_000;

pub struct Symbols {
    sure_needs: FxHashSet<Need>,
    findings: FxHashMap<Case, bool>,
    budget: i64,
}

/// One trial inlines all the calls between two functions, and answers for those alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Case {
    caller: FunctionId,
    callee: FunctionId,
    default: Decision,
    /// A refusal with a constant argument gets a trial even for what the module needs anyway,
    /// since the link may drop the other functions that need it.
    checks_all: bool,
}

impl Symbols {
    pub fn new(sure_needs: FxHashSet<Need>, module_instructions: i64) -> Self {
        let budget = LEAST_BUDGET + module_instructions;
        Self { sure_needs, findings: FxHashMap::default(), budget }
    }

    pub fn overruling_adds_need<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        of_callee: Constraints,
    ) -> bool {
        let Question { caller, callee, default, .. } = *site.question;
        let processor = Processor::of(&site.caller.header, site.functions.context.target);
        // Inlining can only trade one routine for another, such as a signed one for an unsigned.
        if default == Decision::Keep && processor.is_large {
            return false;
        }
        let has_constants = site.has_constant_argument();
        let case = Case {
            caller,
            callee,
            default,
            checks_all: has_constants && default == Decision::Inline,
        };
        if let Some(&found) = self.findings.get(&case) {
            return found;
        }
        let needs_of = |id| {
            site.functions
                .module
                .body(id)
                .map(|body| processor.all_needs(&body))
                .unwrap_or_default()
        };
        let is_harmless = of_callee.has_stocks_needs && default == Decision::Inline;
        let mut at_risk =
            if is_harmless && !has_constants { FxHashSet::default() } else { needs_of(callee) };
        let is_decided_later = |need| !processor.is_large && turns_on_range(need, default);
        if !is_harmless && at_risk.difference(&self.sure_needs).any(is_decided_later) {
            return true;
        }
        let work = site.caller.instructions() + site.callee.instructions();
        let can_afford = work <= MAX_WORK.min(self.budget) && caller != callee;
        if can_afford && decides_callers_needs(site) {
            let own = needs_of(caller);
            at_risk.extend(own.difference(&self.sure_needs).filter(|&&need| is_extern(site, need)));
        }
        at_risk.retain(|need| match default {
            Decision::Keep => operation(need).is_some(),
            Decision::Inline => case.checks_all || !self.sure_needs.contains(need),
        });
        if at_risk.is_empty() {
            return false;
        }

        let subject = Subject::inlining(caller, vec![callee]);
        let merged = can_afford
            .then(|| site.functions.module.optimize(&subject, Optimization::Quick))
            .flatten();
        self.budget -= work * i64::from(can_afford);
        let found = match (merged.map(|body| processor.all_needs(&body)), default) {
            (None, _) => default == Decision::Inline,
            (Some(merged), Decision::Inline) => !at_risk.is_subset(&merged),
            (Some(merged), Decision::Keep) => {
                let own = needs_of(caller);
                let before: FxHashSet<_> = at_risk.union(&own).filter_map(operation).collect();
                let mut after = merged.difference(&self.sure_needs).filter_map(operation);
                after.any(|operation| !before.contains(&operation))
            }
        };
        self.findings.insert(case, found);
        found
    }
}

/// What the callee returns or stores can decide what the caller computes. Only code without
/// a run-time library is worth a trial for that.
fn decides_callers_needs<M: Module>(site: &Site<'_, M>) -> bool {
    let is_read = matches!(site.call.result, ResultUse::Tested | ResultUse::Other)
        || site.call.stack_objects().next().is_some();
    let context = &site.functions.context;
    is_read && (!context.has_operating_system() || context.language == Language::C)
}

fn is_extern<M: Module>(site: &Site<'_, M>, need: Need) -> bool {
    match need {
        Need::Function(id) => site.functions.find(id).is_none_or(|it| !it.header.is_definition),
        Need::Variable(global) => global.is_declaration,
        Need::Routine(_) => true,
    }
}

/// Whether the range of a value decides the routine, which later passes see better than a
/// trial does: a short shift needs none, and a positive integer converts as an unsigned one.
fn turns_on_range(need: &Need, default: Decision) -> bool {
    let Need::Routine(Routine { opcode, operation: (_, [_, source]), .. }) = *need else {
        return false;
    };
    match opcode {
        Opcode::ShiftLeft | Opcode::ShiftRight => default == Decision::Inline,
        Opcode::FloatCast => !matches!(source, TypeClass::Float | TypeClass::Double),
        _ => false,
    }
}

fn operation(need: &Need) -> Option<impl std::hash::Hash + Eq + use<>> {
    match need {
        Need::Routine(routine) => Some(routine.operation),
        _ => None,
    }
}
