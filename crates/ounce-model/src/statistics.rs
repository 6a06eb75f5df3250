//! Statistics of a tensor's values.

use ndarray::{ArrayD, ArrayViewD, Axis};
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct Statistics {
    pub count: usize,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// Of the population.
    pub variance: f64,
}

impl Statistics {
    pub fn of(values: ArrayViewD<'_, f64>) -> Self {
        Self {
            count: values.len(),
            min: values.fold(f64::INFINITY, |least, &value| least.min(value)),
            max: values.fold(f64::NEG_INFINITY, |most, &value| most.max(value)),
            mean: values.mean().unwrap_or(f64::NAN),
            variance: values.var(0.0),
        }
    }

    /// One for each index of `axis`, or `None` if the tensor has no such axis.
    pub fn along(values: &ArrayD<f64>, axis: usize) -> Option<Vec<Self>> {
        (axis < values.ndim()).then(|| values.axis_iter(Axis(axis)).map(Self::of).collect())
    }
}
