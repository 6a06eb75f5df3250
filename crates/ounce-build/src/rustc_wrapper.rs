//! Gives stable cargo the plugin, by standing between it and rustc.
//!
//! `RUSTFLAGS` would discard the user's own flags, and `RUSTC_BOOTSTRAP` would switch crates to
//! their nightly code. A wrapper that preloads a hook into rustc needs neither.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use ounce_formats::rustc_arguments::optimization_level;
use serde::{Deserialize, Serialize};

use crate::error::unusable;
use crate::process::run;
use crate::{Error, Result, plugin_folder};

pub(crate) const PLUGIN: &str = "OUNCE_RUSTC_PLUGIN";
/// In place of [`PLUGIN`], the path of a trial's description.
pub(crate) const TRIAL: &str = "OUNCE_RUSTC_TRIAL";
/// The user's own wrapper, such as sccache.
const INNER_WRAPPER: &str = "OUNCE_RUSTC_INNER_WRAPPER";
/// The plugin for `rustc_hook.c` to load.
const LOAD: &str = "OUNCE_RUSTC_LOAD";
/// The plugin knows Rust's functions by these names, which hold their generic arguments.
pub(crate) const PLUGIN_SIDE_NAMES: &str = "-Csymbol-mangling-version=v0";

/// What cargo would put before rustc in `folder`, by its configuration or the environment.
pub(crate) fn user_wrapper(folder: &Path) -> Result<Option<PathBuf>> {
    if env::var_os(PLUGIN).is_some() {
        return Ok(env::var_os(INNER_WRAPPER).map(PathBuf::from));
    }
    Ok(configuration(folder)?.build.rustc_wrapper.filter(|path| !path.as_os_str().is_empty()))
}

pub(crate) fn configuration(folder: &Path) -> Result<cargo_config2::Config> {
    cargo_config2::Config::load_with_cwd(folder)
        .map_err(|error| unusable(folder, &format!("{error}. Correct cargo's configuration.")))
}

/// A cargo that runs this program as its rustc wrapper.
pub fn cargo_with_plugin(plugin: &Path) -> Result<Command> {
    let mut cargo = Command::new("cargo");
    cargo.envs(user_wrapper(&env::current_dir()?)?.map(|inner| (INNER_WRAPPER, inner)));
    cargo.env("RUSTC_WRAPPER", env::current_exe()?).env(PLUGIN, plugin).env_remove(TRIAL);
    Ok(cargo)
}

/// Makes a stable rustc run `plugin`, through the hook beside it.
pub fn load_in_rustc(rustc: &mut Command, plugin: &Path) -> Result<()> {
    let folder = plugin.with_file_name("");
    if folder.to_string_lossy().contains([':', ';']) {
        return Err(Error::CannotPreload(folder));
    }
    // The hook is named without its folder, since `LD_PRELOAD` is also split at spaces.
    let additions = [("LD_PRELOAD", plugin_folder::RUSTC_HOOK.into()), ("LD_LIBRARY_PATH", folder)];
    for (name, first) in additions {
        let set = rustc.get_envs().find(|&(key, _)| key == name).and_then(|(_, value)| value);
        let own = set.map(OsString::from).or_else(|| env::var_os(name));
        let mut list = first.into_os_string();
        list.extend(
            own.into_iter().filter(|own| !own.is_empty()).flat_map(|own| [":".into(), own]),
        );
        rustc.env(name, list);
    }
    rustc.env(LOAD, plugin);
    // It maps nothing, but sccache and incremental builds see a change only in the arguments.
    rustc.arg(format!("--remap-path-prefix={0}={0}", plugin.display()));
    Ok(())
}

/// One compile, as cargo asks for it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Wrapper {
    /// The wrapper for the workspace's crates if there is one, then rustc and its arguments.
    words: Vec<OsString>,
    pub directory: PathBuf,
    pub environment: BTreeMap<String, String>,
}

impl Wrapper {
    /// `None` unless cargo started this process in rustc's place.
    pub fn of_this_process() -> Option<Self> {
        env::var_os(PLUGIN).or_else(|| env::var_os(TRIAL))?;
        let words: Vec<_> = env::args_os().skip(1).collect();
        let is_named = |at: usize, name| {
            let program = words.get(at).and_then(|word| Path::new(word).file_name());
            program.is_some_and(|program| program.to_string_lossy().contains(name))
        };
        // A program that cargo runs may itself run `ounce plugin rustc`.
        let is_wrapped =
            is_named(1, "rustc") && words[0] != "cargo" && which::which(&words[0]).is_ok();
        let text = |word: OsString| word.into_string().ok();
        let environment = env::vars_os().filter_map(|(name, value)| text(name).zip(text(value)));
        (is_wrapped || is_named(0, "rustc") || is_named(0, "clippy")).then(|| Self {
            directory: env::current_dir().unwrap_or_default(),
            environment: environment.filter(|(name, _)| !name.ends_with("MAKEFLAGS")).collect(),
            words,
        })
    }

