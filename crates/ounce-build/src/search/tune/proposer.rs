//! Decides which moves to measure next, from the policy's estimates and from earlier trials.

use ounce_formats::decisions::{AnyLine, Decisions};
use ounce_formats::settings::{Passes, Settings};
use ounce_formats::{Fingerprint, Resolved};
use rustc_hash::{FxHashMap, FxHashSet};

use super::compounds::{self, LosingMove};
use super::exceptions::{Exception, Shares};
use super::forecast::{DRIFT_BYTES, FlipForecast, expected_gain};
use super::passes;
use super::short_paths::ShortPaths;
use crate::project::{Build, Project};
use crate::search::history::MoveHistory;
use crate::search::moves::{Edit, Move, MoveFactory, stable_hash};
use crate::search::{FunctionPlace, Survey};
use crate::trial::Built;

#[derive(Default)]
pub struct Proposer {
    /// The model's log-odds that inlining pays, for a search whose own policy gives none.
    scores: FxHashMap<FunctionPlace, f64>,
    /// Shuffles the order, so that a resumed search does not retrace the first.
    seed: Option<u64>,
    /// How many trials of the build's last step take as long as one that recompiles.
    recompile_cost: f64,
    chooses_passes: bool,
    /// The bodies whose passes `measure` has chosen.
    measured: FxHashSet<Fingerprint>,
    pub shares: Shares,
}

impl Proposer {
    pub fn new(project: &Project, settings: &Settings, seed: Option<u64>) -> Self {
        // Cargo also compiles whatever depends on a crate, and then does so again to undo it.
        let recompile_cost = if matches!(project.build, Build::Cargo(_)) { 16.0 } else { 2.0 };
        let chooses_passes = Resolved::new(settings, &Decisions::default()).passes != Passes::Stock;
        Self { seed, recompile_cost, chooses_passes, ..Self::default() }
    }

    pub fn learn_scores(&mut self, survey: &Survey<'_>) {
        self.scores.extend(survey.candidates.iter().filter_map(|candidate| {
            Some((survey.place_of(&candidate.line.callee), candidate.choices[0].1.score?))
        }));
    }

    pub fn learn_measured(&mut self, measured: &Built) {
        self.measured.extend(measured.pass_traces().map(|it| it.final_fingerprint));
    }

    /// The most promising first.
    pub fn propose(&self, factory: &MoveFactory<'_, '_>, history: &MoveHistory) -> Vec<Move> {
        let mut moves = self.moves(factory, history);
        moves.iter_mut().for_each(|one| self.reconsider(one, history));
        // A move that changes many functions keeps many others out of its batch.
        let cost = |one: &Move| if one.recompiles { self.recompile_cost } else { 1.0 };
        let density = |one: &Move| one.worth / (one.linked_reach as f64).sqrt() / cost(one);
        moves.sort_by(|left, right| {
            density(right).total_cmp(&density(left)).then(left.id.cmp(&right.id))
        });
        moves
    }

    fn moves(&self, factory: &MoveFactory<'_, '_>, history: &MoveHistory) -> Vec<Move> {
        let (survey, paths) = (factory.survey, ShortPaths::of(factory.survey));
        let forecast = FlipForecast::new(survey);
        let new = survey.candidates.iter().map(|one| {
            let callee = survey.place_of(&one.line.callee);
            let worth = forecast.worth(callee, one, self.scores.get(&callee).copied());
            factory.make(vec![Edit::Add(paths.shorten(one.line.clone()))], worth)
        });
        let tuned =
            factory.variant.decisions.lines.iter().filter(|line| AnyLine::Calls(line).is_tuned());
        let undoings = tuned.map(|line| {
            let loss = line.saved_bytes.unwrap_or(0) as f64;
            factory.make(vec![Edit::Remove(line.clone())], expected_gain(-loss, DRIFT_BYTES) / 4.0)
        });
        // What the link discards has no size to win.
        let is_linked = |one: &Move| one.linked_reach > 0;
        let mut exceptions = self.shares.exceptions(factory, &paths);
        exceptions.retain(|one| is_linked(&one.step));
        let known: FxHashSet<_> = exceptions.iter().map(|one| one.step.id).collect();
        let singles: Vec<_> =
            new.chain(undoings).filter(|one| is_linked(one) && !known.contains(&one.id)).collect();

        let mut losers: Vec<_> =
            singles.iter().filter_map(|one| LosingMove::of(one, history)).collect();
        let mut open = Vec::new();
        for Exception { step, gain, is_current } in &exceptions {
            if *is_current && *gain <= 0 {
                losers.push(LosingMove { step, gain: *gain, has_cascaded: false });
            } else {
                open.push(step.clone());
            }
        }
        let flips: Vec<_> = singles.iter().filter(|one| one.calls[0].caller.is_none()).collect();
        open.extend(compounds::with_callers(factory, &flips, &losers));
        open.extend(compounds::with_siblings(factory, &losers));
        if self.chooses_passes {
            open.extend(passes::moves(factory, &paths, &self.measured));
        }
        singles.into_iter().chain(open).collect()
    }

    fn reconsider(&self, open: &mut Move, history: &MoveHistory) {
        match history.last(open).map(|record| record.outcome.allowed_gain()) {
            // A pass that did nothing to a function seldom starts to.
            Some(Some(0)) if open.passes.is_some() => open.worth /= 8.0,
            Some(Some(gain)) => open.worth = expected_gain(gain as f64, DRIFT_BYTES) / 2.0,
            Some(None) => open.worth /= 2.0,
            None => {}
        }
        if let Some(seed) = self.seed {
            let chance = (stable_hash((seed, open.id)) >> 54) as f64 / 1024.0;
            open.worth *= 0.05 + chance * chance;
        }
    }
}
