//! Chooses where a search starts: stock, the policy, or what an earlier search found.

use std::time::Instant;

use ounce_formats::Resolved;
use ounce_formats::decisions::{Base, Decisions, Pattern};
use ounce_formats::settings::{AlwaysInline, FixedPolicy, Passes, Settings};

use super::{Agenda, Event, Tuning, judge};
use crate::project::Project;
use crate::search::Survey;
use crate::search::check::{Staleness, stale_lines, without_tuned_lines};
use crate::search::engine::State;
use crate::trial::{Builder, Built, Variant};
use crate::{Error, Result};

/// How often a start may hand more functions back to LLVM before it is given up.
const MAX_REPAIRS: usize = 2;

impl State {
    /// Hand-written lines stay. The build still holds, since a stale line decided nothing in it.
    pub fn drop_stale_lines(&mut self, project: &Project) {
        let decisions = self.variant.decisions.clone();
        for (line, why) in stale_lines(&decisions, &self.built) {
            // A function that is not seen may belong to a binary that was left out.
            let may_apply = why == Staleness::Gone && project.is_narrowed;
            if !may_apply {
                line.remove_if_tuned(&mut self.variant.decisions);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Stock,
    Policy,
    EarlierFile,
}

impl Tuning<'_> {
    /// The policy alone, under the patterns and hand-written lines that the user has.
    fn policy_variant(&self) -> Variant {
        let Variant { settings, decisions } = &self.variant;
        let earlier = self.earlier.as_ref().map(without_tuned_lines).unwrap_or_default();
        let mut untuned = without_tuned_lines(decisions);
        untuned.stock.extend(earlier.stock);
        untuned.forced.extend(earlier.forced);
        untuned.lines.extend(earlier.lines);
        untuned.passes.extend(earlier.passes);
        let is_stock = settings.policy == Some(FixedPolicy::Stock);
        let always_inline =
            settings.always_inline.or(decisions.always_inline).or(earlier.always_inline);
        Variant {
            settings: Settings {
                always_inline: None,
                driver_code: None,
                stack_growth: None,
                ..settings.clone()
            },
            decisions: Decisions {
                llvm: Some(self.project.host.llvm),
                base: Some(if is_stock {
                    Base::Stock
                } else {
                    Base::Model(self.models.base.clone())
                }),
                always_inline: Some(always_inline.unwrap_or_default()),
                driver_code: settings.driver_code.or(decisions.driver_code).or(earlier.driver_code),
                stack_growth: settings
                    .stack_growth
                    .or(decisions.stack_growth)
                    .or(earlier.stack_growth),
                ..untuned
            },
        }
    }
}

/// The builds before the search.
pub struct Opening<'a> {
    pub tuning: &'a Tuning<'a>,
    pub builder: &'a dyn Builder,
    pub stock: &'a Built,
    pub agenda: &'a mut Agenda,
    pub failures: Vec<Error>,
    /// After it, only the builds that the file needs are made.
    pub deadline: Option<Instant>,
    /// The last start that broke a promise, or saved nothing.
    pub rejected: Option<State>,
}

impl Opening<'_> {
    /// The smallest start that keeps the promises.
    pub fn choose(&mut self) -> Result<(Start, State)> {
        let Tuning { earlier, variant: given, project, .. } = self.tuning;
        let (plain, mut starts) = (self.tuning.policy_variant(), Vec::new());
        let mut is_as_tuned = false;
        for tuned in earlier.iter().chain([&given.decisions]) {
            if *tuned == without_tuned_lines(tuned) {
                continue;
            }
            let mut variant = plain.clone();
            variant.decisions.lines.extend(tuned.lines.iter().cloned());
            variant.decisions.passes.extend(tuned.passes.iter().cloned());
            if tuned.base == Some(Base::Stock) {
                variant = self.on_stock(variant);
            }
            let built = self.try_start("building the earlier file", variant, &starts)?;
            let Some(mut state) = built else { continue };
            state.drop_stale_lines(project);
            is_as_tuned |= state.variant.decisions == *tuned && tuned.base != Some(Base::Stock);
            starts.push((Start::EarlierFile, state));
        }
        // A file of which nothing has changed has already beaten its policy.
        let is_settled = is_as_tuned || (self.is_late() && !starts.is_empty());
        if !is_settled
            && let Some(state) =
                self.try_start("building with the policy", plain.clone(), &starts)?
        {
            starts.insert(0, (Start::Policy, state));
        }
        let best = starts.into_iter().min_by_key(|(_, start)| start.built.bytes());
        let is_stock = plain.decisions.base == Some(Base::Stock);
        match best {
            Some((from, start))
                if start.built.bytes() < self.stock.bytes()
                    || (from == Start::Policy && is_stock) =>
            {
                return Ok((from, start));
            }
            Some((_, start)) => self.rejected = Some(start),
            None => {}
        }
        (self.tuning.report)(Event::Step("building the start from stock"));
        let mut variant = self.on_stock(plain);
        if let Some(other) = self.rejected.take().filter(|_| variant.is_idle() && self.is_late()) {
            // Its sizes are stock's, and no trial will be measured against its build.
            variant.decisions.target = other.variant.decisions.target;
            return Ok((Start::Stock, State { variant, built: other.built }));
        }
        if variant.decisions.always_inline == Some(AlwaysInline::Weigh) {
            if let Some(start) = self.try_start("weighing always_inline", variant.clone(), &[])? {
                return Ok((Start::Stock, start));
            }
            variant.decisions.always_inline = Some(AlwaysInline::Keep);
        }
        Ok((Start::Stock, self.build(variant, self.stock)?))
    }

