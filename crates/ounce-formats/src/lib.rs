//! The files through which the plugin, the command and training meet. Nothing here links LLVM.

mod centibytes;
pub mod dataset;
pub mod decisions;
pub mod features;
pub mod file;
pub mod function_sizes;
mod identity;
pub mod log;
mod model_ids;
pub mod passes;
mod resolved;
pub mod rustc_arguments;
pub mod settings;
pub mod trace;
mod vocabulary;

pub use centibytes::Centibytes;
pub use file::FileError;
pub use identity::{
    Fingerprint, FunctionKey, OUTLINED_PREFIX, TABLE_PREFIXES, has_operating_system,
    is_rust_symbol, path_components, without_suffixes,
};
pub use model_ids::{MODEL_FORMAT, ModelIds, load_model};
pub use resolved::Resolved;
pub use vocabulary::{Decider, Decision, Guard, GuardSet, Language, Phase, Stage, Target};
