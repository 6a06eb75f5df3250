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

use ounce_formats::file::{Format, write_json};
use ounce_formats::settings::Settings;
use serde::{Deserialize, Serialize};

use crate::process::{attempt_confined, run};
use crate::project::{Invocation, unusable};
use crate::{Error, Result, plugin_folder};

const PLUGIN: &str = "OUNCE_RUSTC_PLUGIN";
/// The path of a [`CargoTrial`].
const TRIAL: &str = "OUNCE_RUSTC_TRIAL";
/// The user's own wrapper, such as sccache.
const INNER_WRAPPER: &str = "OUNCE_RUSTC_INNER_WRAPPER";
/// The plugin for `rustc_hook.c` to load.
const LOAD: &str = "OUNCE_RUSTC_LOAD";
/// The plugin knows Rust's functions by these names, which hold their generic arguments.
pub(crate) const PLUGIN_SIDE_NAMES: &str = "-Csymbol-mangling-version=v0";
/// In a crate's folder, the link to where cargo has its outputs.
pub(crate) const OUTPUTS_LINK: &str = "outputs";
/// No linker knows this option, so each fails before it writes anything.
const STOP: &str = "--stopped-by-ounce";

static FORMAT: Format = Format {
    name: "description of a trial",
    max_bytes: 64 << 20,
    remedy: "Check that the temporary folder has room, and run the command again.",
};

