//! Decision trees over integers, with their nodes in one table.

pub(super) enum Node {
    /// Goes to the next node if the input is at most `threshold`, and else to node `above`.
    Split {
        input: u16,
        threshold: i32,
        above: u32,
    },
    Leaf(i32),
}

pub(super) fn sum_leaves(nodes: &[Node], roots: &[u32], row: &[i64]) -> i64 {
    let leaf = |&root: &u32| {
        let mut at = root as usize;
        loop {
            match nodes[at] {
                Node::Leaf(value) => return i64::from(value),
                Node::Split { input, threshold, above } => {
                    let is_above = row[usize::from(input)] > threshold.into();
                    at = if is_above { above as usize } else { at + 1 };
                }
            }
        }
    };
    roots.iter().map(leaf).sum()
}
