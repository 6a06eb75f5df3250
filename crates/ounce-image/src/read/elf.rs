//! Reads an ELF file's sections, with the load addresses that only its program headers have.

use object::elf::{
    DT_NEEDED, ET_DYN, ET_EXEC, PF_W, PF_X, PT_INTERP, PT_LOAD, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS,
    SHF_WRITE, SHT_NOBITS,
};
use object::read::elf::{Dyn, ElfFile, FileHeader, ProgramHeader, SectionHeader};
use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionIndex,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ReadError, memory, symbols};
use crate::model::LoadedWord;
use crate::{Architecture, Image, Section, SectionId};

/// No machine has more memory, and sums of sizes stay far from overflowing.
const MAX_MEMORY_BYTES: u64 = 1 << 48;

pub(super) fn read<Header: FileHeader>(data: &[u8]) -> Result<Image, ReadError> {
    let elf = ElfFile::<Header>::parse(data)?;
    if ![ET_EXEC, ET_DYN].contains(&elf.elf_header().e_type(elf.endian())) {
        return Err(ReadError::NotLinked);
    }
    let mut sections =
        if elf.elf_section_table().is_empty() { segments(&elf) } else { sections(&elf)? };
    check_bounds(sections.iter().map(|(_, section)| section), data)?;
    sections.sort_by_key(|(_, section)| section.address);
    let ids = sections.iter().enumerate().map(|(id, (index, _))| (*index, SectionId(id))).collect();

    let mut image = Image::new(architecture(&elf), sections.into_iter().map(|it| it.1).collect());
    image.word_bytes = if elf.is_64() { 8 } else { 4 };
    image.is_little_endian = elf.is_little_endian();
    image.is_hosted = is_hosted(&elf);
    image.global_pointer = elf.symbol_by_name("__global_pointer$").map(|it| it.address());
    image.loaded_words = loaded_words(&elf);
    image.relocated = relocated_places(&elf, &ids);
    image.unresolved = unresolved_places(&elf);
    symbols::add(&mut image, &elf, &ids);
    memory::classify(&mut image, data);
    Ok(image)
}

fn sections<Header: FileHeader>(
    elf: &ElfFile<'_, Header>,
) -> Result<Vec<(SectionIndex, Section)>, ReadError> {
    let (endian, mut all) = (elf.endian(), Vec::new());
    let loads: Vec<_> =
        elf.elf_program_headers().iter().filter(|it| it.p_type(endian) == PT_LOAD).collect();
    for section in elf.sections() {
        let header = section.elf_section_header();
        let has = |flag: u32| header.sh_flags(endian).into() & u64::from(flag) != 0;
        if !has(SHF_ALLOC) || section.size() == 0 {
            continue;
        }
        let (address, is_stored) = (section.address(), header.sh_type(endian) != SHT_NOBITS);
        let (offset, stored_bytes) = header.file_range(endian).unwrap_or_default();
        // Overlays share their addresses, so a segment is found by its place in the file.
        let load_address = loads.iter().find_map(|segment| {
            let (start, bytes) = segment.file_range(endian);
            let inside = offset.checked_sub(start).filter(|&inside| inside < bytes)?;
            Some(segment.p_paddr(endian).into().wrapping_add(inside))
        });
        let read = Section {
            name: String::from_utf8_lossy(section.name_bytes()?).into_owned(),
            address,
            bytes: section.size(),
            load_address: is_stored.then(|| load_address.unwrap_or(address)),
            takes_ram: false,
            is_code: has(SHF_EXECINSTR),
            is_writable: has(SHF_WRITE),
            is_unaddressed: has(SHF_TLS),
            index_in_file: section.index().0,
            file_range: offset as usize..offset.saturating_add(stored_bytes) as usize,
        };
        all.push((section.index(), read));
    }
    Ok(all)
}

/// Stands in for the sections of a file that has lost their table, as after `sstrip`.
fn segments<Header: FileHeader>(elf: &ElfFile<'_, Header>) -> Vec<(SectionIndex, Section)> {
    let (endian, mut all) = (elf.endian(), Vec::new());
    let loads = elf.elf_program_headers().iter().filter(|it| it.p_type(endian) == PT_LOAD);
    for (number, segment) in loads.enumerate() {
        let (offset, bytes) = segment.file_range(endian);
        let stored = Section {
            name: format!("segment {number}"),
            address: segment.p_vaddr(endian).into(),
            bytes,
            load_address: Some(segment.p_paddr(endian).into()),
            is_code: segment.p_flags(endian) & PF_X != 0,
            is_writable: segment.p_flags(endian) & PF_W != 0,
            file_range: offset as usize..offset.saturating_add(bytes) as usize,
            ..Section::default()
        };
        let zeroed = Section {
            address: stored.address.saturating_add(bytes),
            bytes: segment.p_memsz(endian).into().saturating_sub(bytes),
            load_address: None,
            file_range: 0..0,
            ..stored.clone()
        };
        let parts = [stored, zeroed].into_iter().filter(|part| part.bytes > 0);
        all.extend(parts.map(|part| (SectionIndex(0), part)));
    }
    all
}

