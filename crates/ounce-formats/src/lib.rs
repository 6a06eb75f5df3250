//! The files through which the plugin, the command and training meet. Nothing here knows LLVM.

pub mod dataset;
pub mod decisions;
pub mod features;
pub mod file;
mod identity;
pub mod log;
pub mod settings;
pub mod trace;
mod vocabulary;

pub use file::FileError;
pub use identity::{Fingerprint, FunctionKey, is_rust_symbol, path_components};
pub use vocabulary::{Decider, Decision, Guard, Language, Phase, Stage, Target};
