//! The worst-case stack of each function, with all that it calls.
//!
//! Recursion has no worst case. Inside a cycle of calls, each function counts as reached by the
//! path that takes the least stack. That is a lower bound which does not depend on the order of
//! the functions, so two builds can be compared by it.

mod entries;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{Image, SymbolId, Unknown};

/// How many reasons are kept for one function. All functions together have every one.
pub const MAX_UNKNOWNS: usize = 24;
/// How many functions of a cycle are looked at from each of its members.
const MAX_CYCLE_STEPS: usize = 256;

/// A reason, with the function that has it.
pub type Reason = (SymbolId, Unknown);

#[derive(Clone, Default)]
struct Worst {
    bytes: i64,
    /// The path, as far as it stays in the function's own cycle. It starts after the function.
    in_cycle: Vec<SymbolId>,
    /// The function with which the path goes on.
    then: Option<SymbolId>,
    /// One more than [`MAX_UNKNOWNS`] at most.
    unknowns: Rc<Vec<Reason>>,
}

pub struct Stacks<'a> {
    image: &'a Image,
    worst: Vec<Worst>,
    recursive: BTreeSet<SymbolId>,
}

impl<'a> Stacks<'a> {
    pub fn new(image: &'a Image) -> Self {
        let worst = vec![Worst::default(); image.symbols.len()];
        let mut stacks = Self { image, worst, recursive: BTreeSet::new() };
        image.call_cycles().into_iter().for_each(|group| stacks.add(group));
        stacks
    }

    /// Exact only if [`Self::unknowns`] is empty.
    pub fn bytes(&self, function: SymbolId) -> u64 {
        self.worst[function.0].bytes.max(0).cast_unsigned()
    }

    /// The calls that take that much, starting with the function itself.
    pub fn path(&self, function: SymbolId) -> Vec<SymbolId> {
        let starts = std::iter::successors(Some(function), |from| self.worst[from.0].then);
        starts
            .flat_map(|from| [from].into_iter().chain(self.worst[from.0].in_cycle.clone()))
            .collect()
    }

    /// Why its figure is only a lower bound, and whether there are more reasons than these.
    pub fn unknowns(&self, function: SymbolId) -> (&[Reason], bool) {
        let all = &self.worst[function.0].unknowns;
        (&all[..all.len().min(MAX_UNKNOWNS)], all.len() > MAX_UNKNOWNS)
    }

    /// The reasons that lie in the function itself.
    pub fn own_unknowns(&self, function: SymbolId) -> impl Iterator<Item = Reason> {
        let recursion = self.recursive.contains(&function).then_some(Unknown::Recursion);
        let own = self.image.body(function).unknowns.iter().cloned();
        recursion.into_iter().chain(own).map(move |unknown| (function, unknown))
    }

    /// All that the group calls outside itself has been added before.
    fn add(&mut self, mut group: Vec<SymbolId>) {
        group.sort_unstable();
        let image = self.image;
        let is_member = |id: SymbolId| group.binary_search(&id).is_ok();
        let calls = || group.iter().flat_map(|&member| &image.body(member).calls);
        // A cycle of tail calls is only a loop.
        if calls().any(|call| is_member(call.callee) && call.depth > 0) {
            self.recursive.extend(&group);
        }
        let leaving: FxHashMap<_, _> = (group.iter())
            .map(|&member| {
                let body = image.body(member);
                let outside = body.calls.iter().filter(|call| !is_member(call.callee));
                let outside =
                    outside.map(|it| (it.depth + self.worst[it.callee.0].bytes, Some(it.callee)));
                let ends = [(body.frame_bytes.cast_signed(), None)].into_iter().chain(outside);
                (member, ends.max_by_key(|end| end.0).unwrap_or_default())
            })
            .collect();

        let own = group.iter().flat_map(|&member| self.own_unknowns(member));
        let inherited = calls().flat_map(|call| self.worst[call.callee.0].unknowns.iter().cloned());
        let mut unknowns = Vec::new();
        for reason in own.chain(inherited) {
            if unknowns.len() > MAX_UNKNOWNS {
                break;
            } else if !unknowns.contains(&reason) {
                unknowns.push(reason);
            }
        }
        if group.len() > MAX_CYCLE_STEPS && unknowns.is_empty() {
            self.recursive.extend(&group);
            unknowns.push((group[0], Unknown::Recursion));
        }
        let unknowns = Rc::new(unknowns);
        for &member in &group {
            self.worst[member.0] =
                Worst { unknowns: unknowns.clone(), ..self.deepest(member, &leaving) };
        }
    }

    /// `leaving` has each member of the cycle, with its worst case if it calls no other member.
    fn deepest(
        &self,
        start: SymbolId,
        leaving: &FxHashMap<SymbolId, (i64, Option<SymbolId>)>,
    ) -> Worst {
        let mut callers = FxHashMap::default();
        let mut nearest = BinaryHeap::from([Reverse((0, start, start))]);
        let (mut bytes, mut last) = (leaving[&start].0, start);
        while let Some(Reverse((depth, member, caller))) = nearest.pop()
            && callers.len() < MAX_CYCLE_STEPS
        {
            if callers.contains_key(&member) {
                continue;
            }
            callers.insert(member, caller);
            if depth + leaving[&member].0 > bytes {
                (bytes, last) = (depth + leaving[&member].0, member);
            }
            let calls = self.image.body(member).calls.iter();
            let onward = calls
                .filter(|it| leaving.contains_key(&it.callee) && !callers.contains_key(&it.callee));
            nearest.extend(
                onward.map(|call| Reverse((depth + call.depth.max(0), call.callee, member))),
            );
        }
        let back = std::iter::successors(Some(last), |member| callers.get(member).copied());
        let mut in_cycle: Vec<_> = back.take_while(|&member| member != start).collect();
        in_cycle.reverse();
        Worst { bytes, in_cycle, then: leaving[&last].1, unknowns: Rc::default() }
    }
}
