//! The sizes of stack frames, as code generation reports them.
//!
//! A `.stack_sizes` section would serve every host alike, but the `*(.stack*)` of many linker
//! scripts would pull it into the image.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use ounce_formats::{FunctionKey, OUTLINED_PREFIX};
use regex::Regex;

use super::Built;
use crate::image::Image;

pub const LINKER_FLAG: &str = "-mllvm=-pass-remarks-analysis=prologepilog";
pub const RUSTC_FLAG: &str = "-Cremark=prologepilog";

static REMARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\d+) stack bytes in function '([^']+)'").expect("the pattern is valid")
});

/// Bytes by function name. Of functions that share a name, the largest counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frames(pub BTreeMap<String, u64>);

impl Frames {
    /// Reads what `-fstack-usage` writes: `FILE:LINE:SYMBOL`, the bytes and a kind, between tabs.
    pub fn of_stack_usage(text: &str) -> Self {
        Self::collect(text.lines().filter_map(|line| {
            let mut fields = line.rsplitn(3, '\t').skip(1);
            let bytes = fields.next()?.parse().ok()?;
            Some((fields.next()?.rsplit(':').next()?, bytes))
        }))
    }

    pub fn of_remarks(text: &str) -> Self {
        Self::collect(REMARK.captures_iter(text).filter_map(|found| {
            let (_, [bytes, symbol]) = found.extract();
            Some((symbol, bytes.parse().ok()?))
        }))
    }

    fn collect<'a>(sizes: impl Iterator<Item = (&'a str, u64)>) -> Self {
        let mut frames = BTreeMap::new();
        for (symbol, bytes) in sizes {
            let largest = frames.entry(FunctionKey::new(symbol, None).name).or_default();
            *largest = bytes.max(*largest);
        }
        Self(frames)
    }
}

impl Built {
    /// Each linked function whose frame is larger than in `stock`, with its bytes before and after.
    pub fn grown_frames<'a>(&'a self, stock: &Built) -> BTreeSet<(&'a str, u64, u64)> {
        let symbols = self.images.iter().flat_map(Image::symbols);
        let linked: BTreeSet<_> = symbols.map(|it| FunctionKey::new(&it.name, None).name).collect();
        // Cargo names a crate's units differently on the two sides, but they have no frames.
        let units =
            stock.units.iter().zip(&self.units).map(|(old, new)| (&old.frames, &new.frames));
        let mut grown = BTreeSet::new();
        for (Frames(old), Frames(new)) in units.chain([(&stock.link_frames, &self.link_frames)]) {
            let both =
                new.iter().filter_map(|(name, &after)| Some((&**name, *old.get(name)?, after)));
            grown.extend(both.filter(|&(name, before, after)| {
                after > before && linked.contains(name) && !name.starts_with(OUTLINED_PREFIX)
            }));
        }
        grown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_reports_give_the_same_frames() {
        let usage =
            Frames::of_stack_usage("my dir/a.c:1:parse\t40\tstatic\nb.c:_Z1fv\t8\tdynamic\n");
        let remarks = "<unknown>:0:0: 40 stack bytes in function 'parse.llvm.12'\n\
                       <unknown>:0:0: 8 stack bytes in function '_Z1fv'";
        assert_eq!(usage, Frames::of_remarks(remarks));
        assert_eq!(usage.0["parse"], 40);
    }
}
