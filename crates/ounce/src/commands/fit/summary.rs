//! Saves what `fit` has found, and shows it as text or JSON.

use std::io::Write;
use std::path::{Path, PathBuf};

use ounce_build::files::{resolved, script_text};
use ounce_build::linked::LinkedBinary;
use ounce_build::search::tune::{Start, Tuned};
use ounce_formats::file::write_atomically;
use serde::Serialize;

use super::Run;
use super::goal::Goal;
use super::ladder::Ladder;
use crate::commands::tune::behind_measure;
use crate::image_report::Largest;
use crate::instructions::{Addition, BuildSystem, Instructions, OwnFlags, quietly, shell_line};
use crate::report::text::{self, grouped, percent, signed, signed_bytes};
use crate::report::{Binary, Suggestion, delta, replay_notes};

const SCRIPT_HEADING: &str =
    "/* Written by `ounce fit`. The project's own script has no place for these. */";
const OUNCE_CATCH: &str = "run time and stack frames may change a little";
const TUNING_CATCH: &str = "a function's lines lapse when it is edited";

#[derive(Serialize)]
struct Step {
    name: &'static str,
    /// The total with it, and with all before it.
    bytes: u64,
    saved_bytes: i64,
    catch: String,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub fits: bool,
    /// Why it does not fit.
    pub failures: Vec<String>,
    stock_bytes: u64,
    /// With the stock options that were taken, and without ounce.
    options_bytes: Option<u64>,
    ounce_bytes: u64,
    steps: Vec<Step>,
    compile_flags: String,
    link_flags: String,
    linker: Option<PathBuf>,
    removed_flags: Vec<String>,
    settings: String,
    additions: Vec<Addition>,
    /// The options that are for the user to take.
    suggestions: Vec<Suggestion>,
    binaries: Vec<Binary>,
    /// For each binary, where the build does not fit.
    largest: Vec<Largest>,
    notes: Vec<String>,
    #[serde(skip)]
    has_goal: bool,
}

impl Summary {
    /// For a build that fits as it is. A file is still there afterwards, as scripts will expect.
    pub fn of_stock(run: &Run<'_>, goal: &Goal<'_>) -> anyhow::Result<Self> {
        if run.file.earlier.is_none() {
            let idle = run.file.policy_variant(run.given, run.project.host.llvm).on_stock();
            run.file.save(&idle.decisions.filtered(|_| false))?;
        }
        let summary = Self::of_sizes(run, goal, &run.stock.binaries)?;
        Ok(Self { options_bytes: Some(summary.stock_bytes), ..summary })
    }

    fn of_sizes(run: &Run<'_>, goal: &Goal<'_>, binaries: &[LinkedBinary]) -> anyhow::Result<Self> {
        let mut failures =
            Vec::from_iter(goal.excesses(binaries).into_iter().map(|it| it.description));
        let too_large = binaries.iter().filter(|_| !failures.is_empty());
        let largest = too_large.map(Largest::of).collect();
        failures.extend(run.command.stack.failures_in_build(binaries)?);
        Ok(Self {
            fits: failures.is_empty(),
            failures,
            stock_bytes: run.stock.bytes(),
            ounce_bytes: total(binaries),
            binaries: Binary::all(&run.stock.binaries, binaries),
            largest,
            notes: replay_notes(run.project, run.stock),
            has_goal: goal.is_set,
            ..Self::default()
        })
    }

