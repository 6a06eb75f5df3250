//! Looks into the objects and archives that a link takes.

use std::io::Read;
use std::path::Path;

use object::read::archive::ArchiveFile;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// ELF, wasm, bitcode and both kinds of archive.
const MAGIC: [&[u8; 4]; 5] = [b"\x7fELF", b"\0asm", b"BC\xc0\xde", b"!<ar", b"!<th"];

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
