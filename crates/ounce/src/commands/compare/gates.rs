//! The checks that decide the exit status of `compare`.

use anyhow::bail;
use ounce_build::Error;
use ounce_build::linked::LinkedBinary;

use crate::limits::Limit;
use crate::report::text::counted;
use crate::report::{Binary, Report};
use crate::size_gate::{Excess, excesses, replayed, require_region};
use crate::stack_gate::StackGate;

#[derive(clap::Args)]
pub struct Gates {
    /// Exit with status 1 if any binary is larger than stock
    #[arg(long)]
    fail_if_larger: bool,
    /// Exit with status 1 if, with ounce, the binaries together exceed N bytes of flash, or any does
    /// in a memory region of its linker script. N may end in K or M; may be repeated
    #[arg(long, value_name = "[REGION=]N")]
    max_bytes: Vec<Limit>,
    #[command(flatten)]
    stack: StackGate,
}

impl Gates {
    /// A sentence for each check that fails. An error means that the report cannot tell.
    pub fn failures(&self, report: &Report, ounce: &[LinkedBinary]) -> anyhow::Result<Vec<String>> {
        let is_gated =
            self.fail_if_larger || !self.max_bytes.is_empty() || !self.stack.limits.is_empty();
        if let Some(first) = report.not_rebuilt.first().filter(|_| is_gated) {
            bail!(Error::NotRebuilt { input: first.input.clone() });
        }
        let checked = report.binaries.iter().filter(|_| self.fail_if_larger);
        let mut failures: Vec<_> = checked.filter_map(Binary::growth).collect();
        for limit in &self.max_bytes {
            require_region(limit, ounce)?;
            failures.extend(excesses(limit, &replayed(ounce)).into_iter().map(|it| it.description));
        }
        failures.extend(self.stack.failures_in_build(ounce)?);
        let hazards = counted(report.hazards.len(), "hazard");
        failures.extend(
            (!report.hazards.is_empty()).then(|| format!("the build with ounce has {hazards}")),
        );
        Ok(failures)
    }

    /// A sentence for each limit that holds for the replay, and not for what the user has built.
    pub fn warnings(&self, ounce: &[LinkedBinary]) -> Vec<String> {
        let gated = ounce.iter().filter(|_| !self.max_bytes.is_empty());
        let images = Vec::from_iter(gated.filter_map(|it| Some((&*it.name, it.on_disk()?))));
        let on_disk =
            Vec::from_iter(images.iter().map(|(name, it)| (*name, it.flash_bytes(), &*it.regions)));
        let passing = self.max_bytes.iter().filter(|it| excesses(it, &replayed(ounce)).is_empty());
        let over = passing.flat_map(|limit| excesses(limit, &on_disk));
        over.map(|Excess { description: excess, .. }| {
            format!(
                "warning: --max-bytes passes for the replay with ounce, but what you have on disk is \
                 over the budget ({excess}). Build it with the settings that were compared."
            )
        })
        .collect()
    }
}
