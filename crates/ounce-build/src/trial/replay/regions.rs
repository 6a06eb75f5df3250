//! Finds the memory regions of a link with lld, whose map lacks them.

use std::sync::LazyLock;

use object::{Object, ObjectSymbol};
use ounce_image::Region;
use regex::Regex;

use super::{Known, Link};
use crate::Result;
use crate::linked::Overflow;

/// Makes lld print the names and capacities of the regions, but not their origins.
pub const USAGE_FLAG: &str = "--print-memory-usage";
const ORIGIN_PREFIX: &str = "__ounce_origin_";

/// A row of that table. A size has a larger unit only where it is a whole number of them.
static USAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^ *(\S+): *\d+ +[KMG]?B *(\d+) +([KMG]?)B").expect("the pattern is valid")
});

fn capacities(table: &str) -> Vec<(&str, u64)> {
    let rows = USAGE.captures_iter(table).map(|found| found.extract().1);
    let capacities = rows.filter_map(|[name, number, unit]| {
        let power = ["", "K", "M", "G"].iter().position(|known| *known == unit)?;
        Some((name, number.parse::<u64>().ok()?.checked_mul(1 << (10 * power))?))
    });
    capacities.collect()
}

impl Link<'_> {
    /// `table` is what a link with `flags` has printed.
    pub(super) fn regions(
        &self,
        known: &Known,
        flags: &[String],
        table: &str,
        overflows: &[Overflow],
    ) -> Result<Vec<Region>> {
        // A link that overflows has a roomier script, in which the origins may differ too.
        if let Some(regions) = known.regions.get().filter(|_| overflows.is_empty()) {
            return Ok(regions.clone());
        }
        let mut regions = self.with_origins(flags, &capacities(table))?;
        if overflows.is_empty() {
            known.regions.get_or_init(|| regions.clone());
        }
        for region in &mut regions {
            let added =
                overflows.iter().find(|it| it.region == region.name).map_or(0, |it| it.bytes);
            region.capacity = region.capacity.map(|room| room.saturating_sub(added));
        }
        Ok(regions)
    }

    /// An origin can be any expression, so a second link sets a symbol to each.
    fn with_origins(&self, flags: &[String], capacities: &[(&str, u64)]) -> Result<Vec<Region>> {
        if capacities.is_empty() {
            return Ok(Vec::new());
        }
        let [script, output] = ["origins.ld", "origins"].map(|name| self.run.folder.join(name));
        let lines =
            capacities.iter().map(|(name, _)| format!("{ORIGIN_PREFIX}{name} = ORIGIN({name});\n"));
        fs_err::write(&script, String::from_iter(lines))?;
        // The script must follow the user's, and drivers differ in where they put their own `-T`.
        let as_input = [flags, &[script.display().to_string()]].concat();
        if self.run.attempt(&self.command(&as_input, &output))?.failure.is_some() {
            self.run.run(self.command(flags, &output).arg("-T").arg(&script))?;
        }
        let bytes = fs_err::read(&output)?;
        let file = object::File::parse(&*bytes).ok();
        let regions = capacities.iter().filter_map(|&(name, capacity)| {
            let origin = file.as_ref()?.symbol_by_name(&format!("{ORIGIN_PREFIX}{name}"))?;
            Some(Region::declared(name, origin.address(), capacity))
        });
        Ok(regions.collect())
    }
}