    fn is_late(&self) -> bool {
        self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    /// The settings for the policy's passes go with the policy.
    fn on_stock(&self, mut variant: Variant) -> Variant {
        let settings = &mut variant.settings;
        if settings.policy != Some(FixedPolicy::Stock) {
            settings.pass_model = None;
            settings.passes.take_if(|passes| *passes != Passes::Stock);
        }
        variant.decisions.base = Some(Base::Stock);
        variant
    }

    /// `None` if it does not build, or breaks a promise. Functions that it harms get `stock` lines.
    fn try_start(
        &mut self,
        step: &'static str,
        variant: Variant,
        others: &[(Start, State)],
    ) -> Result<Option<State>> {
        (self.tuning.report)(Event::Step(step));
        let mut built = self.build(variant, others.last().map_or(self.stock, |(_, it)| &it.built));
        for repairs in 0.. {
            let state = match built {
                Err(failure @ Error::Failed { .. }) => {
                    self.failures.push(failure);
                    break;
                }
                other => other?,
            };
            self.agenda.learn_scores(&Survey::new(&state.built));
            let harms = judge::harms(self.stock, &state.built);
            if harms.is_empty() && judge::is_within(&self.stock.images, &state.built) {
                return Ok(Some(state));
            }
            let mut variant = state.variant.clone();
            let harmed = harms.into_iter().flat_map(|harm| harm.functions);
            variant.decisions.stock.extend(harmed.map(Pattern::Function));
            if repairs == MAX_REPAIRS || variant == state.variant || self.is_late() {
                self.rejected = Some(state);
                break;
            }
            built = self.build(variant, &state.built);
        }
        Ok(None)
    }

    /// Only a build shows the target, which the file records.
    fn build(&self, variant: Variant, earlier: &Built) -> Result<State> {
        let mut state = State::build(self.builder, variant, Some(earlier))?;
        let wanted = state.built.require_trace()?.triple.clone();
        let tuned_for = self.tuning.earlier.as_ref().and_then(|earlier| earlier.target.clone());
        if let Some(found) = tuned_for.filter(|found| *found != wanted) {
            return Err(Error::OtherTarget { path: self.tuning.output.to_owned(), found, wanted });
        }
        let Variant { settings, decisions } = &mut state.variant;
        let predicts =
            matches!(Resolved::new(settings, decisions).passes, Passes::Predict | Passes::Measure);
        decisions.pass_model = predicts.then(|| self.tuning.models.pass_model.clone());
        decisions.target = Some(wanted);
        Ok(state)
    }
}
