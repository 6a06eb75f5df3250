//! The search: propose moves, pack independent ones, build, attribute, and confirm.
//!
//! A round measures many moves in a few parallel trials, all against one build. The engine knows
//! of a move only which functions it changes, and how to apply it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ounce_formats::decisions::Base;
use ounce_formats::settings::FixedPolicy;
use rayon::prelude::*;

use super::Survey;
use super::history::MoveHistory;
use super::moves::{Move, MoveFactory};
use super::outcome::{Outcome, read};
use crate::trial::{Builder, Built, Variant, lock};
use crate::{Error, Result};

/// Early rounds are short, so that the largest gains are saved soon and the rest build on them.
const FIRST_ROUND_TRIALS: usize = 2;
const MAX_ROUND_TRIALS: usize = 8;
/// The builds that one round may spend on finding which of its winners hold.
const MAX_CONFIRMATIONS: usize = 8;
/// The builds that one trial may spend on finding the moves that break it.
const MAX_TRIAL_BUILDS: usize = 16;

/// What a search is for.
pub trait Goal: Sync {
    /// The moves that are worth measuring, best first.
    fn propose(&self, factory: &MoveFactory<'_, '_>, history: &MoveHistory) -> Vec<Move>;

    /// The names of the functions that make a trial unacceptable, whatever it saves.
    fn offenders(&self, _trial: &Built) -> Vec<String> {
        Vec::new()
    }

    /// Whether the search may stop, though moves are left.
    fn is_reached(&self) -> bool {
        false
    }

    /// Takes what a round has measured.
    fn keep(&mut self, engine: &mut Engine<'_>, measured: Vec<(Move, Outcome)>) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Time(Duration),
    Trials(usize),
}

impl Limit {
    /// If the time starts now.
    pub fn deadline(self) -> Option<Instant> {
        let Self::Time(budget) = self else { return None };
        Instant::now().checked_add(budget)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub trials: usize,
    pub measured_moves: usize,
    pub open_moves: usize,
    /// Against stock, by the decisions file as it is saved now.
    pub saved_bytes: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    NothingLeft,
    GoalReached,
    Limit,
    Interrupted,
}

/// A variant as its file will have it, and its build.
pub struct State {
    pub variant: Variant,
    pub built: Built,
}

impl State {
    pub fn build(builder: &dyn Builder, variant: Variant, earlier: Option<&Built>) -> Result<Self> {
        let mut searchable = variant.clone();
        // Both decide alike, but the plugin shows what could be flipped only if it asks a policy.
        if searchable.decisions.base.take_if(|base| *base == Base::Stock).is_some() {
            searchable.settings.policy = Some(FixedPolicy::Stock);
            searchable.settings.model = None;
        }
        Ok(Self { built: builder.build(Some(&searchable), earlier)?, variant })
    }
}

pub struct Engine<'a> {
    builder: &'a dyn Builder,
    pub report: &'a (dyn Fn(Progress) + Sync),
    /// What the moves are measured against.
    pub current: State,
    pub history: MoveHistory,
    pub progress: Progress,
    limit: Limit,
    deadline: Option<Instant>,
    /// Of the last trial, with the machine's cores shared among those that ran beside it.
    pub trial_time: Mutex<Duration>,
    pub failures: Mutex<Vec<Error>>,
}

impl<'a> Engine<'a> {
    pub fn new(
        builder: &'a dyn Builder,
        current: State,
        limit: Limit,
        report: &'a (dyn Fn(Progress) + Sync),
    ) -> Self {
        let (history, progress, trial_time, failures) = Default::default();
        let deadline = limit.deadline();
        Self { builder, report, current, history, progress, limit, deadline, trial_time, failures }
    }

