//! Searches for the decisions that make a project's binaries smallest.
//!
//! The moves that pay in a round are built together, and kept only if the linked images confirm it.

mod agenda;
mod compounds;
mod exceptions;
mod forecast;
mod judge;
mod short_paths;
mod start;

use std::path::Path;
use std::time::Instant;

use agenda::Agenda;
pub use judge::added_crossings;
use ounce_formats::decisions::Decisions;
pub use start::Start;

use super::engine::{Engine, Goal, State};
use super::history::History;
use super::moves::{Maker, Move, stable_hash};
use super::reading::Reading;
use super::{Ending, Limit, Progress, Survey};
use crate::image::Image;
use crate::project::Project;
use crate::trial::{Purpose, Variant, builder};
use crate::{Error, Result};

pub struct Tuning<'a> {
    pub project: &'a Project,
    /// The bare plugin.
    pub library: &'a Path,
    pub output: &'a Path,
    /// What `output` held before.
    pub earlier: Option<Decisions>,
    pub variant: Variant,
    pub policy_id: String,
    /// A time counts for the whole run, with its first builds and its last.
    pub limit: Limit,
}

pub struct Tuned {
    pub stock: Vec<Image>,
    /// As the saved file makes them.
    pub images: Vec<Image>,
    pub decisions: Decisions,
    pub start: Start,
    pub start_bytes: u64,
    pub active_units: usize,
    pub units: usize,
    pub progress: Progress,
    pub ending: Ending,
    /// Of the builds that their flips broke.
    pub failures: Vec<Error>,
}

impl Tuning<'_> {
    /// Saves the file at each improvement, so that a kill loses only the last round.
    pub fn run(&self, report: &(dyn Fn(Progress) + Sync)) -> Result<Tuned> {
        let began = Instant::now();
        let trials = builder(self.project, self.library, Purpose::Search)?;
        let policy = State::build(&*trials, self.policy_variant(), None)?;
        policy.built.require_trace()?;
        let first_build = began.elapsed();
        let stock = trials.build(None, Some(&policy.built))?.images;
        let stock_build = began.elapsed() - first_build;
        let seed = self.earlier.as_ref().map(|earlier| stable_hash(earlier.to_string()));
        let agenda = Agenda::new(&Survey::new(&policy.built), seed);
        let (start, current) = self.choose_start(&*trials, &stock, policy)?;
        let tuned = Tuned {
            images: current.built.images.clone(),
            decisions: current.variant.decisions.clone(),
            start,
            start_bytes: current.built.bytes(),
            active_units: current.built.active_units(),
            units: current.built.units.len(),
            progress: Progress::default(),
            ending: Ending::Limit,
            failures: Vec::new(),
            stock,
        };
        // The last build, from source, takes about as long as the first.
        let limit = match self.limit {
            Limit::Time(budget) => {
                Limit::Time(budget.saturating_sub(began.elapsed() + first_build))
            }
            trials => trials,
        };
        let first = current.variant.clone();
        let mut engine = Engine::new(&*trials, current, limit, report);
        engine.trial_time = stock_build;
        let mut climb = Climb { tuning: self, agenda, tuned };
        climb.tuned.decisions.save(self.output)?;
        engine.progress.saved_bytes = climb.tuned.saved_bytes();
        let ending = match engine.run(&mut climb).and_then(|it| climb.verify(first).map(|()| it)) {
            Err(Error::Interrupted) => Ending::Interrupted,
            other => other?,
        };
        let progress = engine.progress;
        Ok(Tuned { ending, progress, failures: engine.into_failures()?, ..climb.tuned })
    }
}

impl Tuned {
    fn saved_bytes(&self) -> i64 {
        total(&self.stock) as i64 - total(&self.images) as i64
    }
}

struct Climb<'a> {
    tuning: &'a Tuning<'a>,
    agenda: Agenda,
    /// The engine's build runs ahead of it while padding hides the gains.
    tuned: Tuned,
}

impl Goal for Climb<'_> {
    fn propose(&self, maker: &Maker<'_, '_>, history: &History) -> Vec<Move> {
        self.agenda.propose(maker, history)
    }

    fn keep(&mut self, engine: &mut Engine<'_>, measured: Vec<(Move, Reading)>) -> Result<()> {
        let mut winners = Vec::new();
        for (tried, reading) in measured {
            self.agenda.shares.record(&reading.shares, reading.callee_bytes);
            winners.extend(reading.allowed_gain().filter(|&it| it > 0).map(|gain| (gain, tried)));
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

impl Climb<'_> {
    /// Takes `next` if it is a step forward.
    fn advance(&mut self, current: &State, next: &mut State) -> Result<bool> {
        // Hand-written lines can hold a binary above stock. It may then only shrink.
        let limits = [&self.tuned.stock, &current.built.images];
        let is_allowed = limits.iter().any(|limit| judge::is_within(limit, &next.built));
        if !is_allowed || judge::weight(&next.built) >= judge::weight(&current.built) {
            return Ok(false);
        }
        next.drop_stale_lines(self.tuning.project);
        if next.built.bytes() < total(&self.tuned.images) {
            self.save(next.built.images.clone(), next.variant.decisions.clone())?;
        }
        Ok(true)
    }

    fn save(&mut self, images: Vec<Image>, decisions: Decisions) -> Result<()> {
        (self.tuned.images, self.tuned.decisions) = (images, decisions);
        Ok(self.tuned.decisions.save(self.tuning.output)?)
    }

    /// Builds the saved file from source, as the user will, and reports those sizes.
    fn verify(&mut self, start: Variant) -> Result<()> {
        let Tuning { project, library, .. } = self.tuning;
        let from_source = builder(project, library, Purpose::Report)?;
        let mut variant = Variant { decisions: self.tuned.decisions.clone(), ..start.clone() };
        let mut built = from_source.build(Some(&variant), None)?;
        if !judge::is_within(&self.tuned.stock, &built) && built.bytes() > self.tuned.start_bytes {
            (built, variant) = (from_source.build(Some(&start), Some(&built))?, start);
        }
        self.save(built.images, variant.decisions)
    }
}

fn total(images: &[Image]) -> u64 {
    images.iter().map(|image| image.bytes).sum()
}
