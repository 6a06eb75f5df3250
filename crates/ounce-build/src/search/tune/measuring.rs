//! Moves the start of a search to where `--passes measure` gets, and keeps that as lines.

use std::time::{Duration, Instant};

use ounce_formats::settings::Passes;

use super::judge::is_within;
use super::measured_lines::MeasuredLines;
use super::start::Starter;
use super::{Event, Start, Tuning};
use crate::search::engine::State;
use crate::trial::Built;
use crate::{Error, Result};

/// Measuring, and confirming its lines, takes about as long as this many builds with the flag.
pub const BUILDS_TO_MEASURE: u32 = 8;
/// It is begun if the budget has room for this many, since no search gains as much in that time.
const FEWEST_BUILDS: u32 = 4;
/// The builds that may go into finding every line that is needed.
const MAX_CORRECTIONS: usize = 4;

impl Tuning<'_> {
    /// Under `--passes measure` every build measures, and no lines are needed.
    pub(super) fn measures(&self) -> bool {
        self.policy_variant().resolved().passes == Passes::Predict
    }
}

impl Starter<'_> {
    /// `None` unless that keeps the promises, and is smaller than `start`. A build takes `build_time`.
    pub fn measured_start(
        &mut self,
        (from, start): (Start, &State),
        build_time: Duration,
    ) -> Result<Option<State>> {
        // Lines for code that is left out were measured together with the others.
        let is_needless = (self.tuning.is_enough)(&start.built.binaries);
        if !self.tuning.measures() || !self.unjudged.is_empty() || is_needless {
            return Ok(None);
        }
        let left = self.deadline.map(|end| end.saturating_duration_since(Instant::now()));
        if let Some(left) = left.filter(|&left| left < build_time * FEWEST_BUILDS) {
            let lacking = build_time * BUILDS_TO_MEASURE - left;
            (self.tuning.report)(Event::NoTimeToMeasure { lacking });
            return Ok(None);
        }
        match self.measure(from, start) {
            Err(failure @ Error::Failed { .. }) => {
                self.failures.push(failure);
                Ok(None)
            }
            other => other,
        }
    }

    fn measure(&mut self, from: Start, start: &State) -> Result<Option<State>> {
        let has_policy = from == Start::Policy;
        let plain = if has_policy { start.variant.clone() } else { self.tuning.policy_variant() };
        let mut measuring = plain.clone();
        measuring.settings.passes = Some(Passes::Measure);
        (self.tuning.report)(Event::Step("measuring"));
        let measured = self.build(measuring, &start.built)?.built;
        self.proposer.learn_measured(&measured);
        self.measured_bytes =
            self.judge.broken_promises(&measured).is_empty().then(|| measured.bytes());
        let to_beat = self.earlier_bytes.unwrap_or(u64::MAX).min(start.built.bytes());
        if measured.bytes() >= to_beat {
            return Ok(None);
        }
        (self.tuning.report)(Event::Step("building with the measured choices"));
        let policy = (!has_policy).then(|| self.build(plain, &start.built)).transpose()?;
        let Some(state) = self.reproduce(&measured, policy.as_ref().unwrap_or(start))? else {
            return Ok(None);
        };
        let mut state =
            self.judge.repair(state, |variant, similar| self.build(variant, similar))?;
        state.drop_stale_lines(&self.unjudged);
        let is_valid = self.judge.broken_promises(&state.built).is_empty();
        Ok((is_valid && state.built.bytes() < to_beat).then_some(state))
    }

    /// Adds lines to `policy` until its build is as small as the measured one.
    fn reproduce(&self, measured: &Built, policy: &State) -> Result<Option<State>> {
        let (mut lines, mut builds) = (MeasuredLines::new(measured), Vec::<State>::new());
        for _ in 0..MAX_CORRECTIONS {
            let last = &builds.last().unwrap_or(policy).built;
            if is_within(&measured.binaries, last) || !lines.correct(last) {
                break;
            }
            let mut variant = policy.variant.clone();
            lines.add_to(&mut variant.decisions);
            builds.push(self.build(variant, last)?);
        }
        Ok(builds.into_iter().min_by_key(|state| state.built.bytes()))
    }
}
