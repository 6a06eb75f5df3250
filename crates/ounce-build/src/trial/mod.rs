//! Trial builds: one project, built in a scratch folder under changing settings.

mod emitted;
mod synthetic_link;
mod workspace;

use std::sync::Arc;

use ounce_formats::decisions::Decisions;
use ounce_formats::settings::Settings;
use ounce_formats::trace::{InlinerTrace, Traces};
pub use workspace::Workspace;

use crate::Result;
use crate::image::Image;

/// One way to build the project with the plugin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// Its paths are absolute. The builder sets `decisions` and `trace`.
    pub settings: Settings,
    pub decisions: Decisions,
}

/// What one compile made. The file goes when the last build that uses it does.
pub struct Unit {
    pub object: std::path::PathBuf,
    pub traces: Traces,
    _folder: tempfile::TempDir,
}

pub struct Built {
    /// `None` for stock.
    pub variant: Option<Variant>,
    pub units: Vec<Arc<Unit>>,
    /// From the inliner runs inside LTO links.
    pub link_traces: Traces,
    pub images: Vec<Image>,
}

impl Built {
    pub fn traces(&self) -> impl Iterator<Item = &Traces> {
        self.units.iter().map(|unit| &unit.traces).chain([&self.link_traces])
    }

    pub fn inliner_traces(&self) -> impl Iterator<Item = &InlinerTrace> {
        self.traces().flat_map(|traces| &traces.inliner)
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
