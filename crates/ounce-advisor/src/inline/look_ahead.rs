//! Inlines a callee into copies of some of its callers, simplifies them and estimates the result.
//!
//! That sees what folds away, which no static feature does. It is dear, so it runs under budgets.
//! They count instructions and never time, which keeps the output reproducible.

use ounce_formats::features::{LookAheadFeatures, SiteFeatures};
use ounce_model::ModelError;

use crate::functions::Functions;
use crate::ir::{Body, FunctionId, Module, Question, Rehearsal};

/// LLVM inlines a callee this small nearly always, so both sides of a rehearsal do too.
const TINY_INSTRUCTIONS: i64 = 10;
/// Nothing in a callee this small is left to discover.
const TRIVIAL_INSTRUCTIONS: i64 = 4;
const MAX_CALLERS: usize = 3;
/// Past this many calls, only the caller at hand is considered.
const MAX_SITES_READ: i64 = 32;
/// Work is counted in instructions that are copied and simplified.
const MAX_WORK: i64 = 700;
/// Setting up the two copies of a caller takes as long as this much work.
const WORK_PER_CALLER: i64 = 40;

/// The work that a module's look-aheads may do together.
pub fn budget(module_instructions: i64) -> i64 {
    MAX_WORK + module_instructions / 3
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
        (!plan.callers.is_empty()).then_some(plan)
    }

    /// All zeros if no caller could be copied.
    pub fn run<M: Module>(
        &self,
        functions: &Functions<'_, M>,
        features: &SiteFeatures,
    ) -> Result<LookAheadFeatures, ModelError> {
        let mut found = LookAheadFeatures::default();
        for Caller { id, sites, inlined } in &self.callers {
            let rehearse = |callees| {
                let body = functions.module.rehearse(&Rehearsal { caller: *id, callees });
                body.map(|body| functions.estimate(*id, &functions.get(*id).header, &body))
            };
            let sides = rehearse(&inlined[..inlined.len() - 1]).zip(rehearse(inlined));
            let Some((kept, merged)) = sides else { continue };
            let (kept, merged) = (kept?, merged?);
            found.look_ahead_sites += sites;
            found.look_ahead_growth += merged.bytes - kept.bytes;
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
            found.look_ahead_growth = found.look_ahead_growth * group.group_sites / sites;
            found.look_ahead_delta_bytes = found.look_ahead_growth - group.bytes_freed;
            found.look_ahead_surprise = found.look_ahead_delta_bytes - group.delta_bytes;
        }
        Ok(found)
    }
}

impl Caller {
    /// With the work of rehearsing it.
    fn new<M: Module>(
        functions: &Functions<'_, M>,
        id: FunctionId,
        body: &Body,
        callee: FunctionId,
    ) -> (Self, i64) {
        let is_tiny = |&other: &FunctionId| {
            let found = functions.find(other).filter(|_| other != id && other != callee);
            found.is_some_and(|one| {
                let may_inline = one.header.is_definition && !one.header.is_noinline;
                may_inline && one.instructions() <= TINY_INSTRUCTIONS
            })
        };
        let size = |other: FunctionId| functions.get(other).instructions();
        let mut inlined: Vec<_> = body.references().filter(is_tiny).collect();
        let both_sides = size(id) + inlined.iter().copied().map(size).sum::<i64>();
        let sites = body.calls().filter(|&(_, called)| called == callee).count() as i64;
        inlined.sort();
        inlined.dedup();
        inlined.push(callee);
        (Self { id, sites, inlined }, WORK_PER_CALLER + 2 * both_sides + sites * size(callee))
    }
}
