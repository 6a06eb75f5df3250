//! Whether a host can load a plugin, and what to tell the user if it cannot.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow, bail};
use ounce_build::process::{Output, attempt, run};
use ounce_build::rustc_wrapper::load_in_rustc;
use ounce_build::scratch::Scratch;
use ounce_build::toolchain::{HostKind, HostProgram, lld_flavor};
use ounce_build::{DEFAULT_LLVM, Error, SUPPORTED_LLVM};

const EMPTY_CRATE: [&str; 4] =
    ["--crate-type=lib", "--crate-name=empty", "--emit=obj", "-Copt-level=z"];

/// The releases of Rust that rustup ships with each LLVM: the first, and the last that is known.
const RUST_BY_LLVM: [(u32, &str, &str); 6] = [
    (18, "1.78", "1.81"),
    (19, "1.82", "1.86"),
    (20, "1.87", "1.90"),
    (21, "1.91", "1.94"),
    (22, "1.95", "1.98"),
    (23, "1.99", "1.100"),
];

/// Why this command, which has plugins for the `embedded` majors, has none for a host.
pub fn no_plugin_for(host: &HostProgram, embedded: &[u32]) -> anyhow::Error {
    // Another ounce would not help a program that can load nothing.
    if host.kind == HostKind::Clang
        && let Ok(Some(Refusal::Static)) = refusal(host, Path::new("/no-such-plugin"))
    {
        return Error::CannotLoadPlugins(host.path.clone()).into();
    }
    let (path, llvm) = (host.path.display(), host.llvm);
    let (newest, oldest) = (SUPPORTED_LLVM[0], SUPPORTED_LLVM[SUPPORTED_LLVM.len() - 1]);
    let other_host = match host.kind {
        HostKind::Rustc => rust_for(embedded),
        _ => format!("build with clang-{0} and lld-{0}", recommended(embedded)),
    };
    if SUPPORTED_LLVM.contains(&llvm) {
        anyhow!(
            "'{path}' uses LLVM {llvm}, and this ounce was built without it. Install \
             llvm-{llvm}-dev, or put that LLVM's llvm-config on PATH, then install ounce again. \
             Or {other_host}."
        )
    } else {
        let upgrade = if llvm > newest { "upgrade ounce, or " } else { "" };
        anyhow!(
            "'{path}' uses LLVM {llvm}, and ounce supports LLVM {oldest} to {newest}: \
             {upgrade}{other_host}."
        )
    }
}

fn recommended(embedded: &[u32]) -> u32 {
    let newest = embedded.first().copied().filter(|_| !embedded.contains(&DEFAULT_LLVM));
    newest.unwrap_or(DEFAULT_LLVM)
}

/// Says which releases of Rust have one of these LLVMs, and how to get one.
fn rust_for(embedded: &[u32]) -> String {
    let (mut ranges, mut example) = (Vec::<(u32, &str, &str)>::new(), "");
    for (llvm, first, last) in RUST_BY_LLVM.into_iter().filter(|it| embedded.contains(&it.0)) {
        let continued = ranges.pop_if(|earlier| earlier.0 + 1 == llvm);
        ranges.push((llvm, continued.map_or(first, |earlier| earlier.1), last));
        example = if llvm == recommended(embedded) { last } else { example };
    }
    let ranges: Vec<_> = ranges.iter().map(|(_, from, to)| format!("{from} to {to}")).collect();
    format!("use Rust {}, such as by `rustup override set {example}`", ranges.join(" or "))
}

/// How a host answered when it was given a plugin.
enum Refusal {
    /// The program is static, and has no loader.
    Static,
    /// The plugin's own objection, to the host or to a file that its settings name.
    ByPlugin(String),
    /// All that the host said.
    Other(String),
}

fn refusal(host: &HostProgram, plugin: &Path) -> Result<Option<Refusal>> {
    let scratch = Scratch::new()?;
    let mut command = Command::new(&host.path);
    match host.kind {
        HostKind::Clang => command.args(["-Oz", "-c", "-x", "c"]),
        // LLVM 23 has no `default<Oz>`, and any level makes the advisor.
        HostKind::Opt => command.arg("-passes=default<O2>"),
        HostKind::Rustc => command.args(EMPTY_CRATE),
        HostKind::Lld => command.args(lld_flavor(&host.path)).arg("--version"),
    };
    match host.kind {
        HostKind::Rustc => load_in_rustc(&mut command, plugin)?,
        // Its own flag waits for bitcode to link.
        HostKind::Lld => _ = command.arg(format!("-mllvm=-load={}", plugin.display())),
        _ => _ = command.arg(host.kind.load_flag(plugin)),
    }
    command.arg("-").arg("-o").arg(scratch.path().join("empty.o"));
    let Output { stderr, failure, .. } = attempt(&mut command)?;
    Ok(match stderr.split_once("ounce: ") {
        _ if stderr.contains("Dynamic loading not supported") => Some(Refusal::Static),
        // lld goes on without what it cannot load.
        _ if failure.is_none() && !stderr.contains("-load request ignored") => None,
        Some((_, ours)) => Some(Refusal::ByPlugin(ours.lines().next().unwrap_or_default().into())),
        None => Some(Refusal::Other(stderr)),
    })
}

fn explain(host: &HostProgram, refusal: Refusal) -> anyhow::Error {
    match refusal {
        Refusal::Static => Error::CannotLoadPlugins(host.path.clone()).into(),
        Refusal::ByPlugin(objection) => anyhow!(objection),
        Refusal::Other(output) => anyhow!(
            "'{}' cannot load the plugin. Use your distribution's build of LLVM {}. It said:\n{}",
            host.path.display(),
            host.llvm,
            output.trim_end()
        ),
    }
}

/// Only the plugin can tell whether a host has all that it needs, and whether a model is usable.
pub fn try_loading(host: &HostProgram, plugin: &Path) -> Result<()> {
    refusal(host, plugin)?.map_or(Ok(()), |refusal| Err(explain(host, refusal)))
}

/// As [`try_loading`], for a compiler that may work only with the flags of its project.
pub fn try_loading_for_build(host: &HostProgram, plugin: &Path) -> Result<()> {
    match refusal(host, plugin)? {
        None | Some(Refusal::Other(_)) => Ok(()),
        Some(refusal) => Err(explain(host, refusal)),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_supported_llvm_has_its_rust() {
        assert!(RUST_BY_LLVM.iter().rev().map(|it| &it.0).eq(SUPPORTED_LLVM));
    }

    #[test]
    fn releases_of_rust_join_where_their_llvms_do() {
        let advice = |ranges, example| {
            format!("use Rust {ranges}, such as by `rustup override set {example}`")
        };
        assert_eq!(rust_for(&[23, 22, 21, 19]), advice("1.82 to 1.86 or 1.91 to 1.100", "1.98"));
        assert_eq!(rust_for(&[20, 19]), advice("1.82 to 1.90", "1.90"));
    }
}
