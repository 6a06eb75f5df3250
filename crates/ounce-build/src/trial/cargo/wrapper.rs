//! What the rustc wrapper does in a trial build.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use ounce_formats::file::{Format, write_json};
use ounce_formats::settings::Settings;
use serde::{Deserialize, Serialize};

use crate::command_line::Invocation;
use crate::rustc_wrapper::{PLUGIN, TRIAL, Wrapper, wait_for};
use crate::trial::confinement::Confinement;
use crate::{Result, plugin_folder};

/// In a crate's folder, the link to where cargo has its outputs.
pub const OUTPUTS_LINK: &str = "outputs";
/// No linker knows this option, so each fails before it writes anything.
const STOP: &str = "--stopped-by-ounce";

pub static FORMAT: Format = Format {
    name: "description of a trial",
    max_bytes: 64 << 20,
    remedy: "Check that the temporary folder has room, and run the command again.",
};

/// What a trial build asks of the wrapper. It lives only as long as the build.
#[derive(Serialize, Deserialize)]
pub struct CargoTrial {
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

/// Does rustc's work. `None` unless cargo started this process in rustc's place.
pub fn act_as_rustc() -> Option<Result<ExitCode>> {
    let wrapper = Wrapper::of_this_process()?;
    let join = |path: std::ffi::OsString| wrapper.join(&FORMAT.read_json(path.as_ref())?);
    Some(env::var_os(TRIAL).map_or_else(|| wrapper.run(), join))
}

impl Wrapper {
    fn join(&self, trial: &CargoTrial) -> Result<ExitCode> {
        let Some(stem) = self.output_stem() else {
            let rustc = &mut self.command(trial.user_wrapper.as_deref(), None);
            return if trial.settings.is_some() { self.pass_on(rustc) } else { wait_for(rustc) };
        };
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
            return wait_for(&mut rustc);
        }
        // A build script is linked with the user's flags too, and they can name outputs.
        let said = Confinement::default().attempt(&rustc, &trial.crates.with_file_name(""))?;
        std::io::stderr().write_all(said.stderr.as_bytes())?;
        // Without this file cargo asks for the compile again, as the next command needs it to.
        let listing = self.dependency_file().filter(|it| is_final && it.exists());
        listing.map(fs_err::remove_file).transpose()?;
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
        let cache = format!("-Cincremental={}", folder.display());
        rustc.args(self.value_of("incremental").and(Some(cache)));
        if self.optimisation() == Some("z") {
            rustc.args(&trial.oz_flag);
            if let Some(settings) = &trial.settings {
                let plugin = plugin_folder::tracing(&folder, &trial.library, settings)?;
                self.load_plugin(&mut rustc, &plugin)?;
            }
        }
        Ok((rustc, folder))
    }

    /// As [`Self::in_trial`], for a compile that leaves its objects and its link command in `out`.
    pub(super) fn stopping_at_link(
        &self,
        trial: &CargoTrial,
        out: &Path,
    ) -> Result<(Command, PathBuf)> {
        let (mut rustc, traces) = self.in_trial(trial, Some(out))?;
        rustc.arg("-Csave-temps").arg(format!("-Clink-arg={STOP}"));
        rustc.arg(format!("--print=link-args={}", out.join("link").display()));
        Ok((rustc, traces))
    }

    pub(super) fn link_printed_in(&self, out: &Path) -> Option<Invocation> {
        let line = std::fs::read_to_string(out.join("link")).ok()?.replace("\\'", "'");
        let mut words = shlex::split(&line)?;
        // The line may start with `env -u NAME`.
        let start = words.iter().position(|word| word.contains('='))?;
        words.retain(|word| word != STOP);
        let mut link = Invocation::new(&words[start..], &self.directory)?;
        link.environment = self.environment.clone().into_iter().chain(link.environment).collect();
        Some(link)
    }

    pub(super) fn makes_library(&self) -> bool {
        self.values_of("--crate-type").any(|kind| kind == "lib" || kind == "rlib")
    }

    pub(super) fn binary_name(&self) -> &str {
        let named = self.environment.get("CARGO_BIN_NAME").map(String::as_str);
        named.or(self.value_of("--crate-name")).unwrap_or_default()
    }

    /// Where cargo puts the binary that the link calls `linked`.
    pub(super) fn product(&self, linked: &Path) -> PathBuf {
        let folder = Path::new(self.value_of("--out-dir").unwrap_or_default());
        let folder = folder.parent().filter(|_| folder.ends_with("deps")).unwrap_or(folder);
        let name = linked.file_name().unwrap_or_default().to_string_lossy();
        folder.join(name.replace(&self.output_stem().unwrap_or_default(), self.binary_name()))
    }
}
