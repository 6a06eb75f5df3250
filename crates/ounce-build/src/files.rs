//! Looks at the files that a build reads and writes: objects, archives and scripts.

use std::io::Read;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// ELF, wasm, bitcode and both kinds of archive.
const MAGIC: [&[u8; 4]; 5] = [b"\x7fELF", b"\0asm", b"BC\xc0\xde", b"!<ar", b"!<th"];

/// Larger inputs are objects and libraries.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// What a file held, in a form that is recognised wherever it is copied to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Contents {
    File(u64),
    /// Each member's name and digest.
    Archive(Vec<(String, u64)>),
}

pub struct Member {
    /// Without folders.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Contents {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match members(path) {
            Some(members) => Self::Archive(
                members.into_iter().map(|one| (one.name, xxh3_64(&one.bytes))).collect(),
            ),
            None => Self::File(xxh3_64(&read(path)?)),
        })
    }

    pub fn digests(&self) -> Vec<u64> {
        match self {
            Self::File(digest) => vec![*digest],
            Self::Archive(members) => members.iter().map(|&(_, digest)| digest).collect(),
        }
    }
}

/// `None` unless it is a plain file: a device or a pipe could be read for ever.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok())?
}

fn magic(path: &Path) -> Option<[u8; 4]> {
    let mut magic = [0; 4];
    path.is_file().then(|| std::fs::File::open(path).ok())??.read_exact(&mut magic).ok()?;
    Some(magic)
}

pub fn holds_code(path: &Path) -> bool {
    magic(path).is_some_and(|magic| MAGIC.contains(&&magic))
}

pub fn is_script(program: &Path) -> bool {
    magic(program).is_some_and(|magic| magic.starts_with(b"#!"))
}

/// `None` unless the file is an archive.
pub fn members(path: &Path) -> Option<Vec<Member>> {
    let data = magic(path)?.starts_with(b"!<").then(|| read(path))??;
    let archive = ArchiveFile::parse(&*data).ok()?;
    let member = |member: object::read::archive::ArchiveMember<'_>| {
        let file = path.with_file_name("").join(&*String::from_utf8_lossy(member.name()));
        let bytes =
            if member.is_thin() { read(&file)? } else { member.data(&*data).ok()?.to_vec() };
        Some(Member { name: file.file_name()?.to_string_lossy().into_owned(), bytes })
    };
    Some(archive.members().map_while(Result::ok).filter_map(member).collect())
}

/// `None` unless the file may be a linker script.
pub fn script_text(path: &Path) -> Option<String> {
    let is_small = path.metadata().ok()?.len() <= MAX_SCRIPT_BYTES;
    let bytes = (is_small && !holds_code(path)).then(|| read(path))??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The one name of a file that need not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    // No file has a longer path, and the steps below would take quadratic time on one.
    if path.as_os_str().len() > nix::libc::PATH_MAX as usize {
        return path.to_owned();
    }
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        (Some(parent), None) => resolved(parent).parent().unwrap_or(parent).to_owned(),
        (None, _) => path.to_owned(),
    })
}
