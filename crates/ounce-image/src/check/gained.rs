//! Code outside the main code region that comes to need another region.
//!
//! Such code may run while flash is erased or before it is set up. Whatever stock's function
//! reaches there, by itself or through its neighbours, is taken to be safe.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::pair::{Pair, Side};
use super::{Fault, Hazard};
use crate::{Location, SymbolId, names};

/// By this many of its first bytes, a constant without a symbol is known in the other image.
const SIGNATURE_BYTES: usize = 4;

/// What some functions need from other regions.
#[derive(Default)]
struct Needs {
    symbols: BTreeSet<SymbolId>,
    unnamed: BTreeSet<Location>,
}

pub fn hazards(Pair { stock, changed }: &Pair<'_>) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    let callers = callers_of_fragments(changed);
    let outside =
        changed.image.functions().filter(|&id| !changed.places.is_main(changed.section(id)));
    for function in outside.filter(|&id| !changed.is_fragment(id)) {
        let before = changed.counterparts(function, stock);
        if before.is_empty() {
            continue;
        }
        // A function that stock had inlined away is a part of its callers.
        let parts =
            neighbours(changed, &[function], |id| changed.counterparts(id, stock).is_empty());
        let (old, new) =
            (needs(stock, &neighbours(stock, before, |_| true)), needs(changed, &parts));
        let (from, name) = (changed.places.name(changed.section(function)), changed.name(function));
        let mut add = |fault, others: &[SymbolId]| {
            let to_blame = parts.iter().chain(others).filter(|&&id| !changed.is_fragment(id));
            hazards.push(Hazard {
                function: name.clone(),
                fault,
                to_blame: to_blame.map(|&id| changed.name(id)).collect(),
            });
        };

        for &target in &new.symbols {
            let as_before = changed.counterparts(target, stock);
            if as_before.iter().any(|id| old.symbols.contains(id)) {
                continue;
            }
            let (from, to) = (from.clone(), changed.places.name(changed.section(target)));
            if !changed.image[target].is_function {
                add(Fault::ReadAcross { from, constant: Some(changed.name(target)), to }, &[]);
                continue;
            }
            // The outliner takes code out of a function because of what others have in common with it.
            let kept = Vec::from_iter(as_before.is_empty().then_some(target));
            add(
                Fault::CallAcross { from, callee: changed.name(target), to },
                callers.get(&target).unwrap_or(&kept),
            );
        }
        let known: FxHashSet<_> = old.unnamed.iter().map(|&at| signature(stock, at)).collect();
        let added = new.unnamed.iter().find(|&&at| !known.contains(signature(changed, at)));
        if let Some(at) = added.filter(|_| new.unnamed.len() > old.unnamed.len()) {
            add(
                Fault::ReadAcross { from, constant: None, to: changed.places.name(at.section) },
                &[],
            );
        }
    }
    hazards
}

fn signature<'a>(side: &Side<'a>, at: Location) -> &'a [u8] {
    let contents = side.image.contents_from(at);
    &contents[..contents.len().min(SIGNATURE_BYTES)]
}

fn callers_of_fragments(side: &Side<'_>) -> FxHashMap<SymbolId, Vec<SymbolId>> {
    let mut callers: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for function in side.image.functions() {
        side.image
            .body(function)
            .fragments
            .iter()
            .for_each(|&it| callers.entry(it).or_default().push(function));
    }
    callers
}

/// The functions, and those that they reach within their region through callees that `is_part` takes.
fn neighbours(
    side: &Side<'_>,
    functions: &[SymbolId],
    is_part: impl Fn(SymbolId) -> bool,
) -> Vec<SymbolId> {
    let (mut found, mut next) = (functions.to_vec(), 0);
    let mut seen: FxHashSet<_> = found.iter().copied().collect();
    while let Some(&caller) = found.get(next) {
        let callees = side.image.body(caller).calls.iter().map(|call| call.callee);
        let near =
            callees.filter(|&id| !side.places.is_crossing(side.section(caller), side.section(id)));
        found.extend(near.filter(|&id| is_part(id) && seen.insert(id)));
        next += 1;
    }
    found
}

fn needs(side: &Side<'_>, functions: &[SymbolId]) -> Needs {
    let (image, mut needs) = (side.image, Needs::default());
    for &function in functions {
        let body = image.body(function);
        let is_far = |section| side.places.is_crossing(side.section(function), section);
        // A thunk stands for its target, which is among the calls.
        let fragments = body.fragments.iter().filter(|&&id| !names::is_thunk(image[id].name()));
        let callees = body.calls.iter().map(|call| &call.callee).chain(fragments);
        needs.symbols.extend(callees.filter(|&&id| is_far(side.section(id))));
        for &at in
            body.references.iter().filter(|at| is_far(at.section) && !image.is_inside_code(**at))
        {
            let (symbol, section) = (image.symbol_at(at), &image[at.section]);
            let is_variable =
                section.takes_ram && (section.is_writable || section.load_address.is_none());
            match symbol {
                Some(id) if image[id].is_function || !is_variable => _ = needs.symbols.insert(id),
                None if !is_variable => _ = needs.unnamed.insert(at),
                _ => {}
            }
        }
    }
    needs
}
