//! Rehearses inlining on a copy of a function, and reads the result.

use ounce_advisor::ir::{Body, FunctionId, Module, Rehearsal};

use super::{LlvmModule, Value};
use crate::ffi::{self, Text};

/// Owns the shim's scratch module.
struct Scratch(*mut ffi::Scratch);

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: the shim made it, and nothing else frees it.
        unsafe { ffi::ounce_scratch_destroy(self.0) }
    }
}

impl LlvmModule {
    pub(super) fn rehearse_in_scratch(&self, rehearsal: &Rehearsal<'_>) -> Option<Body> {
        let is_defined =
            |&id: &FunctionId| self.function(id).is_some_and(|one| one.count_basic_blocks() > 0);
        rehearsal.callees.iter().chain([&rehearsal.caller]).all(is_defined).then_some(())?;
        let callees: Vec<u32> = rehearsal.callees.iter().map(|callee| callee.0).collect();
        let plan = ffi::Rehearsal {
            pipeline: Text::new(Rehearsal::PIPELINE),
            callees: callees.as_ptr(),
            callee_count: callees.len(),
            max_constant_bytes: Rehearsal::MAX_CONSTANT_BYTES,
            caller: rehearsal.caller.0,
            rounds: Rehearsal::ROUNDS,
        };
        // SAFETY: the host is alive, the plan names its definitions, and the shim keeps no pointer.
        let made = unsafe { ffi::ounce_scratch_create(self.host, &plan) };
        let scratch = (!made.is_null()).then(|| Scratch(made))?;
        // SAFETY: the scratch module outlives this reader, which is dropped before it.
        let copy = unsafe { LlvmModule::new(ffi::ounce_scratch_host(scratch.0)) };
        let mut body = copy.body(FunctionId(0))?;
        body.renumber_functions(|id| match self.module.get_function(&copy.symbol(id)) {
            Some(original) => self.id(Value::of(original)),
            None => FunctionId(u32::MAX - id.0),
        });
        Some(body)
    }
}
