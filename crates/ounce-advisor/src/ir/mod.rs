//! The host's IR as plain data, and the trait through which the advisor asks for it.

mod backend;
mod body;
mod call;
mod header;
#[cfg(test)]
pub(crate) mod memory;

pub use backend::{Backend, Cost};
pub use body::{Asm, Body, Detail, Global, Instruction, Intrinsic, Operand};
pub use call::{Argument, Call, Escape, Question, ResultUse, StackObject};
pub use header::{Header, Linkage, Origin, Protector};
use ounce_formats::features::CostFeatures;
use ounce_formats::passes::Moment;

/// Numbers a function for as long as it lives. Numbers are dense and never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

impl FunctionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
pub struct ModuleInfo {
    pub identifier: String,
    pub source: String,
    pub triple: String,
    /// The compilers that say they made the module.
    pub producers: Vec<String>,
    pub is_position_independent: bool,
}

/// Inlining that is tried on a copy of the caller.
pub struct Rehearsal<'a> {
    pub caller: FunctionId,
    /// Every call to these is inlined.
    pub callees: &'a [FunctionId],
}

impl Rehearsal<'_> {
    /// The cheap passes that do most of LLVM's simplification after inlining.
    pub const PIPELINE: &'static str = "sroa<modify-cfg>,early-cse<memssa>,simplifycfg,\
        instcombine<no-verify-fixpoint>,jump-threading,correlated-propagation,\
        loop(indvars,loop-deletion,loop-unroll-full),sccp,adce,\
        simplifycfg<hoist-common-insts;sink-common-insts>";
    /// A second round inlines the calls that the first has made direct.
    pub const ROUNDS: u32 = 2;
    /// Larger constants are copied without their contents.
    pub const MAX_CONSTANT_BYTES: u64 = 512;
}

/// A module as it stands at the moment of each question.
pub trait Module {
    /// A call instruction. It is valid until the module changes.
    type Site: Copy;

    fn info(&self) -> ModuleInfo;

    /// Definitions and declarations, in the module's order.
    fn functions(&self) -> Vec<FunctionId>;

    /// `None` once the function is deleted.
    fn header(&self, function: FunctionId) -> Option<Header>;

    /// `None` for a declaration.
    fn body(&self, function: FunctionId) -> Option<Body>;

    /// The sum of LLVM's code-size costs over the body.
    fn size_cost(&self, function: FunctionId) -> i64;

    /// Counts up to `limit`.
    fn count_uses(&self, function: FunctionId, limit: usize) -> usize;

    /// The direct calls to `function`.
    fn sites(&self, function: FunctionId) -> Vec<Self::Site>;

    fn caller(&self, site: Self::Site) -> FunctionId;

    fn call(&self, site: Self::Site) -> Call;

    /// `None` if LLVM finds that the callee cannot be inlined at this site.
    fn cost_features(&self, site: Self::Site) -> Option<CostFeatures>;

    /// LLVM's inline cost without a threshold.
    fn cost_estimate(&self, site: Self::Site) -> Option<i64>;

    /// The simplified copy, or `None` if there can be none. A function that only the copy names
    /// has an id that is not this module's.
    fn rehearse(&self, rehearsal: &Rehearsal<'_>) -> Option<Body>;

    /// Trials that start from the module as it is now, at `moment`. `None` if there can be none.
    fn backend(&self, moment: Moment) -> Option<impl Backend>;
}
