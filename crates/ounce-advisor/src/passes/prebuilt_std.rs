//! Finds Rust's prebuilt `std` in an LTO module. It is built for speed, and is most of a small
//! program that asks for size.
//!
//! A name does not tell: the user's own crates, built for speed on purpose, hold instances of
//! `std`'s generics, and may be called what one of its dependencies is. What compiled a function
//! shows in how its name is mangled and in what leads to it.

use crate::functions::Snapshot;
use crate::ir::{FunctionId, Header};

const OWN_CRATES: &[&str] =
    &["4core", "5alloc", "3std", "7___rustc", "12panic_unwind", "10std_detect"];
const DEPENDENCIES: &[&str] = &[
    "9hashbrown",
    "5gimli",
    "9addr2line",
    "6object",
    "11miniz_oxide",
    "6adler2",
    "14rustc_demangle",
    "6memchr",
];

/// By [`FunctionId`].
pub fn find(snapshot: &Snapshot) -> Vec<bool> {
    let is_v0 = |header: &Header| header.symbol.starts_with("_R");
    let has_v0_std = snapshot.headers.iter().any(|it| is_v0(it) && it.is_in(&["4core"]));
    let is_among = |id: FunctionId, crates| {
        let header = snapshot.header(id);
        header.is_definition
            && !header.is_minsize
            && is_v0(header) == has_v0_std
            && header.is_in(crates)
    };
    // Where the user's crates mangle names otherwise, that alone tells.
    if has_v0_std && snapshot.headers.iter().any(|it| it.is_minsize && it.symbol.starts_with("_ZN"))
    {
        return snapshot
            .ids()
            .map(|id| is_among(id, OWN_CRATES) || is_among(id, DEPENDENCIES))
            .collect();
    }
    let is_start = |&id: &FunctionId| {
        let header = snapshot.header(id);
        let is_called_for_size =
            || snapshot.callers(id).iter().any(|&it| snapshot.header(it).is_minsize);
        is_among(id, OWN_CRATES)
            && (header.is_address_taken || !header.is_discardable() || is_called_for_size())
    };
    let next = |id| {
        snapshot.references(id).filter(|&it| is_among(it, OWN_CRATES) || is_among(it, DEPENDENCIES))
    };
    // `std` asks for size in parts of its backtrace code.
    let is_backtrace = |&id: &FunctionId| snapshot.header(id).is_in(&["3std12backtrace_rs"]);
    snapshot.reach(snapshot.ids().filter(|id| is_start(id) || is_backtrace(id)), next)
}
