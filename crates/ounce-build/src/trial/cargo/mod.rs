//! Builds a Cargo package, with this program as cargo's rustc wrapper.
//!
//! Cargo builds the dependencies. Each binary's own compile, which holds the LTO step, is run from
//! here, and its link is replayed as any other build's is. So most trials need no cargo at all.

mod dependencies;
mod wrapper;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use dependencies::{Dependencies, Prepared, errors};
use ounce_formats::settings::Settings;
use ounce_formats::trace::Traces;
use wrapper::CargoTrial;
pub use wrapper::act_as_rustc;
use xxhash_rust::xxh3::xxh3_64;

use super::as_found::SourceTree;
use super::confinement::Confinement;
use super::mirror::Mirror;
use super::replay::Replay;
use super::{Builder, Built, Purpose, Unit, Variant, lock};
use crate::error::{no_such_binary, unusable};
use crate::files::resolved;
use crate::linked::LinkedBinary;
use crate::process::{attempt, is_plugin_failure, run};
use crate::project::{FlagVariable, Package, rustc_link};
use crate::rustc_wrapper::{PLUGIN_SIDE_NAMES, Wrapper, user_wrapper};
use crate::scratch::Scratch;
use crate::{Result, plugin_folder};

/// Wrappers that change no code, and whose hits would skip the plugin's traces.
const CACHES: [&str; 3] = ["sccache", "cachepot", "kache"];
/// See [`Built::rustc_options`].
const SHOWN_OPTIONS: [&str; 3] = ["--target", "codegen-units", "panic"];

pub struct CargoBuilder<'a> {
    package: &'a Package,
    purpose: Purpose,
    scratch: Scratch,
    /// The bare plugin, and a copy that hard links in `scratch` can reach.
    libraries: [PathBuf; 2],
    manifest: PathBuf,
    /// Where the manifest is in a mirror, the flag that keeps that out of the binary.
    remapping: Option<String>,
    user_wrapper: Option<PathBuf>,
    /// By a hash of what they are built with. A trial that changes them runs alone.
    dependencies: Mutex<BTreeMap<u64, Arc<RwLock<Dependencies>>>>,
    confinement: Arc<Confinement>,
    jobs: jobserver::Client,
    final_time: Mutex<Option<Duration>>,
}

impl<'a> CargoBuilder<'a> {
    pub fn new(package: &'a Package, library: &Path, purpose: Purpose) -> Result<Self> {
        let scratch = Scratch::new()?;
        let copy = plugin_folder::create(scratch.path(), library, &Settings::default())?;
        let (mut manifest, mut remapping) = (package.folder.join("Cargo.toml"), None);
        let lock_file = resolved(&package.workspace.join("Cargo.lock"));
        if !lock_file.exists() {
            // Cargo would write it among the user's sources.
            let root = scratch.path().join("mirror");
            manifest = Mirror::create(&root, [&*lock_file], [&*package.folder])?.path(&manifest);
            remapping = Some(format!("--remap-path-prefix={}=/", root.display()));
        }
        let user_wrapper = user_wrapper(&package.folder)?;
        Ok(Self {
            package,
            purpose,
            scratch,
            libraries: [library.to_owned(), copy],
            manifest,
            remapping,
            user_wrapper: user_wrapper.filter(|it| !CACHES.iter().any(|name| it.ends_with(name))),
            dependencies: Mutex::default(),
            confinement: Arc::default(),
            jobs: jobserver::Client::new(rayon::current_num_threads() - 1)?,
            final_time: Mutex::default(),
        })
    }

    /// A search keeps them beside the plugin, unless they depend on a file that cargo does not watch.
    fn dependencies(
        &self,
        variant: Option<&Variant>,
        oz_flag: Option<&str>,
    ) -> Result<Arc<RwLock<Dependencies>>> {
        let Package { folder, arguments, target_folder, flag_variables, .. } = self.package;
        let settings = variant.map(|variant| &variant.settings);
        let policy = settings.map(|settings| settings.policy);
        let kind =
            (folder, arguments, target_folder, &self.user_wrapper, policy, oz_flag, flag_variables);
        let key = xxh3_64(format!("{kind:?}").as_bytes());
        let mut all = lock(&self.dependencies);
        if let Some(known) = all.get(&key) {
            return Ok(Arc::clone(known));
        }
        let names_files = settings.is_some_and(|it| it.models().next().is_some());
        let is_kept = self.purpose != Purpose::Report && self.remapping.is_none() && !names_files;
        let kept = is_kept.then(|| self.libraries[0].with_file_name(format!("cargo/{key:016x}")));
        let new = Dependencies::new(kept, self.scratch.path())?;
        Ok(Arc::clone(all.entry(key).or_insert(Arc::new(RwLock::new(new)))))
    }

