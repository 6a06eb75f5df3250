//! The promises that a tuned build keeps, each against stock.

use std::collections::BTreeMap;

use ounce_formats::FunctionKey;

use crate::image::{Crossing, Image};
use crate::trial::Built;

/// The kinds of call between sections that `new` has more of than `old`.
pub fn added_crossings<'a>(old: &Image, new: &'a Image) -> Vec<&'a Crossing> {
    fn counts(image: &Image) -> BTreeMap<&Crossing, usize> {
        let mut counts = BTreeMap::new();
        image.crossings.iter().for_each(|(_, call)| *counts.entry(call).or_default() += 1);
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

/// A sentence for each.
pub fn broken_promises(stock: &Built, built: &Built) -> Vec<String> {
    let grown = stock.images.iter().zip(&built.images).filter(|(old, new)| new.bytes > old.bytes);
    let grown = grown.map(|(_, new)| format!("{} is larger than stock", new.name));
    grown.chain(hidden_costs(stock, built)).collect()
}

/// The broken promises that the sizes do not show.
pub fn hidden_costs(stock: &Built, built: &Built) -> Vec<String> {
    let mut causes = Vec::new();
    for (old, new @ Image { name, .. }) in stock.images.iter().zip(&built.images) {
        causes.extend(added_crossings(old, new).into_iter().map(|call| {
            format!("{name} has more calls from {} into {} than stock", call.from, call.to)
        }));
    }
    causes.extend(violations(stock, built).into_iter().map(|it| it.cause));
    causes
}

/// A limit that some functions exceed, which the sizes do not show.
pub struct Violation {
    /// Those that are known to cause it.
    pub functions: Vec<String>,
    pub cause: String,
}

/// Frames past the limit, and symbols that only this side needs from outside its objects.
pub fn violations(stock: &Built, built: &Built) -> Vec<Violation> {
    let limit = built.variant.as_ref().map_or(0, |variant| variant.resolved().stack_growth);
    let mut violations = Vec::new();
    for (name, before, after) in built.grown_frames(stock) {
        if after - before > limit.max(before / 10) {
            let cause = format!("the stack frame of {name} grows from {before} to {after} bytes");
            violations.push(Violation { functions: vec![name.to_owned()], cause });
        }
    }
    for (old, new) in stock.images.iter().zip(&built.images) {
        let added = new.unresolved.iter().filter(|(name, _)| !old.unresolved.contains_key(*name));
        violations.extend(added.map(|(name, users)| Violation {
            functions: users.iter().map(|user| FunctionKey::new(user, None).name).collect(),
            cause: format!("it needs {name}, which stock does not"),
        }));
    }
    violations
}

/// What the search lowers. The functions' bytes show gains that padding still hides in the total.
pub fn weight(built: &Built) -> u64 {
    built.images.iter().map(|image| image.bytes + image.function_bytes()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::tests::function;

    /// Stock's `f` has a frame of `frame` bytes, one call out of RAM, and needs `memcpy`.
    fn refusals(frame: u64, change: fn(&mut Built)) -> Vec<String> {
        let [stock, mut built] = [None, Some(Default::default())].map(|variant| {
            let mut image = Image { name: "app".into(), bytes: 100, ..Image::default() };
            image.functions.push(function("f", 10));
            image.crossings.push((0, Crossing { from: ".ram".into(), to: ".text".into() }));
            image.unresolved.insert("memcpy".into(), Vec::new());
            let link_frames = crate::trial::Frames([("f".into(), frame)].into());
            Built { variant, link_frames, images: vec![image], ..Built::default() }
        });
        change(&mut built);
        broken_promises(&stock, &built)
    }

    #[test]
    fn a_binary_may_not_grow_or_gain_a_crossing_or_a_symbol() {
        assert!(refusals(0, |it| it.images[0].crossings.clear()).is_empty());
        assert_eq!(refusals(0, |it| it.images[0].bytes += 1), ["app is larger than stock"]);
        let crosses = refusals(0, |it| it.images[0].crossings.extend_from_within(..));
        assert_eq!(crosses, ["app has more calls from .ram into .text than stock"]);
        let needs = refusals(0, |it| _ = it.images[0].unresolved.insert("exp".into(), Vec::new()));
        assert_eq!(needs, ["it needs exp, which stock does not"]);
    }

    #[test]
    fn a_frame_may_grow_by_the_limit_or_by_a_tenth() {
        let to_1100 = |it: &mut Built| _ = it.link_frames.0.insert("f".into(), 1100);
        let to_100 = |it: &mut Built| _ = it.link_frames.0.insert("f".into(), 100);
        assert!(refusals(36, to_100).is_empty() && refusals(1000, to_1100).is_empty());
        assert_eq!(refusals(35, to_100), ["the stack frame of f grows from 35 to 100 bytes"]);
        assert_eq!(refusals(999, to_1100).len(), 1);
    }
}
