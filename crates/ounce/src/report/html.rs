//! A report as one page that loads nothing and runs no script.

use minijinja::{Environment, context};
use serde::Serialize;

use super::text::{grouped, percent, signed, signed_bytes};
use super::{Binary, Change, Report, delta};

/// In each direction. The table below the chart has them all.
const CHARTED_FUNCTIONS: usize = 15;

#[derive(Serialize)]
struct Bar {
    label: String,
    bytes: i64,
    /// Of the longest bar in its chart, in percent.
    length: u64,
}

pub fn page(report: &Report, link: &str) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.add_filter("grouped", grouped);
    environment.add_filter("signed", signed);
    environment.add_filter("signed_bytes", signed_bytes);
    environment.add_function("percent", percent);
    // The name's extension turns on escaping.
    environment.add_template("compare.html", include_str!("compare.html"))?;
    let charts = report
        .binaries
        .iter()
        .map(|one| context!(kinds => by_kind(one), functions => by_function(one)));
    let charts: Vec<_> = charts.collect();
    environment.get_template("compare.html")?.render(context!(report, charts, link))
}

/// The bars add up to the binary's change.
fn by_kind(binary: &Binary) -> Vec<Bar> {
    let kind = |change: &Change| match (change.stock_bytes, change.ounce_bytes) {
        (_, 0) => "no longer needed",
        (0, _) => "no longer inlined",
        _ if change.delta() < 0 => "smaller",
        _ => "larger",
    };
    let mut rows = Vec::new();
    for name in ["no longer needed", "smaller", "larger", "no longer inlined"] {
        let deltas: Vec<_> =
            binary.functions.iter().filter(|one| kind(one) == name).map(Change::delta).collect();
        rows.push((format!("Functions {name} ({})", deltas.len()), deltas.iter().sum()));
    }
    let in_functions: i64 = binary.functions.iter().map(Change::delta).sum();
    let rest = delta(binary.stock_bytes, binary.ounce_bytes) - in_functions;
    rows.push(("Data, padding and the rest".into(), rest));
    bars(rows)
}

fn by_function(binary: &Binary) -> Vec<Bar> {
    let (shrank, grew) =
        binary.functions.split_at(binary.functions.partition_point(|one| one.delta() < 0));
    let shown = shrank
        .iter()
        .take(CHARTED_FUNCTIONS)
        .chain(&grew[grew.len().saturating_sub(CHARTED_FUNCTIONS)..]);
    bars(shown.map(|change| (change.name.clone(), change.delta())).collect())
}

fn bars(rows: Vec<(String, i64)>) -> Vec<Bar> {
    let longest = rows.iter().map(|(_, bytes)| bytes.unsigned_abs()).max().unwrap_or(0).max(1);
    let bar = |(label, bytes): (String, i64)| Bar {
        label,
        bytes,
        length: (100 * bytes.unsigned_abs()).div_ceil(longest),
    };
    rows.into_iter().map(bar).collect()
}
