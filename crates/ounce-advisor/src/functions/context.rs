//! The kind of build that a module belongs to.

use ounce_formats::{Language, Phase, Target};

use crate::ir::{Header, ModuleInfo};

#[derive(Clone)]
pub struct Context {
    pub info: ModuleInfo,
    pub target: Target,
    pub language: Language,
    pub phase: Phase,
}

impl Context {
    pub fn new(info: ModuleInfo, headers: &[Header], phase: Phase) -> Self {
        let (target, language) = (Target::of_triple(&info.triple), language(&info, headers));
        Self { info, target, language, phase }
    }
}

fn language(info: &ModuleInfo, headers: &[Header]) -> Language {
    let made_by = |compiler| info.producers.iter().any(|producer| producer.contains(compiler));
    if made_by("rustc") {
        Language::Rust
    } else if !info.producers.is_empty() && !made_by("clang") {
        Language::Other
    } else if headers.iter().any(|header| header.symbol.starts_with("_Z")) {
        Language::Cpp
    } else {
        Language::C
    }
}
