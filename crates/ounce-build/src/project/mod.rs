//! A user's build as steps that can be run again somewhere else.

mod amendment;
mod compilers;
pub(crate) mod corpus;
pub(crate) mod database;
mod makefiles;
mod ninja;
mod origins;
mod package;
mod probes;
mod recorded;
mod steps;

use std::path::{Path, PathBuf};

pub use amendment::Amendment;
use ounce_formats::settings::Settings;
pub(crate) use package::rustc_link;
pub use package::{FlagVariable, Package};
pub use recorded::Recording;
use regex::Regex;
pub(crate) use steps::StepGraph;
pub use steps::Steps;

use crate::command_line::{CompileStep, DEFAULT_FLAGS, Invocation, LinkStep, own_flags};
use crate::error::{no_such_binary, unusable};
use crate::files::resolved;
use crate::toolchain::HostProgram;
use crate::{DEFAULT_LLVM, Result};

/// What the user named as the project.
#[derive(Default)]
pub struct Request {
    pub paths: Vec<PathBuf>,
    /// Compiler flags for loose files, or arguments for `cargo build`.
    pub flags: Vec<String>,
    /// The LLVM majors whose clang may compile loose files and corpora, best first.
    pub majors: Vec<u32>,
    /// Narrows the roots of a link that the project does not describe.
    pub keep: Option<Regex>,
    /// Picks among the links that it does describe.
    pub binaries: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Build {
    Clang(Steps),
    Cargo(Package),
}

#[derive(Clone, Debug)]
pub struct Project {
    /// The clang or rustc that builds it.
    pub host: HostProgram,
    pub build: Build,
    pub keep: Option<Regex>,
    /// Whether some of its binaries may have been left out.
    pub is_narrowed: bool,
    /// Whether it has options that the user's build lacks.
    pub is_amended: bool,
}

/// The files that mark a folder as a project, with the most telling first.
const MARKERS: [&str; 6] = [
    recorded::FILE_NAME,
    ninja::FILE_NAME,
    makefiles::FILE_NAME,
    corpus::FILE_NAME,
    package::FILE_NAME,
    database::FILE_NAME,
];

impl Project {
    pub fn open(request: &Request) -> Result<Self> {
        let named = request.paths.first().map_or(Path::new("."), PathBuf::as_path);
        let (host, mut build) = read(named, request)?;
        let host = host.ok_or_else(|| unusable(named, "it compiles no C, C++ or LLVM IR."))?;
        if let Build::Clang(steps) = &mut build {
            for step in &mut steps.compiles {
                step.drop_precompiled_header(&steps.headers, |header| !header.exists());
            }
        }
        let is_narrowed = !request.binaries.is_empty();
        let project =
            Self { host, build, keep: request.keep.clone(), is_narrowed, is_amended: false };
        match (project.has_links(), &request.keep, request.binaries.first()) {
            (true, Some(_), _) => {
                Err(unusable(named, "its own links decide what is kept. Drop --keep."))
            }
            (false, _, Some(name)) => Err(unusable(named, &no_such_binary(name, &[]))),
            _ => Ok(project),
        }
    }

    /// Without links of its own, its objects are linked into one static image.
    pub fn has_links(&self) -> bool {
        !matches!(&self.build, Build::Clang(steps) if steps.links.is_empty())
    }

    pub fn compiles(&self) -> &[CompileStep] {
        match &self.build {
            Build::Clang(steps) => &steps.compiles,
            Build::Cargo(_) => &[],
        }
    }

    pub fn links(&self) -> impl Iterator<Item = &LinkStep> {
        let rounds = match &self.build {
            Build::Clang(steps) => &steps.links[..],
            Build::Cargo(_) => &[],
        };
        rounds.iter().flatten()
    }

    /// Whether the user's build loads the plugin anywhere.
    pub fn has_own_flags(&self) -> bool {
        self.compiles().iter().any(|step| !step.own_flags.is_empty())
            || self.links().any(|step| !step.own_flags.is_empty())
    }

