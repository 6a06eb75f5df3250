//! Turns a function's features into native bytes, through a saved model.

use ounce_formats::Target;
use ounce_formats::features::FunctionFeatures;
use ounce_model::{ModelError, ModelEvaluator};

use super::binding::Binding;
use crate::analysis::{Liveness, function_features};
use crate::ir::{Body, FunctionId, Header, Module};

/// Keeps the sums and products of estimates far from overflow, whatever a model returns.
const MAX_BYTES: f64 = 1e9;

pub(crate) struct Estimate {
    pub bytes: i64,
    pub features: FunctionFeatures,
    pub liveness: Liveness,
}

pub struct SizeEstimator {
    model: Binding,
    output: usize,
    reads_size_cost: bool,
}

impl SizeEstimator {
    pub fn new(evaluator: Box<dyn ModelEvaluator>) -> Result<Self, ModelError> {
        let model = Binding::new(evaluator, &FunctionFeatures::schema(), "function")?;
        let output = model.answer("native_bytes", 1)?.numbers.start;
        Ok(Self { output, reads_size_cost: model.reads("size_cost"), model })
    }

    pub fn estimate(&self, features: &FunctionFeatures) -> Result<i64, ModelError> {
        let counts = features.counts.values();
        let outputs = self.model.evaluate(|position| features.tensor(&counts, position))?;
        Ok(outputs[self.output].clamp(0.0, MAX_BYTES).round() as i64)
    }

    pub(crate) fn estimate_body(
        &self,
        header: &Header,
        body: &Body,
        target: Target,
        size_cost: i64,
    ) -> Result<Estimate, ModelError> {
        let liveness = Liveness::new(body);
        let features = function_features(header, body, &liveness, target, size_cost);
        Ok(Estimate { bytes: self.estimate(&features)?, features, liveness })
    }

    /// LLVM's size cost, which takes a walk of its own, or 0 if the model does not read it.
    pub(crate) fn size_cost(&self, module: &impl Module, function: FunctionId) -> i64 {
        if self.reads_size_cost { module.size_cost(function) } else { 0 }
    }

    /// The symbol, features and bytes of each definition, as the module stands.
    pub fn estimate_module(
        &self,
        module: &impl Module,
    ) -> impl Iterator<Item = Result<(String, FunctionFeatures, i64), ModelError>> {
        let target = Target::of_triple(&module.info().triple);
        module.functions().into_iter().filter_map(move |function| {
            let (header, body) = (module.header(function)?, module.body(function)?);
            let estimate = self.estimate_body(&header, &body, target, module.size_cost(function));
            Some(estimate.map(|estimate| (header.symbol, estimate.features, estimate.bytes)))
        })
    }
}
