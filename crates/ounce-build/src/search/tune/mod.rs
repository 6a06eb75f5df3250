//! Searches for the decisions that make a project's binaries smallest.
//!
//! A round measures many moves in a few parallel trials, all against one build. Those that pay
//! are then built together, and are kept only if the linked images confirm it.

mod agenda;
mod compounds;
mod exceptions;
mod forecast;
mod judge;
mod moves;
mod short_paths;
mod start;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use agenda::{Agenda, Reading};
pub use judge::added_crossings;
use moves::{Move, stable_hash};
use ounce_formats::decisions::Decisions;
use rayon::prelude::*;
pub use start::Origin;
use start::State;

use super::Survey;
use crate::image::Image;
use crate::project::Project;
use crate::trial::{Builder, Purpose, Variant, builder};
use crate::{Error, Result};

/// Early rounds are short, so that the largest gains are saved soon and the rest build on them.
const FIRST_ROUND_TRIALS: usize = 2;
const MAX_ROUND_TRIALS: usize = 8;
/// The builds that one round may spend on finding which of its winners hold.
const MAX_CONFIRMATIONS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// For the whole run, with its first builds and its last.
    Time(Duration),
    Trials(usize),
}

pub struct Tuning<'a> {
    pub project: &'a Project,
    /// The bare plugin.
    pub library: &'a Path,
    pub output: &'a Path,
    /// What `output` held before.
    pub earlier: Option<Decisions>,
    pub variant: Variant,
    pub policy_id: String,
    pub limit: Limit,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub trials: usize,
    pub measured_moves: usize,
    pub open_moves: usize,
    /// Against stock, by the file as it is saved now.
    pub saved_bytes: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    NothingLeft,
    Limit,
    Interrupted,
}

pub struct Tuned {
    pub stock: Vec<Image>,
    /// As the saved file makes them.
    pub images: Vec<Image>,
    pub decisions: Decisions,
    pub origin: Origin,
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
        let (origin, current) = self.choose_start(&*trials, &stock, policy)?;
        let tuned = Tuned {
            images: current.built.images.clone(),
            decisions: current.variant.decisions.clone(),
            origin,
            start_bytes: current.built.bytes(),
            active_units: current.built.active_units(),
            units: current.built.units.len(),
            progress: Progress::default(),
            ending: Ending::Limit,
            failures: Vec::new(),
            stock,
        };
        // The last build, from source, takes about as long as the first.
        let deadline = match self.limit {
            Limit::Time(budget) => began.checked_add(budget.saturating_sub(first_build)),
            Limit::Trials(_) => None,
        };
        let (builder, trial_time) = (&*trials, stock_build);
        let mut search = Search {
            tuning: self,
            builder,
            report,
            agenda,
            current,
            tuned,
            deadline,
            trial_time,
            failures: Mutex::default(),
        };
        search.save()?;
        let start = search.current.variant.clone();
        match search.climb().and_then(|ending| search.verify(start).map(|()| ending)) {
            Ok(ending) => search.tuned.ending = ending,
            Err(Error::Interrupted) => search.tuned.ending = Ending::Interrupted,
            Err(error) => return Err(error),
        }
        let mut failures = search.failures.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Progress { trials, measured_moves, .. } = search.tuned.progress;
        if measured_moves == 0 && failures.len() >= trials.max(1) {
            return Err(failures.swap_remove(0));
        }
        Ok(Tuned { failures, ..search.tuned })
    }
}

struct Search<'a> {
    tuning: &'a Tuning<'a>,
    builder: &'a dyn Builder,
    report: &'a (dyn Fn(Progress) + Sync),
    agenda: Agenda,
    /// It runs ahead of the saved file while padding hides its gains.
    current: State,
    tuned: Tuned,
    deadline: Option<Instant>,
    /// Of late, with the machine's cores shared among the trials.
    trial_time: Duration,
    failures: Mutex<Vec<Error>>,
}

