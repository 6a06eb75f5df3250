//! Finds the answer that is wanted for a call: the decisions file's, else its group's, else the
//! policy's. Whether it is allowed is for the guards to say.

use ounce_formats::features::SiteFeatures;
use ounce_formats::trace::Choice;
use ounce_formats::{Decider, Decision, Guard, GuardSet};
use ounce_model::ModelError;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Advice;
use super::group_features::has_calls_in_groups;
use super::groups::Groups;
use super::look_ahead::{self, LookAhead};
use super::site_features::site_features;
use super::verify::{Effort, Finding, Verifier};
use crate::Configuration;
use crate::functions::Functions;
use crate::guards::{Guards, Site};
use crate::ir::{FunctionId, Module, Origin, Question};
use crate::models::Verdict;

/// What the policy chose, and what it saw.
type Consultation = (Choice, SiteFeatures);

/// What the decisions file says of one call.
#[derive(Default)]
struct Written {
    for_all_callers: Option<Advice>,
    for_this_caller: Option<Decision>,
    is_by_hand: bool,
}

pub struct Resolver<'a> {
    configuration: &'a Configuration,
    groups: Groups,
    /// The caller and the callee of each call that a policy has kept by an answer for that call alone.
    kept_alone: FxHashSet<(FunctionId, FunctionId)>,
    look_ahead_budget: i64,
    verifier: Verifier,
    /// By callee and LLVM's advice, until they are recorded.
    consultations: FxHashMap<(FunctionId, Decision), Consultation>,
}

impl<'a> Resolver<'a> {
    pub fn new(configuration: &'a Configuration, functions: &Functions<'_, impl Module>) -> Self {
        let instructions = functions.iter().map(|(_, function)| function.instructions()).sum();
        let effort = if functions.context.is_measuring { Effort::MEASURE } else { Effort::PREDICT };
        Self {
            verifier: Verifier::new(effort, instructions),
            configuration,
            groups: Groups::default(),
            kept_alone: FxHashSet::default(),
            look_ahead_budget: look_ahead::budget(instructions),
            consultations: FxHashMap::default(),
        }
    }

