//! Decides which of an ELF file's sections are programmed, and which take RAM.
//!
//! Flags alone do not tell. `.init_array` is writable but stays in flash, code may be copied to
//! RAM, and lld stores as zeros the stack that a script reserves.

use std::ops::Range;

use crate::{Image, Section, SectionId};

/// Sections that lie further apart are taken to be in different memories.
pub(crate) const MEMORY_GAP_BYTES: u64 = 256 << 10;

pub(super) fn classify(image: &mut Image, file: &[u8]) {
    for id in image.section_ids() {
        if is_reserved(image, id, file) {
            image.sections[id.0].load_address = None;
        }
    }
    let is_variable = |section: &Section| section.load_address.is_none() || section.is_writable;
    if image.is_hosted {
        image.sections.iter_mut().for_each(|section| section.takes_ram = is_variable(section));
        return;
    }
    let main_code = image.main_code().map(|id| id.0);
    for memory in memories(&image.sections) {
        let is_main = main_code.is_some_and(|index| memory.contains(&index));
        let sections = &mut image.sections[memory];
        let holds_variables = sections.iter().any(|section| {
            section.is_copied() || section.name.starts_with(".data") || section.name.contains("bss")
        });
        let is_ram = holds_variables || !is_main && sections.iter().any(is_variable);
        for section in sections.iter_mut().filter(|_| is_ram) {
            section.takes_ram = !is_main || section.is_copied() || is_variable(section);
        }
    }
    charge_largest_overlay(&mut image.sections);
}

/// Whether a script only moved the location counter, as in `.stack : { . += 0x1000; }`.
fn is_reserved(image: &Image, id: SectionId, file: &[u8]) -> bool {
    let section = &image[id];
    let follows_ram = image.sections[..id.0].last().is_some_and(|before| {
        before.load_address.is_none() || before.is_copied() || before.is_writable
    });
    let says_so = ["heap", "stack"].iter().any(|word| section.name.to_lowercase().contains(word));
    let may_be_zeros_by_chance = [".data", ".sdata", ".tdata", ".got", ".igot"]
        .iter()
        .any(|it| section.name.starts_with(it));
    !image.is_hosted
        && (says_so || section.is_writable && follows_ram && !section.is_copied())
        && !may_be_zeros_by_chance
        && image.symbols_in(id).next().is_none()
        && file[section.file_range.clone()].iter().all(|&byte| byte == 0)
}

/// Runs of sections that lie close together, as ranges of their indices.
fn memories(sections: &[Section]) -> Vec<Range<usize>> {
    let (mut memories, mut end) = (Vec::<Range<usize>>::new(), 0);
    for (index, section) in sections.iter().enumerate() {
        match memories.last_mut() {
            Some(last) if section.address.saturating_sub(end) <= MEMORY_GAP_BYTES => last.end += 1,
            _ => memories.push(index..index + 1),
        }
        end = section.addresses().end.max(end);
    }
    memories
}

/// Overlays take turns in one piece of RAM.
fn charge_largest_overlay(sections: &mut [Section]) {
    for overlays in sections.chunk_by_mut(|left, right| left.address == right.address) {
        let mut sharing: Vec<_> = overlays.iter_mut().filter(|it| !it.is_unaddressed).collect();
        sharing.sort_by_key(|section| std::cmp::Reverse(section.ram_bytes()));
        sharing.into_iter().skip(1).for_each(|section| section.takes_ram = false);
    }
}
