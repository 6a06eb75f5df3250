//! Inlines a callee into copies of some of its callers, simplifies them and estimates the result.
//!
//! That sees what folds away, which no static feature does. It is expensive, so it runs under budgets.
//! They count instructions and never time, which keeps the output reproducible.

use std::collections::BTreeSet;

use ounce_formats::features::{LookAheadFeatures, SiteFeatures};
use ounce_model::ModelError;
use rustc_hash::FxHashSet;

use crate::functions::{Function, Functions};
use crate::guards::Limits;
use crate::ir::{Body, FunctionId, Module, Optimization, Question, Subject};

/// LLVM inlines a callee this small nearly always, so both sides of a trial do too.
const TINY_INSTRUCTIONS: i64 = 10;
/// Nothing in a callee this small is left to discover.
const TRIVIAL_INSTRUCTIONS: i64 = 4;
const FOLLOWER_INSTRUCTIONS: i64 = 60;
const MAX_CALLERS: usize = 3;
/// Past this many calls, only the caller at hand is considered.
const MAX_SITES_READ: i64 = 32;
/// With fewer calls, what surrounds each matters more than its constants.
const MIN_EXCERPT_SITES: i64 = 8;
/// What a call costs for each value past the saved registers. Not every one is read between two calls.
const SPILL_BYTES: i64 = 2;
/// Work is counted in instructions that are copied and simplified.
const MAX_WORK: i64 = 700;
/// Setting up the two copies of a caller takes as long as this much work.
const WORK_PER_CALLER: i64 = 40;

/// The work that a module's look-aheads may do together.
pub fn budget(module_instructions: i64) -> i64 {
    2 * MAX_WORK + module_instructions / 3
}

pub struct LookAhead {
    callers: Vec<Caller>,
    pub work: i64,
}

struct Caller {
    id: FunctionId,
    sites: i64,
    /// The tiny functions that it calls or passes on, and last the callee.
    inlined: Vec<FunctionId>,
    /// It is too large, so one of its calls stands for it.
    is_excerpt: bool,
}

impl LookAhead {
    /// The caller at hand and then the smallest others, as far as they fit in `budget`.
    pub fn plan<M: Module>(
        functions: &Functions<'_, M>,
        question: &Question<M::Site>,
        features: &SiteFeatures,
        budget: i64,
    ) -> Option<Self> {
        let (module, callee) = (&functions.module, question.callee);
        let (limit, callee_size) = (budget.min(MAX_WORK), features.callee.callee_instructions);
        if callee_size <= TRIVIAL_INSTRUCTIONS || callee_size + WORK_PER_CALLER > limit {
            return None;
        }
        let mut callers = vec![question.caller];
        if features.group.group_sites <= MAX_SITES_READ {
            callers.extend(module.sites(callee).into_iter().map(|site| module.caller(site)));
        }
        callers.retain(|&id| id != callee && functions.find(id).is_some());
        callers.sort_by_key(|&id| (id != question.caller, functions.get(id).instructions(), id));
        callers.dedup();

        let mut plan = Self { callers: Vec::new(), work: 0 };
        for id in callers.into_iter().take(MAX_CALLERS + 1) {
            let least = WORK_PER_CALLER + 2 * functions.get(id).instructions() + callee_size;
            if plan.work + least > limit || plan.callers.len() == MAX_CALLERS {
                continue;
            }
            let (caller, work) = Caller::new(functions, id, &module.body(id)?, callee);
            if plan.work + work <= limit {
                plan.work += work;
                plan.callers.push(caller);
            }
        }
        // Unrolled code calls its helpers with constants, and these decide what a copy costs.
        if plan.callers.is_empty()
            && features.llvm.nr_ctant_params > 0
            && features.group.group_sites > MIN_EXCERPT_SITES
        {
            let (id, inlined) = (question.caller, vec![callee]);
            plan.callers.push(Caller { id, sites: 1, inlined, is_excerpt: true });
            plan.work = WORK_PER_CALLER + callee_size;
        }
        (!plan.callers.is_empty()).then_some(plan)
    }

