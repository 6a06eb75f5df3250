//! Chooses where a search starts: stock, the policy, or what an earlier search found.

use ounce_formats::decisions::{Base, Decisions};
use ounce_formats::settings::{AlwaysInline, FixedPolicy, Settings};

use super::{Tuning, judge};
use crate::image::Image;
use crate::project::Project;
use crate::search::check::{Staleness, is_hand_written, stale_lines, without_tuned_lines};
use crate::search::engine::State;
use crate::trial::{Builder, Variant};
use crate::{Error, Result};

impl State {
    /// Hand-written lines stay. The build still holds, since a stale line decided nothing in it.
    pub fn drop_stale_lines(&mut self, project: &Project) {
        let decisions = self.variant.decisions.clone();
        for (line, why) in stale_lines(&decisions, &self.built) {
            // A function that is not seen may belong to a binary that was left out.
            let may_apply = why == Staleness::Gone && project.is_narrowed;
            if !is_hand_written(line) && !may_apply {
                self.variant.decisions.lines.remove(line);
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
    pub(super) fn policy_variant(&self) -> Variant {
        let Variant { settings, decisions } = &self.variant;
        let earlier = self.earlier.clone().unwrap_or_default();
        let mut untuned = without_tuned_lines(decisions);
        untuned.stock.extend(earlier.stock);
        untuned.forced.extend(earlier.forced);
        untuned.lines.extend(earlier.lines.into_iter().filter(is_hand_written));
        let is_stock = settings.policy == Some(FixedPolicy::Stock);
        let always_inline =
            settings.always_inline.or(decisions.always_inline).or(earlier.always_inline);
        Variant {
            settings: Settings { always_inline: None, stack_growth: None, ..settings.clone() },
            decisions: Decisions {
                llvm: Some(self.project.host.llvm),
                base: Some(if is_stock {
                    Base::Stock
                } else {
                    Base::Model(self.policy_id.clone())
                }),
                always_inline: Some(always_inline.unwrap_or_default()),
                stack_growth: settings
                    .stack_growth
                    .or(decisions.stack_growth)
                    .or(earlier.stack_growth),
                ..untuned
            },
        }
    }

    /// The smallest start in which no binary is larger than stock. `policy` is the build of
    /// [`Self::policy_variant`].
    pub(super) fn choose_start(
        &self,
        builder: &dyn Builder,
        stock: &[Image],
        mut policy: State,
    ) -> Result<(Start, State)> {
        let triple = policy.built.require_trace()?.triple.clone();
        let tuned_for = self.earlier.as_ref().and_then(|earlier| earlier.target.clone());
        if let Some(found) = tuned_for.filter(|found| *found != triple) {
            return Err(Error::OtherTarget { path: self.output.to_owned(), found, wanted: triple });
        }
        policy.variant.decisions.target = Some(triple);
        if let Some(variant) = &mut policy.built.variant {
            variant.decisions.target.clone_from(&policy.variant.decisions.target);
        }
        let plain = policy.variant.clone();
        let mut starts = Vec::new();
        for earlier in self.earlier.iter().chain([&self.variant.decisions]) {
            if !earlier.lines.iter().all(is_hand_written) {
                starts.push((Start::EarlierFile, self.resume(builder, earlier, &policy)?));
            }
        }
        starts.insert(0, (Start::Policy, policy));
        starts.retain(|(_, start)| judge::is_within(stock, &start.built));
        let stock_bytes = stock.iter().map(|image| image.bytes).sum();
        let best = starts.into_iter().min_by_key(|(_, start)| start.built.bytes());
        if let Some(best) = best.filter(|(from, start)| {
            start.built.bytes() < stock_bytes
                || (*from, &start.variant.decisions.base) == (Start::Policy, &Some(Base::Stock))
        }) {
            return Ok(best);
        }
        let mut variant = plain;
        variant.decisions.base = Some(Base::Stock);
        let mut start = State::build(builder, variant.clone(), None)?;
        let weighs = variant.decisions.always_inline.replace(AlwaysInline::Keep)
            == Some(AlwaysInline::Weigh);
        if weighs && !judge::is_within(stock, &start.built) {
            start = State::build(builder, variant, None)?;
        }
        Ok((Start::Stock, start))
    }

    fn resume(&self, builder: &dyn Builder, earlier: &Decisions, policy: &State) -> Result<State> {
        let mut variant = policy.variant.clone();
        variant.decisions.lines.extend(earlier.lines.iter().cloned());
        if earlier.base == Some(Base::Stock) {
            variant.decisions.base = Some(Base::Stock);
        }
        let mut state = State::build(builder, variant, Some(&policy.built))?;
        state.drop_stale_lines(self.project);
        Ok(state)
    }
}
