//! The model of a linked image, in ELF or wasm: its memory, who owns each byte, and what calls or
//! refers to what. It runs no tool, and knows nothing of how the image was built.

pub mod check;
mod code;
mod costs;
pub mod map;
mod model;
mod names;
pub mod owners;
mod read;
pub mod references;
mod regions;
pub mod runtime;
pub mod stack;

pub use code::{Body, Call, Unknown};
pub use model::{Architecture, Image, Location, Name, Section, SectionId, Symbol, SymbolId};
pub use names::lasting_name;
pub use read::{FORMAT, ReadError};
pub use regions::Region;
