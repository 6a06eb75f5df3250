//! Decides, in safe Rust, which calls to inline. The host's IR arrives through [`ir::Module`].

mod analysis;
mod binding;
mod configuration;
mod estimator;
mod functions;
mod guards;
mod inline;
pub mod ir;
mod recorder;

pub use configuration::{Configuration, Error};
pub use estimator::SizeEstimator;
pub use inline::{Advice, InlineAdvisor, Outcome, release};
pub use ir::Question;
pub use recorder::trace_emitted;
