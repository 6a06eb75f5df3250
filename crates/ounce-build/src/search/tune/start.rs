//! Chooses where a search starts: stock, the policy, or what an earlier search found.

use std::collections::BTreeSet;
use std::time::Instant;

use ounce_formats::decisions::{AnyLine, Base, Decisions};
use ounce_formats::settings::{AlwaysInline, Settings};

use super::unjudged::unjudged_lines;
use super::{Event, Judge, Proposer, TunedFile, Tuning, Violation};
use crate::search::Survey;
use crate::search::check::{has_tuned_lines, stale_lines};
use crate::search::engine::State;
use crate::trial::{Builder, Built, Variant};
use crate::{Error, Result};

impl State {
    /// Hand-written lines stay. The build still holds, since a stale line decided nothing in it.
    pub fn drop_stale_lines(&mut self, unjudged: &BTreeSet<String>) {
        let stale = stale_lines(&self.variant.decisions, &self.built);
        self.variant.decisions = self.variant.decisions.filtered(|line| {
            !line.is_tuned() || !stale.contains_key(&line) || unjudged.contains(&line.to_string())
        });
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Stock,
    Policy,
    /// The choices of `--passes measure`, as lines.
    Measurement,
    EarlierFile,
}

/// The builds before the search.
pub struct Starter<'a> {
    pub tuning: &'a Tuning<'a>,
    pub builder: &'a dyn Builder,
    pub judge: Judge<'a>,
    pub proposer: &'a mut Proposer,
    pub failures: Vec<Error>,
    /// After it, only the builds that the file needs are made.
    pub deadline: Option<Instant>,
    /// The lines of the earlier file that stay even where they match nothing.
    pub unjudged: BTreeSet<String>,
    /// The least that the earlier file gave, if its lines were kept.
    pub earlier_bytes: Option<u64>,
    /// The total under `--passes measure`, if that was built and keeps the promises.
    pub measured_bytes: Option<u64>,
}

/// A start that keeps the promises, or else the build that broke one, if there is any.
type Candidate<T> = std::result::Result<T, Option<Box<State>>>;

/// What came of building a start.
enum Attempt {
    Valid(State),
    /// It breaks a promise.
    Invalid(State),
    Failed(Error),
}

