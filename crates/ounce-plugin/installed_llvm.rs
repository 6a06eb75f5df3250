//! Finds the LLVMs to build against, for this crate's build script and for the command's.

use std::env;
use std::path::PathBuf;
use std::process::Command;

pub const MAJORS: &[u32] = &include!("../../llvm-majors.json");

/// The prefix of the first `llvm-config-N` or `llvm-config` on PATH that has this major's headers.
/// llvm-sys would accept a newer LLVM, whose C++ interface differs.
pub fn prefix_of(major: u32) -> Result<PathBuf, String> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let ask = |config: PathBuf| {
        let output = Command::new(config).args(["--version", "--prefix"]).output().ok()?;
        let (version, prefix) = str::from_utf8(&output.stdout).ok()?.trim().split_once('\n')?;
        let header = PathBuf::from(prefix).join("include/llvm/Analysis/InlineAdvisor.h");
        (version.starts_with(&format!("{major}.")) && header.exists()).then(|| prefix.into())
    };
    let names = [format!("llvm-config-{major}"), "llvm-config".to_owned()];
    let mut configs = names.iter().flat_map(|name| folders.iter().map(move |at| at.join(name)));
    configs.find_map(ask).ok_or_else(|| {
        format!(
            "no llvm-config on PATH has LLVM {major} with its headers: install llvm-{major}-dev"
        )
    })
}