    /// `folder` holds the decisions file, and gets the traces.
    fn trial(
        &self,
        variant: Option<&Variant>,
        oz_flag: Option<&str>,
        built_in: &Path,
        folder: &Path,
    ) -> CargoTrial {
        // A path into the target folder can end up in a panic's message.
        let (ours, theirs) = (built_in.join("target"), self.package.target_folder.display());
        let remapping = format!("--remap-path-prefix={}={theirs}", ours.display());
        let flags = [Some(remapping), self.remapping.clone()];
        let (decisions, finals) =
            (Some(folder.join("decisions")), self.scratch.path().join("finals"));
        CargoTrial {
            crates: folder.join("crates"),
            finals: finals.join(built_in.file_name().unwrap_or_default()),
            library: self.libraries[usize::from(folder.starts_with(self.scratch.path()))].clone(),
            settings: variant.map(|one| Settings { decisions, ..one.settings.clone() }),
            flags: flags.into_iter().flatten().collect(),
            oz_flag: oz_flag.map(str::to_owned),
            user_wrapper: self.user_wrapper.clone(),
        }
    }

    fn cargo(&self, trial: &CargoTrial, target: &Path) -> Result<Command> {
        let mut cargo = trial.cargo()?;
        cargo.current_dir(&self.package.folder).args(["build", "--quiet", "--message-format=json"]);
        cargo.arg("--manifest-path").arg(&self.manifest).arg("--target-dir").arg(target);
        cargo.env("CARGO_BUILD_BUILD_DIR", target);
        cargo.env("CARGO_BUILD_JOBS", rayon::current_num_threads().to_string());
        let is_locked = self.package.arguments.iter().any(|word| word == "--locked");
        cargo.args((self.remapping.is_none() && !is_locked).then_some("--locked"));
        cargo.args(&self.package.arguments);
        for FlagVariable { name, for_stock, is_forced, .. } in
            self.package.flag_variables.iter().filter(|_| trial.settings.is_none())
        {
            cargo.env(name, for_stock);
            cargo.args(is_forced.then(|| format!("--config=env.{name}.value={for_stock:?}")));
        }
        Ok(cargo)
    }

    fn build_with(&self, variant: Option<&Variant>, oz_flag: Option<&str>) -> Result<Built> {
        let shared = self.dependencies(variant, oz_flag)?;
        let finish = |Dependencies { folder, built, .. }: &Dependencies| {
            let built = built.as_ref().filter(|built| built.serves(variant))?;
            Some(self.finish(variant, oz_flag, folder, built))
        };
        if let Some(built) = finish(&shared.read().unwrap_or_else(PoisonError::into_inner)) {
            return built;
        }
        let mut alone = shared.write().unwrap_or_else(PoisonError::into_inner);
        let trial = self.trial(variant, oz_flag, &alone.folder, &alone.folder);
        let mut cargo = self.cargo(&trial, &alone.folder.join("target"))?;
        alone.update(variant, &trial, &mut cargo)?;
        finish(&alone).expect("the dependencies were just built for this variant")
    }

