//! Trial builds: one project, built in a scratch folder under changing settings.

mod as_found;
mod cargo;
mod change;
mod confinement;
mod emitted;
mod hazards;
mod mirror;
mod overflow;
mod replay;
mod synthetic_link;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use as_found::AsFound;
pub use cargo::act_as_rustc;
pub use hazards::{MAX_REPAIRS, StackLimits};
use ounce_formats::Resolved;
use ounce_formats::decisions::Decisions;
use ounce_formats::settings::{AlwaysInline, Passes, Settings};
use ounce_formats::trace::{InlinerTrace, TracedPasses, Traces};

use crate::linked::LinkedBinary;
use crate::project::{Build, Project};
use crate::scratch::Scratch;
use crate::{Error, Result};

/// One way to build the project with the plugin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// Its paths are absolute. The builder sets `decisions` and `trace`.
    pub settings: Settings,
    pub decisions: Decisions,
}

impl Variant {
    pub fn resolved(&self) -> Resolved {
        Resolved::new(&self.settings, &self.decisions)
    }

    /// Whether it leaves every decision to LLVM.
    pub fn is_idle(&self) -> bool {
        let Resolved { has_stock_base, passes, always_inline, .. } = self.resolved();
        (has_stock_base, passes, always_inline) == (true, Passes::Stock, AlwaysInline::Keep)
            && self.decisions.all_lines().next().is_none()
    }
}

/// What the compile of one file or crate made.
#[derive(Default)]
pub struct Unit {
    /// `None` for a crate. The file goes when the last build that uses it does.
    pub object: Option<PathBuf>,
    pub traces: Traces,
    /// Whether every trial compiles it, so that a change to it costs nothing more.
    pub is_always_built: bool,
    /// It may outlive its builder, for a project that differs only in its links.
    _folder: Option<(tempfile::TempDir, Arc<Scratch>)>,
}

impl Unit {
    /// Whether the plugin met code to decide on.
    pub fn is_active(&self) -> bool {
        !self.traces.inliner.is_empty() || !self.traces.passes.is_empty()
    }
}

#[derive(Default)]
pub struct Built {
    /// `None` for stock.
    pub variant: Option<Variant>,
    /// See [`Project::is_amended`].
    pub is_amended: bool,
    pub units: Vec<Arc<Unit>>,
    /// From the inliner runs inside LTO links.
    pub link_traces: Traces,
    pub binaries: Vec<LinkedBinary>,
    /// The inputs of links that were not compiled again.
    pub as_found: BTreeSet<AsFound>,
    /// The build's own commands that do LTO with lld, which can load the plugin.
    pub lto_linkers: BTreeSet<LtoLinker>,
    /// For Cargo, the target and what the profile sets, where it tells rustc of them.
    pub rustc_options: BTreeMap<&'static str, String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LtoLinker {
    pub program: PathBuf,
    pub is_driver: bool,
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

    pub fn pass_traces(&self) -> impl Iterator<Item = &TracedPasses> {
        self.traces().flat_map(|traces| &traces.passes)
    }

    /// Any one trace. Without one, the plugin had nothing to decide.
    pub fn require_trace(&self) -> Result<&InlinerTrace> {
        self.inliner_traces().next().ok_or(Error::NothingIsMinsize { files: self.units.len() })
    }

    /// The build's own -Oz code among what was linked as found.
    pub fn not_rebuilt(&self) -> impl Iterator<Item = &AsFound> {
        self.as_found.iter().filter(|one| one.source.is_some())
    }

    pub fn require_rebuilt(&self) -> Result<()> {
        let input = self.not_rebuilt().next().map(|first| first.input.clone());
        input.map_or(Ok(()), |input| Err(Error::NotRebuilt { input }))
    }

    pub fn active_units(&self) -> usize {
        self.units.iter().filter(|unit| unit.is_active()).count()
    }

    pub fn bytes(&self) -> u64 {
        self.binaries.iter().map(|binary| binary.bytes).sum()
    }
}

pub trait Builder: Sync {
    /// Builds with the plugin, or as stock without a variant. Whatever `earlier` compiled that
    /// the change cannot affect is reused. It may be of another project with the same compiles.
    fn build(&self, variant: Option<&Variant>, earlier: Option<&Built>) -> Result<Built>;

    /// How long a trial may take, where that is far less than the first build did.
    fn trial_time(&self) -> Option<Duration> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A few builds from source, as the user's own would go, to be compared function by function.
    Report,
    /// The like, where only the totals are shown.
    Check,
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
        Build::Clang(steps) => Box::new(Labelled(
            workspace::Workspace::new(project, steps, library, purpose)?,
            project,
        )),
        Build::Cargo(package) => {
            Box::new(Labelled(cargo::CargoBuilder::new(package, library, purpose)?, project))
        }
    })
}

/// Makes a builder's results say of which project they are, and its errors which side failed.
struct Labelled<'a, B>(B, &'a Project);

impl<B: Builder> Builder for Labelled<'_, B> {
    fn build(&self, variant: Option<&Variant>, earlier: Option<&Built>) -> Result<Built> {
        let mut built = self.0.build(variant, earlier);
        if let Err(Error::Failed { output, .. }) = &mut built {
            *output += match variant {
                Some(_) => "\nThis was the build with ounce.",
                None => "\nThis was the stock build, without ounce.",
            };
        }
        Ok(Built { is_amended: self.1.is_amended, ..built? })
    }

    fn trial_time(&self) -> Option<Duration> {
        self.0.trial_time()
    }
}

/// A panic in another thread ends the command anyway.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
