//! `ounce tune`.

mod check;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use ounce_build::process;
use ounce_build::project::Project;
use ounce_build::search::tune::{Event, Start, Tuned, TunedFile, Tuning};
use ounce_build::search::{Ending, Limit, Progress};

use crate::arguments::{ProjectArguments, SettingsArguments};
use crate::instructions::{BuildSystem, Instructions, OwnFlags};
use crate::output::{check_writable, claim};
use crate::progress::Status;
use crate::report::text::{self, counted, grouped};
use crate::report::{Activity, Binary, link_description, notes};
use crate::stack_gate::StackGate;
use crate::{CHECK_FAILED, store};

/// Search for the decisions that make your own link smallest, and write them to a file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ounce tune build -o app.decisions --budget 10m
  make CC=\"clang-22 $(ounce flags --decisions app.decisions)\"
  ounce tune build -o app.decisions --check")]
pub struct Tune {
    /// The decisions file. If it exists, the search resumes from it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// How long to run, such as 90s or 1h
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_budget)]
    budget: Duration,
    /// Run this many trial builds instead, which makes the result reproducible
    #[arg(long, value_name = "N", conflicts_with = "budget")]
    trials: Option<usize>,
    /// Change nothing: name stale lines, and exit with status 1 if the file no longer pays
    #[arg(long, conflicts_with = "decisions")]
    check: bool,
    /// With --check, print the result as JSON
    #[arg(long, requires = "check")]
    json: bool,
    /// With --check, also fail if a line is stale or the model has changed
    #[arg(long, requires = "check")]
    strict: bool,
    #[command(flatten)]
    stack: StackGate,
    #[command(flatten)]
    project: ProjectArguments,
    #[command(flatten)]
    settings: SettingsArguments,
}

pub fn parse_budget(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

impl Tune {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if self.check {
            return check::run(&self);
        }
        check_writable(&self.output)?;
        let _claim = claim(&self.output)?;
        let (variant, models) = (self.settings.variant()?, self.settings.model_ids()?);
        let file = TunedFile::open(&self.output, self.settings.decisions.as_deref(), models)?;
        let (project, status) = (self.project.open()?, Status::new("starting"));
        let tuned = Tuning {
            project: &project,
            library: &store::library(&project.host)?,
            file: &file,
            variant,
            stack_limits: &|image| self.stack.limits_in(image),
            unamended: None,
            is_enough: &|_| false,
            limit: self.trials.map_or(Limit::Time(self.budget), Limit::Trials),
            report: &progress_display(&status, Duration::ZERO),
        }
        .run()?;
        drop(status);
        // The instructions ask the tools what they are.
        process::resume();
        warn_of_failures(&tuned.failures);
        let binaries = Binary::all(&tuned.stock, &tuned.binaries);
        let out = &mut stdout();
        let activity = Activity::new(&project, &tuned.built, &binaries);
        writeln!(out, "{} {}", activity.summary, link_description(&project))?;
        writeln!(out, "{}", summary(&tuned))?;
        if tuned.unjudged_lines > 0 {
            writeln!(
                out,
                "Kept {} without a match here, for code or settings that this run left out. \
                 `--check` names them.",
                counted(tuned.unjudged_lines, "tuned line")
            )?;
        }
        writeln!(out)?;
        if !tuned.has_result() {
            let file = self.output.display();
            writeln!(out, "No trial ran, so nothing was tuned: '{file}' holds only the start.")?;
            return self.verdict(&tuned);
        }
        text::totals(out, &binaries, "tuned")?;
        let Tuned { built, stock, .. } = &tuned;
        text::paragraph(out, &notes(&project, built, stock, stock, &tuned.binaries))?;
        text::paragraph(out, &Vec::from_iter(behind_measure(&tuned)))?;
        text::paragraph(out, &self.next_steps(&project, &tuned)?)?;
        self.verdict(&tuned)
    }

    fn verdict(&self, tuned: &Tuned) -> anyhow::Result<ExitCode> {
        let mut failures = self.stack.failures_in_build(&tuned.binaries)?;
        if tuned.stock.iter().zip(&tuned.binaries).any(|(old, new)| new.bytes > old.bytes) {
            let file = self.output.display();
            failures.push(format!(
                "a binary is larger than stock. Review the hand-written lines of '{file}'."
            ));
        }
        failures.iter().for_each(|failure| eprintln!("check failed: {failure}"));
        Ok(if failures.is_empty() { ExitCode::SUCCESS } else { CHECK_FAILED.into() })
    }

    fn next_steps(&self, project: &Project, tuned: &Tuned) -> anyhow::Result<Vec<String>> {
        let own = Some(OwnFlags::new(project, &self.output, &tuned.variant, &tuned.built)?);
        let (amendment, rustflags_table) = Default::default();
        let instructions = Instructions { project, amendment, rustflags_table, own };
        let lines = counted(tuned.variant.decisions.all_lines().count(), "line");
        let first = format!("Wrote {lines} to '{}'. To get these sizes:", self.output.display());
        let steps = instructions.additions(&BuildSystem::Shell).into_iter().flat_map(|it| it.lines);
        Ok([first].into_iter().chain(steps.map(|step| format!("  {step}"))).collect())
    }
}

