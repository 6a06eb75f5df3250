//! Generates code for copies of the module's functions, through the shim.

mod costs;

use ounce_advisor::ir::{Backend, Cost};
use ounce_formats::passes::{Moment, PassChoices};
use rustc_hash::FxHashMap;

use crate::ffi::{self, Host, Text};
use crate::ir::LlvmModule;

/// Owns the shim's saved copy of a module.
pub struct TrialSource {
    raw: *mut ffi::TrialSource,
    moment: Moment,
}

/// Owns one trial of the shim's.
struct Trial(*mut ffi::Trial);

impl TrialSource {
    /// # Safety
    /// The host must be alive.
    pub unsafe fn new(host: *mut Host, moment: Moment) -> Option<Self> {
        // SAFETY: the shim copies the module, and keeps no pointer to the host.
        let raw = unsafe { ffi::ounce_trial_source_create(host) };
        (!raw.is_null()).then(|| Self { raw, moment })
    }
}

impl Backend for TrialSource {
    fn shares_code(&self) -> bool {
        // SAFETY: the source is alive.
        unsafe { ffi::ounce_trial_source_outlines(self.raw) }
    }

    fn compile(&self, copies: &[(&str, PassChoices)]) -> Option<FxHashMap<String, Cost>> {
        let names: Vec<_> = copies.iter().map(|(symbol, _)| Text::new(symbol)).collect();
        // SAFETY: the source outlives the trial, which is done with the names when it returns.
        let raw = unsafe { ffi::ounce_trial_create(self.raw, names.as_ptr(), names.len()) };
        let trial = (!raw.is_null()).then(|| Trial(raw))?;
        // SAFETY: the trial owns its host, and outlives this reader.
        let module = unsafe { LlvmModule::new(ffi::ounce_trial_host(trial.0)) };
        if self.moment == Moment::BeforeInlining {
            module.apply_choices(copies, Moment::BeforeInlining);
            // SAFETY: the trial is alive.
            unsafe { ffi::ounce_trial_optimise(trial.0) };
        }
        module.apply_choices(copies, Moment::AfterInlining);
        // SAFETY: the trial owns the object's bytes, and outlives their use.
        let mut costs = costs::read(unsafe { ffi::ounce_trial_emit(trial.0).bytes() })?;
        for (symbol, cost) in &mut costs {
            // SAFETY: the trial is alive.
            cost.frame_bytes = unsafe { ffi::ounce_trial_frame_bytes(trial.0, Text::new(symbol)) };
        }
        Some(costs)
    }
}

impl Drop for TrialSource {
    fn drop(&mut self) {
        // SAFETY: the shim made it, and nothing else frees it.
        unsafe { ffi::ounce_trial_source_destroy(self.raw) }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        // SAFETY: the shim made it, and nothing else frees it.
        unsafe { ffi::ounce_trial_destroy(self.0) }
    }
}
