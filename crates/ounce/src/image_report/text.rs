//! A report for a terminal.

use std::io::{Result, Write};

use super::tables::{self, Table};
use super::{ImageReport, Why};
use crate::names::brief;
use crate::report::text::paragraph;

/// JSON and HTML have the rest of each list.
const SHOWN_LINES: usize = 10;
const SHOWN_ENTRIES: usize = 8;
const SHOWN_REMARKS: usize = 3;
const SHOWN_PATH_NAMES: usize = 8;

pub fn summary(out: &mut impl Write, report: &ImageReport) -> Result<()> {
    writeln!(out, "{}: {}", report.image, report.headline())?;
    let lists = match report.base {
        Some(_) => report.changed_tables(SHOWN_LINES),
        None => report.size_tables(SHOWN_LINES),
    };
    let last = [tables::runtime(report), tables::stack(&report.stack, SHOWN_ENTRIES)];
    for table in [tables::regions(report)].into_iter().chain(lists).chain(last) {
        draw(out, &table)?;
    }
    paragraph(out, &report.notes)
}

pub fn draw(out: &mut impl Write, Table { title, headings, lines }: &Table) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let width = |column: usize| {
        let figures = lines.iter().map(|line| line.figures[column].len());
        2 + figures.max().unwrap_or(0).max(headings[column].len()).max(7)
    };
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let columns = |cells: Vec<&str>| -> String {
        cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).collect()
    };
    writeln!(out, "\n{}  {title}", columns(headings.clone()))?;
    let indent = " ".repeat(widths.iter().sum::<usize>() + 4);
    for line in lines {
        let figures = columns(line.figures.iter().map(String::as_str).collect());
        let (remarks, rest) = line.remarks.split_at(line.remarks.len().min(SHOWN_REMARKS));
        let remarks = Vec::from_iter(remarks.iter().map(|it| brief(it))).join(", ");
        let remarks = if rest.is_empty() { remarks } else { format!("{remarks}, and more") };
        write!(out, "{figures}  {}", brief(&line.name))?;
        match (&line.path[..], &*remarks) {
            ([], "") => writeln!(out)?,
            ([], _) => writeln!(out, " ({remarks})")?,
            (path, _) => {
                writeln!(
                    out,
                    "\n{indent}{}",
                    tables::ends(path, SHOWN_PATH_NAMES, brief).join(" > ")
                )?;
                if !remarks.is_empty() {
                    writeln!(out, "{indent}{remarks}")?;
                }
            }
        }
    }
    Ok(())
}

pub fn chain(out: &mut impl Write, why: &Why) -> Result<()> {
    let links = why.links.iter().zip(&why.chain[1..]);
    writeln!(out, "{} {}", why.chain[0], why.root)?;
    links.into_iter().try_for_each(|(link, name)| writeln!(out, "  {link} {name}"))
}
