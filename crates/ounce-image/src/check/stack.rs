//! Entry points whose worst-case stack grows.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::pair::Pair;
use super::{Fault, Hazard, Rules};
use crate::SymbolId;
use crate::stack::Stacks;

/// Going round a cycle would make every path too deep, so a function gets few visits.
const MAX_VISITS: u32 = 2;

#[derive(Clone, Copy, Debug)]
pub struct EntryDepth {
    /// In the changed image.
    pub entry: SymbolId,
    pub stock_bytes: u64,
    pub bytes: u64,
    /// Whether neither figure is a lower bound.
    pub is_exact: bool,
}

pub struct Depths<'a> {
    pair: &'a Pair<'a>,
    stock: Stacks<'a>,
    changed: Stacks<'a>,
}

pub fn hazards(pair: &Pair<'_>, rules: &Rules<'_>) -> Vec<Hazard> {
    let (depths, mut hazards) = (Depths::new(pair), Vec::new());
    let mut check = |EntryDepth { entry, stock_bytes, bytes, .. }, allowed| {
        hazards.extend((bytes > allowed).then(|| Hazard {
            function: pair.changed.name(entry),
            fault: Fault::StackGrowth { stock_bytes, bytes },
            to_blame: depths.to_blame(entry, allowed),
        }));
    };
    if let Some(growth) = rules.stack_growth {
        let behind_pointer = if rules.has_other_options { depths.behind_pointer() } else { 0 };
        for depth in depths.entries() {
            let before = depth.stock_bytes + if depth.is_exact { 0 } else { behind_pointer };
            check(depth, before.saturating_add(growth.max(depth.stock_bytes / 10)));
        }
    }
    for &(entry, limit) in rules.stack_limits {
        depths.of(entry).into_iter().for_each(|it| check(it, limit.max(it.stock_bytes)));
    }
    hazards
}

impl<'a> Depths<'a> {
    pub fn new(pair: &'a Pair<'a>) -> Self {
        Self {
            pair,
            stock: Stacks::new(pair.stock.image),
            changed: Stacks::new(pair.changed.image),
        }
    }

    /// From the deepest down.
    pub fn entries(&self) -> Vec<EntryDepth> {
        let Pair { stock, changed } = self.pair;
        let of_stock =
            stock.image.entry_points().into_iter().flat_map(|id| stock.counterparts(id, changed));
        let entries: BTreeSet<_> = of_stock.copied().chain(changed.image.entry_points()).collect();
        let mut depths: Vec<_> = entries.into_iter().filter_map(|entry| self.of(entry)).collect();
        depths.sort_by_key(|depth| Reverse(depth.bytes));
        depths
    }

    /// The most that one call through a pointer can add to a lower bound of stock's.
    fn behind_pointer(&self) -> u64 {
        let image = self.pair.stock.image;
        let (handlers, entries) = (image.interrupt_handlers(), image.entry_points().into_iter());
        let targets = entries.filter(|it| !handlers.contains(it) && !image.exports.contains(it));
        targets.map(|target| self.stock.bytes(target)).max().unwrap_or(0)
    }

    /// `None` for a function that stock lacks.
    fn of(&self, entry: SymbolId) -> Option<EntryDepth> {
        let namesakes = self.pair.changed.counterparts(entry, &self.pair.stock);
        let &before = namesakes.iter().max_by_key(|&&id| self.stock.bytes(id))?;
        let is_exact =
            self.stock.unknowns(before).0.is_empty() && self.changed.unknowns(entry).0.is_empty();
        let (stock_bytes, bytes) = (self.stock.bytes(before), self.changed.bytes(entry));
        Some(EntryDepth { entry, stock_bytes, bytes, is_exact })
    }

    /// The functions that differ from stock's, on every path from `entry` that takes too much.
    fn to_blame(&self, entry: SymbolId, allowed: u64) -> BTreeSet<String> {
        let changed = &self.pair.changed;
        let (mut deepest, mut pending) = (FxHashMap::default(), vec![(entry, 0)]);
        while let Some((function, used)) = pending.pop() {
            let (most, visits) = deepest.entry(function).or_insert((i64::MIN, 0));
            if used <= *most || *visits == MAX_VISITS {
                continue;
            }
            (*most, *visits) = (used, *visits + 1);
            let calls =
                changed.image.body(function).calls.iter().map(|it| (it.callee, used + it.depth));
            let own = self.changed.bytes(function).cast_signed();
            pending.extend(calls.filter(|&(callee, below)| {
                let total = below + self.changed.bytes(callee).cast_signed();
                total > allowed.cast_signed() && total <= used + own
            }));
        }
        let suspects = deepest.into_keys().chain(self.changed.path(entry));
        let names: BTreeSet<_> =
            suspects.filter(|&id| self.differs(id)).map(|id| changed.name(id)).collect();
        if names.is_empty() { [changed.name(entry)].into() } else { names }
    }

    /// Whether it is new, has a larger frame, or makes a call that stock's does not make as cheaply.
    fn differs(&self, function: SymbolId) -> bool {
        let Pair { stock, changed } = self.pair;
        let new = changed.image.body(function);
        !changed.counterparts(function, stock).iter().map(|&id| stock.image.body(id)).any(|old| {
            let is_as_before = |call: &crate::Call| {
                let before = changed.counterparts(call.callee, stock);
                old.calls.iter().any(|it| before.contains(&it.callee) && it.depth >= call.depth)
            };
            new.frame_bytes <= old.frame_bytes && new.calls.iter().all(is_as_before)
        })
    }
}
