//! The host's IR as plain data, and the trait through which the advisor asks for it.

mod attributes;
mod body;
mod call;
mod header;
mod intrinsics;
#[cfg(test)]
pub(crate) mod memory;
mod trial;

pub use attributes::RELEASED;
pub use body::{Asm, Body, Detail, Global, Instruction, Operand};
pub use call::{Argument, Call, Escape, Outcome, Question, ResultUse, StackObject, without_bonus};
pub use header::{Header, Linkage, Origin, Protector};
pub use intrinsics::Intrinsic;
use ounce_formats::features::CostFeatures;
use ounce_formats::passes::PassChoices;
pub use trial::{Cost, Member, Optimization, Role, Setup, Subject, TrialError, Trials};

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
    pub has_profile: bool,
    /// The host cannot apply these.
    pub unavailable_choices: PassChoices,
}

/// A module as it stands at the moment of each question.
pub trait Module: Trials {
    /// A call instruction. It is valid until the module changes.
    type Site: Copy + PartialEq;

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

    /// LLVM's view of each call in `caller` to a function with a body.
    fn questions(&self, caller: FunctionId) -> Vec<Question<Self::Site>>;

    /// What the compiles before an LTO link left for it.
    fn notes(&self) -> Vec<String>;
}
