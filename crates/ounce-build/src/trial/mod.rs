//! Trial builds: one project, built in a scratch folder under changing settings.

mod cargo;
mod change;
mod emitted;
mod frames;
mod mirror;
mod overflow;
mod replay;
mod synthetic_link;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use frames::Frames;
use ounce_formats::decisions::Decisions;
use ounce_formats::settings::Settings;
use ounce_formats::trace::{InlinerTrace, Traces};

use crate::image::Image;
use crate::project::{Build, Project};
use crate::{Error, Result};

/// One way to build the project with the plugin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// Its paths are absolute. The builder sets `decisions` and `trace`.
    pub settings: Settings,
    pub decisions: Decisions,
}

/// What the compile of one file or crate made.
#[derive(Default)]
pub struct Unit {
    /// `None` for a crate. The file goes when the last build that uses it does.
    pub object: Option<PathBuf>,
    pub traces: Traces,
    pub frames: Frames,
    _folder: Option<tempfile::TempDir>,
}

pub struct Built {
    /// `None` for stock.
    pub variant: Option<Variant>,
    pub units: Vec<Arc<Unit>>,
    /// From the inliner runs inside LTO links.
    pub link_traces: Traces,
    /// Of the code that is made inside LTO links, or by rustc.
    pub link_frames: Frames,
    pub images: Vec<Image>,
}

/// What a build's links made.
struct Linked {
    images: Vec<Image>,
    /// All that the linkers printed.
    remarks: String,
}

impl Built {
    pub fn traces(&self) -> impl Iterator<Item = &Traces> {
        self.units.iter().map(|unit| &unit.traces).chain([&self.link_traces])
    }

    pub fn inliner_traces(&self) -> impl Iterator<Item = &InlinerTrace> {
        self.traces().flat_map(|traces| {
            // The files' order follows the scratch folder's name, which must decide nothing.
            let mut sorted: Vec<_> = traces.inliner.iter().collect();
            let first = |trace: &'_ InlinerTrace| trace.functions.first().map(|it| it.fingerprint);
            sorted.sort_by_key(|&trace| (&trace.source, trace.phase as u8, first(trace)));
            sorted
        })
    }

    /// Any one trace. Without one, the plugin had nothing to decide.
    pub fn require_trace(&self) -> Result<&InlinerTrace> {
        self.inliner_traces().next().ok_or(Error::NothingIsMinsize { files: self.units.len() })
    }

    /// The files or crates that have `minsize` code.
    pub fn active_units(&self) -> usize {
        self.units.iter().filter(|unit| !unit.traces.inliner.is_empty()).count()
    }

    pub fn bytes(&self) -> u64 {
        self.images.iter().map(|image| image.bytes).sum()
    }
}

pub trait Builder: Sync {
    /// Builds with the plugin, or as stock without a variant. Whatever `earlier` compiled that
    /// the change cannot affect is reused.
    fn build(&self, variant: Option<&Variant>, earlier: Option<&Built>) -> Result<Built>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A few builds from source, as the user's own would go. They also measure stack frames.
    Report,
    /// Many builds. Each file's front end runs once, and its output is saved.
    Search,
}

/// The builder for any project. `library` is the bare plugin for its host.
pub fn builder<'a>(
    project: &'a Project,
    library: &Path,
    purpose: Purpose,
) -> Result<Box<dyn Builder + 'a>> {
    Ok(match &project.build {
        Build::Clang(steps) => {
            Box::new(workspace::Workspace::new(project, steps, library, purpose)?)
        }
        Build::Cargo(package) => Box::new(cargo::CargoBuilder::new(package, library, purpose)?),
    })
}

fn scratch_folder() -> Result<tempfile::TempDir> {
    // Compilers run in other folders, and mirrored paths must hold no link.
    let parent = fs_err::canonicalize(std::env::temp_dir())?;
    Ok(tempfile::Builder::new().prefix("ounce-").tempdir_in(parent)?)
}
