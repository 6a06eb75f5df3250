//! Gives stable cargo the plugin, by standing between it and rustc.
//!
//! `RUSTFLAGS` would discard the user's own flags, and a global `RUSTC_BOOTSTRAP` would switch
//! crates to their nightly code. A wrapper needs neither.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use ounce_formats::file::{Format, write_json};
use ounce_formats::settings::Settings;
use serde::{Deserialize, Serialize};

use crate::process::run;
use crate::toolchain::HostKind;
use crate::{Error, Result, plugin_folder};

const PLUGIN: &str = "OUNCE_RUSTC_PLUGIN";
/// The path of a [`Trial`].
const TRIAL: &str = "OUNCE_RUSTC_TRIAL";
/// The user's own wrapper, such as sccache.
const INNER_WRAPPER: &str = "OUNCE_RUSTC_INNER_WRAPPER";

static FORMAT: Format = Format {
    name: "description of a trial",
    max_bytes: 1 << 20,
    remedy: "Check that the temporary folder has room, and run the command again.",
};

/// A cargo that runs this program as its rustc wrapper.
pub fn cargo_with_plugin(plugin: &Path) -> Result<Command> {
    let mut cargo = Command::new("cargo");
    if let Some(inner) = env::var_os("RUSTC_WRAPPER")
        .filter(|inner| !inner.is_empty() && env::var_os(PLUGIN).is_none())
    {
        cargo.env(INNER_WRAPPER, inner);
    }
    cargo.env("RUSTC_WRAPPER", env::current_exe()?).env(PLUGIN, plugin).env_remove(TRIAL);
    Ok(cargo)
}

/// What a trial build asks of the wrapper. It lives only as long as the build.
#[derive(Serialize, Deserialize)]
pub(crate) struct Trial {
    /// Each optimised crate that is compiled gets a folder here, with its plugin and its traces.
    pub crates: PathBuf,
    pub library: PathBuf,
    /// `None` for stock.
    pub settings: Option<Settings>,
    pub flags: Vec<String>,
    /// More flags, for the crates that take the plugin in any trial that has one.
    pub oz_flags: Vec<String>,
}

impl Trial {
    /// A cargo that builds this trial, which is written to `path` for the wrapper.
    pub fn cargo(&self, path: &Path) -> Result<Command> {
        write_json(path, self)?;
        let mut cargo = Command::new("cargo");
        cargo.env("RUSTC_WRAPPER", env::current_exe()?).env(TRIAL, path);
        cargo.env_remove(PLUGIN).env_remove(INNER_WRAPPER);
        Ok(cargo)
    }
}

/// A trial changes this variable to make cargo compile the crate again.
pub(crate) fn generation_variable(crate_folder: &str) -> String {
    format!("OUNCE_GENERATION_{}", crate_folder.replace('-', "_"))
}

pub struct Wrapper {
    /// rustc and its arguments.
    words: Vec<OsString>,
}

/// The plugin for one compile, and the variable whose change must repeat that compile.
struct Loading {
    plugin: PathBuf,
    variable: String,
}

impl Wrapper {
    /// `None` unless cargo started this process in rustc's place.
    pub fn of_this_process() -> Option<Self> {
        let words: Vec<_> = env::args_os().skip(1).collect();
        let program = Path::new(words.first()?).file_name()?.to_string_lossy();
        let is_compiler = program.contains("rustc") || program.contains("clippy");
        env::var_os(PLUGIN).or_else(|| env::var_os(TRIAL)).filter(|_| is_compiler)?;
        Some(Self { words })
    }

