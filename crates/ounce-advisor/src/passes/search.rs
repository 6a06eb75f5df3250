//! Decides which choices to try next on one function.

use ounce_formats::Centibytes;
use ounce_formats::passes::{PassChoice, PassChoices};

use super::Candidate;

/// Where the model says nothing, a choice is taken to move this share of the bytes.
const DEFAULT_SPREAD_PERCENT: i64 = 2;
/// Most choices change nothing in a small function. They share a trial while the chance that any
/// of them changes it stays below this.
const SHARED_TRIAL_PERCENT: i64 = 60;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Toggle {
    /// The mean of its gains, where a loss counts as nothing since it is not kept.
    gain: Centibytes,
    /// That it changes the function's size at all.
    chance_percent: i64,
    choice: PassChoice,
}

pub struct Search {
    pub choices: PassChoices,
    pub size: Centibytes,
    /// From the least promising to the most.
    queue: Vec<Toggle>,
    /// They are worth another try once a different one has won.
    losers: Vec<Toggle>,
}

impl Search {
    pub fn new(candidate: &Candidate, choices: PassChoices, size: Centibytes) -> Self {
        let usual_change = Centibytes(200 + size.0.max(0).isqrt() * 2);
        let toggle = |choice| {
            let expected = candidate.savings.iter().find(|one| one.choice == choice);
            let saving = expected.map_or(Centibytes(0), |one| one.saving);
            let spread = expected.and_then(|one| one.spread);
            let spread =
                spread.unwrap_or(size * DEFAULT_SPREAD_PERCENT / 100).max(saving).max(-saving);
            let gain = if choices.contains(choice) { -saving } else { saving };
            let chance_percent = expected.map_or(100, |_| 100 * spread.0 / usual_change.0);
            Toggle { gain: (spread + gain) / 2 + spread / 8, chance_percent, choice }
        };
        let mut queue: Vec<_> = candidate.open.iter().map(toggle).collect();
        queue.sort_unstable();
        Self { choices, size, queue, losers: Vec::new() }
    }

    /// The toggles of the next trial.
    fn next(&self) -> &[Toggle] {
        let (mut chance, mut taken) = (0, PassChoices::empty());
        let fits = |toggle: &&Toggle| {
            chance += toggle.chance_percent;
            let fits = taken.is_empty()
                || (chance <= SHARED_TRIAL_PERCENT && toggle.choice.rivals().is_disjoint(taken));
            taken |= toggle.choice;
            fits
        };
        let count = self.queue.iter().rev().take_while(fits).count();
        &self.queue[self.queue.len() - count..]
    }

    /// What the next trial is expected to win.
    pub fn promise(&self) -> Centibytes {
        self.next().iter().map(|toggle| toggle.gain).sum()
    }

    /// The choices of the next trial.
    pub fn proposal(&self) -> PassChoices {
        self.next().iter().fold(self.choices, |all, toggle| toggle.choice.toggled_in(all))
    }

    /// Takes the size with [`Self::proposal`], or `None` if a guard refuses that code.
    pub fn learn(&mut self, size: Option<Centibytes>) {
        let (proposal, count) = (self.proposal(), self.next().len());
        let tried = self.queue.split_off(self.queue.len() - count);
        match size {
            Some(size) if size < self.size => {
                (self.choices, self.size) = (proposal, size);
                self.queue
                    .extend(self.losers.drain(..).map(|it| Toggle { gain: it.gain / 3, ..it }));
                self.queue.sort_unstable();
            }
            // A choice that changes nothing has found nothing to work on.
            Some(size) if size == self.size => {}
            _ => self.losers.extend(tried),
        }
    }
}
