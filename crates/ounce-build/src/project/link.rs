//! One link or archive, taken apart so that it can run again without writing where it did.

use std::path::{Path, PathBuf};

use super::compile::object_name;
use super::driver::{Action, Argument, DriverLine};
use super::invocation::{Invocation, Tool, resolved};
use super::own_flags;

/// Linker options that name a file or folder to write, as the next word or after `=`.
const OUTPUTS_WITH_VALUE: [&str; 11] = [
    "o",
    "output",
    "Map",
    "dependency-file",
    "out-implib",
    "reproduce",
    "why-extract",
    "print-archive-stats",
    "print-symbol-order",
    "thinlto-cache-dir",
    "lto-obj-path",
];
const OUTPUT_PREFIXES: [&str; 7] = [
    "save-temps",
    "time-trace",
    "print-gc-sections",
    "plugin-opt=cache-dir",
    "plugin-opt=obj-path",
    "plugin-opt=save-temps",
    "plugin-opt=dwo_dir",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// Whether the driver hands it on unread, as it does after `-Wl,`.
    pub is_for_linker: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recipe {
    /// The step's inputs are the members, in order.
    Archive { is_thin: bool },
    /// No word names an output, strips symbols or loads the plugin.
    Link { words: Vec<Word>, has_driver: bool },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkStep {
    pub tool: Tool,
    pub recipe: Recipe,
    /// Every file that the command line may name, directly or through `-l`.
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    pub is_on_demand: bool,
    /// What reports call it. `None` for a step that only serves another.
    pub name: Option<String>,
}

impl LinkStep {
    /// `None` unless the driver links.
    pub fn of_driver(invocation: &Invocation) -> Option<Self> {
        let line = DriverLine::parse(&invocation.arguments);
        if line.action != Action::Link {
            return None;
        }
        let mut words = Vec::new();
        let word = |text: &str, is_for_linker| Word { text: text.to_owned(), is_for_linker };
        for (position, argument) in line.arguments.iter().enumerate() {
            match *argument {
                Argument::Flag([carrier, flag]) if carrier == "-Xlinker" => {
                    words.push(word(flag, true))
                }
                Argument::Flag([list]) if list.starts_with("-Wl,") => {
                    words.extend(list.split(',').skip(1).map(|flag| word(flag, true)));
                }
                Argument::Flag(flags) => words.extend(flags.iter().map(|flag| word(flag, false))),
                Argument::LinkerInput(name) => words.push(word(name, false)),
                Argument::Source { name, .. } => {
                    words.push(word(&object_name(&line, position, name), false));
                }
            }
        }
        Some(Self::link(invocation, words, line.output, true))
    }

    pub fn of_linker(invocation: &Invocation) -> Self {
        let arguments = &invocation.arguments;
        let output = arguments.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| &*pair[1]);
        let words = arguments.iter().map(|text| Word { text: text.clone(), is_for_linker: true });
        Self::link(invocation, words.collect(), output, false)
    }

    /// `None` unless the command adds members to an archive.
    pub fn of_archiver(invocation: &Invocation) -> Option<Self> {
        let mut words = invocation.arguments.iter().filter(|word| !word.starts_with("--"));
        let mut operation = words.next()?.clone();
        let mut names = Vec::new();
        for word in words {
            if word.starts_with('-') { operation += word } else { names.push(word) }
        }
        let (archive, members) = names.split_first().filter(|_| operation.contains(['q', 'r']))?;
        let tool = invocation.tool();
        let is_thin = operation.contains('T') || invocation.arguments.contains(&"--thin".into());
        Some(Self {
            inputs: members.iter().map(|name| resolved(&tool.directory.join(name))).collect(),
            output: resolved(&tool.directory.join(archive)),
            recipe: Recipe::Archive { is_thin },
            is_on_demand: invocation.is_on_demand,
            name: None,
            tool,
        })
    }

    fn link(from: &Invocation, words: Vec<Word>, output: Option<&str>, has_driver: bool) -> Self {
        let (tool, words) = (from.tool(), replayable(words));
        Self {
            inputs: inputs(&words, &tool.directory),
            output: resolved(&tool.directory.join(output.unwrap_or("a.out"))),
            recipe: Recipe::Link { words, has_driver },
            is_on_demand: from.is_on_demand,
            name: None,
            tool,
        }
    }

    /// Whether it makes a program or a shared library, and not an input for another link.
    pub fn makes_binary(&self) -> bool {
        let is_partial = |word: &Word| ["-r", "--relocatable"].contains(&word.text.as_str());
        matches!(&self.recipe, Recipe::Link { words, .. } if !words.iter().any(is_partial))
    }
}

fn replayable(words: Vec<Word>) -> Vec<Word> {
    let mut kept = Vec::new();
    for run in words.chunk_by(|left, right| left.is_for_linker == right.is_for_linker) {
        let is_for_linker = run[0].is_for_linker;
        let mut texts: Vec<_> = run.iter().map(|word| word.text.clone()).collect();
        own_flags::remove(&mut texts);
        kept.extend(texts.into_iter().map(|text| Word { text, is_for_linker }));
    }
    let (mut words, mut kept) = (kept.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let option =
            if word.text.starts_with('-') { word.text.trim_start_matches('-') } else { "" };
        let (name, has_value) =
            option.split_once('=').map_or((option, false), |(name, _)| (name, true));
        if ["s", "strip-all"].contains(&option) {
            // Symbols are not loaded, so keeping them changes no size.
            kept.push(Word { text: "--strip-debug".into(), is_for_linker: true });
        } else if !word.is_for_linker {
            kept.push(word);
        } else if OUTPUTS_WITH_VALUE.contains(&name) {
            if !has_value {
                words.next();
            }
        } else if !OUTPUT_PREFIXES.iter().any(|prefix| option.starts_with(prefix)) {
            kept.push(word);
        }
    }
    kept
}

fn inputs(words: &[Word], directory: &Path) -> Vec<PathBuf> {
    let values_of = |option: &'static str| {
        words.iter().enumerate().filter_map(move |(index, word)| {
            match word.text.strip_prefix(option)? {
                "" => Some(words.get(index + 1)?.text.as_str()),
                joined => Some(joined),
            }
        })
    };
    let bare = words.iter().filter(|word| !word.text.starts_with('-'));
    let mut paths: Vec<PathBuf> = bare.map(|word| word.text.as_str().into()).collect();
    for library in values_of("-l") {
        let names = match library.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None => vec![format!("lib{library}.so"), format!("lib{library}.a")],
        };
        for folder in values_of("-L") {
            paths.extend(names.iter().map(|name| Path::new(folder).join(name)));
        }
    }
    paths.iter().map(|path| resolved(&directory.join(path))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invocation(line: &str) -> Invocation {
        Invocation::of_shell_line(line, Path::new("/build")).unwrap().remove(0)
    }

    #[test]
    fn a_link_loses_its_outputs_and_finds_its_libraries() {
        let line = "clang a.o -s -Wl,-Map,app.map,--gc-sections -Xlinker --dependency-file=l.d \
            -Wl,--load-pass-plugin=/p/libounce-llvm22.so -Llib -lhal -o out/app";
        let step = LinkStep::of_driver(&invocation(line)).unwrap();
        let Recipe::Link { words, .. } = &step.recipe else { panic!("a driver makes no archive") };
        let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        assert_eq!(texts, ["a.o", "--strip-debug", "--gc-sections", "-Llib", "-lhal"]);
        assert!(step.inputs.contains(&"/build/lib/libhal.a".into()));
        assert_eq!(step.output, Path::new("/build/out/app"));
    }

    #[test]
    fn only_adding_members_makes_an_archive() {
        let step = LinkStep::of_archiver(&invocation("ar -c -rT libx.a a.o")).unwrap();
        assert_eq!(step.recipe, Recipe::Archive { is_thin: true });
        assert_eq!(step.inputs, [Path::new("/build/a.o")]);
        assert_eq!(LinkStep::of_archiver(&invocation("ar t libx.a")), None);
    }
}
