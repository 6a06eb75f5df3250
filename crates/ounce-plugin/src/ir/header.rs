//! Reads a function's linkage, attributes and stamp.

use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::LLVMLinkage;
use inkwell::llvm_sys::core::*;
use inkwell::values::{AsValueRef, FunctionValue};
use ounce_advisor::ir::{Header, Linkage, Origin};
use ounce_formats::FunctionKey;
use ounce_formats::features::TypeClass;

use super::value::class_of;
use super::{LlvmModule, Value};
use crate::ffi;

/// The metadata that carries an [`Origin`] through LTO.
pub const STAMP: &str = "ounce.origin";

impl LlvmModule {
    /// clang names this feature in each function, and rustc leaves it to the triple.
    fn triple_implies_divider(&self) -> bool {
        let triple = self.module.get_triple();
        let starts_with = |start: &&str| triple.as_str().to_bytes().starts_with(start.as_bytes());
        ["thumbv7m", "thumbv7em", "thumbv8m"].iter().any(starts_with)
    }

    pub(super) fn read_header(&self, function: FunctionValue<'_>) -> Header {
        let (value, raw) = (Value::of(function), function.as_value_ref());
        let section = function.get_section().map(|name| name.to_string_lossy().into_owned());
        // SAFETY: the host and the function are alive, and the context owns its type.
        let mut header = unsafe {
            let signature = LLVMGlobalGetValueType(raw);
            let mut parameters = (0..).map_while(|index| value.parameter(index));
            Header {
                symbol: value.name(),
                linkage: linkage(LLVMGetLinkage(raw)),
                section: section.filter(|name| !name.is_empty()),
                origin: self.read_stamp(value),
                parameters: function.count_params() as usize,
                is_definition: !value.is_declaration(),
                is_variadic: LLVMIsFunctionVarArg(signature) != 0,
                has_vector_signature: class_of(LLVMGetReturnType(signature)) == TypeClass::Vector
                    || parameters.any(|parameter| parameter.class() == TypeClass::Vector),
                has_unwind_entry: ffi::ounce_function_needs_unwind_entry(raw),
                only_reads_memory: ffi::ounce_function_only_reads(raw),
                is_address_taken: ffi::ounce_function_is_address_taken(raw),
                is_library: ffi::ounce_host_is_library(self.host, raw),
                is_hot: ffi::ounce_host_is_hot(self.host, raw),
                is_replaceable: LLVMGetLinkage(raw) == LLVMLinkage::LLVMExternalLinkage,
                has_unknown_attribute: ffi::ounce_function_has_extra_code(raw),
                has_divider: self.triple_implies_divider(),
                ..Header::default()
            }
        };
        header.add_calling_convention(function.get_call_conventions());
        for attribute in function.attributes(AttributeLoc::Function) {
            if attribute.is_string() {
                let name = attribute.get_string_kind_id().to_bytes();
                header.add_attribute(name, attribute.get_string_value().to_bytes());
            } else {
                // SAFETY: the kind is the host's own, and its name is static.
                let name =
                    unsafe { ffi::ounce_attribute_name(attribute.get_enum_kind_id()).bytes() };
                let number = if attribute.is_enum() { attribute.get_enum_value() } else { 0 };
                header.add_attribute(name, &number.to_le_bytes());
            }
        }
        header
    }

    fn read_stamp(&self, function: Value) -> Option<Origin> {
        let context = self.module.get_context();
        // SAFETY: the function is alive, and the copy of its attachments is freed after its use.
        let node = unsafe {
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(function.raw(), &mut count);
            let is_stamp = |&at: &u32| {
                LLVMValueMetadataEntriesGetKind(entries, at) == context.get_kind_id(STAMP)
            };
            let node = (0..count as u32)
                .find(is_stamp)
                .map(|at| LLVMValueMetadataEntriesGetMetadata(entries, at));
            LLVMDisposeValueMetadataEntries(entries);
            Value::new(LLVMMetadataAsValue(context.raw(), node?))
        };
        let [name, file, source, fingerprint] = node.metadata_strings().try_into().ok()?;
        let key = FunctionKey { name, file: Some(file).filter(|file| !file.is_empty()) };
        Some(Origin { key, source, fingerprint: fingerprint.parse().ok()? })
    }
}

fn linkage(linkage: LLVMLinkage) -> Linkage {
    use LLVMLinkage::*;
    match linkage {
        LLVMInternalLinkage | LLVMPrivateLinkage => Linkage::Local,
        LLVMLinkOnceAnyLinkage | LLVMLinkOnceODRLinkage => Linkage::LinkOnce,
        LLVMAvailableExternallyLinkage => Linkage::AvailableExternally,
        _ => Linkage::External,
    }
}