pub fn warn_of_failures(failures: &[ounce_build::Error]) {
    if let Some(first) = failures.first() {
        let builds = counted(failures.len(), "build");
        eprintln!(
            "warning: {builds} failed, and the changes to blame were left out. First, {first}"
        );
    }
}

/// A log gets a line for each new best. The command has `spent` some of its budget before the search.
pub fn progress_display(status: &Status, spent: Duration) -> impl Fn(Event) + Sync {
    let logged = AtomicI64::new(i64::MIN);
    move |event| match event {
        Event::Step(step) => status.set(step.to_owned()),
        Event::Progress(Progress { trials, measured_moves, saved_bytes, .. }) => {
            let (trials, moves) = (counted(trials, "trial"), counted(measured_moves, "change"));
            status.set(format!("{saved_bytes} bytes saved so far; {moves} measured in {trials}"));
            if logged.swap(saved_bytes, Ordering::Relaxed) != saved_bytes {
                status.log();
            }
        }
        Event::ShortBudget { trials, enough } => {
            let bought = if trials == 0 {
                "no trial".into()
            } else {
                format!("about {}", counted(trials as usize, "trial"))
            };
            let minutes = (spent + enough).as_secs() / 60 + 1;
            status.warn(&format!("the budget buys {bought}. `--budget {minutes}m` would do."));
        }
        Event::NoTimeToMeasure { lacking } => status.warn(&format!(
            "the budget is too short to start from `--passes measure`, so the result may be \
             larger than with that setting. It lacks about {}.",
            counted(lacking.as_secs() as usize / 60 + 1, "minute")
        )),
    }
}

/// No line can say every choice that `measure` makes.
pub fn behind_measure(tuned: &Tuned) -> Option<String> {
    let total: u64 = tuned.binaries.iter().map(|it| it.bytes).sum();
    let fewer = total.checked_sub(tuned.measured_bytes?).filter(|&fewer| fewer > 0)?;
    Some(format!(
        "warning: `--passes measure` without the tuned lines gives {} less. Tune for longer, or \
         build with that setting.",
        text::bytes(fewer)
    ))
}

fn summary(tuned: &Tuned) -> String {
    let start = match (tuned.start, tuned.variant.resolved().has_stock_base) {
        (Start::EarlierFile, _) => "Resumed from the earlier decisions",
        (Start::Measurement, _) => "Started from the choices of `--passes measure`",
        (Start::Stock, _) | (_, true) => "Started from stock",
        (Start::Policy, _) => "Started from the policy",
    };
    let Progress { trials, measured_moves, open_moves, .. } = tuned.progress;
    let ending = match tuned.ending {
        Ending::NothingLeft | Ending::GoalReached => "Nothing is left to try.".to_owned(),
        Ending::Limit => format!(
            "A second run resumes from the file, with {} to try.",
            counted(open_moves, "change")
        ),
        Ending::Interrupted => {
            "It was interrupted; the file holds the best result so far.".to_owned()
        }
    };
    let (moves, trials) = (counted(measured_moves, "change"), counted(trials, "trial"));
    format!(
        "{start} at {} bytes, and measured {moves} in {trials}. {ending}",
        grouped(tuned.start_bytes)
    )
}
