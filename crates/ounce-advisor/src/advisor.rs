//! The path of one call site: guards, the decisions file, the policy, and then its outcome.

use ounce_formats::features::SiteFeatures;
use ounce_formats::trace::Choice;
use ounce_formats::{Decider, Decision, Guard, Phase, Stage};
use ounce_model::ModelError;
use rustc_hash::FxHashMap;

use crate::functions::Functions;
use crate::guards::{Growth, Overrule};
use crate::ir::{Call, FunctionId, Module, Origin};
use crate::look_ahead::{self, LookAhead};
use crate::policy::Verdict;
use crate::recorder::{Record, Recorder};
use crate::site_features::site_features;
use crate::{Configuration, Error};

/// A direct call from a `minsize` caller, with LLVM's view of it.
pub struct Question<Site> {
    pub site: Site,
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub default: Decision,
    /// False where an attribute or the callee's code leaves LLVM no choice.
    pub is_optional: bool,
    pub cost: i64,
    pub threshold: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Advice {
    pub decision: Decision,
    pub decider: Decider,
    pub callee_bytes: i64,
    /// The estimated change if every call is inlined, where a policy was asked.
    pub delta_bytes: Option<i64>,
}

impl std::fmt::Display for Advice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { decider, callee_bytes, delta_bytes, .. } = self;
        write!(f, "decided by {decider}; estimated {callee_bytes} bytes in the callee")?;
        delta_bytes.map_or(Ok(()), |delta| write!(f, ", {delta:+} bytes if inlined everywhere"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    NotInlined,
    Inlined,
    InlinedAndCalleeDeleted,
}

/// A policy's answer for the calls to one callee on which LLVM gives one advice.
#[derive(Clone, Copy)]
struct GroupAnswer {
    decision: Decision,
    decider: Decider,
    delta_bytes: i64,
}

pub struct InlineAdvisor<'a, M: Module> {
    configuration: &'a Configuration,
    functions: Functions<'a, M>,
    groups: FxHashMap<(FunctionId, Decision), GroupAnswer>,
    look_ahead_budget: i64,
    recorder: Recorder<'a>,
    /// The last advice, until its outcome arrives, and the caller's growth if it is followed.
    pending: Option<(Record, Growth)>,
}

impl<'a, M: Module> InlineAdvisor<'a, M> {
    /// `None` for a module without `minsize` code, which is LLVM's alone.
    pub fn new(
        module: M,
        phase: Phase,
        configuration: &'a Configuration,
    ) -> Result<Option<Self>, Error> {
        let info = module.info();
        let recorder = Recorder::new(configuration);
        let Some(functions) = Functions::new(module, phase, configuration)? else {
            recorder.save_empty_log(&info, phase)?;
            return Ok(None);
        };
        let instructions = functions.iter().map(|(_, function)| function.instructions()).sum();
        Ok(Some(Self {
            configuration,
            functions,
            look_ahead_budget: look_ahead::budget(instructions),
            groups: FxHashMap::default(),
            recorder,
            pending: None,
        }))
    }

    /// The identities that must survive into an LTO link.
    pub fn stamps(&self) -> impl Iterator<Item = (FunctionId, &Origin)> {
        let is_pre_link = self.functions.phase.stage() == Some(Stage::Compile);
        let stamped = self.functions.iter().filter(move |(_, function)| {
            is_pre_link && function.header.is_minsize && function.header.origin.is_none()
        });
        stamped.filter_map(|(id, function)| Some((id, function.origin.as_ref()?)))
    }

    /// The inliner starts on a cycle of the call graph, or on a single function.
    pub fn enter(&mut self, members: &[FunctionId]) -> Result<(), Error> {
        Ok(self.functions.enter(members)?)
    }

