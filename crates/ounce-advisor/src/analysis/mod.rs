//! What can be read from one function's body. Every analysis is linear in its size.

pub mod assembly;
pub mod folding;
mod function_features;
mod hazards;
mod liveness;
pub mod loops;
pub mod masks;
pub mod needs;
mod shape;
mod summary;

pub use function_features::function_features;
pub use hazards::Hazards;
pub use liveness::Liveness;
pub use shape::shape_features;
pub use summary::Summary;
