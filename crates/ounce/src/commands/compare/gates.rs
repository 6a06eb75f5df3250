//! The checks that decide the exit status of `compare`.

use std::str::FromStr;

use anyhow::bail;
use ounce_build::Error;

use crate::report::text::{bytes, grouped};
use crate::report::{Binary, Report};

#[derive(clap::Args)]
pub struct Gates {
    /// Exit with status 1 if any binary is larger than stock
    #[arg(long)]
    fail_if_larger: bool,
    /// Exit with status 1 if, with ounce, the binaries together exceed N bytes, or any does in a
    /// memory region of its linker script. N may end in K or M; may be repeated
    #[arg(long, value_name = "[REGION=]N")]
    max_bytes: Vec<Budget>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Budget {
    region: Option<String>,
    limit: u64,
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (region, size) =
            text.split_once('=').map_or((None, text), |(name, size)| (Some(name), size));
        let units = [(['K', 'k'], 1 << 10), (['M', 'm'], 1 << 20)];
        let scaled =
            units.into_iter().find_map(|(end, unit)| Some((size.strip_suffix(end)?, unit)));
        let (number, unit) = scaled.unwrap_or((size, 1));
        let limit = number.parse::<u64>().ok().and_then(|number| number.checked_mul(unit));
        let limit = limit.filter(|_| region != Some(""));
        Ok(Self {
            region: region.map(str::to_owned),
            limit: limit.ok_or("expected a size such as 65536, 64K or FLASH=1M")?,
        })
    }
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
        for budget in &self.max_bytes {
            failures.extend(budget.failures(report)?);
        }
        Ok(failures)
    }
}

impl Budget {
    fn failures(&self, report: &Report) -> anyhow::Result<Vec<String>> {
        let excess = |size: u64| {
            let over = size.checked_sub(self.limit).filter(|&over| over > 0)?;
            Some(format!(
                "{} is {} over the limit of {}",
                bytes(size),
                grouped(over),
                grouped(self.limit)
            ))
        };
        let regions = || {
            report
                .binaries
                .iter()
                .flat_map(|one| one.regions.iter().map(move |region| (one, region)))
        };
        let Some(wanted) = &self.region else {
            let hint = regions().next().map(|(_, region)| {
                format!(". That counts all regions; `--max-bytes {}=N` counts one", region.name)
            });
            return Ok(Vec::from_iter(
                excess(report.ounce_bytes).map(|said| said + &hint.unwrap_or_default()),
            ));
        };
        let named: Vec<_> = regions().filter(|(_, region)| region.name == *wanted).collect();
        if named.is_empty() {
            let names: std::collections::BTreeSet<_> =
                regions().map(|(_, one)| one.name.as_str()).collect();
            if names.is_empty() {
                bail!(
                    "no link reports a memory region, so there is no '{wanted}'. Give --max-bytes a plain size."
                );
            }
            bail!(
                "no link has a memory region '{wanted}'. Choose among {}.",
                Vec::from_iter(names).join(", ")
            );
        }
        let over = named.into_iter().filter_map(|(binary, region)| {
            Some(format!("{} in {wanted}: {}", binary.name, excess(region.ounce_bytes)?))
        });
        Ok(over.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_has_a_size_and_may_have_a_region() {
        assert_eq!("12".parse(), Ok(Budget { region: None, limit: 12 }));
        assert_eq!("ROM=2M".parse(), Ok(Budget { region: Some("ROM".into()), limit: 2 << 20 }));
        for wrong in ["", "K", "=1", "ROM=", "-1", "1G", "18446744073709551615K"] {
            assert!(wrong.parse::<Budget>().is_err(), "{wrong}");
        }
    }
}
