//! The C interface between Rust and the shim. The build generates the shim's `bridge.h` from this
//! and from the exported functions.

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;

use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

pub type FunctionRef = LLVMValueRef;
pub type CallRef = LLVMValueRef;
pub type InstructionRef = LLVMValueRef;

/// The shim's `Host`. It outlives every call into Rust that is given it, and its advisor.
pub struct Host(PhantomData<*mut ()>);

/// The shim's `Trial`: a module of copies, with a [`Host`] of its own.
pub struct Trial(PhantomData<*mut ()>);

/// A `std::string` that the shim owns.
pub struct CppString(PhantomData<*mut ()>);

/// Bytes that their sender keeps alive for the length of one call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text {
    data: *const c_char,
    size: usize,
}

impl Text {
    pub fn new(text: &str) -> Self {
        Self { data: text.as_ptr().cast(), size: text.len() }
    }

    /// # Safety
    /// The call that passed this text must not have returned.
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the sender keeps `size` bytes at `data` alive.
        unsafe { slice(self.data.cast(), self.size) }
    }
}

/// # Safety
/// `data` must point to `size` live elements, or `size` must be 0.
pub unsafe fn slice<'a, T>(data: *const T, size: usize) -> &'a [T] {
    // SAFETY: the caller's promise covers every size but 0, where C++ may pass null.
    if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, size) } }
}

#[repr(C)]
pub struct PluginOption {
    pub name: Text,
    pub value: Text,
}

#[repr(C)]
pub struct Question {
    pub site: CallRef,
    pub cost: i64,
    pub threshold: i64,
    pub caller: u32,
    pub callee: u32,
    pub default_is_inline: bool,
    pub is_optional: bool,
}

#[repr(C)]
pub struct Remark {
    /// This and the name are static.
    pub pass: *const c_char,
    pub name: *const c_char,
    pub message: Text,
    pub is_missed: bool,
}

#[repr(C)]
pub struct GateEntry {
    pub function: FunctionRef,
    /// Of a pass to skip, or of an option with its value.
    pub name: Text,
    pub is_option: bool,
    /// Emitted when the back end reaches the function, and so only if the entry takes effect.
    pub remark: *const Remark,
}

#[repr(C)]
pub struct CodeOptions {
    pub outlines: bool,
    pub traps_unreachable: bool,
}

// Rust only passes the opaque types on.
#[allow(improper_ctypes)]
unsafe extern "C" {
    pub fn ounce_plugin_info(out: *mut c_void, version: *const c_char);
    pub fn ounce_string_append(out: *mut CppString, more: Text);
    pub fn ounce_attribute_name(kind: u32) -> Text;
    pub fn ounce_option_is_free(assignment: Text) -> bool;

    pub fn ounce_host_module(host: *mut Host) -> LLVMModuleRef;
    pub fn ounce_host_id(host: *mut Host, function: FunctionRef) -> u32;
    pub fn ounce_host_function(host: *mut Host, id: u32) -> FunctionRef;
    pub fn ounce_host_is_library(host: *mut Host, function: FunctionRef) -> bool;
    pub fn ounce_host_size_cost(host: *mut Host, function: FunctionRef) -> i64;
    pub fn ounce_host_cost_features(host: *mut Host, site: CallRef, out: *mut i64) -> bool;
    pub fn ounce_host_cost_estimate(host: *mut Host, site: CallRef, out: *mut i64) -> bool;
    pub fn ounce_host_question(host: *mut Host, site: CallRef) -> Question;
    pub fn ounce_host_error(host: *mut Host, message: Text);
    pub fn ounce_host_wants_remarks(host: *mut Host, pass: *const c_char) -> bool;
    pub fn ounce_host_is_hot(host: *mut Host, function: FunctionRef) -> bool;
    pub fn ounce_host_is_pic(host: *mut Host) -> bool;
    pub fn ounce_host_has_profile(host: *mut Host) -> bool;
    pub fn ounce_host_has_code_generator(host: *mut Host) -> bool;
    pub fn ounce_host_outlines(host: *mut Host) -> bool;
    pub fn ounce_host_gate(
        host: *mut Host,
        entries: *const GateEntry,
        count: usize,
        in_optimizer: bool,
    );
    pub fn ounce_host_run(host: *mut Host, function: FunctionRef, pipeline: Text);
    /// Marks the straight loops of at most that many steps, and returns whether there are any.
    pub fn ounce_host_mark_for_unrolling(
        host: *mut Host,
        function: FunctionRef,
        steps: u32,
    ) -> bool;

    pub fn ounce_trial_create(host: *mut Host) -> *mut Trial;
    pub fn ounce_trial_destroy(trial: *mut Trial);
    pub fn ounce_trial_host(trial: *mut Trial) -> *mut Host;
    /// With a `callee`, copies only the first call to that. Null if there is none.
    pub fn ounce_trial_copy(
        trial: *mut Trial,
        original: FunctionRef,
        callee: FunctionRef,
    ) -> FunctionRef;
    /// Unlike a copy, it is what the trial's other functions call.
    pub fn ounce_trial_define(trial: *mut Trial, original: FunctionRef) -> FunctionRef;
    /// Null if it cannot be inlined.
    pub fn ounce_trial_define_callee(trial: *mut Trial, original: FunctionRef) -> FunctionRef;
    pub fn ounce_trial_initialize_variables(trial: *mut Trial, max_bytes: u64);
    /// Returns whether there was any such call.
    pub fn ounce_trial_inline(
        trial: *mut Trial,
        caller: FunctionRef,
        callees: *const FunctionRef,
        count: usize,
    ) -> bool;
    pub fn ounce_trial_optimize(trial: *mut Trial);
    /// Gives the object, or else the error. Either lives as long as the trial.
    pub fn ounce_trial_emit(trial: *mut Trial, options: *const CodeOptions, out: *mut Text)
    -> bool;
    pub fn ounce_trial_frame_bytes(trial: *mut Trial, function: FunctionRef) -> u64;

    pub fn ounce_function_remark(function: FunctionRef, remark: *const Remark);
    pub fn ounce_function_has_extra_code(function: FunctionRef) -> bool;
    pub fn ounce_function_is_address_taken(function: FunctionRef) -> bool;
    pub fn ounce_function_only_reads(function: FunctionRef) -> bool;
    pub fn ounce_function_only_accesses_arguments(function: FunctionRef) -> bool;
    pub fn ounce_function_needs_unwind_entry(function: FunctionRef) -> bool;
    pub fn ounce_function_clone(function: FunctionRef) -> FunctionRef;

    pub fn ounce_call_may_throw(call: CallRef) -> bool;
    pub fn ounce_call_is_must_tail(call: CallRef) -> bool;
    pub fn ounce_call_returns_twice(call: CallRef) -> bool;
    pub fn ounce_call_reads_nothing(call: CallRef) -> bool;
    pub fn ounce_call_by_value_bytes(call: CallRef) -> u64;
    pub fn ounce_instruction_is_volatile(instruction: InstructionRef) -> bool;
    pub fn ounce_switch_case(instruction: InstructionRef, index: u32) -> i64;
    pub fn ounce_alloca_bytes(alloca: InstructionRef, out: *mut u64) -> bool;
    pub fn ounce_constant_offset(gep: InstructionRef, out: *mut i64) -> bool;
}
