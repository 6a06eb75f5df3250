//! How the module has come to differ from stock's. LLVM's advice on changed code is not stock's
//! advice, so this tells which of LLVM's own inlinings stock may not have made.

use std::collections::BTreeSet;

use ounce_formats::{Decision, without_suffixes};
use rustc_hash::{FxHashMap, FxHashSet};

use super::growth::{CodeGrowth, FrameGrowth};
use super::site::Site;
use crate::functions::{Function, Functions, Snapshot};
use crate::ir::{FunctionId, Module, Question, ResultUse};

/// About what LLVM charges for a call with two arguments.
const KEPT_CALL_COST: i64 = 40;

/// What one function has that stock's lacks.
#[derive(Clone, Default)]
struct Change {
    code: CodeGrowth,
    /// Whether ounce has inlined a call here that stock keeps.
    has_new_code: bool,
    /// The callees that stock inlines here, where ounce has kept the calls.
    kept: BTreeSet<FunctionId>,
    kept_calls: i64,
    /// The callees of the code that only ounce inlined.
    exposed: FxHashSet<FunctionId>,
    /// That code may have made a value constant.
    has_new_constant: bool,
}

/// What one answer does to its caller, if LLVM follows it.
pub struct Effect {
    pub decision: Decision,
    caller: FunctionId,
    change: Change,
    lost_uses: Vec<FunctionId>,
    /// The caller's callees, if this is the first code that can fold its calls away.
    watched: Option<Vec<FunctionId>>,
}

/// Functions are known by [`crate::functions::Lineage::first_id`].
#[derive(Default)]
pub struct Changes {
    changed: FxHashMap<FunctionId, Change>,
    frames: FxHashMap<FunctionId, FrameGrowth>,
    /// Those that may have fewer uses than under stock.
    lost_uses: FxHashSet<FunctionId>,
    /// The inliner asks about a function's own calls before those that inlining brings. This counts
    /// them down, and is negative after the last.
    own_calls_left: FxHashMap<FunctionId, i64>,
    /// For the functions that the inliner is in, the calls that new code could fold away.
    watched: FxHashMap<FunctionId, Vec<FunctionId>>,
}

fn id(function: &Function) -> FunctionId {
    function.lineage.first_id
}

impl Changes {
    /// Starts from what the compiles before an LTO link have done. See [`Self::notes`].
    pub fn new(snapshot: &Snapshot, notes: &[String]) -> Self {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (what, name) in notes.iter().filter_map(|note| note.split_once(' ')) {
            by_name.entry(name).or_default().push(what);
        }
        let mut changes = Self::default();
        for function in snapshot.ids() {
            for what in by_name
                .get(without_suffixes(&snapshot.header(function).symbol))
                .into_iter()
                .flatten()
            {
                match what.parse() {
                    Ok(bytes) => {
                        changes.changed.entry(function).or_default().has_new_code = true;
                        changes
                            .frames
                            .entry(function)
                            .or_default()
                            .add(&FrameGrowth::of_bytes(bytes));
                    }
                    Err(_) => _ = changes.lost_uses.insert(function),
                }
            }
        }
        changes
    }

    /// Each is a changed function's growth in bytes, or the word `uses`, and then a symbol.
    pub fn notes(&self, functions: &Functions<'_, impl Module>) -> Vec<String> {
        let notes = functions.iter().flat_map(|(_, function)| {
            let growth = self
                .changed
                .get(&id(function))
                .map(|_| self.frame_growth(function).bytes().to_string());
            let uses = self.lost_uses.contains(&id(function)).then(|| "uses".to_owned());
            let name = without_suffixes(&function.header.symbol);
            growth.into_iter().chain(uses).map(move |what| format!("{what} {name}"))
        });
        notes.collect()
    }

    pub fn code_growth(&self, function: &Function) -> CodeGrowth {
        self.changed.get(&id(function)).map(|change| change.code).unwrap_or_default()
    }

    pub fn frame_growth(&self, function: &Function) -> FrameGrowth {
        self.frames.get(&id(function)).cloned().unwrap_or_default()
    }

    pub fn set_frame_growth(&mut self, function: &Function, growth: FrameGrowth) {
        self.frames.insert(id(function), growth);
    }

    pub fn has_new_code(&self, function: &Function) -> bool {
        self.changed.get(&id(function)).is_some_and(|change| change.has_new_code)
    }

    pub fn kept_callees(&self, function: &Function) -> Vec<FunctionId> {
        self.changed
            .get(&id(function))
            .map(|change| change.kept.iter().copied().collect())
            .unwrap_or_default()
    }

    pub fn has_lost_uses(&self, function: &Function) -> bool {
        self.lost_uses.contains(&id(function))
    }

