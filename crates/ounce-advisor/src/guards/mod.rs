//! The rules that bind every policy and every decisions file. A guard never invents an answer:
//! where one applies, the call is decided as stock decides it.

mod changes;
mod constants;
mod constraints;
mod entry;
mod folding_needs;
mod frames;
mod function_needs;
mod growth;
mod passes;
mod real_needs;
mod required_constants;
mod rules;
mod site;
mod step;
mod symbols;
#[cfg(test)]
mod tests;

use changes::Changes;
pub use changes::Effect;
use constraints::EXACT;
pub use constraints::{Constraints, ModuleConstraints};
use frames::Frames;
pub use growth::Limits;
use ounce_formats::{Decision, Guard, GuardSet};
pub use passes::{AllowedChoices, GuardRecord};
pub use site::Site;
use step::Step;
use symbols::Symbols;

use crate::functions::{Context, Function, Functions, Snapshot};
use crate::ir::{FunctionId, Module, Question};

/// The guards' last word on one call.
pub struct GuardedDecision {
    pub decision: Decision,
    /// The guard that binds the call, whether or not it changed the answer.
    pub guard: Option<Guard>,
    pub effect: Option<Effect>,
}

/// Tells what will be wanted for a call that the inliner has yet to reach.
pub type Forecast<'f, M> = dyn FnMut(&Site<'_, M>, &Guards) -> Decision + 'f;

/// The guards of one module.
pub struct Guards {
    /// For each function of the snapshot.
    constraints: Vec<Constraints>,
    changes: Changes,
    frames: Frames,
    symbols: Symbols,
}

impl Guards {
    pub fn new(module: &impl Module, snapshot: &Snapshot, context: &Context) -> Self {
        let instructions =
            snapshot.definitions().map(|(_, body)| body.instructions.len() as i64).sum();
        let ModuleConstraints { all, sure_needs, .. } =
            ModuleConstraints::new(module, snapshot, context);
        Self {
            constraints: all,
            changes: Changes::new(snapshot, &module.notes()),
            frames: Frames::new(instructions, context),
            symbols: Symbols::new(sure_needs, instructions),
        }
    }

    pub fn record_of(&self, function: &Function) -> GuardRecord {
        let frame_growth = self.changes.frame_growth(function).bytes();
        GuardRecord {
            constraints: self.constraints_of(function),
            frame_growth,
            counts: function.summary.counts.clone(),
            may_be_leaf: false,
        }
    }

    pub fn constraints_of(&self, function: &Function) -> Constraints {
        function.lineage.source.map(|source| self.constraints[source.index()]).unwrap_or_default()
    }

    /// What the guards of an LTO link need to know of this compile.
    pub fn notes(&self, functions: &Functions<'_, impl Module>) -> Vec<String> {
        self.changes.notes(functions)
    }

    /// The inliner has finished with the function.
    pub fn leave(&mut self, functions: &Functions<'_, impl Module>, function: FunctionId) {
        self.frames.leave(function);
        self.changes.leave(functions, functions.get(function));
    }

    /// LLVM has followed a decision.
    pub fn record(&mut self, effect: Effect) {
        self.changes.record(effect);
    }

    /// Whether the guards that need no trial allow the opposite of LLVM's advice.
    pub fn may_overrule<M: Module>(&self, site: &Site<'_, M>) -> bool {
        rules::against_overruling(site, self.constraints_at(site)).is_empty()
    }

