//! Runs a project's own archives and links again, on a trial's objects.

mod inputs;
mod regions;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, OnceLock};

use ounce_image::{Image, Region};
use rayon::prelude::*;
use regex::{Captures, Regex};
use rustc_hash::FxHashSet;

use super::as_found::{AsFound, SourceTree};
use super::confinement::Confinement;
use super::mirror::Mirror;
use super::{Built, LtoLinker, Unit, overflow};
use crate::command_line::{CompileStep, LinkStep, Recipe, Word, values_of};
use crate::files::{self, resolved, script_text};
use crate::linked::{LinkedBinary, Overflow};
use crate::process::Output;
use crate::project::Steps;
use crate::toolchain::HostKind;
use crate::{Error, Result};

/// An absolute path in a linker script, with or without quotes.
static SCRIPT_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(")(/[^"\n]+)|([\s(,])(/[^\s(),;*]+)"#).expect("the pattern is valid")
});

/// What a link command turns out to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Linker {
    Lld,
    Wasm { runs_wasm_opt: bool },
    Other,
}

/// What the first run of a link has shown.
#[derive(Clone)]
struct Known {
    linker: Linker,
    as_found: Vec<AsFound>,
    /// For lld, once a link has fitted them.
    regions: OnceLock<Vec<Region>>,
}

pub struct Replay<'a> {
    steps: &'a Steps,
    tree: SourceTree,
    confinement: Arc<Confinement>,
    /// In the shape of `steps.links`.
    known: Vec<Vec<OnceLock<Known>>>,
    /// The linker scripts that are gone, or that name an object of the build by its absolute path.
    scripts: BTreeMap<&'a Path, String>,
    uses_lto: bool,
}

impl<'a> Replay<'a> {
    pub fn new(steps: &'a Steps, tree: SourceTree, confinement: Arc<Confinement>) -> Self {
        let known = steps.links.iter().map(|round| vec![OnceLock::new(); round.len()]).collect();
        let (made, mut scripts): (FxHashSet<_>, _) = (outputs(steps).collect(), BTreeMap::new());
        for step in steps.links.iter().flatten() {
            for input in step.inputs.iter().filter(|input| !made.contains(input.as_path())) {
                let copy = step.tool.saved.get(input);
                let names_ours = |found: Captures<'_>| {
                    made.contains(&*resolved(found.extract::<2>().1[1].as_ref()))
                };
                let text = script_text(copy.unwrap_or(input)).filter(|text| {
                    copy.is_some() || SCRIPT_PATH.captures_iter(text).any(names_ours)
                });
                scripts.extend(text.map(|text| (input.as_path(), text)));
            }
        }
        let uses_lto = steps.compiles.iter().any(CompileStep::uses_lto);
        Self { steps, tree, confinement, known, scripts, uses_lto }
    }

    pub fn run(&self, units: &[Arc<Unit>], plugin: Option<&Path>, folder: &Path) -> Result<Built> {
        let mirror = self.mirror(units, &folder.join("mirror"))?;
        let trial = TrialLinks { replay: self, mirror, plugin, folder, compiled: OnceLock::new() };
        let mut all = Built::default();
        for (round, known) in self.steps.links.iter().zip(&self.known) {
            let made = round.par_iter().zip(known).map(|(step, known)| {
                let run = Run { step, trial: &trial, folder: tempfile::tempdir_in(folder)?.keep() };
                match &step.recipe {
                    Recipe::Archive { modifiers } => run.archive(modifiers).map(|()| None),
                    Recipe::Link { words, has_driver } => {
                        Link { run, words, has_driver: *has_driver }.measure(known)
                    }
                }
            });
            all.binaries.extend(made.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        }
        for (step, known) in self.steps.links.iter().flatten().zip(self.known.iter().flatten()) {
            let (Recipe::Link { has_driver, .. }, Some(known)) = (&step.recipe, known.get()) else {
                continue;
            };
            let linker = LtoLinker { program: step.tool.program.clone(), is_driver: *has_driver };
            all.lto_linkers
                .extend((self.uses_lto && known.linker == Linker::Lld).then_some(linker));
            if step.name.is_some() || !step.makes_binary() {
                all.as_found.extend(known.as_found.clone());
            }
        }
        all.binaries.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(all)
    }

    fn mirror(&self, units: &[Arc<Unit>], root: &Path) -> Result<Mirror> {
        let own_files = outputs(self.steps).chain(self.scripts.keys().copied());
        let working_folders = self.steps.links.iter().flatten().map(|link| &*link.tool.directory);
        let mirror = Mirror::create(root, own_files, working_folders)?;
        for (step, object) in
            self.steps.compiles.iter().zip(units.iter().flat_map(|unit| &unit.object))
        {
            fs_err::hard_link(object, mirror.path(&step.output))?;
        }
        for (path, text) in &self.scripts {
            let redirect = |found: &Captures<'_>| {
                let (_, [before, path]) = found.extract();
                format!("{before}{}", mirror.word("", path))
            };
            fs_err::write(mirror.path(path), &*SCRIPT_PATH.replace_all(text, redirect))?;
        }
        Ok(mirror)
    }
}

