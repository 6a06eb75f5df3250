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
    #[error("input '{name}' is not a {kind} feature")]
    UnknownInput { name: String, kind: &'static str },
    #[error("it has no output '{0}' that holds a single number")]
    MissingOutput(&'static str),
    #[error("input '{name}' has type {found}, not int64")]
    WrongType { name: String, found: String },
    #[error("input '{name}' has shape {found}, not {expected}")]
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
