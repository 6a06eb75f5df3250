//! The size of a linked program, in all and by function.

mod crossings;
pub(crate) mod map;
mod outlined;
mod unwind;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use crossings::Crossing;
use object::elf::{SHF_ALLOC, SHT_NOBITS};
use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{Architecture, File, Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    /// For a local symbol, the name of its source file, without folders.
    pub file: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct LinkedFunction {
    /// More than one where aliases or identical code share an address.
    pub symbols: Vec<Symbol>,
    /// The symbol's size.
    pub code_bytes: u64,
    /// Its share of the code that the machine outliner took out of it.
    pub outlined_bytes: u64,
    /// With that share, its unwind entry and its exception and jump tables, and without padding.
    pub bytes: u64,
    /// The index of its output section.
    pub section: usize,
    /// Its calls into other output sections, once [`Image::find_crossings`] has run.
    pub crossings: Vec<Crossing>,
}

/// A memory region of the linker script that the image does not fit in.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Overflow {
    pub region: String,
    pub bytes: u64,
}

/// A memory region of the linker script, as the linker counts it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub name: String,
    pub capacity: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Image {
    pub name: String,
    /// Text and data as `llvm-size` counts them; for wasm, the file without custom sections.
    pub bytes: u64,
    /// The name and bytes of each section that counts.
    pub sections: Vec<(String, u64)>,
    pub functions: Vec<LinkedFunction>,
    pub overflows: Vec<Overflow>,
    /// In the link of all objects, each symbol that none defines, with some functions that use it.
    pub unresolved: BTreeMap<String, Vec<String>>,
    pub regions: Vec<Region>,
    /// For wasm, whether the link ran wasm-opt.
    pub wasm_opt: Option<bool>,
    /// Where the user's own build writes this binary.
    pub original: Option<PathBuf>,
}

/// By address.
type FunctionsByAddress = BTreeMap<u64, LinkedFunction>;

impl Image {
    /// `map` is lld's map of the same link. It shows which tables belong to which function.
    pub fn read(name: &str, path: &Path, map: Option<&Path>) -> Result<Self> {
        let unreadable = |cause: String| Error::Image { path: path.to_owned(), cause };
        let data = fs_err::read(path)?;
        let file = File::parse(&*data).map_err(|error| unreadable(error.to_string()))?;
        let sections = match &file {
            File::Elf32(elf) => loaded_sections(elf),
            File::Elf64(elf) => loaded_sections(elf),
            File::Wasm(_) => wasm_sections(&file),
            _ => return Err(unreadable("only ELF and wasm are supported".into())),
        };
        let is_wasm = matches!(file, File::Wasm(_));
        let bytes = if is_wasm {
            stripped_wasm_bytes(&file, data.len() as u64)
        } else {
            sections.iter().map(|(_, bytes)| bytes).sum()
        };
        let mut functions = functions(&file);
        unwind::add_entries(&file, &mut functions)
            .map_err(|error| unreadable(error.to_string()))?;
        if let Some(map) = map {
            map::add_tables(&String::from_utf8_lossy(&map::FORMAT.read(map)?), &mut functions);
        }
        outlined::share_among_callers(&file, &mut functions);
        Ok(Self {
            name: name.to_owned(),
            bytes,
            sections,
            functions: functions.into_values().collect(),
            wasm_opt: is_wasm.then_some(false),
            ..Self::default()
        })
    }

    /// The size of the user's own binary, if it has been built.
    pub fn original_bytes(&self) -> Option<u64> {
        Some(Self::read(&self.name, self.original.as_ref()?, None).ok()?.bytes)
    }

    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.functions.iter().flat_map(|function| &function.symbols)
    }

    /// The bytes of all functions. Unlike the total, it hides no gain in padding.
    pub fn function_bytes(&self) -> u64 {
        self.functions.iter().map(|function| function.bytes).sum()
    }
}

fn loaded_sections<Header: FileHeader>(elf: &ElfFile<'_, Header>) -> Vec<(String, u64)> {
    let stored = elf.sections().filter(|section| {
        let header = section.elf_section_header();
        header.sh_flags(elf.endian()).into() & u64::from(SHF_ALLOC) != 0
            && header.sh_type(elf.endian()) != SHT_NOBITS
    });
    stored.map(|section| (section.name().unwrap_or_default().to_owned(), section.size())).collect()
}

fn wasm_sections(file: &File<'_>) -> Vec<(String, u64)> {
    let standard = file.sections().filter_map(|section| {
        let name = section.name().ok()?.strip_prefix('<')?.trim_end_matches('>');
        Some((name.to_owned(), section.size()))
    });
    standard.collect()
}

fn stripped_wasm_bytes(file: &File<'_>, length: u64) -> u64 {
    let leb128_bytes = |value: u64| u64::from(value.max(1).ilog2() / 7 + 1);
    let custom_bytes = file.sections().filter_map(|section| {
        // The reader names the standard sections in angle brackets.
        let name = section.name().ok().filter(|name| !name.starts_with('<'))?.len() as u64;
        let contents = leb128_bytes(name) + name + section.size();
        Some(1 + leb128_bytes(contents) + contents)
    });
    length - custom_bytes.sum::<u64>()
}

fn functions(file: &File<'_>) -> FunctionsByAddress {
    // The lowest bit of an Arm function's address says that it is Thumb code.
    let address_mask = if file.architecture() == Architecture::Arm { !1 } else { !0 };
    let (mut functions, mut source) = (FunctionsByAddress::new(), None);
    for symbol in file.symbols() {
        let name = String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default()).into_owned();
        match symbol.kind() {
            SymbolKind::File if !name.is_empty() => source = Some(name),
            SymbolKind::Text if symbol.size() > 0 && !name.is_empty() => {
                let function = functions.entry(symbol.address() & address_mask).or_default();
                function
                    .symbols
                    .push(Symbol { name, file: source.clone().filter(|_| symbol.is_local()) });
                (function.code_bytes, function.bytes) = (symbol.size(), symbol.size());
                function.section = symbol.section_index().map_or(0, |index| index.0);
            }
            _ => {}
        }
    }
    functions
}
