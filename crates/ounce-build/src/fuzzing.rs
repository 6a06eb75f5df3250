//! The private parsers, for the targets in `tests/fuzz`. None of them runs a program.

use std::path::Path;

use crate::command_line::Invocation;
use crate::project::{StepGraph, corpus, database};

/// Reads shell lines, as Ninja, CMake's Makefiles and recordings supply them, into steps.
pub fn build_lines(text: &str, folder: &Path) {
    let programs = text.lines().filter_map(|line| Invocation::of_shell_line(line, folder));
    if let Ok(graph) = StepGraph::new(programs.flatten().collect()) {
        drop(graph.select(&[]));
    }
}

pub fn compilation_database(path: &Path) {
    drop(database::read(path));
}

pub fn corpus(folder: &Path) {
    drop(corpus::read(folder, "clang".as_ref()));
}
