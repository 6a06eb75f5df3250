//! Which calls are inlined. Each is resolved, guarded and recorded, in that order.

mod group_features;
mod groups;
mod look_ahead;
mod region;
pub mod release;
mod resolver;
mod site_features;
#[cfg(test)]
mod tests;
mod verify;

use ounce_formats::{Decider, Decision, Phase, Stage};
use resolver::Resolver;
use rustc_hash::FxHashMap;
use site_features::site_features;

use crate::functions::{Context, Functions, Snapshot};
use crate::guards::{Effect, GuardedDecision, Guards, Site};
use crate::ir::{FunctionId, Header, Module, Origin, Outcome, Question};
use crate::recorder::{Record, Recorder};
use crate::{Configuration, Error};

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

impl Advice {
    fn new<M: Module>(site: &Site<'_, M>, decision: Decision, decider: Decider) -> Self {
        Self { decision, decider, callee_bytes: site.callee.summary.bytes, delta_bytes: None }
    }
}

/// What the inliner has learnt of a module, which the choice of passes builds on.
pub struct InlinerState<'a, M> {
    pub(crate) functions: &'a Functions<'a, M>,
    pub(crate) guards: &'a Guards,
}

/// Advice whose outcome has not arrived.
struct Pending {
    record: Record,
    effect: Option<Effect>,
}

pub struct InlineAdvisor<'a, M: Module> {
    functions: Functions<'a, M>,
    resolver: Resolver<'a>,
    guards: Guards,
    recorder: Recorder<'a>,
    pending: Option<Pending>,
}

impl<'a, M: Module> InlineAdvisor<'a, M> {
    /// `None` for a module without `minsize` code, which is LLVM's alone.
    pub fn new(
        module: M,
        phase: Phase,
        configuration: &'a Configuration,
    ) -> Result<Option<Self>, Error> {
        let recorder = Recorder::new(configuration);
        let has_minsize =
            |all: &[Header]| all.iter().any(|one| one.is_definition && one.is_minsize);
        let Some(snapshot) = Snapshot::take(&module, has_minsize) else {
            recorder.save_empty_log(&module.info(), phase)?;
            return Ok(None);
        };
        let context = Context::new(module.info(), &snapshot.headers, phase, configuration);
        let guards = Guards::new(&module, &snapshot, &context);
        let functions = Functions::new(module, &snapshot, context, configuration)?;
        let resolver = Resolver::new(configuration, &functions);
        Ok(Some(Self { functions, resolver, guards, recorder, pending: None }))
    }

    pub fn state(&self) -> InlinerState<'_, M> {
        InlinerState { functions: &self.functions, guards: &self.guards }
    }

    /// The identities that must survive into an LTO link.
    pub fn stamps(&self) -> impl Iterator<Item = (FunctionId, &Origin)> {
        let is_pre_link = self.functions.context.phase.stage() == Some(Stage::Compile);
        let stamped = self.functions.iter().filter(move |(_, function)| {
            is_pre_link && function.header.is_minsize && function.header.origin.is_none()
        });
        stamped.filter_map(|(id, function)| Some((id, function.origin.as_ref()?)))
    }

    /// For each function that the inliner started with, the one that is now in its place.
    pub fn successors(&self) -> FxHashMap<FunctionId, FunctionId> {
        self.functions.iter().map(|(id, function)| (function.lineage.first_id, id)).collect()
    }

    /// The inliner starts on a cycle of the call graph, or on a single function.
    pub fn enter(&mut self, members: &[FunctionId]) -> Result<(), Error> {
        for left in self.functions.enter(members)? {
            self.guards.leave(&self.functions, left);
        }
        Ok(())
    }

    /// After an error, the host follows LLVM's advice and says so.
    pub fn advise(&mut self, question: &Question<M::Site>) -> Result<Advice, Error> {
        self.pending = None;
        self.functions.meet(question.caller)?;
        self.functions.settle(question.callee)?;
        let site = Site::new(&self.functions, question);

        let mut advice = self.resolver.resolve(&site, &self.guards)?;

        let waived = self.resolver.waived_guards(&site);
        let mut forecast =
            |other: &Site<'_, M>, guards: &Guards| self.resolver.forecast(other, guards);
        let GuardedDecision { decision, guard: binding, effect } =
            self.guards.rule(&site, advice.decision, waived, &mut forecast);
        // That no model knows this kind of build says more than a guard that changes nothing.
        let is_idle = advice.decider == Decider::Untrained && advice.decision == decision;
        if let Some(guard) = binding.filter(|_| !is_idle) {
            advice = Advice::new(&site, decision, Decider::Guard(guard));
        }

        // A trace offers the policy's choice as a flip, so only a call that can flip carries it.
        let consultation = binding.is_none().then(|| self.resolver.take_consultation(question));
        let (choice, mut features) = consultation.flatten().unzip();
        if self.recorder.is_logging() && question.is_optional && features.is_none() {
            features = site_features(&site, &self.guards)?;
        }
        let Question { caller, callee, default, .. } = *question;
        let decider = advice.decider;
        self.pending = Some(Pending {
            record: Record { caller, callee, default, decision, decider, choice, features },
            effect,
        });
        Ok(advice)
    }

    /// What came of the last advice.
    pub fn record(&mut self, outcome: Outcome) -> Result<(), Error> {
        let Some(Pending { record, effect }) = self.pending.take() else { return Ok(()) };
        let followed = Decision::inline_if(outcome != Outcome::NotInlined);
        if let Some(effect) = effect.filter(|effect| effect.decision == followed) {
            self.guards.record(effect);
        }
        let mut delta_size = 0;
        if outcome != Outcome::NotInlined {
            self.functions.record_inlining(record.caller, record.callee);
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
