//! The advisor's entry points. A failure ends ounce's part in a module, and is reported.

use ounce_advisor::ir::{FunctionId, Module};
use ounce_advisor::passes::{Chosen, Histories, choose_before_inlining};
use ounce_advisor::{Advice, Error, InlineAdvisor, Outcome};
use ounce_formats::passes::{Moment, attribute_choices};
use ounce_formats::{Decider, Decision, Phase};

use crate::choices::Handover;
use crate::ffi::{self, CppString, Host, Text};
use crate::ir::{LlvmModule, question};
use crate::process::{configuration, digest, reported, warn_of_foreign_decisions, without_panic};

type Advisor = InlineAdvisor<'static, LlvmModule>;

/// The shim owns this, from `ounce_advisor_create` to `ounce_advisor_destroy`.
pub struct AdvisorHandle {
    module: LlvmModule,
    /// `None` after a failure.
    advisor: Option<Advisor>,
    last_advice: Option<Advice>,
    before_inlining: Vec<Chosen>,
}

impl AdvisorHandle {
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Advisor) -> Result<T, Error>) -> Option<T> {
        let advisor = self.advisor.as_mut()?;
        let result = without_panic(|| reported(&self.module, step(advisor))).flatten();
        if result.is_none() {
            self.advisor = None;
        }
        result
    }
}

/// Returns null where LLVM's own advisor is to serve the whole module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_advisor_create(
    host: *mut Host,
    handover: &mut Handover,
    phase: Phase,
) -> *mut AdvisorHandle {
    // SAFETY: the shim destroys the handle before the host.
    let (module, advised) = unsafe { (LlvmModule::new(host), LlvmModule::new(host)) };
    let create = || {
        handover.0 = None;
        let configuration = configuration(&module)?;
        let Some(advisor) = reported(&module, Advisor::new(advised, phase, configuration))? else {
            handover.0 = Some(Histories::empty(phase));
            return None;
        };
        warn_of_foreign_decisions(configuration, &module.info().triple);
        if phase == Phase::ThinPreLink {
            module.stamp_digest(digest(configuration));
        }
        advisor.stamps().for_each(|(function, origin)| module.stamp(function, origin));
        let chosen = reported(&module, choose_before_inlining(advisor.state(), configuration))?;
        let skips = Moment::BeforeInlining.choices().difference(attribute_choices());
        let functions: Vec<_> =
            chosen.iter().map(|one| (one.function, one.choices, None)).collect();
        module.apply_choices(&functions, skips);
        Some((advisor, chosen))
    };
    let Some((advisor, before_inlining)) = without_panic(create).flatten() else {
        return std::ptr::null_mut();
    };
    Box::into_raw(Box::new(AdvisorHandle {
        module,
        advisor: Some(advisor),
        last_advice: None,
        before_inlining,
    }))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_advisor_enter(
    handle: &mut AdvisorHandle,
    members: *const u32,
    count: usize,
) {
    // SAFETY: the shim owns the array until this call returns.
    let members = unsafe { ffi::slice(members, count) };
    let members: Vec<_> = members.iter().copied().map(FunctionId).collect();
    handle.attempt(|advisor| advisor.enter(&members));
}

/// Returns whether to inline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_advisor_advise(
    handle: &mut AdvisorHandle,
    asked: &ffi::Question,
) -> bool {
    // SAFETY: the inliner leaves the call alone until it has the answer.
    let question = unsafe { question(asked) };
    handle.last_advice = handle.attempt(|advisor| advisor.advise(&question));
    handle.last_advice.map_or(question.default, |advice| advice.decision) == Decision::Inline
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_advisor_explain(handle: &AdvisorHandle, out: *mut CppString) {
    let text = match handle.last_advice {
        Some(advice) => advice.to_string(),
        None => format!("decided by {}", Decider::Fallback),
    };
    // SAFETY: the shim owns `out`, and copies the text.
    unsafe { ffi::ounce_string_append(out, Text::new(&text)) };
}

#[unsafe(no_mangle)]
pub extern "C" fn ounce_advisor_record(handle: &mut AdvisorHandle, outcome: Outcome) {
    handle.attempt(|advisor| advisor.record(outcome));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_advisor_destroy(
    handle: *mut AdvisorHandle,
    handover: &mut Handover,
) {
    // SAFETY: it came from `ounce_advisor_create`, and the shim does not use it again.
    let AdvisorHandle { module, advisor, before_inlining, .. } = *unsafe { Box::from_raw(handle) };
    without_panic(|| {
        let advisor = advisor?;
        // The inliner would have copied these into callers, and only later passes read them.
        let successors = advisor.successors();
        let functions = before_inlining
            .iter()
            .filter_map(|one| Some((*successors.get(&one.function)?, one.choices, None)));
        let attributes = Moment::BeforeInlining.choices().intersection(attribute_choices());
        module.apply_choices(&functions.collect::<Vec<_>>(), attributes);
        handover.0 = Some(Histories::new(advisor.state(), before_inlining));
        reported(&module, advisor.finish())
    });
}
