//! Reads the commands out of the Makefiles that CMake generates. Running make could rebuild them.

use std::path::Path;

use ounce_formats::file::Format;
use rustc_hash::FxHashSet;

use crate::Result;
use crate::command_line::Invocation;

/// Only CMake's Makefile generator writes it.
pub const FILE_NAME: &str = "CMakeFiles/Makefile2";

static FORMAT: Format = Format {
    name: "generated Makefile",
    max_bytes: 256 << 20,
    remedy: "Run cmake on the folder again.",
};

pub fn read(folder: &Path) -> Result<Vec<Invocation>> {
    let rules = FORMAT.read_text(&folder.join(FILE_NAME))?;
    // A folder's rule reads `sub/all: sub/CMakeFiles/app.dir/all`, and a target's ends in `.dir`.
    let by_default: FxHashSet<_> = (rules.lines())
        .filter_map(|line| line.strip_suffix("/all")?.split_once("all: "))
        .filter(|(owner, _)| !owner.ends_with(".dir/"))
        .filter_map(|(_, target)| Path::new(target).file_name())
        .collect();
    let mut invocations = Vec::new();
    for target in FORMAT.read_text(&folder.join("CMakeFiles/TargetDirectories.txt"))?.lines() {
        let target = Path::new(target);
        let is_on_demand = !target.file_name().is_some_and(|name| by_default.contains(name));
        let programs = [compiles(target, folder)?, link(target)?].concat();
        invocations.extend(programs.into_iter().map(|one| Invocation { is_on_demand, ..one }));
    }
    Ok(invocations)
}

fn compiles(target: &Path, top: &Path) -> Result<Vec<Invocation>> {
    if !target.join("flags.make").exists() {
        return Ok(Vec::new());
    }
    let flags = FORMAT.read_text(&target.join("flags.make"))?;
    let assignments = flags.lines().filter(|line| !line.starts_with('#'));
    let variables: Vec<_> = (assignments.filter_map(|line| line.split_once(" =")))
        .map(|(name, value)| (format!("$({name})"), value.replace("\\#", "#")))
        .collect();
    let rules = FORMAT.read_text(&target.join("build.make"))?;
    let recipes = rules.lines().filter(|line| line.starts_with('\t') && line.contains("_FLAGS)"));
    let programs = recipes.filter(|recipe| recipe.contains(" -c ")).filter_map(|recipe| {
        let line = variables
            .iter()
            .fold(recipe.to_owned(), |line, (name, value)| line.replace(name, value));
        Invocation::of_shell_line(&line.replace("$$", "$"), top)
    });
    Ok(programs.flatten().collect())
}

/// `link.txt` holds none of the target's post-build steps.
fn link(target: &Path) -> Result<Vec<Invocation>> {
    let script = target.join("link.txt");
    let Some(folder) = target.ancestors().nth(2).filter(|_| script.exists()) else {
        return Ok(Vec::new());
    };
    let lines = FORMAT.read_text(&script)?;
    Ok(lines.lines().filter_map(|line| Invocation::of_shell_line(line, folder)).flatten().collect())
}
