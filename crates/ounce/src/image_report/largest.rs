//! Where to look next in an image that is too large.

use std::io::Write;

use ounce_build::linked::LinkedBinary;
use serde::Serialize;

use super::chains::RuntimeRow;
use super::{ImageReport, Row, tables, text};

const SHOWN_LINES: usize = 6;

/// A part of its report.
#[derive(Serialize)]
pub struct Largest {
    binary: String,
    libraries: Vec<Row>,
    runtime: Vec<RuntimeRow>,
    #[serde(skip)]
    tables: Vec<tables::Table>,
}

impl Largest {
    pub fn of(binary: &LinkedBinary) -> Self {
        let report = ImageReport::new(&binary.original.clone().unwrap_or_default(), &binary.image);
        let mut tables = report.size_tables(SHOWN_LINES);
        // Where one library has it all, only its files or its symbols say more.
        tables
            .retain(|table| table.lines.iter().filter(|it| !it.name.starts_with('(')).count() > 1);
        tables.truncate(1);
        tables.push(tables::runtime(&report));
        let ImageReport { libraries, runtime, .. } = report;
        Self { binary: binary.name.clone(), libraries, runtime, tables }
    }

    pub fn print(&self, out: &mut impl Write) -> std::io::Result<()> {
        writeln!(out, "\nThe largest parts of {}:", self.binary)?;
        self.tables.iter().try_for_each(|table| text::draw(out, table))
    }
}
