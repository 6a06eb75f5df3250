//! The worst-case stack of each entry point, with its reasons in words.

use std::cmp::Reverse;

use ounce_image::stack::{Reason, Stacks};
use ounce_image::{Image, SymbolId, Unknown};
use serde::{Deserialize, Serialize};

use super::{printable, source_name};
use crate::names;
use crate::report::text::grouped;

#[derive(Deserialize, Serialize)]
pub struct StackRow {
    pub entry: String,
    pub bytes: u64,
    pub path: Vec<String>,
    /// Why `bytes` is only a lower bound.
    pub unknown: Vec<String>,
    #[serde(default)]
    pub in_vector_table: bool,
}

impl StackRow {
    pub fn new(image: &Image, stacks: &Stacks<'_>, entry: SymbolId) -> Self {
        Self::with_names(stacks, entry, |id| source_name(image, id))
    }

    fn with_names(stacks: &Stacks<'_>, entry: SymbolId, name: impl Fn(SymbolId) -> String) -> Self {
        let (reasons, has_more) = stacks.unknowns(entry);
        let reasons = reasons.iter().map(|reason| in_words(reason, &name(reason.0)));
        Self {
            entry: name(entry),
            bytes: stacks.bytes(entry),
            path: stacks.path(entry).into_iter().map(&name).collect(),
            unknown: reasons.chain(has_more.then(|| "and more".into())).collect(),
            in_vector_table: false,
        }
    }

    /// Whether it is shown before those that may only be called through pointers.
    pub fn is_primary(&self) -> bool {
        self.in_vector_table || self.entry == "main"
    }

    /// Never shows a lower bound as exact.
    pub fn figure(&self) -> String {
        format!("{}{}", if self.unknown.is_empty() { "" } else { "at least " }, grouped(self.bytes))
    }
}

/// From the deepest down, the primary ones first.
pub fn rows(image: &Image, stacks: &Stacks<'_>) -> Vec<StackRow> {
    let (names, handlers): (Vec<_>, _) =
        (image.symbol_ids().map(|id| source_name(image, id)).collect(), image.interrupt_handlers());
    let entries = image.entry_points().into_iter().filter(|_| image.has_readable_code());
    let mut rows: Vec<_> = entries
        .map(|entry| StackRow {
            in_vector_table: handlers.contains(&entry),
            ..StackRow::with_names(stacks, entry, |id| names[id.index()].clone())
        })
        .collect();
    rows.sort_by_key(|row| Reverse((row.is_primary(), row.bytes)));
    rows
}

pub fn all_reasons(image: &Image, stacks: &Stacks<'_>) -> Vec<String> {
    let reasons = image.functions().flat_map(|function| stacks.own_unknowns(function));
    reasons.map(|reason| in_words(&reason, &source_name(image, reason.0))).collect()
}

fn in_words((_, unknown): &Reason, function: &str) -> String {
    match unknown {
        Unknown::Recursion => format!("recursion in {function}"),
        Unknown::IndirectCall => format!("indirect call in {function}"),
        Unknown::DynamicFrame => format!("dynamic frame in {function}"),
        Unknown::Size => format!("unknown size of {function}"),
        Unknown::Instruction => format!("unknown instruction in {function}"),
        Unknown::Import(name) => {
            format!(
                "call from {function} to {} in a shared library",
                printable(&names::readable(name))
            )
        }
        Unknown::Callee(name) => {
            format!("call from {function} to {}, whose code is unknown", printable(name))
        }
        Unknown::Exception => format!("supervisor call in {function}"),
    }
}
