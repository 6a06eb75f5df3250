//! The checks that decide the exit status of `report`.

use anyhow::{Context, Result, ensure};
use ounce_image::Image;

use crate::image_report::ImageReport;
use crate::limits::{GrowthLimit, Limit};
use crate::report::text::{bytes, grouped};
use crate::stack_gate::StackGate;

#[derive(clap::Args)]
#[command(next_help_heading = "Gates")]
pub struct Gates {
    /// Exit with status 1 if flash, or a region, holds more than N bytes. N may end in K or M; may
    /// be repeated
    #[arg(long, value_name = "[REGION=]N")]
    max_bytes: Vec<Limit>,
    /// Exit with status 1 if flash, or a region, has grown by more than N bytes or N%; may be
    /// repeated
    #[arg(long, value_name = "[REGION=]N[%]", requires = "base")]
    max_growth: Vec<GrowthLimit>,
    #[command(flatten)]
    stack: StackGate,
}

impl Gates {
    /// A sentence for each check that fails. An error means that the report cannot tell.
    pub fn failures(&self, image: &Image, report: &ImageReport) -> Result<Vec<String>> {
        let mut failures = Vec::new();
        for limit in &self.max_bytes {
            let (name, used) = used(report, limit.name.as_deref())?;
            failures.extend(limit.excess(used).map(|excess| format!("{name}: {excess}")));
        }
        for (limit, base) in self.max_growth.iter().zip(report.base.iter().cycle()) {
            let region = limit.region.as_deref();
            let ((name, new), (_, old)) = (used(report, region)?, used(base, region)?);
            let (growth, allowed) = (new.saturating_sub(old), limit.allowed_bytes(old));
            failures.extend((growth > allowed).then(|| {
                format!(
                    "{name} has grown by {}, and the limit is {}",
                    bytes(growth),
                    grouped(allowed)
                )
            }));
        }
        ensure!(
            self.stack.limits.is_empty() || !report.stack.is_empty(),
            "--max-stack cannot be checked, since '{}' shows no stack. {}",
            report.image,
            report.notes.join(" ")
        );
        failures.extend(self.stack.failures(&[(&report.image, image)])?);
        Ok(failures)
    }
}

/// The name and the bytes of a region, or of all flash.
fn used<'a>(report: &'a ImageReport, region: Option<&str>) -> Result<(&'a str, u64)> {
    let Some(wanted) = region else { return Ok(("flash", report.flash_bytes)) };
    let regions = || report.regions.iter();
    let found = regions().find(|it| it.name == wanted);
    let found = found.or_else(|| regions().find(|it| it.name.eq_ignore_ascii_case(wanted)));
    found.map(|region| (region.name.as_str(), region.bytes)).with_context(|| {
        let names = Vec::from_iter(regions().map(|region| region.name.as_str())).join(", ");
        let hint = match regions().any(|region| region.capacity.is_some()) {
            true => "",
            false => {
                " These were inferred from addresses: only a map of GNU ld has the script's names."
            }
        };
        format!("'{}' has no memory region '{wanted}'. Choose among {names}.{hint}", report.image)
    })
}
