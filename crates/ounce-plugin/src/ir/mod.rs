//! Reads LLVM's IR into the advisor's plain data, and makes the few edits that ounce needs.

mod body;
mod call;
mod choices;
mod edit;
mod header;
mod kinds;
mod rewrites;
mod value;

use std::cell::RefCell;
use std::ffi::CStr;
use std::mem::ManuallyDrop;

use inkwell::values::{AsValueRef, FunctionValue};
use ounce_advisor::ir::{Body, Call, FunctionId, Header, Module, ModuleInfo, Question};
use ounce_formats::Decision;
use ounce_formats::features::CostFeatures;
use rustc_hash::FxHashMap;
pub use value::Value;

use crate::ffi::{self, Host, Text};

/// A kind of remark, as `-Rpass` and saved records name it.
#[derive(Clone, Copy)]
pub struct Remarks {
    pub pass: &'static CStr,
    pub made: &'static CStr,
    pub missed: &'static CStr,
}

impl Remarks {
    fn of(self, is_missed: bool, message: &str) -> ffi::Remark {
        let name = if is_missed { self.missed } else { self.made };
        let (pass, name) = (self.pass.as_ptr(), name.as_ptr());
        ffi::Remark { pass, name, message: Text::new(message), is_missed }
    }
}

const _: () = assert!(size_of::<CostFeatures>() == 25 * size_of::<i64>());

/// The host's module, borrowed.
pub struct LlvmModule {
    pub host: *mut Host,
    module: ManuallyDrop<inkwell::module::Module<'static>>,
    /// By the intrinsic's number.
    intrinsics: RefCell<FxHashMap<u32, body::IntrinsicClass>>,
}

impl LlvmModule {
    /// # Safety
    /// The host must outlive the result, and nothing may change its module during a method call.
    pub unsafe fn new(host: *mut Host) -> Self {
        // SAFETY: the host has a module, which `ManuallyDrop` keeps inkwell from disposing of.
        let module = unsafe { inkwell::module::Module::new(ffi::ounce_host_module(host)) };
        Self { host, module: ManuallyDrop::new(module), intrinsics: RefCell::default() }
    }

    pub fn function(&self, id: FunctionId) -> Option<FunctionValue<'static>> {
        // SAFETY: the host returns a live function or null.
        unsafe { FunctionValue::new(ffi::ounce_host_function(self.host, id.0)) }
    }

    pub fn id(&self, function: Value) -> FunctionId {
        // SAFETY: the host is alive, and callers pass a function of its module.
        FunctionId(unsafe { ffi::ounce_host_id(self.host, function.raw()) })
    }

    pub fn find(&self, symbol: &str) -> Option<FunctionId> {
        Some(self.id(Value::of(self.module.get_function(symbol)?)))
    }

    pub fn symbol(&self, id: FunctionId) -> String {
        self.function(id).map(|function| Value::of(function).name()).unwrap_or_default()
    }

    pub fn report_error(&self, message: &str) {
        // SAFETY: the host is alive, and is done with the text when it returns.
        unsafe { ffi::ounce_host_error(self.host, Text::new(message)) }
    }

    pub fn wants_remarks(&self, kind: Remarks) -> bool {
        // SAFETY: the host is alive.
        unsafe { ffi::ounce_host_wants_remarks(self.host, kind.pass.as_ptr()) }
    }

    pub fn remark(&self, kind: Remarks, id: FunctionId, is_missed: bool, message: &str) {
        let Some(function) = self.function(id) else { return };
        // SAFETY: the function is alive, and the shim copies the message.
        unsafe { ffi::ounce_function_remark(function.as_value_ref(), &kind.of(is_missed, message)) }
    }
}

impl Module for LlvmModule {
    type Site = Value;

