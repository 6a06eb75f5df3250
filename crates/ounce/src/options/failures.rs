//! Reads what a tool said of a build with other options, and tells the user what to change.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Facts;
use crate::names::readable;

static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"undefined (?:hidden )?symbol: (.+)|undefined reference to `(.+)'")
        .expect("the pattern is valid")
});

/// A part of each message with which lld commonly refuses what GNU ld takes, and the remedy.
const REMEDIES: [(&str, &str); 7] = [
    ("READONLY", "Take `(READONLY)` out of the linker script."),
    ("unknown argument", "Take that flag out of the link."),
    ("unable to find library", "lld searches no folder by itself: name that library's with -L."),
    ("no memory region specified", "Give that section a place in the linker script."),
    (
        "range overlaps",
        "Give the linker script's sections their places with `> REGION AT> REGION`.",
    ),
    ("undefined symbol: __riscv_", "Link libgcc or compiler-rt."),
    (
        "undefined symbol: _",
        "If GNU ld's built-in script sets that, link with a script of your own: `ld --verbose` prints it.",
    ),
];

/// Why a build is of no use.
pub struct Refusal {
    pub reason: String,
    /// The symbols of stock's whose loss may be the cause.
    pub needed: BTreeSet<String>,
}

impl Facts<'_> {
    /// The link was already told to keep those of `kept`.
    pub(super) fn refusal(&self, output: &str, status: &str, kept: &BTreeSet<String>) -> Refusal {
        let missed = UNDEFINED.captures_iter(output).map(|found| found.extract::<1>().1[0]);
        let missed = Vec::from_iter(missed);
        let images = self.stock.binaries.iter().map(|binary| &binary.image);
        let names = images.flat_map(|it| &it.symbols).flat_map(|it| &it.names).map(|it| &it.text);
        let is_missed =
            |name: &&String| missed.iter().any(|it| it == name || **it == readable(name));
        let needed = BTreeSet::from_iter(names.filter(is_missed).cloned());
        let is_context =
            |line: &str| line.starts_with(' ') || line.ends_with(':') || line.contains("warning");
        let said = output.lines().find(|line| !is_context(line)).unwrap_or(status);
        let remedy = REMEDIES.iter().find(|(sign, _)| said.contains(sign));
        let reason = match (needed.intersection(kept).next(), remedy) {
            (Some(name), _) => format!(
                "only assembly refers to {}, so LTO drops it. Mark it `__attribute__((used))`.",
                readable(name)
            ),
            (None, Some((_, remedy))) => format!("{said}. {remedy}"),
            (None, None) => said.to_owned(),
        };
        Refusal { reason, needed }
    }
}
