//! Reads the corpus folder of LLVM's own training tools: bitcode, and a command for each module.

use std::path::Path;
use std::sync::LazyLock;

use ounce_formats::file::Format;
use regex::bytes::RegexSet;
use serde::Deserialize;

use crate::Result;
use crate::command_line::{CompileStep, DEFAULT_FLAGS, SourceKind, Tool, own_flags};
use crate::error::unusable;

pub const FILE_NAME: &str = "corpus_description.json";

static FORMAT: Format = Format {
    name: "corpus file",
    max_bytes: 256 << 20,
    remedy: "Extract the corpus again, such as with LLVM's extract_ir.",
};

/// Options of the original compile that name a file, which is the next word.
const FILE_OPTIONS: [&str; 7] = [
    "-o",
    "-x",
    "-MT",
    "-dependency-file",
    "-split-dwarf-file",
    "-split-dwarf-output",
    "-stack-usage-file",
];
const FILE_PREFIXES: [&str; 4] =
    ["-fembed-bitcode", "-fthinlto-index=", "-fprofile-sample-use=", "-fprofile-remapping-file="];

/// What `extract_ir` writes where lld ran ThinLTO, and there was no command to record.
const UNSPECIFIED: &str = "<UNSPECIFIED>";

#[derive(Deserialize)]
struct CorpusDescription {
    modules: Vec<String>,
    #[serde(default)]
    has_thinlto: bool,
    global_command_override: Option<Vec<String>>,
}

/// A ThinLTO module already holds its imports, and is compiled without its index: with one, clang
/// would ignore the plugin.
pub fn read(folder: &Path, clang: &Path) -> Result<Vec<CompileStep>> {
    let CorpusDescription { modules, has_thinlto, global_command_override: common } =
        FORMAT.read_json(&folder.join(FILE_NAME))?;
    if common.iter().flatten().any(|word| word == UNSPECIFIED) {
        let cause = format!(
            "its global_command_override is still {UNSPECIFIED}. Put clang's flags in its \
                 place, such as [\"-Oz\", \"--target=TRIPLE\"], or [] for this machine."
        );
        return Err(unusable(&folder.join(FILE_NAME), &cause));
    }
    let step = |module: &String| {
        let [source, command] = ["bc", "cmd"].map(|end| format!("{module}.{end}"));
        let words = match (&common, folder.join(command)) {
            (Some(words), path) if !words.is_empty() || !path.exists() => {
                let has_level = words.iter().any(|word| word.starts_with("-O"));
                let defaults = DEFAULT_FLAGS.map(String::from).into_iter().filter(|_| !has_level);
                words.iter().cloned().chain(defaults).collect()
            }
            (_, path) => recorded_command(&path)?,
        };
        let mut flags = without_files(words);
        own_flags::remove(&mut flags);
        if has_thinlto && checks_control_flow(&FORMAT.read(&folder.join(&source))?) {
            let cause = "its control-flow checks compile only with its ThinLTO index, and with \
                 that clang ignores plugins. Extract a build without -fsanitize=cfi, or name the \
                 build's own folder.";
            return Err(unusable(&folder.join(source), cause));
        }
        Ok(CompileStep {
            compiler: Tool { program: clang.into(), directory: folder.into(), ..Tool::default() },
            flags,
            source,
            language: Some("ir".into()),
            kind: SourceKind::Ir,
            output: folder.join(format!("{module}.o")),
            own_flags: Vec::new(),
        })
    };
    modules.iter().map(step).collect()
}

fn recorded_command(path: &Path) -> Result<Vec<String>> {
    let words: Vec<_> = FORMAT.read_text(path)?.split_terminator('\0').map(str::to_owned).collect();
    if words.first().is_none_or(|first| first != "-cc1") {
        return Err(FORMAT.error(path, "it does not start with -cc1").into());
    }
    Ok(words)
}

/// By the names in the bitcode's string table. Devirtualisation tests types too, but never traps.
fn checks_control_flow(bitcode: &[u8]) -> bool {
    static NAMES: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new([r"llvm\.type\.(test|checked\.load)", r"llvm\.ubsantrap|__ubsan_handle_cfi"])
            .expect("the patterns are valid")
    });
    NAMES.matches(bitcode).matched_all()
}

fn without_files(words: Vec<String>) -> Vec<String> {
    let (mut words, mut kept) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        if FILE_OPTIONS.contains(&word.as_str()) {
            words.next();
        } else if !FILE_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) {
            kept.push(word);
        }
    }
    kept
}
