//! The rules that bind every policy and every decisions file. A guard never invents an answer:
//! where one applies, LLVM's advice stands.

mod boundary;
mod constants;
mod entry;
mod folding_needs;
mod growth;
mod passes;
mod rehearsal;
mod reliance;
#[cfg(test)]
mod tests;

pub use growth::Growth;
use growth::Limits;
use ounce_formats::{Decision, Guard};
pub use passes::{Clearance, GuardRecord};
use rehearsal::Rehearsals;
pub use reliance::{Reliance, Standing};
use rustc_hash::FxHashMap;

use crate::functions::{Context, Function, Functions, Snapshot};
use crate::ir::{Call, FunctionId, Module, Question};

/// One call, with what is known of both its ends.
pub struct Site<'a, M: Module> {
    pub functions: &'a Functions<'a, M>,
    pub question: &'a Question<M::Site>,
    pub call: Call,
    pub caller: &'a Function,
    pub callee: &'a Function,
    /// Whether the callee vanishes with this call, so that its body moves and is not copied.
    pub is_last_use: bool,
}

impl<'a, M: Module> Site<'a, M> {
    pub fn new(functions: &'a Functions<'a, M>, question: &'a Question<M::Site>) -> Self {
        let (caller, callee) = (functions.get(question.caller), functions.get(question.callee));
        let is_last_use =
            callee.header.is_discardable() && functions.module.count_uses(question.callee, 2) == 1;
        let call = functions.module.call(question.site);
        Self { functions, question, call, caller, callee, is_last_use }
    }
}

/// The guards of one module.
pub struct Guards {
    limits: Limits,
    /// For each function of the snapshot.
    standings: Vec<Standing>,
    /// By [`crate::functions::Lineage::first_id`].
    growths: FxHashMap<FunctionId, Growth>,
    rehearsals: Rehearsals,
}

impl Guards {
    pub fn new(snapshot: &Snapshot, context: &Context, stack_growth: u64) -> Self {
        let (standings, sure_needs) = Reliance::analyse(snapshot, context);
        let instructions = snapshot.definitions().map(|(_, body)| body.instructions.len() as i64);
        Self {
            limits: Limits::new(stack_growth, context.target),
            standings,
            growths: FxHashMap::default(),
            rehearsals: Rehearsals::new(sure_needs, instructions.sum()),
        }
    }

    pub fn record(&self, function: &Function) -> GuardRecord {
        let growth = self.growths.get(&function.lineage.first_id).cloned().unwrap_or_default();
        GuardRecord { standing: self.standing(function), growth }
    }

    pub fn standing(&self, function: &Function) -> Standing {
        function.lineage.source.map(|source| self.standings[source.index()]).unwrap_or_default()
    }

    /// Why LLVM's advice must stand on this call, if it must. The dear checks are made only if
    /// `wanted` would overrule it.
    pub fn objection<M: Module>(&mut self, site: &Site<'_, M>, wanted: Decision) -> Option<Guard> {
        let Question { default, is_optional, .. } = *site.question;
        is_optional.then_some(())?;
        let entries = [site.caller, site.callee].map(|function| self.standing(function).entry);
        let known = (self.against_any_change(site))
            .or_else(|| match default {
                Decision::Inline => self.against_keeping(site),
                Decision::Keep => self.against_inlining(site),
            })
            .or_else(|| entry::guard(site, entries, self.limits));
        if known.is_some() || wanted == default {
            return known;
        }
        let module = &site.functions.module;
        if wanted == Decision::Inline && module.cost_features(site.question.site).is_none() {
            return Some(Guard::Legality);
        }
        self.rehearsals.overruling_adds_need(site).then_some(Guard::ExtraSymbol)
    }

    fn against_any_change<M: Module>(&self, site: &Site<'_, M>) -> Option<Guard> {
        let Site { caller, callee, .. } = site;
        let binds = |&guard: &Guard| site.question.default == Decision::Inline || pins_calls(guard);
        let is_instrumented_alike = caller.header.instrumentation == callee.header.instrumentation;
        (self.standing(caller).frozen)
            .or(self.standing(callee).frozen.filter(binds))
            .or((!is_instrumented_alike).then_some(Guard::Sanitizer))
            .or(callee.header.is_hot.then_some(Guard::Hot))
            .or(callee.summary.hazards.touches_frame.then_some(Guard::FrameAccess))
            .or(callee.summary.hazards.enters_kernel.then_some(Guard::KernelEntry))
    }

    fn against_keeping<M: Module>(&self, site: &Site<'_, M>) -> Option<Guard> {
        let Standing { relies, feeds, .. } = self.standing(site.callee);
        let has_limited_calls = site.functions.context.has_limited_calls();
        relies
            .or(feeds)
            .or(has_limited_calls.then_some(Guard::LimitedCalls))
            .or_else(|| growth::guard_keeping(&site.call, self.limits))
    }

    fn against_inlining<M: Module>(&self, site: &Site<'_, M>) -> Option<Guard> {
        if site.callee.summary.hazards.has_asm {
            Some(Guard::InlineAsm)
        } else if site.callee.is_recursive && !site.is_last_use {
            Some(Guard::Recursion)
        } else {
            growth::guard_inlining(site, &self.growth_after(site, Decision::Inline), self.limits)
                .or_else(|| {
                    boundary::guard_inlining(site, self.standing(site.caller).is_near_masks)
                })
        }
    }

    /// The caller's growth once it has inlined the call, with LLVM's advice or against it.
    pub fn growth_after<M: Module>(&self, site: &Site<'_, M>, decision: Decision) -> Growth {
        let growth = |of: &Function| self.growths.get(&of.lineage.first_id);
        let mut gained = growth(site.callee).cloned().unwrap_or_default();
        if decision != site.question.default {
            gained.add_callee(site, self.limits);
        }
        gained.on_top_of(growth(site.caller).unwrap_or(&Growth::default()))
    }

    pub fn record_growth(&mut self, caller: &Function, growth: Growth) {
        self.growths.insert(caller.lineage.first_id, growth);
    }
}

/// Whether calls that LLVM keeps must stay too. Code that relies on inlining is only helped by
/// more of it.
fn pins_calls(guard: Guard) -> bool {
    matches!(guard, Guard::Section | Guard::SpecialCaller | Guard::Sanitizer)
}
