//! What the user must know to trust a figure.

use std::collections::BTreeSet;

use ounce_build::linked::LinkedBinary;
use ounce_build::project::{Build, FlagVariable, Project};
use ounce_build::trial::Built;
use ounce_formats::decisions::Decisions;

use super::text::{bytes, grouped, listed};
use crate::names::{brief, readable};

/// Past this many binaries, those whose replay matches share a sentence.
const NAMED_BINARIES: usize = 3;

pub fn link_description(project: &Project) -> &'static str {
    match &project.build {
        Build::Cargo(_) => "Linked by cargo.",
        _ if project.has_links() => "Linked by the build's own commands.",
        _ => {
            "The project describes no link, so its objects were linked statically, \
             with unused sections removed."
        }
    }
}

/// `as_built` is `stock`, unless the optimisation level was changed for it.
pub fn notes(
    project: &Project,
    built: &Built,
    as_built: &[LinkedBinary],
    stock: &[LinkedBinary],
    ounce: &[LinkedBinary],
) -> Vec<String> {
    let mut notes = as_found(built);
    if let Build::Cargo(package) = &project.build {
        notes.extend(package.flag_variables.iter().map(|FlagVariable { name, .. }| {
            format!(
                "{name} has ounce's flags. The stock side drops them, and on the other side build \
                 scripts get them as they are."
            )
        }));
    }
    let is_matching = |image: &LinkedBinary| image.original_bytes() == Some(image.bytes);
    let matching = as_built.iter().filter(|image| is_matching(image)).count();
    if matching > NAMED_BINARIES {
        notes.push(format!("The stock replay matches {matching} of your binaries."));
    }
    for ((as_built, stock), ounce) in as_built.iter().zip(stock).zip(ounce) {
        if matching <= NAMED_BINARIES || !is_matching(as_built) {
            notes.extend(replay_check(as_built, ounce, project.has_own_flags()));
        }
        notes.extend(overflows(stock, ounce));
        let added = ounce.unresolved.keys().filter(|name| !stock.unresolved.contains_key(*name));
        let added: Vec<_> = added.map(|name| brief(&readable(name))).collect();
        notes.extend((!added.is_empty()).then(|| {
            format!(
                "warning: only the code with ounce needs {}, whose bytes no figure here counts.",
                listed(&added)
            )
        }));
        notes.extend(stock.wasm_opt.map(|ran| {
            let did = if ran { "ran" } else { "did not run" };
            format!("{}: sizes are of the stripped wasm file, and wasm-opt {did}.", stock.name)
        }));
    }
    notes
}

/// Only those that cast doubt on the figures, for a report that has no room for the others.
pub fn replay_notes(project: &Project, stock: &Built) -> Vec<String> {
    let differs = |it: &&LinkedBinary| it.original_bytes().is_some_and(|bytes| bytes != it.bytes);
    let differing = stock.binaries.iter().filter(differs).filter(|_| !project.has_own_flags());
    let made_up = (!project.has_links()).then(|| link_description(project).to_owned());
    made_up.into_iter().chain(differing.filter_map(|it| replay_check(it, it, false))).collect()
}

fn as_found(built: &Built) -> Vec<String> {
    let own: Vec<_> = built.not_rebuilt().collect();
    let sources =
        own.iter().filter_map(|it| Some(format!("{} in {}", it.source.as_ref()?, it.input)));
    let sources: Vec<_> = sources.collect();
    let inputs = built.as_found.iter().map(|one| one.input.clone());
    let others: BTreeSet<_> =
        inputs.filter(|input| own.iter().all(|one| one.input != *input)).collect();
    let warning = (!own.is_empty()).then(|| {
        format!(
            "warning: these figures leave out what ounce does to code that was not rebuilt: {}. \
             No known step leads from the source to the link. If the recording is partial, clean \
             the build and record it again; `objcopy` and its like are not replayed.",
            listed(&sources)
        )
    });
    let others = (!others.is_empty()).then(|| {
        format!(
            "Both sides link these as found, since no known step makes them: {}.",
            listed(&Vec::from_iter(others))
        )
    });
    warning.into_iter().chain(others).collect()
}

pub fn foreign_decisions(
    project: &Project,
    decisions: &Decisions,
    ounce: &Built,
) -> Option<String> {
    let (triple, llvm) = (&ounce.require_trace().ok()?.triple, project.host.llvm);
    let (then_triple, then_llvm) =
        (decisions.target.as_ref().unwrap_or(triple), decisions.llvm.unwrap_or(llvm));
    ((then_triple, then_llvm) != (triple, llvm)).then(|| {
        format!(
            "warning: the decisions file is for {then_triple} with LLVM {then_llvm}, and this build \
             is for {triple} with LLVM {llvm}. Run `ounce tune` on this build."
        )
    })
}

fn replay_check(as_built: &LinkedBinary, ounce: &LinkedBinary, had_plugin: bool) -> Option<String> {
    let (name, replayed) = (&as_built.name, bytes(as_built.bytes));
    as_built.original.as_ref()?;
    Some(match as_built.original_bytes() {
        None => format!("{name}: not built yet, so the replay could not be checked against it."),
        Some(bytes) if bytes == as_built.bytes => {
            format!("{name}: the stock replay matches your binary.")
        }
        Some(bytes) if bytes == ounce.bytes => {
            format!("{name}: the replay with ounce matches your binary.")
        }
        Some(size) if had_plugin => {
            format!(
                "{name}: your binary has {}: it is out of date, or has other settings.",
                bytes(size)
            )
        }
        Some(bytes) => format!(
            "{name}: warning: the stock replay has {replayed}, which differs from the {} of \
             your binary. Build it again if it is out of date. If it is not, the build has a step \
             or a setting that the replay lacks, and its sizes will differ from these.",
            grouped(bytes)
        ),
    })
}

fn overflows(stock: &LinkedBinary, ounce: &LinkedBinary) -> Vec<String> {
    let mut regions: Vec<_> =
        stock.overflows.iter().chain(&ounce.overflows).map(|one| &one.region).collect();
    regions.sort();
    regions.dedup();
    let fit = |image: &LinkedBinary, region: &String| match image
        .overflows
        .iter()
        .find(|one| one.region == *region)
    {
        Some(overflow) => format!("overflows by {}", bytes(overflow.bytes)),
        None => "fits".to_owned(),
    };
    let describe = |region| {
        format!(
            "{}: in region {region}, stock {} and ounce {}.",
            stock.name,
            fit(stock, region),
            fit(ounce, region)
        )
    };
    regions.into_iter().map(describe).collect()
}
