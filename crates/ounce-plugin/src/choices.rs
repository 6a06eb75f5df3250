//! The entry point that chooses passes, and what the inliner hands on to it.

use ounce_advisor::passes::{Chosen, Histories, choose_after_inlining};
use ounce_advisor::trace_emitted;
use ounce_formats::Stage;
use ounce_formats::passes::{Moment, spell};

use crate::ffi::Host;
use crate::ir::{LlvmModule, Remarks};
use crate::process::{configuration_if_usable, reported, without_panic};

const REMARKS: Remarks = Remarks { pass: c"ounce-passes", made: c"Chosen", missed: c"Stock" };

/// The shim owns one for each pipeline. It is empty until the inliner has run.
#[derive(Default)]
pub struct Handover(pub Option<Histories>);

#[unsafe(no_mangle)]
pub extern "C" fn ounce_handover_create() -> *mut Handover {
    Box::into_raw(Box::default())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_handover_destroy(handover: *mut Handover) {
    // SAFETY: it came from `ounce_handover_create`, and the shim does not use it again.
    drop(unsafe { Box::from_raw(handover) });
}

/// Also traces the code that goes to the back end. Returns whether the IR changed.
/// Nothing is chosen in a pipeline whose inliner did not run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ounce_choose_passes(host: *mut Host, handover: &mut Handover) -> bool {
    // SAFETY: the pass owns the host until this call returns.
    let module = unsafe { LlvmModule::new(host) };
    if let Some(histories) =
        handover.0.as_mut().filter(|it| it.phase.stage() == Some(Stage::Compile))
    {
        return without_panic(|| prepare_for_link(&module, histories)).unwrap_or(true);
    }
    let choose = || {
        let (histories, configuration) = (handover.0.take()?, configuration_if_usable()?);
        let chosen = choose_after_inlining(&module, histories, configuration);
        Some(apply(&module, &reported(&module, chosen)?))
    };
    let has_changed = without_panic(choose).is_none_or(|has_changed| has_changed == Some(true));
    without_panic(|| {
        let tracing = configuration_if_usable().filter(|it| it.traces_emitted())?;
        reported(&module, trace_emitted(&module, tracing))
    });
    has_changed
}

/// The histories stay, since `-ffat-lto-objects` goes on to generate code too.
fn prepare_for_link(module: &LlvmModule, histories: &mut Histories) -> bool {
    module.add_notes(&histories.notes);
    // The link's inliner would copy them into callers.
    let attributes = histories.leave_link_stage();
    for (symbol, choices) in &attributes {
        module.find(symbol).inspect(|&id| module.remove_attributes(id, *choices));
    }
    !attributes.is_empty()
}

fn apply(module: &LlvmModule, chosen: &[Chosen]) -> bool {
    let message = |Chosen { choices, decider, .. }: &Chosen| {
        let text = || format!("gets the passes: {} [ounce: decided by {decider}]", spell(*choices));
        module.wants_remarks(REMARKS).then(text)
    };
    let messages: Vec<_> = chosen.iter().map(message).collect();
    let functions = chosen.iter().zip(&messages);
    let functions = functions
        .map(|(one, said)| (one.function, one.choices, said.as_deref().map(|it| (REMARKS, it))));
    module.apply_choices(&functions.collect::<Vec<_>>(), Moment::AfterInlining.choices())
}
