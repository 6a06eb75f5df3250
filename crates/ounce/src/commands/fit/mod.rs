//! `ounce fit`.

mod goal;
mod ladder;
mod summary;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use clap::builder::PossibleValuesParser;
use goal::Goal;
use ladder::Ladder;
use ounce_build::Error;
use ounce_build::project::Project;
use ounce_build::scratch::Scratch;
use ounce_build::search::check::has_tuned_lines;
use ounce_build::search::tune::{Event, Judge, Tuned, TunedFile, Tuning};
use ounce_build::search::{Ending, Limit, State};
use ounce_build::trial::{Builder, Built, Purpose, Variant};
use ounce_formats::decisions::Decisions;
use ounce_formats::settings::Settings;
use summary::Summary;

use super::tune::{parse_budget, progress_display, warn_of_failures};
use crate::arguments::{ProjectArguments, SettingsArguments, builder_for};
use crate::options::{Bench, BuildOption, Facts, LLD, MEASURE, OPTIONS, Risk};
use crate::output::{check_writable, claim};
use crate::progress::Status;
use crate::stack_gate::StackGate;
use crate::{CHECK_FAILED, limits, store};

/// `measure` is tried before the riskier options if no more than this is missing.
const REACH_OF_MEASURE_PERCENT: u64 = 4;
/// If that fails, the options and the search must still have their time.
const BUILDS_TO_MEASURE_EARLY: u32 = 40;

/// Find the stock options and the decisions that make a project fit, and print the lines to add
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ounce fit build -o app.decisions --max-bytes FLASH=64K
  ounce fit recorded -o app.decisions --budget 15m --skip lto")]
pub struct Fit {
    /// The decisions file. If it exists, the search resumes from it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Stop once the binaries together have at most N bytes of flash, or each has in a memory
    /// region of its linker script. N may end in K or M; may be repeated [default: what the regions
    /// hold if a link overflows, else as few as can be found]
    #[arg(long, value_name = "[REGION=]N")]
    max_bytes: Vec<limits::Limit>,
    /// How long to run at most, such as 90s or 1h
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_budget)]
    budget: Duration,
    /// Try every option and then this many trial builds instead, which makes the result reproducible
    #[arg(long, value_name = "N", conflicts_with = "budget")]
    trials: Option<usize>,
    /// Do not try this option; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = option_names())]
    skip: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    stack: StackGate,
    #[command(flatten)]
    project: ProjectArguments,
    #[command(flatten)]
    settings: SettingsArguments,
}

fn option_names() -> PossibleValuesParser {
    let names = OPTIONS.iter().map(|option| option.name).filter(|name| *name != MEASURE.name);
    PossibleValuesParser::new(std::collections::BTreeSet::from_iter(names))
}

/// What the steps of one run share.
struct Run<'a> {
    command: &'a Fit,
    project: &'a Project,
    file: &'a TunedFile,
    /// With the command's settings.
    given: &'a Variant,
    stock: &'a Built,
    status: &'a Status,
    began: Instant,
}

impl Fit {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let began = Instant::now();
        check_writable(&self.output)?;
        ensure!(
            !std::path::absolute(&self.output)?.to_string_lossy().contains(char::is_control),
            "no build file can name {:?}, since its path has a control character. Name another file.",
            self.output
        );
        let _claim = claim(&self.output)?;
        let given = self.settings.variant()?;
        let models = self.settings.model_ids()?;
        let file = TunedFile::open(&self.output, self.settings.decisions.as_deref(), models)?;
        let project = self.project.open()?;
        let status = Status::new("building stock");
        let builder = builder_for(&project, Purpose::Check)?;
        let stock = builder.build(None, None)?;
        stock.require_rebuilt()?;
        let (command, project, given, stock) = (&self, &project, &given, &stock);
        let summary = Run { command, project, file: &file, given, stock, status: &status, began }
            .fit(builder)?;
        drop(status);
        if self.json {
            writeln!(stdout(), "{}", serde_json::to_string_pretty(&summary)?)?;
        } else {
            summary.print(&mut stdout())?;
        }
        summary.failures.iter().for_each(|failure| eprintln!("check failed: {failure}"));
        Ok(if summary.fits { ExitCode::SUCCESS } else { CHECK_FAILED.into() })
    }

    /// A setting that the command names is the user's word on it.
    fn allows(&self, option: &BuildOption, facts: &Facts<'_>) -> bool {
        let SettingsArguments { always_inline, driver_code, stack_growth, .. } = &self.settings;
        let named = [
            ("weigh", always_inline.is_some()),
            ("driver-code", driver_code.is_some()),
            ("stack-growth", stack_growth.is_some()),
            // The search saves what it would choose.
            (MEASURE.name, true),
        ];
        let is_skipped = |name: &str| self.skip.iter().any(|skipped| skipped == name);
        let lacks_lld = is_skipped(LLD.name) && facts.switches_linker(option);
        !(named.contains(&(option.name, true)) || is_skipped(option.name) || lacks_lld)
    }
}

