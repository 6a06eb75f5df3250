//! Searches for the decisions that make a project's binaries smallest.
//!
//! The moves that pay in a round are built together, and kept only if the linked images confirm it.

mod compounds;
mod exceptions;
mod file;
mod forecast;
mod judge;
mod measured_lines;
mod measuring;
mod passes;
mod proposer;
mod short_paths;
mod start;
mod unjudged;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

pub use file::TunedFile;
pub use judge::{Judge, Violation};
use measuring::BUILDS_TO_MEASURE;
use ounce_formats::decisions::Pattern;
use proposer::Proposer;
pub use start::Start;
use start::Starter;

use super::check::stale_lines;
use super::engine::{Engine, Goal, State};
use super::history::MoveHistory;
use super::moves::{Move, MoveFactory, stable_hash};
use super::outcome::Outcome;
use super::{Ending, Limit, Progress};
use crate::linked::LinkedBinary;
use crate::project::{Build, Project};
use crate::trial::{Built, Purpose, StackLimits, Variant, builder};
use crate::{Error, Result};

/// A budget that buys fewer trials is called short.
const FEW_TRIALS: u32 = 10;
const ENOUGH_TRIALS: u32 = 30;

pub enum Event {
    /// A long step before or after the search begins.
    Step(&'static str),
    Progress(Progress),
    /// The budget buys only about this many trials.
    ShortBudget {
        trials: u32,
        enough: Duration,
    },
    /// The budget lacks this much for the search to start from `--passes measure`.
    NoTimeToMeasure {
        lacking: Duration,
    },
}

pub struct Tuning<'a> {
    pub project: &'a Project,
    /// The bare plugin.
    pub library: &'a Path,
    pub file: &'a TunedFile,
    pub variant: Variant,
    pub stack_limits: StackLimits<'a>,
    /// See [`Judge::unamended`].
    pub unamended: Option<&'a Built>,
    /// Ends the search at the first result for which it holds.
    pub is_enough: &'a (dyn Fn(&[LinkedBinary]) -> bool + Sync),
    /// A time counts for the whole run, with its first builds and its last.
    pub limit: Limit,
    pub report: &'a (dyn Fn(Event) + Sync),
}

pub struct Tuned {
    pub stock: Vec<LinkedBinary>,
    /// As the saved file makes them.
    pub binaries: Vec<LinkedBinary>,
    /// The file, and the settings that it must be used with.
    pub variant: Variant,
    /// How many tuned lines were kept though they match nothing in this build.
    pub unjudged_lines: usize,
    pub start: Start,
    pub start_bytes: u64,
    /// The total under `--passes measure`, if that was built and keeps the promises.
    pub measured_bytes: Option<u64>,
    /// The search's last build, whose traces show where the plugin acts.
    pub built: Built,
    pub progress: Progress,
    pub ending: Ending,
    /// Of the starts and the trials that did not build.
    pub failures: Vec<Error>,
}

