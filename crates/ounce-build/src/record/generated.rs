//! Keeps the sources, headers and scripts that a build generates and then deletes or overwrites.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::bytes::Regex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::command_line::Invocation;
use crate::files::{self, holds_code, resolved};

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m-u)^\s*#\s*include\s*["<]([^">\n]+)"#).expect("the pattern is valid")
});

/// What a file was when it was last read.
struct Seen {
    stamp: (i64, i64, u64),
    /// The name of its copy, if the build wrote it.
    copy: Option<String>,
    includes: Vec<String>,
}

pub struct Generated {
    /// In seconds, since file systems round their times.
    start: i64,
    seen: FxHashMap<PathBuf, Seen>,
    copies: BTreeMap<String, Vec<u8>>,
}

impl Generated {
    pub fn new() -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
        Self { start: now - 2, seen: FxHashMap::default(), copies: BTreeMap::new() }
    }

    /// Notes the new files among those that a tool is about to read, and among what they include.
    pub fn note(&mut self, invocation: &mut Invocation, mut pending: Vec<PathBuf>) {
        let values =
            |option| invocation.values_of(option).map(|path| invocation.directory.join(path));
        let folders: Vec<_> = ["-I", "-iquote"].into_iter().flat_map(values).collect();
        pending.extend(values("-include"));
        let mut visited = rustc_hash::FxHashSet::default();
        while let Some(path) = pending.pop() {
            let path = resolved(&path);
            let Some(seen) = visited.insert(path.clone()).then(|| self.read(&path)).flatten()
            else {
                continue;
            };
            for name in &seen.includes {
                let beside = [path.with_file_name("")];
                let mut places = beside.iter().chain(&folders).map(|folder| folder.join(name));
                pending.extend(places.find(|place| place.is_file()));
            }
            invocation.saved.extend(seen.copy.clone().map(|copy| (path, copy)));
        }
    }

    fn read(&mut self, path: &Path) -> Option<&Seen> {
        let file = path.metadata().ok()?;
        let stamp = (file.ctime(), file.ctime_nsec(), file.len());
        if self.seen.get(path).is_none_or(|seen| seen.stamp != stamp) {
            let bytes = files::read(path).filter(|_| !holds_code(path))?;
            let names = INCLUDE.captures_iter(&bytes);
            let includes =
                names.map(|name| String::from_utf8_lossy(&name[1]).into_owned()).collect();
            let copy = (stamp.0 >= self.start).then(|| format!("{:016x}", xxh3_64(&bytes)));
            self.copies.extend(copy.clone().map(|name| (name, bytes)));
            self.seen.insert(path.to_owned(), Seen { stamp, copy, includes });
        }
        self.seen.get(path)
    }

    /// Once the build has ended: the copies of the files that are no longer what a tool read.
    pub fn lost(mut self, invocations: &mut [Invocation]) -> BTreeMap<String, Vec<u8>> {
        for Invocation { saved, .. } in &mut *invocations {
            saved.retain(|path, copy| {
                self.read(path).is_none_or(|now| now.copy.as_ref() != Some(copy))
            });
        }
        let names = invocations.iter().flat_map(|one| one.saved.values());
        names.filter_map(|name| self.copies.remove_entry(name)).collect()
    }
}
