//! Measures changes to a build's decisions, many to a build.
//!
//! `engine` runs the search. `tune` and `collect` are its goals: they differ only in the moves
//! that they propose and in what they keep.

mod attribution;
pub mod check;
pub mod collect;
mod engine;
mod history;
mod moves;
mod outcome;
mod survey;
#[cfg(test)]
mod tests;
pub mod tune;

pub use engine::{Ending, Limit, Progress, State};
use survey::{Calls, FunctionPlace, PossibleFlip, Sizes, Survey};
