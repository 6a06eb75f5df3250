//! Reports for a terminal.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use indicatif::HumanCount;

use super::{Binary, Change, Hazard, Report, Stack, Suggestion, delta};
use crate::names;

/// JSON and HTML have the rest of each list.
const SHOWN_ITEMS: usize = 5;
const DETAILED_BINARIES: usize = 2;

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

pub fn bytes(count: u64) -> String {
    counted(count as usize, "byte")
}

pub fn signed_bytes(change: i64) -> String {
    format!("{} byte{}", signed(change), if change.abs() == 1 { "" } else { "s" })
}

pub fn listed(items: &[String]) -> String {
    match items.split_at(items.len().min(SHOWN_ITEMS)) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), rest.len()),
    }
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
    writeln!(out, "{} {link}\n", report.activity.summary)?;
    totals(out, &report.binaries, "ounce")?;
    report.binaries.iter().try_for_each(|binary| regions(out, binary))?;
    let mut by_change: Vec<_> = report.binaries.iter().collect();
    by_change.sort_by_key(|one| std::cmp::Reverse(one.stock_bytes.abs_diff(one.ounce_bytes)));
    for Binary { name, functions, stack, .. } in by_change.into_iter().take(DETAILED_BINARIES) {
        let shrank = functions.iter().filter(|one| one.delta() < 0);
        changes(out, &format!("Shrank most in {name}"), shrank)?;
        let grew = functions.iter().rev().filter(|one| one.delta() > 0);
        changes(out, &format!("Grew most in {name}"), grew)?;
        stacks(out, name, stack)?;
    }
    // The lists can push the table off the screen.
    let (stock, ounce) = (report.stock_bytes, report.ounce_bytes);
    writeln!(out, "\nIn all: {}, {}", signed_bytes(delta(stock, ounce)), percent(stock, ounce))?;
    suggestions(out, report)?;
    paragraph(out, &report.notes)?;
    hazards(out, &report.hazards)
}

/// The deepest of those that are certainly entered, and then those that grew most.
fn stacks(out: &mut impl Write, binary: &str, all: &[Stack]) -> Result<()> {
    let (mut shown, mut rest): (Vec<_>, Vec<_>) =
        all.iter().partition(|row| row.in_vector_table || row.entry == "main");
    rest.extend(shown.split_off(shown.len().min(SHOWN_ITEMS)));
    rest.sort_by_key(|row| (row.delta() <= 0, -row.delta().abs()));
    shown.extend(rest.drain(..rest.len().min(SHOWN_ITEMS)));
    if !shown.is_empty() {
        writeln!(out, "\nWorst-case stack in {binary}:")?;
    }
    for row in shown {
        let [old, new] = [row.stock_bytes, row.ounce_bytes].map(grouped);
        let (name, bound) =
            (names::brief(&row.entry), if row.is_exact { "" } else { " (at least)" });
        writeln!(out, "{:>8}  {old:>7} -> {new:<7} {name}{bound}", signed(row.delta()))?;
    }
    if !rest.is_empty() {
        writeln!(out, "{:28} and {} more", "", rest.len())?;
    }
    Ok(())
}

fn hazards(out: &mut impl Write, all: &[Hazard]) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    all.iter().try_for_each(|it| writeln!(out, "hazard in {}: {}.", it.binary, it.description))?;
    let them = if all.len() == 1 { "it" } else { "them" };
    writeln!(out, "To remove {them}, add these lines to a decisions file:")?;
    let lines = BTreeSet::from_iter(all.iter().flat_map(|hazard| &hazard.remedy));
    lines.into_iter().try_for_each(|line| writeln!(out, "  {line}"))
}

fn regions(out: &mut impl Write, binary: &Binary) -> Result<()> {
    let used: Vec<_> =
        binary.regions.iter().filter(|one| one.stock_bytes + one.ounce_bytes > 0).collect();
    let title = format!("regions of {}", binary.name);
    let width =
        used.iter().map(|one| one.name.len()).max().map(|most| most.max(title.chars().count()));
    let Some(width) = width else { return Ok(()) };
    writeln!(
        out,
        "\n{title:width$}{:>12}{:>12}{:>12}{:>8}",
        "stock -Oz", "ounce", "capacity", "used"
    )?;
    for region in used {
        let [stock, ounce, capacity] =
            [region.stock_bytes, region.ounce_bytes, region.capacity].map(grouped);
        let share = 100.0 * region.ounce_bytes as f64 / region.capacity.max(1) as f64;
        writeln!(out, "{:width$}{stock:>12}{ounce:>12}{capacity:>12}{share:>7.1}%", region.name)?;
    }
    Ok(())
}

fn suggestions(out: &mut impl Write, report: &Report) -> Result<()> {
    let Some(all) = &report.suggestions else { return Ok(()) };
    if all.is_empty() {
        return writeln!(out, "\nNone of the other options that were tried saves anything.");
    }
    writeln!(out, "\nWhat else would shrink it, on top of ounce:")?;
    all.iter().try_for_each(|one| suggestion(out, one))?;
    report
        .all_suggestions
        .iter()
        .try_for_each(|one| writeln!(out, "{}  all together: {}", saving(one), bytes(one.bytes)))
}

fn saving(one: &Suggestion) -> String {
    let (old, new) = (one.bytes + one.saved_bytes, one.bytes);
    format!("{:>8} {:>8}", signed(delta(old, new)), percent(old, new))
}

pub fn suggestion(out: &mut impl Write, one: &Suggestion) -> Result<()> {
    writeln!(out, "{}  {}: {}", saving(one), one.name, one.catch)?;
    let places = [
        ("compile", one.compile_flags.clone()),
        ("link by", one.linker.as_ref().map(|it| it.display().to_string()).unwrap_or_default()),
        ("link", one.link_flags.clone()),
        ("take out", one.removed_flags.join(" ")),
        ("add to the linker script's SECTIONS", one.script.unwrap_or_default().to_owned()),
        ("ounce", one.settings.clone()),
    ];
    let mut places = places.iter().filter(|(_, flags)| !flags.is_empty());
    places.try_for_each(|(place, flags)| writeln!(out, "{:21}{place}: {flags}", ""))
}

pub fn paragraph(out: &mut impl Write, lines: &[String]) -> Result<()> {
    if lines.is_empty() { Ok(()) } else { writeln!(out, "\n{}", lines.join("\n")) }
}

fn changes<'a>(
    out: &mut impl Write,
    title: &str,
    all: impl Iterator<Item = &'a Change>,
) -> Result<()> {
    let all: Vec<_> = all.collect();
    if !all.is_empty() {
        writeln!(out, "\n{title}:")?;
    }
    let (shown, rest) = all.split_at(all.len().min(SHOWN_ITEMS));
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
        assert_eq!([bytes(1), signed_bytes(-1), signed_bytes(0)], ["1 byte", "-1 byte", "0 bytes"]);
        assert_eq!([percent(200, 150), percent(0, 0), percent(0, 8)], ["-25.00%", "", ""]);
    }
}
