//! Where ounce acted, and why not elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use ounce_build::command_line::SourceKind;
use ounce_build::linked::LinkedBinary;
use ounce_build::project::{Build, Project};
use ounce_build::search::check::stale_lines;
use ounce_build::trial::Built;
use ounce_formats::Decider;
use ounce_formats::decisions::{DecisionIndex, Decisions, Pattern};
use serde::Serialize;

use super::Binary;
use super::text::counted;

#[derive(Serialize)]
pub struct Activity {
    files: usize,
    active_files: usize,
    /// The sentences that open a report.
    pub summary: String,
    idle: Vec<Idle>,
}

#[derive(Serialize)]
struct Idle {
    reason: &'static str,
    files: Vec<String>,
}

impl Activity {
    pub fn new(project: &Project, ounce: &Built, binaries: &[Binary]) -> Self {
        let (files, active_files) = (ounce.units.len(), ounce.active_units());
        let idle = idle_files(project, ounce);
        let (calls, passes) = (why_llvm_inlines(ounce), why_llvms_passes_run(project, ounce));
        let has_no_say = calls.is_some()
            && !chooses_passes(ounce)
            && binaries.iter().all(|one| one.functions.is_empty());
        let acting = if has_no_say { 0 } else { active_files };
        let mut summary = format!("ounce is active in {acting} of {}", counted(files, "file"));
        let mut reasons: Vec<_> = idle.iter().map(|one| (one.files.len(), one.reason)).collect();
        if idle.is_empty() && active_files < files {
            reasons.push((files - active_files, "with no code at opt-level \"z\""));
        }
        for (index, (count, reason)) in reasons.into_iter().enumerate() {
            let verb = if count == 1 { "is" } else { "are" };
            summary += &format!("{} {count} {verb} {reason}", if index == 0 { ";" } else { "," });
        }
        summary.push('.');
        let passes = passes.or((calls.is_some() && chooses_passes(ounce))
            .then_some("ounce still chooses the functions' passes."));
        summary.extend(calls.as_deref().into_iter().chain(passes).flat_map(|text| [" ", text]));
        Self { files, active_files, summary, idle }
    }
}

fn chooses_passes(ounce: &Built) -> bool {
    use Decider::{DecisionsFile, FixedPolicy, Measurement, Model};
    let mut open = ounce.pass_traces().filter(|one| !one.open.is_empty());
    open.any(|one| matches!(one.decider, Model | Measurement | DecisionsFile | FixedPolicy))
}

/// The files in which the plugin met no code to decide on.
fn idle_files(project: &Project, ounce: &Built) -> Vec<Idle> {
    let follows_own_flags =
        matches!(&project.build, Build::Clang(steps) if steps.follows_own_flags);
    let mut idle: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (step, unit) in project.compiles().iter().zip(&ounce.units) {
        let reason = match step.kind {
            _ if unit.is_active() => continue,
            _ if step.is_assembly() => "in assembly",
            SourceKind::Foreign => "built by another compiler",
            _ if follows_own_flags && step.own_flags.is_empty() => "built without ounce's flags",
            SourceKind::Source if step.is_at_oz() => "without a function to optimise",
            _ => "not at -Oz",
        };
        idle.entry(reason).or_default().push(step.source.clone());
    }
    idle.into_iter().map(|(reason, files)| Idle { reason, files }).collect()
}

/// A sentence, if the model left every call that it was asked about to LLVM.
fn why_llvm_inlines(ounce: &Built) -> Option<String> {
    let with = |decider| {
        ounce.inliner_traces().find(|trace| trace.sites.iter().any(|site| site.decider == decider))
    };
    let target = &with(Decider::Untrained).filter(|_| with(Decider::Model).is_none())?.triple;
    let rest = match with(Decider::DecisionsFile) {
        Some(_) => "on the calls that the decisions file does not name",
        None => "which calls to inline; `ounce tune` works without it",
    };
    Some(format!(
        "The inlining model is not trained for this kind of build on {target}, so LLVM decides {rest}."
    ))
}

/// A sentence, if ounce chose no passes at all, or none for the code of LTO links.
fn why_llvms_passes_run(project: &Project, ounce: &Built) -> Option<&'static str> {
    let has = |decider| ounce.pass_traces().any(|one| one.decider == decider);
    let mut units = project.compiles().iter().zip(&ounce.units);
    if units.any(|(step, unit)| step.uses_lto() && unit.is_active())
        && ounce.link_traces.inliner.is_empty()
        && ounce.link_traces.passes.is_empty()
    {
        Some("The code that LTO generates gets LLVM's passes, as no link runs the plugin on it.")
    } else if chooses_passes(ounce) {
        None
    } else if has(Decider::StockPasses) {
        Some("Functions get LLVM's passes, as `--passes stock` is given or implied.")
    } else {
        has(Decider::Untrained).then_some(
            "Functions get LLVM's passes, as the pass model is not trained for this build.",
        )
    }
}

/// The lines of a decisions file that apply to no function of the build.
pub fn unmatched_lines(decisions: &Decisions, ounce: &Built) -> Vec<String> {
    let matches = |pattern: &Pattern| {
        let alone = Decisions { stock: BTreeSet::from([pattern.clone()]), ..Decisions::default() };
        let index = DecisionIndex::new(&alone);
        let inlined = ounce.inliner_traces().flat_map(|trace| &trace.functions);
        let mut functions = inlined.chain(ounce.pass_traces().map(|one| &one.function));
        let mut linked = ounce.binaries.iter().flat_map(LinkedBinary::symbols);
        functions.any(|one| index.is_stock(&one.key.name, &one.source))
            || ounce.inliner_traces().any(|trace| index.is_stock("", &trace.source))
            || linked.any(|symbol| index.is_stock(&symbol.name, ""))
    };
    let stock =
        decisions.stock.iter().filter(|one| !matches(one)).map(|one| format!("stock {one}"));
    let forced =
        decisions.forced.iter().filter(|one| !matches(one)).map(|one| format!("forced {one}"));
    let lines = stale_lines(decisions, ounce).into_keys().map(|line| line.to_string());
    stock.chain(forced).chain(lines).collect()
}
