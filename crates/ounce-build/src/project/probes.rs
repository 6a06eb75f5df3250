//! Tells the probes of a recorded configure step from the build itself.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::steps::StepGraph;
use crate::command_line::CompileStep;

const NOWHERE: &str = "/dev/null";
/// CMake and Meson leave these probes in place.
const PROBE_FOLDERS: [&str; 2] = ["/CompilerId", "/meson-private/"];

impl StepGraph {
    /// Forgets the steps whose sources and results were both deleted again.
    pub fn drop_probes(&mut self) {
        let is_saved = |step: &CompileStep| step.compiler.saved.contains_key(&step.source_path());
        self.compiles.retain(|output, step| {
            let source = step.source_path();
            let is_lost = !source.is_file() && !is_saved(step);
            if is_lost {
                self.unlinked.push(step.clone());
            }
            let is_probe = PROBE_FOLDERS.iter().any(|name| source.to_string_lossy().contains(name));
            !is_lost && !is_probe && output != Path::new(NOWHERE)
        });
        let built: FxHashSet<_> = self.links.keys().cloned().collect();
        let is_temporary =
            |file: &PathBuf| self.compiles.get(file).map_or(!built.contains(file), is_saved);
        self.links.retain(|output, link| {
            output != Path::new(NOWHERE)
                && (output.exists()
                    || !link.makes_binary()
                    || !link.inputs.iter().all(is_temporary))
        });
        let used: FxHashSet<_> = self.links.values().flat_map(|link| &link.inputs).collect();
        self.compiles
            .retain(|output, step| used.contains(output) || !is_saved(step) || output.exists());
    }
}
