//! Finds the tool in a command that starts with another program.

use std::path::Path;

use super::invocation::{Invocation, Role};

/// These name a compiler and its flags without running them as they stand.
const ONLY_MENTION: [&str; 5] = ["echo", "printf", "libtool", "clang-scan-deps", "clang-tidy"];

impl Invocation {
    /// The command that this one launches, or else this one. `None` if it only mentions a tool.
    pub fn launched(self) -> Option<Self> {
        if self.role().is_some() {
            return Some(self);
        }
        let mentions = |word: &Path| {
            let name = word.file_name().unwrap_or_default().to_string_lossy();
            ONLY_MENTION.iter().any(|known| name.starts_with(known))
        };
        if mentions(&self.program) {
            return None;
        }
        for (start, word) in self.arguments.iter().enumerate() {
            if word.starts_with('-') || word.contains('=') {
                continue;
            }
            let Some(role) = Role::of(word.as_ref()) else {
                if mentions(word.as_ref()) && !word.contains('.') {
                    return None;
                }
                continue;
            };
            let words = &self.arguments[start..];
            // After a long option, the compiler may be only its value.
            let before = self.arguments[..start].last().map_or("", String::as_str);
            let may_be_value = before.starts_with("--") && before != "--" && !before.contains('=');
            let writes = |word: &String| word.starts_with("-o") || word.starts_with("--output");
            let is_command = words.iter().any(|word| word == "-c")
                || !may_be_value && (role == Role::Archiver || words.iter().any(writes));
            if is_command
                && which::which_in(word, std::env::var_os("PATH"), &self.directory).is_ok()
            {
                return Some(Self {
                    environment: self.environment,
                    ..Self::new(words, &self.directory)?
                });
            }
        }
        Some(self)
    }
}
