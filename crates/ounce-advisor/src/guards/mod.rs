//! The rules that bind every policy and every decisions file. A guard never invents an answer:
//! where one applies, LLVM's advice stands.

mod constants;
mod folding_calls;
mod growth;
mod reliance;

pub use growth::Growth;
use growth::Limits;
use ounce_formats::{Decision, Guard};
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
}

impl Guards {
    pub fn new(snapshot: &Snapshot, context: &Context, stack_growth: u64) -> Self {
        Self {
            limits: Limits::new(stack_growth, context.target),
            standings: Reliance::analyse(snapshot),
            growths: FxHashMap::default(),
        }
    }

    pub fn standing(&self, function: &Function) -> Standing {
        function.lineage.source.map(|source| self.standings[source.index()]).unwrap_or_default()
    }

    /// Why LLVM's advice must stand on this call, if it must. The dear checks are made only if
    /// `wanted` would overrule it.
    pub fn objection<M: Module>(&self, site: &Site<'_, M>, wanted: Decision) -> Option<Guard> {
        let Question { default, is_optional, .. } = *site.question;
        is_optional.then_some(())?;
        let known = self.against_any_change(site).or_else(|| match default {
            Decision::Inline => self.against_keeping(site),
            Decision::Keep => self.against_inlining(site),
        });
        let is_illegal = || site.functions.module.cost_features(site.question.site).is_none();
        known.or_else(|| {
            (wanted != default && wanted == Decision::Inline && is_illegal())
                .then_some(Guard::Legality)
        })
    }

    fn against_any_change<M: Module>(&self, site: &Site<'_, M>) -> Option<Guard> {
        let Site { caller, callee, .. } = site;
        let binds = |&guard: &Guard| site.question.default == Decision::Inline || pins_calls(guard);
        let is_instrumented_alike = caller.header.instrumentation == callee.header.instrumentation;
        (self.standing(caller).frozen)
            .or(self.standing(callee).frozen.filter(binds))
            .or((!is_instrumented_alike).then_some(Guard::Sanitizer))
            .or(callee.summary.touches_frame.then_some(Guard::FrameAccess))
    }

    fn against_keeping<M: Module>(&self, site: &Site<'_, M>) -> Option<Guard> {
        let Standing { relies, feeds, .. } = self.standing(site.callee);
        relies.or(feeds).or_else(|| growth::guard_keeping(&site.call, self.limits))
    }

    fn against_inlining<M: Module>(&self, site: &Site<'_, M>) -> Option<Guard> {
        if site.callee.summary.has_asm {
            Some(Guard::InlineAsm)
        } else if site.callee.is_recursive && !site.is_last_use {
            Some(Guard::Recursion)
        } else {
            growth::guard_inlining(site, &self.growth_after(site, Decision::Inline), self.limits)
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
