//! The C interface between Rust and the shim. `shim/bridge.h` is its other half.

use std::ffi::c_char;

use inkwell::llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use ounce_formats::features::CostFeatures;

/// The shim's `Host`. It outlives every call into Rust that is given it, and its advisor.
#[repr(C)]
pub struct Host([u8; 0]);

/// The shim's `Scratch`: a module of copies, with a [`Host`] of its own.
#[repr(C)]
pub struct Scratch([u8; 0]);

/// The shim's `TrialSource`: a saved module, and a machine that generates its code.
#[repr(C)]
pub struct TrialSource([u8; 0]);

/// The shim's `Trial`: some functions of a [`TrialSource`], with a [`Host`] of their own.
#[repr(C)]
pub struct Trial([u8; 0]);

/// A `std::string` that the shim owns.
#[repr(C)]
pub struct CppString([u8; 0]);

/// LLVM's `PassPluginLibraryInfo`.
#[derive(Default)]
#[repr(C)]
pub struct PluginInfo([usize; if cfg!(feature = "llvm22") { 5 } else { 4 }]);

/// Bytes that their sender keeps alive for the length of one call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text {
    data: *const u8,
    size: usize,
}

impl Text {
    pub fn new(text: &str) -> Self {
        Self { data: text.as_ptr(), size: text.len() }
    }

    /// # Safety
    /// The call that passed this text must not have returned.
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the sender keeps `size` bytes at `data` alive.
        unsafe { slice(self.data, self.size) }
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
    pub site: LLVMValueRef,
    pub cost: i64,
    pub threshold: i64,
    pub caller: u32,
    pub callee: u32,
    pub default_is_inline: bool,
    pub is_optional: bool,
}

#[repr(C)]
pub struct Skip {
    pub function: LLVMValueRef,
    pub pass: Text,
}

#[repr(C)]
pub struct Rehearsal {
    pub pipeline: Text,
    pub callees: *const u32,
    pub callee_count: usize,
    pub max_constant_bytes: u64,
    pub caller: u32,
    pub rounds: u32,
}

const _: () = assert!(size_of::<Question>() == 40 && size_of::<Rehearsal>() == 48);
const _: () = assert!(size_of::<Skip>() == 24);
const _: () = assert!(size_of::<CostFeatures>() == 25 * 8);

unsafe extern "C" {
    pub fn ounce_plugin_info(out: *mut PluginInfo, version: *const c_char);
    pub fn ounce_string_append(out: *mut CppString, more: Text);

    pub fn ounce_host_module(host: *mut Host) -> LLVMModuleRef;
    pub fn ounce_host_id(host: *mut Host, function: LLVMValueRef) -> u32;
    pub fn ounce_host_function(host: *mut Host, id: u32) -> LLVMValueRef;
    pub fn ounce_host_is_library(host: *mut Host, function: LLVMValueRef) -> bool;
    pub fn ounce_host_size_cost(host: *mut Host, function: LLVMValueRef) -> i64;
    pub fn ounce_host_cost_features(
        host: *mut Host,
        site: LLVMValueRef,
        out: *mut CostFeatures,
    ) -> bool;
    pub fn ounce_host_cost_estimate(host: *mut Host, site: LLVMValueRef, out: *mut i64) -> bool;
    pub fn ounce_host_error(host: *mut Host, message: Text);
    pub fn ounce_host_wants_remarks(host: *mut Host, pass: *const c_char) -> bool;
    pub fn ounce_host_is_hot(host: *mut Host, function: LLVMValueRef) -> bool;
    pub fn ounce_host_is_pic(host: *mut Host) -> bool;
    pub fn ounce_host_skip(host: *mut Host, skips: *const Skip, count: usize, in_optimiser: bool);
    pub fn ounce_host_rerun(host: *mut Host, function: LLVMValueRef, pipeline: Text);

    pub fn ounce_trial_source_create(host: *mut Host) -> *mut TrialSource;
    pub fn ounce_trial_source_outlines(source: *mut TrialSource) -> bool;
    pub fn ounce_trial_source_destroy(source: *mut TrialSource);
    pub fn ounce_trial_create(
        source: *mut TrialSource,
        names: *const Text,
        count: usize,
    ) -> *mut Trial;
    pub fn ounce_trial_host(trial: *mut Trial) -> *mut Host;
    pub fn ounce_trial_optimise(trial: *mut Trial);
    pub fn ounce_trial_emit(trial: *mut Trial) -> Text;
    pub fn ounce_trial_frame_bytes(trial: *mut Trial, symbol: Text) -> u64;
    pub fn ounce_trial_destroy(trial: *mut Trial);

    pub fn ounce_scratch_create(host: *mut Host, plan: *const Rehearsal) -> *mut Scratch;
    pub fn ounce_scratch_host(scratch: *mut Scratch) -> *mut Host;
    pub fn ounce_scratch_destroy(scratch: *mut Scratch);

    pub fn ounce_function_remark(
        function: LLVMValueRef,
        pass: *const c_char,
        name: *const c_char,
        is_missed: bool,
        message: Text,
    );
    pub fn ounce_function_is_address_taken(function: LLVMValueRef) -> bool;
    pub fn ounce_function_only_reads(function: LLVMValueRef) -> bool;
    pub fn ounce_function_needs_unwind_entry(function: LLVMValueRef) -> bool;
    pub fn ounce_function_clone(function: LLVMValueRef) -> LLVMValueRef;

    pub fn ounce_call_may_throw(call: LLVMValueRef) -> bool;
    pub fn ounce_call_is_tied_to_frame(call: LLVMValueRef) -> bool;
    pub fn ounce_call_reads_nothing(call: LLVMValueRef) -> bool;
    pub fn ounce_switch_case(switch: LLVMValueRef, index: u32) -> i64;
    pub fn ounce_alloca_bytes(alloca: LLVMValueRef, out: *mut u64) -> bool;
    pub fn ounce_constant_offset(gep: LLVMValueRef, out: *mut i64) -> bool;
}
