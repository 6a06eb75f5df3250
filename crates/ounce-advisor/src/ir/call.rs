//! One call instruction and its surroundings.

use ounce_formats::Decision;

use super::FunctionId;

/// A direct call from a `minsize` caller, with LLVM's view of it.
pub struct Question<Site> {
    pub site: Site,
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub default: Decision,
    /// False where an attribute or the callee's code leaves LLVM no choice.
    pub is_optional: bool,
    pub cost: i64,
    pub threshold: i64,
}

impl<Site> Question<Site> {
    /// Whether LLVM inlines only for its bonus on the last call to a local function.
    pub fn needs_last_call_bonus(&self) -> bool {
        self.cost < self.threshold && without_bonus(self.cost) >= self.threshold
    }
}

/// The bonus for the last call to a local is no part of the body's cost.
pub fn without_bonus(cost: i64) -> i64 {
    if cost < -10_000 { cost + 15_000 } else { cost }
}

/// What came of a piece of advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Outcome {
    NotInlined,
    Inlined,
    InlinedAndCalleeDeleted,
}

/// How far the address of a stack object travels. The order is from near to far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escape {
    /// Only to this call's callee, so inlining may turn the object into registers.
    ToCallee,
    ToDefinedFunctions,
    Anywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackObject {
    pub bytes: u64,
    pub escape: Escape,
    /// The caller's own loads and stores.
    pub accesses: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Integer(i64),
    Function,
    Global {
        is_constant: bool,
    },
    OtherConstant,
    Stack(StackObject),
    /// The caller's parameter in the same position.
    Forwarded,
    Value,
}

impl Argument {
    pub fn is_constant(self) -> bool {
        !matches!(self, Self::Stack(_) | Self::Forwarded | Self::Value)
    }

    /// Whether loads through it may turn into constants.
    pub fn has_known_contents(self) -> bool {
        matches!(self, Self::Stack(_) | Self::Global { is_constant: true })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultUse {
    Void,
    Unused,
    /// By a branch or a comparison.
    Tested,
    Other,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub caller: FunctionId,
    pub arguments: Vec<Argument>,
    pub result: ResultUse,
    /// The size of the structures that it copies to the stack.
    pub by_value_bytes: u64,
    pub is_invoke: bool,
    pub is_tail: bool,
    pub is_dead_end: bool,
}

impl Call {
    pub fn count_arguments(&self, holds: impl Fn(Argument) -> bool) -> i64 {
        self.arguments.iter().filter(|&&argument| holds(argument)).count() as i64
    }

    /// Each with its position among the arguments.
    pub fn stack_objects(&self) -> impl Iterator<Item = (usize, StackObject)> {
        self.arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
            Argument::Stack(object) => Some((index, *object)),
            _ => None,
        })
    }
}
