//! A policy's answers for all the calls to one callee.

use ounce_formats::Decision;
use rustc_hash::FxHashMap;

use super::Advice;
use crate::ir::FunctionId;

#[derive(Clone, Copy)]
enum Group {
    /// The policy agrees with LLVM, and is asked again where LLVM advises the other way.
    Follows { where_llvm_keeps: Option<Advice>, where_llvm_inlines: Option<Advice> },
    /// Overruling pays only if all the calls follow, whatever LLVM says of the others.
    Overrules(Advice),
}

#[derive(Default)]
pub struct Groups(FxHashMap<FunctionId, Group>);

impl Groups {
    /// For a call on which LLVM advises `default`.
    pub fn answer(&self, callee: FunctionId, default: Decision) -> Option<Advice> {
        match (*self.0.get(&callee)?, default) {
            (Group::Overrules(answer), _) => Some(answer),
            (Group::Follows { where_llvm_keeps, .. }, Decision::Keep) => where_llvm_keeps,
            (Group::Follows { where_llvm_inlines, .. }, Decision::Inline) => where_llvm_inlines,
        }
    }

    /// The answer for all the calls, if it goes against LLVM.
    pub fn overruling(&self, callee: FunctionId) -> Option<Decision> {
        let Group::Overrules(answer) = self.0.get(&callee)? else { return None };
        Some(answer.decision)
    }

    pub fn remember(&mut self, callee: FunctionId, default: Decision, answer: Advice) {
        let latest = |way| if way == default { Some(answer) } else { self.answer(callee, way) };
        let group = if answer.decision == default {
            let [where_llvm_keeps, where_llvm_inlines] =
                [Decision::Keep, Decision::Inline].map(latest);
            Group::Follows { where_llvm_keeps, where_llvm_inlines }
        } else {
            Group::Overrules(answer)
        };
        self.0.insert(callee, group);
    }
}
