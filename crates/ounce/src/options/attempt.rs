//! Builds a project with some options, and checks the images against stock's.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use ounce_build::Error;
use ounce_build::project::Project;
use ounce_build::scratch::Scratch;
use ounce_build::search::State;
use ounce_build::search::tune::Judge;
use ounce_build::trial::{self, Built, Purpose, StackLimits, Variant};
use ounce_formats::decisions::Decisions;
use ounce_image::check::{Departure, departures};
use regex::Regex;

use super::amending::{Changes, DISCARD_UNWIND_INDEX};
use super::failures::Refusal;
use super::{BuildOption, Facts, Selection};
use crate::names::readable;
use crate::store;

/// Each link may show more symbols that it needs.
const MAX_LINKS: usize = 4;

/// An input section that a script keeps by its own name.
static KEPT_SECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"KEEP\s*\([^)]*?(\.(?:text|rodata|data|bss)\.\w[\w.]*)")
        .expect("the pattern is valid")
});

/// A build with some options, which has passed the checks.
pub struct Attempt {
    pub options: Selection,
    pub changes: Changes,
    pub state: State,
    /// The symbols that its link must be told to keep.
    kept: BTreeSet<String>,
}

/// The error is the reason why there is no usable build.
type Verdict<T> = anyhow::Result<Result<T, String>>;

pub struct Bench<'a> {
    pub facts: Facts<'a>,
    pub stack_limits: StackLimits<'a>,
    /// For a command that writes a decisions file, that file with the policy for its base. A hazard
    /// then gets `stock` lines. Otherwise any that the build with ounce lacks is a refusal.
    file: Option<&'a Decisions>,
    library: PathBuf,
    /// Holds the addition to the linker script.
    scratch: Scratch,
}

impl<'a> Bench<'a> {
    pub fn new(
        facts: Facts<'a>,
        stack_limits: StackLimits<'a>,
        file: Option<&'a Decisions>,
    ) -> anyhow::Result<Self> {
        let library = store::library(&facts.project.host)?;
        let bench = Self { facts, stack_limits, file, library, scratch: Scratch::new()? };
        fs_err::write(bench.script(), format!("SECTIONS {{ {DISCARD_UNWIND_INDEX} }}\n"))?;
        Ok(bench)
    }

    fn script(&self) -> PathBuf {
        self.scratch.path().join("addition.ld")
    }

    /// It builds only for as long as the bench lives.
    pub fn project_with(&self, changes: &Changes) -> Project {
        self.facts.project.amended(&changes.with_script_at(&self.script()))
    }

    /// Builds with `options` on top of `base`, or of the build with ounce alone. `None` if they add
    /// nothing to that, or do not go together.
    pub fn attempt(
        &self,
        base: Option<&Attempt>,
        options: &[&'static BuildOption],
    ) -> Verdict<Option<Attempt>> {
        let (plain, facts) = (Changes::default(), &self.facts);
        let (old_changes, old_variant, old_built) = match base {
            Some(Attempt { changes, state, .. }) => (changes, &state.variant, &state.built),
            None => (&plain, facts.variant, facts.built),
        };
        let mut variant = old_variant.clone();
        for setting in options.iter().flat_map(|it| &it.setting) {
            (setting.apply)(&mut variant);
            // A policy that did not pay may do so with the setting.
            self.file.inspect(|file| variant.decisions.base.clone_from(&file.base));
        }
        let options =
            Vec::from_iter(base.iter().flat_map(|it| &it.options).chain(options).copied());
        let mut kept = base.map(|it| it.kept.clone()).unwrap_or_default();
        let (mut last, mut refusal) = (None, String::new());
        for _ in 0..MAX_LINKS {
            let changes = facts.changes(&options, &kept);
            let Some(changes) = changes.filter(|it| it != old_changes || variant != *old_variant)
            else {
                return Ok(Ok(None));
            };
            let has_same_compiles = changes.amendment.compile == old_changes.amendment.compile
                && changes.amendment.removed.iter().all(|it| !facts.any_compile_has(it));
            let similar = last.as_ref().or(has_same_compiles.then_some(old_built));
            let Refusal { reason, needed } = match self.build(&changes, variant.clone(), similar) {
                Ok(state) => match self.departure(&state.built) {
                    None => return self.judge(Attempt { options, changes, state, kept }),
                    Some(found) => {
                        last = Some(state.built);
                        found
                    }
                },
                Err(ref error @ Error::Failed { ref output, ref status, .. })
                    if error.is_refusal() =>
                {
                    facts.refusal(output, status, &kept)
                }
                Err(error) => return Err(error.into()),
            };
            refusal = reason;
            if needed.is_subset(&kept) || !facts.has_own_links() {
                break;
            }
            kept.extend(needed);
        }
        Ok(Err(refusal))
    }

    fn build(
        &self,
        changes: &Changes,
        variant: Variant,
        similar: Option<&Built>,
    ) -> ounce_build::Result<State> {
        let project = self.project_with(changes);
        let builder = trial::builder(&project, &self.library, Purpose::Check)?;
        Ok(State { built: builder.build(Some(&variant), similar)?, variant })
    }

    fn judge(&self, mut attempt: Attempt) -> Verdict<Option<Attempt>> {
        let judge =
            Judge { stock: self.facts.stock, unamended: None, stack_limits: self.stack_limits };
        if self.file.is_some() {
            let build =
                |variant, similar: &Built| self.build(&attempt.changes, variant, Some(similar));
            attempt.state = match judge.repair(attempt.state, build) {
                Err(error) if error.is_refusal() => return Ok(Err("it fails to build.".into())),
                other => other?,
            };
        }
        let hazards = |built: &Built| built.hazards(judge.stock, judge.stack_limits);
        let known = if self.file.is_some() { Vec::new() } else { hazards(self.facts.built) };
        let is_new = |function: &String| known.iter().all(|(_, old)| old.function != *function);
        match hazards(&attempt.state.built).iter().find(|(_, it)| is_new(&it.function)) {
            Some((binary, hazard)) => {
                Ok(Err(format!("in {binary}, {}.", hazard.describe(readable))))
            }
            None => Ok(Ok(Some(attempt))),
        }
    }

    /// Names the first way in which an image is not the same program.
    fn departure(&self, built: &Built) -> Option<Refusal> {
        let scripts = String::from_iter(self.facts.links().flat_map(|step| step.scripts()));
        let sections =
            Vec::from_iter(KEPT_SECTION.captures_iter(&scripts).map(|it| it.extract::<1>().1[0]));
        let is_kept = |name: &str| sections.iter().any(|start| name.starts_with(start));
        let (mut first, mut lost) = (None, BTreeSet::new());
        // What ounce alone does is for the hazards to show.
        for (old, new) in
            self.facts.stock.binaries.iter().zip(&built.binaries).filter(|_| built.is_amended)
        {
            for departure in departures(&old.image, &new.image, &is_kept) {
                first.get_or_insert_with(|| {
                    format!("{} {}", old.name, departure.describe(readable))
                });
                if let Departure::LostSymbol { name, .. } = departure {
                    lost.insert(name);
                }
            }
        }
        Some(Refusal { reason: first?, needed: lost })
    }
}
