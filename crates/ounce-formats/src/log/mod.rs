//! LLVM's training log: a JSON header, then for each context its observations as raw tensors.

mod read;
pub mod text;
mod write;

pub use read::{FORMAT, LogError, Observation, Reader, Values};
pub use write::{Logger, TensorMismatch};

use ounce_model::{ElementType, TensorSpec};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub features: Vec<TensorSpec>,
    /// The reward that follows each observation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<TensorSpec>,
}

impl Header {
    /// The features, and then the score.
    pub fn tensors(&self) -> impl Iterator<Item = &TensorSpec> {
        self.features.iter().chain(&self.score)
    }
}

/// The values of one tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tensor<'a> {
    Int32(&'a [i32]),
    Int64(&'a [i64]),
    Float(&'a [f32]),
}

impl Tensor<'_> {
    fn fits(self, spec: &TensorSpec) -> bool {
        let found = match self {
            Self::Int32(values) => (ElementType::Int32, values.len()),
            Self::Int64(values) => (ElementType::Int64, values.len()),
            Self::Float(values) => (ElementType::Float, values.len()),
        };
        found == (spec.element, spec.element_count())
    }
}
