//! Models as functions from named integer tensors to named numbers.
//!
//! This crate knows neither LLVM nor inlining. Callers bind a model's inputs by name.

pub mod embedded;
mod error;
#[cfg(feature = "onnx")]
mod onnx;
mod spec;

pub use error::ModelError;
pub use ndarray::ArrayView1;
#[cfg(feature = "onnx")]
pub use onnx::OnnxEvaluator;
pub use spec::{ElementType, TensorSpec};

/// The largest model file that is read.
pub const MAX_MODEL_BYTES: u64 = 64 << 20;

/// A saved model, ready to run on any thread.
pub trait ModelEvaluator: Send + Sync {
    /// The tensors that the model reads. Each is a vector of int64.
    fn inputs(&self) -> &[TensorSpec];

    /// The model's outputs that hold a single number.
    fn outputs(&self) -> &[TensorSpec];

    /// Takes one tensor for each of [`Self::inputs`] and returns one number for each of
    /// [`Self::outputs`], both in order.
    fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError>;
}
