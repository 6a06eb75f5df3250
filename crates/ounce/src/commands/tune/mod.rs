//! `ounce tune`.

mod check;

use std::collections::BTreeSet;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use ounce_build::command_line::CompileStep;
use ounce_build::project::{Build, Project};
use ounce_build::search::tune::{Event, Start, Tuned, Tuning};
use ounce_build::search::{Ending, Limit, Progress};
use ounce_build::toolchain::HostProgram;
use ounce_build::trial::{LtoLinker, Variant};
use ounce_formats::decisions::{self, Decisions};

use crate::arguments::{ProjectArguments, SettingsArguments};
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

fn parse_budget(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

impl Tune {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if self.check {
            return check::run(&self);
        }
        check_writable(&self.output)?;
        let _claim = claim(&self.output)?;
        let has_contents = self.output.metadata().is_ok_and(|file| file.len() > 0);
        let earlier = has_contents.then(|| Decisions::load(&self.output)).transpose()?;
        let given = self.settings.decisions.as_ref().filter(|path| path.is_file());
        let layout = has_contents.then_some(&self.output).or(given);
        let layout = layout.map(|path| decisions::FORMAT.read_text(path)).transpose()?;
        let (variant, project) = (self.settings.variant()?, self.project.open()?);
        let tuned = Tuning {
            project: &project,
            library: &store::library(&project.host)?,
            output: &self.output,
            earlier,
            layout: layout.unwrap_or_default(),
            variant,
            models: self.settings.model_ids()?,
            stack_limits: &|image| self.stack.limits_in(image),
            limit: self.trials.map_or(Limit::Time(self.budget), Limit::Trials),
            report: &progress_display(),
        }
        .run()?;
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
        if tuned.progress.trials == 0 && tuned.ending != Ending::NothingLeft {
            let file = self.output.display();
            writeln!(out, "No trial ran, so nothing was tuned: '{file}' holds only the start.")?;
            return self.verdict(&tuned);
        }
        text::totals(out, &binaries, "tuned")?;
        let Tuned { built, stock, .. } = &tuned;
        text::paragraph(out, &notes(&project, built, stock, stock, &tuned.binaries))?;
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
        let Tuned { variant: Variant { settings: used, decisions }, built, .. } = tuned;
        let SettingsArguments { model, size_model, pass_model, policy, .. } = &self.settings;
        let path = |path: &PathBuf| path.display().to_string();
        let has_policy = !tuned.variant.resolved().has_stock_base;
        let options = [
            ("--decisions", Some(path(&self.output))),
            ("--model", model.as_ref().filter(|_| has_policy).map(path)),
            ("--policy", policy.filter(|_| has_policy).map(|one| one.to_string())),
            ("--passes", used.passes.map(|how| how.to_string())),
            ("--pass-model", used.pass_model.as_ref().and(pass_model.as_ref()).map(path)),
            ("--size-model", size_model.as_ref().map(path)),
        ];
        let words = options.iter().filter_map(|(name, value)| Some([*name, value.as_deref()?]));
        let settings = shlex::try_join(words.flatten())?;
        let clang = shlex::try_quote(&path(&project.host.path))?.into_owned();
        let lines = counted(decisions.all_lines().count(), "line");
        let mut steps =
            vec![format!("Wrote {lines} to '{}'. To get these sizes:", self.output.display())];
        match &project.build {
            Build::Cargo(package) => {
                let arguments = shlex::try_join(package.arguments.iter().map(String::as_str))?;
                steps.push(format!("  ounce cargo {settings} build {arguments}"));
                let flags = package.wasm_opt.as_ref().map(|flags| flags.join(" "));
                steps.extend(flags.map(|flags| format!("  then wasm-opt {flags}")));
            }
            Build::Clang(_) => {
                steps.push(format!("  compile with  $(ounce flags {clang} {settings})"))
            }
        }
        let mut links = BTreeSet::new();
        if !project.has_links() && project.compiles().iter().any(CompileStep::uses_lto) {
            links.insert(format!("$(ounce flags {clang} --link {settings})"));
        }
        // Other linkers cannot load the plugin, and the sizes are those without it.
        for LtoLinker { program, is_driver } in &built.lto_linkers {
            let direct = |lld: &PathBuf| -> anyhow::Result<_> {
                Ok(format!("$(ounce flags {} {settings})", shlex::try_quote(&path(lld))?))
            };
            links.insert(match HostProgram::identify(program) {
                _ if !is_driver => direct(program)?,
                Ok(_) => format!("$(ounce flags {clang} --link {settings})"),
                Err(_) => {
                    format!("$(printf -- '-Wl,%s ' {})", direct(&project.host.tool("ld.lld")?)?)
                }
            });
        }
        steps.extend(links.iter().map(|flags| format!("  link with     {flags}")));
        Ok(steps)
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

/// A log gets a line for each new best.
fn progress_display() -> impl Fn(Event) + Sync {
    let (status, logged) = (Status::new("starting"), AtomicI64::new(i64::MIN));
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
            let minutes = enough.as_secs() / 60 + 1;
            status.warn(&format!("the budget buys {bought}. `--budget {minutes}m` would do."));
        }
    }
}

fn summary(tuned: &Tuned) -> String {
    let start = match (tuned.start, tuned.variant.resolved().has_stock_base) {
        (Start::EarlierFile, _) => "Resumed from the earlier decisions",
        (Start::Stock, _) | (_, true) => "Started from stock",
        (Start::Policy, _) => "Started from the policy",
    };
    let Progress { trials, measured_moves, open_moves, .. } = tuned.progress;
    let ending = match tuned.ending {
        Ending::NothingLeft => "Nothing is left to try.".to_owned(),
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
