//! Builds a Cargo package in scratch target folders, with this program as cargo's rustc wrapper.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ounce_formats::settings::Settings;
use ounce_formats::trace::Traces;
use serde::Deserialize;
use tempfile::TempDir;

use super::change::Difference;
use super::mirror::Mirror;
use super::{Builder, Built, Frames, Purpose, Unit, Variant, frames, scratch_folder};
use crate::image::Image;
use crate::process::attempt;
use crate::project::{Package, no_such_binary, resolved, unusable};
use crate::rustc_wrapper::{Trial, generation_variable};
use crate::{Result, plugin_folder};

/// Each costs a full build and its room on the disk, and cargo uses many cores by itself.
const LANES: usize = 4;
/// Loading a plugin takes rustc's nightly mode, which names symbols in this way.
const PLUGIN_SIDE_NAMES: &str = "-Csymbol-mangling-version=v0";

pub struct CargoBuilder<'a> {
    package: &'a Package,
    purpose: Purpose,
    scratch: TempDir,
    library: PathBuf,
    manifest: PathBuf,
    /// Where the manifest is in a mirror, the flag that keeps that out of the binary.
    remapping: Option<String>,
    /// Cargo locks its target folder, so builds that run at once need one each.
    lanes: [Mutex<Option<Lane>>; LANES],
}

/// A target folder, and what was last built in it.
struct Lane {
    folder: TempDir,
    variant: Option<Variant>,
    oz_flags: Vec<String>,
    /// By crate. Cargo compiles a crate again when its generation changes.
    crates: BTreeMap<String, (u64, Arc<Unit>)>,
}

/// A line of `cargo build --message-format=json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    executable: Option<PathBuf>,
    filenames: Vec<PathBuf>,
    target: CargoTarget,
    message: Option<Diagnostic>,
}

#[derive(Default, Deserialize)]
struct CargoTarget {
    name: String,
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    rendered: Option<String>,
}

impl<'a> CargoBuilder<'a> {
    pub fn new(package: &'a Package, library: &Path, purpose: Purpose) -> Result<Self> {
        let scratch = scratch_folder()?;
        let library = plugin_folder::create(scratch.path(), library, &Settings::default())?;
        let (mut manifest, mut remapping) = (package.folder.join("Cargo.toml"), None);
        let lock_file = resolved(&package.workspace.join("Cargo.lock"));
        if !lock_file.exists() {
            // Cargo would write it among the user's sources.
            let root = scratch.path().join("mirror");
            manifest = Mirror::create(&root, [&*lock_file], [&*package.folder])?.path(&manifest);
            remapping = Some(format!("--remap-path-prefix={}=/", root.display()));
        }
        Ok(Self {
            package,
            purpose,
            scratch,
            library,
            manifest,
            remapping,
            lanes: Default::default(),
        })
    }

