//! Decides which moves to measure next, from the policy's estimates and from earlier trials.

use rustc_hash::{FxHashMap, FxHashSet};

use super::compounds::{self, Loser};
use super::exceptions::{Exception, Share, Shares};
use super::forecast::Forecast;
use super::moves::{DRIFT_BYTES, Edit, Maker, Move, expected_gain, stable_hash};
use super::short_paths::ShortPaths;
use crate::search::check::is_hand_written;
use crate::search::{Place, Survey};
use crate::trial::Variant;

/// A move whose effect meets another's this often is given up.
const ATTEMPTS: u32 = 3;

/// What a trial showed of one move.
#[derive(Default)]
pub struct Reading {
    /// `None` where its effect met another's.
    pub gain: Option<i64>,
    /// Whether it also changed where its callers are inlined.
    pub has_cascaded: bool,
    /// For a single flip, its gain by caller.
    pub shares: Vec<Share>,
    /// In whichever build has the callee.
    pub callee_bytes: i64,
}

struct Memory {
    context: u64,
    reading: Reading,
    attempts: u32,
}

/// The moves of one trial.
#[derive(Clone, Default)]
struct Batch {
    moves: Vec<Move>,
    changed: FxHashSet<Place>,
    callees: FxHashSet<Place>,
}

impl Batch {
    /// Moves may share a callee, if none of them changes it.
    fn has_room_for(&self, next: &Move) -> bool {
        let changes_callee = next.callees().any(|callee| self.changed.contains(&callee));
        !changes_callee
            && self.changed.is_disjoint(&next.reach)
            && self.callees.is_disjoint(&next.reach)
    }

    fn add(&mut self, next: Move) {
        self.changed.extend(&next.reach);
        self.callees.extend(next.callees());
        self.moves.push(next);
    }
}

#[derive(Default)]
pub struct Agenda {
    /// The model's log-odds that inlining pays, for a search whose own policy gives none.
    scores: FxHashMap<Place, f64>,
    /// Shuffles the order, so that a resumed search does not retrace the first.
    seed: Option<u64>,
    measured: FxHashMap<u64, Memory>,
    shares: Shares,
}

impl Agenda {
    pub fn new(with_model: &Survey<'_>, seed: Option<u64>) -> Self {
        let scored = with_model.candidates.iter().filter_map(|candidate| {
            Some((with_model.place_of(&candidate.flip.callee), candidate.choices[0].1.score?))
        });
        Self { scores: scored.collect(), seed, ..Self::default() }
    }

    pub fn record(&mut self, tried: &Move, mut reading: Reading) {
        self.shares.record(&std::mem::take(&mut reading.shares), reading.callee_bytes);
        let earlier = self.measured.get(&tried.id).filter(|memory| memory.context == tried.context);
        let attempts = earlier.map_or(0, |memory| memory.attempts) + 1;
        self.measured.insert(tried.id, Memory { context: tried.context, reading, attempts });
    }

    /// Has a move measured again, because it paid and could not be taken yet.
    pub fn postpone(&mut self, tried: &Move) {
        if let Some(memory) = self.measured.get_mut(&tried.id).filter(|one| one.attempts < ATTEMPTS)
        {
            memory.context = !tried.context;
        }
    }

    /// Fills up to `trials` batches with the most promising moves. No two moves of one batch
    /// change the same function. Also returns how many moves are open in all.
    pub fn plan(
        &self,
        survey: &Survey<'_>,
        variant: &Variant,
        trials: usize,
    ) -> (Vec<Vec<Move>>, usize) {
        let mut moves = self.open_moves(survey, variant);
        let open = moves.len();
        // A move that changes many functions keeps many others out of its batch.
        let density = |one: &Move| one.worth / (one.linked_reach as f64).sqrt();
        moves.sort_by(|left, right| {
            density(right).total_cmp(&density(left)).then(left.id.cmp(&right.id))
        });
        let mut batches = vec![Batch::default(); trials];
        for next in moves {
            // A move that has met others before is tried in less company.
            let is_shy = self.measured.get(&next.id).is_some_and(|one| one.reading.gain.is_none());
            let mut fitting = batches.iter_mut().filter(|batch| batch.has_room_for(&next));
            if let Some(batch) = if is_shy { fitting.next_back() } else { fitting.next() } {
                batch.add(next);
            }
        }
        let batches = batches.into_iter().map(|batch| batch.moves);
        (batches.filter(|moves| !moves.is_empty()).collect(), open)
    }

    fn open_moves(&self, survey: &Survey<'_>, variant: &Variant) -> Vec<Move> {
        let (maker, paths) = (Maker::new(survey, variant), ShortPaths::of(survey.built));
        let forecast = Forecast::new(survey, &maker.sizes);
        let new = survey.candidates.iter().map(|one| {
            let callee = survey.place_of(&one.flip.callee);
            let worth = forecast.worth(callee, one, self.scores.get(&callee).copied());
            maker.make(vec![Edit::Add(paths.shorten(one.line()))], worth)
        });
        let tuned = variant.decisions.lines.iter().filter(|line| !is_hand_written(line));
        let undoings = tuned.map(|line| {
            let loss = line.saved_bytes.unwrap_or(0) as f64;
            maker.make(vec![Edit::Remove(line.clone())], expected_gain(-loss, DRIFT_BYTES) / 4.0)
        });
        // What the link discards has no size to win.
        let is_linked = |one: &Move| one.linked_reach > 0;
        let mut exceptions = self.shares.exceptions(&maker, &paths);
        exceptions.retain(|one| is_linked(&one.step));
        let known: FxHashSet<_> = exceptions.iter().map(|one| one.step.id).collect();
        let singles: Vec<_> =
            new.chain(undoings).filter(|one| is_linked(one) && !known.contains(&one.id)).collect();

        let mut losers: Vec<_> = singles.iter().filter_map(|one| self.as_loser(one)).collect();
        let mut open = Vec::new();
        for Exception { step, gain, is_current } in &exceptions {
            if *is_current && *gain <= 0 {
                losers.push(Loser { step, gain: *gain, has_cascaded: false });
            } else {
                open.push(step.clone());
            }
        }
        let flips: Vec<_> = singles.iter().filter(|one| one.calls[0].caller.is_none()).collect();
        open.extend(compounds::with_callers(&maker, &flips, &losers));
        open.extend(compounds::with_siblings(&maker, &losers));
        singles.into_iter().chain(open).filter_map(|one| self.reconsidered(one)).collect()
    }

    fn as_loser<'m>(&self, step: &'m Move) -> Option<Loser<'m>> {
        let memory = self.measured.get(&step.id).filter(|memory| memory.context == step.context)?;
        let gain = memory.reading.gain.filter(|&gain| gain <= 0)?;
        Some(Loser { step, gain, has_cascaded: memory.reading.has_cascaded })
    }

    /// `None` for a move of which nothing more can be learnt.
    fn reconsidered(&self, mut open: Move) -> Option<Move> {
        match self.measured.get(&open.id) {
            None => {}
            Some(memory) => match (memory.reading.gain, memory.context == open.context) {
                (Some(_), true) => return None,
                (Some(gain), false) => open.worth = expected_gain(gain as f64, DRIFT_BYTES) / 2.0,
                (None, true) if memory.attempts >= ATTEMPTS => return None,
                (None, _) => open.worth /= 2.0,
            },
        }
        if let Some(seed) = self.seed {
            let chance = (stable_hash((seed, open.id)) >> 54) as f64 / 1024.0;
            open.worth *= 0.05 + chance * chance;
        }
        Some(open)
    }
}
