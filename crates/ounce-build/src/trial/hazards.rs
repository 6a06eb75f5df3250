//! Runs the image checker on a build, and finds the `stock` lines that remove what it reports.

use std::collections::BTreeSet;

use ounce_formats::decisions::Pattern;
use ounce_formats::{Phase, has_operating_system};
use ounce_image::check::{self, Hazard, Rules};
use ounce_image::{Image, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Builder, Built};
use crate::Result;

/// How many builds may go into naming single functions, before a remedy names them all.
pub const MAX_REPAIRS: usize = 4;

/// Gives the functions of an image whose stack the user has limited, each with its bytes.
pub type StackLimits<'a> = &'a (dyn Fn(&Image) -> Vec<(SymbolId, u64)> + Sync);

impl Built {
    pub fn is_bare_metal(&self) -> bool {
        self.inliner_traces().any(|trace| !has_operating_system(&trace.triple))
    }

    /// Those that it has and `stock` does not, each with the name of its binary.
    pub fn hazards(&self, stock: &Built, limits: StackLimits<'_>) -> Vec<(String, Hazard)> {
        let inlined: FxHashSet<_> = self.inlinings().map(|(_, callee)| callee).collect();
        let variant = self.variant.as_ref().filter(|_| self.is_bare_metal());
        let inlines_in_link = self.units.iter().any(|unit| {
            unit.object.is_some() && unit.traces.inliner.iter().any(|it| it.phase != Phase::NoLto)
        });
        let mut all = Vec::new();
        for (old, new) in stock.binaries.iter().zip(&self.binaries) {
            let has_other_options = self.is_amended != stock.is_amended;
            // Only lld loads the plugin, which tells what the link inlines.
            let is_unseen = has_other_options && inlines_in_link && !new.has_lld;
            let rules = Rules {
                stack_growth: variant.map(|variant| variant.resolved().stack_growth),
                stack_limits: &limits(&new.image),
                was_inlined: &|name| is_unseen || inlined.contains(name),
                replaced: &old.replaced,
                has_other_options,
            };
            let found = check::hazards(&old.image, &new.image, &rules);
            all.extend(found.into_iter().map(|hazard| (new.name.clone(), hazard)));
        }
        all
    }

    /// The same, with enough functions to blame that a build with all their `stock` lines has none.
    pub fn hazards_with_remedies(
        &self,
        stock: &Built,
        builder: &dyn Builder,
    ) -> Result<Vec<(String, Hazard)>> {
        let no_limits: StackLimits<'_> = &|_| Vec::new();
        let mut hazards = self.hazards(stock, no_limits);
        let Some(mut variant) = self.variant.clone().filter(|_| !hazards.is_empty()) else {
            return Ok(hazards);
        };
        let mut repaired = None;
        for builds in 1..=MAX_REPAIRS {
            let blamed = hazards.iter().flat_map(|(_, hazard)| hazard.to_blame.clone());
            variant.decisions.stock.extend(blamed.map(Pattern::Function));
            let built = builder.build(Some(&variant), repaired.as_ref().or(Some(self)))?;
            let left = built.hazards(stock, no_limits);
            if left.is_empty() {
                break;
            }
            for (binary, hazard) in left {
                // A hazard that the remedies themselves have caused goes with the first.
                let is_same =
                    |it: &(String, Hazard)| it.0 == binary && it.1.function == hazard.function;
                let index = hazards.iter().position(is_same).unwrap_or(0);
                let to_blame = &mut hazards[index].1.to_blame;
                match builds {
                    MAX_REPAIRS => *to_blame = ["*".into()].into(),
                    _ => to_blame.extend(built.suspects(hazard.to_blame, builds)),
                }
            }
            repaired = Some(built);
        }
        Ok(hazards)
    }

    /// The functions to hand back to LLVM for a hazard. The circle widens with each repair that it
    /// has outlasted.
    pub fn suspects(&self, blamed: BTreeSet<String>, repairs: usize) -> BTreeSet<String> {
        match repairs {
            0 => blamed,
            1 => self.with_inlined_callees(blamed),
            _ => {
                let suspects = self.with_inlined_callees(blamed);
                self.callers_of(&suspects).into_iter().chain(suspects).collect()
            }
        }
    }

    /// The caller and the callee of each call that the inliner saw, and whether it was inlined.
    fn calls(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        self.inliner_traces().flat_map(|trace| {
            let name = |index: usize| trace.functions[index].key.name.as_str();
            trace.sites.iter().map(move |it| (name(it.caller), name(it.callee), it.was_inlined))
        })
    }

    fn inlinings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.calls()
            .filter_map(|(caller, callee, was_inlined)| was_inlined.then_some((caller, callee)))
    }

    /// One that folds a call away makes LLVM inline the last call that is left, in another caller.
    fn callers_of(&self, callees: &BTreeSet<String>) -> BTreeSet<String> {
        let calls = self.calls().filter(|(_, callee, _)| callees.contains(*callee));
        calls.map(|(caller, ..)| caller.to_owned()).collect()
    }

    /// An image does not show the functions that are inlined away, though the cause may lie there.
    fn with_inlined_callees(&self, mut names: BTreeSet<String>) -> BTreeSet<String> {
        let mut callees: FxHashMap<_, Vec<_>> = FxHashMap::default();
        self.inlinings()
            .for_each(|(caller, callee)| callees.entry(caller).or_default().push(callee));
        let mut pending = Vec::from_iter(names.iter().cloned());
        while let Some(name) = pending.pop() {
            let inlined = callees.remove(&*name).into_iter().flatten().map(str::to_owned);
            pending.extend(inlined.filter(|callee| names.insert(callee.clone())));
        }
        names
    }
}