    /// The checks that need a trial run only if the code would differ from stock's. `waived` are
    /// the guards that the user has lifted for this call.
    pub fn rule<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        wanted: Decision,
        waived: GuardSet,
        forecast: &mut Forecast<'_, M>,
    ) -> GuardedDecision {
        let Question { default, is_optional, .. } = *site.question;
        self.changes.count_question(site);
        let known = rules::against_overruling(site, self.constraints_at(site)) - waived;
        let mut guard = known.iter().next().filter(|_| is_optional);
        let mut decision = default;
        if guard.is_none() && wanted != default && is_optional {
            guard = self
                .guard_on_code(site, wanted)
                .or_else(|| self.guard_on_frame(site, wanted, forecast));
            decision = if guard.is_some() { default } else { wanted };
        }
        if decision == default
            && let Some(binding) = self.guard_on_llvm(site, forecast)
        {
            (guard, decision) = (Some(binding), default.opposite());
        }
        GuardedDecision { decision, guard, effect: self.changes.effect(site, decision) }
    }

    fn constraints_at<M: Module>(&self, site: &Site<'_, M>) -> [Constraints; 2] {
        [site.caller, site.callee].map(|function| self.constraints_of(function))
    }

    fn guard_on_code<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        decision: Decision,
    ) -> Option<Guard> {
        let Functions { module, context, .. } = site.functions;
        let inlines = decision == Decision::Inline;
        if inlines && module.cost_features(site.question.site).is_none() {
            Some(Guard::Legality)
        } else if inlines && self.has_too_much_code(site) {
            Some(Guard::CallerGrowth)
        } else {
            let of_callee = self.constraints_of(site.callee);
            (context.applies(Guard::ExtraSymbol)
                && self.symbols.overruling_adds_need(site, of_callee))
            .then_some(Guard::ExtraSymbol)
        }
    }

    fn has_too_much_code<M: Module>(&self, site: &Site<'_, M>) -> bool {
        let brought = self.changes.code_growth(site.callee).with_own_code(site);
        site.functions.context.applies(Guard::CallerGrowth)
            && self.changes.code_growth(site.caller).plus(brought).is_too_much_for(site.caller)
    }

    /// An earlier change can make LLVM inline a call that stock keeps, keep one that stock inlines,
    /// or inline a callee whose frame has grown. The guards bind that like a change of ounce's.
    fn guard_on_llvm<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        forecast: &mut Forecast<'_, M>,
    ) -> Option<Guard> {
        let (default, constraints) = (site.question.default, self.constraints_at(site));
        // All that such a caller's advice depends on is as stock has it.
        if constraints[0].is_driver || !constraints[0].frozen.is_disjoint(EXACT) {
            return None;
        }
        let mut binding = None;
        if default == Decision::Inline && self.changes.may_be_new(site) {
            let growth = self.has_too_much_code(site).then_some(Guard::CallerGrowth);
            binding = rules::against_llvms_inlining(site, constraints).iter().next().or(growth);
        }
        let binding = binding.or_else(|| self.guard_on_frame(site, default, forecast))?;
        (site.question.is_optional && self.can_return_to_stock(site)).then_some(binding)
    }

    /// Stock may have decided as LLVM does now, so the opposite must be safe too.
    fn can_return_to_stock<M: Module>(&mut self, site: &Site<'_, M>) -> bool {
        let constraints = self.constraints_at(site);
        match site.question.default {
            Decision::Inline => {
                rules::against_keeping(site, constraints).is_empty()
                    && !site.callee.header.was_forced
                    && (site.question.needs_last_call_bonus()
                        || !self.symbols.overruling_adds_need(site, constraints[1]))
            }
            Decision::Keep => {
                rules::against(site, Decision::Inline, constraints).is_empty()
                    && self.guard_on_code(site, Decision::Inline).is_none()
            }
        }
    }

    fn guard_on_frame<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        decision: Decision,
        forecast: &mut Forecast<'_, M>,
    ) -> Option<Guard> {
        let (Site { functions, .. }, caller) = (site, site.question.caller);
        let step = Step::new(site, decision, &self.changes);
        let step = self.frames.with_unforeseen_objects(caller, step);
        if step.growth.is_none() || !functions.context.applies(Guard::StackGrowth) {
            return None;
        }
        if self.frames.verdict(caller, &step).is_none() {
            let mut steps = vec![step.clone()];
            if self.frames.can_afford_survey(site.caller) {
                steps.extend(self.later_steps(site, forecast));
            }
            let limits = Limits::new(&functions.context)
                .fixed_if(self.constraints_of(site.caller).has_fixed_frame);
            let before = self.changes.frame_growth(site.caller);
            let after = self.frames.judge(functions, caller, steps, before, limits);
            self.changes.set_frame_growth(site.caller, after);
        }
        (self.frames.verdict(caller, &step) == Some(false)).then_some(Guard::StackGrowth)
    }

    /// For the caller's other calls, as they are likely to be decided.
    fn later_steps<M: Module>(
        &self,
        site: &Site<'_, M>,
        forecast: &mut Forecast<'_, M>,
    ) -> Vec<Step> {
        let mut questions = site.functions.module.questions(site.question.caller);
        questions
            .retain(|it| it.site != site.question.site && site.functions.find(it.callee).is_some());
        let step = |question: &Question<M::Site>| {
            let other = Site::new(site.functions, question);
            let is_free = question.is_optional && self.may_overrule(&other);
            let decision = if is_free { forecast(&other, self) } else { question.default };
            Step::new(&other, decision, &self.changes)
        };
        questions.iter().map(step).collect()
    }
}