    /// Without `tuned`, the result is the top of the ladder.
    pub fn new(
        run: &Run<'_>,
        ladder: &Ladder<'_>,
        tuned: Option<&Tuned>,
        is_interrupted: bool,
    ) -> anyhow::Result<Self> {
        let (variant, built) = tuned.map_or(ladder.top(), |it| (&it.variant, &it.built));
        let binaries = tuned.map_or(&built.binaries, |it| &it.binaries);
        let (facts, file) = (&ladder.bench.facts, resolved(&std::path::absolute(&run.file.path)?));
        let changes = ladder.taken.last().map(|top| top.changes.clone()).unwrap_or_default();
        let script = changes.script.map(|line| write_script(&file, line)).transpose()?;
        let mut saved = variant.clone();
        run.file.complete_header(&mut saved, built)?;
        run.file.save(&saved.decisions)?;

        let mut amendment = changes.with_script_at(&script.unwrap_or_default());
        amendment.link = facts.spelled(&amendment.link);
        if amendment.compile.iter().any(|flag| flag == "-Xclang" || flag == "-mllvm") {
            amendment.compile = quietly(amendment.compile);
        }
        let amended = ladder.bench.project_with(&changes);
        let own = (!variant.is_idle()).then(|| OwnFlags::new(&amended, &file, variant, built));
        let instructions = Instructions {
            project: run.project,
            amendment,
            rustflags_table: facts.rustflags_table,
            own: own.transpose()?,
        };
        let [compile_flags, link_flags] = instructions.flags()?;
        let mut summary = Self {
            options_bytes: tuned.map(|it| total(&it.stock)),
            compile_flags,
            link_flags,
            settings: instructions
                .own
                .as_ref()
                .map(|it| shell_line(&it.settings))
                .unwrap_or_default(),
            additions: instructions.additions(&BuildSystem::of(run.project)),
            linker: instructions.amendment.linker,
            removed_flags: instructions.amendment.removed,
            suggestions: ladder.listed.clone(),
            ..Self::of_sizes(run, ladder.goal, binaries)?
        };
        summary.add_steps(ladder, tuned);
        summary.notes.extend(tuned.and_then(behind_measure));
        summary.add_notes(run, ladder, is_interrupted);
        Ok(summary)
    }

    fn add_steps(&mut self, ladder: &Ladder<'_>, tuned: Option<&Tuned>) {
        let facts = &ladder.bench.facts;
        self.add_step("ounce", facts.built.bytes(), OUNCE_CATCH.into());
        for attempt in &ladder.taken {
            let Some((option, earlier)) = attempt.options.split_last() else { continue };
            self.add_step(
                option.name,
                attempt.state.built.bytes(),
                facts.catch_of(option, earlier),
            );
        }
        if let Some(tuned) = tuned.filter(|it| it.start == Start::Measurement) {
            self.add_step("measure", tuned.start_bytes, TUNING_CATCH.into());
        }
        match tuned.is_some_and(|it| it.variant.is_idle()) {
            true => self.add_step("ounce", self.ounce_bytes, "left out after all".into()),
            false => self.add_step("tune", self.ounce_bytes, TUNING_CATCH.into()),
        }
    }

    fn add_step(&mut self, name: &'static str, bytes: u64, catch: String) {
        let saved_bytes = delta(bytes, self.steps.last().map_or(self.stock_bytes, |it| it.bytes));
        let is_ounces = ["ounce", "measure", "tune"].contains(&name);
        if saved_bytes != 0 || !is_ounces {
            self.steps.push(Step { name, bytes, saved_bytes, catch });
        }
    }

    fn add_notes(&mut self, run: &Run<'_>, ladder: &Ladder<'_>, is_interrupted: bool) {
        let notes = &mut self.notes;
        for binary in &self.binaries {
            let entered = binary.stack.iter().filter(|it| it.in_vector_table || it.entry == "main");
            let grown = entered.filter(|it| it.delta() > 0).max_by_key(|it| it.delta());
            notes.extend(grown.map(|it| {
                let bounds = if it.is_exact { "" } else { ", both lower bounds" };
                format!(
                    "{}: the stack that grows most is that of {}, from {} to {}{bounds}.",
                    binary.name,
                    it.entry,
                    grouped(it.stock_bytes),
                    text::bytes(it.ounce_bytes)
                )
            }));
        }
        notes.extend(ladder.notes.clone());
        let inherited = ladder.bench.facts.settings_in_effect();
        let from_file = inherited.iter().filter(|_| run.file.earlier.is_some());
        notes.extend(from_file.map(|it| format!("The file keeps {}: {}.", it.name, it.catch)));
        notes.extend(
            (!ladder.untried.is_empty())
                .then(|| format!("The budget left no time to try {}.", ladder.untried.join(", "))),
        );
        notes.extend(run.project.has_own_flags().then(|| {
            "The build already has ounce's flags. These take their place, and its other flags stay.".into()
        }));
        notes.extend(
            is_interrupted
                .then(|| "It was interrupted, and this is the best result so far.".into()),
        );
    }

