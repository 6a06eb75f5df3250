//! Runs a project's own archives and links again, on a trial's objects.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::mirror::Mirror;
use super::{Linked, Unit, frames, overflow};
use crate::Result;
use crate::image::{Image, Overflow};
use crate::process::{Output, attempt, response_file, run};
use crate::project::{CompileStep, LinkStep, Recipe, Steps, Word};
use crate::toolchain::HostKind;

/// What a link command turns out to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Linker {
    Lld,
    Wasm { runs_wasm_opt: bool },
    Other,
}

pub struct Replay<'a> {
    steps: &'a Steps,
    /// In the shape of `steps.links`.
    linkers: Vec<Vec<OnceLock<Linker>>>,
    uses_lto: bool,
}

impl<'a> Replay<'a> {
    pub fn new(steps: &'a Steps) -> Self {
        let linkers = steps.links.iter().map(|round| vec![OnceLock::new(); round.len()]).collect();
        Self { steps, linkers, uses_lto: steps.compiles.iter().any(CompileStep::uses_lto) }
    }

    pub fn run(&self, units: &[Arc<Unit>], plugin: Option<&Path>, folder: &Path) -> Result<Linked> {
        let (objects, links) = (&self.steps.compiles, || self.steps.links.iter().flatten());
        let outputs =
            objects.iter().map(|step| &*step.output).chain(links().map(|link| &*link.output));
        let working_folders = links().map(|link| &*link.tool.directory);
        let mirror = Mirror::create(&folder.join("mirror"), outputs, working_folders)?;
        for (step, object) in objects.iter().zip(units.iter().flat_map(|unit| &unit.object)) {
            fs_err::hard_link(object, mirror.path(&step.output))?;
        }
        let mut all = Linked { images: Vec::new(), remarks: String::new() };
        for (round, linkers) in self.steps.links.iter().zip(&self.linkers) {
            let made = round.par_iter().zip(linkers).map(|(step, linker)| {
                let scratch = tempfile::tempdir_in(folder)?;
                let run = Run { step, mirror: &mirror, folder: scratch.path() };
                match &step.recipe {
                    &Recipe::Archive { is_thin } => run.archive(is_thin).map(|()| None),
                    Recipe::Link { words, has_driver } => {
                        let link = Link { run, words, has_driver: *has_driver };
                        link.measure(linker, self.uses_lto, plugin)
                    }
                }
            });
            for (image, remarks) in made.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                all.images.push(image);
                all.remarks += &remarks;
            }
        }
        all.images.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(all)
    }
}

/// One step in one trial.
struct Run<'a> {
    step: &'a LinkStep,
    mirror: &'a Mirror,
    folder: &'a Path,
}

impl Run<'_> {
    fn directory(&self) -> PathBuf {
        self.mirror.path(&self.step.tool.directory)
    }

    fn output(&self) -> PathBuf {
        self.mirror.path(&self.step.output)
    }

    fn command(&self, words: Vec<String>) -> Result<Command> {
        /// Short commands stay readable in an error message.
        const MAX_DIRECT_WORDS: usize = 200;
        let mut command = self.step.tool.command_in(&self.directory());
        if words.len() > MAX_DIRECT_WORDS {
            command.arg(response_file(words, &self.folder.join("arguments"))?);
        } else {
            command.args(words);
        }
        Ok(command)
    }

    fn archive(&self, is_thin: bool) -> Result<()> {
        let members = self.step.inputs.iter().map(|member| self.mirror.file(member));
        let files =
            [self.output()].into_iter().chain(members).map(|path| path.display().to_string());
        let operation = if is_thin { "qcsT" } else { "qcs" };
        run(&mut self.command([operation.to_owned()].into_iter().chain(files).collect())?).map(drop)
    }
}

struct Link<'a> {
    run: Run<'a>,
    words: &'a [Word],
    has_driver: bool,
}

