//! What an image is made of, and how to find things in it by address.

use std::ops::{Index, Range};
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::Body;
use crate::map::Map;
use crate::regions::Region;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Architecture {
    Arm,
    AArch64,
    /// Zcmp's pushes and pops take the encodings of other instructions.
    RiscV {
        is_64_bit: bool,
        has_zcmp: bool,
    },
    X86_64,
    Wasm,
    /// Its sizes are known, but its code is not read.
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub(crate) usize);

impl SymbolId {
    /// Its position in [`Image::symbols`].
    pub fn index(self) -> usize {
        self.0
    }
}

/// An address alone is not enough, since overlays share theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub section: SectionId,
    pub address: u64,
}

/// A section that takes memory. In wasm, an address is an offset in the file.
#[derive(Clone, Debug, Default)]
pub struct Section {
    pub name: String,
    pub address: u64,
    pub bytes: u64,
    /// Where its contents are programmed. `None` if it only reserves memory.
    pub load_address: Option<u64>,
    pub takes_ram: bool,
    pub is_code: bool,
    pub is_writable: bool,
    /// Its addresses are those of a template, or of nothing, so no code refers to them.
    pub(crate) is_unaddressed: bool,
    pub(crate) index_in_file: usize,
    pub(crate) file_range: Range<usize>,
}

impl Section {
    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.bytes
    }

    pub fn flash_bytes(&self) -> u64 {
        if self.load_address.is_some() { self.bytes } else { 0 }
    }

    pub fn ram_bytes(&self) -> u64 {
        if self.takes_ram { self.bytes } else { 0 }
    }

    /// Whether start-up code or an overlay manager copies it to where it runs.
    pub(crate) fn is_copied(&self) -> bool {
        self.load_address.is_some_and(|load| load != self.address)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// As the symbol table has it.
    pub text: String,
    /// For a local symbol, the name of its source file, without folders.
    pub file: Option<String>,
}

/// A function or a variable. Those of hand-written assembly may overlap.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// Several where aliases or identical code share an address. The first is the one to show.
    pub names: Vec<Name>,
    pub start: Location,
    pub bytes: u64,
    pub is_function: bool,
    /// Without one, it is taken to reach the next symbol.
    pub has_size: bool,
    pub(crate) is_thumb: bool,
}

impl Symbol {
    pub fn name(&self) -> &str {
        &self.names[0].text
    }

    pub fn addresses(&self) -> Range<u64> {
        self.start.address..self.start.address + self.bytes
    }
}

/// What the loader writes to a word of the image.
#[derive(Clone, Debug)]
pub(crate) enum LoadedWord {
    Address(u64),
    Import(String),
}

#[derive(Debug, Default)]
pub struct Image {
    pub architecture: Architecture,
    /// Whether an operating system or a wasm engine loads it.
    pub is_hosted: bool,
    /// By address.
    pub sections: Vec<Section>,
    /// By section and address.
    pub symbols: Vec<Symbol>,
    pub regions: Vec<Region>,
    pub map: Option<Map>,
    /// False for a stripped image, which has its exported symbols at most.
    pub has_symbol_table: bool,
    /// Where a loader or an engine enters it: its entry address, and what it exports.
    pub(crate) exports: Vec<SymbolId>,
    /// The data inside code, as mapping symbols show it, with the address at which each run ends.
    pub(crate) data_in_code: Vec<(Location, u64)>,
    pub(crate) loaded_words: FxHashMap<u64, LoadedWord>,
    /// After a link with `--emit-relocs`, the places that hold an address rather than a number.
    pub(crate) relocated: Option<FxHashSet<u64>>,
    /// Likewise, the places that name a symbol which a static link left unresolved.
    pub(crate) unresolved: FxHashMap<u64, String>,
    /// The names of addresses outside the image, such as those of functions in ROM.
    pub(crate) absolute_names: FxHashMap<u64, String>,
    /// What RISC-V code expects in `gp`.
    pub(crate) global_pointer: Option<u64>,
    pub(crate) word_bytes: u64,
    pub(crate) is_little_endian: bool,
    pub(crate) file: Vec<u8>,
    /// For each section, the highest end among those up to it.
    reach: OnceLock<Vec<u64>>,
    pub(crate) bodies: OnceLock<Vec<Body>>,
}

/// How many symbols may lie inside another before a search by address misses the outer one.
const MAX_NESTED_SYMBOLS: usize = 8;

