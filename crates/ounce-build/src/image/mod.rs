//! The size of a linked program, in all and by function.

mod crossings;
mod map;
mod outlined;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use crossings::Crossing;
use object::elf::{SHF_ALLOC, SHT_NOBITS};
use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{File, Object, ObjectSection};
use ounce_formats::function_sizes::{Function, Functions, Symbol};

use crate::{Error, Result};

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
    pub functions: Vec<Function>,
    /// Known once [`Image::find_crossings`] has run. Each has the index of the calling function.
    pub crossings: Vec<(usize, Crossing)>,
    pub overflows: Vec<Overflow>,
    /// In the link of all objects, each symbol that none defines, with some functions that use it.
    pub unresolved: BTreeMap<String, Vec<String>>,
    pub regions: Vec<Region>,
    /// For wasm, whether the link ran wasm-opt.
    pub wasm_opt: Option<bool>,
    /// Where the user's own build writes this binary.
    pub original: Option<PathBuf>,
}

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
        let mut functions =
            Functions::read(&file).map_err(|error| unreadable(error.to_string()))?;
        if let Some(map) = map {
            map::add_tables(
                &String::from_utf8_lossy(&ounce_image::map::FORMAT.read(map)?),
                &mut functions,
            );
        }
        functions.share_outlined_code(&outlined::calls(&file, &functions));
        Ok(Self {
            name: name.to_owned(),
            bytes,
            sections,
            functions: functions.0.into_values().collect(),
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
