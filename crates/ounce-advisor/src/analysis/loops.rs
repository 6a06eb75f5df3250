//! The natural loops of a body.

use ounce_formats::features::Opcode;
use ounce_formats::passes::MAX_UNROLLED_STEPS;
use petgraph::Direction::Incoming;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::ir::{Body, Operand};

pub struct Loop {
    pub header: usize,
    /// With the header and the blocks of inner loops.
    pub blocks: Vec<usize>,
}

/// A cycle has an edge that leads backwards, in any order of the blocks.
pub fn may_loop(body: &Body) -> bool {
    body.edges().any(|(from, to)| to <= from)
}

/// Whether some counter goes from one constant to another in a few steps.
pub fn has_short_loop(body: &Body) -> bool {
    let operands = |value, opcode| {
        body.definition(value).filter(|it| it.opcode == opcode).map(|it| body.operands_of(it))
    };
    let first_and_step = |phi| match *operands(phi, Opcode::Phi)? {
        [Operand::Integer(first), next] | [next, Operand::Integer(first)] => {
            match *operands(next, Opcode::Add)? {
                [from, Operand::Integer(step)] if from == phi => Some((first, step)),
                _ => None,
            }
        }
        _ => None,
    };
    let is_short = |block| {
        let condition = body.condition(block)?;
        // A counter of two steps has become a flag.
        if let Some([Operand::Integer(_), Operand::Integer(_)]) = operands(condition, Opcode::Phi) {
            return Some(true);
        }
        let &[tested, Operand::Integer(last)] = operands(condition, Opcode::Compare)? else {
            return None;
        };
        let counter = operands(tested, Opcode::Add).map_or(tested, |sum| sum[0]);
        let (first, step) = first_and_step(counter)?;
        Some(last.abs_diff(first) / step.unsigned_abs().max(1) <= MAX_UNROLLED_STEPS.into())
    };
    (0..body.blocks.len()).any(|block| is_short(block) == Some(true))
}

impl Body {
    pub fn count_loops(&self) -> usize {
        natural_loops(self).len()
    }
}

pub fn natural_loops(body: &Body) -> Vec<Loop> {
    if !may_loop(body) {
        return Vec::new();
    }
    let count = body.blocks.len();
    let edges = (0..count).flat_map(|from| body.successors(from).map(move |to| (from, to)));
    let mut graph = DiGraph::<(), (), usize>::from_edges(edges);
    (graph.node_count()..count).for_each(|_| _ = graph.add_node(()));
    let dominators = dominators::simple_fast(&graph, NodeIndex::new(0));
    let predecessors = |block| graph.neighbors_directed(NodeIndex::new(block), Incoming);
    let (mut loops, mut last_header) = (Vec::new(), vec![usize::MAX; count]);
    for header in 0..count {
        let is_latch = |from: &NodeIndex<usize>| {
            let mut above = dominators.dominators(*from).into_iter().flatten();
            from.index() >= header && above.any(|one| one.index() == header)
        };
        let mut pending: Vec<_> = predecessors(header).filter(is_latch).collect();
        if pending.is_empty() {
            continue;
        }
        let mut blocks = vec![header];
        last_header[header] = header;
        while let Some(block) = pending.pop().map(NodeIndex::index) {
            if std::mem::replace(&mut last_header[block], header) != header {
                blocks.push(block);
                pending.extend(predecessors(block));
            }
        }
        loops.push(Loop { header, blocks });
    }
    loops
}
