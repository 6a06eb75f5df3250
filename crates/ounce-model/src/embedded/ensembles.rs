//! Boosted trees with several outputs, each the scaled sum of its own trees.

use super::Embedded;
use super::tree::{Node, sum_leaves};
use crate::{ArrayView1, ModelError, ModelEvaluator, TensorSpec};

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
    pub fn evaluator(&'static self) -> Embedded<Self> {
        let names: Vec<_> = self.outputs.iter().map(|&(name, _)| name).collect();
        Embedded::new(self, self.inputs, &names)
    }
}

impl ModelEvaluator for Embedded<Ensembles> {
    fn inputs(&self) -> &[TensorSpec] {
        &self.inputs
    }

    fn outputs(&self) -> &[TensorSpec] {
        &self.outputs
    }

    fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError> {
        let Ensembles { outputs, nodes, factor: (position, offset), divisor, .. } = self.tables;
        let row: Vec<i64> = inputs.iter().flatten().copied().collect();
        let scaled = |sum: i64| sum.saturating_mul(row[*position] + offset) / divisor;
        Ok(outputs.iter().map(|(_, roots)| scaled(sum_leaves(nodes, roots, &row)) as f64).collect())
    }
}