fn outputs(steps: &Steps) -> impl Iterator<Item = &Path> {
    let links = steps.links.iter().flatten().map(|link| &*link.output);
    steps.compiles.iter().map(|step| &*step.output).chain(links)
}

/// What the steps of one trial share.
struct TrialLinks<'a> {
    replay: &'a Replay<'a>,
    mirror: Mirror,
    plugin: Option<&'a Path>,
    /// The only place where a step can write.
    folder: &'a Path,
    compiled: OnceLock<FxHashSet<u64>>,
}

/// One step in one trial.
struct Run<'a> {
    step: &'a LinkStep,
    trial: &'a TrialLinks<'a>,
    folder: PathBuf,
}

impl Run<'_> {
    fn directory(&self) -> PathBuf {
        self.trial.mirror.path(&self.step.tool.directory)
    }

    fn attempt(&self, command: &Command) -> Result<Output> {
        self.trial.replay.confinement.attempt(command, self.trial.folder)
    }

    fn run(&self, command: &Command) -> Result<Output> {
        self.attempt(command)?.success(command)
    }

    fn archive(&self, modifiers: &str) -> Result<()> {
        let (step, mirror) = (self.step, &self.trial.mirror);
        let mut command = step.tool.command_in(&self.directory());
        command.arg(format!("qcs{modifiers}")).arg(mirror.path(&step.output));
        let packed = LazyLock::new(|| files::members(&step.output).unwrap_or_default());
        for (position, input) in step.inputs.iter().enumerate() {
            let mut member = mirror.file(input);
            // Of what no step makes, only the user's archive may be left.
            if !member.exists() {
                let mut candidates = packed.get(position).into_iter().chain(packed.iter());
                let Some(found) = candidates.find(|one| input.ends_with(&one.name)) else {
                    let [file, missing] =
                        [&step.output, input].map(|path| path.display().to_string());
                    return Err(Error::MissingInput { file, missing });
                };
                member = tempfile::tempdir_in(&self.folder)?.keep().join(&found.name);
                fs_err::write(&member, &found.bytes)?;
            }
            command.arg(member);
        }
        self.run(&command).map(drop)
    }
}

struct Link<'a> {
    run: Run<'a>,
    words: &'a [Word],
    has_driver: bool,
}

