//! `ounce completions`.

use std::io::Write;
use std::process::ExitCode;

use clap_complete::{Shell, generate};

/// Print a script that completes ounce's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  ounce completions bash > ~/.local/share/bash-completion/completions/ounce")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut interface: clap::Command) -> anyhow::Result<ExitCode> {
        // clap_complete panics if a write fails.
        let mut script = Vec::new();
        generate(self.shell, &mut interface, "ounce", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
