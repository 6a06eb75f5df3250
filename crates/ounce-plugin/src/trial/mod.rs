//! Runs trials on copies of the module's functions, through the shim.

mod costs;

use inkwell::values::AsValueRef;
use ounce_advisor::ir::{
    Body, Cost, FunctionId, Module, Optimization, Setup, Subject, TrialError, Trials,
};
use ounce_formats::passes::Moment;

use crate::ffi::{self, CodeOptions, FunctionRef, Text};
use crate::ir::{LlvmModule, Value};

/// Owns one trial of the shim's.
struct Trial {
    raw: *mut ffi::Trial,
    module: LlvmModule,
    /// The copy of each subject.
    copies: Vec<FunctionId>,
}

impl Trial {
    /// Copies the subjects, inlines into them and optimizes them.
    fn new(from: &LlvmModule, subjects: &[Subject], optimization: Optimization) -> Option<Self> {
        // SAFETY: the host outlives the trial, which owns a host of its own.
        let mut trial = unsafe {
            let raw = ffi::ounce_trial_create(from.host);
            Self { raw, module: LlvmModule::new(ffi::ounce_trial_host(raw)), copies: Vec::new() }
        };
        let definition =
            |id| Some(from.function(id).filter(|it| it.count_basic_blocks() > 0)?.as_value_ref());
        let mut plans = Vec::new();
        for subject in subjects {
            // SAFETY: the trial and the original are alive, and the trial owns the copy.
            let copy = unsafe {
                Value::new(ffi::ounce_trial_copy(trial.raw, definition(subject.function)?))
            };
            trial.copies.push(trial.module.id(copy));
            let originals = subject.inlined.iter().filter_map(|&id| definition(id));
            // SAFETY: as above.
            let callees =
                originals.map(|it| unsafe { ffi::ounce_trial_define_callee(trial.raw, it) });
            plans.push((copy.raw(), callees.filter(|it| !it.is_null()).collect::<Vec<_>>()));
        }
        // SAFETY: the trial is alive.
        unsafe { ffi::ounce_trial_initialize_variables(trial.raw, Subject::MAX_VARIABLE_BYTES) };
        plans.iter().for_each(|(copy, callees)| trial.inline(*copy, callees, optimization));
        if optimization == Optimization::WholePipeline {
            trial.apply(subjects, Moment::BeforeInlining);
            // SAFETY: the trial is alive.
            unsafe { ffi::ounce_trial_optimize(trial.raw) };
        }
        Some(trial)
    }

    fn inline(&self, copy: FunctionRef, callees: &[FunctionRef], optimization: Optimization) {
        for round in 0..Subject::ROUNDS {
            // SAFETY: the trial owns these functions, and is alive.
            unsafe {
                let has_inlined =
                    ffi::ounce_trial_inline(self.raw, copy, callees.as_ptr(), callees.len());
                match optimization {
                    _ if round > 0 && !has_inlined => break,
                    Optimization::Quick => ffi::ounce_host_run(
                        self.module.host,
                        copy,
                        Text::new(Optimization::QUICK_PASSES),
                    ),
                    Optimization::None | Optimization::WholePipeline => {}
                }
            }
        }
    }

    fn apply(&self, subjects: &[Subject], moment: Moment) {
        let pairs = self.copies.iter().zip(subjects);
        let all: Vec<_> = pairs.map(|(&copy, subject)| (copy, subject.choices, None)).collect();
        self.module.apply_choices(&all, moment.choices());
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        // SAFETY: the shim made it, and nothing else frees it.
        unsafe { ffi::ounce_trial_destroy(self.raw) }
    }
}

impl Trials for LlvmModule {
    fn outlines(&self) -> bool {
        // SAFETY: the host is alive.
        unsafe { ffi::ounce_host_outlines(self.host) }
    }

    fn optimize(&self, subject: &Subject, optimization: Optimization) -> Option<Body> {
        let trial = Trial::new(self, std::slice::from_ref(subject), optimization)?;
        let copy = trial.copies[0];
        let mut body = trial.module.body(copy)?;
        body.renumber_functions(|id| match self.find(&trial.module.symbol(id)) {
            _ if id == copy => subject.function,
            Some(original) => original,
            None => FunctionId(u32::MAX - id.0),
        });
        Some(body)
    }

    fn compile(&self, subjects: &[Subject], setup: Setup) -> Result<Vec<Cost>, TrialError> {
        let fail = |cause: &str| TrialError(cause.to_owned());
        // SAFETY: the host is alive.
        if !unsafe { ffi::ounce_host_has_code_generator(self.host) } {
            return Err(fail("the host has no code generator for this target"));
        }
        let trial =
            Trial::new(self, subjects, setup.optimization).ok_or(fail("a function has no body"))?;
        let count_loops = |&copy| match setup.optimization {
            Optimization::WholePipeline => trial.module.body(copy).map_or(0, |it| it.count_loops()),
            _ => 0,
        };
        let loops: Vec<_> = trial.copies.iter().map(count_loops).collect();
        trial.apply(subjects, Moment::AfterInlining);
        let options =
            CodeOptions { outlines: setup.outlines, traps_unreachable: setup.traps_unreachable };
        let mut result = Text::new("");
        // SAFETY: the trial owns the result's bytes, and outlives their use.
        let (has_object, bytes) =
            unsafe { (ffi::ounce_trial_emit(trial.raw, &options, &mut result), result.bytes()) };
        if !has_object {
            return Err(fail(&String::from_utf8_lossy(bytes)));
        }
        let mut costs = costs::read(bytes).ok_or(fail("its object cannot be read"))?;
        let cost = |(&copy, loops)| {
            let function =
                trial.module.function(copy).map_or(std::ptr::null_mut(), |it| it.as_value_ref());
            // SAFETY: the trial is alive, and only looks the address up.
            let frame_bytes = unsafe { ffi::ounce_trial_frame_bytes(trial.raw, function) };
            Cost {
                frame_bytes,
                loops,
                ..costs.remove(&trial.module.symbol(copy)).unwrap_or_default()
            }
        };
        Ok(trial.copies.iter().zip(loops).map(cost).collect())
    }
}
