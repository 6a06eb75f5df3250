//! Matches the symbols of two builds of one program.

use ounce_formats::is_rust_symbol;
use rustc_hash::{FxHashMap, FxHashSet};

use super::places::Places;
use crate::{Image, Name, SectionId, SymbolId, lasting_name, names};

/// A lasting name, and the source file where several locals share that name.
pub type Key = (String, Option<String>);

pub struct Side<'a> {
    pub image: &'a Image,
    pub places: Places,
    /// For each symbol, one for each of its names.
    keys: Vec<Vec<Key>>,
    symbols: FxHashMap<Key, Vec<SymbolId>>,
}

pub struct Pair<'a> {
    pub stock: Side<'a>,
    pub changed: Side<'a>,
}

impl<'a> Pair<'a> {
    pub fn new(stock: &'a Image, changed: &'a Image) -> Self {
        let mut keys = [stock, changed].map(|image| {
            Vec::from_iter(image.symbols.iter().map(|it| Vec::from_iter(it.names.iter().map(key))))
        });
        // LTO changes which symbols are local, so a file counts only where it must.
        let mut shared = FxHashSet::default();
        for side in &keys {
            let mut files = FxHashMap::default();
            let clashing = side
                .iter()
                .flatten()
                .filter(|(name, file)| *files.entry(name).or_insert(file) != file);
            shared.extend(clashing.map(|(name, _)| name.clone()));
        }
        for (name, file) in keys.iter_mut().flatten().flatten() {
            file.take_if(|_| !shared.contains(name));
        }
        let [stock_keys, changed_keys] = keys;
        Self { stock: Side::new(stock, stock_keys), changed: Side::new(changed, changed_keys) }
    }
}

impl<'a> Side<'a> {
    fn new(image: &'a Image, keys: Vec<Vec<Key>>) -> Self {
        let mut symbols: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, own) in image.symbol_ids().zip(&keys) {
            own.iter().for_each(|key| symbols.entry(key.clone()).or_default().push(id));
        }
        Self { image, places: Places::new(image), keys, symbols }
    }

    pub fn keys(&self, id: SymbolId) -> &[Key] {
        &self.keys[id.0]
    }

    /// Several for a function that has been cloned, or whose name leaves out generic arguments.
    pub fn with_key(&self, key: &Key) -> &[SymbolId] {
        self.symbols.get(key).map_or(&[], Vec::as_slice)
    }

    /// The same symbol on the other side. None if that has inlined it away.
    pub fn counterparts<'o>(&self, id: SymbolId, other: &'o Side<'_>) -> &'o [SymbolId] {
        self.keys(id)
            .iter()
            .map(|key| other.with_key(key))
            .find(|ids| !ids.is_empty())
            .unwrap_or(&[])
    }

    pub fn name(&self, id: SymbolId) -> String {
        lasting_name(self.image[id].name())
    }

    pub fn section(&self, id: SymbolId) -> SectionId {
        self.image[id].start.section
    }

    pub fn is_fragment(&self, id: SymbolId) -> bool {
        names::is_fragment(self.image[id].name())
    }
}

/// A Rust path is unique by itself, and outlined code belongs to no file.
fn key(name: &Name) -> Key {
    let has_file = !is_rust_symbol(&name.text) && !names::is_outlined(&name.text);
    (lasting_name(&name.text), name.file.clone().filter(|_| has_file))
}
