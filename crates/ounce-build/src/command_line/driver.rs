//! Sorts the words of a compiler driver's command line.

use std::path::Path;

/// Options whose value is the next word.
const WITH_VALUE: &str = "-A -B -D -F -I -L -T -U -Xassembler -Xclang -Xlinker -Xpreprocessor \
    -arch -cxx-isystem -e -idirafter -iframework -imacros -include -include-pch -iprefix -iquote \
    -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot \
    -l -mllvm -resource-dir -rpath -specs -stdlib++-isystem -target -u -z --config --param \
    --sysroot -Xanalyzer -Xcuda-fatbinary";
// A replay cannot write the user's files in any case. Without these it need not try, or run twice.
const OUTPUTS_WITH_VALUE: &str = "-MF -MT -MQ -MJ -dependency-file -dumpdir \
    -serialize-diagnostics --serialize-diagnostics -gen-cdb-fragment-path";
const OUTPUTS: [&str; 6] = ["-MD", "-MMD", "-MP", "-emit-llvm", "-fstack-usage", "--"];
const OUTPUT_PREFIXES: &str = "-MF -MJ -MT -Wp,-M -Wa,-a -save-temps --save-temps -save-stats \
    --save-stats -ftime-trace -foptimization-record-file= -fproc-stat-report -fthin-link-bitcode= \
    -fdiagnostics-color -fmodule-output -fmodules-cache-path=";
/// With one of these, the command makes no object or program, or only repeats a driver's work.
const QUERIES: &str = "-E -M -MM -fsyntax-only -### --version -cc1 --precompile --analyze";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// C, C++ or Objective-C.
    Source,
    Ir,
    Assembly,
    /// Anything that another compiler than the project's clang builds.
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverAction {
    /// With the extension of what it writes.
    Compile(&'static str),
    Link,
    Query,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DriverArgument<'a> {
    /// An option, with its value if that is a word of its own.
    Flag(&'a [String]),
    Source {
        name: &'a str,
        language: Option<&'a str>,
        kind: SourceKind,
    },
    /// An object, a library or a linker script.
    LinkerInput(&'a str),
}

/// It holds no word that names or asks for an output.
pub struct DriverLine<'a> {
    pub action: DriverAction,
    pub arguments: Vec<DriverArgument<'a>>,
    pub output: Option<&'a str>,
}

impl<'a> DriverLine<'a> {
    pub fn parse(mut words: &'a [String]) -> Self {
        let mut line = Self { action: DriverAction::Link, arguments: Vec::new(), output: None };
        let emits_ir = words.iter().any(|word| word == "-emit-llvm");
        let (mut language, mut is_query) = (None, false);
        while let [word, rest @ ..] = words {
            let (word, value) = (word.as_str(), rest.first().map(String::as_str));
            let has_value = ["-o", "--output", "-x"].contains(&word)
                || is_among(OUTPUTS_WITH_VALUE, word)
                || is_among(WITH_VALUE, word);
            let (taken, rest) = words.split_at(if has_value { words.len().min(2) } else { 1 });
            let joined =
                |option: &str| if word == option { value } else { word.strip_prefix(option) };
            let long = word.strip_prefix("--output=").or(value.filter(|_| word == "--output"));
            if let Some(path) = long.or(joined("-o").filter(|_| !word.starts_with("-obj"))) {
                line.output = Some(path);
            } else if let Some(name) = joined("-x") {
                language = Some(name).filter(|&name| name != "none");
                is_query |= name.ends_with("-header");
            } else if word == "-S" {
                line.action = DriverAction::Compile("s");
            } else if word == "-c" || word == "--compile" {
                if line.action == DriverAction::Link {
                    line.action = DriverAction::Compile("o");
                }
            } else if is_among(QUERIES, word) {
                is_query = true;
            } else if !word.starts_with('-') {
                line.arguments.push(match kind_of(word, language) {
                    Some(kind) => DriverArgument::Source { name: word, language, kind },
                    None => DriverArgument::LinkerInput(word),
                });
            } else if !is_output(word) {
                line.arguments.push(DriverArgument::Flag(taken));
            }
            words = rest;
        }
        line.action = match line.action {
            DriverAction::Compile("o") if emits_ir => DriverAction::Compile("bc"),
            DriverAction::Compile(_) if emits_ir => DriverAction::Compile("ll"),
            other => other,
        };
        if is_query {
            line.action = DriverAction::Query;
        }
        line
    }

    pub fn flags(&self) -> Vec<String> {
        let words = |argument: &DriverArgument<'_>| match *argument {
            DriverArgument::Flag(words) => words.to_vec(),
            // Where nothing is linked, it is the value of an option that is not listed above.
            DriverArgument::LinkerInput(word) if self.action != DriverAction::Link => {
                vec![word.to_owned()]
            }
            _ => Vec::new(),
        };
        self.arguments.iter().flat_map(words).collect()
    }
}

fn is_output(word: &str) -> bool {
    OUTPUTS.contains(&word)
        || is_among(OUTPUTS_WITH_VALUE, word)
        || OUTPUT_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
}

pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn kind_of(name: &str, language: Option<&str>) -> Option<SourceKind> {
    match language.or_else(|| Path::new(name).extension()?.to_str())? {
        "c" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "i" | "ii" | "m" | "mm"
        | "objective-c" | "objective-c++" | "c++-module" | "cppm" | "ccm" | "cxxm" | "pcm" => {
            Some(SourceKind::Source)
        }
        "ll" | "bc" | "ir" => Some(SourceKind::Ir),
        "s" | "S" | "asm" | "assembler" | "assembler-with-cpp" => Some(SourceKind::Assembly),
        _ => None,
    }
}
