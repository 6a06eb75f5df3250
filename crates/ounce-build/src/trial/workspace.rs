//! Builds a clang project's steps in a scratch folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ounce_formats::Stage;
use ounce_formats::decisions::Decisions;
use ounce_formats::settings::Settings;
use ounce_formats::trace::Traces;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tempfile::TempDir;

use super::synthetic_link::SyntheticLink;
use super::{Builder, Built, Unit, Variant};
use crate::process::run;
use crate::project::{Project, SourceKind};
use crate::{Result, plugin_folder};

pub struct Workspace<'a> {
    project: &'a Project,
    scratch: TempDir,
    /// A copy inside `scratch`, so that hard links to it work.
    library: PathBuf,
    /// For each step, the front end's saved output, if there is any.
    bitcode: Vec<Option<PathBuf>>,
    link: SyntheticLink<'a>,
}

impl<'a> Workspace<'a> {
    pub fn new(project: &'a Project, library: &Path) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("ounce-").tempdir()?;
        let library = plugin_folder::create(scratch.path(), library, &Settings::default())?;
        let bitcode = vec![None; project.compiles.len()];
        Ok(Self { project, scratch, library, bitcode, link: SyntheticLink::new(project)? })
    }

    /// Runs each file's front end once, which pays when many builds follow.
    pub fn save_bitcode(&mut self) -> Result<()> {
        let steps = self.project.compiles.par_iter().enumerate();
        let saved = steps.map(|(index, step)| {
            if step.kind != SourceKind::Source {
                return Ok(None);
            }
            let path = self.scratch.path().join(format!("{index}.bc"));
            let unoptimised =
                ["-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Xclang", "-emit-llvm-uselists"];
            run(step.command().args(unoptimised).arg(&step.source).arg("-o").arg(&path))?;
            Ok(Some(path))
        });
        self.bitcode = saved.collect::<Result<_>>()?;
        Ok(())
    }

    /// A plugin in `folder` that traces into it.
    fn plugin_in(&self, folder: &Path, settings: &Settings) -> Result<PathBuf> {
        let settings = Settings { trace: Some(folder.to_owned()), ..settings.clone() };
        plugin_folder::create(folder, &self.library, &settings)
    }

    fn compile(&self, index: usize, settings: Option<&Settings>) -> Result<Unit> {
        let step = &self.project.compiles[index];
        let folder = tempfile::tempdir_in(&self.scratch)?;
        let object = folder.path().join(format!("{index}.o"));
        let mut command = step.command();
        if let Some(settings) = settings.filter(|_| step.kind != SourceKind::Assembly) {
            command.arg(self.project.clang.load_flag(&self.plugin_in(folder.path(), settings)?));
        }
        match &self.bitcode[index] {
            Some(bitcode) => command.args(["-x", "ir"]).arg(bitcode),
            None => command.arg(&step.source),
        };
        run(command.arg("-o").arg(&object))?;
        Ok(Unit { object, traces: Traces::read_folder(folder.path())?, _folder: folder })
    }
}

impl Builder for Workspace<'_> {
    fn build(&self, variant: Option<&Variant>, earlier: Option<&Built>) -> Result<Built> {
        let folder = tempfile::tempdir_in(&self.scratch)?;
        let decisions = folder.path().join("decisions");
        variant.map(|variant| variant.decisions.save(&decisions)).transpose()?;
        let settings =
            variant.map(|one| Settings { decisions: Some(decisions), ..one.settings.clone() });
        let changed =
            earlier.and_then(|earlier| changed_callees(earlier.variant.as_ref()?, variant?));
        let unit = |index: usize| {
            let is_unaffected = |unit: &&Arc<Unit>| {
                let mut functions = unit.traces.inliner.iter().flat_map(|trace| &trace.functions);
                let is_named = |names: &FxHashSet<_>| {
                    functions.any(|one| names.contains(one.key.name.as_str()))
                };
                self.project.compiles[index].kind == SourceKind::Assembly
                    || changed.as_ref().map(is_named) == Some(false)
            };
            match earlier.map(|earlier| &earlier.units[index]).filter(is_unaffected) {
                Some(unit) => Ok(Arc::clone(unit)),
                None => self.compile(index, settings.as_ref()).map(Arc::new),
            }
        };
        let indices = (0..self.project.compiles.len()).into_par_iter().with_max_len(1);
        let units = indices.map(unit).collect::<Result<Vec<_>>>()?;
        let plugin =
            settings.map(|settings| self.plugin_in(folder.path(), &settings)).transpose()?;
        let images = vec![self.link.run(&units, plugin.as_deref(), folder.path())?];
        let link_traces = Traces::read_folder(folder.path())?;
        Ok(Built { variant: variant.cloned(), units, link_traces, images })
    }
}

/// The callees whose lines for compiles differ, or `None` if more than lines has changed.
fn changed_callees<'v>(old: &'v Variant, new: &'v Variant) -> Option<FxHashSet<&'v str>> {
    let frame = |variant: &Variant| {
        let settings = Settings { trace_features: None, ..variant.settings.clone() };
        (settings, Decisions { lines: Default::default(), ..variant.decisions.clone() })
    };
    let has_traces = old.settings.trace_features >= new.settings.trace_features;
    let lines = old.decisions.lines.symmetric_difference(&new.decisions.lines);
    let names =
        lines.filter(|line| line.stage != Some(Stage::Link)).map(|line| line.callee.name.as_str());
    (has_traces && frame(old) == frame(new)).then(|| names.collect())
}
