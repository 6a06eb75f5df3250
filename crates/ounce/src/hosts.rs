//! Whether a host can load a plugin, and what to tell the user if it cannot.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow, bail};
use ounce_build::process::run;
use ounce_build::rustc_wrapper::load_in_rustc;
use ounce_build::scratch::Scratch;
use ounce_build::toolchain::{HostKind, HostProgram};
use ounce_build::{Error, SUPPORTED_LLVM};

const EMPTY_CRATE: [&str; 4] =
    ["--crate-type=lib", "--crate-name=empty", "--emit=obj", "-Copt-level=z"];

/// Why this command carries no plugin for a host's LLVM.
pub fn no_plugin_for(host: &HostProgram) -> anyhow::Error {
    let (path, llvm) = (host.path.display(), host.llvm);
    if SUPPORTED_LLVM.contains(&llvm) {
        anyhow!(
            "'{path}' uses LLVM {llvm}, and this ounce was built without it. Install \
             llvm-{llvm}-dev, or put that LLVM's llvm-config on PATH, then install ounce again."
        )
    } else {
        let newest = SUPPORTED_LLVM[0];
        let supported: Vec<_> = SUPPORTED_LLVM.iter().map(u32::to_string).collect();
        let remedy = match host.kind {
            HostKind::Rustc => "a Rust whose `rustc -vV` shows one".to_owned(),
            _ => format!("clang-{newest} and lld-{newest}"),
        };
        anyhow!(
            "'{path}' uses LLVM {llvm}, and ounce supports LLVM {}. Install {remedy}.",
            supported.join(", ")
        )
    }
}

/// A statically linked host may lack the symbols that the plugin needs, and only the plugin can
/// tell whether a model is usable.
pub fn try_loading(host: &HostProgram, plugin: &Path) -> Result<()> {
    let scratch = Scratch::new()?;
    let mut command = Command::new(&host.path);
    match host.kind {
        HostKind::Clang => command.args(["-Oz", "-c", "-x", "c"]),
        // LLVM 23 has no `default<Oz>`, and any level makes the advisor.
        HostKind::Opt => command.arg("-passes=default<O2>"),
        HostKind::Rustc => command.args(EMPTY_CRATE),
        // It loads plugins only when it has bitcode to link.
        HostKind::Lld => return Ok(()),
    };
    match host.kind {
        HostKind::Rustc => load_in_rustc(&mut command, plugin)?,
        _ => _ = command.arg(host.kind.load_flag(plugin)),
    }
    command.arg("-").arg("-o").arg(scratch.path().join("empty.o"));
    match run(&mut command) {
        Err(Error::Failed { output, .. }) if output.contains("Dynamic loading not supported") => {
            Err(Error::CannotLoadPlugins(host.path.clone()).into())
        }
        Err(Error::Failed { output, .. }) => match output.split_once("ounce: ") {
            Some((_, ours)) => bail!("{}", ours.lines().next().unwrap_or_default()),
            None => bail!(
                "'{}' cannot load the plugin. Use one that links LLVM as a shared library, as \
                 Debian's does. It said:\n{output}",
                host.path.display()
            ),
        },
        other => Ok(other.map(drop)?),
    }
}

/// In a rustc with LLVM linked into it, the hook would never run, and nothing would say so.
pub fn try_hooking(host: &HostProgram, plugin: &Path) -> Result<()> {
    let (scratch, mut rustc) = (Scratch::new()?, Command::new(&host.path));
    load_in_rustc(&mut rustc, &plugin.with_file_name("missing"))?;
    match run(rustc.args(EMPTY_CRATE).args(["-", "-o"]).arg(scratch.path().join("empty.o"))) {
        Ok(_) => bail!(
            "'{}' cannot load the plugin. Use one that links LLVM as a shared library, as rustup's does.",
            host.path.display()
        ),
        Err(Error::Failed { .. }) => Ok(()),
        Err(other) => Err(other.into()),
    }
}
