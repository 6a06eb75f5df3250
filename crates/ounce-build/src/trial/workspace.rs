//! Builds a clang project's steps in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use ounce_formats::settings::Settings;
use ounce_formats::trace::Traces;
use rayon::prelude::*;
use regex::Regex;

use super::as_found::{AsFound, SourceTree};
use super::change::Difference;
use super::confinement::Confinement;
use super::mirror::Mirror;
use super::replay::Replay;
use super::synthetic_link::SyntheticLink;
use super::{Builder, Built, Purpose, Unit, Variant};
use crate::command_line::{CompileStep, SourceKind};
use crate::plugin_folder::{self, tracing};
use crate::project::{Project, Steps};
use crate::scratch::Scratch;
use crate::toolchain::HostKind;
use crate::{Error, Result};

static MISSING_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"error: (?:'([^']+)' file not found|module (?:file )?'([^']+)' not found|no such file or directory: '([^']+)')")
        .expect("the pattern is valid")
});

enum Link<'a> {
    Replayed(Replay<'a>),
    Synthetic(SyntheticLink<'a>),
}

pub struct Workspace<'a> {
    steps: &'a Steps,
    never_rebuilt: Vec<AsFound>,
    confinement: Arc<Confinement>,
    scratch: Arc<Scratch>,
    /// A copy inside `scratch`, so that hard links to it work.
    library: PathBuf,
    /// For each step, the front end's saved output, if there is any.
    bitcode: Vec<Option<PathBuf>>,
    link: Link<'a>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        project: &'a Project,
        steps: &'a Steps,
        library: &Path,
        purpose: Purpose,
    ) -> Result<Self> {
        let scratch = Arc::new(Scratch::new()?);
        let library = plugin_folder::create(scratch.path(), library, &Settings::default())?;
        let (tree, confinement) = (SourceTree::new(steps), Arc::default());
        let never_rebuilt = tree.never_rebuilt(steps);
        let link = if project.has_links() {
            Link::Replayed(Replay::new(steps, tree, Arc::clone(&confinement)))
        } else {
            Link::Synthetic(SyntheticLink::new(project)?)
        };
        let bitcode = Vec::new();
        let new = Self { steps, never_rebuilt, confinement, scratch, library, bitcode, link };
        let saved = steps.compiles.par_iter().enumerate().with_max_len(1).map(|(index, step)| {
            let is_saved = purpose == Purpose::Search && step.kind == SourceKind::Source;
            is_saved.then(|| new.save_bitcode(step, index)).transpose()
        });
        Ok(Self { bitcode: saved.collect::<Result<_>>()?, ..new })
    }

    fn save_bitcode(&self, step: &CompileStep, index: usize) -> Result<PathBuf> {
        let (path, mut command) = (self.scratch.path().join(format!("{index}.bc")), step.command());
        command.args([
            "-emit-llvm",
            "-Xclang",
            "-disable-llvm-passes",
            "-Xclang",
            "-emit-llvm-uselists",
        ]);
        self.run_compiler(step, command.args(step.input()).arg("-o").arg(&path)).map(|()| path)
    }

    fn run_compiler(&self, step: &CompileStep, command: &Command) -> Result<()> {
        let scratch = self.scratch.path();
        let output = if step.compiler.saved.is_empty() {
            self.confinement.attempt(command, scratch)?
        } else {
            let root = tempfile::tempdir_in(scratch)?;
            self.confinement.attempt(&among_saved_files(step, command, root.path())?, scratch)?
        };
        match MISSING_FILE.captures(&output.stderr).map(|found| found.extract()) {
            Some((_, [missing])) => {
                Err(Error::MissingInput { file: step.source.clone(), missing: missing.to_owned() })
            }
            None => output.success(command).map(drop),
        }
    }

    fn compile(&self, index: usize, settings: Option<&Settings>) -> Result<Unit> {
        let step = &self.steps.compiles[index];
        let folder = tempfile::tempdir_in(self.scratch.path())?;
        let object = folder.path().join(format!("{index}.o"));
        let mut command = step.command();
        let is_left_out = self.steps.follows_own_flags && step.own_flags.is_empty();
        let plugin = settings.filter(|_| step.takes_plugin() && !is_left_out);
        let plugin = plugin.map(|it| tracing(folder.path(), &self.library, it)).transpose()?;
        command.args(plugin.as_ref().map(|plugin| HostKind::Clang.load_flag(plugin)));
        match &self.bitcode[index] {
            Some(bitcode) => command.args(["-x", "ir"]).arg(bitcode),
            None => command.args(step.input()),
        };
        self.run_compiler(step, command.arg("-o").arg(&object))?;
        // File systems limit the links to one file, some to 65,000.
        plugin.map(fs_err::remove_file).transpose()?;
        Ok(Unit {
            object: Some(object),
            traces: Traces::read_folder(folder.path())?,
            is_always_built: false,
            _folder: Some((folder, Arc::clone(&self.scratch))),
        })
    }
}

impl Builder for Workspace<'_> {
    fn build(&self, variant: Option<&Variant>, earlier: Option<&Built>) -> Result<Built> {
        let folder = tempfile::tempdir_in(self.scratch.path())?;
        let decisions = folder.path().join("decisions");
        variant.map(|variant| variant.decisions.save(&decisions)).transpose()?;
        let settings =
            variant.map(|one| Settings { decisions: Some(decisions), ..one.settings.clone() });
        let change =
            Difference::between(earlier.and_then(|earlier| earlier.variant.as_ref()), variant);
        let unit = |index: usize| {
            let is_unaffected = |unit: &&Arc<Unit>| {
                !self.steps.compiles[index].takes_plugin() || !change.affects(&unit.traces)
            };
            match earlier.map(|earlier| &earlier.units[index]).filter(is_unaffected) {
                Some(unit) => Ok(Arc::clone(unit)),
                None => self.compile(index, settings.as_ref()).map(Arc::new),
            }
        };
        let indices = (0..self.steps.compiles.len()).into_par_iter().with_max_len(1);
        let units = indices.map(unit).collect::<Result<Vec<_>>>()?;
        let plugin = settings.map(|it| tracing(folder.path(), &self.library, &it)).transpose()?;
        let mut linked = match &self.link {
            Link::Replayed(links) => links.run(&units, plugin.as_deref(), folder.path())?,
            Link::Synthetic(link) => link.run(&units, plugin.as_deref(), folder.path())?,
        };
        linked.as_found.extend(self.never_rebuilt.clone());
        let link_traces = Traces::read_folder(folder.path())?;
        Ok(Built { variant: variant.cloned(), units, link_traces, ..linked })
    }
}

/// The same compile in a mirror at `root`, where the files that the build deleted exist again.
fn among_saved_files(step: &CompileStep, command: &Command, root: &Path) -> Result<Command> {
    let (tool, source) = (&step.compiler, step.source_path());
    let mut files = tool.saved.clone();
    // A header is looked for beside the source first.
    files.entry(source.clone()).or_insert(source);
    let mirror = Mirror::create(root, files.keys().map(PathBuf::as_path), [&*tool.directory])?;
    for (path, copy) in &files {
        fs_err::copy(copy, mirror.path(path))?;
    }
    let mut mirrored = tool.command_in(&mirror.path(&tool.directory));
    let mut previous = String::new();
    for word in command.get_args().map(|word| word.to_string_lossy()) {
        mirrored.arg(mirror.word(&previous, &word));
        previous = word.into_owned();
    }
    mirrored.arg(format!("-ffile-prefix-map={}=", root.display()));
    Ok(mirrored)
}
