//! Decides, in safe Rust, which calls to inline and which optional passes each function gets.
//! The host's IR arrives through [`ir::Module`].

mod analysis;
mod binding;
mod configuration;
mod estimator;
mod functions;
mod guards;
mod inline;
pub mod ir;
pub mod passes;
mod recorder;

pub use configuration::{Configuration, Error};
pub use estimator::SizeEstimator;
pub use inline::{Advice, InlineAdvisor, release};
pub use ir::{Outcome, Question};
pub use recorder::trace_emitted;

/// What the inliner has learnt of a module, which the choice of passes builds on.
pub struct Knowledge<'a, M> {
    functions: &'a functions::Functions<'a, M>,
    guards: &'a guards::Guards,
}