impl Run<'_> {
    fn fit(&self, builder: Box<dyn Builder + '_>) -> anyhow::Result<Summary> {
        let Self { command, project, stock, status, .. } = *self;
        let goal = Goal::new(&command.max_bytes, &stock.binaries)?;
        // A mistyped name is best found now.
        command.stack.require_entries(&stock.binaries)?;
        if goal.is_reached(&stock.binaries) {
            return Summary::of_stock(self, &goal);
        }
        status.set("building with ounce".into());
        let (stock_time, began) = (self.began.elapsed(), Instant::now());
        let plain = self.file.policy_variant(self.given, project.host.llvm);
        let flag = self.with_flag(&plain, &*builder, &goal)?;
        let build_time = builder.trial_time().unwrap_or(stock_time.min(began.elapsed()));
        // Cargo's dependencies serve one builder at a time.
        drop(builder);

        let facts = Facts::new(project, stock, &flag.built, &flag.variant)?;
        let open = facts.options().into_iter().filter(|it| command.allows(it, &facts)).collect();
        let stack_limits = |image: &_| command.stack.limits_in(image);
        let ((taken, listed, untried), notes) = (Default::default(), facts.obstacles());
        let mut ladder = Ladder {
            bench: Bench::new(facts, &stack_limits, Some(&plain.decisions))?,
            goal: &goal,
            status,
            deadline: command
                .trials
                .is_none()
                .then(|| self.began.checked_add(command.budget))
                .flatten(),
            build_time,
            open,
            taken,
            listed,
            untried,
            notes,
        };
        let mut tuned = None;
        let is_interrupted = match self.take_steps(&mut ladder, &mut tuned) {
            Err(error) if matches!(error.downcast_ref(), Some(Error::Interrupted)) => true,
            other => {
                other.map(|()| tuned.as_ref().is_some_and(|it| it.ending == Ending::Interrupted))?
            }
        };
        ounce_build::process::resume();
        Summary::new(self, &ladder, tuned.as_ref(), is_interrupted)
    }

    /// With the lines that the user has. Where that does not pay, the plugin only watches.
    fn with_flag(
        &self,
        plain: &Variant,
        builder: &dyn Builder,
        goal: &Goal<'_>,
    ) -> anyhow::Result<State> {
        let stack_limits = &|image: &_| self.command.stack.limits_in(image);
        let judge = Judge { stock: self.stock, unamended: None, stack_limits };
        let build = |mut variant: Variant, similar: &Built| {
            let built = builder.build(Some(&variant), Some(similar))?;
            self.file.complete_header(&mut variant, &built)?;
            Ok(State { variant, built })
        };
        let earlier = self.file.earlier.as_ref().filter(|file| has_tuned_lines(file));
        let given = Some(&self.given.decisions).filter(|file| has_tuned_lines(file));
        let variant = earlier.or(given).map_or_else(|| plain.clone(), |it| plain.with_lines_of(it));
        let attempt = build(variant, self.stock).and_then(|state| judge.repair(state, build));
        let cause = match attempt {
            Ok(state) => match judge.violations(&state.built).pop() {
                // Earlier lines may pay again once the options are back.
                None if earlier.is_some()
                    || goal.prefers(&state.built.binaries, &self.stock.binaries) =>
                {
                    return Ok(state);
                }
                violation => violation.map(|it| it.cause + "."),
            },
            Err(error) if error.is_refusal() => Some(error.to_string()),
            Err(error) => return Err(error.into()),
        };
        if let Some(cause) = cause {
            ensure!(
                earlier.is_none(),
                Error::EarlierFileKept { path: self.file.path.clone(), cause }
            );
            self.status.warn(&format!("the flag is left out for now. With it, {cause}"));
        }
        let state = judge.repair(build(plain.clone().on_stock(), self.stock)?, build)?;
        if let Some(violation) = judge.violations(&state.built).pop() {
            bail!(Error::HandWrittenHazard {
                path: self.file.path.clone(),
                cause: violation.cause
            });
        }
        Ok(state)
    }

    /// `tuned` gets the result of the search as soon as there is one.
    fn take_steps(&self, ladder: &mut Ladder<'_>, tuned: &mut Option<Tuned>) -> anyhow::Result<()> {
        ladder.climb(Risk::Low)?;
        if self.may_fit_by_measuring(ladder) {
            let scratch = Scratch::new()?;
            let mut aside = self.file.clone();
            aside.path = scratch.path().join("decisions");
            let measured = self.tune(ladder, &aside, Limit::Trials(0))?;
            *tuned = Some(measured).filter(|it| ladder.goal.is_reached(&it.binaries));
        }
        if tuned.is_some() {
            return ladder.list_the_rest();
        }
        ladder.climb(Risk::High)?;
        if ladder.fits() {
            ladder.shorten()?;
        }
        ladder.list_the_rest()?;
        let left = Limit::Time(self.command.budget.saturating_sub(self.began.elapsed()));
        *tuned =
            Some(self.tune(ladder, self.file, self.command.trials.map_or(left, Limit::Trials))?);
        Ok(())
    }

    /// An earlier search has already measured.
    fn may_fit_by_measuring(&self, ladder: &Ladder<'_>) -> bool {
        let built = ladder.top().1;
        let reach = built.bytes() * REACH_OF_MEASURE_PERCENT / 100;
        (1..=reach).contains(&ladder.goal.missing_bytes(&built.binaries))
            && !self.file.earlier.as_ref().is_some_and(has_tuned_lines)
            && ladder.has_time_for(BUILDS_TO_MEASURE_EARLY)
    }

    /// It also runs where the build fits already, to check ounce against stock with the same options.
    fn tune(&self, ladder: &Ladder<'_>, file: &TunedFile, limit: Limit) -> anyhow::Result<Tuned> {
        let changes = ladder.taken.last().map(|top| top.changes.clone()).unwrap_or_default();
        let project = ladder.bench.project_with(&changes);
        // The search finds the earlier lines in the file, and chooses its base itself.
        let Decisions { lines, passes, base, .. } = self.given.decisions.clone();
        let decisions = Decisions { lines, passes, base, ..ladder.top().0.decisions.clone() };
        // An option may have changed those that the header holds.
        let (always_inline, driver_code, stack_growth) = Default::default();
        let settings =
            Settings { always_inline, driver_code, stack_growth, ..self.given.settings.clone() };
        let (display, fits) = (progress_display(self.status, self.began.elapsed()), ladder.fits());
        let tuned = Tuning {
            project: &project,
            library: &store::library(&project.host)?,
            file,
            variant: Variant { settings, decisions },
            stack_limits: ladder.bench.stack_limits,
            unamended: project.is_amended.then_some(self.stock),
            is_enough: &|binaries| ladder.goal.is_reached(binaries),
            limit,
            report: &|event| match event {
                Event::ShortBudget { .. } if fits => {}
                event => display(event),
            },
        }
        .run()?;
        warn_of_failures(&tuned.failures);
        Ok(tuned)
    }
}
