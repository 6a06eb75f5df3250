//! Reads an ELF file's functions and variables, and the mapping symbols that tell code from data.

use std::collections::BTreeMap;

use object::elf::{STT_FILE, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE, STT_OBJECT, STT_TLS};
use object::read::elf::{ElfFile, FileHeader, Sym};
use object::{Object, ObjectSymbol, SectionIndex, SymbolSection};
use rustc_hash::FxHashMap;

use crate::{Architecture, Image, Location, Name, SectionId, Symbol};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mapping {
    Data,
    Code { is_thumb: bool },
}

/// An entry of the symbol table. Its order puts the name to show first among aliases.
struct Entry {
    start: Location,
    bytes: u64,
    name: Name,
    kind: u8,
    is_thumb: bool,
    is_weak: bool,
}

pub(super) fn add<Header: FileHeader>(
    image: &mut Image,
    elf: &ElfFile<'_, Header>,
    ids: &FxHashMap<SectionIndex, SectionId>,
) {
    image.has_symbol_table = elf.symbols().next().is_some();
    let (mut entries, mappings) = entries(image, elf, ids);
    entries.sort_by(|left, right| left.preference().cmp(&right.preference()));
    image.symbols = symbols(image, entries, &mappings);

    let mut runs = mappings.iter().peekable();
    while let Some((&start, &mapping)) = runs.next() {
        let next = runs.peek().map(|(at, _)| at).filter(|at| at.section == start.section);
        let end = next.map_or(image[start.section].addresses().end, |at| at.address);
        image.data_in_code.extend((mapping == Mapping::Data).then_some((start, end)));
    }

    let absolute =
        elf.symbols().filter(|it| it.section() == SymbolSection::Absolute && it.is_global());
    image.absolute_names =
        absolute.filter_map(|it| Some((it.address(), it.name().ok()?.into()))).collect();

    let exported = elf.dynamic_symbols().filter(|it| it.is_definition()).map(|it| it.address());
    let addresses = [elf.entry()].into_iter().chain(exported);
    let places = addresses.flat_map(|address| image.locate(address, None));
    image.exports = places.filter_map(|at| image.symbol_at(at)).collect();
}

fn entries<Header: FileHeader>(
    image: &Image,
    elf: &ElfFile<'_, Header>,
    ids: &FxHashMap<SectionIndex, SectionId>,
) -> (Vec<Entry>, BTreeMap<Location, Mapping>) {
    let (mut entries, mut mappings, mut source) = (Vec::new(), BTreeMap::new(), None);
    let thread_data = image.sections.iter().find(|section| section.is_unaddressed);
    for symbol in if image.has_symbol_table { elf.symbols() } else { elf.dynamic_symbols() } {
        let text = String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default());
        let kind = symbol.elf_symbol().st_type();
        if kind == STT_FILE {
            source = Some(text.into_owned()).filter(|name| !name.is_empty());
            continue;
        }
        let Some(&section) = symbol.section_index().and_then(|it| ids.get(&it)) else { continue };
        // The lowest bit of an Arm function's address says that it is Thumb code.
        let is_thumb = image.architecture == Architecture::Arm
            && kind == STT_FUNC
            && symbol.address() & 1 == 1;
        let base = thread_data.filter(|_| kind == STT_TLS).map_or(0, |first| first.address);
        let address = base.wrapping_add(symbol.address() - u64::from(is_thumb));
        let (start, room) = (Location { section, address }, image[section].addresses());
        if !room.contains(&address) || text.is_empty() {
            continue;
        }
        match (kind, text.as_bytes()) {
            (STT_NOTYPE, [b'$', b'd', ..]) => drop(mappings.insert(start, Mapping::Data)),
            (STT_NOTYPE, [b'$', letter, ..]) => {
                mappings.insert(start, Mapping::Code { is_thumb: *letter == b't' });
            }
            (STT_NOTYPE, [b'.', b'L', ..]) => {}
            (STT_FUNC | STT_GNU_IFUNC | STT_OBJECT | STT_TLS | STT_NOTYPE, _) => {
                let file = source.clone().filter(|_| symbol.is_local());
                entries.push(Entry {
                    start,
                    bytes: symbol.size().min(room.end - address),
                    name: Name { text: text.into_owned(), file },
                    kind,
                    is_thumb,
                    is_weak: symbol.is_weak(),
                });
            }
            _ => {}
        }
    }
    (entries, mappings)
}

impl Entry {
    fn preference(&self) -> impl Ord + use<'_> {
        let is_label = self.kind == STT_NOTYPE;
        (self.start, self.bytes == 0, is_label, self.is_weak, &self.name.text)
    }

    fn is_function(&self) -> bool {
        [STT_FUNC, STT_GNU_IFUNC].contains(&self.kind)
    }
}

/// Joins aliases, and gives a size to code that has none.
fn symbols(
    image: &Image,
    entries: Vec<Entry>,
    mappings: &BTreeMap<Location, Mapping>,
) -> Vec<Symbol> {
    let mut symbols: Vec<Symbol> = Vec::new();
    // The end of all that has a size so far.
    let mut covered = Location { section: SectionId(0), address: 0 };
    for aliases in entries.chunk_by(|left, right| left.start == right.start) {
        let (first, start) = (&aliases[0], aliases[0].start);
        let bytes = aliases.iter().map(|entry| entry.bytes).max().unwrap_or(0);
        let follows_unsized_code = symbols.last().is_some_and(|last| !last.has_size);
        // A label such as `_etext` marks no code, though the last mapping symbol may say so.
        let mapping = match mappings.range(..=start).next_back() {
            Some((at, mapping)) if at.section == start.section => {
                (*at == start || bytes > 0 || follows_unsized_code).then_some(*mapping)
            }
            _ => (mappings.is_empty() && image[start.section].is_code)
                .then_some(Mapping::Code { is_thumb: false }),
        };
        let is_code_label =
            first.kind == STT_NOTYPE && mapping.is_some_and(|it| it != Mapping::Data);
        let is_function = first.is_function() || is_code_label;
        if bytes == 0 && (!is_function || start < covered) {
            continue;
        }
        if let Some(last) = symbols.last_mut().filter(|last| last.start.section == start.section)
            && !last.has_size
        {
            last.bytes = start.address - last.start.address;
        }
        covered = covered.max(Location { address: start.address + bytes, ..start });
        // A linker script's labels name a place, and not what happens to be there.
        let named = aliases.iter().filter(|it| bytes == 0 || it.bytes > 0 || it.kind != STT_NOTYPE);
        symbols.push(Symbol {
            names: named.map(|entry| entry.name.clone()).collect(),
            start,
            bytes: if bytes > 0 {
                bytes
            } else {
                image[start.section].addresses().end - start.address
            },
            is_function,
            has_size: bytes > 0,
            is_thumb: first.is_thumb
                || is_code_label && mapping == Some(Mapping::Code { is_thumb: true }),
        });
    }
    symbols
}
