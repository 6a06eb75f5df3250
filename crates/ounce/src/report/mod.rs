//! What `compare` found, as data that the text, JSON and HTML forms all show.

mod activity;
mod checks;
mod html;
mod notes;
mod suggestion;
pub mod text;

use std::collections::BTreeMap;

pub use activity::Activity;
pub use checks::{Hazard, Stack};
pub use html::page;
pub use notes::{link_description, notes, replay_notes};
use ounce_build::linked::{LinkedBinary, Overflow};
use ounce_build::project::Project;
use ounce_build::trial::{AsFound, Built};
use ounce_image::lasting_name;
use serde::Serialize;
pub use suggestion::Suggestion;

use crate::names;

#[derive(Serialize)]
pub struct Report {
    /// Before `--oz`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_built_bytes: Option<u64>,
    pub stock_bytes: u64,
    pub ounce_bytes: u64,
    /// With `--always-inline weigh`, where `--suggest` tried that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weigh_bytes: Option<u64>,
    pub link: &'static str,
    #[serde(flatten)]
    pub activity: Activity,
    /// Code of the build that both sides hold as it was found.
    pub not_rebuilt: Vec<AsFound>,
    /// The lines of the decisions file that apply to nothing.
    pub unmatched_lines: Vec<String>,
    pub binaries: Vec<Binary>,
    pub hazards: Vec<Hazard>,
    pub grown_frames: Vec<Change>,
    /// With `--suggest`, those that pay, from the largest saving down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestions: Option<Vec<Suggestion>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all_suggestions: Option<Suggestion>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Region {
    pub name: String,
    pub capacity: u64,
    pub stock_bytes: u64,
    pub ounce_bytes: u64,
}

#[derive(Serialize)]
pub struct Binary {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_built_bytes: Option<u64>,
    pub stock_bytes: u64,
    pub ounce_bytes: u64,
    /// The user's own binary, if it has been built.
    pub on_disk_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wasm_opt: Option<bool>,
    pub stock_overflows: Vec<Overflow>,
    pub ounce_overflows: Vec<Overflow>,
    pub regions: Vec<Region>,
    pub sections: Vec<Change>,
    pub functions: Vec<Change>,
    pub stack: Vec<Stack>,
}

/// Something whose size differs. Zero bytes means that it is absent.
#[derive(Serialize)]
pub struct Change {
    pub name: String,
    pub stock_bytes: u64,
    pub ounce_bytes: u64,
}

impl Change {
    pub fn delta(&self) -> i64 {
        delta(self.stock_bytes, self.ounce_bytes)
    }
}

pub fn delta(old: u64, new: u64) -> i64 {
    new.cast_signed() - old.cast_signed()
}

impl Report {
    pub fn new(project: &Project, as_built: Option<&Built>, stock: &Built, ounce: &Built) -> Self {
        let mut binaries = Binary::all(&stock.binaries, &ounce.binaries);
        for (binary, image) in binaries.iter_mut().zip(as_built.iter().flat_map(|it| &it.binaries))
        {
            binary.as_built_bytes = Some(image.bytes);
        }
        let as_typed = &as_built.unwrap_or(stock).binaries;
        let decisions = ounce.variant.as_ref().map(|variant| &variant.decisions);
        let mut notes = notes(project, ounce, as_typed, &stock.binaries, &ounce.binaries);
        notes.extend(
            decisions.and_then(|decisions| notes::foreign_decisions(project, decisions, ounce)),
        );
        // A line may be meant for a binary that was left out.
        let checked = decisions.filter(|_| !project.is_narrowed);
        let unmatched_lines =
            checked.map(|it| activity::unmatched_lines(it, ounce)).unwrap_or_default();
        let quoted: Vec<_> = unmatched_lines.iter().map(|line| format!("`{line}`")).collect();
        notes.extend((!quoted.is_empty()).then(|| {
            format!(
                "In the decisions file, nothing in this build matches {}.",
                text::listed(&quoted)
            )
        }));
        Self {
            as_built_bytes: as_built.map(Built::bytes),
            stock_bytes: stock.bytes(),
            ounce_bytes: ounce.bytes(),
            weigh_bytes: None,
            link: if project.has_links() { "replayed" } else { "synthetic" },
            activity: Activity::new(project, ounce, &binaries),
            not_rebuilt: ounce.not_rebuilt().cloned().collect(),
            unmatched_lines,
            binaries,
            suggestions: None,
            all_suggestions: None,
            grown_frames: checks::grown_frames(&stock.binaries, &ounce.binaries),
            hazards: Vec::new(),
            notes,
        }
    }
}

impl Binary {
    pub fn all(stock: &[LinkedBinary], ounce: &[LinkedBinary]) -> Vec<Self> {
        let binary = |(stock, ounce): (&LinkedBinary, &LinkedBinary)| Self {
            name: stock.name.clone(),
            as_built_bytes: None,
            stock_bytes: stock.bytes,
            ounce_bytes: ounce.bytes,
            on_disk_bytes: stock.original_bytes(),
            wasm_opt: stock.wasm_opt,
            stock_overflows: stock.overflows.clone(),
            ounce_overflows: ounce.overflows.clone(),
            regions: (stock.regions.iter().zip(&ounce.regions))
                .map(|(old, new)| Region {
                    name: old.name.clone(),
                    capacity: old.capacity.unwrap_or_default(),
                    stock_bytes: old.extent_bytes,
                    ounce_bytes: new.extent_bytes,
                })
                .collect(),
            sections: changes([stock, ounce].map(|image| image.sections.clone())),
            functions: changes([stock, ounce].map(function_sizes)),
            stack: Stack::all(stock, ounce),
        };
        stock.iter().zip(ounce).map(binary).collect()
    }

    /// A sentence, if it is larger than stock.
    pub fn growth(&self) -> Option<String> {
        let bytes = self.ounce_bytes.checked_sub(self.stock_bytes).filter(|&bytes| bytes > 0)?;
        Some(format!("{} is {} larger than stock", self.name, text::bytes(bytes)))
    }
}

fn function_sizes(image: &LinkedBinary) -> Vec<(String, u64)> {
    let named = image.functions.iter().filter_map(|function| {
        let names = function.symbols.iter().map(|symbol| lasting_name(&symbol.name));
        Some((
            if function.is_outlined() { "(outlined code)".into() } else { names.min()? },
            function.bytes,
        ))
    });
    named.collect()
}

/// From the largest saving to the largest growth. Things of one name are added up.
fn changes(sides: [Vec<(String, u64)>; 2]) -> Vec<Change> {
    let mut sizes: BTreeMap<String, [u64; 2]> = BTreeMap::new();
    for (side, all) in sides.into_iter().enumerate() {
        all.into_iter().for_each(|(name, bytes)| sizes.entry(name).or_default()[side] += bytes);
    }
    let differing = sizes.into_iter().filter(|(_, [stock, ounce])| stock != ounce);
    let mut changes: Vec<_> = differing
        .map(|(name, [stock_bytes, ounce_bytes])| Change {
            name: names::readable(&name),
            stock_bytes,
            ounce_bytes,
        })
        .collect();
    changes.sort_by_key(Change::delta);
    changes
}
