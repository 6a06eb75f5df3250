//! The kind of build that a module belongs to.

use ounce_formats::{Language, Phase, Target};

use crate::ir::{Header, ModuleInfo};

#[derive(Clone)]
pub struct Context {
    pub info: ModuleInfo,
    pub target: Target,
    pub language: Language,
    pub phase: Phase,
    /// `memcpy` and its kin are taken to be linked anyway.
    pub has_memory_routines: bool,
}

impl Context {
    pub fn new(info: ModuleInfo, headers: &[Header], phase: Phase) -> Self {
        let (target, language) = (Target::of_triple(&info.triple), language(&info, headers));
        Self { info, target, language, phase, has_memory_routines: false }
    }

    pub fn has_operating_system(&self) -> bool {
        let systems = ["linux", "bsd", "apple", "windows", "fuchsia", "solaris", "wasm"];
        systems.iter().any(|system| self.info.triple.contains(system))
    }

    /// BPF passes at most five arguments and returns no structure, and a shader may have no stack.
    pub fn has_limited_calls(&self) -> bool {
        let architectures = ["bpf", "sbf", "amdgcn", "r600", "nvptx", "spir", "dxil"];
        architectures.iter().any(|name| self.info.triple.starts_with(name))
    }
}

fn language(info: &ModuleInfo, headers: &[Header]) -> Language {
    let made_by = |compiler| info.producers.iter().any(|producer| producer.contains(compiler));
    if made_by("rustc") {
        Language::Rust
    } else if !info.producers.is_empty() && !made_by("clang") {
        Language::Other
    } else if headers
        .iter()
        .any(|header| header.symbol.starts_with("_Z") || header.symbol.starts_with('?'))
    {
        Language::Cpp
    } else {
        Language::C
    }
}
