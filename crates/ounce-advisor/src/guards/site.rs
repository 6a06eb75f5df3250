//! One call, with what is known of both its ends.

use crate::functions::{Function, Functions};
use crate::ir::{Call, Module, Question};

pub struct Site<'a, M: Module> {
    pub functions: &'a Functions<'a, M>,
    pub question: &'a Question<M::Site>,
    pub call: Call,
    pub caller: &'a Function,
    pub callee: &'a Function,
    /// Whether the callee vanishes with this call, so that its body moves and is not copied.
    pub is_last_use: bool,
}

impl<'a, M: Module> Site<'a, M> {
    pub fn new(functions: &'a Functions<'a, M>, question: &'a Question<M::Site>) -> Self {
        let (caller, callee) = (functions.get(question.caller), functions.get(question.callee));
        let is_last_use =
            callee.header.is_discardable() && functions.module.count_uses(question.callee, 2) == 1;
        let call = functions.module.call(question.site);
        Self { functions, question, call, caller, callee, is_last_use }
    }

    pub fn has_constant_argument(&self) -> bool {
        self.call.arguments.iter().any(|argument| argument.is_constant())
    }
}
