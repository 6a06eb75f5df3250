//! The changes that ounce makes to IR for the sake of inlining. LLVM does all inlining.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::{
    LLVMGetNumOperands, LLVMGlobalSetMetadata, LLVMSetOperand, LLVMValueAsMetadata,
};
use inkwell::module::Linkage;
use inkwell::values::{AsValueRef, FunctionValue};
use inkwell::{DLLStorageClass, GlobalVisibility};
use ounce_advisor::ir::{FunctionId, Origin, RELEASED};

use super::header::STAMP;
use super::{LlvmModule, Value};
use crate::ffi;

/// The named metadata of [`ounce_advisor::ir::Module::notes`].
pub const NOTES: &str = "ounce.notes";

impl LlvmModule {
    fn existing(&self, id: FunctionId) -> FunctionValue<'static> {
        self.function(id).expect("edits follow their analysis, with no deletion in between")
    }

    pub fn stamp(&self, id: FunctionId, origin: &Origin) {
        let context = self.module.get_context();
        let (file, fingerprint) = (origin.key.file.as_deref(), origin.fingerprint.to_string());
        let fields = [&origin.key.name, file.unwrap_or_default(), &origin.source, &fingerprint];
        let node =
            context.metadata_node(&fields.map(|field| context.metadata_string(field).into()));
        let (function, kind) = (self.existing(id).as_value_ref(), context.get_kind_id(STAMP));
        // SAFETY: the function is alive, and its context owns the node.
        unsafe { LLVMGlobalSetMetadata(function, kind, LLVMValueAsMetadata(node.as_value_ref())) };
    }

    /// The ThinLTO cache's key covers the module but no file, so this makes it see a change of
    /// the plugin, its settings or the files that they name.
    pub fn stamp_digest(&self, digest: u64) {
        let context = self.module.get_context();
        let node = context.metadata_node(&[context.metadata_string(&format!("{digest:x}")).into()]);
        // It fails only for a value that is no node.
        let _ = self.module.add_global_metadata("ounce.digest", &node);
    }

    pub fn add_notes(&self, notes: &[String]) {
        let context = self.module.get_context();
        let strings: Vec<_> = notes.iter().map(|it| context.metadata_string(it).into()).collect();
        if !strings.is_empty() {
            // It fails only for a value that is no node.
            let _ = self.module.add_global_metadata(NOTES, &context.metadata_node(&strings));
        }
    }

    /// Makes a forced function an ordinary one, compiled for size.
    pub fn release(&self, id: FunctionId) {
        let (function, context) = (self.existing(id), self.module.get_context());
        let kind = Attribute::get_named_enum_kind_id;
        function.remove_enum_attribute(AttributeLoc::Function, kind("alwaysinline"));
        for name in ["minsize", "optsize"] {
            function.add_attribute(
                AttributeLoc::Function,
                context.create_enum_attribute(kind(name), 0),
            );
        }
        function
            .add_attribute(AttributeLoc::Function, context.create_string_attribute(RELEASED, ""));
    }

    pub fn restore_forced(&self) {
        let kind = Attribute::get_named_enum_kind_id("alwaysinline");
        let forced = self.module.get_context().create_enum_attribute(kind, 0);
        for function in self.module.get_functions() {
            if function.get_string_attribute(AttributeLoc::Function, RELEASED).is_some() {
                function.remove_string_attribute(AttributeLoc::Function, RELEASED);
                function.add_attribute(AttributeLoc::Function, forced);
            }
        }
    }

    /// A local copy of a forced function, which vanishes once it is inlined.
    pub fn clone(&self, id: FunctionId) -> FunctionId {
        // SAFETY: the original is alive, and its module owns the clone.
        let clone =
            unsafe { Value::new(ffi::ounce_function_clone(self.existing(id).as_value_ref())) };
        let id = self.id(clone);
        let global = self.existing(id).as_global_value();
        global.set_visibility(GlobalVisibility::Default);
        global.set_dll_storage_class(DLLStorageClass::Default);
        global.set_linkage(Linkage::Internal);
        id
    }

    /// `replacement` gives a function of the same type, for the callees that are to change.
    pub fn redirect_calls(
        &self,
        caller: FunctionId,
        replacement: impl Fn(FunctionId) -> Option<FunctionId>,
    ) {
        let blocks = self.existing(caller).get_basic_block_iter();
        for call in blocks.flat_map(|block| block.get_instructions()).map(Value::of) {
            let callee = call.direct_callee().filter(|callee| callee.intrinsic_id() == 0);
            let Some(new) = callee.and_then(|callee| replacement(self.id(callee))) else {
                continue;
            };
            // SAFETY: a call's last operand is its callee, and both values are alive.
            unsafe {
                let last = LLVMGetNumOperands(call.raw()).unsigned_abs() - 1;
                LLVMSetOperand(call.raw(), last, self.existing(new).as_value_ref());
            }
        }
    }
}