impl Link<'_> {
    /// The image and the linker's remarks, or `None` for a link that only serves another.
    fn measure(
        &self,
        known: &OnceLock<Linker>,
        uses_lto: bool,
        plugin: Option<&Path>,
    ) -> Result<Option<(Image, String)>> {
        let linker = match known.get() {
            Some(&linker) => linker,
            None => self.identify().map(|found| *known.get_or_init(|| found))?,
        };
        let (output, map) = (self.run.output(), self.run.folder.join("map"));
        let mut flags = Vec::new();
        match linker {
            Linker::Lld => flags.push(format!("-Map={}", map.display())),
            Linker::Wasm { .. } => flags.push("--no-demangle".into()),
            Linker::Other => {}
        }
        if uses_lto && linker == Linker::Lld {
            flags.push(frames::LINKER_FLAG.into());
            flags.extend(plugin.map(|plugin| HostKind::Lld.load_flag(plugin)));
        }
        let (said, overflows) = self.link_even_if_too_large(linker, &mut flags, &output)?;
        let Some(name) = &self.run.step.name else { return Ok(None) };
        let mut image = Image::read(name, &output, (linker == Linker::Lld).then_some(&map))?;
        (image.overflows, image.original) = (overflows, Some(self.run.step.output.clone()));

        let second = self.run.folder.join("second");
        if linker == (Linker::Wasm { runs_wasm_opt: true }) {
            // wasm-opt merges functions and drops their names.
            run(self.command(&flags, &second)?.arg("--no-wasm-opt"))?;
            (image.functions, image.wasm_opt) =
                (Image::read(name, &second, None)?.functions, Some(true));
        } else if image.has_code_in_several_sections() {
            flags.push("--emit-relocs".into());
            run(&mut self.command(&flags, &second)?)?;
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
        let mut command = self.command(flags, output)?;
        let said = attempt(&mut command)?;
        let overflows = overflow::reported_in(&said.stderr);
        if overflows.is_empty() || said.stderr.contains("undefined") {
            return Ok((said.success(&command)?, overflows));
        }
        flags.extend(["--noinhibit-exec", "--no-check-sections"].map(String::from));
        if linker != Linker::Lld {
            return Ok((run(&mut self.command(flags, output)?)?, overflows));
        }
        // Without a limit on errors, lld names every section that does not fit.
        let verbose = [&flags[..], &["--verbose".into(), "--error-limit=0".into()]].concat();
        let verbose = attempt(&mut self.command(&verbose, output)?)?.stderr;
        let overflows = overflow::reported_in(&verbose);
        let Run { folder, .. } = self.run;
        flags.extend(overflow::widening_flags(
            &verbose,
            &overflows,
            &self.run.directory(),
            folder,
        )?);
        Ok((run(&mut self.command(flags, output)?)?, overflows))
    }

    fn identify(&self) -> Result<Linker> {
        let program = &self.run.step.tool.program;
        let commands = if self.has_driver {
            run(self.command(&[], &self.run.output())?.arg("-###"))?.stderr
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

    fn command(&self, linker_flags: &[String], output: &Path) -> Result<Command> {
        let (mirror, mut words, mut previous) = (self.run.mirror, Vec::new(), "");
        let mut push = |text: String, is_for_linker: bool| {
            words.extend((is_for_linker && self.has_driver).then(|| "-Xlinker".to_owned()));
            words.push(text);
        };
        for Word { text, is_for_linker } in self.words {
            let redirected = match text.strip_prefix("-L") {
                Some(folder) => format!("-L{}", mirror.folder_word(folder)),
                None if previous == "-L" => mirror.folder_word(text),
                None => mirror.file_word(text),
            };
            push(redirected, *is_for_linker);
            previous = text;
        }
        linker_flags.iter().for_each(|flag| push(flag.clone(), true));
        words.extend(["-o".to_owned(), output.display().to_string()]);
        self.run.command(words)
    }
}
