//! One compiler command, taken apart so that it can run again without writing where it did.

use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// C, C++ or Objective-C.
    Source,
    Ir,
    Assembly,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileStep {
    pub directory: PathBuf,
    pub compiler: PathBuf,
    /// Without the source, and without any flag that names or asks for an output.
    pub flags: Vec<String>,
    /// As it was typed, because `__FILE__` holds it.
    pub source: String,
    pub kind: SourceKind,
    pub output: Option<PathBuf>,
}

const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];
const OUTPUT_FLAGS_WITH_VALUE: [&str; 6] =
    ["-MF", "-MT", "-MQ", "-MJ", "-dependency-file", "--serialize-diagnostics"];
const OUTPUT_FLAGS: [&str; 7] = ["-c", "-S", "-MD", "-MMD", "-MP", "-emit-llvm", "--"];
const OUTPUT_PREFIXES: [&str; 6] =
    ["-MF", "-MJ", "-Wp,-M", "-save-temps", "-ftime-trace", "-foptimization-record-file="];

impl CompileStep {
    /// `None` unless the command compiles `file` to an object.
    pub fn parse(words: &[String], directory: &Path, file: &Path) -> Option<Self> {
        let is_launcher =
            |word: &&String| LAUNCHERS.iter().any(|name| Path::new(word).ends_with(name));
        let mut words = words.iter().skip_while(is_launcher);
        let compiler = Path::new(words.next()?);
        let (mut flags, mut source, mut output) = (Vec::new(), None, None);
        let identity =
            |path: &Path| directory.join(path).canonicalize().unwrap_or(directory.join(path));
        while let Some(word) = words.next() {
            if word == "-o" {
                output = words.next().map(|path| directory.join(path));
            } else if let Some(path) =
                word.strip_prefix("-o").filter(|path| !path.starts_with("bjc"))
            {
                output = Some(directory.join(path));
            } else if word == "-mllvm" || word == "-Xclang" {
                flags.extend([word].into_iter().chain(words.next()).cloned());
            } else if OUTPUT_FLAGS_WITH_VALUE.contains(&word.as_str()) {
                words.next();
            } else if !word.starts_with('-') && identity(word.as_ref()) == identity(file) {
                source = Some(word.clone());
            } else if !OUTPUT_FLAGS.contains(&word.as_str())
                && !OUTPUT_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            {
                flags.push(word.clone());
            }
        }
        let is_on_path = compiler.components().count() == 1;
        let compiler = if is_on_path { compiler.to_owned() } else { directory.join(compiler) };
        let kind = kind_of(file, &flags)?;
        Some(Self {
            directory: directory.to_owned(),
            compiler,
            flags,
            source: source?,
            kind,
            output,
        })
    }

    /// The compiler with the step's flags. The caller adds the input and the output.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler);
        command.current_dir(&self.directory).args(&self.flags);
        command.args(["-c", "-Qunused-arguments", "-fno-crash-diagnostics"]);
        command
    }
}

fn kind_of(file: &Path, flags: &[String]) -> Option<SourceKind> {
    let language = flags.windows(2).rfind(|pair| pair[0] == "-x").map(|pair| pair[1].as_str());
    match language.or(file.extension()?.to_str())? {
        "c" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "i" | "ii" | "m" | "mm"
        | "objective-c" | "objective-c++" => Some(SourceKind::Source),
        "ll" | "bc" | "ir" => Some(SourceKind::Ir),
        "s" | "S" | "asm" | "assembler" | "assembler-with-cpp" => Some(SourceKind::Assembly),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_writes_in_the_users_folders_survives() {
        let line =
            "ccache bin/clang -Oz -MD -MT a.o -MF a.d -Wp,-MD,b.d -mllvm -opt -o out/a.o -c a.c";
        let words = shlex::split(line).unwrap();
        let step =
            CompileStep::parse(&words, Path::new("/build"), Path::new("/build/a.c")).unwrap();
        assert_eq!(step.flags, ["-Oz", "-mllvm", "-opt"]);
        assert_eq!(step.compiler, Path::new("/build/bin/clang"));
        assert_eq!((step.source.as_str(), step.output), ("a.c", Some("/build/out/a.o".into())));
    }
}
