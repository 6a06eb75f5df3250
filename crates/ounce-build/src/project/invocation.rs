//! One program that a build runs, whichever file or trace it was read from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use ounce_formats::file::Format;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::Result;

const LAUNCHERS: [&str; 6] = ["ccache", "sccache", "distcc", "icecc", "buildcache", "env"];
const SHELL_OPERATORS: [&str; 4] = ["&&", "||", ";", "|"];
/// Only response files that name themselves, or each other over and over, come near this.
const MAX_RESPONSE_FILES: usize = 256;

static RESPONSE_FILE: Format = Format {
    name: "response file",
    max_bytes: 256 << 20,
    remedy: "If the build generates it, run the build once first.",
};

static TOOL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(clang|clang\+\+|cc|c\+\+|gcc|g\+\+)|(ld|ld\.\w+)|(ar)";
    Regex::new(&format!(r"^(?:.*-)?(?:{names})(?:-[\d.]+)?$")).expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A compiler's driver, which also links.
    Driver,
    Linker,
    Archiver,
}

/// A program, with where and how it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tool {
    pub program: PathBuf,
    pub directory: PathBuf,
    pub environment: BTreeMap<String, String>,
}

impl Tool {
    pub fn command_in(&self, directory: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(directory).envs(&self.environment);
        command
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub directory: PathBuf,
    /// Without launchers such as ccache.
    pub program: PathBuf,
    pub arguments: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// Whether the build runs it only for a target that is asked for by name.
    #[serde(skip)]
    pub is_on_demand: bool,
}

impl Invocation {
    /// `None` if the words name no program.
    pub fn new(words: &[String], directory: &Path) -> Option<Self> {
        let mut environment = BTreeMap::new();
        // CMake runs linters through a launcher of its own.
        let is_linted = words.get(2).is_some_and(|word| word == "__run_co_compile");
        let start = words.iter().position(|word| is_linted && word == "--").map_or(0, |at| at + 1);
        let mut words = words[start..].iter();
        let program = loop {
            let word = words.next()?;
            if let Some((name, value)) = word.split_once('=').filter(|_| !word.starts_with('/')) {
                environment.insert(name.to_owned(), value.to_owned());
            } else if !LAUNCHERS.iter().any(|name| Path::new(word).ends_with(name)) {
                break word;
            }
        };
        Some(Self {
            program: if program.contains('/') { directory.join(program) } else { program.into() },
            directory: directory.to_owned(),
            arguments: words.cloned().collect(),
            environment,
            is_on_demand: false,
        })
    }

    /// The programs of a shell line such as `cd sub && cc -c a.c`. `None` if a quote is open.
    pub fn of_shell_line(line: &str, directory: &Path) -> Option<Vec<Self>> {
        let (mut directory, mut all) = (directory.to_owned(), Vec::new());
        let words = shlex::split(line.trim())?;
        for words in words.split(|word| SHELL_OPERATORS.contains(&word.as_str())) {
            let redirection =
                words.iter().position(|word| word.starts_with('>') || word.starts_with("2>"));
            match &words[..redirection.unwrap_or(words.len())] {
                [cd, folder] if cd == "cd" => directory.push(folder),
                words => all.extend(Self::new(words, &directory)),
            }
        }
        Some(all)
    }

    /// What the program's name says that it is.
    pub fn role(&self) -> Option<Role> {
        let found = TOOL_NAME.captures(self.program.file_name()?.to_str()?)?;
        let roles = [Role::Driver, Role::Linker, Role::Archiver];
        roles.into_iter().zip(1..).find_map(|(role, group)| found.get(group).map(|_| role))
    }

    pub fn tool(&self) -> Tool {
        let Self { program, directory, environment, .. } = self.clone();
        Tool { program, directory: resolved(&directory), environment }
    }

    pub fn expand_response_files(&mut self) -> Result<()> {
        let mut pending: Vec<_> = self.arguments.drain(..).rev().collect();
        let (mut files, mut bytes) = (0, 0);
        while let Some(word) = pending.pop() {
            let Some(name) = word.strip_prefix('@') else {
                self.arguments.push(word);
                continue;
            };
            let path = self.directory.join(name);
            let text = RESPONSE_FILE.read_text(&path)?.replace("\r\n", "\n");
            (files, bytes) = (files + 1, bytes + text.len() as u64);
            if files > MAX_RESPONSE_FILES || bytes > RESPONSE_FILE.max_bytes {
                let cause = format!(
                    "it includes itself, or one command passes the limit of {MAX_RESPONSE_FILES} \
                     response files or {} MiB",
                    RESPONSE_FILE.max_bytes >> 20
                );
                return Err(RESPONSE_FILE.error(&path, cause).into());
            }
            let words = shlex::split(&text)
                .ok_or_else(|| RESPONSE_FILE.error(&path, "a quote is not closed"))?;
            pending.extend(words.into_iter().rev());
        }
        Ok(())
    }
}

/// The one name of a file that need not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    // No file has a longer path, and the steps below would take quadratic time on one.
    if path.as_os_str().len() > nix::libc::PATH_MAX as usize {
        return path.to_owned();
    }
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        (Some(parent), None) => resolved(parent).parent().unwrap_or(parent).to_owned(),
        (None, _) => path.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_line_splits_into_programs_and_follows_cd() {
        let line = ": && cd 'my dir' && CPATH=inc ccache bin/clang -c a.c > log && sign app";
        let all = Invocation::of_shell_line(line, Path::new("/build")).unwrap();
        let roles: Vec<_> = all.iter().map(Invocation::role).collect();
        assert_eq!(roles, [None, Some(Role::Driver), None]);
        assert_eq!(all[1].program, Path::new("/build/my dir/bin/clang"));
        assert_eq!(all[1].arguments, ["-c", "a.c"]);
        assert_eq!(all[1].environment["CPATH"], "inc");
    }

    #[test]
    fn names_with_a_target_or_a_version_are_recognised() {
        let role = |name: &str| Invocation::new(&[name.into()], Path::new("/")).unwrap().role();
        assert_eq!(role("arm-none-eabi-gcc-ar"), Some(Role::Archiver));
        assert_eq!(role("/usr/bin/clang++-22"), Some(Role::Driver));
        assert_eq!([role("ld.lld-22"), role("wasm-ld")], [Some(Role::Linker); 2]);
        assert_eq!([role("clang-tidy"), role("tar"), role("llvm-objcopy")], [None; 3]);
    }
}
