//! Boosted trees with several outputs, each the sum of its own trees.

use super::Embedded;
use super::tree::{Node, sum_leaves};
use crate::{ArrayView1, ModelError, ModelEvaluator, TensorSpec};

pub(super) struct Ensembles {
    pub inputs: &'static [(&'static str, usize)],
    /// Each output's name, and the roots of its trees.
    pub outputs: &'static [(&'static str, &'static [u32])],
    /// Their splits read the inputs laid end to end.
    pub nodes: &'static [Node],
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
        let Ensembles { outputs, nodes, .. } = self.tables;
        let row: Vec<i64> = inputs.iter().flatten().copied().collect();
        Ok(outputs.iter().map(|(_, roots)| sum_leaves(nodes, roots, &row) as f64).collect())
    }
}
