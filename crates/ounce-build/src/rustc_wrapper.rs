//! Gives stable cargo the plugin, by standing between it and rustc.
//!
//! `RUSTFLAGS` would discard the user's own flags, and a global `RUSTC_BOOTSTRAP` would switch
//! crates to their nightly code. A wrapper needs neither.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::process::run;
use crate::toolchain::HostKind;
use crate::{Error, Result};

const PLUGIN: &str = "OUNCE_RUSTC_PLUGIN";
/// The user's own wrapper, such as sccache.
const INNER_WRAPPER: &str = "OUNCE_RUSTC_INNER_WRAPPER";

/// A cargo that runs this program as its rustc wrapper.
pub fn cargo_with_plugin(plugin: &Path) -> Result<Command> {
    let mut cargo = Command::new("cargo");
    if let Some(inner) = env::var_os("RUSTC_WRAPPER")
        .filter(|inner| !inner.is_empty() && env::var_os(PLUGIN).is_none())
    {
        cargo.env(INNER_WRAPPER, inner);
    }
    cargo.env("RUSTC_WRAPPER", env::current_exe()?).env(PLUGIN, plugin);
    Ok(cargo)
}

pub struct Wrapper {
    plugin: PathBuf,
    /// rustc and its arguments.
    words: Vec<OsString>,
}

impl Wrapper {
    /// `None` unless cargo started this process in rustc's place.
    pub fn of_this_process() -> Option<Self> {
        let words: Vec<_> = env::args_os().skip(1).collect();
        let program = Path::new(words.first()?).file_name()?.to_string_lossy();
        let is_compiler = program.contains("rustc") || program.contains("clippy");
        Some(Self { plugin: env::var_os(PLUGIN).filter(|_| is_compiler)?.into(), words })
    }

    pub fn run(&self) -> Result<ExitCode> {
        let mut words = env::var_os(INNER_WRAPPER).into_iter().chain(self.words.iter().cloned());
        let mut rustc = Command::new(words.next().unwrap_or_default());
        rustc.args(words);
        if self.words[1..] == ["-vV"] {
            // Cargo keeps apart what different compilers built, so both kinds stay fresh.
            println!("{}wrapper: ounce", run(&mut rustc)?.stdout);
            return Ok(ExitCode::SUCCESS);
        }
        let is_oz =
            self.value_of("opt-level") == Some("z") && self.value_of("--crate-name") != Some("___");
        if is_oz {
            rustc.arg(HostKind::Rustc.load_flag(&self.plugin));
            if !self.is_nightly()? {
                rustc.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=");
            }
        }
        let program = self.words[0].to_string_lossy().into_owned();
        let status = rustc.status().map_err(|cause| Error::NotRun { program, cause })?;
        if is_oz && status.success() {
            self.depend_on_plugin()?;
        }
        Ok(ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)))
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
    fn depend_on_plugin(&self) -> Result<()> {
        let (Some(folder), Some(name)) =
            (self.value_of("--out-dir"), self.value_of("--crate-name"))
        else {
            return Ok(());
        };
        let suffix = self.value_of("extra-filename").unwrap_or_default();
        let dependencies = Path::new(folder).join(format!("{name}{suffix}.d"));
        if dependencies.exists() {
            let mut file = fs_err::OpenOptions::new().append(true).open(dependencies)?;
            writeln!(file, "# env-dep:{PLUGIN}={}", self.plugin.display())?;
        }
        Ok(())
    }
}
