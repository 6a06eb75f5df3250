//! `--max-stack`, which `report`, `compare`, `tune` and `fit` share.

use anyhow::{Result, ensure};
use ounce_build::linked::LinkedBinary;
use ounce_image::stack::Stacks;
use ounce_image::{Image, SymbolId};

use crate::image_report::{StackRow, symbols_named};
use crate::limits::Limit;
use crate::report::text::listed;

#[derive(clap::Args)]
pub struct StackGate {
    /// The most stack that any entry point may use, or the one named. Exit status 1 if one needs
    /// more. N may end in K; may be repeated
    #[arg(long = "max-stack", value_name = "[ENTRY=]N")]
    pub limits: Vec<Limit>,
}

impl StackGate {
    /// A sentence for each limit that is passed, for images with their names. It warns where a
    /// limit holds only for a lower bound.
    pub fn failures(&self, images: &[(&str, &Image)]) -> Result<Vec<String>> {
        let readable =
            images.iter().filter(|it| !self.limits.is_empty() && it.1.has_readable_code());
        let readable = Vec::from_iter(readable.map(|&(name, it)| (name, it, Stacks::new(it))));
        let mut failures = Vec::new();
        for limit in &self.limits {
            let (mut is_checked, mut doubtful) = (false, Vec::new());
            for (name, image, stacks) in &readable {
                let rows = self
                    .bound_by(limit, image)
                    .into_iter()
                    .map(|it| StackRow::new(image, stacks, it));
                for row in rows {
                    is_checked = true;
                    let (entry, path) = (&row.entry, row.path.join(" > "));
                    match limit.excess(row.bytes) {
                        Some(excess) => {
                            let bound = if row.unknown.is_empty() { "" } else { "at least " };
                            failures.push(format!(
                                "the stack of {entry} in {name}: {bound}{excess}, through {path}"
                            ));
                        }
                        None => doubtful
                            .extend(row.unknown.first().map(|why| format!("{entry} ({why})"))),
                    }
                }
            }
            ensure!(
                is_checked || limit.name.is_none() && readable.len() == images.len(),
                unbound(limit)
            );
            if !doubtful.is_empty() {
                eprintln!(
                    "warning: --max-stack could check only a lower bound for {}.",
                    listed(&doubtful)
                );
            }
        }
        Ok(failures)
    }

    pub fn failures_in_build(&self, binaries: &[LinkedBinary]) -> Result<Vec<String>> {
        self.failures(&Vec::from_iter(binaries.iter().map(|it| (&*it.name, &*it.image))))
    }

    /// Fails if a limit names a function that no binary has.
    pub fn require_entries(&self, binaries: &[LinkedBinary]) -> Result<()> {
        for limit in self.limits.iter().filter(|limit| limit.name.is_some()) {
            ensure!(
                binaries.iter().any(|it| !self.bound_by(limit, &it.image).is_empty()),
                unbound(limit)
            );
        }
        Ok(())
    }

    /// Each function that a limit binds, with its bytes.
    pub fn limits_in(&self, image: &Image) -> Vec<(SymbolId, u64)> {
        let each = |limit: &Limit| {
            Vec::from_iter(self.bound_by(limit, image).into_iter().map(|id| (id, limit.bytes)))
        };
        self.limits.iter().flat_map(each).collect()
    }

    /// A limit for one entry point takes the place of that for all.
    fn bound_by(&self, limit: &Limit, image: &Image) -> Vec<SymbolId> {
        let named =
            |name: &str| symbols_named(image, name).into_iter().filter(|&id| image[id].is_function);
        if let Some(name) = &limit.name {
            return named(name).collect();
        }
        let own: Vec<_> =
            self.limits.iter().flat_map(|limit| &limit.name).flat_map(|it| named(it)).collect();
        image.entry_points().into_iter().filter(|entry| !own.contains(entry)).collect()
    }
}

fn unbound(limit: &Limit) -> String {
    let wanted = limit.name.as_ref().map_or("entry point".into(), |it| format!("function '{it}'"));
    format!(
        "--max-stack finds no {wanted}. Name a function that `ounce report` lists, in an image that \
         is not stripped."
    )
}
