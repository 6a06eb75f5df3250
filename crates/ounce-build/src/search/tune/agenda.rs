//! Decides which moves to measure next, from the policy's estimates and from earlier trials.

use ounce_formats::Decision;
use ounce_formats::decisions::Line;
use ounce_formats::trace::Choice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::moves::{Edit, Maker, Move, stable_hash};
use super::short_paths::ShortPaths;
use crate::search::check::is_hand_written;
use crate::search::{Candidate, Place, Survey};
use crate::trial::Variant;

/// A move whose effect meets another's this often is given up.
const ATTEMPTS: u32 = 3;
/// How far a measured gain tends to shift once a neighbour has changed.
const DRIFT_BYTES: f64 = 5.0;
/// Two flips that lose more than this apart are not tried together.
const MAX_PAIR_LOSS: i64 = 60;

/// What a trial showed of one move.
pub struct Reading {
    /// `None` where its effect met another's.
    pub gain: Option<i64>,
    /// Whether it also changed where its callers are inlined.
    pub has_cascaded: bool,
}

struct Memory {
    context: u64,
    reading: Reading,
    attempts: u32,
}

#[derive(Default)]
pub struct Agenda {
    /// The model's log-odds that inlining pays, for a search whose own policy gives none.
    scores: FxHashMap<Place, f64>,
    /// Shuffles the order, so that a resumed search does not retrace the first.
    seed: Option<u64>,
    measured: FxHashMap<u64, Memory>,
}

impl Agenda {
    pub fn new(with_model: &Survey<'_>, seed: Option<u64>) -> Self {
        let scored = with_model.candidates.iter().filter_map(|candidate| {
            Some((with_model.place_of(&candidate.flip.callee), candidate.choices[0].1.score?))
        });
        Self { scores: scored.collect(), seed, measured: FxHashMap::default() }
    }

    pub fn record(&mut self, tried: &Move, reading: Reading) {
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
        let density = |one: &Move| one.worth / (one.reach.len() as f64).sqrt();
        moves.sort_by(|left, right| {
            density(right).total_cmp(&density(left)).then(left.id.cmp(&right.id))
        });
        let mut batches = vec![(FxHashSet::default(), Vec::new()); trials];
        for next in moves {
            // A move that has met others before is tried in less company.
            let is_shy = self.measured.get(&next.id).is_some_and(|one| one.reading.gain.is_none());
            let fits = |(taken, _): &&mut (FxHashSet<Place>, _)| taken.is_disjoint(&next.reach);
            let mut fitting = batches.iter_mut().filter(fits);
            if let Some((taken, batch)) = if is_shy { fitting.next_back() } else { fitting.next() }
            {
                taken.extend(&next.reach);
                batch.push(next);
            }
        }
        (
            batches.into_iter().map(|(_, batch)| batch).filter(|batch| !batch.is_empty()).collect(),
            open,
        )
    }

    fn open_moves(&self, survey: &Survey<'_>, variant: &Variant) -> Vec<Move> {
        let (maker, paths) = (Maker::new(survey), ShortPaths::of(survey.built));
        let flips = survey.candidates.iter().map(|one| {
            maker.make(vec![Edit::Add(paths.shorten(one.line()))], self.prior(survey, one))
        });
        let tuned = variant.decisions.lines.iter().filter(|line| !is_hand_written(line));
        let undoings = tuned.map(|line| {
            let loss = line.saved_bytes.unwrap_or(0) as f64;
            maker.make(vec![Edit::Remove(line.clone())], expected_gain(-loss, DRIFT_BYTES) / 4.0)
        });
        // What the link discards has no size to win.
        let is_linked = |one: &Move| one.reach.iter().any(|place| maker.sizes.contains_key(place));
        let singles: Vec<_> = flips.chain(undoings).filter(is_linked).collect();
        let compounds = self.compounds(&maker, &singles);
        singles.into_iter().chain(compounds).filter_map(|one| self.reconsidered(one)).collect()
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

    /// For flips that lost alone: each with a flip of one of its callers, and, where it changed
    /// how its callers are inlined, with those held as they are.
    fn compounds(&self, maker: &Maker<'_, '_>, singles: &[Move]) -> Vec<Move> {
        let reading = |one: &Move| {
            let memory =
                self.measured.get(&one.id).filter(|memory| memory.context == one.context)?;
            Some((memory.reading.gain.filter(|&gain| gain <= 0)?, memory.reading.has_cascaded))
        };
        let mut by_callee: FxHashMap<Place, Vec<&Move>> = FxHashMap::default();
        singles.iter().for_each(|one| by_callee.entry(one.callees[0]).or_default().push(one));
        let mut compounds = Vec::new();
        for single in singles {
            let Some((gain, has_cascaded)) = reading(single) else { continue };
            let mut callers: Vec<_> = maker
                .survey
                .callers(single.callees[0])
                .filter(|&caller| caller != single.callees[0])
                .collect();
            callers.sort();
            let of_callers = callers.iter().filter_map(|caller| by_callee.get(caller));
            let mut held = single.edits.clone();
            for moves in of_callers {
                for other in moves {
                    let Some((other_gain, _)) = reading(other) else { continue };
                    if gain + other_gain >= -MAX_PAIR_LOSS {
                        let worth =
                            expected_gain((gain + other_gain) as f64, 2.0 * DRIFT_BYTES) / 4.0;
                        compounds
                            .push(maker.make([&single.edits[..], &other.edits].concat(), worth));
                    }
                }
                // With one flip only, all the caller's calls go the same way.
                if let [only] = moves[..]
                    && let [Edit::Add(line)] = &only.edits[..]
                {
                    held.push(Edit::Add(Line {
                        decision: line.decision.opposite(),
                        ..line.clone()
                    }));
                }
            }
            if has_cascaded && held.len() > 1 {
                compounds.push(maker.make(held, single.worth / 2.0));
            }
        }
        compounds
    }

    /// The worth of a flip that has not been measured.
    fn prior(&self, survey: &Survey<'_>, candidate: &Candidate<'_>) -> f64 {
        let sign = if candidate.flip.direction == Decision::Inline { 1.0 } else { -1.0 };
        let choices = || candidate.choices.iter().map(|&(_, choice)| choice);
        let gain = -sign * choices().map(|choice| choice.delta_bytes as f64).sum::<f64>();
        let &Choice { callee_bytes, score, .. } = candidate.choices[0].1;
        let spread = 6.0 + (callee_bytes.max(0) as f64).sqrt() + 0.4 * gain.abs();
        let by_estimate = expected_gain(gain, spread);
        let place = survey.place_of(&candidate.flip.callee);
        match score.or_else(|| self.scores.get(&place).copied()) {
            Some(score) => {
                let chance = 1.0 / (1.0 + (-sign * score / 1000.0).exp());
                let prize = 4.0 + (spread + gain.max(0.0)).sqrt() * 2.0;
                0.75 * chance * prize + 0.25 * by_estimate
            }
            None => by_estimate,
        }
    }
}

/// Close to the mean of max(0, X), for a normal X: a move that loses is not taken.
fn expected_gain(mean: f64, spread: f64) -> f64 {
    let scale = spread / 1.7;
    mean.max(0.0) + scale * (-(mean / scale).abs()).exp().ln_1p()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_better_estimate_is_never_worth_less(
            mean in -1e6..1e6,
            more in 0.0..1e3,
            spread in 1.0..1e3,
        ) {
            let worth = expected_gain(mean, spread);
            assert!(worth >= mean.max(0.0) && worth.is_finite());
            assert!(expected_gain(mean + more, spread) >= worth - 1e-6);
        }
    }
}
