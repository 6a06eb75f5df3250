//! `--max-bytes` for a build, which `compare` and `fit` share.

use std::collections::BTreeSet;

use anyhow::bail;
use ounce_build::linked::LinkedBinary;
use ounce_image::Region;

use crate::limits::Limit;

/// A binary's name, its bytes of flash and its regions.
pub type Sizes<'a> = (&'a str, u64, &'a [Region]);

pub fn replayed(binaries: &[LinkedBinary]) -> Vec<Sizes<'_>> {
    binaries.iter().map(|it| (&*it.name, it.bytes, &*it.regions)).collect()
}

/// Fails if the limit names a region that no link has.
pub fn require_region(limit: &Limit, binaries: &[LinkedBinary]) -> anyhow::Result<()> {
    let Some(wanted) = &limit.name else { return Ok(()) };
    let names: BTreeSet<_> =
        binaries.iter().flat_map(|it| &it.regions).map(|it| &*it.name).collect();
    if names.is_empty() {
        bail!(
            "no link reports a memory region, so there is no '{wanted}'. Give --max-bytes a plain size."
        );
    }
    if !names.contains(&**wanted) {
        let names = Vec::from_iter(names).join(", ");
        bail!("no link has a memory region '{wanted}'. Choose among {names}.");
    }
    Ok(())
}

/// By how many bytes a limit is passed.
pub struct Excess {
    pub bytes: u64,
    pub description: String,
}

pub fn excesses(limit: &Limit, binaries: &[Sizes<'_>]) -> Vec<Excess> {
    let excess = |place: String, used: u64| {
        let description = place + &limit.excess(used)?;
        Some(Excess { bytes: used - limit.bytes, description })
    };
    let Some(wanted) = &limit.name else {
        return Vec::from_iter(excess(String::new(), binaries.iter().map(|it| it.1).sum()));
    };
    let over = binaries.iter().filter_map(|(binary, _, regions)| {
        let region = regions.iter().find(|it| it.name == *wanted)?;
        excess(format!("{binary} in {wanted}: "), region.extent_bytes)
    });
    over.collect()
}
