//! The tables of a report, which the terminal, Markdown and HTML each draw in their own way.

use std::cmp::Reverse;

use serde::Serialize;

use super::changes::{Change, StackChange, difference};
use super::{ImageReport, Row, StackRow};
use crate::report::text::{grouped, signed};

#[derive(Serialize)]
pub struct Table {
    pub title: &'static str,
    /// Of the columns of figures.
    pub headings: Vec<&'static str>,
    pub lines: Vec<Line>,
}

#[derive(Default, Serialize)]
pub struct Line {
    pub name: String,
    pub figures: Vec<String>,
    /// A chain of calls or references.
    pub path: Vec<String>,
    pub remarks: Vec<String>,
}

impl Line {
    fn new(name: &str, figures: impl IntoIterator<Item = String>) -> Self {
        Self { name: name.to_owned(), figures: figures.into_iter().collect(), ..Self::default() }
    }
}

fn more(count: usize) -> String {
    format!("and {} more", grouped(count as u64))
}

/// The names of a chain as `show` writes them. One of more than `count` loses its middle.
pub fn ends(path: &[String], count: usize, show: fn(&str) -> String) -> Vec<String> {
    let mut names: Vec<_> = path.iter().map(|name| show(name)).collect();
    if names.len() > count + 1 {
        let left_out = format!("({} more)", names.len() - count);
        names.splice(count / 2..names.len() - count / 2, [left_out]);
    }
    names
}

pub fn regions(report: &ImageReport) -> Table {
    let has_capacity = report.regions.iter().any(|region| region.capacity.is_some());
    let mut headings = vec!["bytes"];
    headings.extend(report.base.as_ref().map(|_| "change"));
    headings.extend(["capacity", "used"].into_iter().filter(|_| has_capacity));
    let lines = report.regions.iter().map(|region| {
        let mut line = Line::new(&region.name, [grouped(region.bytes)]);
        line.figures.extend(report.base.as_ref().map(|base| {
            let old = base.regions.iter().find(|old| old.name == region.name);
            old.map(|old| signed(difference(old.bytes, region.bytes))).unwrap_or_default()
        }));
        let share = |room: u64| format!("{:.1}%", 100.0 * region.bytes as f64 / room.max(1) as f64);
        let room = region.capacity.map(|room| [grouped(room), share(room)]).unwrap_or_default();
        line.figures.extend(room.into_iter().filter(|_| has_capacity));
        line
    });
    Table { title: "Regions", headings, lines: lines.collect() }
}

/// The largest `count` in flash and some of the largest in RAM, and then the sum of the rest.
pub fn sizes(title: &'static str, rows: &[Row], count: usize) -> Table {
    let (largest, rest) = rows.split_at(rows.len().min(count));
    let mut rest = Vec::from_iter(rest);
    rest.sort_by_key(|row| Reverse(row.ram_bytes));
    let in_ram = rest.iter().take(count.div_ceil(3)).take_while(|row| row.ram_bytes > 0).count();
    let (in_ram, rest) = rest.split_at(if rest.len() == in_ram + 1 { rest.len() } else { in_ram });
    let shown = largest.iter().chain(in_ram.iter().copied());
    let line = |row: &Row| Line {
        // Such a name is the same in many files.
        remarks: Vec::from_iter(
            row.file.clone().filter(|file| row.name.starts_with('(') && !file.starts_with('(')),
        ),
        ..Line::new(&row.name, [row.flash_bytes, row.ram_bytes].map(grouped))
    };
    let mut lines: Vec<_> = shown.map(line).collect();
    let sum = |bytes: fn(&&Row) -> u64| grouped(rest.iter().map(bytes).sum());
    let sums = [sum(|row| row.flash_bytes), sum(|row| row.ram_bytes)];
    lines.extend((!rest.is_empty()).then(|| Line::new(&more(rest.len()), sums)));
    Table { title, headings: vec!["flash", "RAM"], lines }
}

pub fn changes(title: &'static str, all: &[Change], count: usize) -> Table {
    let (shown, rest) = all.split_at(all.len().min(count));
    let line = |change: &Change| Line {
        remarks: Vec::from_iter((change.status != "changed").then(|| change.status.to_owned())),
        ..Line::new(&change.name, [change.flash_bytes, change.ram_bytes].map(signed))
    };
    let mut lines: Vec<_> = shown.iter().map(line).collect();
    let sum =
        |bytes: fn(&Change) -> i64| signed(rest.iter().map(bytes).fold(0, i64::saturating_add));
    let sums = [sum(|change| change.flash_bytes), sum(|change| change.ram_bytes)];
    lines.extend((!rest.is_empty()).then(|| Line::new(&more(rest.len()), sums)));
    Table { title, headings: vec!["flash", "RAM"], lines }
}

