//! Builds a clang project's steps in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use ounce_formats::settings::Settings;
use ounce_formats::trace::Traces;
use rayon::prelude::*;
use regex::Regex;

use super::change::Difference;
use super::mirror::Mirror;
use super::replay::Replay;
use super::synthetic_link::SyntheticLink;
use super::{Builder, Built, Frames, Purpose, Unit, Variant};
use crate::process::attempt_confined;
use crate::project::{CompileStep, Project, SourceKind, Steps};
use crate::scratch::Scratch;
use crate::toolchain::HostKind;
use crate::{Error, Result, plugin_folder};

static MISSING_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"error: (?:'([^']+)' file not found|module (?:file )?'([^']+)' not found|no such file or directory: '([^']+)')")
        .expect("the pattern is valid")
});

enum Link<'a> {
    Replayed(Replay<'a>),
    Synthetic(SyntheticLink<'a>),
}

pub struct Workspace<'a> {
    compiles: &'a [CompileStep],
    keeps_own_reach: bool,
    scratch: Scratch,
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
        let scratch = Scratch::new()?;
        let library = plugin_folder::create(scratch.path(), library, &Settings::default())?;
        let saved = steps.compiles.par_iter().enumerate().with_max_len(1).map(|(index, step)| {
            let is_saved = purpose == Purpose::Search && step.kind == SourceKind::Source;
            is_saved.then(|| save_bitcode(step, index, scratch.path())).transpose()
        });
        let bitcode = saved.collect::<Result<_>>()?;
        let link = if project.has_links() {
            Link::Replayed(Replay::new(steps))
        } else {
            Link::Synthetic(SyntheticLink::new(project)?)
        };
        let Steps { compiles, keeps_own_reach, .. } = steps;
        Ok(Self { compiles, keeps_own_reach: *keeps_own_reach, scratch, library, bitcode, link })
    }

    /// A plugin in `folder` that traces into it.
    fn plugin_in(&self, folder: &Path, settings: &Settings) -> Result<PathBuf> {
        let settings = Settings { trace: Some(folder.to_owned()), ..settings.clone() };
        plugin_folder::create(folder, &self.library, &settings)
    }

    fn compile(&self, index: usize, settings: Option<&Settings>) -> Result<Unit> {
        let step = &self.compiles[index];
        let folder = tempfile::tempdir_in(self.scratch.path())?;
        let object = folder.path().join(format!("{index}.o"));
        let mut command = step.command();
        let is_left_out = self.keeps_own_reach && step.own_flags.is_empty();
        let plugin = settings.filter(|_| step.takes_plugin() && !is_left_out);
        let plugin = plugin.map(|settings| self.plugin_in(folder.path(), settings)).transpose()?;
        command.args(plugin.as_ref().map(|plugin| HostKind::Clang.load_flag(plugin)));
        if step.takes_plugin() && !step.is_cc1() {
            command.arg("-fstack-usage");
        }
        match &self.bitcode[index] {
            Some(bitcode) => command.args(["-x", "ir"]).arg(bitcode),
            None => command.args(step.input()),
        };
        run_compiler(step, command.arg("-o").arg(&object), self.scratch.path())?;
        // File systems limit the links to one file, some to 65,000.
        plugin.map(fs_err::remove_file).transpose()?;
        let stack_usage = std::fs::read_to_string(object.with_extension("su")).unwrap_or_default();
        Ok(Unit {
            object: Some(object),
            traces: Traces::read_folder(folder.path())?,
            frames: Frames::of_stack_usage(&stack_usage),
            is_always_built: false,
            _folder: Some(folder),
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
                !self.compiles[index].takes_plugin() || !change.affects(&unit.traces)
            };
            match earlier.map(|earlier| &earlier.units[index]).filter(is_unaffected) {
                Some(unit) => Ok(Arc::clone(unit)),
                None => self.compile(index, settings.as_ref()).map(Arc::new),
            }
        };
        let indices = (0..self.compiles.len()).into_par_iter().with_max_len(1);
        let units = indices.map(unit).collect::<Result<Vec<_>>>()?;
        let plugin =
            settings.map(|settings| self.plugin_in(folder.path(), &settings)).transpose()?;
        let linked = match &self.link {
            Link::Replayed(links) => links.run(&units, plugin.as_deref(), folder.path())?,
            Link::Synthetic(link) => link.run(&units, plugin.as_deref(), folder.path())?,
        };
        Ok(Built {
            variant: variant.cloned(),
            units,
            link_traces: Traces::read_folder(folder.path())?,
            link_frames: Frames::of_remarks(&linked.remarks),
            images: linked.images,
            lto_linkers: linked.lto_linkers,
        })
    }
}

fn save_bitcode(step: &CompileStep, index: usize, scratch: &Path) -> Result<PathBuf> {
    let path = scratch.join(format!("{index}.bc"));
    let unoptimised =
        ["-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Xclang", "-emit-llvm-uselists"];
    run_compiler(
        step,
        step.command().args(unoptimised).args(step.input()).arg("-o").arg(&path),
        scratch,
    )?;
    Ok(path)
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

fn run_compiler(step: &CompileStep, command: &Command, scratch: &Path) -> Result<()> {
    let output = if step.compiler.saved.is_empty() {
        attempt_confined(command, scratch)?
    } else {
        let root = tempfile::tempdir_in(scratch)?;
        attempt_confined(&among_saved_files(step, command, root.path())?, scratch)?
    };
    match MISSING_FILE.captures(&output.stderr).map(|found| found.extract()) {
        Some((_, [missing])) => {
            Err(Error::MissingInput { file: step.source.clone(), missing: missing.to_owned() })
        }
        None => output.success(command).map(drop),
    }
}
