//! `ounce cargo`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Context;
use ounce_build::rustc_wrapper::cargo_with_plugin;
use ounce_build::toolchain::HostProgram;

use crate::arguments::SettingsArguments;
use crate::hosts::try_hooking;
use crate::store::Files;

/// Run stable cargo with the plugin in every compile at opt-level "z"
#[derive(clap::Args)]
#[command(after_help = "Example:\n  CARGO_PROFILE_RELEASE_OPT_LEVEL=z ounce cargo build --release")]
pub struct Cargo {
    /// cargo's own command line
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    arguments: Vec<OsString>,
    #[command(flatten)]
    settings: SettingsArguments,
}

impl Cargo {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        // The plugin needs other symbol names, which can shift a few bytes.
        let mut cargo = Command::new("cargo");
        if !self.settings.variant()?.is_idle() {
            let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
            let host = HostProgram::identify(Path::new(&rustc))?;
            let installed = self.settings.install(&host, Files::Copied)?;
            try_hooking(&host, &installed.plugin)?;
            cargo = cargo_with_plugin(&installed.plugin)?;
        }
        let error = cargo.args(self.arguments).exec();
        Err(error).context("cannot run cargo. Install Rust, or put cargo on PATH")
    }
}
