//! A report as one page with treemaps, which loads nothing and runs no script.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use minijinja::{Environment, context};
use serde::Serialize;

use super::treemap::{Rectangle, layout};
use super::{ImageReport, Row, tables};
use crate::report::text::grouped;

/// JSON has the rest of each list.
const LISTED_LINES: usize = 1000;
const WIDTH: f64 = 1000.0;
const LABEL_HEIGHT: f64 = 16.0;
/// Tiles with less area than this are joined, since they could be neither seen nor pointed at.
const LEAST_AREA: f64 = 60.0;

#[derive(Serialize)]
struct Treemap {
    title: &'static str,
    height: f64,
    tiles: Vec<Tile>,
}

#[derive(Serialize)]
struct Tile {
    #[serde(flatten)]
    place: Rectangle,
    /// A file's tile lies under those of its symbols.
    is_file: bool,
    hue: usize,
    name: String,
    owner: String,
    bytes: u64,
}

/// A name and a size, with what it holds.
type Item<T> = (String, u64, T);

pub fn page(report: &ImageReport) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.add_filter("grouped", grouped);
    // The name's extension turns on escaping.
    environment.add_template("report.html", include_str!("report.html"))?;
    let treemaps = [
        treemap("Flash", 620.0, report, |row| row.flash_bytes),
        treemap("RAM", 260.0, report, |row| row.ram_bytes),
    ];
    let mut lists = report.changed_tables(LISTED_LINES);
    lists.push(tables::stack(&report.stack, LISTED_LINES));
    lists.push(tables::sizes("Sections", &report.sections, LISTED_LINES));
    lists.extend(report.size_tables(LISTED_LINES));
    let summary = [tables::regions(report), tables::runtime(report)];
    let (image, headline, notes) = (&report.image, report.headline(), &report.notes);
    let values = context!(image, headline, notes, summary, treemaps, lists, width => WIDTH);
    environment.get_template("report.html")?.render(values)
}

fn treemap(
    title: &'static str,
    height: f64,
    report: &ImageReport,
    bytes: fn(&Row) -> u64,
) -> Treemap {
    let mut libraries: BTreeMap<_, BTreeMap<_, Vec<Item<()>>>> = BTreeMap::new();
    for row in report.symbols.iter().filter(|row| bytes(row) > 0) {
        let [library, file] = [&row.library, &row.file].map(|it| it.clone().unwrap_or_default());
        libraries.entry(library).or_default().entry(file).or_default().push((
            row.name.clone(),
            bytes(row),
            (),
        ));
    }
    let libraries = libraries.into_iter().map(|(library, files)| {
        parent(library, files.into_iter().map(|(file, symbols)| parent(file, symbols)).collect())
    });

    let mut tiles = Vec::new();
    let whole = Rectangle { x: 0.0, y: 0.0, width: WIDTH, height };
    for (number, ((library, bytes, files), place)) in
        arrange(libraries.collect(), whole).enumerate()
    {
        // The golden angle keeps neighbours' hues far apart.
        let hue = (210 + 137 * number) % 360;
        if files.is_empty() {
            tiles.push(Tile {
                place,
                is_file: true,
                hue,
                name: library.clone(),
                owner: String::new(),
                bytes,
            });
        }
        for ((file, bytes, symbols), mut place) in arrange(files, place) {
            let owner = format!("{file} in {library}");
            tiles.push(Tile {
                place,
                is_file: true,
                hue,
                name: file,
                owner: library.clone(),
                bytes,
            });
            if place.height > 2.5 * LABEL_HEIGHT {
                (place.y, place.height) = (place.y + LABEL_HEIGHT, place.height - LABEL_HEIGHT);
            }
            tiles.extend(arrange(symbols, place).map(|((name, bytes, ()), place)| Tile {
                place,
                is_file: false,
                hue,
                name,
                owner: owner.clone(),
                bytes,
            }));
        }
    }
    Treemap { title, height, tiles }
}

fn parent<T>(name: String, children: Vec<Item<T>>) -> Item<Vec<Item<T>>> {
    (name, children.iter().map(|child| child.1).sum(), children)
}

/// From the largest down, with the tiny ones joined into one.
fn arrange<T: Default>(
    mut items: Vec<Item<T>>,
    place: Rectangle,
) -> impl Iterator<Item = (Item<T>, Rectangle)> {
    items.sort_by_key(|item| Reverse(item.1));
    let area_per_byte =
        place.width * place.height / items.iter().map(|item| item.1).sum::<u64>() as f64;
    let visible = items.partition_point(|item| item.1 as f64 * area_per_byte >= LEAST_AREA);
    if items.len() > visible + 1 {
        let tiny = items.split_off(visible);
        items.push((
            format!("{} smaller", tiny.len()),
            tiny.iter().map(|item| item.1).sum(),
            T::default(),
        ));
    }
    let places = layout(&Vec::from_iter(items.iter().map(|item| item.1)), place);
    items.into_iter().zip(places)
}
