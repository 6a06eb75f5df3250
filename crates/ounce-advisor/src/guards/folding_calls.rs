//! Finds calls to functions that may not exist, which a program counts on inlining to remove.
//!
//! Nothing in the IR marks such a function. It shows only as a declaration that the module
//! would not need if some branches folded, where stock's inlining could fold them.

use ounce_formats::is_rust_symbol;

use super::constants::{Constants, Knowledge, sure_blocks};
use crate::functions::Snapshot;
use crate::ir::{FunctionId, Header, Operand};

/// For each function that has such a call, the conditions that may fold it away.
pub fn conditions(
    snapshot: &Snapshot,
    constants: &Constants<'_>,
) -> Vec<(FunctionId, Vec<Operand>)> {
    let mut found = search(snapshot, &constants.under_stock(), may_not_exist);
    // A function without parameters is the usual way to fail a link on purpose, so it is
    // followed further, at a cost in precision that other declarations could not bear.
    let is_link_error = |header: &Header| may_not_exist(header) && header.parameters == 0;
    if snapshot.headers.iter().any(is_link_error) {
        found.extend(search(snapshot, &constants.at_best(), is_link_error));
    }
    found
}

fn search(
    snapshot: &Snapshot,
    knowledge: &Knowledge<'_>,
    is_suspect: impl Fn(&Header) -> bool,
) -> Vec<(FunctionId, Vec<Operand>)> {
    let mut sure_callees = vec![Vec::new(); snapshot.headers.len()];
    let mut candidates = Vec::new();
    for (function, body) in snapshot.definitions() {
        let folds = knowledge.folding_branches(function, body);
        let mut unsure_callees = Vec::new();
        for (block, is_sure) in body.blocks.iter().zip(sure_blocks(body, &folds)) {
            let callees =
                if is_sure { &mut sure_callees[function.index()] } else { &mut unsure_callees };
            callees
                .extend(body.instructions[block.clone()].iter().filter_map(|call| call.callee()));
        }
        if !unsure_callees.is_empty() {
            let folding_blocks = (0..folds.len()).filter(|&block| folds[block]);
            let conditions = folding_blocks.filter_map(|block| body.condition(block)).collect();
            candidates.push((function, conditions, unsure_callees));
        }
    }
    let roots = snapshot.ids().filter(|&id| is_emitted(snapshot.header(id)));
    let needed = snapshot.reach(roots, |id| sure_callees[id.index()].iter().copied());
    let missing =
        snapshot.ids().filter(|&id| !needed[id.index()] && is_suspect(snapshot.header(id)));
    let must_vanish = snapshot.reach(missing, |id| {
        snapshot.callers(id).iter().copied().filter(|caller| !needed[caller.index()])
    });
    candidates.retain(|(_, _, callees)| callees.iter().any(|callee| must_vanish[callee.index()]));
    candidates.into_iter().map(|(function, conditions, _)| (function, conditions)).collect()
}

fn may_not_exist(header: &Header) -> bool {
    !header.is_definition
        && !header.is_library
        && !header.is_standard()
        && !is_rust_symbol(&header.symbol)
}

fn is_emitted(header: &Header) -> bool {
    header.is_address_taken || (header.is_definition && !header.is_discardable())
}
