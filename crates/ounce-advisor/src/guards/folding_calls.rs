//! Finds calls to functions that may not exist, which a program counts on inlining to remove.
//!
//! Nothing in the IR marks such a function. It shows only as a declaration that the module
//! would not need if some branches folded, where inlining could fold them.

use ounce_formats::features::Opcode;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use super::Snapshot;
use crate::analysis::folding::{Folding, Parameters, parameter_bit};
use crate::ir::{Body, FunctionId, Header, Operand};

/// For each function that has such a call, the conditions that may fold it away.
pub fn conditions(
    snapshot: &Snapshot,
    foldings: &[Option<Folding>],
) -> Vec<(FunctionId, Vec<Operand>)> {
    let known = known_parameters(snapshot, foldings);
    let mut sure_callees = vec![Vec::new(); snapshot.headers.len()];
    let mut candidates = Vec::new();
    for (function, body) in snapshot.definitions() {
        let Some(folding) = &foldings[function.index()] else { continue };
        let may_fold = |block| {
            body.condition(block).and_then(|condition| folding.of(condition)).is_some_and(|needs| {
                let parameters = needs.parameters();
                (needs.inlining || parameters != 0) && parameters & !known[function.index()] == 0
            })
        };
        let folds: Vec<bool> = (0..body.blocks.len()).map(may_fold).collect();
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
    let needed = snapshot.reach(roots, |id| sure_callees[id.index()].clone());
    let missing =
        snapshot.ids().filter(|&id| !needed[id.index()] && may_not_exist(snapshot.header(id)));
    let callers = snapshot.callers();
    let must_vanish = snapshot.reach(missing, |id| {
        callers[id.index()].iter().copied().filter(|caller| !needed[caller.index()])
    });
    candidates.retain(|(_, _, callees)| callees.iter().any(|callee| must_vanish[callee.index()]));
    candidates.into_iter().map(|(function, conditions, _)| (function, conditions)).collect()
}

fn is_emitted(header: &Header) -> bool {
    header.is_address_taken || (header.is_definition && !header.is_discardable())
}

fn may_not_exist(header: &Header) -> bool {
    !header.is_definition && !header.is_library && !header.is_standard()
}

/// For each function, the parameters that some chain of calls makes constant. A body that is
/// emitted anyway has none, since it needs whatever it calls.
fn known_parameters(snapshot: &Snapshot, foldings: &[Option<Folding>]) -> Vec<Parameters> {
    let mut known = vec![0; snapshot.headers.len()];
    let mut pending: Vec<FunctionId> = snapshot.components().concat();
    let mut is_pending = vec![true; known.len()];
    while let Some(caller) = pending.pop() {
        is_pending[caller.index()] = false;
        let (Some(body), Some(folding)) = (snapshot.body(caller), &foldings[caller.index()]) else {
            continue;
        };
        for (call, callee) in body.calls() {
            let header = snapshot.header(callee);
            if !header.is_definition || header.is_noinline || !header.is_discardable() {
                continue;
            }
            let before = known[callee.index()];
            for (index, argument) in body.values_of(call).enumerate() {
                let needs = folding.of(argument);
                if needs.is_some_and(|needs| needs.parameters() & !known[caller.index()] == 0) {
                    known[callee.index()] |= parameter_bit(index);
                }
            }
            if known[callee.index()] != before && !is_pending[callee.index()] {
                is_pending[callee.index()] = true;
                pending.push(callee);
            }
        }
    }
    known
}

/// The blocks that remain however the branches in `folds` go.
fn sure_blocks(body: &Body, folds: &[bool]) -> Vec<bool> {
    let count = body.blocks.len();
    if !folds.contains(&true) {
        return vec![true; count];
    }
    // Failed checks lead to dead ends. Counting them would make all later code unsure.
    let onward = |block| {
        body.successors(block).filter(|&to| {
            let first = body.instructions[body.blocks[to].start].opcode;
            body.terminator(to).opcode != Opcode::Unreachable && first != Opcode::LandingPad
        })
    };
    let mut reversed = DiGraph::<(), ()>::with_capacity(count + 1, count);
    (0..=count).for_each(|_| _ = reversed.add_node(()));
    for block in 0..count {
        let exit = onward(block).next().is_none().then_some(count);
        reversed.extend_with_edges(onward(block).chain(exit).map(|to| (to as u32, block as u32)));
    }
    let post_dominators = dominators::simple_fast(&reversed, NodeIndex::new(count));
    let (mut sure, mut pending) = (vec![false; count], vec![0]);
    while let Some(block) = pending.pop() {
        if block == count || std::mem::replace(&mut sure[block], true) {
            continue;
        }
        if folds[block] {
            let join = post_dominators.immediate_dominator(NodeIndex::new(block));
            pending.extend(join.map(NodeIndex::index));
        } else {
            pending.extend(body.successors(block));
        }
    }
    sure
}
