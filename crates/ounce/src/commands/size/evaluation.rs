//! How well a size model estimates a build's functions.

use ounce_formats::trace::EmittedFunction;
use serde::Serialize;

#[derive(Serialize)]
pub struct Function {
    /// The symbol.
    pub name: String,
    pub source: String,
    pub estimated_bytes: i64,
    pub actual_bytes: i64,
    /// LLVM's size cost, which has no unit, scaled to the build's total.
    pub llvm_bytes: i64,
}

/// Both are shares of the actual bytes.
#[derive(Serialize)]
pub struct Accuracy {
    /// The sum of the absolute errors.
    pub error: f64,
    /// The sum of the signed errors.
    pub bias: f64,
}

#[derive(Serialize)]
pub struct Evaluation {
    pub actual_bytes: i64,
    pub estimator: Accuracy,
    pub llvm_size_cost: Accuracy,
    /// The worst estimated first.
    pub functions: Vec<Function>,
}

impl Evaluation {
    pub fn new(emitted: &[(&str, &EmittedFunction, u64)]) -> Self {
        let total: i64 = emitted.iter().map(|&(.., bytes)| bytes as i64).sum();
        let total_cost: i64 = emitted.iter().map(|(_, function, _)| function.size_cost).sum();
        let bytes_per_cost = total as f64 / total_cost.max(1) as f64;
        let function = |&(source, traced, bytes): &(&str, &EmittedFunction, u64)| Function {
            name: traced.symbol.clone(),
            source: source.to_owned(),
            estimated_bytes: traced.estimated_bytes,
            actual_bytes: bytes as i64,
            llvm_bytes: (traced.size_cost as f64 * bytes_per_cost).round() as i64,
        };
        let mut functions: Vec<_> = emitted.iter().map(function).collect();
        functions.sort_by_key(|one| -(one.estimated_bytes - one.actual_bytes).abs());
        let accuracy = |estimate: fn(&Function) -> i64| {
            let errors = || {
                functions.iter().map(|one| (estimate(one) - one.actual_bytes) as f64 / total as f64)
            };
            Accuracy { error: errors().map(f64::abs).sum(), bias: errors().sum() }
        };
        let (estimator, llvm_size_cost) =
            (accuracy(|one| one.estimated_bytes), accuracy(|one| one.llvm_bytes));
        Self { actual_bytes: total, estimator, llvm_size_cost, functions }
    }
}
