//! Boosted trees with several outputs, each the scaled sum of its own trees.

use super::tree::{Node, sum_leaves};
use crate::{ArrayView1, ModelError};

pub(super) struct Ensembles {
    pub inputs: &'static [(&'static str, usize)],
    /// Each output's name, and the roots of its trees.
    pub outputs: &'static [(&'static str, &'static [u32])],
    /// Their splits read the inputs laid end to end.
    pub nodes: &'static [Node],
    /// The sums are multiplied by the input at this position plus this offset.
    pub factor: (usize, i64),
    pub divisor: i64,
}

impl Ensembles {
    pub fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError> {
        let Self { outputs, nodes, factor: (position, offset), divisor, .. } = self;
        let row: Vec<i64> = inputs.iter().flatten().copied().collect();
        let scaled = |sum: i64| sum.saturating_mul(row[*position] + offset) / divisor;
        Ok(outputs.iter().map(|(_, roots)| scaled(sum_leaves(nodes, roots, &row)) as f64).collect())
    }
}
