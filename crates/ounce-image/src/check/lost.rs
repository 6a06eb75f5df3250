//! Calls that had to stay calls: those into another region, and those that the linker redirects.

use std::collections::{BTreeMap, BTreeSet};

use super::pair::{Key, Pair, Side};
use super::{Fault, Hazard, Rules};
use crate::{Image, SymbolId, Unknown, lasting_name};

const WRAPPER_PREFIX: &str = "__wrap_";
/// Bounds the work on recursive functions.
const MAX_EXPANSIONS: usize = 256;

/// The symbols that calls reach in place of another definition, each with the name that was called.
pub fn replaced(stock: &Image, rules: &Rules<'_>) -> BTreeMap<String, String> {
    let names = stock.functions().flat_map(|id| &stock[id].names).map(|name| name.text.as_str());
    let wrapped = names.filter_map(|name| Some((name, name.strip_prefix(WRAPPER_PREFIX)?)));
    let assigned = stock.map.iter().flat_map(|map| &map.assigned).chain(rules.replaced);
    let all = wrapped.chain(assigned.map(|name| (name.as_str(), name.as_str())));
    let lasting = all.map(|(symbol, called)| (lasting_name(symbol), lasting_name(called)));
    lasting.filter(|(_, called)| (rules.was_inlined)(called)).collect()
}

pub fn hazards(pair @ Pair { stock, changed }: &Pair<'_>, rules: &Rules<'_>) -> Vec<Hazard> {
    let (replaced, mut hazards) = (replaced(stock.image, rules), Vec::new());
    let called_as = |key: &Key| {
        let aliases = stock.with_key(key).iter().flat_map(|&id| stock.keys(id));
        [key].into_iter().chain(aliases).find_map(|(name, _)| replaced.get(name))
    };
    for caller in stock.image.functions().filter(|&id| !stock.is_fragment(id)) {
        let (now, section) = (stock.counterparts(caller, changed), stock.section(caller));
        let namesakes = stock.with_key(&stock.keys(caller)[0]);
        if now.is_empty() || namesakes[0] != caller {
            continue;
        }
        let far = |key: &Key| {
            stock
                .with_key(key)
                .iter()
                .copied()
                .find(|&id| stock.places.is_crossing(section, stock.section(id)))
        };
        let mut balance = Balance { pair, surplus: BTreeMap::new(), between: Vec::new() };
        balance.add(stock, namesakes, 1);
        balance.add(changed, now, -1);
        balance.expand(|key| called_as(key).is_none() && far(key).is_none());

        let caller = changed.name(now[0]);
        let to_blame: BTreeSet<_> =
            balance.between.iter().cloned().chain([caller.clone()]).collect();
        for (key, _) in balance.surplus.iter().filter(|(_, count)| **count > 0) {
            let caller = caller.clone();
            let (function, fault) = match (called_as(key), far(key)) {
                (Some(name), _) => (name.clone(), Fault::Bypassed { caller }),
                (None, Some(id)) if (rules.was_inlined)(&stock.name(id)) => {
                    let (from, to) =
                        (stock.places.name(stock.section(id)), stock.places.name(section));
                    (stock.name(id), Fault::Moved { from, caller, to })
                }
                _ => continue,
            };
            hazards.push(Hazard { function, fault, to_blame: to_blame.clone() });
        }
    }
    hazards
}

/// By how many call sites stock's version of a function exceeds the other, for each callee.
struct Balance<'a> {
    pair: &'a Pair<'a>,
    surplus: BTreeMap<Key, i64>,
    /// The functions that stock calls, and that the other side has inlined into it.
    between: Vec<String>,
}

impl Balance<'_> {
    fn add(&mut self, side: &Side<'_>, functions: &[SymbolId], weight: i64) {
        for body in functions.iter().map(|&id| side.image.body(id)) {
            let outside = body.unknowns.iter().filter_map(|unknown| match unknown {
                Unknown::Callee(name) => Some((lasting_name(name), None)),
                _ => None,
            });
            let inside = body.calls.iter().map(|call| {
                // Aliases must count as one, by a name that stock knows.
                let keys = side.keys(call.callee);
                let known = keys.iter().find_map(|key| self.pair.stock.with_key(key).first());
                known.map_or(&keys[0], |&id| &self.pair.stock.keys(id)[0]).clone()
            });
            for key in Vec::from_iter(inside.chain(outside)) {
                let count = self.surplus.entry(key).or_default();
                *count = count.saturating_add(weight);
            }
        }
    }

    /// Where the sides call a helper unequally often, one has inlined it. Its calls then stand for it.
    fn expand(&mut self, is_helper: impl Fn(&Key) -> bool) {
        let Pair { stock, changed } = self.pair;
        for _ in 0..MAX_EXPANSIONS {
            let unequal = self.surplus.iter().find(|(key, count)| **count != 0 && is_helper(key));
            let Some((key, count)) = unequal.map(|(key, count)| (key.clone(), *count)) else {
                return;
            };
            self.surplus.remove(&key);
            // What a helper that both sides have has lost by itself is found when it has its turn.
            let sides = if count > 0 { [changed, stock] } else { [stock, changed] };
            if let Some(side) = sides.into_iter().find(|side| !side.with_key(&key).is_empty()) {
                let helper = &side.with_key(&key)[..1];
                self.between.extend((count > 0).then(|| side.name(helper[0])));
                self.add(side, helper, count);
            }
        }
    }
}
