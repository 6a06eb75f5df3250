//! Inlines a call into a copy of its caller, to see whether overruling LLVM would leave the link
//! with a symbol to find that stock's code does without.

use ounce_formats::Decision;
use ounce_formats::features::{Opcode, TypeClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Site;
use crate::analysis::needs::{Need, Processor, Routine};
use crate::ir::{FunctionId, Module, Question, Rehearsal, ResultUse};

/// Work is counted in instructions that are copied and simplified.
const MAX_WORK: i64 = 2000;
const LEAST_BUDGET: i64 = 20_000;

pub struct Rehearsals {
    sure_needs: FxHashSet<Need>,
    /// By caller and callee. One rehearsal inlines all the calls between them.
    findings: FxHashMap<(FunctionId, FunctionId, Decision), bool>,
    budget: i64,
}

impl Rehearsals {
    pub fn new(sure_needs: FxHashSet<Need>, module_instructions: i64) -> Self {
        let budget = LEAST_BUDGET + module_instructions;
        Self { sure_needs, findings: FxHashMap::default(), budget }
    }

    pub fn overruling_adds_need<M: Module>(&mut self, site: &Site<'_, M>) -> bool {
        let Question { caller, callee, default, .. } = *site.question;
        let processor = Processor::of(&site.caller.header, site.functions.context.target);
        // Inlining can only trade one routine for another, such as a signed one for an unsigned.
        if default == Decision::Keep && processor.is_large {
            return false;
        }
        if let Some(&found) = self.findings.get(&(caller, callee, default)) {
            return found;
        }
        let work = site.caller.instructions() + site.callee.instructions();
        let can_afford = work <= MAX_WORK.min(self.budget) && caller != callee;
        let needs_of = |id| site.functions.module.body(id).map(|body| processor.all_needs(&body));
        let mut needs = needs_of(callee).unwrap_or_default();
        if !processor.is_large
            && needs.difference(&self.sure_needs).any(|need| turns_on_range(need, default))
        {
            return true;
        }
        // What the callee returns or stores can also decide what the caller has to compute.
        let is_read = matches!(site.call.result, ResultUse::Tested | ResultUse::Other)
            || site.call.stack_objects().next().is_some();
        let is_bare = !site.functions.context.has_operating_system();
        if is_read && can_afford && is_bare {
            let is_extern = |need: &Need| match *need {
                Need::Function(id) => {
                    site.functions.find(id).is_none_or(|it| !it.header.is_definition)
                }
                Need::Variable(global) => global.is_declaration,
                Need::Routine(_) => true,
            };
            let own = needs_of(caller).unwrap_or_default();
            needs.extend(own.difference(&self.sure_needs).copied().filter(is_extern));
        }
        let has_constants = site.call.arguments.iter().any(|argument| argument.is_constant());
        let is_in_doubt = |need: &Need| match default {
            Decision::Keep => operation(need).is_some(),
            // The link may drop the other functions that need it.
            Decision::Inline => has_constants || !self.sure_needs.contains(need),
        };
        let doubts: FxHashSet<_> = needs.into_iter().filter(is_in_doubt).collect();
        if doubts.is_empty() {
            return false;
        }
        let rehearsal = Rehearsal { caller, callees: &[callee] };
        let merged = can_afford.then(|| site.functions.module.rehearse(&rehearsal)).flatten();
        self.budget -= work * i64::from(can_afford);
        let found = match (merged.map(|body| processor.all_needs(&body)), default) {
            (None, _) => default == Decision::Inline,
            (Some(merged), Decision::Inline) => !doubts.is_subset(&merged),
            (Some(merged), Decision::Keep) => {
                let own = needs_of(caller).unwrap_or_default();
                let before: FxHashSet<_> = doubts.union(&own).filter_map(operation).collect();
                merged
                    .difference(&self.sure_needs)
                    .filter_map(operation)
                    .any(|after| !before.contains(&after))
            }
        };
        self.findings.insert((caller, callee, default), found);
        found
    }
}

/// Whether the range of a value decides the routine, which later passes see better than a
/// rehearsal does: a short shift needs none, and a positive integer converts as an unsigned one.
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
