//! One compile, taken apart so that it can run again without writing where it did.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::driver::{DriverAction, DriverArgument, DriverLine, SourceKind, kind_of};
use super::invocation::{Invocation, Tool};
use super::own_flags;
use crate::files::resolved;

/// For files that come without flags.
pub const DEFAULT_FLAGS: [&str; 3] = ["-Oz", "-ffunction-sections", "-fdata-sections"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileStep {
    pub compiler: Tool,
    /// Without the source, ounce's own flags, and any flag that names or asks for an output.
    pub flags: Vec<String>,
    /// As it was typed, because `__FILE__` holds it.
    pub source: String,
    /// The value of `-x`.
    pub language: Option<String>,
    pub kind: SourceKind,
    pub output: PathBuf,
    /// The flags with which the user's build loads the plugin here.
    pub own_flags: Vec<String>,
}

impl CompileStep {
    /// A step for each source of a command, whether or not it goes on to link them.
    pub fn all_of(invocation: &Invocation) -> Vec<Self> {
        let line = DriverLine::parse(&invocation.arguments);
        if line.action == DriverAction::Query {
            return Vec::new();
        }
        let (compiler, mut flags) = (invocation.tool(), line.flags());
        let own_flags = own_flags::remove(&mut flags);
        let step = |(position, argument): (usize, &DriverArgument<'_>)| {
            let &DriverArgument::Source { name, language, kind } = argument else { return None };
            Some(Self {
                output: resolved(&compiler.directory.join(object_name(&line, position, name))),
                compiler: compiler.clone(),
                flags: flags.clone(),
                source: name.to_owned(),
                language: language.map(str::to_owned),
                kind,
                own_flags: own_flags.clone(),
            })
        };
        line.arguments.iter().enumerate().filter_map(step).collect()
    }

    pub fn source_path(&self) -> PathBuf {
        resolved(&self.compiler.directory.join(&self.source))
    }

    pub fn takes_plugin(&self) -> bool {
        matches!(self.kind, SourceKind::Source | SourceKind::Ir)
    }

    /// Whichever compiler takes it.
    pub fn is_assembly(&self) -> bool {
        kind_of(&self.source, self.language.as_deref()) == Some(SourceKind::Assembly)
    }

    pub fn is_at_oz(&self) -> bool {
        self.flags.iter().rfind(|flag| flag.starts_with("-O")).is_some_and(|level| level == "-Oz")
    }

    pub fn uses_lto(&self) -> bool {
        self.lto_flag().is_some_and(|flag| flag != "-fno-lto")
    }

    /// The last one, which counts.
    pub fn lto_flag(&self) -> Option<&str> {
        let mut flags = self.flags.iter().map(String::as_str);
        flags.rfind(|flag| ["-flto", "-fno-lto"].contains(flag) || flag.starts_with("-flto="))
    }

    /// Whether the flags are for clang's front end, as a corpus has them, and not for its driver.
    pub fn is_cc1(&self) -> bool {
        self.flags.first().is_some_and(|flag| flag == "-cc1")
    }

    /// The compiler with the step's flags. The caller adds the input and the output.
    pub fn command(&self) -> Command {
        let mut command = self.compiler.command_in(&self.compiler.directory);
        command.args(&self.flags);
        if self.kind == SourceKind::Foreign {
            command.arg("-c");
        } else if !self.is_cc1() {
            command.args([
                "-c",
                "-Qunused-arguments",
                "-fno-crash-diagnostics",
                "-fno-color-diagnostics",
            ]);
        }
        command
    }

    pub fn input(&self) -> Vec<&str> {
        let language = self.language.iter().flat_map(|language| ["-x", language]);
        language.chain([self.source.as_str()]).collect()
    }

    /// Includes the header itself where its compiled form is missing or was made at another
    /// optimisation level. `headers` has the header behind each compiled one that the build makes.
    pub fn drop_precompiled_header(
        &mut self,
        headers: &BTreeMap<PathBuf, PathBuf>,
        is_unusable: impl Fn(&Path) -> bool,
    ) {
        let unusable = |name: &str| {
            Some(resolved(&self.compiler.directory.join(name))).filter(|path| is_unusable(path))
        };
        // The driver would look for a compiled form beside the header, and the front end does not.
        let include =
            |header: &str| ["-Xclang", "-include", "-Xclang", header].map(String::from).to_vec();
        let header_of = |name: &str| Some(include(headers.get(&unusable(name)?)?.to_str()?));
        let words: Vec<_> = self.flags.iter().map(String::as_str).collect();
        let found = (0..words.len()).find_map(|at| match words[at..] {
            // CMake also passes the header.
            ["-Xclang", "-include-pch", "-Xclang", name, ..] => {
                Some((at..at + 4, unusable(name).and(Some(Vec::new()))?))
            }
            ["-include-pch", name, ..] => Some((at..at + 2, header_of(name)?)),
            ["-include", name, ..] => {
                let mut compiled = ["pch", "gch"].iter().map(|end| format!("{name}.{end}"));
                Some((at..at + 2, compiled.find_map(|name| header_of(&name))?))
            }
            _ => None,
        });
        if let Some((range, replacement)) = found {
            self.flags.splice(range, replacement);
        }
    }
}

/// What a command writes and the header that it compiles, if it does that.
pub fn precompiled_header(invocation: &Invocation) -> Option<(PathBuf, PathBuf)> {
    let line = DriverLine::parse(&invocation.arguments);
    let output = line.output.filter(|name| name.ends_with(".pch") || name.ends_with(".gch"))?;
    let header = line.arguments.iter().rev().find_map(|argument| match *argument {
        DriverArgument::LinkerInput(name) => Some(name),
        _ => None,
    });
    Some([output, header?].map(|name| resolved(&invocation.directory.join(name))).into())
}

/// The object of the source at `position`. A command that also links gets a name made up for it.
pub(super) fn object_name(line: &DriverLine<'_>, position: usize, source: &str) -> String {
    let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
    match line.action {
        DriverAction::Compile(end) => {
            line.output.map_or_else(|| format!("{stem}.{end}"), str::to_owned)
        }
        _ => format!("{}-{position}-{stem}.o", line.output.unwrap_or("a.out")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(line: &str) -> Vec<CompileStep> {
        CompileStep::all_of(&Invocation::of_shell_line(line, Path::new("/build")).unwrap()[0])
    }

    #[test]
    fn nothing_that_writes_in_the_users_folders_survives() {
        let line =
            "ccache bin/clang -Oz -MD -MT a.o -MF a.d -Wp,-MD,b.d -mllvm -opt -o out/a.o -c a.c";
        let [step] = &steps(line)[..] else { panic!("one source makes one step") };
        assert_eq!(step.flags, ["-Oz", "-mllvm", "-opt"]);
        assert_eq!(step.compiler.program, Path::new("/build/bin/clang"));
        assert_eq!((step.source.as_str(), &*step.output), ("a.c", Path::new("/build/out/a.o")));
    }

    #[test]
    fn only_sources_become_steps() {
        let found = steps("clang -include config.c -c src/a.c -x c++ b.txt");
        let inputs: Vec<_> = found.iter().map(CompileStep::input).collect();
        assert_eq!(inputs, [vec!["src/a.c"], vec!["-x", "c++", "b.txt"]]);
        assert_eq!(found[0].output, Path::new("/build/a.o"));
        assert_eq!(steps("clang -MM a.c"), []);
        assert_eq!(steps("clang -meabi gnu -c a.c")[0].flags, ["-meabi", "gnu"]);
        assert_eq!(
            steps("cmake -E __run_co_compile --source=a.c -- clang -Oz -c a.c")[0].flags,
            ["-Oz"]
        );
    }
}
