//! Reads the command lines of compilers, archivers and linkers. It runs nothing.

mod compile;
mod driver;
mod invocation;
mod launchers;
mod link;
pub mod own_flags;
mod response_files;

pub use compile::CompileStep;
pub(crate) use compile::{DEFAULT_FLAGS, precompiled_header};
pub use driver::SourceKind;
pub(crate) use driver::{DriverAction, DriverLine, kind_of};
pub use invocation::{Invocation, Tool};
pub(crate) use invocation::{Role, is_zig, values_of};
pub use link::{LinkStep, Recipe, Word};
pub(crate) use response_files::for_linker;

/// The compiles of one command, and its link or archive.
pub(crate) fn steps_of(
    invocation: &Invocation,
    role: Role,
) -> (Vec<CompileStep>, Option<LinkStep>) {
    match role {
        Role::Linker => (Vec::new(), Some(LinkStep::of_linker(invocation))),
        Role::Archiver => (Vec::new(), LinkStep::of_archiver(invocation)),
        Role::Driver => (CompileStep::all_of(invocation), LinkStep::of_driver(invocation)),
        Role::Assembler => {
            let mut compile = invocation.clone();
            compile.arguments.push("-c".into());
            (CompileStep::all_of(&compile), None)
        }
    }
}
