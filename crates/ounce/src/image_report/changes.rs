//! What differs between a report and its base.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{ImageReport, Row, StackRow};

#[derive(Serialize)]
pub struct Changes {
    pub flash_bytes: i64,
    pub ram_bytes: i64,
    pub libraries: Vec<Change>,
    pub files: Vec<Change>,
    pub symbols: Vec<Change>,
    /// Of the entry points that both have.
    pub stack: Vec<StackChange>,
}

#[derive(Serialize)]
pub struct Change {
    pub name: String,
    pub flash_bytes: i64,
    pub ram_bytes: i64,
    /// `new`, `gone` or `changed`.
    pub status: &'static str,
}

#[derive(Serialize)]
pub struct StackChange {
    pub entry: String,
    pub base_bytes: u64,
    pub bytes: u64,
    /// Whether neither figure is a lower bound.
    pub is_exact: bool,
}

/// A stored base can hold any number.
pub fn difference(old: u64, new: u64) -> i64 {
    (i128::from(new) - i128::from(old)).clamp((-i64::MAX).into(), i64::MAX.into()) as i64
}

impl Changes {
    pub fn new(base: &ImageReport, new: &ImageReport) -> Self {
        let owners = |old, now| if base.owners == new.owners { rows(old, now) } else { Vec::new() };
        Self {
            flash_bytes: difference(base.flash_bytes, new.flash_bytes),
            ram_bytes: difference(base.ram_bytes, new.ram_bytes),
            libraries: owners(&base.libraries, &new.libraries),
            files: owners(&base.files, &new.files),
            symbols: rows(&base.symbols, &new.symbols),
            stack: stack(&base.stack, &new.stack),
        }
    }
}

/// From the largest change down. Rows of one name are added up, so a move between files is none.
fn rows(old: &[Row], new: &[Row]) -> Vec<Change> {
    let mut sums: BTreeMap<&str, [Option<(u64, u64)>; 2]> = BTreeMap::new();
    for (side, rows) in [old, new].into_iter().enumerate() {
        for row in rows {
            let (flash, ram) = sums.entry(&row.name).or_default()[side].get_or_insert_default();
            (*flash, *ram) =
                (flash.saturating_add(row.flash_bytes), ram.saturating_add(row.ram_bytes));
        }
    }
    let differing = sums.into_iter().filter(|(_, [old, new])| old != new);
    let mut changes: Vec<_> = differing
        .map(|(name, sides)| {
            let [old, new] = sides.map(Option::unwrap_or_default);
            Change {
                name: super::printable(name),
                flash_bytes: difference(old.0, new.0),
                ram_bytes: difference(old.1, new.1),
                status: match sides {
                    [None, _] => "new",
                    [_, None] => "gone",
                    _ => "changed",
                },
            }
        })
        .collect();
    changes.sort_by_key(|it| Reverse(it.flash_bytes.abs().max(it.ram_bytes.abs())));
    changes
}

fn stack(old: &[StackRow], new: &[StackRow]) -> Vec<StackChange> {
    fn deepest_by_name(rows: &[StackRow]) -> BTreeMap<&str, &StackRow> {
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|row| row.bytes);
        rows.into_iter().map(|row| (row.entry.as_str(), row)).collect()
    }
    let old = deepest_by_name(old);
    let changes = deepest_by_name(new).into_iter().filter_map(|(entry, new)| {
        let old = old.get(entry).filter(|old| old.bytes != new.bytes)?;
        let is_exact = old.unknown.is_empty() && new.unknown.is_empty();
        Some(StackChange {
            entry: entry.to_owned(),
            base_bytes: old.bytes,
            bytes: new.bytes,
            is_exact,
        })
    });
    let mut changes: Vec<_> = changes.collect();
    changes.sort_by_key(|change| Reverse(change.bytes.abs_diff(change.base_bytes)));
    changes
}
