//! One program that a build runs, whichever file or trace it was read from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::files::{Contents, resolved};

const LAUNCHERS: [&str; 6] = ["ccache", "sccache", "distcc", "icecc", "buildcache", "env"];
const SHELL_OPERATORS: [&str; 4] = ["&&", "||", ";", "|"];

static TOOL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(clang|clang\+\+|cc|c\+\+|gcc|g\+\+)|(ld|ld\.\w+)|(ar)|(as)";
    Regex::new(&format!(r"^(?:.*-)?(?:{names})(?:-[\d.]+)?$")).expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A compiler's driver, which also links.
    Driver,
    Linker,
    Archiver,
    Assembler,
}

impl Role {
    /// What a program's name says that it is.
    pub fn of(program: &Path) -> Option<Self> {
        let name = program.file_name()?.to_str()?;
        // Otherwise it would pass for a launcher of the system's `cc`.
        if is_zig(name) {
            return Some(Self::Driver);
        }
        let found = TOOL_NAME.captures(name)?;
        let roles = [Self::Driver, Self::Linker, Self::Archiver, Self::Assembler];
        roles.into_iter().zip(1..).find_map(|(role, group)| found.get(group).map(|_| role))
    }
}

/// The name may be a whole `$CC`, and PyPI's is `python-zig`.
pub(crate) fn is_zig(name: &str) -> bool {
    name.split(' ').next().is_some_and(|word| word == "zig" || word.ends_with("-zig"))
}

/// A program, with where and how it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tool {
    pub program: PathBuf,
    pub directory: PathBuf,
    pub environment: BTreeMap<String, String>,
    /// Each file that it read and that is gone, with the path of a copy.
    pub saved: BTreeMap<PathBuf, PathBuf>,
}

impl Tool {
    pub fn command_in(&self, directory: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(directory).envs(&self.environment);
        command
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub directory: PathBuf,
    /// Without launchers such as ccache.
    pub program: PathBuf,
    pub arguments: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// What a compile wrote, and what a link or an archiver was given under another name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub contents: BTreeMap<PathBuf, Contents>,
    /// Each file that it read and the build then deleted or overwrote, with the name of its copy.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub saved: BTreeMap<PathBuf, String>,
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
            ..Self::default()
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
                words => all.extend(Self::new(words, &directory).and_then(Self::launched)),
            }
        }
        Some(all)
    }

    pub fn role(&self) -> Option<Role> {
        Role::of(&self.program)
    }

    pub fn tool(&self) -> Tool {
        Tool {
            program: self.program.clone(),
            directory: resolved(&self.directory),
            environment: self.environment.clone(),
            saved: self.saved.iter().map(|(path, copy)| (path.clone(), copy.into())).collect(),
        }
    }

    pub fn values_of(&self, option: &str) -> impl Iterator<Item = &str> {
        values_of(&self.arguments, option)
    }
}

/// The values of an option, each joined to it or in the next word.
pub fn values_of<'a>(words: &'a [impl AsRef<str>], option: &str) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(move |(index, word)| {
        match word.as_ref().strip_prefix(option)? {
            "" => Some(words.get(index + 1)?.as_ref()),
            joined if option.starts_with("--") => joined.strip_prefix('='),
            joined => Some(joined),
        }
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
