//! Reads a function's linkage, attributes and stamp.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{LLVMCallConv, LLVMLinkage};
use inkwell::values::{AsValueRef, FunctionValue};
use ounce_advisor::ir::{Header, Linkage, Origin, Protector};
use ounce_formats::FunctionKey;
use ounce_formats::features::TypeClass;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::value::class_of;
use super::{LlvmModule, Value};
use crate::ffi;

/// The string attribute of a function that was released from `always_inline`.
pub const RELEASED: &str = "ounce-released";
/// The metadata that carries an [`Origin`] through LTO.
pub const STAMP: &str = "ounce.origin";

/// Attributes that ask for instrumentation.
const OPT_INS: &[&str] = &[
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_memtag",
    "sanitize_thread",
    "sanitize_type",
    "safestack",
    "shadowcallstack",
    "ssp",
    "sspstrong",
    "sspreq",
    "instrument-function-entry-inlined",
];
/// Attributes that forbid instrumentation or rewriting.
const OPT_OUTS: &[&str] = &[
    "disable_sanitizer_instrumentation",
    "nosanitize_coverage",
    "nosanitize_bounds",
    "noprofile",
    "noimplicitfloat",
    "no-builtins",
];
const FLAGS: &[&str] =
    &["minsize", "alwaysinline", "noinline", "inlinehint", "naked", "presplitcoroutine"];

/// The names of the enum attributes that matter here, by their numbers in the host.
static ENUM_NAMES: LazyLock<FxHashMap<u32, &str>> = LazyLock::new(|| {
    let names = OPT_INS.iter().chain(OPT_OUTS).chain(FLAGS);
    names.map(|&name| (Attribute::get_named_enum_kind_id(name), name)).collect()
});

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
                has_special_prologue: function.get_call_conventions()
                    == LLVMCallConv::LLVMX86INTRCallConv as u32,
                instrumentation: ((1 << OPT_OUTS.len()) - 1) << OPT_INS.len(),
                has_divider: self.triple_implies_divider(),
                ..Header::default()
            }
        };
        for attribute in function.attributes(AttributeLoc::Function) {
            if attribute.is_string() {
                let name = attribute.get_string_kind_id().to_str().unwrap_or_default();
                apply_attribute(&mut header, name, attribute.get_string_value().to_bytes());
            } else if let Some(name) = ENUM_NAMES.get(&attribute.get_enum_kind_id()) {
                apply_attribute(&mut header, name, b"");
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

fn apply_attribute(header: &mut Header, name: &str, value: &[u8]) {
    header.is_freestanding |= name == "no-builtins";
    match name {
        "ssp" => header.protector = Protector::Buffers,
        "sspstrong" => header.protector = Protector::Strong,
        "target-features" if !header.is_definition => {}
        "target-features" => {
            for feature in value.split(|&byte| byte == b',') {
                match feature {
                    b"+hwdiv" | b"+m" => header.has_divider = true,
                    b"+vfp2sp" | b"+f" => header.has_floats = true,
                    b"+fp64" | b"+d" => header.has_doubles = true,
                    _ => {}
                }
            }
        }
        _ => {}
    }
    match name {
        "minsize" => header.is_minsize = true,
        "alwaysinline" => header.is_always_inline = true,
        "noinline" => header.is_noinline = true,
        "inlinehint" => header.has_inline_hint = true,
        "presplitcoroutine" => header.is_coroutine = true,
        "naked" | "interrupt" | "signal" | "no_caller_saved_registers" => {
            header.has_special_prologue = true
        }
        "dontcall-error" | "dontcall-warn" => header.is_diagnostic = true,
        "frame-pointer" => header.has_frame_pointer = value != b"none",
        "target-cpu" | "target-features" => header.target_features ^= FxBuildHasher.hash_one(value),
        RELEASED => header.was_forced = true,
        _ => {
            if let Some(bit) = OPT_INS.iter().chain(OPT_OUTS).position(|&known| known == name) {
                header.instrumentation ^= 1 << bit;
            }
        }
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
