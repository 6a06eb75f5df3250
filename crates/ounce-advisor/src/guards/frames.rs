//! Holds each stack frame within the limit of stock's.
//!
//! At the first call that could grow a caller's frame, all its calls are judged together. An
//! estimate settles the clear cases. For the others, a trial compiles the caller with stock's
//! inlining and with ounce's.

use std::collections::BTreeMap;
use std::ops::Range;

use ounce_formats::Decision;
use rustc_hash::{FxHashMap, FxHashSet};

use super::growth::{FrameGrowth, Limits};
use super::step::{Hidden, Objects, Step};
use crate::functions::{Context, Function, Functions};
use crate::ir::{FunctionId, Module, Optimization, Subject};

/// Work is counted in instructions that are compiled.
const WORK_PER_TRIAL: i64 = 80;
const MAX_WORK: i64 = 4000;
const WORK_PER_STAKE_BYTE: i64 = 10;
const LEAST_BUDGET: i64 = 4000;
const BUDGET_PERCENT: i64 = 150;
const SURVEYS_PER_TRIAL: i64 = 20;
/// After each trial that fails, the half of the changes with the largest estimates is dropped.
const MAX_TRIALS: usize = 3;

/// What is known of the frame of a function that the inliner is in.
#[derive(Default)]
struct Caller {
    /// Stock's frame, by a trial.
    stock_bytes: Option<u64>,
    /// Whether each decision on a callee is allowed.
    verdicts: FxHashMap<(FunctionId, Decision), bool>,
    /// What the calls that ounce keeps hide, and the inlined callees that they were judged with.
    hidden: Hidden,
    foreseen: FxHashSet<FunctionId>,
}

pub struct Frames {
    callers: FxHashMap<FunctionId, Caller>,
    /// The work that is left for trials, and the instructions that surveys may still read.
    budget: i64,
    survey_budget: i64,
    work_per_stake_byte: i64,
}

impl Frames {
    pub fn new(module_instructions: i64, context: &Context) -> Self {
        let budget = LEAST_BUDGET + module_instructions * BUDGET_PERCENT / 100;
        let work_per_stake_byte = WORK_PER_STAKE_BYTE * if context.is_measuring { 3 } else { 1 };
        let survey_budget = budget * SURVEYS_PER_TRIAL;
        Self { callers: FxHashMap::default(), budget, survey_budget, work_per_stake_byte }
    }

    pub fn leave(&mut self, function: FunctionId) {
        // The inliner comes back to the members of a cycle, and stock's frame holds then too.
        self.callers.entry(function).and_modify(|caller| caller.verdicts.clear());
    }

    /// `None` until [`Self::judge`] has seen the step.
    pub fn verdict(&self, caller: FunctionId, step: &Step) -> Option<bool> {
        self.callers.get(&caller)?.verdicts.get(&(step.callee, step.ours)).copied()
    }

    /// Even an inlining that stock makes can grow the frame: an earlier kept call may hide the
    /// constant that lets stock remove this callee's objects. If that call was judged without this
    /// inlining, the objects count as growth here.
    pub fn with_unforeseen_objects(&self, caller: FunctionId, mut step: Step) -> Step {
        let caller = self.callers.get(&caller).filter(|it| !it.foreseen.contains(&step.callee));
        let bytes = caller.map_or(0, |caller| step.objects.kept_by(caller.hidden));
        if step.ours == Decision::Inline && bytes > 0 {
            step.growth.get_or_insert(FrameGrowth::of_bytes(bytes));
        }
        step
    }

    /// Whether all the caller's calls may be read once more. Without that there is no trial.
    pub fn can_afford_survey(&mut self, caller: &Function) -> bool {
        self.survey_budget -= caller.instructions();
        self.survey_budget >= 0
    }

    /// `calls` has a step for each of the caller's calls, and `before` is its growth so far.
    /// Returns its growth with the steps that are allowed.
    pub fn judge<M: Module>(
        &mut self,
        functions: &Functions<'_, M>,
        id: FunctionId,
        calls: Vec<Step>,
        before: FrameGrowth,
        limits: Limits,
    ) -> FrameGrowth {
        let plan = Plan::new(functions.get(id), calls, before, |step| self.verdict(id, step));
        let counts: Vec<_> = (1..=plan.open.len()).collect();
        let trusted = counts.partition_point(|&count| limits.trusts(&plan.estimate(count)));
        let (mut allowed, mut growth) = (trusted, plan.estimate(trusted));

        let may_fit =
            |step: &&Step| step.growth.iter().all(|it| limits.may_allow(it, &plan.caller.summary));
        let mut has_failed = false;
        let counts =
            std::iter::successors(Some(plan.open.iter().take_while(may_fit).count()), |count| {
                Some(count / 2)
            });
        for count in counts.take(MAX_TRIALS) {
            if count <= allowed {
                break;
            }
            let Some([stock, ours]) = self.measure(functions, id, &plan, allowed..count) else {
                break;
            };
            if limits.admits(stock, ours) {
                (allowed, growth) =
                    (count, plan.estimate(count).measured_as(ours.saturating_sub(stock)));
                break;
            }
            // The estimate may be as wrong about the steps that it trusted.
            (has_failed, allowed, growth) = (true, 0, plan.estimate(0));
        }
        let verdict = |(at, step): (usize, &Step)| {
            ((step.callee, step.ours), at < allowed || (step.needs_proof && !has_failed))
        };
        let caller = self.callers.entry(id).or_default();
        caller.verdicts.extend(plan.open.iter().enumerate().map(verdict));
        let overruled = plan.open[..allowed].iter().filter(|it| !it.needs_proof);
        if let Some(hidden) = overruled.map(|it| it.hides).max().filter(|&it| it > caller.hidden) {
            (caller.hidden, caller.foreseen) = (hidden, plan.ours(allowed).into_iter().collect());
        }
        growth
    }

