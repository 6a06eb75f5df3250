//! What can be read from one function's body. Every analysis is linear in its size.

pub mod assembly;
pub mod folding;
mod function_features;
mod liveness;
mod summary;

pub use function_features::function_features;
pub use liveness::Liveness;
pub use summary::{Summary, touches_frame};
