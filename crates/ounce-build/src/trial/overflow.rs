//! Gets an image from a link that does not fit its memory regions, where lld writes no file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use ounce_image::Region;
use regex::bytes::Captures;
use regex::{Regex, bytes};

use crate::Result;
use crate::files::script_text;
use crate::linked::Overflow;

/// lld's message and GNU ld's.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"region ['`]([^']+)':? overflowed by (\d+) byte").expect("the pattern is valid")
});

/// A region's definition, up to the value of its length.
static REGION: LazyLock<bytes::Regex> = LazyLock::new(|| {
    let pattern =
        r"([\w.$]+)\s*(?:\([^)]*\))?\s*:\s*(?:ORIGIN|org|o)\s*=[^;}]*?\b(?:LENGTH|len|l)\s*=";
    bytes::Regex::new(pattern).expect("the pattern is valid")
});

pub fn reported_in(output: &str) -> Vec<Overflow> {
    let mut worst = BTreeMap::new();
    for (_, [region, bytes]) in MESSAGE.captures_iter(output).map(|found| found.extract()) {
        let most = worst.entry(region.to_owned()).or_default();
        *most = bytes.parse().unwrap_or(0).max(*most);
    }
    worst.into_iter().map(|(region, bytes)| Overflow { region, bytes }).collect()
}

/// Makes the regions and the linker's messages agree. A linker overlooks what `AT(address)` puts in
/// a region, and what has overflowed one may lie in the next.
pub fn reconcile(regions: &mut [Region], mut reported: Vec<Overflow>) -> Vec<Overflow> {
    for Region { name, capacity, extent_bytes, .. } in regions {
        let capacity = capacity.unwrap_or(u64::MAX);
        let known = reported.extract_if(.., |it| it.region == *name).next();
        *extent_bytes = known.map_or(0, |it| capacity.saturating_add(it.bytes)).max(*extent_bytes);
        let bytes = extent_bytes.saturating_sub(capacity);
        reported.extend((bytes > 0).then(|| Overflow { region: name.clone(), bytes }));
    }
    reported
}

/// Writes roomier copies of the linker scripts to `folder`, and returns the flags that make lld
/// read those. `verbose` is what lld printed with `--verbose`, which names each file it opens.
pub fn widening_flags(
    verbose: &str,
    overflows: &[Overflow],
    directory: &Path,
    folder: &Path,
) -> Result<Vec<String>> {
    let mut flags = Vec::new();
    for (_, name) in verbose.lines().filter_map(|line| line.split_once(": ")) {
        let Some(script) = script_text(&directory.join(name)).map(String::into_bytes) else {
            continue;
        };
        let roomier = widened(&script, overflows);
        if roomier != script {
            let copy = folder.join(format!("{}.ld", flags.len()));
            fs_err::write(&copy, roomier)?;
            flags.push(format!("--remap-inputs={name}={}", copy.display()));
        }
    }
    Ok(flags)
}

fn widened(script: &[u8], overflows: &[Overflow]) -> Vec<u8> {
    let widen = |region: &Captures<'_>| {
        let overflow = overflows.iter().find(|one| one.region.as_bytes() == &region[1]);
        let room = overflow.map(|overflow| format!(" {} +", overflow.bytes)).unwrap_or_default();
        [&region[0], room.as_bytes()].concat()
    };
    REGION.replace_all(script, widen).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_region_that_overflows_grows_by_its_worst_excess() {
        let output =
            "ld.lld: error: section '.text' will not fit in region 'ROM': overflowed by 28 bytes
            ld.lld: error: section '.data' will not fit in region 'ROM': overflowed by 52 bytes";
        let script = "MEMORY { RAM : org = 0, len = 4K
            ROM (rx) : ORIGIN = ORIGIN(RAM) + LENGTH(RAM), LENGTH = 1K }";
        let roomier = widened(script.as_bytes(), &reported_in(output));
        assert_eq!(String::from_utf8(roomier).unwrap(), script.replace("= 1K", "= 52 + 1K"));
    }
}
