//! The entry points that choose passes, and what the inliner hands on between them.

use std::cell::RefCell;

use ounce_advisor::passes::{Chosen, Histories, choose_after_inlining};
use ounce_advisor::trace_emitted;
use ounce_formats::Stage;
use ounce_formats::passes::Moment;

use crate::advisor::reported;
use crate::ffi::Host;
use crate::ir::{LlvmModule, Remarks};
use crate::process::{configuration_if_usable, without_panic};

const REMARKS: Remarks = Remarks { pass: c"ounce-passes", made: c"Chosen", missed: c"Stock" };

thread_local! {
    /// A pipeline runs on one thread, and LLVM gives its advisor no way to reach a later pass.
    static HISTORIES: RefCell<Option<Histories>> = const { RefCell::new(None) };
}

pub fn hand_on(histories: Option<Histories>) {
    HISTORIES.set(histories);
}

/// Returns whether the IR changed.
pub fn apply(module: &LlvmModule, chosen: &[Chosen], moment: Moment) -> bool {
    let functions: Vec<_> = chosen.iter().map(|one| (&*one.symbol, one.choices)).collect();
    module.apply_choices(&functions, moment)
}

/// Also traces the code that goes to the back end. Returns whether the IR changed.
/// Nothing is chosen in a pipeline whose inliner did not run.
#[unsafe(no_mangle)]
unsafe extern "C" fn ounce_choose_passes(host: *mut Host, is_for_size: bool) -> bool {
    // SAFETY: the pass owns the host until this call returns.
    let module = unsafe { LlvmModule::new(host) };
    let histories = HISTORIES.take();
    let is_pre_link = histories.as_ref().is_some_and(|it| it.phase.stage() == Some(Stage::Compile));
    let choose = || {
        let (histories, configuration) = (histories?, configuration_if_usable()?);
        let chosen = choose_after_inlining(&module, histories, is_for_size, configuration);
        let chosen = reported(&module, chosen)?;
        if module.wants_remarks(REMARKS) {
            for Chosen { symbol, choices, decider } in &chosen {
                let message = format!("gets the passes: {choices} [ounce: decided by {decider}]");
                module.remark(REMARKS, symbol, choices.is_empty(), &message);
            }
        }
        Some(apply(&module, &chosen, Moment::AfterInlining))
    };
    let has_changed = without_panic(choose).is_none_or(|has_changed| has_changed == Some(true));
    without_panic(|| {
        let tracing = configuration_if_usable().filter(|it| it.traces_emitted() && !is_pre_link)?;
        reported(&module, trace_emitted(&module, tracing))
    });
    has_changed
}
