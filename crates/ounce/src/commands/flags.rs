//! `ounce flags`.

mod caches;

use std::io::{Write, stdout};
use std::process::ExitCode;

use ounce_build::toolchain::HostKind;

use crate::arguments::{HostArgument, SettingsArguments};
use crate::store::{Files, Installed};

/// Print flags to compile, or to link with LTO, that are safe with caches and assembly files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  make CC=\"clang-22 $(ounce flags)\"
  clang-22 -Oz -flto $(ounce flags --link) *.o -o app")]
pub struct Flags {
    #[command(flatten)]
    host: HostArgument,
    /// Print the flags for an LTO link with lld
    #[arg(long)]
    link: bool,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Flags {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let host = self.host.host()?;
        let installed = self.settings.install(&host, Files::Linked)?;
        let flags = match host.kind {
            HostKind::Clang if self.link => {
                eprintln!(
                    "note: these flags select lld, since GNU ld cannot load the plugin. lld can read \
                     a linker script differently, so check the image if you used another linker."
                );
                // `-Wl,` would split a path at its commas.
                let passed_on = linker_flags(&installed).map(|flag| match flag.contains(',') {
                    true => vec!["-Xlinker".into(), flag],
                    false => vec![format!("-Wl,{flag}")],
                });
                quietly(["-fuse-ld=lld".to_owned()].into_iter().chain(passed_on.concat()))
            }
            HostKind::Clang => quietly(caches::compiler_flags(&host, &self.settings, &installed)?),
            HostKind::Lld => linker_flags(&installed).to_vec(),
            HostKind::Opt | HostKind::Rustc => vec![host.kind.load_flag(&installed.plugin)],
        };
        if !flags.iter().all(|flag| is_plain(flag)) {
            eprintln!(
                "warning: the path of ounce's folder has a space or another character that needs \
                 quotes. make and CMake honour them, but a shell's `$(ounce flags)` does not. \
                 OUNCE_HOME chooses another folder."
            );
        }
        let word = |flag: &String| {
            Ok(if is_plain(flag) { flag.clone() } else { shlex::try_quote(flag)?.into_owned() })
        };
        writeln!(
            stdout(),
            "{}",
            flags.iter().map(word).collect::<anyhow::Result<Vec<_>>>()?.join(" ")
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Whether a shell takes the word without quotes.
fn is_plain(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "-_=/.,+:@".contains(c))
}

/// Keeps clang from warning on steps that have no use for the flags, such as `.s` files.
fn quietly(flags: impl IntoIterator<Item = String>) -> Vec<String> {
    let [start, end] = ["start", "end"].map(|edge| [format!("--{edge}-no-unused-arguments")]);
    start.into_iter().chain(flags).chain(end).collect()
}

/// The ThinLTO cache ignores plugins, but its key covers `-mllvm` options.
fn linker_flags(installed: &Installed) -> [String; 2] {
    let plugin = &installed.plugin;
    [HostKind::Lld.load_flag(plugin), format!("-mllvm=-load={}", plugin.display())]
}
