//! A target folder in which cargo builds all but the binaries, and tells how it would build those.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use ounce_formats::decisions::Decisions;
use ounce_formats::settings::Settings;
use ounce_formats::trace::Traces;

use super::wrapper::{CargoTrial, FORMAT, OUTPUTS_LINK};
use crate::Result;
use crate::process::attempt;
use crate::rustc_wrapper::Wrapper;
use crate::trial::change::Difference;
use crate::trial::{Unit, Variant};

pub struct Dependencies {
    pub folder: PathBuf,
    /// Keeps other commands out.
    _lock: Option<std::fs::File>,
    /// `None` until cargo has run, and after it has failed.
    pub built: Option<Prepared>,
}

pub struct Prepared {
    variant: Option<Variant>,
    pub crates: Vec<Arc<Unit>>,
    /// The compile of each binary.
    pub finals: Vec<Wrapper>,
}

/// The errors among rustc's diagnostics, as a person reads them.
pub fn errors(all: impl IntoIterator<Item = Diagnostic>) -> String {
    let errors = all.into_iter().filter(|one| one.level == DiagnosticLevel::Error);
    errors.filter_map(|one| one.rendered).collect()
}

impl Prepared {
    /// Whether its crates are as `variant` would compile them.
    pub fn serves(&self, variant: Option<&Variant>) -> bool {
        let difference = Difference::between(self.variant.as_ref(), variant);
        variant.is_none() || !self.crates.iter().any(|unit| difference.affects(&unit.traces))
    }
}

impl Dependencies {
    /// In `kept`, which outlives the command, unless another command is using that.
    pub fn new(kept: Option<PathBuf>, scratch: &Path) -> Result<Self> {
        let claim = |folder: PathBuf| {
            fs_err::create_dir_all(&folder).ok()?;
            let lock = std::fs::File::create(folder.join("lock")).ok()?;
            lock.try_lock().ok().map(|()| (folder, Some(lock)))
        };
        let temporary = || tempfile::tempdir_in(scratch).map(|folder| (folder.keep(), None));
        let (folder, _lock) = kept.and_then(claim).map_or_else(temporary, Ok)?;
        fs_err::create_dir_all(folder.join("crates"))?;
        Ok(Self { folder, _lock, built: None })
    }

    /// Has `cargo` compile what the change to `variant` affects. It runs the wrapper for `trial`.
    pub fn update(
        &mut self,
        variant: Option<&Variant>,
        trial: &CargoTrial,
        cargo: &mut std::process::Command,
    ) -> Result<()> {
        self.built = None;
        variant.map(|variant| self.switch_to(variant)).transpose()?;
        let mut output = attempt(cargo)?;
        let (mut files, mut diagnostics) = (Vec::<PathBuf>::new(), Vec::new());
        for message in Message::parse_stream(output.stdout.as_bytes()) {
            match message? {
                Message::CompilerArtifact(made) => {
                    files.extend(made.filenames.iter().map(Into::into))
                }
                Message::CompilerMessage(one) => diagnostics.push(one.message),
                _ => {}
            }
        }
        output.stderr.insert_str(0, &errors(diagnostics));
        output.success(cargo)?;

        let mut finals = Vec::new();
        for path in listing(&trial.finals)? {
            // A cdylib that was built only as another binary's library stays in `deps`.
            let compile: Wrapper = FORMAT.read_json(&path)?;
            let stem = PathBuf::from(compile.output_stem().unwrap_or_default());
            let is_placed = |file: &PathBuf| {
                is_output_of(&stem, file) && !file.with_file_name("").ends_with("deps")
            };
            if !compile.makes_library() || files.iter().any(is_placed) {
                finals.push(compile);
            }
        }
        let mut crates = Vec::new();
        for folder in listing(&self.folder.join("crates"))? {
            // Earlier commands may have left others, and nothing links a lone binary's own library.
            let is_used = files.iter().any(|file| is_output_of(&folder, file))
                && !matches!(&finals[..], [only] if only.output_stem().is_some_and(|it| folder.ends_with(it)));
            if is_used {
                let traces = Traces::read_folder(&folder)?;
                crates.push(Arc::new(Unit { traces, ..Unit::default() }));
            }
        }
        self.built = Some(Prepared { variant: variant.cloned(), crates, finals });
        Ok(())
    }

    /// Deletes what the variant would compile differently, so that cargo makes it again.
    fn switch_to(&self, variant: &Variant) -> Result<()> {
        let [settings, decisions] = ["settings.json", "decisions"].map(|it| self.folder.join(it));
        let old = Settings::load(&settings).ok().zip(Decisions::load(&decisions).ok());
        let old = old.map(|(settings, decisions)| Variant { settings, decisions });
        let difference = Difference::between(old.as_ref(), Some(variant));
        for folder in listing(&self.folder.join("crates"))? {
            if Traces::read_folder(&folder).map_or(true, |traces| difference.affects(&traces)) {
                let outputs = listing(&folder.join(OUTPUTS_LINK)).unwrap_or_default();
                let mut own = outputs.iter().filter(|it| is_output_of(&folder, it));
                own.try_for_each(fs_err::remove_file)?;
            }
        }
        variant.decisions.save(&decisions)?;
        Ok(variant.settings.save(&settings)?)
    }
}

/// A crate's folder is named as its libraries are.
fn is_output_of(folder: &Path, file: &Path) -> bool {
    let stem = file.file_stem().and_then(|stem| stem.to_str()?.strip_prefix("lib"));
    stem.is_some_and(|stem| folder.ends_with(stem))
}

fn listing(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs_err::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
