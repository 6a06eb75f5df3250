//! What it means for a build to fit.

use ounce_build::linked::{LinkedBinary, Overflow};

use crate::limits::Limit;
use crate::report::text::bytes;
use crate::size_gate::{Excess, excesses, replayed, require_region};

pub struct Goal<'a> {
    limits: &'a [Limit],
    /// Without a limit, and with links that succeed today, smaller is always better.
    pub is_set: bool,
}

impl<'a> Goal<'a> {
    pub fn new(limits: &'a [Limit], stock: &[LinkedBinary]) -> anyhow::Result<Self> {
        limits.iter().try_for_each(|limit| require_region(limit, stock))?;
        let overflows = stock.iter().any(|binary| !binary.overflows.is_empty());
        Ok(Self { limits, is_set: overflows || !limits.is_empty() })
    }

    /// Over the user's limits, and over the regions of the linker scripts.
    pub fn excesses(&self, binaries: &[LinkedBinary]) -> Vec<Excess> {
        let over = self.limits.iter().flat_map(|limit| excesses(limit, &replayed(binaries)));
        let overflows = binaries.iter().flat_map(|binary| {
            binary.overflows.iter().map(|Overflow { region, bytes: over }| Excess {
                bytes: *over,
                description: format!("{} overflows {region} by {}", binary.name, bytes(*over)),
            })
        });
        over.chain(overflows).collect()
    }

    pub fn missing_bytes(&self, binaries: &[LinkedBinary]) -> u64 {
        self.excesses(binaries).iter().map(|excess| excess.bytes).max().unwrap_or(0)
    }

    pub fn is_reached(&self, binaries: &[LinkedBinary]) -> bool {
        self.is_set && self.missing_bytes(binaries) == 0
    }

    /// No binary may grow for the sake of another.
    pub fn prefers(&self, new: &[LinkedBinary], old: &[LinkedBinary]) -> bool {
        let rank = |all: &[LinkedBinary]| {
            (self.missing_bytes(all), all.iter().map(|binary| binary.bytes).sum::<u64>())
        };
        rank(new) < rank(old) && new.iter().zip(old).all(|(new, old)| new.bytes <= old.bytes)
    }
}
