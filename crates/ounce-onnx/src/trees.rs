//! The trees of `TreeEnsembleClassifier` and `TreeEnsembleRegressor`, and the sums of their leaves.

use std::collections::BTreeMap;

use tract_onnx::pb::NodeProto;
use tract_onnx::tract_hir::internal::*;

type Comparison = fn(&f32, &f32) -> bool;

enum Node {
    Branch {
        column: usize,
        holds: Comparison,
        threshold: f32,
        holds_for_nan: bool,
        /// Where to go if the comparison fails, and if it holds.
        children: [usize; 2],
    },
    /// Weights, each with the sum that it adds to.
    Leaf(Vec<(usize, f32)>),
}

pub struct Trees {
    nodes: Vec<Node>,
    pub roots: Vec<usize>,
    /// How many sums they make.
    sums: usize,
    /// How many columns they read.
    pub width: usize,
}

impl Trees {
    /// The attributes of the leaves start with `prefix`.
    pub fn parse(node: &NodeProto, prefix: &str, sums: usize) -> TractResult<Self> {
        let modes: Vec<&str> = node.get_attr_vec("nodes_modes")?;
        let thresholds: &[f32] = node.get_attr_slice("nodes_values")?;
        let weights: &[f32] = node.get_attr_slice(&format!("{prefix}_weights"))?;
        let if_nan: &[i64] =
            node.get_attr_opt_slice("nodes_missing_value_tracks_true")?.unwrap_or_default();
        ensure!(thresholds.len() == modes.len(), "'nodes_values' has another length");
        let list = |prefix: &str, name: &str, length: usize| {
            let all: Vec<usize> = node.get_attr_vec(&format!("{prefix}_{name}"))?;
            ensure!(all.len() == length, "'{prefix}_{name}' has another length");
            Ok(all)
        };
        let [trees, ids, columns, if_false, if_true] =
            ["treeids", "nodeids", "featureids", "falsenodeids", "truenodeids"]
                .map(|name| list("nodes", name, modes.len()));
        let (trees, columns, if_false, if_true) = (trees?, columns?, if_false?, if_true?);
        let places: BTreeMap<_, _> = trees.iter().copied().zip(ids?).zip(0..).collect();
        let place = |tree, id| match places.get(&(tree, id)) {
            Some(&at) => Ok(at),
            None => bail!("tree {tree} has no node {id}"),
        };

        let (mut nodes, mut is_child, mut width) = (Vec::new(), vec![false; modes.len()], 0);
        for (at, mode) in modes.into_iter().enumerate() {
            let holds: Comparison = match mode {
                "BRANCH_LEQ" => f32::le,
                "BRANCH_LT" => f32::lt,
                "BRANCH_GTE" => f32::ge,
                "BRANCH_GT" => f32::gt,
                "BRANCH_EQ" => f32::eq,
                "BRANCH_NEQ" => f32::ne,
                "LEAF" => {
                    nodes.push(Node::Leaf(Vec::new()));
                    continue;
                }
                _ => bail!("its mode {mode} is not supported"),
            };
            let children = [place(trees[at], if_false[at])?, place(trees[at], if_true[at])?];
            children.iter().for_each(|&child| is_child[child] = true);
            let (column, threshold) = (columns[at], thresholds[at]);
            let holds_for_nan = if_nan.get(at) == Some(&1);
            width = width.max(column + 1);
            nodes.push(Node::Branch { column, holds, threshold, holds_for_nan, children });
        }
        let [trees, ids, targets] =
            ["treeids", "nodeids", "ids"].map(|name| list(prefix, name, weights.len()));
        for (((tree, id), target), &weight) in
            trees?.into_iter().zip(ids?).zip(targets?).zip(weights)
        {
            ensure!(target < sums, "a leaf adds to output {target} of {sums}");
            if let Node::Leaf(weights) = &mut nodes[place(tree, id)?] {
                weights.push((target, weight));
            }
        }
        let mut roots: Vec<_> = places.iter().map(|(&(tree, _), &at)| (tree, at)).collect();
        roots.dedup_by_key(|(tree, _)| *tree);
        ensure!(roots.iter().all(|&(_, at)| !is_child[at]), "a tree's first node is not its root");
        Ok(Self { nodes, roots: roots.into_iter().map(|(_, at)| at).collect(), sums, width })
    }

    pub fn sum(&self, row: &[f32]) -> TractResult<Vec<f32>> {
        let mut sums = vec![0.0; self.sums];
        for &root in &self.roots {
            for &(target, weight) in self.leaf(root, row)? {
                sums[target] += weight;
            }
        }
        Ok(sums)
    }

    fn leaf(&self, mut at: usize, row: &[f32]) -> TractResult<&[(usize, f32)]> {
        for _ in 0..self.nodes.len() {
            match &self.nodes[at] {
                Node::Leaf(weights) => return Ok(weights),
                Node::Branch { column, holds, threshold, holds_for_nan, children } => {
                    let value = &row[*column];
                    let holds = holds(value, threshold) || value.is_nan() && *holds_for_nan;
                    at = children[usize::from(holds)];
                }
            }
        }
        bail!("a tree has a cycle")
    }
}