    /// After an error, the host follows LLVM's advice and says so.
    pub fn advise(&mut self, question: &Question<M::Site>) -> Result<Advice, Error> {
        self.pending = None;
        self.functions.meet(question.caller)?;
        self.functions.settle(question.callee)?;
        let call = self.functions.module.call(question.site);
        let mut record = Record::new(question);
        // The policy is asked either way, so that an exception leaves the other calls as they were.
        let mut answer = self.answer(question, &call, &mut record)?;
        if let Some(decision) = self.exception(question) {
            let wanted = Advice { decision, decider: Decider::DecisionsFile, ..answer };
            answer = self.if_allowed(question, &call, wanted);
        }
        (record.decision, record.decider) = (answer.decision, answer.decider);
        if self.recorder.is_logging() && question.is_optional && record.features.is_none() {
            record.features = self.features(question, &call)?;
        }
        let is_overruled = answer.decision != question.default;
        let growth =
            Growth::after(&self.overrule(question, &call), is_overruled, self.functions.limits);
        self.pending = Some((record, growth));
        Ok(answer)
    }

    fn answer(
        &mut self,
        question: &Question<M::Site>,
        call: &Call,
        record: &mut Record,
    ) -> Result<Advice, ModelError> {
        let Question { callee, default, .. } = *question;
        let callee_bytes = self.functions.get(callee).summary.bytes;
        let advice = |decision, decider, delta_bytes| Advice {
            decision,
            decider,
            callee_bytes,
            delta_bytes,
        };
        let guarded = |guard| advice(default, Decider::Guard(guard), None);
        if !question.is_optional {
            return Ok(advice(default, Decider::Attribute, None));
        }
        let group = self.groups.get(&(callee, default));
        let settled = match self.written_decision(question) {
            Some((decision, decider)) => Some(advice(decision, decider, None)),
            None => {
                group.map(|group| advice(group.decision, group.decider, Some(group.delta_bytes)))
            }
        };
        if let Some(settled) = settled {
            return Ok(self.if_allowed(question, call, settled));
        }
        if let Some(guard) = self.objection(question, call) {
            return Ok(guarded(guard));
        }
        let Some(mut features) = self.features(question, call)? else {
            return Ok(guarded(Guard::Legality));
        };
        let verdict = self.consult_policy(question, &mut features)?;
        let (decision, decider, delta_bytes) =
            (verdict.decision, verdict.decider, features.group.delta_bytes);
        if verdict.decides_group {
            let answer = GroupAnswer { decision, decider, delta_bytes };
            self.groups.insert((callee, default), answer);
            // Overruling pays only if all the calls follow, whatever LLVM says of the others.
            if decision != default {
                self.groups.insert((callee, decision), answer);
            }
        }
        record.choice = Some(traced_choice(&verdict, &features));
        record.features = Some(features);
        Ok(advice(decision, decider, Some(delta_bytes)))
    }

    /// `wanted`, or LLVM's advice where it must not be overruled.
    fn if_allowed(&self, question: &Question<M::Site>, call: &Call, wanted: Advice) -> Advice {
        if wanted.decision == question.default {
            return wanted;
        }
        let is_illegal = || {
            wanted.decision == Decision::Inline
                && self.functions.module.cost_features(question.site).is_none()
        };
        let guard =
            self.objection(question, call).or_else(|| is_illegal().then_some(Guard::Legality));
        guard.map_or(wanted, |guard| Advice {
            decision: question.default,
            decider: Decider::Guard(guard),
            delta_bytes: None,
            ..wanted
        })
    }

    fn objection(&self, question: &Question<M::Site>, call: &Call) -> Option<Guard> {
        self.overrule(question, call).guard(question.default.opposite(), self.functions.limits)
    }

