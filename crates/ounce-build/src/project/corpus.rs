//! Reads the corpus folder of LLVM's own training tools: bitcode, and a command for each module.

use std::path::Path;

use ounce_formats::file::Format;
use serde::Deserialize;

use super::invocation::Tool;
use super::{CompileStep, SourceKind, own_flags};
use crate::Result;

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

#[derive(Deserialize)]
struct CorpusDescription {
    modules: Vec<String>,
    #[serde(default)]
    has_thinlto: bool,
    #[serde(default)]
    global_command_override: Vec<String>,
}

pub fn read(folder: &Path, clang: &Path) -> Result<Vec<CompileStep>> {
    let description: CorpusDescription = FORMAT.read_json(&folder.join(FILE_NAME))?;
    let step = |module: &String| {
        let mut words = description.global_command_override.clone();
        if words.is_empty() {
            let path = folder.join(format!("{module}.cmd"));
            words = FORMAT.read_text(&path)?.split_terminator('\0').map(str::to_owned).collect();
            if words.first().is_none_or(|first| first != "-cc1") {
                return Err(FORMAT.error(&path, "it does not start with -cc1").into());
            }
        }
        let mut flags = without_files(words);
        own_flags::remove(&mut flags);
        if description.has_thinlto {
            flags.push(format!("-fthinlto-index={module}.thinlto.bc"));
        }
        Ok(CompileStep {
            compiler: Tool { program: clang.into(), directory: folder.into(), ..Tool::default() },
            flags,
            source: format!("{module}.bc"),
            language: Some("ir".into()),
            kind: SourceKind::Ir,
            output: folder.join(format!("{module}.o")),
            own_flags: Vec::new(),
        })
    };
    description.modules.iter().map(step).collect()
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
