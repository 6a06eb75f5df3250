//! A dense network with one hidden layer, and one output head for each value of an input.

use ndarray::{Array1, ArrayView2};

use crate::{ArrayView1, ModelError};

pub(super) struct Network {
    pub inputs: &'static [(&'static str, usize)],
    /// The input and the element that feed each row of `hidden_weights`.
    pub columns: &'static [(usize, usize)],
    pub hidden_weights: &'static [i32],
    pub hidden_bias: &'static [i64],
    /// The inputs whose sum selects a row of `head_weights`.
    pub selectors: &'static [usize],
    pub head_weights: &'static [i64],
    pub head_bias: &'static [i64],
    pub divisor: i64,
}

impl Network {
    fn hidden(&self, inputs: &[ArrayView1<'_, i64>]) -> Array1<i64> {
        let mut hidden = self.hidden_bias.to_vec();
        let rows = self.hidden_weights.chunks(hidden.len());
        for (&(input, element), row) in self.columns.iter().zip(rows) {
            let value = inputs[input][element];
            // Most functions hold few of the opcode pairs.
            if value != 0 {
                hidden.iter_mut().zip(row).for_each(|(sum, &w)| *sum += value * i64::from(w));
            }
        }
        Array1::from(hidden).mapv_into(|sum| sum.max(0))
    }

    pub fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError> {
        let shape = (self.head_bias.len(), self.hidden_bias.len());
        let heads = ArrayView2::from_shape(shape, self.head_weights)
            .map_err(|error| ModelError::Evaluation(error.to_string()))?;
        let selected: i64 = self.selectors.iter().map(|&input| inputs[input][0]).sum();
        let head = usize::try_from(selected)
            .ok()
            .filter(|&head| head < heads.nrows())
            .ok_or_else(|| ModelError::Evaluation(format!("no output head {selected}")))?;
        let sum = heads.row(head).dot(&self.hidden(inputs)) + self.head_bias[head];
        Ok(vec![(sum.max(0) / self.divisor) as f64])
    }
}
