//! One link or archive, taken apart so that it can run again without writing where it did.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::compile::object_name;
use super::driver::{DriverAction, DriverArgument, DriverLine, is_among};
use super::invocation::{Invocation, Tool, values_of};
use super::own_flags;
use crate::files::{resolved, script_text};

/// Linker options that name a file or folder to write, as the next word or after `=`.
const OUTPUTS_WITH_VALUE: &str = "o output Map dependency-file out-implib reproduce why-extract \
    print-archive-stats print-symbol-order thinlto-cache-dir lto-obj-path opt-remarks-filename";
const OUTPUT_PREFIXES: &str = "save-temps time-trace print-gc-sections plugin-opt=cache-dir \
    plugin-opt=obj-path plugin-opt=save-temps plugin-opt=dwo_dir";

/// A file or a library in a linker script, as in `INPUT`, `GROUP`, `STARTUP` and `INCLUDE`.
static SCRIPT_INPUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""([^"\n]+)"|([^\s(),;:*"]+\.(?:o|obj|a|so|ld|lds|x)\b|\B-l[^\s(),]+)"#)
        .expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    /// Whether the driver hands it on unread, as it does after `-Wl,`.
    pub is_for_linker: bool,
}

impl AsRef<str> for Word {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recipe {
    /// The step's inputs are the members, in order. The modifiers are those that shape the result.
    Archive { modifiers: String },
    /// No word names an output, strips symbols or loads the plugin.
    Link { words: Vec<Word>, has_driver: bool },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkStep {
    pub tool: Tool,
    pub recipe: Recipe,
    /// Every file that the command line may name, directly, through `-l` or in a script.
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    pub is_on_demand: bool,
    /// What reports call it. `None` for a step that only serves another.
    pub name: Option<String>,
    /// The flags with which the user's build loads the plugin here.
    pub own_flags: Vec<String>,
}

impl LinkStep {
    /// `None` unless the driver links.
    pub fn of_driver(invocation: &Invocation) -> Option<Self> {
        let line = DriverLine::parse(&invocation.arguments);
        if line.action != DriverAction::Link {
            return None;
        }
        let mut words = Vec::new();
        let word = |text: &str, is_for_linker| Word { text: text.to_owned(), is_for_linker };
        for (position, argument) in line.arguments.iter().enumerate() {
            match *argument {
                DriverArgument::Flag([option, flag]) if option == "-Xlinker" => {
                    words.push(word(flag, true))
                }
                DriverArgument::Flag([list]) if list.starts_with("-Wl,") => {
                    words.extend(list.split(',').skip(1).map(|flag| word(flag, true)));
                }
                DriverArgument::Flag(flags) => {
                    words.extend(flags.iter().map(|flag| word(flag, false)))
                }
                DriverArgument::LinkerInput(name) => words.push(word(name, false)),
                DriverArgument::Source { name, .. } => {
                    words.push(word(&object_name(&line, position, name), false));
                }
            }
        }
        Some(Self::link(invocation, words, line.output, true))
    }

    pub fn of_linker(invocation: &Invocation) -> Self {
        let words = invocation.arguments.iter();
        let words = words.map(|text| Word { text: text.clone(), is_for_linker: true });
        Self::link(invocation, words.collect(), None, false)
    }

    /// `None` unless the command adds members to an archive.
    pub fn of_archiver(invocation: &Invocation) -> Option<Self> {
        let mut is_value = false;
        let mut words = invocation.arguments.iter().filter(|word| {
            let has_value = is_among("--format --plugin --target --rsp-quoting", word);
            !std::mem::replace(&mut is_value, has_value) && !word.starts_with("--")
        });
        let mut operation = words.next()?.clone();
        let mut names = Vec::new();
        for word in words {
            if word.starts_with('-') { operation += word } else { names.push(word) }
        }
        let (archive, members) = names.split_first().filter(|_| operation.contains(['q', 'r']))?;
        let tool = invocation.tool();
        operation.extend(invocation.arguments.contains(&"--thin".into()).then_some('T'));
        Some(Self {
            inputs: members.iter().map(|name| resolved(&tool.directory.join(name))).collect(),
            output: resolved(&tool.directory.join(archive)),
            recipe: Recipe::Archive { modifiers: operation.matches(['T', 'L']).collect() },
            own_flags: Vec::new(),
            is_on_demand: invocation.is_on_demand,
            name: None,
            tool,
        })
    }

    fn link(from: &Invocation, words: Vec<Word>, output: Option<&str>, has_driver: bool) -> Self {
        let for_linker: Vec<_> = words.iter().filter(|word| word.is_for_linker).collect();
        let named =
            for_linker.windows(2).rfind(|pair| pair[0].text == "-o").map(|pair| &*pair[1].text);
        let output = named.or(values_of(&for_linker, "--output").last()).or(output);
        let tool = from.tool();
        let output = resolved(&tool.directory.join(output.unwrap_or("a.out")));
        let (words, own_flags) = replayable(words);
        Self {
            inputs: inputs(&words, &tool),
            output,
            own_flags,
            recipe: Recipe::Link { words, has_driver },
            is_on_demand: from.is_on_demand,
            name: None,
            tool,
        }
    }

    /// What follows its program. An archiver has nothing there that matters.
    pub fn words(&self) -> &[Word] {
        match &self.recipe {
            Recipe::Link { words, .. } => words,
            Recipe::Archive { .. } => &[],
        }
    }

    /// The text of each input that may be a linker script.
    pub fn scripts(&self) -> impl Iterator<Item = String> {
        self.inputs.iter().filter_map(|it| script_text(self.tool.saved.get(it).unwrap_or(it)))
    }

    /// Whether it makes a program or a shared library, and not an input for another link.
    pub fn makes_binary(&self) -> bool {
        let is_partial = |word: &Word| ["-r", "--relocatable"].contains(&word.text.as_str());
        matches!(&self.recipe, Recipe::Link { words, .. } if !words.iter().any(is_partial))
    }
}

/// With ounce's own flags for the linker, which are left out.
fn replayable(words: Vec<Word>) -> (Vec<Word>, Vec<String>) {
    let (mut kept, mut ours) = (Vec::new(), Vec::new());
    for run in words.chunk_by(|left, right| left.is_for_linker == right.is_for_linker) {
        let is_for_linker = run[0].is_for_linker;
        let mut texts: Vec<_> = run.iter().map(|word| word.text.clone()).collect();
        ours.extend(own_flags::remove(&mut texts).into_iter().filter(|_| is_for_linker));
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
        } else if is_among(OUTPUTS_WITH_VALUE, name) {
            if !has_value {
                words.next();
            }
        } else if !OUTPUT_PREFIXES.split(' ').any(|prefix| option.starts_with(prefix)) {
            kept.push(word);
        }
    }
    (kept, ours)
}

fn inputs(words: &[Word], tool: &Tool) -> Vec<PathBuf> {
    let values = |options: [&'static str; 2]| {
        options.into_iter().flat_map(|option| values_of(words, option))
    };
    let folders: Vec<_> =
        values(["-L", "--library-path"]).map(|one| tool.directory.join(one)).collect();
    let searched = |name: String| folders.iter().map(move |folder| resolved(&folder.join(&name)));
    let library = |name: &str| {
        let names = match name.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        names.into_iter().flat_map(searched).collect::<Vec<_>>()
    };
    let bare = words.iter().map(AsRef::as_ref).filter(|text| !text.starts_with('-'));
    let mut paths: Vec<_> = bare.map(|name| resolved(&tool.directory.join(name))).collect();
    paths.extend(values(["-l", "--library"]).flat_map(library));
    for name in values(["-T", "--script"]) {
        paths.extend(
            [resolved(&tool.directory.join(name))].into_iter().chain(searched(name.into())),
        );
    }
    let (mut next, mut seen) = (0, FxHashSet::from_iter(paths.clone()));
    while let Some(path) = paths.get(next).cloned() {
        next += 1;
        let Some(script) = script_text(tool.saved.get(&path).unwrap_or(&path)) else { continue };
        for (_, [name]) in SCRIPT_INPUT.captures_iter(&script).map(|found| found.extract()) {
            let near = [tool.directory.join(name), path.with_file_name("").join(name)];
            let near = near.iter().map(|path| resolved(path)).chain(searched(name.into()));
            let found = name.strip_prefix("-l").map_or_else(|| near.collect(), library);
            paths.extend(found.into_iter().filter(|one| seen.insert(one.clone())));
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use std::path::Path;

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
        let step = LinkStep::of_archiver(&invocation("ar --format gnu -c -rT libx.a a.o")).unwrap();
        assert_eq!(step.recipe, Recipe::Archive { modifiers: "T".into() });
        assert_eq!(step.inputs, [Path::new("/build/a.o")]);
        assert_eq!(LinkStep::of_archiver(&invocation("ar t libx.a")), None);
    }
}
