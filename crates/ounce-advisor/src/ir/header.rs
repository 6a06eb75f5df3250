//! What is known of a function without reading its body.

use ounce_formats::{Fingerprint, FunctionKey};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Local,
    LinkOnce,
    AvailableExternally,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protector {
    /// No function gets a check, or every one does.
    #[default]
    None,
    /// `-fstack-protector`.
    Buffers,
    /// `-fstack-protector-strong`.
    Strong,
}

/// A function's identity as its own module saw it, before LTO renamed or changed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub key: FunctionKey,
    pub source: String,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub symbol: String,
    pub linkage: Linkage,
    pub section: Option<String>,
    /// Present if it was stamped before an LTO link.
    pub origin: Option<Origin>,
    pub parameters: usize,
    pub is_definition: bool,
    pub is_variadic: bool,
    pub is_minsize: bool,
    /// By attribute or by profile.
    pub is_hot: bool,
    pub is_always_inline: bool,
    /// Released from `always_inline`.
    pub was_forced: bool,
    pub is_noinline: bool,
    pub has_inline_hint: bool,
    pub has_unwind_entry: bool,
    pub has_frame_pointer: bool,
    pub has_vector_signature: bool,
    pub is_address_taken: bool,
    pub only_reads_memory: bool,
    pub is_coroutine: bool,
    /// Naked, or an interrupt handler.
    pub has_special_prologue: bool,
    /// Declared with `error` or `warning`: any call that survives is reported.
    pub is_diagnostic: bool,
    /// A C or C++ library function that LLVM knows.
    pub is_library: bool,
    /// Built with `-ffreestanding` or `-fno-builtin`.
    pub is_freestanding: bool,
    /// A hash of the attributes that ask for instrumentation or forbid it.
    pub instrumentation: u64,
    /// A hash of those that change what code means or how it is compiled, such as `-ffast-math`.
    pub modes: u64,
    /// Or an unknown calling convention.
    pub has_unknown_attribute: bool,
    /// Its linkage lets the linker put another definition in its place, as `--wrap` does.
    pub is_replaceable: bool,
    pub is_cold: bool,
    pub forbids_tables: bool,
    pub protector: Protector,
    /// What the target features of a 32-bit processor name.
    pub has_divider: bool,
    pub has_floats: bool,
    pub has_doubles: bool,
    /// A hash of the target CPU and features.
    pub target_features: u64,
}

impl Header {
    /// Whether the module drops the body with its last use.
    pub fn is_discardable(&self) -> bool {
        self.linkage != Linkage::External
    }

    /// Whether the name belongs to the C++ or Rust standard library or runtime.
    pub fn is_standard(&self) -> bool {
        self.symbol.starts_with("__cxa_")
            || self.is_in(&["S", "9__gnu_cxx", "4core", "5alloc", "3std"])
    }

    /// Whether the name is of the C++ standard library, or one of its allocation operators.
    pub fn is_runtime(&self) -> bool {
        self.is_standard()
            || ["_Znw", "_Zna", "_Zdl", "_Zda"].iter().any(|start| self.symbol.starts_with(start))
    }

    /// For a function that returns a float: whether LLVM computes it for constant arguments.
    pub fn is_math(&self) -> bool {
        self.is_library && !["ato", "strto"].iter().any(|start| self.symbol.starts_with(start))
    }

    /// Whether the mangled name starts in one of these namespaces or crates.
    pub fn is_in(&self, scopes: &[&str]) -> bool {
        let symbol = &self.symbol;
        let unqualified = symbol.strip_prefix("_Z").map(|rest| rest.trim_start_matches(['N', 'K']));
        // In Rust's v0 mangling the first crate is `Cs`, a hash and an underscore, then its name.
        let first_crate = symbol.strip_prefix("_R").and_then(|rest| rest.split_once("Cs"));
        let unqualified = unqualified.or_else(|| Some(first_crate?.1.split_once('_')?.1));
        unqualified.is_some_and(|name| scopes.iter().any(|scope| name.starts_with(scope)))
    }
}

#[cfg(test)]
mod tests {
    use super::Header;

    fn is_standard(symbol: &str) -> bool {
        Header { symbol: symbol.into(), ..Header::default() }.is_standard()
    }

    #[test]
    fn knows_the_standard_libraries_in_each_mangling() {
        assert!(is_standard("_ZNKSt6vectorIiSaIiEE4sizeEv"));
        assert!(is_standard("_ZN4core3fmt5write17h0123456789abcdefE"));
        assert!(is_standard("_RNvNtCsgEmfK2I1SDS_4core3fmt5write"));
    }

    #[test]
    fn a_standard_type_among_the_arguments_makes_no_standard_function() {
        assert!(!is_standard("_ZN3app4drawERKSt6vectorIiSaIiEE"));
        assert!(!is_standard("_RINvCs1a2b_3app4drawNtNtCs3c4d_5alloc6string6StringE"));
    }
}
