//! Decides, in safe Rust, which calls to inline and which optional passes each function gets.
//! The host's IR arrives through [`ir::Module`].

mod analysis;
mod configuration;
mod functions;
mod guards;
mod inline;
pub mod ir;
mod log_files;
mod models;
pub mod passes;
mod recorder;

pub use configuration::{Configuration, Error};
pub use inline::{Advice, InlineAdvisor, release};
pub use ir::{Outcome, Question};
pub use models::SizeEstimator;
pub use recorder::trace_emitted;