    /// Adds the look-ahead's features if the policy asks for them and the budget allows.
    fn consult_policy(
        &mut self,
        question: &Question<M::Site>,
        features: &mut SiteFeatures,
    ) -> Result<Verdict, ModelError> {
        let plan = |budget| LookAhead::plan(&self.functions, question, features, budget);
        let first = self.configuration.policy.decide(features)?;
        if let Some(plan) = first.wants_look_ahead.then(|| plan(self.look_ahead_budget)).flatten() {
            self.look_ahead_budget -= plan.work;
            features.look_ahead = plan.run(&self.functions, features)?;
            return self.configuration.policy.decide(features);
        }
        // Training needs them wherever some later policy could ask.
        if let Some(plan) = self.configuration.trace_features.then(|| plan(i64::MAX)).flatten() {
            features.look_ahead = plan.run(&self.functions, features)?;
        }
        Ok(first)
    }

    /// What the decisions file says of this call, without its lines for single callers.
    fn written_decision(&self, question: &Question<M::Site>) -> Option<(Decision, Decider)> {
        let decisions = self.configuration.decisions.as_ref()?;
        let origin = |id| self.functions.get(id).origin.as_ref();
        let stock = (question.default, Decider::StockLine);
        let caller = origin(question.caller)?;
        if decisions.is_stock(&caller.key.name, &caller.source) {
            return Some(stock);
        }
        let Origin { key, source, fingerprint } = origin(question.callee)?;
        match decisions.line_for(key, source, *fingerprint, self.functions.phase.stage()) {
            Some(line) => Some((line.decision, Decider::DecisionsFile)),
            None => self.configuration.has_stock_base.then_some(stock),
        }
    }

    /// What a line for this one caller says.
    fn exception(&self, question: &Question<M::Site>) -> Option<Decision> {
        let decisions = self.configuration.decisions.as_ref().filter(|_| question.is_optional)?;
        let origin = |id| self.functions.get(id).origin.as_ref();
        let (caller, stage) = (origin(question.caller)?, self.functions.phase.stage());
        let Origin { key, source, fingerprint } = origin(question.callee)?;
        let line = decisions.line_in(Some(&caller.key.name), key, source, *fingerprint, stage)?;
        let applies =
            line.caller.is_some() && !decisions.is_stock(&caller.key.name, &caller.source);
        applies.then_some(line.decision)
    }

    fn overrule<'s>(&'s self, question: &Question<M::Site>, call: &'s Call) -> Overrule<'s> {
        let (caller, callee) =
            (self.functions.get(question.caller), self.functions.get(question.callee));
        let is_last_use = callee.header.is_discardable()
            && self.functions.module.count_uses(question.callee, 2) == 1;
        Overrule { caller, callee, call, callee_id: question.callee, is_last_use }
    }

    /// `None` if the call cannot be inlined.
    fn features(
        &self,
        question: &Question<M::Site>,
        call: &Call,
    ) -> Result<Option<SiteFeatures>, ModelError> {
        let cost = self.functions.module.cost_features(question.site);
        cost.map(|cost| site_features(&self.functions, question, call, cost)).transpose()
    }

    /// What came of the last advice.
    pub fn record(&mut self, outcome: Outcome) -> Result<(), Error> {
        let Some((record, growth)) = self.pending.take() else { return Ok(()) };
        let mut delta_size = 0;
        if outcome != Outcome::NotInlined {
            self.functions.record_inlining(record.caller, record.callee, growth);
            if let Some(before) = record.features.as_ref().filter(|_| self.recorder.is_logging()) {
                let (after, absorbed) = self.functions.current(record.caller)?;
                delta_size = after.bytes + absorbed.bytes - before.caller.caller_bytes;
            }
        }
        if outcome == Outcome::InlinedAndCalleeDeleted {
            delta_size -= self.functions.get(record.callee).summary.bytes;
            self.functions.record_deletion(record.callee);
        }
        self.recorder.record(record, outcome != Outcome::NotInlined, delta_size);
        Ok(())
    }

    /// Writes the log and the trace. It does not read the module, which may be gone.
    pub fn finish(self) -> Result<(), Error> {
        Ok(self.recorder.save(&self.functions)?)
    }
}

fn traced_choice(verdict: &Verdict, features: &SiteFeatures) -> Choice {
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
