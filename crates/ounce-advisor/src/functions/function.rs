//! What is known of one function.

use std::rc::Rc;

use crate::analysis::Summary;
use crate::ir::{FunctionId, Header, Origin};

#[derive(Clone, Default)]
pub struct Function {
    pub header: Header,
    /// Present if decisions, a trace or a stamp need it.
    pub origin: Option<Origin>,
    pub lineage: Lineage,
    /// As of the last time that the inliner entered or left the function.
    pub summary: Rc<Summary>,
    /// Callees that were inlined since then.
    pub absorbed: Absorbed,
    pub is_recursive: bool,
    pub height: i64,
    pub initial_instructions: i64,
    pub initial_uses: i64,
    /// As of the summary, since LLVM's own advisor does not count them again either.
    pub summarised_uses: i64,
    pub inlined_sites: i64,
}

impl Function {
    pub fn instructions(&self) -> i64 {
        self.summary.counts.instructions + self.absorbed.instructions
    }
}

/// Argument promotion replaces a function by another, and a coroutine is split into parts.
#[derive(Clone, Copy, Default)]
pub struct Lineage {
    /// The number that the function had before any pass replaced it.
    pub first_id: FunctionId,
    /// The function of the snapshot that its code comes from.
    pub source: Option<FunctionId>,
}

#[derive(Clone, Copy, Default)]
pub struct Absorbed {
    pub calls: i64,
    pub instructions: i64,
    pub bytes: i64,
    pub blocks: i64,
    pub defined_calls: i64,
}

impl Absorbed {
    pub(super) fn add(&mut self, callee: &Summary) {
        self.calls += 1;
        self.instructions += callee.counts.instructions;
        self.bytes += callee.bytes;
        self.blocks += callee.counts.blocks - 1;
        self.defined_calls += callee.defined_calls - 1;
    }
}
