//! The small closed sets that every format shares. Models read their numbers, so those are fixed.

use std::fmt;

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumMessage, EnumString, FromRepr, VariantNames};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    Keep = 0,
    Inline = 1,
}

impl Decision {
    pub fn inline_if(inline: bool) -> Self {
        if inline { Self::Inline } else { Self::Keep }
    }

    pub fn opposite(self) -> Self {
        Self::inline_if(self == Self::Keep)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    #[strum(serialize = "x86-64")]
    X86_64 = 0,
    AArch64 = 1,
    Thumb = 2,
    RiscV32 = 3,
    Wasm32 = 4,
    Other = 5,
    RiscV64 = 6,
}

impl Target {
    /// The features `target` and `is_riscv64`, whose sum is the target's number. Stored models have
    /// tables for six values of the first, and know RISC-V 64 as one of the others.
    pub fn features(self) -> (i64, i64) {
        let is_riscv64 = i64::from(self == Self::RiscV64);
        (self as i64 - is_riscv64, is_riscv64)
    }

    /// The first target of those that share its back end, and so its passes.
    pub fn back_end(self) -> Self {
        if self == Self::RiscV64 { Self::RiscV32 } else { self }
    }

    pub fn of_triple(triple: &str) -> Self {
        // Other object formats and pointer widths have other costs, which no model has seen.
        let foreign = [
            "apple", "darwin", "macho", "windows", "win32", "mingw", "cygwin", "uefi", "coff",
            "x32", "ilp32",
        ];
        let (architecture, system) = triple.split_once('-').unwrap_or((triple, ""));
        match architecture {
            _ if foreign.iter().any(|word| system.contains(word)) => Self::Other,
            "x86_64" => Self::X86_64,
            "aarch64" | "arm64" => Self::AArch64,
            "riscv32" => Self::RiscV32,
            "wasm32" => Self::Wasm32,
            "riscv64" => Self::RiscV64,
            architecture if architecture.starts_with("thumb") => Self::Thumb,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    C = 0,
    #[strum(serialize = "c++")]
    Cpp = 1,
    Rust = 2,
    Other = 3,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Display, FromRepr, VariantNames, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[repr(u32)]
pub enum Phase {
    NoLto = 0,
    ThinPreLink = 1,
    ThinLink = 2,
    FullPreLink = 3,
    FullLink = 4,
}

impl Phase {
    /// `None` without LTO, where the inliner sees a function only once.
    pub fn stage(self) -> Option<Stage> {
        match self {
            Self::NoLto => None,
            Self::ThinPreLink | Self::FullPreLink => Some(Stage::Compile),
            Self::ThinLink | Self::FullLink => Some(Stage::Link),
        }
    }
}

/// Which of the two inliner runs of an LTO build.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Compile,
    Link,
}

/// A rule that binds every policy and every decisions file. Its message is its reason.
/// Where several apply, the first is reported.
#[derive(
    Debug, Hash, EnumSetType, Display, EnumString, EnumIter, EnumMessage, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[enumset(serialize_repr = "list")]
pub enum Guard {
    #[strum(message = "the code runs from a named section, or is reached from there")]
    Section,
    #[strum(
        message = "the code is a naked function or an interrupt handler, or is reached from one"
    )]
    SpecialCaller,
    #[strum(message = "caller and callee differ in a sanitizer or other instrumentation")]
    Sanitizer,
    #[strum(
        message = "an attribute or an intrinsic is not known to be harmless, or caller and callee differ in one"
    )]
    Attributes,
    #[strum(message = "code that is inlined next to setjmp can lose a store")]
    Setjmp,
    #[strum(message = "a coroutine's frame is elided only as LLVM's advice shapes it")]
    Coroutine,
    #[strum(message = "the function is hot, by attribute or by profile")]
    Hot,
    #[strum(message = "the code reads or extends the stack frame that it runs in")]
    FrameAccess,
    #[strum(message = "assembly that enters the kernel may return on another stack")]
    KernelEntry,
    #[strum(message = "an assembly operand becomes a constant only by inlining")]
    AsmImmediate,
    #[strum(message = "a call to an error or warning function must fold away")]
    DiagnosticCall,
    #[strum(message = "no definition may exist for a call to reach")]
    NoDefinition,
    #[strum(message = "the code asks whether a value is constant, or how large an object is")]
    ConstantQuery,
    #[strum(message = "a call to a function that may not exist must fold away")]
    FoldingCall,
    #[strum(message = "inlining folds away a use of a symbol or a run-time routine")]
    ExtraSymbol,
    #[strum(message = "LLVM rounds a folded constant differently from the running program")]
    Rounding,
    #[strum(message = "caller and callee are built for different target features")]
    TargetFeatures,
    #[strum(message = "the target cannot make every call")]
    LimitedCalls,
    #[strum(message = "LLVM's cost analysis finds that the body cannot be copied here")]
    Legality,
    #[strum(message = "copied assembly can repeat labels, take a register or outgrow a branch")]
    InlineAsm,
    #[strum(message = "inlining would unroll a cycle of calls")]
    Recursion,
    #[strum(message = "the caller may run before the floating-point unit is on")]
    StartUp,
    #[strum(
        message = "bare-metal code that touches hardware may run from RAM, or before there is a stack"
    )]
    DriverCode,
    #[strum(message = "the linker may put another function in place of the callee")]
    Replaceable,
    #[strum(message = "a thread-local's address could be kept across a change of thread")]
    ThreadLocal,
    #[strum(message = "a mask could become a branch or a choice of address")]
    ConstantTime,
    #[strum(message = "the caller would gain a stack-protector check")]
    StackProtector,
    #[strum(message = "the caller's tail calls could become ordinary calls")]
    SiblingCall,
    #[strum(message = "the caller's stack frame could grow past the limit")]
    StackGrowth,
    #[strum(message = "the caller has grown as far as it may")]
    CallerGrowth,
    #[strum(message = "cold code would leave its own section")]
    ColdSection,
    #[strum(message = "a loop would stay that stock replaces by its result")]
    ClosedForm,
}

