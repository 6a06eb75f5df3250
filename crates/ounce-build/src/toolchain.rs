//! The programs that can load the plugin, and how each is told to.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;

use crate::command_line::{Invocation, is_zig};
use crate::process::run;
use crate::{DEFAULT_LLVM, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostKind {
    Clang,
    Opt,
    Lld,
    Rustc,
}

#[derive(Clone, Debug)]
pub struct HostProgram {
    pub path: PathBuf,
    pub kind: HostKind,
    pub llvm: u32,
}

static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(clang version|LLD|LLVM version:?) (\d+)\.").expect("the pattern is valid")
});

static INSTALL_CLANG: LazyLock<String> = LazyLock::new(|| {
    format!(
        "ounce is an LLVM plugin: install clang-{DEFAULT_LLVM} and build with that. It will not \
         swap compilers for you, since that can change the ABI, such as the size of an enum on Arm."
    )
});

/// The first arguments for the generic lld driver, which answers only once it has a flavour.
pub fn lld_flavor(program: &Path) -> &'static [&'static str] {
    let is_generic = program.file_name().is_some_and(|name| name.as_bytes().starts_with(b"lld"));
    if is_generic { &["-flavor", "gnu"] } else { &[] }
}

impl HostProgram {
    /// Asks a program what it is.
    pub fn identify(path: &Path) -> Result<Self> {
        let ask = |arguments: &[&str]| run(Command::new(path).args(arguments));
        let static_program = || Error::CannotLoadPlugins(path.to_owned());
        if is_zig(&path.file_name().unwrap_or_default().to_string_lossy()) {
            return Err(static_program());
        }
        let mut version = match ask(&[lld_flavor(path), &["--version"]].concat()) {
            // Zig has no `--version`, and a script can hide its name.
            Err(Error::Failed { output, .. }) if output.contains("Usage: zig ") => {
                return Err(static_program());
            }
            answer => answer?.stdout,
        };
        if version.starts_with("rustc ") {
            version = ask(&["-vV"])?.stdout;
        }
        let recognised = VERSION.captures(&version).and_then(|found| {
            let kind = match &found[1] {
                "clang version" => HostKind::Clang,
                "LLD" => HostKind::Lld,
                "LLVM version:" => HostKind::Rustc,
                _ => HostKind::Opt,
            };
            Some(Self { path: path.to_owned(), kind, llvm: found[2].parse().ok()? })
        });
        recognised.ok_or_else(|| Error::UnknownHost {
            path: path.to_owned(),
            found: version.lines().next().unwrap_or_default().to_owned(),
            remedy: &INSTALL_CLANG,
        })
    }

    /// `$CC` where that is a clang, and else a clang on PATH whose major is among `majors`: the
    /// default, or else the first.
    pub fn default_clang(majors: &[u32]) -> Result<Option<Self>> {
        let find = |name: &str| match which::which(name).ok().map(|path| Self::identify(&path)) {
            Some(Err(
                error @ (Error::NoTemporaryFolder(_)
                | Error::NoNumber { .. }
                | Error::CannotLoadPlugins(_)),
            )) => Err(error),
            found => Ok(found.and_then(Result::ok).filter(|host| host.kind == HostKind::Clang)),
        };
        // It may hold a launcher and flags as well.
        let words =
            std::env::var("CC").ok().and_then(|line| shlex::split(&line)).unwrap_or_default();
        if let Some(chosen) = Invocation::new(&words, Path::new("."))
            && let Some(host) = find(&chosen.program.to_string_lossy())?
        {
            return Ok(Some(host));
        }
        let (default, others): (Vec<u32>, _) = majors.iter().partition(|&&it| it == DEFAULT_LLVM);
        for major in [default, others].concat() {
            for name in [&format!("clang-{major}"), "clang"] {
                if let Some(host) = find(name)?.filter(|host| host.llvm == major) {
                    return Ok(Some(host));
                }
            }
        }
        Ok(None)
    }

    /// A tool of the same LLVM as this clang, such as `ld.lld`.
    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        let found = run(Command::new(&self.path).arg(format!("-print-prog-name={name}")))?.stdout;
        let found = PathBuf::from(found.trim_end());
        let is_beside_clang = found.is_absolute() && !found.starts_with("/usr/bin");
        let versioned = which::which(format!("{name}-{}", self.llvm)).ok();
        Ok(versioned.filter(|_| !is_beside_clang).unwrap_or(found))
    }
}

impl HostKind {
    /// The flag that makes this host load a plugin.
    pub fn load_flag(self, plugin: &Path) -> String {
        let flag = match self {
            Self::Clang => "-fpass-plugin",
            Self::Opt => "-load-pass-plugin",
            Self::Lld => "--load-pass-plugin",
            Self::Rustc => "-Zllvm-plugins",
        };
        format!("{flag}={}", plugin.display())
    }
}