fn check_bounds<'a>(
    sections: impl Iterator<Item = &'a Section>,
    data: &[u8],
) -> Result<(), ReadError> {
    let mut total: u64 = 0;
    for Section { name, address, bytes, load_address, file_range, .. } in sections {
        if file_range.end > data.len() {
            return Err(ReadError::Damaged(format!("{name} ends past the end of the file")));
        }
        total = total.saturating_add(*bytes);
        let highest = load_address.unwrap_or(0).max(*address);
        if total > MAX_MEMORY_BYTES || highest.checked_add(*bytes).is_none() {
            return Err(ReadError::Damaged(format!("{name} does not fit in any memory")));
        }
    }
    Ok(())
}

fn architecture<Header: FileHeader>(elf: &ElfFile<'_, Header>) -> Architecture {
    use object::Architecture::{Aarch64, Arm, Riscv32, Riscv64, X86_64};
    match elf.architecture() {
        _ if !elf.is_little_endian() => Architecture::Other,
        Arm => Architecture::Arm,
        Aarch64 => Architecture::AArch64,
        X86_64 => Architecture::X86_64,
        Riscv32 | Riscv64 => {
            // The attributes spell out the instruction set, as in `rv32i2p1_zcmp1p0`.
            let attributes = elf.section_by_name(".riscv.attributes").and_then(|it| it.data().ok());
            let has_zcmp = attributes.unwrap_or_default().windows(5).any(|text| text == b"_zcmp");
            Architecture::RiscV { is_64_bit: elf.is_64(), has_zcmp }
        }
        _ => Architecture::Other,
    }
}

fn is_hosted<Header: FileHeader>(elf: &ElfFile<'_, Header>) -> bool {
    let endian = elf.endian();
    let needs_library = |segment: &Header::ProgramHeader| {
        let entries = segment.dynamic(endian, elf.data()).ok().flatten().unwrap_or_default();
        entries.iter().any(|entry| entry.tag32(endian) == Some(DT_NEEDED))
    };
    elf.elf_program_headers().iter().any(|it| it.p_type(endian) == PT_INTERP || needs_library(it))
        || elf.section_by_name(".note.ABI-tag").is_some()
        || elf.symbol_by_name("__libc_start_main").is_some()
}

fn loaded_words<Header: FileHeader>(elf: &ElfFile<'_, Header>) -> FxHashMap<u64, LoadedWord> {
    let table = elf.dynamic_symbol_table();
    let words = elf.dynamic_relocations().into_iter().flatten().filter_map(|(at, relocation)| {
        let addend = relocation.addend();
        let word = match relocation.target() {
            RelocationTarget::Symbol(index) => {
                let symbol = table.as_ref()?.symbol_by_index(index).ok()?;
                match symbol.is_undefined() {
                    true => LoadedWord::Import(symbol.name().ok()?.to_owned()),
                    false => LoadedWord::Address(symbol.address().wrapping_add_signed(addend)),
                }
            }
            // The word itself holds the address.
            _ if relocation.has_implicit_addend() => return None,
            _ => LoadedWord::Address(addend.cast_unsigned()),
        };
        Some((at, word))
    });
    words.collect()
}

fn relocated_places<Header: FileHeader>(
    elf: &ElfFile<'_, Header>,
    ids: &FxHashMap<SectionIndex, SectionId>,
) -> Option<FxHashSet<u64>> {
    let in_memory = elf.sections().filter(|section| ids.contains_key(&section.index()));
    let places: FxHashSet<_> = in_memory.flat_map(|it| it.relocations()).map(|it| it.0).collect();
    // A static program's own table for indirect functions looks the same, but covers no code.
    let covers_code = |section: object::read::elf::ElfSection<'_, '_, Header>| {
        section.kind() == object::SectionKind::Text && section.relocations().next().is_some()
    };
    elf.sections().any(covers_code).then_some(places)
}

fn unresolved_places<Header: FileHeader>(elf: &ElfFile<'_, Header>) -> FxHashMap<u64, String> {
    let is_static = elf.dynamic_symbol_table().is_none();
    let code = elf.sections().filter(|it| is_static && it.kind() == object::SectionKind::Text);
    let places = code.flat_map(|it| it.relocations()).filter_map(|(at, relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        let symbol = elf.symbol_by_index(index).ok()?;
        let is_missing = symbol.is_undefined() && !symbol.is_weak();
        Some((at, symbol.name().ok().filter(|_| is_missing)?.to_owned()))
    });
    places.collect()
}
