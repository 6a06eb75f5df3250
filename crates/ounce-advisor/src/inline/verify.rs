//! Compiles a callee's callers both ways, where much is at stake or the policy is unsure.
//!
//! One side leaves the callee to LLVM, and the other overrules it at every call. Budgets count
//! instructions and never time, which keeps the output reproducible.

use std::collections::BTreeMap;

use ounce_formats::features::SiteFeatures;
use ounce_formats::{Centibytes, Decision};

use super::groups::Groups;
use super::region::Region;
use crate::guards::{Guards, Site};
use crate::ir::{Cost, FunctionId, Linkage, Member, Module, Optimization, Question, Role, Setup};
use crate::models::Verdict;

/// Setting up one side of a trial takes as long as this many instructions.
const WORK_PER_SIDE: i64 = 60;
/// A sample of this many calls stands for the others.
const SAMPLE_CALLS: i64 = 12;
/// LLVM is not overruled at more calls than this without a trial.
const MAX_UNVERIFIED_CALLS: i64 = 24;
/// One caller may have all those calls, and cannot be sampled. So one such trial may exceed the
/// budget, with an instruction a side for each byte at stake, up to this many.
const MAX_OVERDRAFT: i64 = 1500;

/// How much a module may spend on trials.
#[derive(Clone, Copy)]
pub struct Effort {
    least_budget: i64,
    /// Of the module's instructions.
    budget_percent: i64,
    /// A trial runs if it is expected to win a byte for this much work.
    work_per_byte: i64,
}

impl Effort {
    pub const PREDICT: Self = Self { least_budget: 1000, budget_percent: 3, work_per_byte: 25 };
    pub const MEASURE: Self = Self { least_budget: 2500, budget_percent: 40, work_per_byte: 250 };
}

#[derive(Debug, PartialEq, Eq)]
pub enum Finding {
    /// With the other callees that must be inlined too, for that to pay.
    Measured(Decision, Vec<FunctionId>),
    /// The policy's answer stands.
    Open,
    /// Too much is at stake to overrule LLVM, and no trial is within the budget.
    Unverifiable,
}

pub struct Verifier {
    effort: Effort,
    budget: i64,
    left: i64,
}

impl Verifier {
    pub fn new(effort: Effort, module_instructions: i64) -> Self {
        let budget = effort.least_budget + module_instructions * effort.budget_percent / 100;
        Self { effort, budget, left: budget }
    }

    pub fn verify<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        features: &SiteFeatures,
        verdict: &Verdict,
        (guards, groups): (&Guards, &Groups),
    ) -> Finding {
        let Some(score) = verdict.score else { return Finding::Open };
        let overrules = verdict.decision != site.question.default;
        // The price of work rises as the budget shrinks, which saves the rest for large stakes.
        let worth = expected_gain(features, score, overrules).0 * self.effort.work_per_byte / 100;
        let affordable = (worth * self.left / self.budget.max(1)).min(self.left);
        let mut limit = affordable / 2 - WORK_PER_SIDE;
        let is_risky = overrules && features.group.group_sites > MAX_UNVERIFIED_CALLS;
        if is_risky && self.left > self.budget / 2 {
            limit = limit.max(features.group.delta_bytes.abs().min(MAX_OVERDRAFT));
        }
        let sample = (limit > site.callee.instructions()).then(|| Sample::new(site, guards, limit));
        let without_trial = if is_risky { Finding::Unverifiable } else { Finding::Open };
        let Some(mut sample) = sample.flatten() else { return without_trial };
        let finding = sample.compare(site, features, groups);
        self.left -= sample.work;
        finding.unwrap_or(without_trial)
    }
}

/// The chance that the policy is wrong, times the bytes that this would cost.
fn expected_gain(features: &SiteFeatures, score: f64, overrules: bool) -> Centibytes {
    let certainty = (score.abs().min(1e5) as i64).pow(2) / 1_000_000;
    let percent = if overrules { 10 + 160 / (4 + certainty) } else { 100 / (2 + certainty) };
    let bytes_per_call = 2 + features.callee.callee_bytes.max(0).isqrt();
    Centibytes(percent * features.group.group_sites * bytes_per_call)
}

/// Some of a callee's callers, or all, with what they inline.
struct Sample {
    roles: BTreeMap<FunctionId, Role>,
    instructions: i64,
    /// The calls at which LLVM may be overruled, and those of them that the sample has.
    calls: i64,
    sampled_calls: i64,
    work: i64,
}

