//! One module for each subcommand.

pub mod cargo;
pub mod collect;
pub mod compare;
pub mod completions;
pub mod explain;
pub mod fit;
pub mod flags;
pub mod log;
pub mod model;
pub mod plugin;
pub mod record;
pub mod report;
pub mod size;
pub mod tune;
