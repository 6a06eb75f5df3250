//! A user's build as steps that can be run again somewhere else.

mod compile;
mod database;

use std::path::{Path, PathBuf};

pub use compile::{CompileStep, SourceKind};
use regex::Regex;

use crate::toolchain::Host;
use crate::{Error, Result};

/// What the user named as the project.
pub struct Request {
    pub paths: Vec<PathBuf>,
    /// Compiler flags for loose files.
    pub flags: Vec<String>,
    /// The clang for loose files.
    pub default_clang: Option<Host>,
    /// Narrows the roots of a link that the project does not describe.
    pub keep: Option<Regex>,
}

pub struct Project {
    /// The clang that builds it.
    pub clang: Host,
    pub compiles: Vec<CompileStep>,
    pub keep: Option<Regex>,
}

impl Project {
    pub fn open(request: Request) -> Result<Self> {
        let first = request.paths.first().map_or(Path::new("."), PathBuf::as_path);
        let compiles = if first.is_dir() {
            database::read(&first.join(database::FILE_NAME))?
        } else if first.extension().is_some_and(|extension| extension == "json") {
            database::read(first)?
        } else {
            loose_files(&request)?
        };
        let Some(step) = compiles.iter().find(|step| step.kind != SourceKind::Assembly) else {
            return Err(unusable(first, "it compiles no C, C++ or LLVM IR."));
        };
        Ok(Self { clang: Host::identify(&step.compiler)?, compiles, keep: request.keep })
    }
}

fn unusable(path: &Path, cause: &str) -> Error {
    Error::Project { path: path.to_owned(), cause: cause.to_owned() }
}

fn loose_files(request: &Request) -> Result<Vec<CompileStep>> {
    let directory = std::env::current_dir()?;
    let step = |path: &PathBuf| {
        fs_err::metadata(path)?;
        let clang = request.default_clang.as_ref();
        let clang = clang
            .ok_or_else(|| unusable(path, "no supported clang is on PATH. Install clang-22."))?;
        let source = path.to_string_lossy().into_owned();
        // The user's flags come after ours, so that theirs win.
        let defaults = ["-Oz", "-ffunction-sections", "-fdata-sections"].map(String::from);
        let mut words = vec![clang.path.to_string_lossy().into_owned()];
        words.extend(
            defaults.into_iter().chain(request.flags.iter().cloned()).chain([source.clone()]),
        );
        CompileStep::parse(&words, &directory, Path::new(&source))
            .ok_or_else(|| unusable(path, "it is no C, C++, assembly, .ll or .bc file."))
    };
    request.paths.iter().map(step).collect()
}
