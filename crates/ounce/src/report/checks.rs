//! What the image checker says of the two sides: hazards, stack depths and frames.

use ounce_build::linked::LinkedBinary;
use ounce_formats::decisions::Pattern;
use ounce_image::check;
use serde::Serialize;

use super::{Change, delta};
use crate::image_report::source_name;
use crate::names::readable;

#[derive(Serialize)]
pub struct Hazard {
    pub kind: &'static str,
    pub binary: String,
    pub function: String,
    pub description: String,
    /// Lines for a decisions file.
    pub remedy: Vec<String>,
}

#[derive(Serialize)]
pub struct Stack {
    pub entry: String,
    pub stock_bytes: u64,
    pub ounce_bytes: u64,
    /// Whether neither figure is a lower bound.
    pub is_exact: bool,
    pub in_vector_table: bool,
}

impl Hazard {
    pub fn new((binary, hazard): (String, check::Hazard)) -> Self {
        let line = |name: &String| format!("stock {}", Pattern::Function(name.clone()));
        Self {
            kind: hazard.kind(),
            binary,
            function: readable(&hazard.function),
            description: hazard.describe(readable),
            remedy: hazard.to_blame.iter().map(line).collect(),
        }
    }
}

impl Stack {
    /// From the deepest down.
    pub fn all(stock: &LinkedBinary, ounce: &LinkedBinary) -> Vec<Self> {
        let handlers = ounce.image.interrupt_handlers();
        let row = |depth: check::EntryDepth| Self {
            entry: source_name(&ounce.image, depth.entry),
            stock_bytes: depth.stock_bytes,
            ounce_bytes: depth.bytes,
            // A call to a symbol that is missing is linked to lead nowhere.
            is_exact: depth.is_exact && ounce.unresolved.is_empty(),
            in_vector_table: handlers.contains(&depth.entry),
        };
        check::entry_depths(&stock.image, &ounce.image).into_iter().map(row).collect()
    }

    pub fn delta(&self) -> i64 {
        delta(self.stock_bytes, self.ounce_bytes)
    }
}

/// From the largest growth down.
pub fn grown_frames(stock: &[LinkedBinary], ounce: &[LinkedBinary]) -> Vec<Change> {
    let pairs = stock.iter().zip(ounce);
    let grown = pairs.flat_map(|(old, new)| check::grown_frames(&old.image, &new.image));
    // Several binaries may have the same function.
    let grown = std::collections::BTreeSet::from_iter(grown).into_iter();
    let mut changes = Vec::from_iter(grown.map(|(name, stock_bytes, ounce_bytes)| Change {
        name: readable(&name),
        stock_bytes,
        ounce_bytes,
    }));
    changes.sort_by_key(|change| -change.delta());
    changes
}
