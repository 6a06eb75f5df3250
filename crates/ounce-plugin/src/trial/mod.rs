//! Runs trials on copies of the module's functions, through the shim.

mod costs;

use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;
use inkwell::values::{AsValueRef, FunctionValue};
use ounce_advisor::ir::{
    Body, Cost, FunctionId, Member, Module, Optimization, Role, Setup, Subject, TrialError, Trials,
};
use ounce_formats::Decision;
use ounce_formats::passes::Moment;

use crate::ffi::{self, CodeOptions, FunctionRef, Text};
use crate::ir::{LlvmModule, Value};

const NO_BODY: &str = "a function has no body";

/// Owns one trial of the shim's.
struct Trial {
    raw: *mut ffi::Trial,
    module: LlvmModule,
    /// The copy of each subject.
    copies: Vec<FunctionId>,
}

fn definition(module: &LlvmModule, id: FunctionId) -> Option<FunctionRef> {
    Some(module.function(id).filter(|it| it.count_basic_blocks() > 0)?.as_value_ref())
}

fn failure(cause: &str) -> TrialError {
    TrialError(cause.to_owned())
}

impl Trial {
    fn empty(from: &LlvmModule) -> Self {
        // SAFETY: the host outlives the trial, which owns a host of its own.
        unsafe {
            let raw = ffi::ounce_trial_create(from.host);
            Self { raw, module: LlvmModule::new(ffi::ounce_trial_host(raw)), copies: Vec::new() }
        }
    }

    /// Copies the subjects, inlines into them and optimizes them.
    fn new(from: &LlvmModule, subjects: &[Subject], optimization: Optimization) -> Option<Self> {
        let (mut trial, definition) = (Self::empty(from), |id| definition(from, id));
        let mut plans = Vec::new();
        for subject in subjects {
            let original = definition(subject.function)?;
            let callee = subject.only_call_to.and_then(definition).unwrap_or(std::ptr::null_mut());
            // SAFETY: the trial and the originals are alive, and the trial owns the copy.
            let copy =
                unsafe { FunctionValue::new(ffi::ounce_trial_copy(trial.raw, original, callee)) };
            let copy = Value::of(copy?);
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
            let copies = trial.copies.iter().filter_map(|&copy| trial.module.function(copy));
            copies.for_each(|copy| copy.set_linkage(Linkage::External));
            // SAFETY: the trial is alive.
            unsafe { ffi::ounce_trial_optimize(trial.raw) };
        }
        Some(trial)
    }

    /// Copies the members, and runs LLVM's pipeline on them.
    fn of_members(from: &LlvmModule, members: &[Member]) -> Option<Self> {
        let trial = Self::empty(from);
        for &Member { function, role, forced } in members {
            let original = definition(from, function)?;
            // SAFETY: the trial and the original are alive, and the trial owns the copy.
            let copy = unsafe { FunctionValue::new(ffi::ounce_trial_define(trial.raw, original))? };
            copy.set_linkage(match (role, from.function(function)?.get_linkage()) {
                (Role::Borrowed, _) | (_, Linkage::AvailableExternally) => {
                    Linkage::AvailableExternally
                }
                (Role::Emitted, _) => Linkage::External,
                (Role::Enclosed, Linkage::Internal | Linkage::Private) => Linkage::Internal,
                (Role::Enclosed | Role::Sampled, _) => Linkage::LinkOnceODR,
            });
            if let Some(decision) = forced {
                let name = if decision == Decision::Inline { "alwaysinline" } else { "noinline" };
                copy.add_attribute(AttributeLoc::Function, trial.module.attribute(name));
            }
        }
        // SAFETY: the trial is alive.
        unsafe {
            ffi::ounce_trial_initialize_variables(trial.raw, Subject::MAX_VARIABLE_BYTES);
            ffi::ounce_trial_optimize(trial.raw);
        }
        Some(trial)
    }

    /// Generates code, and returns the cost of the function of each name.
    fn emit(&self, symbols: &[String], setup: Setup) -> Result<Vec<Cost>, TrialError> {
        let options =
            CodeOptions { outlines: setup.outlines, traps_unreachable: setup.traps_unreachable };
        let mut result = Text::new("");
        // SAFETY: the trial owns the result's bytes, and outlives their use.
        let (has_object, bytes) =
            unsafe { (ffi::ounce_trial_emit(self.raw, &options, &mut result), result.bytes()) };
        if !has_object {
            return Err(failure(&String::from_utf8_lossy(bytes)));
        }
        let mut costs = costs::read(bytes).ok_or(failure("its object cannot be read"))?;
        let cost = |symbol: &String| {
            let function = self.module.find(symbol).and_then(|id| self.module.function(id));
            let function = function.map_or(std::ptr::null_mut(), |it| it.as_value_ref());
            // SAFETY: the trial is alive, and only looks the address up.
            let frame_bytes = unsafe { ffi::ounce_trial_frame_bytes(self.raw, function) };
            Cost { frame_bytes, ..costs.remove(symbol).unwrap_or_default() }
        };
        Ok(symbols.iter().map(cost).collect())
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
        self.require_code_generator()?;
        let trial = Trial::new(self, subjects, setup.optimization).ok_or(failure(NO_BODY))?;
        let count_loops = |&copy| match setup.optimization {
            Optimization::WholePipeline => trial.module.body(copy).map_or(0, |it| it.count_loops()),
            _ => 0,
        };
        let loops: Vec<_> = trial.copies.iter().map(count_loops).collect();
        trial.apply(subjects, Moment::AfterInlining);
        let symbols: Vec<_> = trial.copies.iter().map(|&it| trial.module.symbol(it)).collect();
        let costs = trial.emit(&symbols, setup)?.into_iter().zip(loops);
        Ok(costs.map(|(cost, loops)| Cost { loops, ..cost }).collect())
    }

    fn build(&self, members: &[Member], setup: Setup) -> Result<Vec<Cost>, TrialError> {
        self.require_code_generator()?;
        let trial = Trial::of_members(self, members).ok_or(failure(NO_BODY))?;
        // A pass may replace a function, and keeps its name then.
        let symbols: Vec<_> = members.iter().map(|it| self.symbol(it.function)).collect();
        trial.emit(&symbols, setup)
    }
}

impl LlvmModule {
    fn require_code_generator(&self) -> Result<(), TrialError> {
        // SAFETY: the host is alive.
        let has_one = unsafe { ffi::ounce_host_has_code_generator(self.host) };
        has_one.then_some(()).ok_or(failure("the host has no code generator for this target"))
    }
}
