//! Names for functions that survive LTO, a rebuild and a move of the checkout.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Whether a target triple is not bare metal.
pub fn has_operating_system(triple: &str) -> bool {
    let systems = ["linux", "bsd", "apple", "windows", "fuchsia", "solaris", "wasm"];
    systems.iter().any(|system| triple.contains(system))
}

/// The machine outliner numbers its functions afresh in each build, so their names match nothing.
pub const OUTLINED_PREFIX: &str = "OUTLINED_FUNCTION_";

/// With a function's symbol, these name the sections that hold its exception and jump tables.
pub const TABLE_PREFIXES: [&str; 5] = [
    ".gcc_except_table.",
    ".ARM.extab.text.",
    ".rodata..Lswitch.table.",
    ".rodata.unlikely.",
    ".rodata.",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FunctionKey {
    pub name: String,
    /// The source file of a local C or C++ function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl FunctionKey {
    /// `local_to` is the module's source file if the function has local linkage.
    pub fn new(symbol: &str, local_to: Option<&str>) -> Self {
        match demangle_rust(symbol) {
            // A Rust path is unique by itself, and a module's name is only a hash. The alternate
            // format leaves out the hashes of crates.
            Some(name) => Self { name: format!("{name:#}"), file: None },
            None => Self {
                name: without_suffixes(symbol).to_owned(),
                file: local_to.map(|file| path_components(file).join("/")),
            },
        }
    }
}

/// C++ names of the form `_ZN…E` demangle as Rust too, but only Rust's end in a hash.
fn demangle_rust(symbol: &str) -> Option<rustc_demangle::Demangle<'_>> {
    let symbol = without_suffixes(symbol);
    let has_hash = symbol.len() > 20 && symbol.as_bytes()[symbol.len() - 20..].starts_with(b"17h");
    let has_prefix = symbol.starts_with("_R") || (symbol.starts_with("_ZN") && has_hash);
    has_prefix.then(|| rustc_demangle::try_demangle(symbol).ok())?
}

pub fn is_rust_symbol(symbol: &str) -> bool {
    demangle_rust(symbol).is_some()
}

/// Drops what LTO appends to a local's name, as in `helper.llvm.123` and `helper.3`.
pub fn without_suffixes(mut symbol: &str) -> &str {
    while let Some((stem, suffix)) = symbol.rsplit_once('.')
        && !stem.is_empty()
        && (suffix == "llvm" || suffix.bytes().all(|byte| byte.is_ascii_digit()))
    {
        symbol = stem;
    }
    symbol
}

/// The parts of a path that say which file it is, wherever the build runs from.
pub fn path_components(path: &str) -> Vec<&str> {
    let mut components = Vec::new();
    for component in path.split(['/', '\\']) {
        match component {
            "" | "." => {}
            ".." => drop(components.pop()),
            _ => components.push(component),
        }
    }
    components
}

/// A hash of a function's body as the inliner first sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint(pub u32);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl FromStr for Fingerprint {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        u32::from_str_radix(text, 16).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_ignore_what_lto_and_the_build_folder_add() {
        let plain = FunctionKey::new("helper", Some("src/a.c"));
        assert_eq!(FunctionKey::new("helper.llvm.1234", Some("../src/./a.c")), plain);
        assert_eq!(FunctionKey::new("helper.3", Some("src/x/../a.c")), plain);
        assert_eq!(FunctionKey::new("task.resume", None).name, "task.resume");
    }

    #[test]
    fn rust_keys_have_no_hashes_and_cpp_keys_stay_mangled() {
        let legacy = FunctionKey::new("_ZN4demo5parse17h0123456789abcdefE", Some("demo.1f-cgu.0"));
        assert_eq!(legacy, FunctionKey { name: "demo::parse".into(), file: None });
        assert_eq!(FunctionKey::new("_RNvCs1234_4demo5parse", None), legacy);
        assert_eq!(FunctionKey::new("_ZN4demo5parseEv", None).name, "_ZN4demo5parseEv");
    }
}
