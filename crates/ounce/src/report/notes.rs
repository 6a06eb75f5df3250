//! What the user must know to trust a figure.

use ounce_build::image::Image;
use ounce_build::project::{Build, Project};
use ounce_build::search::tune::added_crossings;

use super::text::{counted, grouped};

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
    as_built: &[Image],
    stock: &[Image],
    ounce: &[Image],
) -> Vec<String> {
    let had_plugin = project.compiles().iter().any(|step| step.had_plugin);
    let mut notes = Vec::new();
    if had_plugin {
        let note = "The build already has ounce's flags. The stock side drops them, and the \
                    ounce side takes its settings from this command.";
        notes.push(note.into());
    }
    if let Build::Clang(steps) = &project.build
        && let objects @ 1.. = steps.prebuilt_objects()
    {
        let objects = counted(objects, "object");
        notes.push(format!(
            "No known step makes {objects}, which both sides link as found. For a recorded \
             build, clean it and record it again."
        ));
    }
    for ((as_built, stock), ounce) in as_built.iter().zip(stock).zip(ounce) {
        notes.extend(replay_check(as_built, ounce, had_plugin));
        notes.extend(overflows(stock, ounce));
        notes.extend(stock.wasm_opt.map(|ran| {
            let did = if ran { "ran" } else { "did not run" };
            format!("{}: sizes are of the stripped wasm file, and wasm-opt {did}.", stock.name)
        }));
        notes.extend(added_crossings(stock, ounce).into_iter().map(|crossing| {
            format!(
                "{}: ounce adds calls from section {} into {}. If that code must stay in its \
                 section, name it in a `stock` line of a decisions file.",
                stock.name, crossing.from, crossing.to
            )
        }));
    }
    notes
}

fn replay_check(as_built: &Image, ounce: &Image, had_plugin: bool) -> Option<String> {
    let (name, replayed) = (&as_built.name, grouped(as_built.bytes));
    as_built.original.as_ref()?;
    Some(match as_built.original_bytes() {
        None => format!("{name}: not built yet, so the replay could not be checked against it."),
        Some(bytes) if bytes == as_built.bytes => {
            format!("{name}: the stock replay matches your binary.")
        }
        Some(bytes) if bytes == ounce.bytes => {
            format!("{name}: the replay with ounce matches your binary.")
        }
        Some(bytes) if had_plugin => {
            format!("{name}: your binary has {} bytes, under its own settings.", grouped(bytes))
        }
        Some(bytes) => format!(
            "{name}: warning: the stock replay has {replayed} bytes, which differs from the {} of \
             your binary. Build it again if it is out of date. If it is not, the build has a step \
             or a setting that the replay lacks, and its sizes will differ from these.",
            grouped(bytes)
        ),
    })
}

fn overflows(stock: &Image, ounce: &Image) -> Vec<String> {
    let mut regions: Vec<_> =
        stock.overflows.iter().chain(&ounce.overflows).map(|one| &one.region).collect();
    regions.sort();
    regions.dedup();
    let fit = |image: &Image, region: &String| match image
        .overflows
        .iter()
        .find(|one| one.region == *region)
    {
        Some(overflow) => format!("overflows by {} bytes", grouped(overflow.bytes)),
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
