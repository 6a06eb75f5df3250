//! Adds an image's pieces up by symbol, file and library. Each list has every byte once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ounce_image::Image;
use ounce_image::owners::{Content, Piece};

use super::{Row, printable, source_name};

const NO_OWNER: &str = "(no owner)";

pub fn sections(image: &Image) -> Vec<Row> {
    sum(image.sections.iter().map(|section| Row {
        name: printable(&section.name),
        flash_bytes: section.flash_bytes(),
        ram_bytes: section.ram_bytes(),
        ..Row::default()
    }))
}

pub fn symbols(image: &Image, pieces: &[Piece]) -> Vec<Row> {
    sum(pieces.iter().map(|piece| {
        let section = &image[piece.section];
        let (name, stand_in) = match piece.content {
            Content::Symbol(id) => (source_name(image, id), NO_OWNER),
            Content::Unnamed => (format!("(unnamed in {})", printable(&section.name)), NO_OWNER),
            Content::Reserved => {
                (format!("(reserved in {})", printable(&section.name)), "(reserved)")
            }
            Content::Padding => ("(padding)".into(), "(padding)"),
        };
        let owner = |name: &Option<String>| Some(printable(name.as_deref().unwrap_or(stand_in)));
        Row {
            name,
            flash_bytes: piece.bytes.min(section.flash_bytes()),
            ram_bytes: piece.bytes.min(section.ram_bytes()),
            file: owner(&piece.owner.file),
            library: owner(&piece.owner.library),
        }
    }))
}

pub fn files(symbols: &[Row]) -> Vec<Row> {
    let as_file =
        |row: &Row| Row { name: row.file.clone().unwrap_or_default(), file: None, ..row.clone() };
    sum(symbols.iter().map(as_file))
}

pub fn libraries(symbols: &[Row]) -> Vec<Row> {
    sum(symbols.iter().map(|row| Row {
        name: row.library.clone().unwrap_or_default(),
        file: None,
        library: None,
        ..*row
    }))
}

/// Joins the rows that have the same name and owners. The largest in flash comes first.
fn sum(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let mut sums: BTreeMap<_, (u64, u64)> = BTreeMap::new();
    for Row { name, flash_bytes, ram_bytes, file, library } in rows {
        let (flash, ram) = sums.entry((name, file, library)).or_default();
        (*flash, *ram) = (*flash + flash_bytes, *ram + ram_bytes);
    }
    let row = |((name, file, library), (flash_bytes, ram_bytes))| Row {
        name,
        flash_bytes,
        ram_bytes,
        file,
        library,
    };
    let mut rows: Vec<_> = sums.into_iter().map(row).collect();
    rows.sort_by_key(|row| Reverse((row.flash_bytes, row.ram_bytes)));
    rows
}
