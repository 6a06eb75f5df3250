//! The pass choices that edit a function's IR. None changes a value or adds a branch.

use inkwell::values::FunctionValue;
use ounce_formats::passes::Rewrite;

use super::LlvmModule;

impl LlvmModule {
    pub(super) fn rewrite(&self, function: FunctionValue<'static>, rewrite: Rewrite) {
        match rewrite {
            Rewrite::EqualBranchWeights => self.weigh_branches_equally(function),
        }
    }

    /// Weights from a profile or from `__builtin_expect` stay.
    fn weigh_branches_equally(&self, function: FunctionValue<'static>) {
        let context = self.module.get_context();
        let (kind, one) = (context.get_kind_id("prof"), context.i32_type().const_int(1, false));
        let weights = context.metadata_node(&[
            context.metadata_string("branch_weights").into(),
            one.into(),
            one.into(),
        ]);
        let terminators =
            function.get_basic_block_iter().filter_map(|block| block.get_terminator());
        for branch in terminators
            .filter(|it| it.is_conditional() == Ok(true) && it.get_metadata(kind).is_none())
        {
            // It fails only for a value that is no node.
            let _ = branch.set_metadata(weights, kind);
        }
    }
}