impl Tuning<'_> {
    /// Saves the file at each improvement, so that a kill loses only the last round.
    pub fn run(&self) -> Result<Tuned> {
        let began = Instant::now();
        (self.report)(Event::Step("building stock"));
        let trials = builder(self.project, self.library, Purpose::Search)?;
        let front_end = began.elapsed();
        let stock = trials.build(None, None)?;
        stock.require_rebuilt()?;
        let whole_build = began.elapsed();
        let trial_time = trials.trial_time().unwrap_or(whole_build - front_end);
        // Where saved bitcode gives the user's own binaries, a build from source adds nothing.
        let is_exact = matches!(self.project.build, Build::Cargo(_))
            || stock.binaries.iter().all(|it| it.original_bytes() == Some(it.bytes));
        let last_build = if is_exact { Duration::ZERO } else { whole_build };
        let to_measure = trial_time * if self.measures() { BUILDS_TO_MEASURE } else { 0 };
        self.judge_budget(2 * whole_build - front_end + to_measure + last_build, trial_time);

        let seed = self.file.earlier.as_ref().map(|file| stable_hash(file.to_string()));
        let mut proposer = Proposer::new(self.project, &self.variant.settings, seed);
        let limit = || match self.limit {
            Limit::Time(budget) => Limit::Time(budget.saturating_sub(began.elapsed() + last_build)),
            trials => trials,
        };
        let (tuning, builder, deadline) = (self, &*trials, limit().deadline());
        let judge =
            Judge { stock: &stock, unamended: self.unamended, stack_limits: self.stack_limits };
        let (failures, unjudged) = Default::default();
        let mut starter = Starter {
            tuning,
            builder,
            judge,
            proposer: &mut proposer,
            failures,
            deadline,
            unjudged,
            earlier_bytes: None,
            measured_bytes: None,
        };
        let (mut start, mut current) = starter.choose()?;
        self.file.save(&current.variant.decisions)?;
        let mut before_search = Ok(());
        match starter.measured_start((start, &current), trial_time) {
            Ok(Some(measured)) => (start, current) = (Start::Measurement, measured),
            other => before_search = other.map(drop),
        }
        let Starter { failures, mut unjudged, measured_bytes, .. } = starter;
        // The tuned lines that are stale by now were kept on purpose.
        let mut stale = stale_lines(&current.variant.decisions, &current.built);
        stale.retain(|line, _| line.is_tuned());
        unjudged.extend(stale.keys().map(ToString::to_string));
        let first = current.variant.clone();
        let binaries = if first.is_idle() { &stock.binaries } else { &current.built.binaries };
        let tuned = Tuned {
            stock: stock.binaries.clone(),
            binaries: binaries.clone(),
            variant: first.clone(),
            unjudged_lines: stale.len(),
            start,
            start_bytes: total(binaries),
            measured_bytes,
            built: Built::default(),
            progress: Progress::default(),
            ending: Ending::Limit,
            failures: Vec::new(),
        };
        self.file.save(&first.decisions)?;
        let report = |progress| (self.report)(Event::Progress(progress));
        let mut engine = Engine::new(builder, current, limit(), &report);
        (engine.trial_time, engine.failures) = (trial_time.into(), failures.into());
        engine.progress.saved_bytes = tuned.saved_bytes();
        let mut minimizer = Minimizer { tuning, judge, proposer, unjudged, tuned };
        let ending = before_search.and_then(|()| engine.run(&mut minimizer)).and_then(|ending| {
            (minimizer.tuned.progress, minimizer.tuned.ending) = (engine.progress, ending);
            let has_result = minimizer.tuned.has_result();
            (has_result && !is_exact).then(|| minimizer.verify(first)).transpose().map(|_| ending)
        });
        let ending = match ending {
            Err(Error::Interrupted) => Ending::Interrupted,
            other => other?,
        };
        let (progress, built) = (engine.progress, std::mem::take(&mut engine.current.built));
        Ok(Tuned { ending, progress, built, failures: engine.into_failures()?, ..minimizer.tuned })
    }

    fn policy_variant(&self) -> Variant {
        self.file.policy_variant(&self.variant, self.project.host.llvm)
    }

    fn judge_budget(&self, other_builds: Duration, trial_time: Duration) {
        // About every fourth build confirms a round.
        let each = trial_time * 4 / 3;
        if let Limit::Time(budget) = self.limit
            && let trials @ ..FEW_TRIALS =
                budget.saturating_sub(other_builds).div_duration_f64(each) as u32
        {
            (self.report)(Event::ShortBudget {
                trials,
                enough: other_builds + each * ENOUGH_TRIALS,
            });
        }
    }
}

impl Tuned {
    /// Whether anything was measured, or there was nothing to measure.
    pub fn has_result(&self) -> bool {
        self.progress.trials > 0
            || self.ending == Ending::NothingLeft
            || self.start == Start::Measurement
    }

    fn saved_bytes(&self) -> i64 {
        total(&self.stock) as i64 - total(&self.binaries) as i64
    }
}