    fn info(&self) -> ModuleInfo {
        let idents = self.module.get_global_metadata("llvm.ident").into_iter().map(Value::of);
        ModuleInfo {
            identifier: self.module.get_name().to_string_lossy().into_owned(),
            source: self.module.get_source_file_name().to_string_lossy().into_owned(),
            triple: self.module.get_triple().as_str().to_string_lossy().into_owned(),
            producers: idents.flat_map(Value::metadata_strings).collect(),
            // SAFETY: the host is alive.
            is_position_independent: unsafe { ffi::ounce_host_is_pic(self.host) },
            // SAFETY: the host is alive.
            has_profile: unsafe { ffi::ounce_host_has_profile(self.host) },
            unavailable_choices: Self::unavailable_choices(),
        }
    }

    fn functions(&self) -> Vec<FunctionId> {
        let functions = self.module.get_functions().filter(|one| one.get_intrinsic_id() == 0);
        functions.map(|function| self.id(Value::of(function))).collect()
    }

    fn header(&self, function: FunctionId) -> Option<Header> {
        Some(self.read_header(self.function(function)?))
    }

    fn body(&self, function: FunctionId) -> Option<Body> {
        self.read_body(self.function(function)?)
    }

    fn size_cost(&self, function: FunctionId) -> i64 {
        // SAFETY: the host and the function are alive.
        let cost = |one: FunctionValue| unsafe {
            ffi::ounce_host_size_cost(self.host, one.as_value_ref())
        };
        self.function(function).map_or(0, cost)
    }

    fn count_uses(&self, function: FunctionId, limit: usize) -> usize {
        self.function(function).map_or(0, |one| Value::of(one).users().take(limit).count())
    }

    fn sites(&self, function: FunctionId) -> Vec<Value> {
        let Some(callee) = self.function(function).map(Value::of) else { return Vec::new() };
        callee.users().filter(|user| user.direct_callee() == Some(callee)).collect()
    }

    fn caller(&self, site: Value) -> FunctionId {
        self.id(site.surroundings().expect("a site is a call in a function").1)
    }

    fn call(&self, site: Value) -> Call {
        self.read_call(site)
    }

    fn cost_features(&self, site: Value) -> Option<CostFeatures> {
        let mut features = CostFeatures::default();
        // SAFETY: a site is a live direct call, and `features` has the size that both sides assert.
        unsafe { ffi::ounce_host_cost_features(self.host, site.raw(), (&raw mut features).cast()) }
            .then_some(features)
    }

    fn cost_estimate(&self, site: Value) -> Option<i64> {
        let mut cost = 0;
        // SAFETY: a site is a live direct call.
        unsafe { ffi::ounce_host_cost_estimate(self.host, site.raw(), &mut cost) }.then_some(cost)
    }

    fn questions(&self, caller: FunctionId) -> Vec<Question<Value>> {
        let blocks = self.function(caller).into_iter().flat_map(|it| it.get_basic_block_iter());
        let instructions = blocks.flat_map(|block| block.get_instructions()).map(Value::of);
        let sites = instructions
            .filter(|it| it.direct_callee().is_some_and(|callee| !callee.is_declaration()));
        // SAFETY: each site is a live direct call.
        sites
            .map(|site| unsafe { question(&ffi::ounce_host_question(self.host, site.raw())) })
            .collect()
    }

    fn notes(&self) -> Vec<String> {
        let notes = self.module.get_global_metadata(edit::NOTES).into_iter().map(Value::of);
        notes.flat_map(Value::metadata_strings).collect()
    }
}

/// # Safety
/// The call must outlive the result.
pub unsafe fn question(asked: &ffi::Question) -> Question<Value> {
    Question {
        // SAFETY: the caller's promise.
        site: unsafe { Value::new(asked.site) },
        caller: FunctionId(asked.caller),
        callee: FunctionId(asked.callee),
        default: Decision::inline_if(asked.default_is_inline),
        is_optional: asked.is_optional,
        cost: asked.cost,
        threshold: asked.threshold,
    }
}
