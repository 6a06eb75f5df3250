//! The kind of build that a module belongs to.

use ounce_formats::passes::{Action, PassChoices, choices_where};
use ounce_formats::settings::Passes;
use ounce_formats::{
    Guard, GuardSet, Language, Phase, Stage, Target, has_operating_system, is_rust_symbol,
};

use crate::Configuration;
use crate::ir::{Header, ModuleInfo, Optimization, Setup};

#[derive(Clone)]
pub struct Context {
    pub info: ModuleInfo,
    pub target: Target,
    pub language: Language,
    pub phase: Phase,
    /// `memcpy` and its kin are taken to be linked anyway.
    pub has_memory_routines: bool,
    /// Forced functions are being released, and nothing has been inlined yet.
    pub is_weighing: bool,
    /// It is bare-metal C or C++ that defines no `memset` of its own.
    pub may_lack_memset: bool,
    /// `--passes measure` lets every kind of trial take longer.
    pub is_measuring: bool,
    pub stack_growth: u64,
    /// The guards that the settings switch off.
    pub lifted: GuardSet,
    /// The choices that can change code for this target, in this host.
    pub possible_choices: PassChoices,
}

impl Context {
    pub fn new(
        info: ModuleInfo,
        headers: &[Header],
        phase: Phase,
        configuration: &Configuration,
    ) -> Self {
        let (target, language) = (Target::of_triple(&info.triple), language(&info, headers));
        let (stack_growth, lifted) =
            (configuration.resolved.stack_growth, configuration.resolved.lifted_guards);
        let is_hosted = has_operating_system(&info.triple);
        let lifted = if is_hosted { lifted | Guard::DriverCode } else { lifted };
        let defines_memset = headers.iter().any(|it| it.is_definition && it.symbol == "memset");
        let may_lack_memset = !is_hosted && language != Language::Rust && !defines_memset;
        Self {
            possible_choices: possible_choices(target, language, phase) - info.unavailable_choices,
            info,
            target,
            language,
            phase,
            has_memory_routines: false,
            is_weighing: false,
            is_measuring: configuration.resolved.passes == Passes::Measure,
            may_lack_memset,
            stack_growth,
            lifted,
        }
    }

    /// The guards whose condition holds, unless they are lifted.
    pub fn guards(&self, checks: impl IntoIterator<Item = (Guard, bool)>) -> GuardSet {
        let holding = checks.into_iter().filter_map(|(guard, holds)| holds.then_some(guard));
        holding.collect::<GuardSet>() - self.lifted
    }

    pub fn applies(&self, guard: Guard) -> bool {
        !self.lifted.contains(guard)
    }

    pub fn has_operating_system(&self) -> bool {
        has_operating_system(&self.info.triple)
    }

    /// Whether a trial may show that a recursive function does not grow. It cannot foresee an LTO
    /// link, and it can be wrong by a word, which deep recursion on a small stack cannot afford.
    pub fn can_try_recursion(&self) -> bool {
        self.has_operating_system() && self.phase.stage() != Some(Stage::Compile)
    }

    /// BPF passes at most five arguments and returns no structure, and a shader may have no stack.
    pub fn has_limited_calls(&self) -> bool {
        let architectures = ["bpf", "sbf", "amdgcn", "r600", "nvptx", "spir", "dxil"];
        architectures.iter().any(|name| self.info.triple.starts_with(name))
    }

    /// Whether rustc chose the function's symbol. It is then sure to be defined, and too
    /// unpredictable for anyone to name to the linker.
    pub fn is_rust_function(&self, header: &Header) -> bool {
        self.language == Language::Rust && is_rust_symbol(&header.symbol)
    }

    /// For a trial, without the machine outliner.
    pub fn setup(&self, optimization: Optimization) -> Setup {
        Setup { optimization, outlines: false, traps_unreachable: self.language == Language::Rust }
    }
}

fn possible_choices(target: Target, language: Language, phase: Phase) -> PassChoices {
    // rustc's codegen units and ThinLTO's modules each have a thread.
    let is_clang = matches!(language, Language::C | Language::Cpp);
    let has_one_thread = phase == Phase::FullLink || (phase == Phase::NoLto && is_clang);
    choices_where(|entry| {
        entry.targets.contains(&target.back_end())
            && (has_one_thread || !matches!(entry.action, Action::Options(_)))
    })
}

fn language(info: &ModuleInfo, headers: &[Header]) -> Language {
    let made_by = |compiler| info.producers.iter().any(|producer| producer.contains(compiler));
    // C can have a name such as `_Zero`.
    let is_cpp = |Header { symbol, .. }: &Header| {
        symbol.starts_with('?')
            || (symbol.starts_with("_Z") && cpp_demangle::Symbol::new(symbol).is_ok())
    };
    if made_by("rustc") {
        Language::Rust
    } else if !info.producers.is_empty() && !made_by("clang") {
        Language::Other
    } else if headers.iter().any(is_cpp) {
        Language::Cpp
    } else {
        Language::C
    }
}
