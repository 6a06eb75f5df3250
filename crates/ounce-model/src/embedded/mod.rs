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

use crate::{ArrayView1, ModelError, ModelEvaluator, TensorSpec};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

pub const POLICY_ONNX: &[u8] = include_bytes!("../../../../models/policy.onnx");
pub const SIZE_ONNX: &[u8] = include_bytes!("../../../../models/size.onnx");
pub const PASSES_ONNX: &[u8] = include_bytes!("../../../../models/passes.onnx");

pub fn passes() -> impl ModelEvaluator {
    let outputs: Vec<_> = PASSES.outputs.iter().map(|&(name, _)| name).collect();
    Embedded::new(PASSES.inputs, &outputs, |inputs| PASSES.evaluate(inputs))
}

pub fn policy() -> impl ModelEvaluator {
    let outputs = ["inlining_decision", "score", "is_trained", "decides_group", "wants_look_ahead"];
    Embedded::new(POLICY.inputs, &outputs, |inputs| POLICY.evaluate(inputs))
}

pub fn size() -> impl ModelEvaluator {
    Embedded::new(SIZE.inputs, &["native_bytes"], |inputs| SIZE.evaluate(inputs))
}

type Evaluate = fn(&[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError>;

struct Embedded {
    inputs: Vec<TensorSpec>,
    outputs: Vec<TensorSpec>,
    evaluate: Evaluate,
}

impl Embedded {
    fn new(inputs: &[(&str, usize)], outputs: &[&str], evaluate: Evaluate) -> Self {
        let inputs = inputs.iter().map(|&(name, length)| TensorSpec::int64(name, length)).collect();
        let outputs = outputs.iter().map(|name| TensorSpec::int64(name, 1)).collect();
        Self { inputs, outputs, evaluate }
    }
}

impl ModelEvaluator for Embedded {
    fn inputs(&self) -> &[TensorSpec] {
        &self.inputs
    }

    fn outputs(&self) -> &[TensorSpec] {
        &self.outputs
    }

    fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError> {
        (self.evaluate)(inputs)
    }
}
