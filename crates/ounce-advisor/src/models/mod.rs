//! The three models, each bound to the features that it names.

mod binding;
mod estimator;
mod passes;
mod policy;

pub(crate) use estimator::Estimate;
pub use estimator::SizeEstimator;
pub use passes::{ExpectedSaving, PassModel};
pub use policy::{ModelPolicy, Policy, Verdict};
