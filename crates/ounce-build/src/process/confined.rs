//! Runs a user's command so that it cannot write outside of a scratch folder.
//!
//! No list of the options that name outputs is complete, so the kernel refuses the writes, through
//! Landlock. Where a tool reports that, the option that it names is pointed at scratch space, and
//! the tool runs again.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Mutex;

use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
use regex::Regex;

use super::{Output, attempt_with, response_file};
use crate::Result;
use crate::project::kind_of;
use crate::project::objects::{holds_code, is_script};
use crate::trial::lock;

const DENIED: &str = "Permission denied";
/// Longer commands go through a response file.
const MAX_DIRECT_BYTES: usize = 32 << 10;

/// Each option that a tool has run with, and whether it names an output.
static WRITES: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());

/// The value of an option, which ends the word at `index`.
struct Value<'a> {
    index: usize,
    text: &'a str,
    /// With the option's name.
    key: String,
}

/// As [`super::attempt`]. All that `command` is meant to write lies under `scratch`.
pub fn attempt_confined(command: &Command, scratch: &Path) -> Result<Output> {
    let folder = tempfile::tempdir_in(scratch)?;
    let directory = command.get_current_dir().unwrap_or(Path::new("."));
    let words: Vec<String> = command.get_args().map(|word| word.to_string_lossy().into()).collect();
    let values = values(&words, directory, scratch);
    let attempt = |mut words: Vec<String>, outputs: &[&Value<'_>], is_confined: bool| {
        for Value { index, text, .. } in outputs {
            let (original, place) = (directory.join(text), tempfile::tempdir_in(&folder)?.keep());
            let place = place.join(original.file_name().unwrap_or_default());
            // With its contents it serves even if it is an input after all.
            original.is_file().then(|| fs_err::copy(&original, &place)).transpose()?;
            let start = words[*index].len() - text.len();
            words[*index].replace_range(start.., &place.to_string_lossy());
        }
        let mut copy = Command::new(command.get_program());
        copy.current_dir(directory).env("TMPDIR", folder.path());
        copy.env("CLANG_MODULE_CACHE_PATH", scratch.join("modules"));
        copy.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if words.iter().map(String::len).sum::<usize>() > MAX_DIRECT_BYTES {
            words = vec![response_file(words, &folder.path().join("arguments"))?];
        }
        attempt_with(
            copy.args(words),
            |it| if is_confined { spawn(it, scratch) } else { it.spawn() },
        )
    };
    let known = |value: &Value<'_>| lock(&WRITES).get(&value.key).copied();
    let mut outputs: Vec<_> = values.iter().filter(|value| known(value) == Some(true)).collect();
    let mut until_allowed = |words: Vec<String>| loop {
        let mut said = attempt(words.clone(), &outputs, true)?;
        let others = values.iter().filter(|one| outputs.iter().all(|it| it.index != one.index));
        let suspects = suspects(others.collect(), &said, directory);
        if suspects.is_empty() {
            for value in &values {
                *lock(&WRITES).entry(value.key.clone()).or_default() |=
                    outputs.iter().any(|it| it.index == value.index);
            }
            if said.stderr.contains(DENIED) {
                said.stderr +=
                    "note: ounce lets a replayed step write only in its temporary folder.";
            }
            return Result::Ok(said);
        }
        outputs.extend(suspects);
    };
    if !which::which(command.get_program()).is_ok_and(|program| is_script(&program)) {
        return until_allowed(words.clone());
    }
    // A wrapper may need a log or a lock of its own. It is confined only to find the options that
    // write, and without the plugin, whose traces would then be there twice.
    if values.iter().any(|value| known(value).is_none()) {
        let harmless =
            |word: &String| if word.contains("pass-plugin=") { "-v".into() } else { word.clone() };
        until_allowed(words.iter().map(harmless).collect())?;
    }
    attempt(words.clone(), &outputs, false)
}

/// Without those that are plainly inputs, or ours.
fn values<'a>(words: &'a [String], directory: &Path, scratch: &Path) -> Vec<Value<'a>> {
    let value = |(index, word): (usize, &'a String)| {
        let (text, option) = match words[..index].last() {
            _ if word.starts_with('-') => (word.rsplit_once(['=', ','])?.1, word.clone()),
            Some(before) if before.starts_with('-') => (&**word, format!("{before} {word}")),
            _ => return None,
        };
        let is_input = kind_of(text, None).is_some() || holds_code(&directory.join(text));
        let is_ours = Path::new(text).starts_with(scratch) || option.contains("pass-plugin=");
        (!text.is_empty() && !is_input && !is_ours).then_some(Value { index, text, key: option })
    };
    words.iter().enumerate().filter_map(value).collect()
}

/// The values that may name what the tool was not allowed to write.
fn suspects<'a, 'b>(
    mut values: Vec<&'a Value<'b>>,
    said: &Output,
    directory: &Path,
) -> Vec<&'a Value<'b>> {
    if !said.stderr.contains(DENIED) {
        return Vec::new();
    }
    let is_named = |value: &&&Value<'_>| {
        let text = regex::escape(value.text.trim_start_matches("./").trim_end_matches('/'));
        Regex::new(&format!(r#"[\s'"`/]{text}(['":/.-]| for| \().*{DENIED}"#))
            .is_ok_and(|pattern| !text.is_empty() && pattern.is_match(&said.stderr))
    };
    if let Some(&named) = values.iter().filter(is_named).max_by_key(|value| value.text.len()) {
        return vec![named];
    }
    // Some of LLVM's messages name no file.
    values.retain(|value| {
        let path = directory.join(value.text);
        let is_new =
            value.text.contains('/') && !path.exists() && path.parent().is_some_and(Path::is_dir);
        said.failure.is_some() && (path.is_file() || is_new)
    });
    values
}

/// A restriction binds the thread that asks for it, and whatever that thread starts.
fn spawn(command: &mut Command, scratch: &Path) -> io::Result<Child> {
    let restrict = || {
        let writes = AccessFs::from_write(ABI::V3);
        let rules = path_beneath_rules([scratch, Path::new("/dev/null")], writes);
        Ruleset::default().handle_access(writes)?.create()?.add_rules(rules)?.restrict_self()
    };
    std::thread::scope(|scope| {
        let thread =
            scope.spawn(|| restrict().map_err(io::Error::other).and_then(|_| command.spawn()));
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
