//! The advisor's entry points. A failure ends ounce's part in a module, and is reported.

use ounce_advisor::ir::{FunctionId, Module};
use ounce_advisor::passes::{Chosen, Histories, choose_before_inlining};
use ounce_advisor::{Advice, Error, InlineAdvisor, Outcome, Question};
use ounce_formats::passes::Moment;
use ounce_formats::{Decider, Decision, Phase};

use crate::choices;
use crate::ffi::{self, CppString, Host, Text};
use crate::ir::{LlvmModule, Value};
use crate::process::{
    configuration, digest, report_fallback, warn_of_foreign_decisions, without_panic,
};

type Advisor = InlineAdvisor<'static, LlvmModule>;

/// The shim owns this, from `ounce_advisor_create` to `ounce_advisor_destroy`.
struct Handle {
    module: LlvmModule,
    /// `None` after a failure.
    advisor: Option<Advisor>,
    last_advice: Option<Advice>,
    before_inlining: Vec<Chosen>,
}

impl Handle {
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Advisor) -> Result<T, Error>) -> Option<T> {
        let advisor = self.advisor.as_mut()?;
        let result = without_panic(|| reported(&self.module, step(advisor))).flatten();
        if result.is_none() {
            self.advisor = None;
        }
        result
    }
}

pub fn reported<T>(module: &LlvmModule, result: Result<T, Error>) -> Option<T> {
    let report = |error: &Error| match error {
        Error::Model(_) => report_fallback(error),
        _ => module.report_error(&error.to_string()),
    };
    result.inspect_err(report).ok()
}

/// Returns nothing where LLVM's own advisor is to serve the whole module.
#[unsafe(no_mangle)]
unsafe extern "C" fn ounce_advisor_create(host: *mut Host, phase: u32) -> Option<Box<Handle>> {
    // SAFETY: the shim destroys the handle before the host.
    let (module, lent) = unsafe { (LlvmModule::new(host), LlvmModule::new(host)) };
    let create = || {
        choices::hand_on(None);
        let (phase, configuration) = (Phase::from_repr(phase)?, configuration(&module)?);
        let Some(advisor) = reported(&module, Advisor::new(lent, phase, configuration))? else {
            choices::hand_on(Some(Histories::empty(phase)));
            return None;
        };
        warn_of_foreign_decisions(configuration, &module.info().triple);
        if phase == Phase::ThinPreLink {
            module.stamp_digest(digest(configuration));
        }
        advisor.stamps().for_each(|(function, origin)| module.stamp(function, origin));
        let chosen = choose_before_inlining(advisor.knowledge(), configuration);
        choices::apply(&module, &chosen, Moment::BeforeInlining);
        Some((advisor, chosen))
    };
    let (advisor, before_inlining) = without_panic(create)??;
    Some(Box::new(Handle { module, advisor: Some(advisor), last_advice: None, before_inlining }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ounce_advisor_enter(handle: &mut Handle, members: *const u32, count: usize) {
    // SAFETY: the shim owns the array until this call returns.
    let members = unsafe { ffi::slice(members, count) };
    let members: Vec<_> = members.iter().copied().map(FunctionId).collect();
    handle.attempt(|advisor| advisor.enter(&members));
}

/// Returns whether to inline.
#[unsafe(no_mangle)]
unsafe extern "C" fn ounce_advisor_advise(handle: &mut Handle, asked: &ffi::Question) -> bool {
    let question = Question {
        // SAFETY: the inliner leaves the call alone until it has the answer.
        site: unsafe { Value::new(asked.site) },
        caller: FunctionId(asked.caller),
        callee: FunctionId(asked.callee),
        default: Decision::inline_if(asked.default_is_inline),
        is_optional: asked.is_optional,
        cost: asked.cost,
        threshold: asked.threshold,
    };
    handle.last_advice = handle.attempt(|advisor| advisor.advise(&question));
    handle.last_advice.map_or(question.default, |advice| advice.decision) == Decision::Inline
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ounce_advisor_explain(handle: &Handle, out: *mut CppString) {
    let text = match handle.last_advice {
        Some(advice) => advice.to_string(),
        None => format!("decided by {}", Decider::Fallback),
    };
    // SAFETY: the shim owns `out`, and copies the text.
    unsafe { ffi::ounce_string_append(out, Text::new(&text)) };
}

#[unsafe(no_mangle)]
extern "C" fn ounce_advisor_record(handle: &mut Handle, outcome: u32) {
    let outcomes = [Outcome::NotInlined, Outcome::Inlined, Outcome::InlinedAndCalleeDeleted];
    handle.attempt(|advisor| advisor.record(outcomes[outcome as usize]));
}

#[unsafe(no_mangle)]
extern "C" fn ounce_advisor_destroy(handle: Box<Handle>) {
    let Handle { module, advisor, before_inlining, .. } = *handle;
    without_panic(|| {
        let advisor = advisor?;
        choices::hand_on(Some(Histories::new(advisor.knowledge(), before_inlining)));
        reported(&module, advisor.finish())
    });
}