    pub fn run(&mut self, goal: &mut impl Goal) -> Result<Ending> {
        let mut round_trials = FIRST_ROUND_TRIALS;
        while !goal.is_reached() {
            let survey = Survey::new(&self.current.built);
            let mut moves =
                goal.propose(&MoveFactory::new(&survey, &self.current.variant), &self.history);
            moves.retain(|one| self.history.is_open(one));
            self.progress.open_moves = moves.len();
            (self.report)(self.progress);
            if moves.is_empty() {
                return Ok(Ending::NothingLeft);
            }
            let batches = self.history.pack(moves, self.allowed_trials(round_trials));
            let trials = batches.into_par_iter().with_max_len(1).filter(|_| self.has_time());
            let trials = trials.map(|batch| self.measure(goal, &survey, batch));
            let trials = trials.collect::<Result<Vec<_>>>()?;
            if trials.is_empty() {
                return Ok(Ending::Limit);
            }
            self.progress.trials += trials.len();
            let measured: Vec<_> = trials.into_iter().flatten().collect();
            for (tried, outcome) in &measured {
                self.progress.measured_moves += usize::from(outcome.gain.is_some());
                self.history.record(tried, outcome);
            }
            goal.keep(self, measured)?;
            round_trials = (round_trials + 2).min(MAX_ROUND_TRIALS);
        }
        Ok(Ending::GoalReached)
    }

    /// Of the builds that their moves broke. If nothing but crashes came of the search, the fault
    /// is the tool's, and that is an error.
    pub fn into_failures(self) -> Result<Vec<Error>> {
        let mut failures = std::mem::take(&mut *lock(&self.failures));
        let is_crash =
            |error: &Error| matches!(error, Error::Failed { status, .. } if status.contains("SIG"));
        match failures.iter().position(is_crash).filter(|_| self.progress.measured_moves == 0) {
            Some(crash) => Err(failures.swap_remove(crash)),
            None => Ok(failures),
        }
    }

    fn allowed_trials(&self, wanted: usize) -> usize {
        match self.limit {
            // Nothing here may depend on the machine, or the result would.
            Limit::Trials(limit) => wanted.min(limit - self.progress.trials),
            Limit::Time(_) => wanted.max(rayon::current_num_threads()),
        }
    }

    /// For one more trial. The build that confirms its winners may end late.
    fn has_time(&self) -> bool {
        self.deadline.is_none_or(|end| Instant::now() + *lock(&self.trial_time) < end)
    }

    /// One trial. If it breaks the build, its halves are built, so that the others are still read.
    fn measure(
        &self,
        goal: &impl Goal,
        survey: &Survey<'_>,
        batch: Vec<Move>,
    ) -> Result<Vec<(Move, Outcome)>> {
        let began = Instant::now();
        let mut outcomes = vec![Outcome::default(); batch.len()];
        in_halves(batch.len(), MAX_TRIAL_BUILDS, self.deadline, |part| {
            let moves = &batch[part.clone()];
            let attempt = || self.attempt(moves.iter().map(|one| (None, one)));
            let mut trial = attempt()?;
            if trial.is_none() && moves.len() == 1 {
                // A tool can also fail by chance.
                (trial, outcomes[part.start].breaks_build) = (attempt()?, true);
            }
            let Some(trial) = trial else { return Ok(false) };
            outcomes.splice(part, read(survey, &trial.built, &goal.offenders(&trial.built), moves));
            Ok(true)
        })?;
        *lock(&self.trial_time) = began.elapsed();
        Ok(batch.into_iter().zip(outcomes).collect())
    }

    /// Builds moves that paid, each with its gain, together. A set that `holds` on the current
    /// build becomes the current one, and any other is tried again in halves.
    pub fn confirm(
        &mut self,
        winners: &[(i64, Move)],
        mut holds: impl FnMut(&State, &mut State) -> Result<bool>,
    ) -> Result<()> {
        in_halves(winners.len(), MAX_CONFIRMATIONS, self.deadline, |part| {
            let moves = winners[part].iter().map(|(gain, one)| (Some(*gain), one));
            let Some(mut next) = self.attempt(moves)? else { return Ok(false) };
            Ok(holds(&self.current, &mut next)?.then(|| self.current = next).is_some())
        })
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
                lock(&self.failures).push(failure);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

/// Offers `take` the whole of a list, even if it is late, and then the halves of each part that it
/// refuses.
fn in_halves(
    length: usize,
    max_parts: usize,
    deadline: Option<Instant>,
    mut take: impl FnMut(Range<usize>) -> Result<bool>,
) -> Result<()> {
    let mut pending = VecDeque::from_iter((length > 0).then_some(0..length));
    for _ in 0..max_parts {
        let Some(Range { start, end }) = pending.pop_front() else { break };
        if !take(start..end)? && end - start > 1 {
            pending.extend([start..start.midpoint(end), start.midpoint(end)..end]);
        }
        pending.retain(|_| deadline.is_none_or(|end| Instant::now() < end));
    }
    Ok(())
}
