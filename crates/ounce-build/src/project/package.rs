//! A Cargo package or workspace. Cargo runs its steps, so only the way to call it is kept.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::{Request, unusable};
use crate::Result;
use crate::process::run;
use crate::toolchain::Host;

pub const FILE_NAME: &str = "Cargo.toml";

#[derive(Clone, Debug)]
pub struct Package {
    pub folder: PathBuf,
    pub workspace: PathBuf,
    /// The user's own, which is only read.
    pub target_folder: PathBuf,
    /// For `cargo build`.
    pub arguments: Vec<String>,
    pub binaries: Vec<String>,
}

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    target_directory: PathBuf,
}

impl Package {
    /// With the rustc that builds it.
    pub fn open(folder: &Path, request: &Request) -> Result<(Host, Self)> {
        let ask = |program: &Path, arguments: &[&str]| -> Result<String> {
            Ok(run(Command::new(program).current_dir(folder).args(arguments))?.stdout)
        };
        let metadata = ask("cargo".as_ref(), &["metadata", "--no-deps", "--format-version=1"])?;
        let metadata: Metadata = serde_json::from_str(&metadata).map_err(|error| {
            unusable(folder, &format!("cargo's metadata is unreadable ({error}). Update cargo."))
        })?;
        let rustc = match std::env::var_os("RUSTC") {
            Some(rustc) => rustc.into(),
            // The folder can pin another toolchain than the current one does.
            None => {
                Path::new(ask("rustc".as_ref(), &["--print=sysroot"])?.trim_end()).join("bin/rustc")
            }
        };
        let mut arguments = request.flags.clone();
        if !arguments
            .iter()
            .any(|word| word.starts_with("--profile") || word == "--release" || word == "-r")
        {
            arguments.push("--release".into());
        }
        let package = Self {
            folder: folder.to_owned(),
            workspace: metadata.workspace_root,
            target_folder: metadata.target_directory,
            arguments,
            binaries: request.binaries.clone(),
        };
        Ok((Host::identify(&rustc)?, package))
    }

    pub fn switch_to_oz(&mut self) {
        let mut words = self.arguments.iter().flat_map(|word| word.splitn(2, '='));
        let profile =
            words.find(|&word| word == "--profile").and(words.next()).unwrap_or("release");
        self.arguments.push(format!("--config=profile.{profile}.opt-level='z'"));
    }
}
