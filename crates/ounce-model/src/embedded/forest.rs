//! Boosted trees whose summed score is compared with a threshold that some inputs select.

use super::tree::{Node, sum_leaves};
use crate::{ArrayView1, ModelError};

pub(super) struct Forest {
    pub inputs: &'static [(&'static str, usize)],
    pub roots: &'static [u32],
    pub nodes: &'static [Node],
    /// Inputs and their strides, which together index `thresholds`.
    pub selectors: &'static [(usize, i64)],
    pub thresholds: &'static [i64],
    /// A threshold of this magnitude is beyond every score.
    pub unreachable: i64,
    /// A score nearer than this to its threshold asks for the look-ahead.
    pub doubt: i64,
}

impl Forest {
    pub fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError> {
        let index: i64 =
            self.selectors.iter().map(|&(input, stride)| inputs[input][0] * stride).sum();
        let threshold = usize::try_from(index)
            .ok()
            .and_then(|index| self.thresholds.get(index))
            .ok_or_else(|| ModelError::Evaluation(format!("no threshold at index {index}")))?;
        let row: Vec<i64> = inputs.iter().map(|input| input[0]).collect();
        let score = sum_leaves(self.nodes, self.roots, &row);
        let is_trained = threshold.abs() < self.unreachable;
        let is_unsure = (score - threshold).abs() < self.doubt;
        let inlines = score > *threshold;
        Ok(vec![inlines.into(), score as f64, is_trained.into(), 1.0, is_unsure.into()])
    }
}