impl Link<'_> {
    /// `None` for a link that only serves another.
    fn measure(&self, known: &OnceLock<Known>) -> Result<Option<LinkedBinary>> {
        let Run { step, trial, folder } = &self.run;
        let linker = known.get().map_or_else(|| self.identify(), |known| Ok(known.linker))?;
        // Some outputs are named after the binary, and here none of them exists yet.
        let output = folder.join("out").join(step.output.file_name().unwrap_or_default());
        fs_err::create_dir(folder.join("out"))?;
        let map = folder.join("map");
        let mut flags = match linker {
            Linker::Wasm { .. } => vec!["--no-demangle".into()],
            Linker::Lld | Linker::Other => vec![format!("-Map={}", map.display())],
        };
        flags.extend((linker == Linker::Lld).then(|| regions::USAGE_FLAG.into()));
        // For Cargo, which says itself what it rebuilds, there are no compiles to check against.
        if known.get().is_none() && !trial.replay.steps.compiles.is_empty() {
            flags.extend(inputs::TRACE_FLAGS.map(String::from));
        }
        let steps = trial.replay.steps;
        if trial.replay.uses_lto && linker == Linker::Lld {
            let plugin =
                trial.plugin.filter(|_| !steps.follows_own_flags || !step.own_flags.is_empty());
            flags.extend(plugin.map(|plugin| HostKind::Lld.load_flag(plugin)));
        }
        let (said, overflows) = self.link_even_if_too_large(linker, &mut flags, &output)?;
        fs_err::hard_link(&output, trial.mirror.path(&step.output))?;
        let known = known.get_or_init(|| {
            let TrialLinks { replay: Replay { tree, .. }, mirror, compiled, .. } = trial;
            let compiled = compiled.get_or_init(|| inputs::compiled(steps, mirror));
            let as_found = inputs::as_found(steps, tree, step, &said.stdout, mirror, compiled);
            Known { linker, as_found, regions: OnceLock::new() }
        });
        let Some(name) = &step.name else { return Ok(None) };
        let mut image = Image::read(&output)?;
        match linker {
            Linker::Lld => {
                image.read_map(&map)?;
                image.set_regions(&self.regions(known, &flags, &said.stdout, &overflows)?);
            }
            // Of the others, only GNU ld writes a map that is known, and that has the regions.
            Linker::Other => _ = image.read_map(&map),
            Linker::Wasm { .. } => {}
        }
        let mut replaced = BTreeSet::new();
        if trial.plugin.is_none() {
            replaced = inputs::overridden(steps, &trial.mirror, image.file());
            // lld's map leaves these out.
            let assignments = values_of(self.words, "--defsym");
            replaced
                .extend(assignments.filter_map(|it| Some(it.split_once('=')?.0.trim().to_owned())));
        }
        let mut binary = LinkedBinary {
            original: Some(step.output.clone()),
            replaced,
            has_lld: linker == Linker::Lld,
            has_driver: self.has_driver,
            ..LinkedBinary::new(name, image)?
        };
        binary.overflows = overflow::reconcile(&mut binary.regions, overflows);
        if linker == (Linker::Wasm { runs_wasm_opt: true }) {
            // wasm-opt merges functions and drops their names.
            let plain = folder.join("plain");
            self.run.run(self.command(&flags, &plain).arg("--no-wasm-opt"))?;
            binary.take_code_of(LinkedBinary::read(name, &plain)?);
            binary.wasm_opt = Some(true);
        }
        Ok(Some(binary))
    }

    /// Adds to `flags` whatever it takes to get an image.
    fn link_even_if_too_large(
        &self,
        linker: Linker,
        flags: &mut Vec<String>,
        output: &Path,
    ) -> Result<(Output, Vec<Overflow>)> {
        let command = self.command(flags, output);
        let said = self.run.attempt(&command)?;
        // lld before 17 lacks the option.
        if said.stderr.contains(regions::USAGE_FLAG)
            && flags.iter().any(|one| one == regions::USAGE_FLAG)
        {
            flags.retain(|flag| flag != regions::USAGE_FLAG);
            return self.link_even_if_too_large(linker, flags, output);
        }
        let overflows = overflow::reported_in(&said.stderr);
        if overflows.is_empty() || said.stderr.contains("undefined") {
            return Ok((said.success(&command)?, overflows));
        }
        flags.extend(["--noinhibit-exec", "--no-check-sections"].map(String::from));
        if linker != Linker::Lld {
            return Ok((self.run.run(&self.command(flags, output))?, overflows));
        }
        // Without a limit on errors, lld names every section that does not fit.
        let verbose = [&flags[..], &["--verbose".into(), "--error-limit=0".into()]].concat();
        let verbose = self.run.attempt(&self.command(&verbose, output))?.stderr;
        let overflows = overflow::reported_in(&verbose);
        let (directory, folder) = (self.run.directory(), &self.run.folder);
        flags.extend(overflow::widening_flags(&verbose, &overflows, &directory, folder)?);
        Ok((self.run.run(&self.command(flags, output))?, overflows))
    }

    fn identify(&self) -> Result<Linker> {
        let program = &self.run.step.tool.program;
        let commands = if self.has_driver {
            self.run.run(self.command(&[], &self.run.folder.join("out")).arg("-###"))?.stderr
        } else {
            format!(" \"{}\"", program.display())
        };
        // clang quotes each program that it would run, and gcc hands -fuse-ld on to collect2.
        let programs =
            commands.lines().filter_map(|line| line.strip_prefix(" \"")?.split('"').next());
        let names: Vec<_> = programs.filter_map(|path| path.rsplit('/').next()).collect();
        let runs = |tool: &str| names.iter().any(|name| name.contains(tool));
        Ok(if runs("wasm-ld") {
            Linker::Wasm { runs_wasm_opt: runs("wasm-opt") }
        } else if runs("lld") || commands.contains("-fuse-ld=lld") {
            Linker::Lld
        } else {
            Linker::Other
        })
    }

    fn command(&self, linker_flags: &[String], output: &Path) -> Command {
        let mut command = self.run.step.tool.command_in(&self.run.directory());
        let mut push = |text: &str, is_for_linker: bool| {
            command.args((is_for_linker && self.has_driver).then_some("-Xlinker")).arg(text);
        };
        let mut previous = "";
        for Word { text, is_for_linker } in self.words {
            push(&self.run.trial.mirror.word(previous, text), *is_for_linker);
            previous = text;
        }
        linker_flags.iter().for_each(|flag| push(flag, true));
        command.arg("-o").arg(output);
        command
    }
}
