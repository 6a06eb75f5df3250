//! Where ounce did not act, and why.

use std::collections::{BTreeMap, BTreeSet};

use ounce_build::project::{Build, Project, SourceKind};
use ounce_build::search::check::stale_lines;
use ounce_build::trial::Built;
use ounce_formats::Decider;
use ounce_formats::decisions::{DecisionIndex, Decisions, Pattern};
use serde::Serialize;

#[derive(Serialize)]
pub struct Idle {
    pub reason: &'static str,
    pub files: Vec<String>,
}

/// The files in which the plugin met no code to decide on.
pub fn idle_files(project: &Project, ounce: &Built) -> Vec<Idle> {
    let keeps_own_reach = matches!(&project.build, Build::Clang(steps) if steps.keeps_own_reach);
    let mut idle: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (step, unit) in project.compiles().iter().zip(&ounce.units) {
        let reason = match step.kind {
            _ if !unit.traces.inliner.is_empty() => continue,
            _ if step.is_assembly() => "in assembly",
            SourceKind::Foreign => "built by another compiler",
            _ if keeps_own_reach && step.own_flags.is_empty() => "built without ounce's flags",
            SourceKind::Source if step.is_at_oz() => "without a function to optimise",
            _ => "not at -Oz",
        };
        idle.entry(reason).or_default().push(step.source.clone());
    }
    idle.into_iter().map(|(reason, files)| Idle { reason, files }).collect()
}

/// The target, if the model left every call that it was asked about to LLVM.
pub fn untrained_target(ounce: &Built) -> Option<&str> {
    let with = |decider| {
        ounce.inliner_traces().find(|trace| trace.sites.iter().any(|site| site.decider == decider))
    };
    with(Decider::Untrained).filter(|_| with(Decider::Model).is_none()).map(|trace| &*trace.triple)
}

/// The sentences that open a report.
pub fn summary(
    files: usize,
    active: usize,
    idle: &[Idle],
    untrained: Option<&str>,
    has_acted: bool,
) -> String {
    let acting = if untrained.is_some() && !has_acted { 0 } else { active };
    let mut text =
        format!("ounce is active in {acting} of {files} file{}", if files == 1 { "" } else { "s" });
    let mut reasons: Vec<_> = idle.iter().map(|one| (one.files.len(), one.reason)).collect();
    if idle.is_empty() && active < files {
        reasons.push((files - active, "with no code at opt-level \"z\""));
    }
    for (index, (count, reason)) in reasons.into_iter().enumerate() {
        let verb = if count == 1 { "is" } else { "are" };
        text += &format!("{} {count} {verb} {reason}", if index == 0 { ";" } else { "," });
    }
    text.push('.');
    text.extend(untrained.map(|target| {
        format!(
            " The inlining model is not trained for this kind of build on {target}, so LLVM \
             decides which calls to inline; `ounce tune` works without it."
        )
    }));
    text
}

/// The lines of a decisions file that apply to no function of the build.
pub fn unmatched_lines(decisions: &Decisions, ounce: &Built) -> Vec<String> {
    let matches = |pattern: &Pattern| {
        let alone = Decisions { stock: BTreeSet::from([pattern.clone()]), ..Decisions::default() };
        let index = DecisionIndex::new(&alone);
        let mut functions = ounce.inliner_traces().flat_map(|trace| &trace.functions);
        let mut linked =
            ounce.images.iter().flat_map(|image| &image.functions).flat_map(|one| &one.symbols);
        functions.any(|one| index.is_stock(&one.key.name, &one.source))
            || ounce.inliner_traces().any(|trace| index.is_stock("", &trace.source))
            || linked.any(|symbol| index.is_stock(&symbol.name, ""))
    };
    let stock =
        decisions.stock.iter().filter(|one| !matches(one)).map(|one| format!("stock {one}"));
    let forced =
        decisions.forced.iter().filter(|one| !matches(one)).map(|one| format!("forced {one}"));
    let lines = stale_lines(decisions, ounce).into_iter().map(|(line, _)| line.to_string());
    stock.chain(forced).chain(lines).collect()
}