    fn free_lane(&self) -> MutexGuard<'_, Option<Lane>> {
        self.lanes.iter().find_map(|lane| lane.try_lock().ok()).unwrap_or_else(|| {
            let next = rayon::current_thread_index().unwrap_or(0) % LANES;
            self.lanes[next].lock().unwrap_or_else(PoisonError::into_inner)
        })
    }

    fn new_lane(&self, oz_flags: &[&str]) -> Result<Lane> {
        let folder = tempfile::tempdir_in(&self.scratch)?;
        fs_err::create_dir(folder.path().join("crates"))?;
        let oz_flags = oz_flags.iter().map(ToString::to_string).collect();
        Ok(Lane { folder, variant: None, oz_flags, crates: BTreeMap::new() })
    }

    fn command(&self, lane: &Lane, variant: Option<&Variant>) -> Result<Command> {
        let (folder, target) = (lane.folder.path(), lane.folder.path().join("target"));
        let decisions = folder.join("decisions");
        variant.map(|variant| variant.decisions.save(&decisions)).transpose()?;
        // A path into the target folder can end up in a panic's message.
        let (ours, theirs) = (target.display(), self.package.target_folder.display());
        let mut flags = vec![format!("--remap-path-prefix={ours}={theirs}")];
        flags.extend(self.remapping.clone());
        flags.extend((self.purpose == Purpose::Report).then(|| frames::RUSTC_FLAG.to_owned()));
        let trial = Trial {
            crates: folder.join("crates"),
            library: self.library.clone(),
            settings: variant
                .map(|one| Settings { decisions: Some(decisions), ..one.settings.clone() }),
            flags,
            oz_flags: lane.oz_flags.clone(),
        };
        let mut cargo = trial.cargo(&folder.join("trial.json"))?;
        cargo.current_dir(&self.package.folder).args(["build", "--quiet", "--message-format=json"]);
        cargo.arg("--manifest-path").arg(&self.manifest).arg("--target-dir").arg(&target);
        cargo.env("CARGO_BUILD_BUILD_DIR", &target);
        if self.remapping.is_none() && !self.package.arguments.iter().any(|word| word == "--locked")
        {
            cargo.arg("--locked");
        }
        cargo.args(&self.package.arguments);
        // A crate's first compile sees no variable.
        for (name, (generation, _)) in
            lane.crates.iter().filter(|(_, (generation, _))| *generation > 0)
        {
            cargo.env(generation_variable(name), generation.to_string());
        }
        Ok(cargo)
    }

    fn build_in(&self, lane: &mut Lane, variant: Option<&Variant>) -> Result<Built> {
        let change = Difference::between(lane.variant.as_ref(), variant);
        for (generation, unit) in lane.crates.values_mut() {
            *generation += u64::from(change.affects(&unit.traces));
        }
        lane.variant = variant.cloned();
        let mut cargo = self.command(lane, variant)?;
        let mut output = attempt(&mut cargo)?;
        let messages: Vec<Message> =
            output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let diagnostics = messages.iter().filter_map(|one| one.message.as_ref());
        let errors = diagnostics
            .filter(|one| one.level == "error")
            .filter_map(|one| one.rendered.as_deref());
        output.stderr.insert_str(0, &errors.collect::<String>());
        let link_frames = Frames::of_remarks(&output.success(&cargo)?.stdout);

        for entry in fs_err::read_dir(lane.folder.path().join("crates"))? {
            let entry = entry?;
            let unit = Unit { traces: Traces::read_folder(&entry.path())?, ..Unit::default() };
            let name = entry.file_name().to_string_lossy().into_owned();
            lane.crates.entry(name).or_default().1 = Arc::new(unit);
            // What is here after the next build was compiled by it.
            fs_err::remove_dir_all(entry.path())?;
        }
        Ok(Built {
            variant: variant.cloned(),
            units: lane.crates.values().map(|(_, unit)| Arc::clone(unit)).collect(),
            link_traces: Traces::default(),
            link_frames,
            images: self.images(&messages, &lane.folder.path().join("target"))?,
        })
    }

    /// Its sizes are those of a plain `cargo build`. For a report, a second build gives its
    /// functions the names that they have with the plugin.
    fn build_stock(&self) -> Result<Built> {
        let mut stock = self.build_in(&mut self.new_lane(&[])?, None)?;
        if self.purpose == Purpose::Report {
            let renamed = self.build_in(&mut self.new_lane(&[PLUGIN_SIDE_NAMES])?, None)?;
            stock.link_frames = renamed.link_frames;
            for (image, renamed) in stock.images.iter_mut().zip(renamed.images) {
                image.functions = renamed.functions;
            }
        }
        Ok(stock)
    }

    fn images(&self, messages: &[Message], target: &Path) -> Result<Vec<Image>> {
        let mut binaries: Vec<_> = messages.iter().filter_map(Message::binary).collect();
        binaries.sort();
        let names: Vec<_> = binaries.iter().map(|&(name, _)| name).collect();
        let (folder, wanted) = (&self.package.folder, &self.package.binaries);
        if names.is_empty() {
            let cause = "it builds no program and no cdylib. Name a package that does, or add \
                         `-- --example NAME`.";
            return Err(unusable(folder, cause));
        }
        if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(unusable(folder, &no_such_binary(unknown, &names)));
        }
        binaries.retain(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name));
        let read = |&(name, path): &(&str, &Path)| {
            let original =
                path.strip_prefix(target).ok().map(|rest| self.package.target_folder.join(rest));
            Ok(Image { original, ..Image::read(name, path, None)? })
        };
        binaries.iter().map(read).collect()
    }
}

impl Message {
    fn binary(&self) -> Option<(&str, &Path)> {
        // A dependency can be a cdylib too, but cargo leaves that one in `deps`.
        let is_product = |file: &&PathBuf| {
            self.target.kind.iter().any(|kind| kind == "cdylib")
                && file.extension().is_some_and(|end| end == "so" || end == "wasm")
                && !file.with_file_name("").ends_with("deps")
        };
        let path = self.executable.as_ref().or_else(|| self.filenames.iter().find(is_product))?;
        Some((&self.target.name, path))
    }
}

impl Builder for CargoBuilder<'_> {
    fn build(&self, variant: Option<&Variant>, _: Option<&Built>) -> Result<Built> {
        if variant.is_none() {
            return self.build_stock();
        }
        // After a failure it is unclear what the lane holds, so it is not put back.
        let mut slot = self.free_lane();
        let mut lane = slot.take().map_or_else(|| self.new_lane(&[]), Ok)?;
        let built = self.build_in(&mut lane, variant)?;
        *slot = Some(lane);
        Ok(built)
    }
}
