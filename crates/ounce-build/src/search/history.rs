//! What earlier trials showed of each move, and so which moves go into the next ones.

use rustc_hash::{FxHashMap, FxHashSet};

use super::FunctionPlace;
use super::moves::Move;
use super::outcome::Outcome;

/// A move is given up once its effect could not be told from another's this often.
const ATTEMPTS: u32 = 3;

pub struct Record {
    pub outcome: Outcome,
    /// See [`Move::context`].
    pub context: u64,
    attempts: u32,
}

#[derive(Default)]
pub struct MoveHistory(FxHashMap<u64, Record>);

impl MoveHistory {
    pub fn last(&self, tried: &Move) -> Option<&Record> {
        self.0.get(&tried.id)
    }

    /// The last measurement, if it still holds.
    pub fn current(&self, tried: &Move) -> Option<&Record> {
        self.last(tried).filter(|record| record.context == tried.context)
    }

    pub fn record(&mut self, tried: &Move, outcome: &Outcome) {
        let attempts = self.current(tried).map_or(0, |record| record.attempts) + 1;
        let outcome = Outcome { shares: Vec::new(), ..*outcome };
        self.0.insert(tried.id, Record { outcome, context: tried.context, attempts });
    }

    /// Has a move measured again, because it paid and could not be taken yet.
    pub fn postpone(&mut self, tried: &Move) {
        if let Some(record) = self.0.get_mut(&tried.id).filter(|one| one.attempts < ATTEMPTS) {
            record.context = !tried.context;
        }
    }

    /// Whether a trial could still tell something of the move.
    pub fn is_open(&self, one: &Move) -> bool {
        let is_settled = |it: &Record| it.outcome.gain.is_some() || it.attempts >= ATTEMPTS;
        !self.current(one).is_some_and(is_settled)
            && !self.last(one).is_some_and(|record| record.outcome.breaks_build)
    }

    /// Fills up to `trials` batches, in order. No two moves of one batch change the same function.
    pub fn pack(&self, moves: Vec<Move>, trials: usize) -> Vec<Vec<Move>> {
        let mut batches = vec![Batch::default(); trials];
        for next in moves {
            // If its effect was mixed with another's before, it goes into a smaller batch.
            let was_ambiguous = self.last(&next).is_some_and(|one| one.outcome.gain.is_none());
            let mut fitting = batches.iter_mut().filter(|batch| batch.has_room_for(&next));
            if let Some(batch) = if was_ambiguous { fitting.next_back() } else { fitting.next() } {
                batch.add(next);
            }
        }
        batches.into_iter().map(|batch| batch.moves).filter(|moves| !moves.is_empty()).collect()
    }
}

/// The moves of one trial.
#[derive(Clone, Default)]
struct Batch {
    moves: Vec<Move>,
    changed: FxHashSet<FunctionPlace>,
    callees: FxHashSet<FunctionPlace>,
}

impl Batch {
    /// Moves may share a callee, if none of them changes it. A batch that starts with a move for
    /// the last step of the build stays that quick.
    fn has_room_for(&self, next: &Move) -> bool {
        let changes_callee = next.callees().any(|callee| self.changed.contains(&callee));
        self.moves.first().is_none_or(|first| first.recompiles || !next.recompiles)
            && !changes_callee
            && self.changed.is_disjoint(&next.reach)
            && self.callees.is_disjoint(&next.reach)
    }

    fn add(&mut self, next: Move) {
        self.changed.extend(&next.reach);
        self.callees.extend(next.callees());
        self.moves.push(next);
    }
}
