//! The function attributes and calling conventions that ounce understands. Any other may tie a
//! function to a place or a calling sequence, so it leaves the function to LLVM.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Header, Protector};

/// The string attribute of a function that was released from `always_inline`.
pub const RELEASED: &str = "ounce-released";

enum Kind {
    /// A hint, an inferred fact, or something that LLVM's inliner merges correctly.
    Harmless,
    /// These three are understood where caller and callee agree on them.
    Instrumentation,
    Processor,
    Mode,
    Unknown,
}

#[rustfmt::skip]
fn kind(name: &str) -> Kind {
    match name {
        "alwaysinline" | "noinline" | "inlinehint" | "minsize" | "optsize" | "optnone" | "optdebug"
        | "cold" | "hot" | "nounwind" | "uwtable" | "mustprogress" | "willreturn" | "noreturn"
        | "memory" | "nofree" | "nosync" | "norecurse" | "nocallback" | "speculatable"
        | "nocreateundeforpoison" | "noduplicate" | "nomerge" | "nooutline" | "nonlazybind"
        | "nobuiltin" | "allockind" | "allocsize" | "alloc-family" | "alloc-variant-zeroed"
        | "presplitcoroutine" | "coro_elide_safe" | "coro_only_destroy_when_complete"
        | "dontcall-error" | "dontcall-warn" | "frame-pointer" | "probe-stack" | "no-jump-tables"
        | "min-legal-vector-width" | "no-trapping-math" | "stack-protector-buffer-size"
        | "no-inline-line-tables" | "warn-stack-size" | "tune-cpu" | "no-prototype"
        | "sample-profile-suffix-elision-policy" | "wasm-export-name" | RELEASED => Kind::Harmless,
        // Each of these has a guard of its own.
        "naked" | "interrupt" | "signal" | "no_caller_saved_registers"
        | "implicit-section-name" => Kind::Harmless,

        "sanitize_address" | "sanitize_hwaddress" | "sanitize_memory" | "sanitize_memtag"
        | "sanitize_thread" | "sanitize_type" | "safestack" | "shadowcallstack" | "ssp"
        | "sspstrong" | "sspreq" | "instrument-function-entry-inlined"
        | "instrument-function-exit-inlined" | "disable_sanitizer_instrumentation"
        | "nosanitize_coverage" | "nosanitize_bounds" | "noprofile" | "skipprofile"
        | "use-sample-profile" | "profile-sample-accurate" | "sign-return-address"
        | "sign-return-address-key" | "branch-target-enforcement" | "guarded-control-stack"
        | "branch-protection-pauth-lr" | "nocf_check" | "fn_ret_thunk_extern" => Kind::Instrumentation,

        "target-cpu" | "target-features" | "prefer-vector-width" | "vscale_range" => Kind::Processor,

        "noimplicitfloat" | "use-soft-float" | "noredzone" | "null_pointer_is_valid"
        | "disable-tail-calls" | "stackrealign" | "no-stack-arg-probe" | "stack-probe-size"
        | "no-builtins" | "trap-func-name" | "denormal-fp-math" | "denormal-fp-math-f32"
        | "denormal_fpenv" | "unsafe-fp-math" | "approx-func-fp-math" | "no-infs-fp-math"
        | "no-nans-fp-math" | "no-signed-zeros-fp-math" | "less-precise-fpmad"
        | "reciprocal-estimates" => Kind::Mode,
        _ if name.starts_with("no-builtin-") => Kind::Mode,
        _ => Kind::Unknown,
    }
}

impl Header {
    /// `value` is the text of a string attribute, and the bytes of another's number.
    pub fn add_attribute(&mut self, name: &[u8], value: &[u8]) {
        let name = str::from_utf8(name).unwrap_or_default();
        let hash = || FxBuildHasher.hash_one((name, value));
        match kind(name) {
            Kind::Harmless => {}
            Kind::Instrumentation => self.instrumentation ^= hash(),
            Kind::Processor => self.target_features ^= hash(),
            Kind::Mode => self.modes ^= hash(),
            Kind::Unknown => self.has_unknown_attribute = true,
        }
        match name {
            "minsize" => self.is_minsize = true,
            "alwaysinline" => self.is_always_inline = true,
            "noinline" => self.is_noinline = true,
            "inlinehint" => self.has_inline_hint = true,
            "cold" => self.is_cold = true,
            "presplitcoroutine" => self.is_coroutine = true,
            "naked" | "interrupt" | "signal" | "no_caller_saved_registers" => {
                self.has_special_prologue = true
            }
            // LLVM 18's form of `#pragma clang section`.
            "implicit-section-name" => self.section = Some(String::from_utf8_lossy(value).into()),
            "dontcall-error" | "dontcall-warn" => self.is_diagnostic = true,
            "frame-pointer" => self.has_frame_pointer = value != b"none",
            "no-builtins" => self.is_freestanding = true,
            "no-jump-tables" => self.forbids_tables = value == b"true",
            "ssp" => self.protector = Protector::Buffers,
            "sspstrong" => self.protector = Protector::Strong,
            "target-features" if self.is_definition => self.add_features(value),
            RELEASED => self.was_forced = true,
            _ => {}
        }
    }

    fn add_features(&mut self, features: &[u8]) {
        for feature in features.split(|&byte| byte == b',') {
            match feature {
                b"+hwdiv" | b"+m" => self.has_divider = true,
                b"+vfp2sp" | b"+f" => self.has_floats = true,
                b"+fp64" | b"+d" => self.has_doubles = true,
                _ => {}
            }
        }
    }

    /// By its number in LLVM's `CallingConv`.
    pub fn add_calling_convention(&mut self, convention: u32) {
        const C: u32 = 0;
        const FAST: u32 = 8;
        const COLD: u32 = 9;
        const ARM_AAPCS: u32 = 67;
        const ARM_AAPCS_VFP: u32 = 68;
        const X86_64_SYSV: u32 = 78;
        const X86_INTERRUPT: u32 = 83;
        match convention {
            C | FAST | COLD | ARM_AAPCS | ARM_AAPCS_VFP | X86_64_SYSV => {}
            X86_INTERRUPT => self.has_special_prologue = true,
            _ => self.has_unknown_attribute = true,
        }
    }
}