    /// For the call that the inliner is at.
    pub fn resolve<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        guards: &Guards,
    ) -> Result<Advice, ModelError> {
        let Question { caller, callee, default, .. } = *site.question;
        let advice = self.find_answer(site, guards)?;
        if advice.decision == Decision::Keep
            && matches!(advice.decider, Decider::Model | Decider::FixedPolicy)
            && self.groups.answer(callee, default).is_none()
        {
            self.kept_alone.insert((caller, callee));
        }
        Ok(advice)
    }

    /// For another call of the same caller. One that the inliner has passed stays, whatever the
    /// policy would say now. A model's error comes up again when the inliner reaches the call.
    pub fn forecast<M: Module>(&mut self, site: &Site<'_, M>, guards: &Guards) -> Decision {
        let Question { caller, callee, default, .. } = *site.question;
        if self.kept_alone.contains(&(caller, callee)) {
            return Decision::Keep;
        }
        self.find_answer(site, guards).map_or(default, |advice| advice.decision)
    }

    fn find_answer<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        guards: &Guards,
    ) -> Result<Advice, ModelError> {
        let Question { callee, default, is_optional, .. } = *site.question;
        if !is_optional {
            return Ok(Advice::new(site, default, Decider::Attribute));
        }
        let written = self.read_file(site).unwrap_or_default();
        // The policy is asked despite a line for one caller, so the other calls stay as they were.
        let advice = match written.for_all_callers.or_else(|| self.groups.answer(callee, default)) {
            Some(advice) => advice,
            // A guard will say why.
            None if !has_calls_in_groups(site.caller, guards) => {
                Advice::new(site, default, Decider::Attribute)
            }
            None => self.consult_policy(site, guards)?,
        };
        let exception = |decision| Advice { decision, decider: Decider::DecisionsFile, ..advice };
        Ok(written.for_this_caller.map_or(advice, exception))
    }

    /// A line without a fingerprint is the user's own, who can know where driver code runs.
    pub fn waived_guards<M: Module>(&self, site: &Site<'_, M>) -> GuardSet {
        let is_by_hand = self.read_file(site).is_some_and(|written| written.is_by_hand);
        GuardSet::from_iter(is_by_hand.then_some(Guard::DriverCode))
    }

    pub fn take_consultation<S>(&mut self, question: &Question<S>) -> Option<Consultation> {
        self.consultations.remove(&(question.callee, question.default))
    }

    fn read_file<M: Module>(&self, site: &Site<'_, M>) -> Option<Written> {
        let decisions = self.configuration.decisions.as_ref()?;
        let (caller, stage) = (site.caller.origin.as_ref()?, site.functions.context.phase.stage());
        let stock = Advice::new(site, site.question.default, Decider::StockLine);
        if decisions.is_stock(&caller.key.name, &caller.source) {
            return Some(Written { for_all_callers: Some(stock), ..Written::default() });
        }
        let Origin { key, source, fingerprint } = site.callee.origin.as_ref()?;
        let [general, special] = [None, Some(caller.key.name.as_str())]
            .map(|caller| decisions.line_in(caller, key, source, *fingerprint, stage));
        let is_by_hand = special.or(general).is_some_and(|line| line.fingerprints.is_empty());
        let general = general.map(|line| Advice::new(site, line.decision, Decider::DecisionsFile));
        Some(Written {
            for_all_callers: general.or(self
                .configuration
                .resolved
                .has_stock_base
                .then_some(stock)),
            for_this_caller: special.filter(|line| line.caller.is_some()).map(|line| line.decision),
            is_by_hand,
        })
    }

    fn consult_policy<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        guards: &Guards,
    ) -> Result<Advice, ModelError> {
        let Question { callee, default, .. } = *site.question;
        let Some(mut features) = site_features(site, guards)? else {
            return Ok(Advice::new(site, default, Decider::Guard(Guard::Legality)));
        };
        let mut verdict = self.decide(site, &mut features)?;
        let mut partners = Vec::new();
        // A fixed policy, and a model that answers for one call, are followed as they are.
        if verdict.decider == Decider::Model && verdict.decides_group {
            match self.verifier.verify(site, &features, &verdict, (guards, &self.groups)) {
                Finding::Measured(decision, others) => {
                    (verdict.decision, verdict.decider, partners) =
                        (decision, Decider::Measurement, others);
                }
                Finding::Unverifiable => {
                    (verdict.decision, verdict.decider) = (default, Decider::Unverified)
                }
                Finding::Open => {}
            }
        }
        let advice = Advice {
            delta_bytes: Some(features.group.delta_bytes),
            ..Advice::new(site, verdict.decision, verdict.decider)
        };
        if verdict.decides_group {
            self.groups.remember(callee, default, advice);
        }
        for partner in partners {
            let callee_bytes = site.functions.get(partner).summary.bytes;
            self.groups.remember(
                partner,
                default,
                Advice { callee_bytes, delta_bytes: None, ..advice },
            );
        }
        if self.configuration.records() {
            self.consultations.insert((callee, default), (choice(&verdict, &features), features));
        }
        Ok(advice)
    }

    /// Adds the look-ahead's features if the policy asks for them and the budget allows.
    fn decide<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        features: &mut SiteFeatures,
    ) -> Result<Verdict, ModelError> {
        let plan = |budget| LookAhead::plan(site.functions, site.question, features, budget);
        let first = self.configuration.policy.decide(features)?;
        let wanted = first.wants_look_ahead.then(|| plan(self.look_ahead_budget));
        if let Some(mut plan) = wanted.flatten() {
            features.look_ahead = plan.run(site.functions, site.question.callee, features)?;
            self.look_ahead_budget -= plan.work;
            return self.configuration.policy.decide(features);
        }
        // Training needs them wherever some later policy could ask.
        if let Some(mut plan) = self.configuration.trace_features.then(|| plan(i64::MAX)).flatten()
        {
            features.look_ahead = plan.run(site.functions, site.question.callee, features)?;
        }
        Ok(first)
    }
}

fn choice(verdict: &Verdict, features: &SiteFeatures) -> Choice {
    let SiteFeatures { callee, group, look_ahead, .. } = features;
    let growth = match look_ahead.look_ahead_sites {
        0 => group.delta_bytes + group.bytes_freed,
        _ => look_ahead.look_ahead_growth,
    };
    Choice {
        decision: verdict.decision,
        score: verdict.score,
        callee_bytes: callee.callee_bytes,
        delta_bytes: group.delta_bytes,
        site_bytes: growth as f64 / group.group_sites.max(1) as f64,
        freed_bytes: group.bytes_freed,
        features: Vec::new(),
    }
}
