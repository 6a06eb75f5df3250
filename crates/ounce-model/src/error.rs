//! Why a model cannot be loaded or run. Callers add the file's name.

use crate::MAX_MODEL_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it is larger than the limit of {limit} MiB", limit = MAX_MODEL_BYTES >> 20)]
    TooLarge,
    #[error("it is not a whole ONNX model ({0})")]
    NotOnnx(String),
    #[error("tract cannot run it ({0})")]
    Unsupported(String),
    #[error("its operator {0} is not supported. Export a model without it")]
    UnknownOperator(String),
    #[error("its weights in '{}' cannot be used ({cause})", path.display())]
    Weights { path: std::path::PathBuf, cause: String },
    #[error(
        "input '{name}' is not a {kind} feature. Name each input as a feature, or list the columns \
         of a single input in the model's metadata, under 'feature_names'"
    )]
    UnknownInput { name: String, kind: &'static str },
    #[error(
        "'{name}' in 'feature_names' is not a {kind} feature. `ounce model features` lists them"
    )]
    UnknownColumn { name: String, kind: &'static str },
    #[error(
        "it has no output '{0}' that holds a single number. Give classes numbers as labels, and \
         list the columns of the first output in the model's metadata, under 'target_names'"
    )]
    MissingOutput(&'static str),
    #[error("input '{name}' has type {found}, not float, double, int32 or int64")]
    WrongType { name: String, found: String },
    #[error("tensor '{name}' has shape {found}, not {expected}")]
    WrongShape { name: String, expected: String, found: String },
    #[error("its evaluation failed ({0})")]
    Evaluation(String),
    /// Another of these errors, as the library that runs external models worded it.
    #[error("{0}")]
    FromLibrary(String),
    #[error(
        "the library that runs external models did not load ({0}). Keep it beside the plugin: \
         `ounce plugin` puts it there"
    )]
    NoLibrary(String),
}

impl ModelError {
    /// Protobuf reads a file that is cut off between two fields without complaint.
    pub fn cut_off() -> Self {
        Self::NotOnnx("its graph or its opset is missing".into())
    }
}
