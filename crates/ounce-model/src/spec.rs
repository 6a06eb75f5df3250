//! The name, type and shape of a tensor, spelled as in LLVM's training logs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ElementType {
    #[serde(rename = "int32_t")]
    Int32,
    #[serde(rename = "int64_t")]
    Int64,
    #[serde(rename = "float")]
    Float,
}

impl ElementType {
    pub fn bytes(self) -> usize {
        match self {
            Self::Int32 | Self::Float => 4,
            Self::Int64 => 8,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TensorSpec {
    pub name: String,
    #[serde(rename = "type")]
    pub element: ElementType,
    #[serde(default)]
    pub port: u32,
    pub shape: Vec<usize>,
}

impl TensorSpec {
    pub fn new(name: &str, element: ElementType, shape: &[usize]) -> Self {
        Self { name: name.to_owned(), element, port: 0, shape: shape.to_vec() }
    }

    /// A vector of int64, the form of every feature.
    pub fn int64(name: &str, length: usize) -> Self {
        Self::new(name, ElementType::Int64, &[length])
    }

    /// Saturates, because a shape can come from a damaged file.
    pub fn element_count(&self) -> usize {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length))
    }
}
