//! The host's code generator, for trials on copies of a module's functions.

use ounce_formats::passes::PassChoices;
use rustc_hash::{FxHashMap, FxHashSet};

/// What one function came to.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// With its tables, its unwind entry and its share of outlined code.
    /// See [`ounce_formats::passes::SAVING_SCALE`].
    pub bytes: i64,
    pub frame_bytes: u64,
    /// Hashes of the names of the symbols that it refers to.
    pub symbols: FxHashSet<u64>,
    /// Those that the trial's object does not define.
    pub undefined: FxHashSet<u64>,
}

pub trait Backend {
    /// Whether the code of one function depends on the others, as it does under the outliner.
    fn shares_code(&self) -> bool;

    /// Generates code for copies of the functions with these symbols, each with its choices.
    /// `None` if that fails.
    fn compile(&self, copies: &[(&str, PassChoices)]) -> Option<FxHashMap<String, Cost>>;
}
