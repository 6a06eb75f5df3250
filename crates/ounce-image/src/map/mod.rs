//! A linker's map: which object each piece of the image came from.

mod gnu;
mod lld;

use std::path::Path;

use ounce_formats::file::{FileError, Format};
use rustc_hash::FxHashMap;

use crate::{Architecture, Image, Location, Region, SectionId};

pub static FORMAT: Format = Format {
    name: "linker map",
    max_bytes: 4 << 30,
    remedy: "Name the file that GNU ld or lld wrote for this image with -Wl,-Map=FILE.",
};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MapError {
    #[error("it is not a map of GNU ld or lld")]
    Unknown,
    #[error("it is from another link: its {0} differs from the image's")]
    OtherLink(String),
    #[error("it is truncated or from another link: it lacks the image's {0}")]
    Lacks(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map {
    /// Only GNU ld lists them.
    pub regions: Vec<Region>,
    pub sections: Vec<OutputSection>,
    /// The symbols that a script or `--defsym` sets.
    pub assigned: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputSection {
    pub name: String,
    pub address: u64,
    pub bytes: u64,
    pub inputs: Vec<InputSection>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputSection {
    pub name: String,
    /// A path, or `ARCHIVE(MEMBER)`.
    pub object: String,
    pub address: u64,
    pub bytes: u64,
}

impl Map {
    pub fn parse(text: &str) -> Result<Self, MapError> {
        let text = text.trim_start_matches('\u{feff}');
        lld::parse(text).or_else(|| gnu::parse(text)).ok_or(MapError::Unknown)
    }

    fn add_input(&mut self, name: &str, object: &str, address: u64, bytes: u64) {
        if let Some(output) = self.sections.last_mut().filter(|_| bytes > 0) {
            let (name, object) = (name.to_owned(), object.to_owned());
            output.inputs.push(InputSection { name, object, address, bytes });
        }
    }

    /// Takes note of a statement such as `malloc = pool_malloc`. `PROVIDE` replaces nothing.
    fn add_statement(&mut self, statement: &str) {
        let name = statement.split_once(" = ").map(|(name, _)| name.trim());
        let name = name.filter(|name| *name != "." && !name.contains([' ', '(']));
        self.assigned.extend(name.map(str::to_owned));
    }
}

impl Image {
    pub fn read_map(&mut self, path: &Path) -> Result<(), FileError> {
        // Paths need not be UTF-8.
        let map = Map::parse(&String::from_utf8_lossy(&FORMAT.read(path)?));
        map.and_then(|map| self.set_map(map)).map_err(|error| FORMAT.error(path, error))
    }

    pub fn set_map(&mut self, map: Map) -> Result<(), MapError> {
        let listed = self.outputs_in(&map);
        // Tools may add to an image after its link, but they leave its code as it is.
        for id in self.section_ids().filter(|&id| self[id].is_code) {
            let (section, name) = (&self[id], format!("section {}", self[id].name));
            match listed.get(&id) {
                Some(output) if output.bytes == section.bytes => {}
                None if !map.sections.iter().any(|it| it.name == section.name) => {
                    if Some(id) == self.main_code() {
                        return Err(MapError::Lacks(name));
                    }
                }
                _ => return Err(MapError::OtherLink(name)),
            }
        }
        self.set_regions(&map.regions);
        self.map = Some(map);
        Ok(())
    }

    fn outputs_in<'m>(&self, map: &'m Map) -> FxHashMap<SectionId, &'m OutputSection> {
        let is_wasm = self.architecture == Architecture::Wasm;
        let key = |name: &str, address: u64| {
            (if is_wasm { name.to_lowercase() } else { name.into() }, address)
        };
        let outputs: FxHashMap<_, _> =
            map.sections.iter().map(|output| (key(&output.name, output.address), output)).collect();
        let find =
            |id: SectionId| Some((id, *outputs.get(&key(&self[id].name, self[id].address))?));
        self.section_ids().filter_map(find).collect()
    }

    /// The input sections that the map lists, in the order of their locations.
    pub fn inputs(&self) -> Vec<(Location, &InputSection)> {
        let mut inputs = Vec::new();
        for (section, output) in self.map.iter().flat_map(|map| self.outputs_in(map)) {
            let addresses = self[section].addresses();
            // wasm-ld's offsets may leave out the section's header.
            let end = output.inputs.last().map(|it| it.address.saturating_add(it.bytes));
            let end = end.filter(|_| self.architecture == Architecture::Wasm);
            let shift = end.map_or(0, |end| addresses.end.saturating_sub(end));
            let placed = output
                .inputs
                .iter()
                .map(|it| (Location { section, address: it.address.saturating_add(shift) }, it));
            inputs.extend(placed.filter(|(at, _)| addresses.contains(&at.address)));
        }
        inputs.sort_by_key(|(at, _)| *at);
        inputs
    }
}

/// Splits off the first word, and leaves the spaces after it.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}
