//! Takes the options that pay, one on top of another, until the build fits.

use std::time::{Duration, Instant};

use ounce_build::trial::{Built, Variant};

use super::goal::Goal;
use crate::options::{Attempt, Bench, BuildOption, Risk};
use crate::progress::Status;
use crate::report::text::{grouped, signed_bytes};
use crate::report::{Suggestion, delta};

/// The search on top needs about this many builds to start from `measure`, and gains more with
/// them than the minor options do.
const BUILDS_FOR_TUNING: u32 = 14;
/// Even without time to search, it builds stock and its start.
const BUILDS_TO_FINISH: u32 = 3;

pub struct Ladder<'a> {
    pub bench: Bench<'a>,
    pub goal: &'a Goal<'a>,
    pub status: &'a Status,
    pub deadline: Option<Instant>,
    /// Of a build from source.
    pub build_time: Duration,
    /// Those that are still to be tried, from the safest on.
    pub open: Vec<&'static BuildOption>,
    /// Each has one option more than the one before.
    pub taken: Vec<Attempt>,
    /// The options that are never taken, each on top of all that are.
    pub listed: Vec<Suggestion>,
    pub untried: Vec<&'static str>,
    pub notes: Vec<String>,
}

impl Ladder<'_> {
    /// The best build so far, with its variant.
    pub fn top(&self) -> (&Variant, &Built) {
        let (last, facts) = (self.taken.last().map(|it| &it.state), &self.bench.facts);
        last.map_or((facts.variant, facts.built), |state| (&state.variant, &state.built))
    }

    pub fn fits(&self) -> bool {
        self.goal.is_reached(&self.top().1.binaries)
    }

    pub fn has_time_for(&self, builds: u32) -> bool {
        self.deadline.is_none_or(|end| Instant::now() + self.build_time * builds < end)
    }

    /// Tries the open options up to `risk`.
    pub fn climb(&mut self, risk: Risk) -> anyhow::Result<()> {
        while !self.fits()
            && let Some(option) = self.next_option(risk)
        {
            match self.attempt(self.taken.last(), option)? {
                Ok(Some(next))
                    if self.goal.prefers(&next.state.built.binaries, &self.top().1.binaries) =>
                {
                    self.tell(option, &next, "taken");
                    self.taken.push(next);
                }
                Ok(Some(next)) => self.tell(option, &next, "not taken"),
                Ok(None) => {}
                Err(reason) => self.leave_out(option, &reason),
            }
        }
        Ok(())
    }

    /// The last option may have saved so much that earlier ones are not needed. So it goes first,
    /// and the others follow only until the build fits.
    pub fn shorten(&mut self) -> anyhow::Result<()> {
        let Some(mut options) = self.taken.last().map(|top| top.options.clone()) else {
            return Ok(());
        };
        options.rotate_right(1);
        options.pop();
        let mut shorter: Vec<Attempt> = Vec::new();
        for option in options {
            let next =
                self.has_time_for(BUILDS_TO_FINISH).then(|| self.attempt(shorter.last(), option));
            let Some(Ok(Some(next))) = next.transpose()? else { break };
            let before = shorter.last().map_or(self.bench.facts.built, |it| &it.state.built);
            let fits = self.goal.is_reached(&next.state.built.binaries);
            if self.goal.prefers(&next.state.built.binaries, &before.binaries) {
                shorter.push(next);
                if fits {
                    self.taken = shorter;
                    break;
                }
            }
        }
        Ok(())
    }

    /// Measures the options that are for the user to take.
    pub fn list_the_rest(&mut self) -> anyhow::Result<()> {
        self.open.retain(|option| self.bench.facts.risk_of(option) == Risk::Meaning);
        while let Some(option) = self.next_option(Risk::Meaning) {
            match self.attempt(self.taken.last(), option)? {
                Ok(Some(next)) => {
                    self.tell(option, &next, "for you to decide");
                    let (base, before) = (self.taken.last(), self.top().1.bytes());
                    if next.state.built.bytes() < before {
                        self.listed.push(Suggestion::new(&self.bench.facts, base, &next)?);
                    }
                }
                Ok(None) => {}
                Err(reason) => self.leave_out(option, &reason),
            }
        }
        Ok(())
    }

    /// A minor option must leave time for the major ones, and for the search.
    fn next_option(&mut self, risk: Risk) -> Option<&'static BuildOption> {
        loop {
            self.open.first().filter(|option| self.bench.facts.risk_of(option) <= risk)?;
            let option = self.open.remove(0);
            let majors = self.open.iter().filter(|later| later.is_major).count() as u32;
            let is_spared = option.is_major || self.fits();
            if !self.bench.facts.suits(option) {
                continue;
            }
            if self.has_time_for(if is_spared {
                BUILDS_TO_FINISH
            } else {
                majors + BUILDS_FOR_TUNING
            }) {
                return Some(option);
            }
            self.untried.push(option.name);
        }
    }

    fn attempt(
        &self,
        base: Option<&Attempt>,
        option: &'static BuildOption,
    ) -> anyhow::Result<Result<Option<Attempt>, String>> {
        self.status.set(format!(
            "{} bytes so far; trying {}",
            grouped(self.top().1.bytes()),
            option.name
        ));
        self.bench.attempt(base, &[option])
    }

    fn tell(&self, option: &BuildOption, next: &Attempt, verdict: &str) {
        let change = signed_bytes(delta(self.top().1.bytes(), next.state.built.bytes()));
        self.status.tell(&format!("{}: {change}, {verdict}", option.name));
    }

    fn leave_out(&mut self, option: &BuildOption, reason: &str) {
        self.status.tell(&format!("{}: left out", option.name));
        self.notes.push(self.bench.facts.leave_out(option, reason));
    }
}
