//! `ounce plugin`.

use std::io::{Write, stdout};
use std::process::ExitCode;

use crate::arguments::{HostArgument, SettingsArguments};
use crate::store::Files;

/// Print the path of a plugin for a compiler. Loading that path applies the settings
#[derive(clap::Args)]
#[command(after_help = "Examples:
  clang-22 -Oz -fpass-plugin=\"$(ounce plugin)\" -c app.c
  opt-19 -load-pass-plugin=\"$(ounce plugin opt-19)\" -passes='default<Oz>' app.bc -o small.bc")]
pub struct Plugin {
    #[command(flatten)]
    host: HostArgument,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Plugin {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let installed = self.settings.install(&self.host.host()?, Files::Copied)?;
        writeln!(stdout(), "{}", installed.plugin.display())?;
        Ok(ExitCode::SUCCESS)
    }
}