    /// All zeros if no caller could be copied. Followers add to [`Self::work`].
    pub fn run<M: Module>(
        &mut self,
        functions: &Functions<'_, M>,
        callee: FunctionId,
        features: &SiteFeatures,
    ) -> Result<LookAheadFeatures, ModelError> {
        let mut found = LookAheadFeatures::default();
        let own = &functions.get(callee).summary;
        for Caller { id, sites, inlined, is_excerpt } in &self.callers {
            let simplify = |callees: &[FunctionId]| {
                let only_call_to = is_excerpt.then_some(callee);
                let subject = Subject { only_call_to, ..Subject::inlining(*id, callees.to_vec()) };
                let body = functions.module.optimize(&subject, Optimization::Quick);
                let estimate = |body: &_| functions.estimate(*id, &functions.get(*id).header, body);
                body.map(|body| estimate(&body).map(|estimate| (estimate, body))).transpose()
            };
            let sides = simplify(&inlined[..inlined.len() - 1])?.zip(simplify(inlined)?);
            let Some(((mut kept, before), (merged, after))) = sides else { continue };
            // An excerpt lacks the caller's other values, which a kept call pushes out of registers.
            if *is_excerpt && own.counts.calls == 0 {
                let live = features.site.live_across_call;
                kept.bytes += SPILL_BYTES * Limits::new(&functions.context).spilled_values(live);
            }
            found.look_ahead_sites += sites;
            found.look_ahead_growth += merged.bytes - kept.bytes;
            let mut symbols: FxHashSet<_> = before.symbols().chain(own.symbols.clone()).collect();
            after.symbols().for_each(|symbol| _ = symbols.remove(&symbol));
            found.look_ahead_dropped_symbols += symbols.len() as i64;

            let shares_objects = features.group.group_visible_stack_arguments > 0;
            let followers = followers(functions, callee, [&before, &after], shares_objects);
            let size = |id: &FunctionId| functions.get(*id).instructions();
            let work =
                merged.features.counts.instructions + followers.iter().map(size).sum::<i64>();
            let mut joint_bytes = merged.bytes;
            if !followers.is_empty() && work <= MAX_WORK / 2 {
                let all = inlined.iter().chain(&followers).copied().filter(|other| other != id);
                let all: BTreeSet<_> = all.collect();
                self.work += work;
                if let Some((joint, _)) = simplify(&Vec::from_iter(all))? {
                    let freed = followers.iter().map(|&one| bytes_freed_by_call(functions, one));
                    joint_bytes = joint.bytes - freed.sum::<i64>();
                    found.look_ahead_followers += followers.len() as i64;
                }
            }
            found.look_ahead_joint_bytes += joint_bytes - kept.bytes;

            let (kept, merged) = (kept.features.counts, merged.features.counts);
            found.look_ahead_instructions += merged.instructions - kept.instructions;
            found.look_ahead_blocks += merged.blocks - kept.blocks;
            found.look_ahead_calls += merged.calls - kept.calls;
            found.look_ahead_stack_bytes += merged.stack_bytes - kept.stack_bytes;
            found.look_ahead_pressure +=
                merged.peak_live_across_calls - kept.peak_live_across_calls;
        }
        let (group, sites) = (&features.group, found.look_ahead_sites);
        if sites > 0 {
            let at_all_calls = |bytes| bytes * group.group_sites / sites;
            found.look_ahead_growth = at_all_calls(found.look_ahead_growth);
            found.look_ahead_delta_bytes = found.look_ahead_growth - group.bytes_freed;
            found.look_ahead_surprise = found.look_ahead_delta_bytes - group.delta_bytes;
            found.look_ahead_joint_bytes =
                at_all_calls(found.look_ahead_joint_bytes) - group.bytes_freed;
        }
        Ok(found)
    }
}

/// The callee of each call that may pay only once `callee` is inlined: one that has become direct,
/// or that keeps in memory an object that could otherwise live in registers.
fn followers<M: Module>(
    functions: &Functions<'_, M>,
    callee: FunctionId,
    [before, after]: [&Body; 2],
    shares_objects: bool,
) -> Vec<FunctionId> {
    let was_direct = |id: FunctionId| {
        functions.get(callee).summary.across.contains_key(&id)
            || before.calls().any(|(_, called)| called == id)
    };
    let follows = |&(call, id): &(_, FunctionId)| {
        let takes_object = || after.values_of(call).any(|argument| after.is_on_stack(argument));
        may_inline(functions, id, FOLLOWER_INSTRUCTIONS)
            && ((shares_objects && takes_object()) || !was_direct(id))
    };
    after.calls().filter(follows).map(|(_, id)| id).collect()
}

fn may_inline<M: Module>(functions: &Functions<'_, M>, id: FunctionId, most: i64) -> bool {
    let fits = |one: &Function| !one.header.is_noinline && one.instructions() <= most;
    functions.find(id).is_some_and(|one| one.header.is_definition && fits(one))
}

fn bytes_freed_by_call<M: Module>(functions: &Functions<'_, M>, id: FunctionId) -> i64 {
    let (function, uses) =
        (functions.get(id), functions.module.count_uses(id, MAX_SITES_READ as usize));
    i64::from(function.header.is_discardable()) * function.summary.bytes / uses.max(1) as i64
}

impl Caller {
    /// With the work of its trials.
    fn new<M: Module>(
        functions: &Functions<'_, M>,
        id: FunctionId,
        body: &Body,
        callee: FunctionId,
    ) -> (Self, i64) {
        let is_tiny = |&other: &FunctionId| {
            other != id && other != callee && may_inline(functions, other, TINY_INSTRUCTIONS)
        };
        let size = |other: FunctionId| functions.get(other).instructions();
        let mut inlined: Vec<_> = body.references().filter(is_tiny).collect();
        let both_sides = size(id) + inlined.iter().copied().map(size).sum::<i64>();
        let sites = body.calls().filter(|&(_, called)| called == callee).count() as i64;
        inlined.sort();
        inlined.dedup();
        inlined.push(callee);
        (
            Self { id, sites, inlined, is_excerpt: false },
            WORK_PER_CALLER + 2 * both_sides + sites * size(callee),
        )
    }
}
