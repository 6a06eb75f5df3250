//! The file that `ounce record` writes.

use std::collections::BTreeMap;
use std::path::Path;

use ounce_formats::file::{Format, Version, write_atomically, write_json};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::command_line::Invocation;

pub const FILE_NAME: &str = "ounce-build.json";
/// Beside that file, the copies that [`Invocation::saved`] names.
const COPIES: &str = "ounce-files";

static FORMAT: Format = Format {
    name: "recorded build",
    max_bytes: 1 << 30,
    remedy: "Clean the build, and run `ounce record` on it again.",
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    pub version: Version<1>,
    /// Compilers, archivers and linkers, in the order in which they started.
    pub invocations: Vec<Invocation>,
    /// The copies to save, by name.
    #[serde(skip)]
    pub copies: BTreeMap<String, Vec<u8>>,
}

impl Recording {
    pub fn load(folder: &Path) -> Result<Self> {
        let mut recording: Self = FORMAT.read_json(&folder.join(FILE_NAME))?;
        for copy in recording.invocations.iter_mut().flat_map(|one| one.saved.values_mut()) {
            *copy = folder.join(COPIES).join(&*copy).display().to_string();
        }
        Ok(recording)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        for (name, bytes) in &self.copies {
            fs_err::create_dir_all(folder.join(COPIES))?;
            write_atomically(&folder.join(COPIES).join(name), bytes)?;
        }
        Ok(write_json(&folder.join(FILE_NAME), self)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::steps::StepGraph;

    #[test]
    fn version_1_still_yields_its_steps() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/recorded-v1");
        let invocations = Recording::load(&folder).unwrap().invocations;
        let steps = StepGraph::new(invocations).unwrap().select(&[]).unwrap();
        let sources: Vec<_> = steps.compiles.iter().map(|step| step.source.as_str()).collect();
        assert_eq!(sources, ["main.c", "text.c"]);
        assert_eq!(steps.compiles[1].compiler.environment["CPATH"], "include");
        let names: Vec<_> = steps.links.iter().map(|round| round[0].name.as_deref()).collect();
        assert_eq!(names, [None, Some("app")]);
    }
}