    pub fn count_question<M: Module>(&mut self, site: &Site<'_, M>) {
        *self.own_calls_left.entry(id(site.caller)).or_insert(site.caller.summary.defined_calls) -=
            1;
    }

    /// For a call that LLVM inlines: whether stock may not have.
    pub fn may_be_new<M: Module>(&self, site: &Site<'_, M>) -> bool {
        let caller = self.changed.get(&id(site.caller));
        let has_new_argument =
            || caller.is_some_and(|it| it.has_new_constant) && site.has_constant_argument();
        let is_own_call = self.own_calls_left.get(&id(site.caller)).is_none_or(|&left| left >= 0);
        (!is_own_call && caller.is_some_and(|it| it.exposed.contains(&id(site.callee))))
            || if site.question.needs_last_call_bonus() {
                self.has_lost_uses(site.callee)
            } else {
                self.has_new_code(site.callee) || has_new_argument()
            }
    }

    /// For a call that LLVM keeps: whether stock may have inlined it, since the callee was cheaper
    /// without the calls that ounce kept there.
    pub fn may_be_lost<M: Module>(&self, site: &Site<'_, M>) -> bool {
        let Some(change) = self.changed.get(&id(site.callee)).filter(|it| it.kept_calls > 0) else {
            return false;
        };
        let Question { site: call, threshold, .. } = *site.question;
        let cheapest = |cost| cost - change.kept_calls * KEPT_CALL_COST;
        cheapest(site.question.cost) < threshold
            && site
                .functions
                .module
                .cost_estimate(call)
                .is_some_and(|cost| cheapest(cost) < threshold)
    }

    /// `None` if the caller stays as stock has it.
    pub fn effect<M: Module>(&self, site: &Site<'_, M>, decision: Decision) -> Option<Effect> {
        let Site { functions, caller, callee, call, .. } = site;
        let is_overruled = decision != site.question.default;
        let is_new = decision == Decision::Inline && (is_overruled || self.may_be_new(site));
        let inherited = self.changed.get(&id(callee)).filter(|_| decision == Decision::Inline);
        (is_overruled || is_new || inherited.is_some()).then_some(())?;
        // The callee's kept calls come up again in the caller.
        let mut change = Change {
            kept: BTreeSet::new(),
            kept_calls: 0,
            ..inherited.cloned().unwrap_or_default()
        };
        if is_new {
            (change.code, change.has_new_code) = (change.code.with_own_code(site), true);
        } else if is_overruled && !self.may_be_new(site) {
            change.kept_calls = 1;
            change.kept.insert(site.question.callee);
            change.kept.extend(self.kept_callees(callee));
        }
        let mut lost_uses = Vec::new();
        // The bonus for the last call lets LLVM inline code of any size.
        let is_large = is_new && (is_overruled || site.question.needs_last_call_bonus());
        if is_large {
            let has_constants = site.has_constant_argument();
            let has_result = matches!(call.result, ResultUse::Tested | ResultUse::Other);
            change.has_new_constant |=
                has_result && (has_constants || callee.summary.constant_returns > 0);
            change.exposed.extend(functions.callees(callee));
            lost_uses.push(id(callee));
            // The inliner leaves out the blocks that a constant makes dead.
            let may_prune = has_constants && callee.summary.counts.blocks > 1 && site.is_last_use;
            lost_uses.extend(functions.callees(callee).filter(|_| may_prune));
        }
        let can_fold = decision == Decision::Inline && (is_large || change.has_new_constant);
        let watched = (can_fold && !self.watched.contains_key(&id(caller)))
            .then(|| functions.callees(caller).collect());
        Some(Effect { decision, caller: id(caller), change, lost_uses, watched })
    }

    pub fn record(&mut self, Effect { caller, change, lost_uses, watched, .. }: Effect) {
        let own = self.changed.entry(caller).or_default();
        own.code = own.code.plus(change.code);
        own.has_new_code |= change.has_new_code;
        own.kept.extend(change.kept);
        own.kept_calls += change.kept_calls;
        own.exposed.extend(change.exposed);
        own.has_new_constant |= change.has_new_constant;
        self.lost_uses.extend(lost_uses);
        self.watched.extend(watched.map(|callees| (caller, callees)));
    }

    /// The inliner has left `function`, and the passes after it have simplified it.
    pub fn leave(&mut self, functions: &Functions<'_, impl Module>, function: &Function) {
        let Some(change) = self.changed.get_mut(&id(function)) else { return };
        let remaining: FxHashSet<_> = functions.callees(function).collect();
        let watched = self.watched.remove(&id(function)).into_iter().flatten();
        let before = watched.chain(change.exposed.iter().copied());
        self.lost_uses.extend(before.filter(|callee| !remaining.contains(callee)));
        change.exposed.retain(|callee| remaining.contains(callee));
    }
}