    /// Compiles and links the binaries. It starts no parallel work, as its caller holds a lock.
    fn finish(
        &self,
        variant: Option<&Variant>,
        oz_flag: Option<&str>,
        built_in: &Path,
        prepared: &Prepared,
    ) -> Result<Built> {
        let (began, folder) = (Instant::now(), tempfile::tempdir_in(self.scratch.path())?);
        variant.map(|one| one.decisions.save(&folder.path().join("decisions"))).transpose()?;
        let mut trial = self.trial(variant, oz_flag, built_in, folder.path());
        trial.flags.extend(self.package.binary_flags.clone());
        let mut built =
            Built { variant: variant.cloned(), units: prepared.crates.clone(), ..Built::default() };
        for compile in self.wanted(&prepared.finals)? {
            let shown = SHOWN_OPTIONS.map(|name| Some((name, compile.value_of(name)?.to_owned())));
            built.rustc_options.extend(shown.into_iter().flatten());
            let out = tempfile::tempdir_in(&folder)?;
            let (mut rustc, traces) = compile.stopping_at_link(&trial, out.path())?;
            self.jobs.configure(&mut rustc);
            let mut said = attempt(&mut rustc)?;
            let has_plugin_failed = said.stderr.lines().any(is_plugin_failure);
            let Some(link) = compile.link_printed_in(out.path()).filter(|_| !has_plugin_failed)
            else {
                let rendered = errors(said.stderr.lines().flat_map(serde_json::from_str));
                said.stderr = if rendered.is_empty() { said.stderr } else { rendered };
                said.failure.get_or_insert_with(|| "it ran no linker".into());
                said.success(&rustc)?;
                continue;
            };
            let traces = Traces::read_folder(&traces)?;
            built.units.push(Arc::new(Unit { traces, is_always_built: true, ..Unit::default() }));
            let steps = rustc_link(link, compile.binary_name())?;
            let output = &steps.links[0][0].output;
            let product = compile.product(output);
            let original = product.strip_prefix(built_in.join("target")).ok();
            let original = original.map(|rest| self.package.target_folder.join(rest));
            let replay = Replay::new(&steps, SourceTree::new(&steps), self.confinement.clone());
            let linked = out.path().join("mirror").join(output.strip_prefix("/").unwrap_or(output));
            for binary in replay.run(&[], None, out.path())?.binaries {
                let original = original.clone();
                built
                    .binaries
                    .push(LinkedBinary { original, ..self.after_wasm_opt(binary, &linked)? });
            }
        }
        *lock(&self.final_time) = Some(began.elapsed());
        Ok(built)
    }

    fn wanted<'w>(&self, finals: &'w [Wrapper]) -> Result<Vec<&'w Wrapper>> {
        let mut finals: Vec<_> = finals.iter().collect();
        finals.sort_by_key(|one| one.binary_name());
        let names: Vec<_> = finals.iter().map(|one| one.binary_name()).collect();
        let (folder, wanted) = (&self.package.folder, &self.package.binaries);
        if names.is_empty() {
            let cause = "it builds no program and no cdylib. Name a package that does, or add \
                         `-- --example NAME`.";
            return Err(unusable(folder, cause));
        }
        if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(unusable(folder, &no_such_binary(unknown, &names)));
        }
        finals.retain(|one| wanted.is_empty() || wanted.iter().any(|it| it == one.binary_name()));
        Ok(finals)
    }

    fn after_wasm_opt(&self, binary: LinkedBinary, linked: &Path) -> Result<LinkedBinary> {
        let Some(flags) = self.package.wasm_opt.as_ref().filter(|_| binary.wasm_opt.is_some())
        else {
            return Ok(binary);
        };
        // With `-g` it keeps the functions' names, which do not count.
        let optimised = linked.with_extension("optimised");
        run(Command::new("wasm-opt").arg(linked).args(flags).args(["-g", "-o"]).arg(&optimised))?;
        Ok(LinkedBinary { wasm_opt: Some(true), ..LinkedBinary::read(&binary.name, &optimised)? })
    }

    /// Its sizes are those of a plain `cargo build`. For a report, and for the checks of firmware,
    /// a second build gives its functions the names that they have with the plugin.
    fn build_stock(&self) -> Result<Built> {
        let mut stock = self.build_with(None, None)?;
        if self.purpose == Purpose::Report || stock.binaries.iter().any(|it| !it.image.is_hosted) {
            let renamed = self.build_with(None, Some(PLUGIN_SIDE_NAMES))?;
            let pairs = stock.binaries.iter_mut().zip(renamed.binaries);
            pairs.for_each(|(binary, renamed)| binary.take_code_of(renamed));
        }
        Ok(stock)
    }
}

impl Builder for CargoBuilder<'_> {
    fn build(&self, variant: Option<&Variant>, _: Option<&Built>) -> Result<Built> {
        let Some(one) = variant else { return self.build_stock() };
        let built = self.build_with(variant, None)?;
        if !one.is_idle() {
            return Ok(built);
        }
        // `ounce cargo` then loads no plugin, as loading one can shift a few bytes.
        Ok(Built { variant: built.variant, units: built.units, ..self.build_stock()? })
    }

    fn trial_time(&self) -> Option<Duration> {
        *lock(&self.final_time)
    }
}
