//! What `report` finds in an image, as data that its text, JSON, Markdown and HTML forms all show.

mod chains;
mod changes;
mod html;
mod largest;
mod markdown;
mod rows;
mod stack;
mod tables;
mod text;
mod treemap;

use std::path::Path;

pub use chains::Why;
pub use changes::Changes;
pub use html::page;
pub use largest::Largest;
pub use markdown::comment;
use ounce_formats::file::{Format, Version};
use ounce_image::stack::Stacks;
use ounce_image::{Architecture, Image, SymbolId, lasting_name};
use serde::{Deserialize, Serialize};
pub use stack::StackRow;
pub use text::{chain, summary};

use crate::names;

pub static FORMAT: Format = Format {
    name: "base",
    max_bytes: 2 << 30,
    remedy: "Name an ELF or wasm image, or what `ounce report --json` printed.",
};

/// Users store it, as the base of later reports.
#[derive(Default, Deserialize, Serialize)]
pub struct ImageReport {
    #[serde(default)]
    pub version: Version<1>,
    #[serde(default)]
    pub image: String,
    pub flash_bytes: u64,
    pub ram_bytes: u64,
    pub regions: Vec<RegionRow>,
    #[serde(default)]
    pub sections: Vec<Row>,
    #[serde(default)]
    pub owners: Owners,
    pub libraries: Vec<Row>,
    pub files: Vec<Row>,
    pub symbols: Vec<Row>,
    pub stack: Vec<StackRow>,
    /// Every reason in the image why a figure for the stack is a lower bound.
    #[serde(default)]
    pub unknown: Vec<String>,
    #[serde(default)]
    pub runtime: Vec<chains::RuntimeRow>,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub why: Option<Why>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub base: Option<Box<ImageReport>>,
}

/// Where the names of libraries and files come from.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Owners {
    Map,
    DebugInfo,
    #[default]
    Symbols,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Row {
    pub name: String,
    pub flash_bytes: u64,
    pub ram_bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
}

#[derive(Deserialize, Serialize)]
pub struct RegionRow {
    pub name: String,
    pub origin: u64,
    pub capacity: Option<u64>,
    pub bytes: u64,
    pub flash_bytes: u64,
    pub ram_bytes: u64,
}

impl ImageReport {
    pub fn new(path: &Path, image: &Image) -> Self {
        let folder = std::path::absolute(path).unwrap_or_default().with_file_name("");
        let (ownership, stacks) = (image.ownership(&folder.to_string_lossy()), Stacks::new(image));
        let owners = match (&image.map, ownership.has_debug_info) {
            (Some(_), _) => Owners::Map,
            (None, true) => Owners::DebugInfo,
            (None, false) => Owners::Symbols,
        };
        let symbols = rows::symbols(image, &ownership.pieces);
        let regions = image.regions.iter().map(|region| RegionRow {
            name: printable(&region.name),
            origin: region.origin,
            capacity: region.capacity,
            bytes: region.bytes,
            flash_bytes: region.flash_bytes,
            ram_bytes: region.ram_bytes,
        });
        Self {
            image: printable(&path.file_name().unwrap_or_default().to_string_lossy()),
            flash_bytes: image.flash_bytes(),
            ram_bytes: image.ram_bytes(),
            regions: regions.collect(),
            sections: rows::sections(image),
            owners,
            libraries: rows::libraries(&symbols),
            files: rows::files(&symbols),
            symbols,
            stack: stack::rows(image, &stacks),
            unknown: stack::all_reasons(image, &stacks),
            runtime: chains::runtime_rows(image),
            notes: notes(image, owners),
            ..Self::default()
        }
    }

    pub fn set_base(&mut self, base: Self) {
        if base.owners != self.owners {
            self.notes.push(
                "Libraries and files are not compared, since the base has its owners from another source. \
                 Give both sides a map, with --map and --base-map, or neither."
                    .into(),
            );
        }
        (self.changes, self.base) = (Some(Changes::new(&base, self)), Some(Box::new(base)));
    }
}

fn notes(image: &Image, owners: Owners) -> Vec<String> {
    let is_wasm = image.architecture == Architecture::Wasm;
    let custom_bytes = (image.file().len() as u64).saturating_sub(image.flash_bytes());
    let notes = [
        (!image.has_symbol_table && !is_wasm).then(|| {
            "The image is stripped, so the report lacks its symbols, references and stack. \
             Name the file from before `strip`."
                .into()
        }),
        (!image.has_symbol_table && is_wasm).then(|| {
            "The module is stripped of its names, so functions go by their numbers.".into()
        }),
        (owners == Owners::Symbols).then(|| {
            "It has no debug information, so only the names of symbols tell who owns a byte. \
             Compile with -g, which adds nothing to flash, or give --map."
                .into()
        }),
        (image.architecture == Architecture::Other).then(|| {
            "References and the stack are missing, since ounce reads only the code of Arm, AArch64, RISC-V, x86-64 and wasm."
                .into()
        }),
        (is_wasm && custom_bytes > 0).then(|| {
            format!("Flash leaves out {} of custom sections.", crate::report::text::bytes(custom_bytes))
        }),
    ];
    notes.into_iter().flatten().collect()
}

/// A symbol as the source names it, and as the next build will too.
pub fn source_name(image: &Image, symbol: SymbolId) -> String {
    match lasting_name(image[symbol].name()) {
        name if name == ounce_formats::OUTLINED_PREFIX => "(outlined code)".into(),
        name => printable(&names::readable(&name)),
    }
}

/// The symbols that the user can mean by `typed`. An exact name goes before a part of one.
pub fn symbols_named(image: &Image, typed: &str) -> Vec<SymbolId> {
    let with = |is_meant: &dyn Fn(&str) -> bool| -> Vec<_> {
        image
            .symbol_ids()
            .filter(|&id| image[id].names.iter().any(|it| is_meant(&it.text)))
            .collect()
    };
    let exact = with(&|name| name == typed || lasting_name(name) == typed);
    if exact.is_empty() {
        with(&|name| names::answers_to(&lasting_name(name), typed))
    } else {
        exact
    }
}

/// Names come from a file, and must not break a line or steer a terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
