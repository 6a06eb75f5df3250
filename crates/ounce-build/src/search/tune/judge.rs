//! Whether the tuner may take a build.

use std::collections::BTreeMap;

use crate::image::{Crossing, Image};
use crate::trial::Built;

/// The kinds of call between sections that `new` has more of than `old`.
pub fn added_crossings<'a>(old: &Image, new: &'a Image) -> Vec<&'a Crossing> {
    fn counts(image: &Image) -> BTreeMap<&Crossing, usize> {
        let mut counts = BTreeMap::new();
        for crossing in image.functions.iter().flat_map(|function| &function.crossings) {
            *counts.entry(crossing).or_default() += 1;
        }
        counts
    }
    let old = counts(old);
    let added = counts(new).into_iter().filter(|(crossing, count)| Some(count) > old.get(crossing));
    added.map(|(crossing, _)| crossing).collect()
}

/// Whether no binary is larger than in `limit`, or has more calls between sections.
pub fn is_within(limit: &[Image], built: &Built) -> bool {
    let mut pairs = limit.iter().zip(&built.images);
    pairs.all(|(old, new)| new.bytes <= old.bytes && added_crossings(old, new).is_empty())
}

/// What the search lowers. The functions' bytes show gains that padding still hides in the total.
pub fn weight(built: &Built) -> u64 {
    built.images.iter().map(|image| image.bytes + image.function_bytes()).sum()
}