struct Minimizer<'a> {
    tuning: &'a Tuning<'a>,
    judge: Judge<'a>,
    proposer: Proposer,
    /// See [`Starter::unjudged`].
    unjudged: BTreeSet<String>,
    /// The engine's build runs ahead of it while padding hides the gains.
    tuned: Tuned,
}

impl Goal for Minimizer<'_> {
    fn propose(&self, factory: &MoveFactory<'_, '_>, history: &MoveHistory) -> Vec<Move> {
        self.proposer.propose(factory, history)
    }

    fn offenders(&self, trial: &Built) -> Vec<String> {
        self.judge.violations(trial).into_iter().flat_map(|it| it.functions).collect()
    }

    fn is_reached(&self) -> bool {
        (self.tuning.is_enough)(&self.tuned.binaries)
    }

    fn keep(&mut self, engine: &mut Engine<'_>, measured: Vec<(Move, Outcome)>) -> Result<()> {
        let mut winners = Vec::new();
        for (tried, outcome) in measured {
            self.proposer.shares.record(&outcome.shares, outcome.callee_bytes);
            winners.extend(outcome.allowed_gain().filter(|&it| it > 0).map(|gain| (gain, tried)));
        }
        winners.sort_by_key(|&(gain, _)| -gain);
        let mut chosen: Vec<(i64, Move)> = Vec::new();
        for (gain, winner) in winners {
            if chosen.iter().any(|(_, other)| winner.is_nested_with(other)) {
                engine.history.postpone(&winner);
            } else {
                chosen.push((gain, winner));
            }
        }
        engine.confirm(&chosen, |current, next| self.advance(current, next))?;
        engine.progress.saved_bytes = self.tuned.saved_bytes();
        Ok(())
    }
}

impl Minimizer<'_> {
    /// Takes `next` if it is a step forward.
    fn advance(&mut self, current: &State, next: &mut State) -> Result<bool> {
        // Hand-written lines, and the names of Rust's symbols, can hold a binary above stock.
        // It may then only shrink.
        let is_within = |other: &[LinkedBinary], built: &Built| {
            judge::is_within(&self.judge.stock.binaries, built) || judge::is_within(other, built)
        };
        if !is_within(&current.built.binaries, &next.built)
            || judge::weight(&next.built) >= judge::weight(&current.built)
            || !self.judge.violations(&next.built).is_empty()
        {
            return Ok(false);
        }
        next.drop_stale_lines(&self.unjudged);
        let saved = &self.tuned.binaries;
        if next.built.bytes() < total(saved) && is_within(saved, &next.built) {
            self.save(next.built.binaries.clone(), next.variant.clone())?;
        }
        Ok(true)
    }

    fn save(&mut self, binaries: Vec<LinkedBinary>, variant: Variant) -> Result<()> {
        (self.tuned.binaries, self.tuned.variant) = (binaries, variant);
        self.tuning.file.save(&self.tuned.variant.decisions)
    }

    /// Builds the saved file from source, as the user will, and reports those sizes.
    fn verify(&mut self, start: Variant) -> Result<()> {
        let Tuning { project, library, report, .. } = self.tuning;
        report(Event::Step("building the result from source"));
        let from_source = builder(project, library, Purpose::Check)?;
        let mut variant = self.tuned.variant.clone();
        let mut built = from_source.build(Some(&variant), None)?;
        let is_safe = |built: &Built| self.judge.violations(built).is_empty();
        if (built.bytes() > self.tuned.start_bytes || !is_safe(&built)) && variant != start {
            let first = from_source.build(Some(&start), Some(&built))?;
            let is_usable = judge::is_within(&self.tuned.stock, &built) && is_safe(&built);
            if first.bytes() <= built.bytes() || !is_usable {
                (built, variant) = (first, start);
            }
        }
        if !is_safe(&built) {
            // The trials did not make the user's code, so none of their findings can be trusted.
            variant.decisions.stock.insert(Pattern::Function("*".into()));
            built = from_source.build(Some(&variant), Some(&built))?;
        }
        self.save(built.binaries, variant)
    }
}

fn total(binaries: &[LinkedBinary]) -> u64 {
    binaries.iter().map(|binary| binary.bytes).sum()
}