pub fn runtime(report: &ImageReport) -> Table {
    let lines = report.runtime.iter().map(|code| Line {
        path: code.chain.clone(),
        remarks: vec![code.advice.clone()],
        ..Line::new(&code.name, [grouped(code.bytes)])
    });
    Table { title: "Large run-time code", headings: vec!["bytes"], lines: lines.collect() }
}

/// The deepest primary entries take up to half of the `count` lines, and the deepest of all the rest.
pub fn stack(rows: &[StackRow], count: usize) -> Table {
    let (handlers, others) = rows.split_at(rows.partition_point(StackRow::is_primary));
    let (first, later) = handlers.split_at(handlers.len().min(count.div_ceil(2)));
    let mut rest: Vec<_> = later.iter().chain(others).collect();
    rest.sort_by_key(|row| Reverse(row.bytes));
    let (shown, rest) = rest.split_at(rest.len().min(count - first.len()));
    let line = |row: &StackRow| Line {
        path: if row.path.len() > 1 { row.path.clone() } else { Vec::new() },
        remarks: row.unknown.clone(),
        ..Line::new(&row.entry, [row.figure()])
    };
    let mut lines: Vec<_> = first.iter().chain(shown.iter().copied()).map(line).collect();
    lines.extend((!rest.is_empty()).then(|| Line::new(&more(rest.len()), [String::new()])));
    let has_interrupts = handlers.iter().filter(|row| row.in_vector_table).count() > 1;
    let title = match has_interrupts {
        true => "Worst-case stack, without the interrupts that add to it",
        false => "Worst-case stack",
    };
    Table { title, headings: vec!["bytes"], lines }
}

pub fn stack_changes(all: &[StackChange], count: usize) -> Table {
    let line = |change: &StackChange| Line {
        remarks: Vec::from_iter((!change.is_exact).then(|| "lower bounds".to_owned())),
        ..Line::new(
            &change.entry,
            [
                grouped(change.base_bytes),
                grouped(change.bytes),
                signed(difference(change.base_bytes, change.bytes)),
            ],
        )
    };
    let mut lines: Vec<_> = all.iter().take(count).map(line).collect();
    lines.extend(
        (all.len() > count).then(|| Line::new(&more(all.len() - count), <[String; 3]>::default())),
    );
    Table { title: "Stacks that changed", headings: vec!["base", "now", "change"], lines }
}

impl ImageReport {
    /// With a base, what has changed. Each list has about `count` lines.
    pub fn changed_tables(&self, count: usize) -> Vec<Table> {
        let tables = self.changes.iter().flat_map(|all| {
            [
                changes("Libraries that changed", &all.libraries, count),
                changes("Files that changed", &all.files, count),
                changes("Symbols that changed", &all.symbols, count),
                stack_changes(&all.stack, count),
            ]
        });
        tables.collect()
    }

    pub fn size_tables(&self, count: usize) -> Vec<Table> {
        let owners = [("Libraries", &self.libraries), ("Files", &self.files)].into_iter();
        let known = owners.filter(|(_, rows)| rows.iter().any(|row| !row.name.starts_with('(')));
        let lists = known.chain([("Symbols", &self.symbols)]);
        lists.map(|(title, rows)| sizes(title, rows, count)).collect()
    }

    /// Such as `66,784 bytes of flash (+12, +0.02%) and 4,096 of RAM (no change)`.
    pub fn headline(&self) -> String {
        let change = |bytes: fn(&Self) -> u64| match self.base.as_deref().map(bytes) {
            None => String::new(),
            Some(old) if old == bytes(self) => " (no change)".into(),
            Some(0) => format!(" (+{})", grouped(bytes(self))),
            Some(old) => {
                let change = difference(old, bytes(self));
                format!(" ({}, {:+.2}%)", signed(change), 100.0 * change as f64 / old as f64)
            }
        };
        let (flash, ram) = (change(|it| it.flash_bytes), change(|it| it.ram_bytes));
        format!(
            "{} bytes of flash{flash} and {} of RAM{ram}",
            grouped(self.flash_bytes),
            grouped(self.ram_bytes)
        )
    }
}
