//! The shipped models as integer tables.
//!
//! Integers give the same answer on every CPU, and static tables cost nothing to load. The
//! tables come from `models/*.json` through `build.rs`.

mod ensembles;
mod forest;
mod network;
mod tree;

use ensembles::Ensembles;
use forest::Forest;
use network::Network;
use tree::Node;

use crate::{ModelEvaluator, TensorSpec};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

pub const POLICY_ONNX: &[u8] = include_bytes!("../../../../models/policy.onnx");
pub const SIZE_ONNX: &[u8] = include_bytes!("../../../../models/size.onnx");
pub const PASSES_ONNX: &[u8] = include_bytes!("../../../../models/passes.onnx");

pub fn passes() -> impl ModelEvaluator {
    PASSES.evaluator()
}

pub fn policy() -> impl ModelEvaluator {
    POLICY.evaluator()
}

pub fn size() -> impl ModelEvaluator {
    SIZE.evaluator()
}

/// A table with the signature that [`ModelEvaluator`] asks for.
struct Embedded<T: 'static> {
    tables: &'static T,
    inputs: Vec<TensorSpec>,
    outputs: Vec<TensorSpec>,
}

impl<T> Embedded<T> {
    fn new(tables: &'static T, inputs: &[(&str, usize)], outputs: &[&str]) -> Self {
        Self {
            tables,
            inputs: inputs.iter().map(|&(name, length)| TensorSpec::int64(name, length)).collect(),
            outputs: outputs.iter().map(|name| TensorSpec::int64(name, 1)).collect(),
        }
    }
}
