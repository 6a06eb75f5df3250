//! Runs a project's own archives and links again, on a trial's objects.

mod inputs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, OnceLock};

use rayon::prelude::*;
use regex::{Captures, Regex};
use rustc_hash::FxHashSet;

use super::as_found::{AsFound, SourceTree};
use super::confinement::Confinement;
use super::mirror::Mirror;
use super::{Built, Frames, LtoLinker, Unit, frames, overflow};
use crate::command_line::{CompileStep, LinkStep, Recipe, Word};
use crate::files::{self, resolved, script_text};
use crate::image::{Image, Overflow};
use crate::process::Output;
use crate::project::Steps;
use crate::toolchain::HostKind;
use crate::{Error, Result};

/// An absolute path in a linker script, with or without quotes.
static SCRIPT_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(")(/[^"\n]+)|([\s(,])(/[^\s(),;*]+)"#).expect("the pattern is valid")
});

/// It shows the calls between sections. A link that strips its output refuses it.
const RELOCATIONS_FLAG: &str = "--emit-relocs";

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
    /// Whether [`RELOCATIONS_FLAG`] left its image as it was. Later runs then need no second link.
    allows_relocations: OnceLock<bool>,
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
        let (mut all, mut remarks) = (Built::default(), String::new());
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
            for (image, printed) in made.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                all.images.push(image);
                remarks += &printed;
            }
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
        all.link_frames = Frames::of_remarks(&remarks);
        all.images.sort_by(|left, right| left.name.cmp(&right.name));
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
    /// The image and the linker's remarks, or `None` for a link that only serves another.
    fn measure(&self, known: &OnceLock<Known>) -> Result<Option<(Image, String)>> {
        let Run { step, trial, folder } = &self.run;
        let linker = known.get().map_or_else(|| self.identify(), |known| Ok(known.linker))?;
        // Some outputs are named after the binary, and here none of them exists yet.
        let output = folder.join("out").join(step.output.file_name().unwrap_or_default());
        fs_err::create_dir(folder.join("out"))?;
        let map = folder.join("map");
        let mut flags = match linker {
            Linker::Lld => vec![format!("-Map={}", map.display()), overflow::USAGE_FLAG.into()],
            Linker::Wasm { .. } => vec!["--no-demangle".into()],
            Linker::Other => vec![overflow::USAGE_FLAG.into()],
        };
        // For Cargo, which says itself what it rebuilds, there are no compiles to check against.
        if known.get().is_none() && !trial.replay.steps.compiles.is_empty() {
            flags.extend(inputs::TRACE_FLAGS.map(String::from));
        }
        let steps = trial.replay.steps;
        if trial.replay.uses_lto && linker == Linker::Lld {
            flags.push(frames::LINKER_FLAG.into());
            let plugin =
                trial.plugin.filter(|_| !steps.follows_own_flags || !step.own_flags.is_empty());
            flags.extend(plugin.map(|plugin| HostKind::Lld.load_flag(plugin)));
        }
        let has_relocations = known.get().and_then(|it| it.allows_relocations.get()) == Some(&true);
        flags.extend(has_relocations.then(|| RELOCATIONS_FLAG.into()));
        let (said, overflows) = self.link_even_if_too_large(linker, &mut flags, &output)?;
        fs_err::hard_link(&output, trial.mirror.path(&step.output))?;
        let Known { allows_relocations, .. } = known.get_or_init(|| {
            let TrialLinks { replay: Replay { tree, .. }, mirror, compiled, .. } = trial;
            let compiled = compiled.get_or_init(|| inputs::compiled(steps, mirror));
            let as_found = inputs::as_found(steps, tree, step, &said.stdout, mirror, compiled);
            Known { linker, as_found, allows_relocations: OnceLock::new() }
        });
        let Some(name) = &step.name else { return Ok(None) };
        let mut image = Image::read(name, &output, (linker == Linker::Lld).then_some(&map))?;
        image.regions = overflow::regions_in(&said.stdout);
        for region in image.regions.iter_mut().filter(|_| linker == Linker::Lld) {
            let widened = overflows.iter().find(|one| one.region == region.name);
            region.capacity = region.capacity.saturating_sub(widened.map_or(0, |one| one.bytes));
        }
        (image.overflows, image.original) = (overflows, Some(step.output.clone()));

        let second = folder.join("second");
        if linker == (Linker::Wasm { runs_wasm_opt: true }) {
            // wasm-opt merges functions and drops their names.
            self.run.run(self.command(&flags, &second).arg("--no-wasm-opt"))?;
            (image.functions, image.wasm_opt) =
                (Image::read(name, &second, None)?.functions, Some(true));
        } else if has_relocations {
            image.find_crossings(&output)?;
        } else if image.has_code_in_several_sections() {
            flags.push(RELOCATIONS_FLAG.into());
            self.run.run(&self.command(&flags, &second))?;
            let relinked = Image::read(name, &second, None)?;
            allows_relocations.get_or_init(|| {
                relinked.sections == image.sections && relinked.symbols().eq(image.symbols())
            });
            image.find_crossings(&second)?;
        }
        Ok(Some((image, said.stderr)))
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
        // gold, mold and lld before 17 lack the option.
        if said.stderr.contains(overflow::USAGE_FLAG)
            && flags.iter().any(|one| one == overflow::USAGE_FLAG)
        {
            flags.retain(|flag| flag != overflow::USAGE_FLAG);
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
