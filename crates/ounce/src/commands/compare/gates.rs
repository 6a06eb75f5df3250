//! The checks that decide the exit status of `compare`.

use std::collections::BTreeSet;

use anyhow::bail;
use ounce_build::Error;

use crate::limits::Limit;
use crate::report::{Binary, Report};

#[derive(clap::Args)]
pub struct Gates {
    /// Exit with status 1 if any binary is larger than stock
    #[arg(long)]
    fail_if_larger: bool,
    /// Exit with status 1 if, with ounce, the binaries together exceed N bytes, or any does in a
    /// memory region of its linker script. N may end in K or M; may be repeated
    #[arg(long, value_name = "[REGION=]N")]
    max_bytes: Vec<Limit>,
}

impl Gates {
    /// A sentence for each check that fails. An error means that the report cannot tell.
    pub fn failures(&self, report: &Report) -> anyhow::Result<Vec<String>> {
        let is_gated = self.fail_if_larger || !self.max_bytes.is_empty();
        if let Some(first) = report.not_rebuilt.first().filter(|_| is_gated) {
            bail!(Error::NotRebuilt { input: first.input.clone() });
        }
        let checked = report.binaries.iter().filter(|_| self.fail_if_larger);
        let mut failures: Vec<_> = checked.filter_map(Binary::growth).collect();
        for limit in &self.max_bytes {
            failures.extend(excesses(limit, report)?);
        }
        Ok(failures)
    }
}

fn excesses(
    limit: &Limit,
    Report { binaries, ounce_bytes, .. }: &Report,
) -> anyhow::Result<Vec<String>> {
    let regions = || binaries.iter().flat_map(|one| one.regions.iter().map(move |it| (one, it)));
    let Some(wanted) = &limit.name else {
        let hint = regions().next().map(|(_, region)| {
            format!(". That counts all regions; `--max-bytes {}=N` counts one", region.name)
        });
        let excess = limit.excess(*ounce_bytes).map(|said| said + &hint.unwrap_or_default());
        return Ok(Vec::from_iter(excess));
    };
    let names: BTreeSet<_> = regions().map(|(_, one)| one.name.as_str()).collect();
    if names.is_empty() {
        bail!(
            "no link reports a memory region, so there is no '{wanted}'. Give --max-bytes a plain size."
        );
    }
    if !names.contains(wanted.as_str()) {
        let names = Vec::from_iter(names).join(", ");
        bail!("no link has a memory region '{wanted}'. Choose among {names}.");
    }
    let over = regions().filter(|(_, it)| it.name == *wanted).filter_map(|(binary, region)| {
        Some(format!("{} in {wanted}: {}", binary.name, limit.excess(region.ounce_bytes)?))
    });
    Ok(over.collect())
}