    /// The settings that ounce's flags stand for in the build itself, the most used first. `None`
    /// stands for flags whose plugin is gone.
    pub fn own_settings(&self) -> Result<Vec<Option<Settings>>> {
        let compiles =
            self.compiles().iter().map(|step| (&step.own_flags, &step.compiler.directory));
        let links = self.links().map(|step| (&step.own_flags, &step.tool.directory));
        let mut uses: Vec<(Option<Settings>, usize)> = Vec::new();
        for (flags, directory) in compiles.chain(links).filter(|(flags, _)| !flags.is_empty()) {
            let settings = own_flags::settings(flags, directory)?;
            match uses.iter_mut().find(|(known, _)| *known == settings) {
                Some((_, count)) => *count += 1,
                None => uses.push((settings, 1)),
            }
        }
        uses.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Ok(uses.into_iter().map(|(settings, _)| settings).collect())
    }
}

fn read(named: &Path, request: &Request) -> Result<(Option<HostProgram>, Build)> {
    let path = fs_err::canonicalize(named)?;
    let without_links = |mut compiles: Vec<CompileStep>| {
        let clang = compilers::find_clang(compiles.iter_mut())?;
        Ok((clang, Build::Clang(Steps { compiles, ..Steps::default() })))
    };
    let (folder, marker) = if path.is_dir() {
        let marker = MARKERS.into_iter().find(|marker| path.join(marker).exists());
        (path.clone(), marker.ok_or_else(|| unusable(named, remedy_for_folder(&path)))?)
    } else if let Some(marker) = MARKERS.into_iter().find(|marker| path.ends_with(marker)) {
        (path.ancestors().nth(marker.split('/').count()).unwrap_or(&path).to_owned(), marker)
    } else if path.extension().is_some_and(|extension| extension == "ninja") {
        (path.with_file_name(""), ninja::FILE_NAME)
    } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        (path.clone(), database::FILE_NAME)
    } else {
        return without_links(loose_files(request)?);
    };
    if request.paths.len() > 1 {
        return Err(unusable(named, "only loose files can be given together. Name one project."));
    }
    if !request.flags.is_empty() && marker != package::FILE_NAME {
        return Err(unusable(named, "it has compiler flags of its own. Drop those after `--`."));
    }
    let mut graph = match marker {
        recorded::FILE_NAME => {
            let mut graph = StepGraph::new(Recording::load(&folder)?.invocations)?;
            graph.drop_probes();
            graph
        }
        ninja::FILE_NAME => StepGraph::new(ninja::read(&folder, &path)?)?,
        makefiles::FILE_NAME => StepGraph::new(makefiles::read(&folder)?)?,
        corpus::FILE_NAME => {
            return without_links(corpus::read(&folder, &default_clang(named, request)?)?);
        }
        package::FILE_NAME => {
            let (rustc, package) = Package::open(&folder, &request.flags, &request.binaries)?;
            return Ok((Some(rustc), Build::Cargo(package)));
        }
        _ if path.is_dir() => return without_links(database::read(&named.join(marker))?),
        _ => return without_links(database::read(named)?),
    };
    let clang = graph.keep_clang_binaries()?;
    let steps = graph.select(&request.binaries).map_err(|cause| unusable(named, &cause))?;
    Ok((clang, Build::Clang(steps)))
}

fn remedy_for_folder(folder: &Path) -> &'static str {
    let has = |names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    if has(&["CMakeLists.txt", "meson.build"]) {
        "it holds sources. Name the build folder that cmake or meson made from them."
    } else if has(&["Makefile", "makefile", "GNUmakefile"]) {
        "a Makefile's steps are known only once it runs. Clean the build, run \
         `ounce record -o DIR -- make`, and name DIR."
    } else {
        "it holds no build.ninja, CMake build, compile_commands.json, Cargo.toml, corpus or \
         recorded build. Name one of those, or source files."
    }
}

fn default_clang(path: &Path, request: &Request) -> Result<PathBuf> {
    let clang = HostProgram::default_clang(&request.majors)?;
    let cause = format!("no supported clang is on PATH. Install clang-{DEFAULT_LLVM}.");
    Ok(clang.ok_or_else(|| unusable(path, &cause))?.path)
}

fn loose_files(request: &Request) -> Result<Vec<CompileStep>> {
    let (directory, program) =
        (std::env::current_dir()?, default_clang(&request.paths[0], request)?);
    let step = |path: &PathBuf| {
        fs_err::metadata(path)?;
        let source = path.to_string_lossy().into_owned();
        // The user's flags come after ours, so that theirs win.
        let defaults = ["-c"].iter().chain(&DEFAULT_FLAGS).map(ToString::to_string);
        let mut invocation = Invocation {
            directory: directory.clone(),
            program: program.clone(),
            arguments: defaults.chain(request.flags.clone()).chain([source.clone()]).collect(),
            ..Invocation::default()
        };
        invocation.expand_response_files()?;
        let step = CompileStep::all_of(&invocation).into_iter().rfind(|step| step.source == source);
        step.ok_or_else(|| {
            unusable(
                path,
                "it is no C, C++, assembly, .ll or .bc file. Name those, or a build folder.",
            )
        })
    };
    let mut seen = rustc_hash::FxHashSet::default();
    request.paths.iter().filter(|path| seen.insert(resolved(path))).map(step).collect()
}