    pub fn run(&self) -> Result<ExitCode> {
        let trial: Option<Trial> =
            env::var_os(TRIAL).map(|path| FORMAT.read_json(path.as_ref())).transpose()?;
        let mut words = env::var_os(INNER_WRAPPER).into_iter().chain(self.words.iter().cloned());
        let mut rustc = Command::new(words.next().unwrap_or_default());
        rustc.args(words);
        let is_stock = trial.as_ref().is_some_and(|trial| trial.settings.is_none());
        if self.words.last().is_some_and(|word| word == "-vV") && !is_stock {
            // Cargo keeps apart what different compilers built, so both kinds stay fresh.
            println!("{}wrapper: ounce", run(&mut rustc)?.stdout);
            return Ok(ExitCode::SUCCESS);
        }
        let loading = match &trial {
            Some(trial) => self.join(trial, &mut rustc)?,
            None => env::var_os(PLUGIN)
                .map(|path| Loading { plugin: path.into(), variable: PLUGIN.into() }),
        };
        let loading = loading.filter(|_| self.optimisation() == Some("z"));
        if let Some(Loading { plugin, .. }) = &loading {
            rustc.arg(HostKind::Rustc.load_flag(plugin));
            if !self.is_nightly()? {
                rustc.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=");
            }
        }
        let program = self.words[0].to_string_lossy().into_owned();
        let status = rustc.status().map_err(|cause| Error::NotRun { program, cause })?;
        if let Some(Loading { variable, .. }) = loading.filter(|_| status.success()) {
            self.depend_on(&variable)?;
        }
        Ok(ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)))
    }

    /// Makes this compile a unit of the trial, unless it is a probe or serves only the build.
    fn join(&self, trial: &Trial, rustc: &mut Command) -> Result<Option<Loading>> {
        let Some(name) = self.optimisation().and(self.output_stem()) else { return Ok(None) };
        // Symbols are not loaded, so keeping them changes no size.
        rustc.args(&trial.flags).arg("-Cstrip=debuginfo");
        rustc.args(trial.oz_flags.iter().filter(|_| self.optimisation() == Some("z")));
        let folder = trial.crates.join(&name);
        fs_err::create_dir_all(&folder)?;
        let Some(settings) = &trial.settings else { return Ok(None) };
        let settings = Settings { trace: Some(folder.clone()), ..settings.clone() };
        let plugin = plugin_folder::create(&folder, &trial.library, &settings)?;
        Ok(Some(Loading { plugin, variable: generation_variable(&name) }))
    }

    /// `None` for cargo's own probe, which carries the user's flags and compiles nothing.
    fn optimisation(&self) -> Option<&str> {
        self.value_of("opt-level").filter(|_| self.value_of("--crate-name") != Some("___"))
    }

    /// The name that the outputs share, which no other compile has.
    fn output_stem(&self) -> Option<String> {
        let suffix = self.value_of("extra-filename").unwrap_or_default();
        self.value_of("metadata").and(Some(format!("{}{suffix}", self.value_of("--crate-name")?)))
    }

    /// The last value of an option, written as `--name value` or as `-C name=value`.
    fn value_of(&self, name: &str) -> Option<&str> {
        self.words.windows(2).rev().find_map(|pair| {
            let word = pair[1].to_str()?;
            let assigned = word.strip_prefix("-C").unwrap_or(word).strip_prefix(name);
            assigned.and_then(|rest| rest.strip_prefix('=')).or((pair[0] == name).then_some(word))
        })
    }

    fn is_nightly(&self) -> Result<bool> {
        if env::var_os("RUSTC_BOOTSTRAP").is_some_and(|value| value == "1") {
            return Ok(true);
        }
        let version = run(Command::new(&self.words[0]).arg("-V"))?.stdout;
        Ok(version.contains("-nightly") || version.contains("-dev"))
    }

    /// The plugin's path holds the hash of its settings, so this makes cargo rebuild on a change.
    fn depend_on(&self, variable: &str) -> Result<()> {
        let (Some(folder), Some(stem)) = (self.value_of("--out-dir"), self.output_stem()) else {
            return Ok(());
        };
        let dependencies = Path::new(folder).join(format!("{stem}.d"));
        if dependencies.exists() {
            let value = env::var(variable).map(|value| format!("={value}")).unwrap_or_default();
            let mut file = fs_err::OpenOptions::new().append(true).open(dependencies)?;
            writeln!(file, "# env-dep:{variable}{value}")?;
        }
        Ok(())
    }
}