    /// Stock's frame, and ounce's with the open steps up to the end of `unconfirmed`. `None` if those
    /// are not worth a trial, or there can be none.
    fn measure<M: Module>(
        &mut self,
        functions: &Functions<'_, M>,
        id: FunctionId,
        plan: &Plan<'_>,
        unconfirmed: Range<usize>,
    ) -> Option<[u64; 2]> {
        let caller = self.callers.entry(id).or_default();
        let sides = if caller.stock_bytes.is_some() { 1 } else { 2 };
        let work = WORK_PER_TRIAL + sides * plan.instructions();
        let stake_bytes: i64 = plan.open[unconfirmed.clone()].iter().map(|it| it.stake_bytes).sum();
        if plan.instructions() > MAX_WORK
            || self.survey_budget < 0
            || work > self.budget.min(stake_bytes * self.work_per_stake_byte)
        {
            return None;
        }
        self.budget -= work;
        let subjects = [plan.ours(unconfirmed.end), plan.stock()]
            .map(|inlined| Subject::inlining(id, inlined));
        let passes = Optimization::WholePipeline;
        let costs = functions
            .module
            .compile(&subjects[..sides as usize], functions.context.setup(passes))
            .ok()?;
        let stock = costs.get(1).map(|cost| cost.frame_bytes.saturating_sub(plan.hidden_growth()));
        caller.stock_bytes = caller.stock_bytes.or(stock);
        Some([caller.stock_bytes?, costs[0].frame_bytes])
    }
}

/// The steps of one caller, with one for all the like calls to a callee.
struct Plan<'a> {
    caller: &'a Function,
    before: FrameGrowth,
    /// Those that change nothing, or have a verdict.
    settled: Vec<Step>,
    /// The others, from the smallest estimate to the largest.
    open: Vec<Step>,
}

impl<'a> Plan<'a> {
    fn new(
        caller: &'a Function,
        calls: Vec<Step>,
        before: FrameGrowth,
        verdict: impl Fn(&Step) -> Option<bool>,
    ) -> Self {
        let mut steps: BTreeMap<_, Step> = BTreeMap::new();
        for step in calls {
            let key = (step.callee, step.growth.is_some(), step.ours == Decision::Keep);
            steps.entry(key).and_modify(|known| known.merge(&step)).or_insert(step);
        }
        let (mut open, mut settled): (Vec<_>, Vec<_>) =
            steps.into_values().partition(|it| it.growth.is_some() && verdict(it).is_none());
        for step in settled.iter_mut().filter(|it| verdict(it) == Some(false)) {
            step.ours = step.ours.opposite();
        }
        open.sort_by_cached_key(|step| {
            with_steps(&before, [step]).bounded_by(&caller.summary).bytes()
        });
        Self { caller, before, settled, open }
    }

    /// With the first `count` open steps.
    fn estimate(&self, count: usize) -> FrameGrowth {
        let mut growth = with_steps(&self.before, &self.open[..count]);
        if let Some(hidden) = self.open[..count].iter().map(|it| it.hides).max() {
            // A step that is refused inlines its callee after all.
            let refused = self.open[count..].iter().filter(|it| !it.needs_proof);
            let inlined = self.steps().filter(|it| it.ours == Decision::Inline).chain(refused);
            inlined
                .map(|it| it.objects)
                .chain([Objects::of(&self.caller.summary)])
                .for_each(|it| growth.may_keep(it.kept_by(hidden)));
        }
        growth.bounded_by(&self.caller.summary)
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.settled.iter().chain(&self.open)
    }

    fn instructions(&self) -> i64 {
        let inlined = self.steps().filter(|it| it.ours == Decision::Inline);
        self.caller.instructions() + inlined.map(|it| it.instructions).sum::<i64>()
    }

    /// The callees that are inlined with the first `count` open steps, and without the others.
    fn ours(&self, count: usize) -> Vec<FunctionId> {
        let (taken, refused) = self.open.split_at(count);
        let taken = self.settled.iter().chain(taken).map(|it| (it.callee, it.ours));
        let all: BTreeMap<_, _> =
            taken.chain(refused.iter().map(|it| (it.callee, it.ours.opposite()))).collect();
        all.into_iter().filter(|it| it.1 == Decision::Inline).map(|it| it.0).collect()
    }

    fn stock(&self) -> Vec<FunctionId> {
        // A trial inlines all the calls to a callee or none.
        let kept =
            self.settled.iter().filter(|it| it.growth.is_none() && it.ours == Decision::Keep);
        let kept: FxHashSet<_> = kept.map(|it| it.callee).collect();
        let inlined =
            self.steps().filter(|it| it.stock == Decision::Inline && !kept.contains(&it.callee));
        inlined.flat_map(|it| it.kept.iter().chain([&it.callee])).copied().collect()
    }

    /// A trial cannot take out what ounce has inlined, so its stand-in for stock has that too.
    fn hidden_growth(&self) -> u64 {
        let inherited = self.steps().filter(|it| [it.stock, it.ours] == [Decision::Inline; 2]);
        with_steps(&self.before, inherited).inlined_bytes()
    }
}

fn with_steps<'a>(before: &FrameGrowth, steps: impl IntoIterator<Item = &'a Step>) -> FrameGrowth {
    let mut all = before.clone();
    steps.into_iter().flat_map(|step| &step.growth).for_each(|growth| all.add(growth));
    all
}