/// What cargo would put before rustc in `folder`, by its configuration or the environment.
pub(crate) fn user_wrapper(folder: &Path) -> Result<Option<PathBuf>> {
    if env::var_os(PLUGIN).is_some() {
        return Ok(env::var_os(INNER_WRAPPER).map(PathBuf::from));
    }
    let configuration = cargo_config2::Config::load_with_cwd(folder)
        .map_err(|error| unusable(folder, &format!("{error}. Correct cargo's configuration.")))?;
    Ok(configuration.build.rustc_wrapper.filter(|path| !path.as_os_str().is_empty()))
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

/// What a trial build asks of the wrapper. It lives only as long as the build.
#[derive(Serialize, Deserialize)]
pub(crate) struct CargoTrial {
    /// Each optimised crate that is compiled gets a folder here, with its plugin and its traces.
    pub crates: PathBuf,
    /// The compiles of binaries are not run, but written here.
    pub finals: PathBuf,
    pub library: PathBuf,
    /// `None` for stock.
    pub settings: Option<Settings>,
    pub flags: Vec<String>,
    /// For the crates that take the plugin in any trial that has one.
    pub oz_flag: Option<String>,
    pub user_wrapper: Option<PathBuf>,
}

impl CargoTrial {
    /// A cargo that builds this trial.
    pub fn cargo(&self) -> Result<Command> {
        let path = self.finals.with_extension("json");
        fs_err::create_dir_all(&self.finals)?;
        write_json(&path, self)?;
        let mut cargo = Command::new("cargo");
        cargo.env("RUSTC_WRAPPER", env::current_exe()?).env(TRIAL, path).env_remove(PLUGIN);
        Ok(cargo)
    }
}

/// One compile, as cargo asks for it.
#[derive(Serialize, Deserialize)]
pub struct Wrapper {
    /// The wrapper for the workspace's crates if there is one, then rustc and its arguments.
    words: Vec<OsString>,
    directory: PathBuf,
    environment: BTreeMap<String, String>,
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

    pub(crate) fn load(path: &Path) -> Result<Self> {
        Ok(FORMAT.read_json(path)?)
    }

    pub fn run(&self) -> Result<ExitCode> {
        let trial: Option<CargoTrial> =
            env::var_os(TRIAL).map(|path| FORMAT.read_json(path.as_ref())).transpose()?;
        let inner = trial.as_ref().map_or_else(
            || env::var_os(INNER_WRAPPER).map(PathBuf::from),
            |it| it.user_wrapper.clone(),
        );
        let mut rustc = self.command(inner.as_deref(), None);
        let is_stock = trial.as_ref().is_some_and(|trial| trial.settings.is_none());
        if self.words.last().is_some_and(|word| word == "-vV") && !is_stock {
            // Cargo keeps apart what different compilers built, so both kinds stay fresh.
            println!("{}wrapper: ounce", run(&mut rustc)?.stdout);
            return Ok(ExitCode::SUCCESS);
        }
        match (&trial, self.output_stem()) {
            (Some(trial), Some(stem)) => self.join(trial, &stem),
            (Some(_), None) => self.wait_for(&mut rustc),
            (None, _) => {
                let plugin = env::var_os(PLUGIN).filter(|_| self.optimisation() == Some("z"));
                plugin
                    .iter()
                    .try_for_each(|plugin| self.load_plugin(&mut rustc, plugin.as_ref()))?;
                let status = self.wait_for(&mut rustc)?;
                plugin
                    .filter(|_| status == ExitCode::SUCCESS)
                    .map(|_| self.depend_on(PLUGIN))
                    .transpose()?;
                Ok(status)
            }
        }
    }

    fn wait_for(&self, rustc: &mut Command) -> Result<ExitCode> {
        let program = rustc.get_program().to_string_lossy().into_owned();
        let status = rustc.status().map_err(|cause| Error::NotRun { program, cause })?;
        Ok(ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)))
    }

    /// With `out` in place of cargo's folder for outputs.
    fn command(&self, inner: Option<&Path>, out: Option<&Path>) -> Command {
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

    fn load_plugin(&self, rustc: &mut Command, plugin: &Path) -> Result<()> {
        if self.value_of("symbol-mangling-version").is_none() {
            rustc.arg(PLUGIN_SIDE_NAMES);
        }
        load_in_rustc(rustc, plugin)
    }

    /// Takes part in a trial.
    fn join(&self, trial: &CargoTrial, stem: &str) -> Result<ExitCode> {
        let kinds: Vec<_> = self.values_of("--crate-type").collect();
        let is_binary = self.environment.contains_key("CARGO_BIN_NAME")
            || kinds.contains(&"cdylib")
            || kinds.is_empty();
        let is_final = is_binary && self.environment.contains_key("CARGO_PRIMARY_PACKAGE");
        if is_final {
            write_json(&trial.finals.join(format!("{stem}.{}", kinds.join("."))), self)?;
            if !self.makes_library() {
                return Ok(ExitCode::SUCCESS);
            }
        }
        let mut rustc = self.in_trial(trial, None)?.0;
        let has_link_flags = self.value_of("link-arg").or(self.value_of("link-args")).is_some();
        if !is_final && ((self.makes_library() && kinds.len() == 1) || !has_link_flags) {
            return self.wait_for(&mut rustc);
        }
        // A build script is linked with the user's flags too, and they can name outputs.
        let said = attempt_confined(&rustc, &trial.crates.with_file_name(""))?;
        std::io::stderr().write_all(said.stderr.as_bytes())?;
        // Without this file cargo asks for the compile again, as the next command needs it to.
        self.dependency_file()
            .filter(|it| is_final && it.exists())
            .map(fs_err::remove_file)
            .transpose()?;
        Ok(ExitCode::from(u8::from(said.failure.is_some())))
    }

    /// The command for a trial, and the folder for its traces.
    fn in_trial(&self, trial: &CargoTrial, out: Option<&Path>) -> Result<(Command, PathBuf)> {
        let mut rustc = self.command(trial.user_wrapper.as_deref(), out);
        let folder = trial.crates.join(self.output_stem().unwrap_or_default());
        if self.optimisation().is_none() && out.is_none() {
            return Ok((rustc, folder));
        }
        folder.exists().then(|| fs_err::remove_dir_all(&folder)).transpose()?;
        fs_err::create_dir_all(&folder)?;
        let outputs = self.value_of("--out-dir").unwrap_or(".");
        fs_err::os::unix::fs::symlink(outputs, folder.join(OUTPUTS_LINK))?;
        // Symbols are not loaded, so keeping them changes no size.
        rustc.args(&trial.flags).arg("-Cstrip=debuginfo");
        // A warm cache would skip the plugin.
        rustc.args(
            self.value_of("incremental").map(|_| format!("-Cincremental={}", folder.display())),
        );
        if self.optimisation() == Some("z") {
            rustc.args(&trial.oz_flag);
            if let Some(settings) = &trial.settings {
                let settings = Settings { trace: Some(folder.clone()), ..settings.clone() };
                self.load_plugin(
                    &mut rustc,
                    &plugin_folder::create(&folder, &trial.library, &settings)?,
                )?;
            }
        }
        Ok((rustc, folder))
    }

    /// As [`Self::in_trial`], for a compile that leaves its objects and its link command in `out`.
    pub(crate) fn stopping_at_link(
        &self,
        trial: &CargoTrial,
        out: &Path,
    ) -> Result<(Command, PathBuf)> {
        let (mut rustc, traces) = self.in_trial(trial, Some(out))?;
        rustc.arg("-Csave-temps").arg(format!("-Clink-arg={STOP}"));
        rustc.arg(format!("--print=link-args={}", out.join("link").display()));
        Ok((rustc, traces))
    }

    pub(crate) fn link_printed_in(&self, out: &Path) -> Option<Invocation> {
        let line = std::fs::read_to_string(out.join("link")).ok()?.replace("\\'", "'");
        let mut words = shlex::split(&line)?;
        // The line may start with `env -u NAME`.
        let start = words.iter().position(|word| word.contains('='))?;
        words.retain(|word| word != STOP);
        let mut link = Invocation::new(&words[start..], &self.directory)?;
        link.environment = self.environment.clone().into_iter().chain(link.environment).collect();
        Some(link)
    }

    pub(crate) fn makes_library(&self) -> bool {
        self.values_of("--crate-type").any(|kind| kind == "lib" || kind == "rlib")
    }

    pub(crate) fn binary_name(&self) -> &str {
        let named = self.environment.get("CARGO_BIN_NAME").map(String::as_str);
        named.or(self.value_of("--crate-name")).unwrap_or_default()
    }

    /// Where cargo puts the binary that the link calls `linked`.
    pub(crate) fn product(&self, linked: &Path) -> PathBuf {
        let folder = Path::new(self.value_of("--out-dir").unwrap_or_default());
        let folder = folder.parent().filter(|_| folder.ends_with("deps")).unwrap_or(folder);
        let name = linked.file_name().unwrap_or_default().to_string_lossy();
        folder.join(name.replace(&self.output_stem().unwrap_or_default(), self.binary_name()))
    }

    /// `None` for cargo's own probe, which carries the user's flags and compiles nothing.
    fn optimisation(&self) -> Option<&str> {
        self.value_of("opt-level").filter(|_| self.value_of("--crate-name") != Some("___"))
    }

    /// The name that the outputs share, which no other compile has.
    pub(crate) fn output_stem(&self) -> Option<String> {
        let suffix = self.value_of("extra-filename").unwrap_or_default();
        self.value_of("metadata").and(Some(format!("{}{suffix}", self.value_of("--crate-name")?)))
    }

    fn value_of(&self, name: &'static str) -> Option<&str> {
        self.values_of(name).last()
    }

    /// Of an option that is written as `--name value` or as `-C name=value`.
    fn values_of(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.words.windows(2).filter_map(move |pair| {
            let word = pair[1].to_str()?;
            let assigned = word.strip_prefix("-C").unwrap_or(word).strip_prefix(name);
            assigned.and_then(|rest| rest.strip_prefix('=')).or((pair[0] == name).then_some(word))
        })
    }

    fn dependency_file(&self) -> Option<PathBuf> {
        Some(Path::new(self.value_of("--out-dir")?).join(format!("{}.d", self.output_stem()?)))
    }

    /// The plugin's path holds the hash of its settings, so this makes cargo rebuild on a change.
    fn depend_on(&self, variable: &str) -> Result<()> {
        if let Some(path) = self.dependency_file().filter(|path| path.exists()) {
            let value = env::var(variable).map(|value| format!("={value}")).unwrap_or_default();
            let mut file = fs_err::OpenOptions::new().append(true).open(path)?;
            writeln!(file, "# env-dep:{variable}{value}")?;
        }
        Ok(())
    }
}
