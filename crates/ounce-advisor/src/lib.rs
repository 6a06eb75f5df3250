//! Decides, in safe Rust, which calls to inline. The host's IR arrives through [`ir::Module`].

mod advisor;
mod analysis;
mod binding;
mod configuration;
mod estimator;
mod functions;
mod group_features;
mod guards;
pub mod ir;
mod look_ahead;
mod policy;
mod recorder;
pub mod release;
mod site_features;

pub use advisor::{Advice, InlineAdvisor, Outcome, Question};
pub use configuration::{Configuration, Error};
pub use estimator::SizeEstimator;
pub use recorder::trace_emitted;
