//! What a symbol's name says: which function of the source it is, and who made it.

use std::sync::LazyLock;

use ounce_formats::{FunctionKey, OUTLINED_PREFIX, is_rust_symbol};
use regex::Regex;

/// What compilers append to a function that they clone or split.
static CLONE_SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\.(constprop|isra|part|cold|lto_priv|localalias|specialized|__uniq)(\.|$).*";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The stubs through which lld and GNU ld reach a function that is far away.
static THUNK: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^__((Thumb|ARM|AArch64)\w*Thunk_|.*_(veneer|from_thumb|from_arm)$)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// In the name of one of lld's, its target follows this.
const THUNK_INFIX: &str = "Thunk_";

/// The first name that starts a path, as `heapless` does in `<&heapless::Vec as core::Debug>`.
static CRATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\w+)::").expect("the pattern is valid"));

/// The name that is the same in the next build: without LTO's suffixes, those of clones, Rust's
/// hashes or the outliner's numbers. A C++ name stays mangled.
pub fn lasting_name(symbol: &str) -> String {
    if is_outlined(symbol) {
        return OUTLINED_PREFIX.to_owned();
    }
    if let Some((kind, target)) = symbol.split_once(THUNK_INFIX).filter(|_| is_thunk(symbol)) {
        return format!("{kind}{THUNK_INFIX}{}", FunctionKey::new(target, None).name);
    }
    FunctionKey::new(&CLONE_SUFFIX.replace(symbol, ""), None).name
}

pub(crate) fn is_outlined(symbol: &str) -> bool {
    symbol.starts_with(OUTLINED_PREFIX)
}

pub(crate) fn is_thunk(symbol: &str) -> bool {
    symbol.starts_with("__") && THUNK.is_match(symbol)
}

/// Whether it is a piece of its callers rather than a function: it uses their registers and frame.
pub(crate) fn is_fragment(symbol: &str) -> bool {
    is_outlined(symbol)
        || is_thunk(symbol)
        || ["__riscv_save_", "__riscv_restore_"].iter().any(|prefix| symbol.starts_with(prefix))
}

/// Whether it holds the unlikely blocks of another function, and jumps back into that.
pub(crate) fn is_cold_part(symbol: &str) -> bool {
    symbol.split('.').skip(1).any(|suffix| suffix == "cold")
}

/// For a method of a trait, that is the crate of the type.
pub(crate) fn crate_of(symbol: &str) -> Option<String> {
    let name = is_rust_symbol(symbol).then(|| lasting_name(symbol))?;
    Some(CRATE.captures(&name)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_name_has_nothing_that_a_build_adds() {
        for symbol in ["parse.llvm.77", "parse.3", "parse.constprop.0.isra.0", "parse.lto_priv.1"] {
            assert_eq!(lasting_name(symbol), "parse");
        }
        assert_eq!(
            lasting_name("__ARMV7PILongThunk__RNvCs1_3app3run"),
            "__ARMV7PILongThunk_app::run"
        );
        assert_eq!(lasting_name("task.partial"), "task.partial");
        assert_eq!(lasting_name("OUTLINED_FUNCTION_2"), lasting_name("OUTLINED_FUNCTION_9_1"));
    }

    #[test]
    fn a_method_belongs_to_the_crate_of_its_type() {
        let symbol =
            "_ZN50_$LT$$RF$heapless..Vec$u20$as$u20$core..Debug$GT$x3fmt17h0123456789abcdefE";
        assert_eq!(crate_of(symbol).as_deref(), Some("heapless"));
        assert_eq!(crate_of("_ZN3geo4growEv"), None);
    }
}