impl Sample {
    /// Takes the callers with the most calls for their size, up to `limit` instructions.
    fn new<M: Module>(site: &Site<'_, M>, guards: &Guards, limit: i64) -> Option<Self> {
        let (functions, callee) = (site.functions, site.question.callee);
        let mut callers: BTreeMap<_, i64> = BTreeMap::new();
        let mut has_bound_calls = false;
        for place in functions.module.sites(callee) {
            let caller = functions.module.caller(place);
            let question = Question { site: place, caller, ..*site.question };
            let is_free = functions.find(caller).is_some_and(|it| it.header.is_minsize)
                && caller != callee
                && guards.may_overrule(&Site::new(functions, &question));
            *callers.entry(caller).or_default() += i64::from(is_free);
            has_bound_calls |= !is_free;
        }
        let mut callers: Vec<_> = callers.into_iter().filter(|&(_, calls)| calls > 0).collect();
        callers.sort_by_key(|&(id, calls)| functions.get(id).instructions() / calls);
        let calls = callers.iter().map(|&(_, calls)| calls).sum();

        let (mut region, mut sampled_calls) = (Region::new(functions, callee, calls == 1), 0);
        let copies = |calls: i64| (calls - 1).max(0) * site.callee.instructions() / 2;
        for (caller, own) in callers {
            let is_enough = sampled_calls >= SAMPLE_CALLS && calls > 2 * SAMPLE_CALLS;
            if !is_enough && region.add(caller, limit - copies(sampled_calls + own)) {
                sampled_calls += own;
            }
        }
        if sampled_calls == calls {
            region.add_outer_callers(limit - copies(calls));
        }
        let mut roles = region.roles();
        let is_sole_copy = site.callee.header.is_discardable()
            && site.callee.header.linkage != Linkage::AvailableExternally;
        let has_only_calls =
            !has_bound_calls && functions.module.count_uses(callee, usize::MAX) as i64 == calls;
        if sampled_calls < calls && is_sole_copy && has_only_calls {
            roles.insert(callee, Role::Sampled);
        }
        let instructions = region.instructions + copies(sampled_calls);
        let is_fair = sampled_calls > 0 && sampled_calls * 2 >= calls.min(SAMPLE_CALLS);
        is_fair.then_some(Self { roles, instructions, calls, sampled_calls, work: 0 })
    }

    /// `None` if a trial fails.
    fn compare<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        features: &SiteFeatures,
        groups: &Groups,
    ) -> Option<Finding> {
        let Question { callee, default, .. } = *site.question;
        let flip = default.opposite();
        let stock = self.compile(site, groups, &[], flip)?;
        let flipped = self.compile(site, groups, &[callee], flip)?;
        let alone = self.growth(site, &stock, &flipped);
        if alone.iter().all(|&it| it < Centibytes(0)) {
            return Some(Finding::Measured(flip, Vec::new()));
        }
        let partners = self.partners(site, features, groups, &flipped);
        if !partners.is_empty() {
            let joint = self.compile(site, groups, &[&partners[..], &[callee]].concat(), flip)?;
            if self.growth(site, &stock, &joint).iter().all(|&it| it < Centibytes(0)) {
                return Some(Finding::Measured(flip, partners));
            }
        }
        let is_clear = alone.iter().all(|&it| it >= Centibytes(0));
        Some(if is_clear { Finding::Measured(default, Vec::new()) } else { Finding::Open })
    }

    /// The callees that may pay only together with this one: an object stays in memory while any
    /// of them is given its address.
    fn partners<M: Module>(
        &self,
        site: &Site<'_, M>,
        features: &SiteFeatures,
        groups: &Groups,
        flipped: &BTreeMap<FunctionId, Cost>,
    ) -> Vec<FunctionId> {
        let group = &features.group;
        let shares = group.group_visible_stack_arguments + group.group_function_arguments > 0
            || group.group_discardable_callers > 0 && group.group_constant_arguments > 0;
        let is_partner = |&(&id, &role): &(&FunctionId, &Role)| {
            role == Role::Enclosed
                && id != site.question.callee
                && flipped[&id].size > Centibytes(0)
                && groups.overruling(id).is_none()
                && !site.functions.get(id).header.is_noinline
        };
        let may_pay =
            shares && site.question.default == Decision::Keep && self.sampled_calls == self.calls;
        self.roles.iter().filter(|_| may_pay).filter(is_partner).map(|(&id, _)| id).collect()
    }

    /// With `decision` at all the calls to `forced`, and the earlier overrulings.
    fn compile<M: Module>(
        &mut self,
        site: &Site<'_, M>,
        groups: &Groups,
        forced: &[FunctionId],
        decision: Decision,
    ) -> Option<BTreeMap<FunctionId, Cost>> {
        let member = |(&function, &role)| Member {
            function,
            role,
            forced: forced.contains(&function).then_some(decision).or(groups.overruling(function)),
        };
        let members: Vec<_> = self.roles.iter().map(member).collect();
        let (module, context) = (&site.functions.module, &site.functions.context);
        let setup =
            Setup { outlines: module.outlines(), ..context.setup(Optimization::WholePipeline) };
        self.work += WORK_PER_SIDE + self.instructions;
        Some(self.roles.keys().copied().zip(module.build(&members, setup).ok()?).collect())
    }

    /// What the program gains in bytes, if the callee's body counts and if it does not. That is
    /// open for an inline function, which another module may need anyway.
    fn growth<M: Module>(
        &self,
        site: &Site<'_, M>,
        before: &BTreeMap<FunctionId, Cost>,
        after: &BTreeMap<FunctionId, Cost>,
    ) -> [Centibytes; 2] {
        let callee = site.question.callee;
        let change = |part: fn(&Cost) -> Centibytes| -> Centibytes {
            let callers = before.iter().filter(|&(&id, _)| id != callee);
            callers.map(|(id, old)| part(&after[id]) - part(old)).sum()
        };
        // More calls share the same outlined code.
        let shared = change(|cost| cost.outlined);
        let in_callers =
            shared + (change(|cost| cost.size) - shared) * self.calls / self.sampled_calls;
        let with_body = in_callers + after[&callee].size - before[&callee].size;
        let may_be_shared = site.callee.header.linkage == Linkage::LinkOnce;
        [with_body, if may_be_shared { in_callers } else { with_body }]
    }
}
