//! Models as functions from named integer tensors to named numbers.
//!
//! This crate knows neither LLVM nor inlining. Callers bind a model's inputs by name.

pub mod embedded;
mod error;
pub mod file;
mod notes;
pub mod onnx_library;
mod spec;
mod statistics;

pub use error::ModelError;
pub use ndarray::ArrayView1;
pub use notes::Notes;
pub use spec::{ElementType, TensorSpec};
pub use statistics::Statistics;

/// The largest model file that is read.
pub const MAX_MODEL_BYTES: u64 = 64 << 20;

pub fn read_bounded(path: &std::path::Path) -> Result<Vec<u8>, ModelError> {
    use std::io::Read;
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_MODEL_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_MODEL_BYTES { Err(ModelError::TooLarge) } else { Ok(bytes) }
}

/// A saved model, ready to run on any thread.
pub trait ModelEvaluator: Send + Sync {
    /// The tensors that the model reads. Each is a vector of int64.
    fn inputs(&self) -> &[TensorSpec];

    /// Each is a vector. One that holds text, or has no fixed length, counts as empty.
    fn outputs(&self) -> &[TensorSpec];

    fn notes(&self) -> Notes {
        Notes::default()
    }

    /// Takes one tensor for each of [`Self::inputs`], and returns [`Self::outputs`] laid end to end.
    fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError>;
}