impl Starter<'_> {
    /// The smallest start that keeps the promises. An earlier file's tuned lines give way only to
    /// a start that was measured to be smaller.
    pub fn choose(&mut self) -> Result<(Start, State)> {
        let Tuning { file: TunedFile { earlier, path, .. }, project, .. } = self.tuning;
        let plain = self.tuning.policy_variant();
        let Some(earlier) = earlier.as_ref().filter(|file| has_tuned_lines(file)) else {
            return self.fresh_start(plain);
        };
        let kept = |cause: String| Error::EarlierFileKept { path: path.clone(), cause };
        let variant = plain.with_lines_of(earlier);
        let (mut resumed, is_valid) =
            match self.try_start("building the earlier file", variant, self.judge.stock)? {
                Attempt::Valid(state) => (state, true),
                Attempt::Invalid(state) => (state, false),
                Attempt::Failed(failure) => return Err(kept(failure.to_string())),
            };
        let as_written = self.as_written(earlier, &resumed).map_err(|error| match error {
            Error::Failed { .. } => kept(error.to_string()),
            other => other,
        })?;
        self.unjudged = unjudged_lines(project, earlier, &resumed.built, as_written.as_ref());
        resumed.drop_stale_lines(&self.unjudged);

        let has_unjudged = !self.unjudged.is_empty();
        let other = if is_valid && (has_unjudged || self.is_overdue()) {
            None
        } else if has_unjudged {
            self.without_judged_lines(&resumed)?.map(|state| (Start::EarlierFile, state))
        } else if is_valid && resumed.built.bytes() < self.judge.stock.bytes() {
            self.best_with_policy(&plain, &resumed.built)?.ok()
        } else {
            Some(self.fresh_start(plain)?)
        };
        let bytes = as_written.iter().map(Built::bytes).fold(resumed.built.bytes(), u64::min);
        // A tie is no reason to lose lines, unless they break a promise.
        match other.filter(|(_, state)| state.built.bytes() < bytes + u64::from(!is_valid)) {
            Some(other) => Ok(other),
            None if is_valid => {
                self.earlier_bytes = Some(bytes);
                Ok((Start::EarlierFile, resumed))
            }
            None => Err(kept(self.judge.broken_promises(&resumed.built).join(", and ") + ".")),
        }
    }

    /// The earlier file under its own settings, if this run has others.
    fn as_written(&self, earlier: &Decisions, resumed: &State) -> Result<Option<Built>> {
        let own = Variant { settings: Settings::default(), decisions: earlier.clone() };
        let has_own_models = resumed.variant.settings.models().next().is_some();
        if resumed.variant.resolved() == own.resolved() && !has_own_models {
            return Ok(None);
        }
        (self.tuning.report)(Event::Step("building the earlier file with its own settings"));
        Ok(Some(self.build(own, &resumed.built)?.built))
    }

    /// Keeps the base, on which the lines for other code were measured.
    fn without_judged_lines(&mut self, resumed: &State) -> Result<Option<State>> {
        let stale = stale_lines(&resumed.variant.decisions, &resumed.built);
        let keep = |line: AnyLine<'_>| !line.is_tuned() || stale.contains_key(&line);
        let variant = Variant {
            decisions: resumed.variant.decisions.filtered(keep),
            ..resumed.variant.clone()
        };
        let attempt =
            self.try_start("building without the earlier lines", variant, &resumed.built)?;
        Ok(self.if_valid(attempt).ok())
    }

    /// The smaller of the policy alone and the file that the settings name. The error holds a
    /// build that broke a promise.
    fn best_with_policy(
        &mut self,
        plain: &Variant,
        similar: &Built,
    ) -> Result<Candidate<(Start, State)>> {
        let (project, given) = (self.tuning.project, &self.tuning.variant.decisions);
        let mut best = None;
        if has_tuned_lines(given) {
            let variant = plain.with_lines_of(given);
            let attempt = self.try_start("building the given file", variant, similar)?;
            if let Ok(mut state) = self.if_valid(attempt) {
                state.drop_stale_lines(&unjudged_lines(project, given, &state.built, None));
                best = Some((Start::EarlierFile, state));
            }
        }
        if let Some(best) = best.take_if(|_| self.is_overdue()) {
            return Ok(Ok(best));
        }
        let attempt = self.try_start("building with the policy", plain.clone(), similar)?;
        Ok(match (best, self.if_valid(attempt)) {
            (Some(best), Ok(policy)) if best.1.built.bytes() <= policy.built.bytes() => Ok(best),
            (Some(best), Err(_)) => Ok(best),
            (_, policy) => policy.map(|state| (Start::Policy, state)),
        })
    }

    fn if_valid(&mut self, attempt: Attempt) -> Candidate<State> {
        match attempt {
            Attempt::Valid(state) => Ok(state),
            Attempt::Invalid(state) => Err(Some(state.into())),
            Attempt::Failed(failure) => {
                self.failures.push(failure);
                Err(None)
            }
        }
    }

    /// The best start that has none of the earlier file's tuned lines.
    fn fresh_start(&mut self, plain: Variant) -> Result<(Start, State)> {
        let is_stock = plain.decisions.base == Some(Base::Stock);
        let rejected = match self.best_with_policy(&plain, self.judge.stock)? {
            Ok((from, start))
                if start.built.bytes() < self.judge.stock.bytes()
                    || (from == Start::Policy && is_stock) =>
            {
                return Ok((from, start));
            }
            Ok((_, start)) => Some(start.into()),
            Err(start) => start,
        };
        let mut variant = plain.on_stock();
        if let Some(other) = rejected.filter(|_| variant.is_idle() && self.is_overdue()) {
            // Its sizes are stock's, and no trial will be measured against its build.
            variant.decisions.target = other.variant.decisions.target;
            return Ok((Start::Stock, State { variant, built: other.built }));
        }
        if variant.decisions.always_inline == Some(AlwaysInline::Weigh) {
            let attempt =
                self.try_start("weighing always_inline", variant.clone(), self.judge.stock)?;
            if let Ok(start) = self.if_valid(attempt) {
                return Ok((Start::Stock, start));
            }
            variant.decisions.always_inline = Some(AlwaysInline::Keep);
        }
        // Hand-written lines may make it larger than stock, but not unsafe.
        match self.try_start("building the start from stock", variant, self.judge.stock)? {
            Attempt::Failed(failure) => Err(failure),
            Attempt::Valid(state) => Ok((Start::Stock, state)),
            Attempt::Invalid(state) => match self.judge.violations(&state.built).pop() {
                None => Ok((Start::Stock, state)),
                Some(Violation { cause, .. }) => {
                    Err(Error::HandWrittenHazard { path: self.tuning.file.path.clone(), cause })
                }
            },
        }
    }

    fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    /// Functions that cause a violation get `stock` lines. Compiles of `similar` are reused.
    fn try_start(
        &mut self,
        step: &'static str,
        variant: Variant,
        similar: &Built,
    ) -> Result<Attempt> {
        (self.tuning.report)(Event::Step(step));
        let build = |variant, similar: &Built| self.build(variant, similar);
        let state = match build(variant, similar).and_then(|it| self.judge.repair(it, build)) {
            Err(failure @ Error::Failed { .. }) => return Ok(Attempt::Failed(failure)),
            other => other?,
        };
        self.proposer.learn_scores(&Survey::new(&state.built));
        let is_valid = self.judge.broken_promises(&state.built).is_empty();
        Ok(if is_valid { Attempt::Valid(state) } else { Attempt::Invalid(state) })
    }

    pub fn build(&self, variant: Variant, earlier: &Built) -> Result<State> {
        let build = || State::build(self.builder, variant.clone(), Some(earlier));
        let mut state = match build() {
            // A tool can also fail by chance.
            Err(Error::Failed { .. }) => build()?,
            other => other?,
        };
        self.tuning.file.complete_header(&mut state.variant, &state.built)?;
        Ok(state)
    }
}
