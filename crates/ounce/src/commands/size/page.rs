//! An evaluation as one page, with a scatter plot on logarithmic axes.

use minijinja::{Environment, context};

use super::evaluation::Evaluation;
use crate::names;

/// The side of the plot, in the units of its picture.
const SIDE: f64 = 500.0;

pub fn render(evaluation: &Evaluation, worst_shown: usize) -> Result<String, minijinja::Error> {
    let sizes = evaluation.functions.iter().map(|one| one.actual_bytes.max(one.estimated_bytes));
    let decades = sizes.max().unwrap_or(1).max(1).ilog10() + 1;
    let mut environment = Environment::new();
    environment.add_filter("readable", |name: &str| names::readable(name));
    environment.add_filter("brief", |name: &str| names::brief(name));
    environment.add_filter("percent", |share: f64| format!("{:.1}%", 100.0 * share));
    environment.add_filter("position", move |bytes: i64| {
        format!("{:.1}", (bytes.max(1) as f64).log10() / f64::from(decades) * SIDE)
    });
    // The name's extension turns on escaping.
    environment.add_template("page.html", include_str!("page.html"))?;
    let ticks: Vec<_> = (0..=decades).map(|decade| 10i64.pow(decade)).collect();
    environment
        .get_template("page.html")?
        .render(context!(evaluation, ticks, worst_shown, side => SIDE))
}