impl Image {
    pub(crate) fn new(architecture: Architecture, sections: Vec<Section>) -> Self {
        let (is_hosted, word_bytes, is_little_endian) = (true, 4, true);
        Self { architecture, is_hosted, sections, word_bytes, is_little_endian, ..Self::default() }
    }

    /// What gets programmed, without the gaps between sections. For wasm, the file without its
    /// custom sections.
    pub fn flash_bytes(&self) -> u64 {
        self.sections.iter().map(Section::flash_bytes).sum()
    }

    pub fn ram_bytes(&self) -> u64 {
        self.sections.iter().map(Section::ram_bytes).sum()
    }

    /// The file that it was read from.
    pub fn file(&self) -> &[u8] {
        &self.file
    }

    pub fn section_ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        (0..self.sections.len()).map(SectionId)
    }

    pub fn symbol_ids(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.symbols.len()).map(SymbolId)
    }

    pub fn functions(&self) -> impl Iterator<Item = SymbolId> {
        self.symbol_ids().filter(|&id| self[id].is_function)
    }

    pub(crate) fn symbols_in(&self, section: SectionId) -> impl Iterator<Item = SymbolId> + use<> {
        let first = self.symbols.partition_point(|symbol| symbol.start.section < section);
        let end = self.symbols.partition_point(|symbol| symbol.start.section <= section);
        (first..end).map(SymbolId)
    }

    /// Where `address` leads for code or data in the section `from`. That is several places if it
    /// names one of several overlays from outside them.
    pub(crate) fn locate(&self, address: u64, from: Option<SectionId>) -> Vec<Location> {
        let holds =
            |id: &SectionId| !self[*id].is_unaddressed && self[*id].addresses().contains(&address);
        if let Some(section) = from.filter(holds) {
            return vec![Location { section, address }];
        }
        let reach = self.reach.get_or_init(|| {
            let highest = |most: &mut u64, section: &Section| {
                *most = section.addresses().end.max(*most);
                Some(*most)
            };
            self.sections.iter().scan(0, highest).collect()
        });
        let first = reach.partition_point(|&end| end <= address);
        let end = self.sections.partition_point(|section| section.address <= address);
        let sections = (first..end).map(SectionId).filter(holds);
        sections.map(|section| Location { section, address }).collect()
    }

    /// The innermost symbol that holds the location.
    pub fn symbol_at(&self, at: Location) -> Option<SymbolId> {
        let end = self.symbols.partition_point(|symbol| symbol.start <= at);
        (0..end).rev().take(MAX_NESTED_SYMBOLS).map(SymbolId).find(|&id| {
            self[id].start.section == at.section && self[id].addresses().contains(&at.address)
        })
    }

    /// The function that a pointer with this value calls.
    pub(crate) fn function_for_pointer(
        &self,
        value: u64,
        from: Option<SectionId>,
    ) -> Option<SymbolId> {
        let is_thumb = self.architecture == Architecture::Arm && value & 1 == 1;
        self.locate(value - u64::from(is_thumb), from).into_iter().find_map(|at| {
            let id = self.symbol_at(at)?;
            let symbol = &self[id];
            (symbol.is_function && symbol.start == at && symbol.is_thumb == is_thumb).then_some(id)
        })
    }

    /// The contents from a location to the end of its section.
    pub(crate) fn contents_from(&self, at: Location) -> &[u8] {
        let section = &self[at.section];
        let offset = at.address.checked_sub(section.address).and_then(|it| it.try_into().ok());
        let contents = &self.file[section.file_range.clone()];
        offset.and_then(|offset: usize| contents.get(offset..)).unwrap_or_default()
    }

    /// A word of the size of a pointer, as it is once the image is loaded.
    pub(crate) fn word_at(&self, at: Location) -> Option<u64> {
        if let Some(loaded) = self.loaded_words.get(&at.address) {
            return if let LoadedWord::Address(address) = loaded { Some(*address) } else { None };
        }
        let bytes = self.contents_from(at).get(..self.word_bytes as usize)?.iter();
        let append = |word: u64, byte: &u8| word << 8 | u64::from(*byte);
        Some(if self.is_little_endian {
            bytes.rev().fold(0, append)
        } else {
            bytes.fold(0, append)
        })
    }

    /// False where relocations show that the instruction or word there holds only a number.
    pub(crate) fn may_hold_address(&self, address: u64) -> bool {
        self.relocated.as_ref().is_none_or(|places| places.contains(&address))
    }
}

impl Index<SectionId> for Image {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        &self.sections[id.0]
    }
}

impl Index<SymbolId> for Image {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0]
    }
}
