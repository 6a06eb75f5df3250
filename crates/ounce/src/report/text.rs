//! Reports for a terminal.

use std::io::{Result, Write};

use indicatif::HumanCount;

use super::{Binary, Change, Report, delta};
use crate::names;

const SHOWN_FUNCTIONS: usize = 8;

pub fn grouped(bytes: u64) -> String {
    HumanCount(bytes).to_string()
}

pub fn signed(bytes: i64) -> String {
    let sign = ["-", "", "+"][(bytes.signum() + 1) as usize];
    format!("{sign}{}", grouped(bytes.unsigned_abs()))
}

pub fn percent(old: u64, new: u64) -> String {
    match old {
        0 => String::new(),
        _ if old == new => "0.00%".into(),
        _ => format!("{:+.2}%", 100.0 * delta(old, new) as f64 / old as f64),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count as u64), if count == 1 { "" } else { "s" })
}

/// A row for each binary and, for several, their total. `last` heads the column of ounce's sizes.
pub fn totals(out: &mut impl Write, binaries: &[Binary], last: &str) -> Result<()> {
    let row =
        |one: &Binary| (one.name.clone(), one.as_built_bytes, one.stock_bytes, one.ounce_bytes);
    let mut rows: Vec<_> = binaries.iter().map(row).collect();
    if binaries.len() > 1 {
        let sum = |bytes: fn(&Binary) -> u64| binaries.iter().map(bytes).sum();
        let as_built = binaries.iter().map(|one| one.as_built_bytes).sum();
        rows.push((
            "total".into(),
            as_built,
            sum(|one| one.stock_bytes),
            sum(|one| one.ounce_bytes),
        ));
    }
    let width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0).max("binary".len());
    let optional =
        |text: Option<String>| text.map(|text| format!("{text:>12}")).unwrap_or_default();
    let as_built = optional(rows.first().and_then(|row| row.1).map(|_| "as built".into()));
    writeln!(out, "{:width$}{as_built}{:>12}{last:>12}{:>10}", "binary", "stock -Oz", "change")?;
    for (name, as_built, stock, ounce) in rows {
        let (as_built, change) = (optional(as_built.map(grouped)), signed(delta(stock, ounce)));
        let (percent, stock, ounce) = (percent(stock, ounce), grouped(stock), grouped(ounce));
        writeln!(out, "{name:width$}{as_built}{stock:>12}{ounce:>12}{change:>10}{percent:>9}")?;
    }
    Ok(())
}

pub fn comparison(out: &mut impl Write, report: &Report, link: &str) -> Result<()> {
    writeln!(
        out,
        "ounce is active in {} of {} files. {link}\n",
        report.active_files, report.files
    )?;
    totals(out, &report.binaries, "ounce")?;
    for Binary { name, functions, .. } in &report.binaries {
        let shrank = functions.iter().filter(|one| one.delta() < 0);
        changes(out, &format!("Shrank most in {name}"), shrank, SHOWN_FUNCTIONS)?;
        let grew = functions.iter().rev().filter(|one| one.delta() > 0);
        changes(out, &format!("Grew most in {name}"), grew, SHOWN_FUNCTIONS)?;
    }
    changes(out, "Stack frames that grew", report.grown_frames.iter(), usize::MAX)?;
    // The lists can push the table off the screen.
    let (stock, ounce) = (report.stock_bytes, report.ounce_bytes);
    writeln!(out, "\nIn all: {} bytes, {}", signed(delta(stock, ounce)), percent(stock, ounce))?;
    paragraph(out, &report.notes)
}

pub fn paragraph(out: &mut impl Write, lines: &[String]) -> Result<()> {
    if lines.is_empty() { Ok(()) } else { writeln!(out, "\n{}", lines.join("\n")) }
}

fn changes<'a>(
    out: &mut impl Write,
    title: &str,
    all: impl Iterator<Item = &'a Change>,
    limit: usize,
) -> Result<()> {
    let all: Vec<_> = all.collect();
    if !all.is_empty() {
        writeln!(out, "\n{title}:")?;
    }
    let (shown, rest) = all.split_at(all.len().min(limit));
    for change in shown {
        let [old, new] = [change.stock_bytes, change.ounce_bytes].map(grouped);
        let name = names::brief(&change.name);
        writeln!(out, "{:>8}  {old:>7} -> {new:<7} {name}", signed(change.delta()))?;
    }
    if !rest.is_empty() {
        let bytes = signed(rest.iter().map(|change| change.delta()).sum());
        writeln!(out, "{bytes:>8}  {:18} and {} more", "", rest.len())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_a_sign_and_an_empty_image_has_no_percentage() {
        assert_eq!([signed(-1234), signed(0), signed(7)], ["-1,234", "0", "+7"]);
        assert_eq!([percent(200, 150), percent(0, 0), percent(0, 8)], ["-25.00%", "", ""]);
    }
}
