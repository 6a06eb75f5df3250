//! Divides the difference between two builds among the flips that made it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Calls, Place, Sizes, Survey};

/// A change this small that two flips could have caused spoils neither.
const NEGLIGIBLE_BYTES: i64 = 3;

/// For each group of flipped calls, the change in each image, or `None` where its effect met
/// another's.
pub fn attribute(
    base: &Survey<'_>,
    trial: &Survey<'_>,
    flips: &[Vec<Calls>],
) -> Vec<Option<Vec<i64>>> {
    let both = [base, trial];
    let mut owners: FxHashMap<Place, Vec<usize>> = FxHashMap::default();
    for (flip, group) in flips.iter().enumerate() {
        for place in group.iter().flat_map(|&calls| Survey::reach(&both, calls)) {
            owners.entry(place).or_default().push(flip);
        }
    }
    let flips_at = |places: &mut dyn Iterator<Item = Place>| -> BTreeSet<usize> {
        places.filter_map(|place| owners.get(&place)).flatten().copied().collect()
    };
    let mut changes = vec![Some(vec![0; base.images.len()]); flips.len()];
    for (image, (before, after)) in base.images.iter().zip(trial.images).enumerate() {
        let mut deltas = Sizes::default();
        trial.linked(after).for_each(|(place, bytes)| *deltas.entry(place).or_default() += bytes);
        base.linked(before).for_each(|(place, bytes)| *deltas.entry(place).or_default() -= bytes);
        for (place, delta) in deltas.into_iter().filter(|&(_, delta)| delta != 0) {
            // A function outside every flip's reach has died or been specialised through a
            // caller, or has learnt something of a callee.
            let suspects = [
                flips_at(&mut std::iter::once(place)),
                flips_at(&mut both.iter().flat_map(|survey| survey.callers(place))),
                flips_at(&mut both.iter().flat_map(|survey| survey.callees(place))),
            ];
            let Some(suspects) = suspects.into_iter().find(|flips| !flips.is_empty()) else {
                continue;
            };
            for &flip in &suspects {
                match &mut changes[flip] {
                    Some(change) if suspects.len() == 1 => change[image] += delta,
                    change if delta.abs() > NEGLIGIBLE_BYTES => *change = None,
                    _ => {}
                }
            }
        }
    }
    changes
}