pub type GuardSet = EnumSet<Guard>;

/// Who had the last word on a call site, or on a function's passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decider {
    /// An attribute, or a construct that LLVM never inlines.
    Attribute,
    Guard(Guard),
    DecisionsFile,
    /// A `stock` line, or a decisions file whose base is stock.
    StockLine,
    Model,
    /// The model returned LLVM's advice, as it does where it is not shown to help.
    Untrained,
    FixedPolicy,
    /// Trials in the real back end.
    Measurement,
    /// The model would overrule LLVM at many calls, and no trial could confirm that.
    Unverified,
    /// `--passes stock`, given or implied.
    StockPasses,
    /// The model could not be evaluated, which is also reported as a warning.
    Fallback,
}

impl fmt::Display for Decider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute => f.write_str("LLVM, which leaves no choice here"),
            Self::Guard(guard) => write!(f, "LLVM, under the guard {}", guard.explained()),
            Self::DecisionsFile => f.write_str("the decisions file"),
            Self::StockLine => f.write_str("LLVM, as the decisions file asks"),
            Self::Model => f.write_str("the model"),
            Self::Untrained => f.write_str("LLVM, as the model is not trained for this build"),
            Self::FixedPolicy => f.write_str("a fixed policy"),
            Self::Measurement => f.write_str("measurement"),
            Self::Unverified => {
                f.write_str("LLVM, as much is at stake and no trial fits the budget")
            }
            Self::StockPasses => f.write_str("LLVM, as the setting for passes is stock"),
            Self::Fallback => f.write_str("LLVM, as the model failed"),
        }
    }
}

impl Guard {
    /// The guard's name and its reason.
    pub fn explained(self) -> String {
        format!("{self} ({})", self.get_message().unwrap_or_default())
    }
}
