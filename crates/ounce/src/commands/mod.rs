//! One module for each subcommand.

pub mod cargo;
pub mod collect;
pub mod flags;
pub mod plugin;
