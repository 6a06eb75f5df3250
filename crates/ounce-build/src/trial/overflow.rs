//! Measures an image's memory regions, even where it does not fit them and lld writes no file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Captures;
use regex::{Regex, bytes};

use crate::Result;
use crate::files::script_text;
use crate::image::{Overflow, Region};

/// Makes lld and GNU ld print the table that [`regions_in`] reads.
pub const USAGE_FLAG: &str = "--print-memory-usage";

/// A row of that table. A size has a larger unit only where it is a whole number of them.
static USAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^ *(\S+): *(\d+) +([KMG]?)B *(\d+) +([KMG]?)B").expect("the pattern is valid")
});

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

pub fn regions_in(output: &str) -> Vec<Region> {
    let size = |number: &str, unit: &str| {
        let power = ["", "K", "M", "G"].iter().position(|known| *known == unit)?;
        number.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
    };
    let region = |(_, [name, used, used_unit, room, room_unit]): (_, [&str; 5])| {
        Some(Region {
            name: name.into(),
            capacity: size(room, room_unit)?,
            bytes: size(used, used_unit)?,
        })
    };
    USAGE.captures_iter(output).map(|found| found.extract()).filter_map(region).collect()
}

pub fn reported_in(output: &str) -> Vec<Overflow> {
    let mut worst = BTreeMap::new();
    for (_, [region, bytes]) in MESSAGE.captures_iter(output).map(|found| found.extract()) {
        let most = worst.entry(region.to_owned()).or_default();
        *most = bytes.parse().unwrap_or(0).max(*most);
    }
    worst.into_iter().map(|(region, bytes)| Overflow { region, bytes }).collect()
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