    pub fn print(&self, out: &mut impl Write) -> std::io::Result<()> {
        let width = self.steps.iter().map(|it| it.name.len()).fold("stock -Oz".len(), usize::max);
        writeln!(out, "{:width$}{:>11}{:>9}  catch", "step", "bytes", "change")?;
        writeln!(out, "{:width$}{:>11}", "stock -Oz", grouped(self.stock_bytes))?;
        for Step { name, bytes, saved_bytes, catch } in &self.steps {
            writeln!(
                out,
                "{name:width$}{:>11}{:>9}  {catch}",
                grouped(*bytes),
                signed(-saved_bytes)
            )?;
        }
        text::paragraph(out, &self.verdict())?;
        if self.binaries.len() > 1 {
            writeln!(out)?;
            text::totals(out, &self.binaries, "fitted")?;
        }
        for Addition { place, lines } in &self.additions {
            writeln!(out, "\n{place}:")?;
            lines.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
        }
        if !self.suggestions.is_empty() {
            writeln!(out, "\nNot taken, since they can change what the program does:")?;
        }
        self.suggestions.iter().try_for_each(|one| text::suggestion(out, one))?;
        self.largest.iter().try_for_each(|one| one.print(out))?;
        text::paragraph(out, &self.notes)
    }

    fn verdict(&self) -> Vec<String> {
        let (stock, ounce) = (self.stock_bytes, self.ounce_bytes);
        let mut change =
            format!("In all: {}, {}.", signed_bytes(delta(stock, ounce)), percent(stock, ounce));
        if let Some(options) = self.options_bytes.filter(|&bytes| bytes != stock) {
            let [theirs, ours] = [delta(stock, options), delta(options, ounce)].map(signed);
            change += &format!(" The stock options alone give {theirs}, and ounce {ours} on top.");
        }
        match (self.fits, self.has_goal, self.steps.is_empty()) {
            (false, ..) => vec![change, format!("It does not fit: {}.", self.failures.join("; "))],
            (true, true, true) => vec!["It fits as it is, so there is nothing to add.".into()],
            (true, true, false) => {
                vec![change, "It fits. Test the program before you ship it.".into()]
            }
            (true, false, true) => vec!["No step saves anything.".into()],
            (true, false, false) => vec![change, "Test the program before you ship it.".into()],
        }
    }
}

fn total(binaries: &[LinkedBinary]) -> u64 {
    binaries.iter().map(|binary| binary.bytes).sum()
}

/// Beside the decisions file, and never over a file of the user's.
fn write_script(decisions: &Path, line: &str) -> anyhow::Result<PathBuf> {
    let text = format!("{SCRIPT_HEADING}\nSECTIONS {{ {line} }}\n");
    for number in [String::new()].into_iter().chain((2..100).map(|number| format!(".{number}"))) {
        let mut path = decisions.as_os_str().to_owned();
        path.push(format!("{number}.ld"));
        let path = PathBuf::from(path);
        if path.symlink_metadata().is_err() {
            write_atomically(&path, text.as_bytes())?;
        }
        if script_text(&path).is_some_and(|found| found == text) {
            return Ok(path);
        }
    }
    anyhow::bail!(
        "every name for a linker script beside '{}' is taken. Name another file.",
        decisions.display()
    )
}