impl Search<'_> {
    fn climb(&mut self) -> Result<Ending> {
        let mut round_trials = FIRST_ROUND_TRIALS;
        loop {
            let trials = self.affordable_trials(round_trials);
            let survey = Survey::new(&self.current.built);
            let (batches, open_moves) = self.agenda.plan(&survey, &self.current.variant, trials);
            self.tuned.progress.open_moves = open_moves;
            (self.report)(self.tuned.progress);
            if batches.is_empty() {
                return Ok(if open_moves == 0 { Ending::NothingLeft } else { Ending::Limit });
            }
            let began = Instant::now();
            let readings =
                batches.par_iter().with_max_len(1).map(|batch| self.measure(&survey, batch));
            let readings = readings.collect::<Result<Vec<_>>>()?;
            self.trial_time = began.elapsed().div_f64(batches.len() as f64);
            self.tuned.progress.trials += batches.len();

            let mut winners = Vec::new();
            for (tried, reading) in
                batches.into_iter().flatten().zip(readings.into_iter().flatten())
            {
                let gain = reading.gain;
                self.tuned.progress.measured_moves += usize::from(gain.is_some());
                self.agenda.record(&tried, reading);
                winners.extend(gain.filter(|&gain| gain > 0).map(|gain| (gain, tried)));
            }
            self.take(winners)?;
            round_trials = (round_trials + 2).min(MAX_ROUND_TRIALS);
        }
    }

    fn affordable_trials(&self, wanted: usize) -> usize {
        if let Limit::Trials(limit) = self.tuning.limit {
            // Nothing here may depend on the machine, or the result would.
            return wanted.min(limit - self.tuned.progress.trials);
        }
        let left = self
            .deadline
            .map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
        let builds = left.div_duration_f64(self.trial_time) as usize;
        // One build is kept for confirming the round's winners.
        builds.saturating_sub(1).min(wanted.max(rayon::current_num_threads()))
    }

    fn measure(&self, survey: &Survey<'_>, batch: &[Move]) -> Result<Vec<Reading>> {
        let unknown = || batch.iter().map(|_| Reading::default()).collect();
        let trial = self.attempt(batch.iter().map(|one| (None, one)))?;
        Ok(trial.map_or_else(unknown, |trial| judge::read(survey, &trial.built, batch)))
    }

    /// `None` if the moves break the build, as they can by failing a linker script's assertion.
    fn attempt<'m>(
        &self,
        moves: impl Iterator<Item = (Option<i64>, &'m Move)>,
    ) -> Result<Option<State>> {
        let mut variant = self.current.variant.clone();
        moves.for_each(|(gain, one)| one.apply(&mut variant, gain));
        match State::build(self.builder, variant, Some(&self.current.built)) {
            Err(failure @ Error::Failed { .. }) => {
                self.failures.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Builds the winners together. A set that does not hold is tried again in halves.
    fn take(&mut self, mut winners: Vec<(i64, Move)>) -> Result<()> {
        winners.sort_by_key(|&(gain, _)| -gain);
        let mut chosen: Vec<(i64, Move)> = Vec::new();
        for (gain, winner) in winners {
            if chosen.iter().any(|(_, other)| winner.is_nested_with(other)) {
                self.agenda.postpone(&winner);
            } else {
                chosen.push((gain, winner));
            }
        }
        let (mut pending, mut builds) = (vec![&chosen[..]], 0);
        while let Some(set) = pending.pop().filter(|set| !set.is_empty()) {
            let is_late = builds > 0 && self.deadline.is_some_and(|end| Instant::now() > end);
            if builds == MAX_CONFIRMATIONS || is_late {
                break;
            }
            builds += 1;
            let next = self.attempt(set.iter().map(|(gain, one)| (Some(*gain), one)))?;
            match next.filter(|next| self.is_step_forward(next)) {
                Some(next) => self.advance(next)?,
                None if set.len() > 1 => {
                    let (better, worse) = set.split_at(set.len() / 2);
                    pending.extend([worse, better]);
                }
                None => {}
            }
        }
        Ok(())
    }

    fn is_step_forward(&self, next: &State) -> bool {
        // Hand-written lines can hold a binary above stock. It may then only shrink.
        let is_allowed = [&self.tuned.stock, &self.current.built.images]
            .iter()
            .any(|limit| judge::is_within(limit, &next.built));
        is_allowed && judge::weight(&next.built) < judge::weight(&self.current.built)
    }

    fn advance(&mut self, next: State) -> Result<()> {
        self.current = next;
        self.current.drop_stale_lines(self.tuning.project);
        if self.current.built.bytes() < total(&self.tuned.images) {
            self.tuned.images.clone_from(&self.current.built.images);
            self.tuned.decisions.clone_from(&self.current.variant.decisions);
            self.save()?;
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.tuned.decisions.save(self.tuning.output)?;
        self.tuned.progress.saved_bytes =
            total(&self.tuned.stock) as i64 - total(&self.tuned.images) as i64;
        (self.report)(self.tuned.progress);
        Ok(())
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
        (self.tuned.images, self.tuned.decisions) = (built.images, variant.decisions);
        self.save()
    }
}

fn total(images: &[Image]) -> u64 {
    images.iter().map(|image| image.bytes).sum()
}
