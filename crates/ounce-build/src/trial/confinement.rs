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

use super::lock;
use crate::Result;
use crate::command_line::kind_of;
use crate::files::{holds_code, is_script};
use crate::process::{Output, attempt_with, response_file};

const DENIED: &str = "Permission denied";
/// Longer commands go through a response file.
const MAX_DIRECT_BYTES: usize = 32 << 10;

/// Options that only forward the next word.
const FORWARDERS: [&str; 2] = ["-Xlinker", "-Xclang"];
/// Options whose value ends up in the image, and so must stay as it is.
const IN_IMAGE: [&str; 6] = ["-D", "-R", "-rpath", "-soname", "-dynamic-linker", "-prefix-map"];

/// Remembers each option that one builder's tools have run with, and whether it names an output.
/// Only the first run with such an option is then repeated.
#[derive(Default)]
pub struct Confinement(Mutex<BTreeMap<String, bool>>);

/// The value of an option, which ends the word at `index`.
struct Value<'a> {
    index: usize,
    text: &'a str,
    /// With the option's name.
    key: String,
}

impl Confinement {
    /// As [`crate::process::attempt`]. All that `command` is meant to write lies under `scratch`.
    pub fn attempt(&self, command: &Command, scratch: &Path) -> Result<Output> {
        let words: Vec<String> =
            command.get_args().map(|word| word.to_string_lossy().into()).collect();
        let directory = command.get_current_dir().unwrap_or(Path::new("."));
        let values = values(&words, directory, scratch);
        let run = Run { writes: &self.0, command, directory, scratch, values };
        if !which::which(command.get_program()).is_ok_and(|program| is_script(&program)) {
            return run.until_allowed(&words);
        }
        // A wrapper may need a log or a lock of its own. It is confined only to find the options that
        // write, and without the plugin, whose traces would then be there twice.
        if run.values.iter().any(|value| !lock(&self.0).contains_key(&value.key)) {
            let harmless = |word: &String| {
                if word.contains("pass-plugin=") { "-v".into() } else { word.clone() }
            };
            run.until_allowed(&words.iter().map(harmless).collect::<Vec<_>>())?;
        }
        run.attempt(&words, &run.known_outputs(), Command::spawn)
    }
}

struct Run<'a> {
    writes: &'a Mutex<BTreeMap<String, bool>>,
    command: &'a Command,
    directory: &'a Path,
    scratch: &'a Path,
    values: Vec<Value<'a>>,
}

impl<'a> Run<'a> {
    fn known_outputs(&self) -> Vec<&Value<'a>> {
        self.values
            .iter()
            .filter(|value| lock(self.writes).get(&value.key) == Some(&true))
            .collect()
    }

    fn until_allowed(&self, words: &[String]) -> Result<Output> {
        let confined = |command: &mut Command| spawn(command, self.scratch);
        let mut outputs = self.known_outputs();
        let mut said = self.attempt(words, &outputs, confined)?;
        while said.stderr.contains(DENIED) {
            let more = [&outputs[..], &self.suspects(&outputs, &said)].concat();
            let again = (more.len() > outputs.len())
                .then(|| self.attempt(words, &more, confined))
                .transpose()?;
            let Some(again) = again.filter(|again| denials(again) != denials(&said)) else {
                said.stderr +=
                    "note: ounce lets a replayed step write only in its temporary folder.";
                break;
            };
            (outputs, said) = (more, again);
        }
        let mut writes = lock(self.writes);
        // A driver that only lists its commands has not shown what they would write.
        let tried = self.values.iter().filter(|_| !words.iter().any(|word| word == "-###"));
        tried.for_each(|value| _ = writes.entry(value.key.clone()).or_default());
        writes.extend(outputs.iter().map(|value| (value.key.clone(), true)));
        Ok(said)
    }

    fn attempt(
        &self,
        words: &[String],
        outputs: &[&Value<'_>],
        spawn: impl FnOnce(&mut Command) -> io::Result<Child>,
    ) -> Result<Output> {
        let (folder, mut words) = (tempfile::tempdir_in(self.scratch)?, words.to_vec());
        for Value { index, text, .. } in outputs {
            let original = self.directory.join(text);
            let place = tempfile::tempdir_in(&folder)?.keep();
            let place = place.join(original.file_name().unwrap_or_default());
            // With its contents it serves even if it is an input after all.
            original.is_file().then(|| fs_err::copy(&original, &place)).transpose()?;
            let start = words[*index].len() - text.len();
            words[*index].replace_range(start.., &place.to_string_lossy());
        }
        if words.iter().map(String::len).sum::<usize>() > MAX_DIRECT_BYTES {
            words = vec![response_file(words, &folder.path().join("arguments"))?];
        }
        let mut copy = Command::new(self.command.get_program());
        copy.envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        copy.args(words).current_dir(self.directory).env("TMPDIR", folder.path());
        copy.env("CLANG_MODULE_CACHE_PATH", self.scratch.join("modules"));
        attempt_with(&mut copy, spawn)
    }

    /// The values that may name what the tool was not allowed to write.
    fn suspects(&self, outputs: &[&Value<'_>], said: &Output) -> Vec<&Value<'a>> {
        let others =
            || self.values.iter().filter(|one| outputs.iter().all(|it| it.index != one.index));
        let is_named = |value: &&Value<'_>| {
            let text = regex::escape(value.text.trim_start_matches("./").trim_end_matches('/'));
            Regex::new(&format!(r#"[\s'"`/]{text}(['":/.-]| for| \().*{DENIED}"#))
                .is_ok_and(|pattern| !text.is_empty() && pattern.is_match(&said.stderr))
        };
        // Some of LLVM's messages name no file.
        let may_be_file = |value: &&Value<'_>| {
            let path = self.directory.join(value.text);
            path.is_file()
                || value.text.contains('/')
                    && !path.exists()
                    && path.parent().is_some_and(Path::is_dir)
        };
        match others().filter(is_named).max_by_key(|value| value.text.len()) {
            Some(named) => vec![named],
            None => others().filter(may_be_file).collect(),
        }
    }
}

fn denials(said: &Output) -> Vec<&str> {
    said.stderr.lines().filter(|line| line.contains(DENIED)).collect()
}

/// Without those that are plainly inputs, or ours.
fn values<'a>(words: &'a [String], directory: &Path, scratch: &Path) -> Vec<Value<'a>> {
    let value = |(index, word): (usize, &'a String)| {
        let before = words[..index].iter().rfind(|word| !FORWARDERS.contains(&word.as_str()));
        let (option, text) = match before {
            _ if word.starts_with('-') => word.rsplit_once(['=', ','])?,
            Some(before) if before.starts_with('-') && !before.contains('=') => {
                (&**before, &**word)
            }
            _ => return None,
        };
        let name = option.split('=').next()?;
        let is_input =
            IN_IMAGE.iter().any(|known| name.starts_with(known) || name.ends_with(known))
                || kind_of(text, None).is_some()
                || holds_code(&directory.join(text));
        let is_ours = Path::new(text).starts_with(scratch) || option.ends_with("pass-plugin");
        let key = format!("{option} {text}");
        (!text.is_empty() && !is_input && !is_ours).then_some(Value { index, text, key })
    };
    words.iter().enumerate().filter_map(value).collect()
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
