//! `ounce flags`.

mod caches;

use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::ensure;
use ounce_build::toolchain::HostKind;

use crate::arguments::{HostArgument, SettingsArguments};
use crate::instructions::{is_plain, quietly, shell_line};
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
    /// For an lld that gcc runs, print the flags as gcc takes them
    #[arg(long)]
    through_gcc: bool,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Flags {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let line = self.line()?;
        if line.contains("-fuse-ld=lld") {
            eprintln!(
                "note: these flags select lld, since GNU ld cannot load the plugin. lld can read \
                 a linker script differently, so check the image if you used another linker."
            );
        }
        writeln!(stdout(), "{line}")?;
        Ok(ExitCode::SUCCESS)
    }

    /// As a shell takes it.
    pub fn line(&self) -> anyhow::Result<String> {
        let host = self.host.host()?;
        ensure!(
            !self.through_gcc || host.kind == HostKind::Lld,
            "--through-gcc is for an lld. Name the one that gcc runs, such as ld.lld-{}.",
            host.llvm
        );
        let installed = self.settings.install(&host, Files::Linked)?;
        let flags = match host.kind {
            HostKind::Clang if self.link => {
                quietly(["-fuse-ld=lld".to_owned()].into_iter().chain(passed_on(&installed)))
            }
            HostKind::Clang => quietly(caches::compiler_flags(&host, &self.settings, &installed)?),
            HostKind::Lld if self.through_gcc => passed_on(&installed),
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
        Ok(shell_line(&flags))
    }
}

/// The linker's flags, for a driver. `-Wl,` would split a path at its commas.
fn passed_on(installed: &Installed) -> Vec<String> {
    let each = linker_flags(installed).map(|flag| match flag.contains(',') {
        true => vec!["-Xlinker".into(), flag],
        false => vec![format!("-Wl,{flag}")],
    });
    each.concat()
}

/// The ThinLTO cache ignores plugins, but its key covers `-mllvm` options.
fn linker_flags(installed: &Installed) -> [String; 2] {
    let plugin = &installed.plugin;
    [HostKind::Lld.load_flag(plugin), format!("-mllvm=-load={}", plugin.display())]
}