    /// Runs the compile for `ounce cargo`.
    pub fn run(&self) -> Result<ExitCode> {
        let mut rustc = self.command(env::var_os(INNER_WRAPPER).as_deref().map(Path::new), None);
        let plugin = env::var_os(PLUGIN).filter(|_| self.optimisation() == Some("z"));
        let Some(plugin) = plugin else { return self.pass_on(&mut rustc) };
        self.load_plugin(&mut rustc, plugin.as_ref())?;
        let status = wait_for(&mut rustc)?;
        if status == ExitCode::SUCCESS
            && let Some(path) = self.dependency_file().filter(|path| path.exists())
        {
            // The plugin's path holds the hash of its settings, so cargo rebuilds on a change.
            let mut file = fs_err::OpenOptions::new().append(true).open(path)?;
            writeln!(file, "# env-dep:{PLUGIN}={}", plugin.display())?;
        }
        Ok(status)
    }

    /// Runs a command that takes no plugin, in a build that has one.
    pub fn pass_on(&self, rustc: &mut Command) -> Result<ExitCode> {
        if self.words.last().is_none_or(|word| word != "-vV") {
            return wait_for(rustc);
        }
        // Cargo keeps apart what different compilers built, so both kinds stay fresh.
        println!("{}wrapper: ounce", run(rustc)?.stdout);
        Ok(ExitCode::SUCCESS)
    }

    /// With `out` in place of cargo's folder for outputs.
    pub fn command(&self, inner: Option<&Path>, out: Option<&Path>) -> Command {
        let mut words: Vec<_> =
            inner.map(OsString::from).into_iter().chain(self.words.clone()).collect();
        if let Some((out, at)) = out.zip(words.iter().position(|word| word == "--out-dir")) {
            words[at + 1] = out.into();
            // Cargo asks for colours, and strips them itself.
            words.retain(|word| !word.to_string_lossy().starts_with("--json="));
        }
        let mut rustc = Command::new(&words[0]);
        rustc.args(&words[1..]).current_dir(&self.directory).envs(&self.environment);
        rustc
    }

    pub fn load_plugin(&self, rustc: &mut Command, plugin: &Path) -> Result<()> {
        if self.value_of("symbol-mangling-version").is_none() {
            rustc.arg(PLUGIN_SIDE_NAMES);
        }
        load_in_rustc(rustc, plugin)
    }

    /// `None` for cargo's own probe, which carries the user's flags and compiles nothing.
    pub fn optimisation(&self) -> Option<&str> {
        let level = optimization_level(self.words.iter().filter_map(|word| word.to_str()));
        level.filter(|_| self.value_of("--crate-name") != Some("___"))
    }

    /// The name that the outputs share, which no other compile has.
    pub fn output_stem(&self) -> Option<String> {
        let suffix = self.value_of("extra-filename").unwrap_or_default();
        self.value_of("metadata").and(Some(format!("{}{suffix}", self.value_of("--crate-name")?)))
    }

    pub fn value_of(&self, name: &'static str) -> Option<&str> {
        self.values_of(name).last()
    }

    /// Of an option that is written as `--name value` or as `-C name=value`.
    pub fn values_of(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.words.windows(2).filter_map(move |pair| {
            let word = pair[1].to_str()?;
            let assigned = word.strip_prefix("-C").unwrap_or(word).strip_prefix(name);
            assigned.and_then(|rest| rest.strip_prefix('=')).or((pair[0] == name).then_some(word))
        })
    }

    pub fn dependency_file(&self) -> Option<PathBuf> {
        Some(Path::new(self.value_of("--out-dir")?).join(format!("{}.d", self.output_stem()?)))
    }
}

pub(crate) fn wait_for(rustc: &mut Command) -> Result<ExitCode> {
    let program = rustc.get_program().to_string_lossy().into_owned();
    let status = rustc.status().map_err(|cause| Error::NotRun { program, cause })?;
    Ok(ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)))
}
