//! The size of a linked program, in all and by function.

mod map;
mod unwind;

use std::collections::BTreeMap;
use std::path::Path;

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
    /// With its unwind entry and its exception and jump tables, and without padding.
    pub bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub name: String,
    /// Text and data as `llvm-size` counts them; for wasm, the file without custom sections.
    pub bytes: u64,
    pub functions: Vec<LinkedFunction>,
}

/// By address.
type Functions = BTreeMap<u64, LinkedFunction>;

impl Image {
    /// `map` is lld's map of the same link. It shows which tables belong to which function.
    pub fn read(name: &str, path: &Path, map: Option<&Path>) -> Result<Self> {
        let unreadable = |cause: String| Error::Image { path: path.to_owned(), cause };
        let data = fs_err::read(path)?;
        let file = File::parse(&*data).map_err(|error| unreadable(error.to_string()))?;
        let bytes = match &file {
            File::Elf32(elf) => loaded_bytes(elf),
            File::Elf64(elf) => loaded_bytes(elf),
            File::Wasm(_) => stripped_wasm_bytes(&file, data.len() as u64),
            _ => return Err(unreadable("only ELF and wasm are supported".into())),
        };
        let mut functions = functions(&file);
        unwind::add_entries(&file, &mut functions)
            .map_err(|error| unreadable(error.to_string()))?;
        if let Some(map) = map {
            map::add_tables(&String::from_utf8_lossy(&fs_err::read(map)?), &mut functions);
        }
        Ok(Self { name: name.to_owned(), bytes, functions: functions.into_values().collect() })
    }
}

fn loaded_bytes<Header: FileHeader>(elf: &ElfFile<'_, Header>) -> u64 {
    let endian = elf.endian();
    let is_stored = |section: &&Header::SectionHeader| {
        section.sh_flags(endian).into() & u64::from(SHF_ALLOC) != 0
            && section.sh_type(endian) != SHT_NOBITS
    };
    elf.elf_section_table()
        .iter()
        .filter(is_stored)
        .map(|section| section.sh_size(endian).into())
        .sum()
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

fn functions(file: &File<'_>) -> Functions {
    // The lowest bit of an Arm function's address says that it is Thumb code.
    let address_mask = if file.architecture() == Architecture::Arm { !1 } else { !0 };
    let (mut functions, mut source) = (Functions::new(), None);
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
            }
            _ => {}
        }
    }
    functions
}
