//! Puts the words of `@file` arguments in their place.

use ounce_formats::file::Format;

use super::invocation::Invocation;
use crate::Result;

/// Only response files that name themselves, or each other over and over, come near this.
const MAX_FILES: usize = 256;

static FORMAT: Format = Format {
    name: "response file",
    max_bytes: 256 << 20,
    remedy: "If the build generates it, run the build once first.",
};

/// The words that make a driver hand `word` to the linker.
pub fn for_linker(word: &str) -> [String; 2] {
    ["-Xlinker", word].map(String::from)
}

impl Invocation {
    pub fn expand_response_files(&mut self) -> Result<()> {
        let mut pending: Vec<_> = self.arguments.drain(..).rev().collect();
        let (mut files, mut bytes) = (0, 0);
        while let Some(word) = pending.pop() {
            if word.starts_with("-Wl,") && word.contains(",@") {
                pending.extend(
                    word.split(',')
                        .skip(1)
                        .flat_map(for_linker)
                        .collect::<Vec<_>>()
                        .into_iter()
                        .rev(),
                );
                continue;
            }
            let Some(name) = word.strip_prefix('@') else {
                self.arguments.push(word);
                continue;
            };
            let path = self.directory.join(name);
            // CMake writes one for each C++20 file as it builds, empty unless modules are used.
            if name.ends_with(".modmap") && !path.exists() {
                continue;
            }
            let is_for_linker = self.arguments.last().is_some_and(|last| last == "-Xlinker");
            // The linker takes it literally, as in `-rpath @loader_path`.
            if is_for_linker && !path.exists() {
                self.arguments.push(word);
                continue;
            }
            let text = FORMAT.read_text(&path)?.replace("\r\n", "\n");
            (files, bytes) = (files + 1, bytes + text.len() as u64);
            if files > MAX_FILES || bytes > FORMAT.max_bytes {
                let cause = format!(
                    "it includes itself, or one command passes the limit of {MAX_FILES} \
                     response files or {} MiB",
                    FORMAT.max_bytes >> 20
                );
                return Err(FORMAT.error(&path, cause).into());
            }
            let mut words =
                shlex::split(&text).ok_or_else(|| FORMAT.error(&path, "a quote is not closed"))?;
            if is_for_linker {
                self.arguments.pop();
                words = words.iter().flat_map(|word| for_linker(word)).collect();
            }
            pending.extend(words.into_iter().rev());
        }
        Ok(())
    }
}
