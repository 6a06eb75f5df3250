//! Trials: changes that are tried on copies of functions, and leave the module as it is.

use ounce_formats::passes::PassChoices;
use ounce_formats::{Centibytes, Decision};
use rustc_hash::FxHashSet;

use super::{Body, FunctionId};

/// A function to copy, with the changes to try on it.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub function: FunctionId,
    /// Every call to these is inlined.
    pub inlined: Vec<FunctionId>,
    pub choices: PassChoices,
    /// The copy holds only the function's first call to this one, with its constant arguments.
    pub only_call_to: Option<FunctionId>,
}

impl Subject {
    /// A second round inlines the calls that the first has exposed or made direct.
    pub const ROUNDS: u32 = 2;
    /// Larger variables are copied without their contents.
    pub const MAX_VARIABLE_BYTES: u64 = 512;

    pub fn inlining(function: FunctionId, inlined: Vec<FunctionId>) -> Self {
        Self { function, inlined, ..Self::default() }
    }
}

/// A function in a part of the call graph, on which LLVM's own inliner runs.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub function: FunctionId,
    pub role: Role,
    /// Stands for LLVM's advice at every call to it.
    pub forced: Option<Decision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is compiled, whatever becomes of its calls.
    Emitted,
    /// All its uses are in the part, so it vanishes with the last.
    Enclosed,
    /// Likewise, but the part has only some of its calls, so none is the last.
    Sampled,
    /// It may be inlined, and is not compiled.
    Borrowed,
}

/// The IR passes that run on the copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimization {
    None,
    /// [`Self::QUICK_PASSES`].
    Quick,
    WholePipeline,
}

impl Optimization {
    /// The cheap passes that do most of LLVM's simplification after inlining.
    pub const QUICK_PASSES: &'static str = "sroa<modify-cfg>,early-cse<memssa>,simplifycfg,\
        instcombine<no-verify-fixpoint>,jump-threading,correlated-propagation,\
        loop(indvars,loop-deletion,loop-unroll-full),sccp,adce,\
        simplifycfg<hoist-common-insts;sink-common-insts>";
}

/// How the copies are compiled.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub optimization: Optimization,
    /// Whether the machine outliner runs, on a target that has it.
    pub outlines: bool,
    /// rustc emits a trap for `unreachable`, and nothing in the IR says so.
    pub traps_unreachable: bool,
}

/// The machine code of one copy.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// With its tables, its unwind entry and its share of outlined code.
    pub size: Centibytes,
    /// That share.
    pub outlined: Centibytes,
    pub frame_bytes: u64,
    /// Counted only after [`Optimization::WholePipeline`].
    pub loops: usize,
    /// Hashes of the names of the symbols that it refers to.
    pub symbols: FxHashSet<u64>,
    /// Those that the trial's object does not define.
    pub undefined: FxHashSet<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("a trial compile failed: {0}")]
pub struct TrialError(pub String);

pub trait Trials {
    /// Whether the machine outliner shares code among the target's functions.
    fn outlines(&self) -> bool;

    /// The copy's IR, or `None` if the function has no body. A function that only the copy names
    /// has an id that is not this module's.
    fn optimize(&self, subject: &Subject, optimization: Optimization) -> Option<Body>;

    /// Compiles the copies as one module, and returns the cost of each.
    fn compile(&self, subjects: &[Subject], setup: Setup) -> Result<Vec<Cost>, TrialError>;

    /// Likewise for copies that call each other. One that vanishes costs nothing.
    fn build(&self, members: &[Member], setup: Setup) -> Result<Vec<Cost>, TrialError>;
}
