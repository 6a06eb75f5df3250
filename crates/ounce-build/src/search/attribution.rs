//! Divides the difference between two builds among the moves that made it.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{FunctionPlace, Sizes, Survey};

/// A change this small that two moves could have caused spoils neither.
const NEGLIGIBLE_BYTES: i64 = 3;

/// The functions that one move may have changed, in either build.
pub struct Footprint {
    pub places: FxHashSet<FunctionPlace>,
    /// Whether it acts only after inlining, so that no other function is affected.
    pub is_local: bool,
}

/// For each move, the change in each image, or `None` where its effect was mixed with another's.
pub fn attribute(
    base: &Survey<'_>,
    trial: &Survey<'_>,
    moves: &[Footprint],
) -> Vec<Option<Vec<i64>>> {
    let both = [base, trial];
    let mut changes = vec![Some(vec![0; base.binaries.len()]); moves.len()];
    let mut owners: FxHashMap<FunctionPlace, Vec<usize>> = FxHashMap::default();
    for (index, Footprint { places, is_local }) in moves.iter().enumerate() {
        let [before, after] =
            both.map(|one| move |it| (one.bodies.get(it), one.sizes.contains_key(it)));
        if *is_local && places.iter().any(|place| before(place) != after(place)) {
            // Another move has changed the code that it acts on.
            changes[index] = None;
        } else {
            places.iter().for_each(|&place| owners.entry(place).or_default().push(index));
        }
    }
    let moves_at = |places: &mut dyn Iterator<Item = FunctionPlace>| -> BTreeSet<usize> {
        let all = places.filter_map(|place| owners.get(&place)).flatten().copied();
        all.filter(|&index| !moves[index].is_local).collect()
    };
    for (image, (before, after)) in base.binaries.iter().zip(trial.binaries).enumerate() {
        let mut deltas = Sizes::default();
        trial.linked(after).for_each(|(place, bytes)| *deltas.entry(place).or_default() += bytes);
        base.linked(before).for_each(|(place, bytes)| *deltas.entry(place).or_default() -= bytes);
        for (place, delta) in deltas.into_iter().filter(|&(_, delta)| delta != 0) {
            // A function outside every move's reach was removed or specialised because of a
            // caller, or simplified because of a callee.
            let suspects = [
                owners.get(&place).into_iter().flatten().copied().collect(),
                moves_at(&mut both.iter().flat_map(|survey| survey.callers(place))),
                moves_at(&mut both.iter().flat_map(|survey| survey.callees(place))),
            ];
            let Some(suspects) = suspects.into_iter().find(|all| !all.is_empty()) else {
                continue;
            };
            for &index in &suspects {
                match &mut changes[index] {
                    Some(change) if suspects.len() == 1 => change[image] += delta,
                    change if delta.abs() > NEGLIGIBLE_BYTES => *change = None,
                    _ => {}
                }
            }
        }
    }
    changes
}
