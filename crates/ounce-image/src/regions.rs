//! The memory regions of an image: those of its linker script, or else what its addresses suggest.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::read::MEMORY_GAP_BYTES;
use crate::{Image, SectionId};

/// A section that starts this soon after one that overflows a region has overflowed it too.
const MAX_ALIGNMENT_BYTES: u64 = 4 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub name: String,
    pub origin: u64,
    /// `None` for a region that was inferred from addresses.
    pub capacity: Option<u64>,
    /// Of the sections that are programmed into it.
    pub flash_bytes: u64,
    /// Of the sections that take RAM in it.
    pub ram_bytes: u64,
    /// Of all its sections. One that is programmed straight into RAM counts once.
    pub bytes: u64,
    /// From its origin to its last used byte, gaps included, as linkers count.
    pub extent_bytes: u64,
    /// The sections that run from it.
    pub sections: Vec<SectionId>,
}

impl Region {
    /// One that a linker script declares.
    pub fn declared(name: &str, origin: u64, capacity: u64) -> Self {
        Self { name: name.to_owned(), origin, capacity: Some(capacity), ..Self::default() }
    }

    fn holds(&self, address: u64) -> bool {
        address.checked_sub(self.origin).zip(self.capacity).is_some_and(|(at, room)| at < room)
    }
}

/// The memory that a section takes where it runs, or where its copy is stored.
struct Placement {
    addresses: Range<u64>,
    runs: Option<SectionId>,
    is_flash: bool,
    is_ram: bool,
    /// Whether it lies in RAM, even if a larger overlay is charged for the bytes.
    lies_in_ram: bool,
}

impl Image {
    /// Places every section in one of the `declared` regions, or else in one that is inferred.
    pub fn set_regions(&mut self, declared: &[Region]) {
        let empty = |it: &Region| Some(Region::declared(&it.name, it.origin, it.capacity?));
        let declared: Vec<_> = declared.iter().filter_map(empty).collect();
        let (mut regions, declared_count) = (declared.clone(), declared.len());
        // The latest region of flash, and of RAM, with the address at which it ends so far.
        let mut latest: FxHashMap<bool, (usize, u64)> = FxHashMap::default();
        for placement in self.placements() {
            let Range { start, end } = placement.addresses;
            let holding = (0..declared_count).filter(|&index| declared[index].holds(start));
            let continued = latest.get(&placement.lies_in_ram).and_then(|&(index, last_end)| {
                let reach = match index < declared_count {
                    true => MAX_ALIGNMENT_BYTES,
                    false if self.is_hosted => u64::MAX,
                    false => MEMORY_GAP_BYTES,
                };
                (start.saturating_sub(last_end) <= reach).then_some(index)
            });
            let index = holding.min_by_key(|&index| declared[index].capacity).or(continued);
            let index = index.unwrap_or_else(|| {
                let name = if placement.lies_in_ram { "RAM" } else { "FLASH" }.to_owned();
                regions.push(Region { name, origin: start, ..Region::default() });
                regions.len() - 1
            });
            let region = &mut regions[index];
            let bytes_if = |counts: bool| if counts { end - start } else { 0 };
            region.flash_bytes += bytes_if(placement.is_flash);
            region.ram_bytes += bytes_if(placement.is_ram);
            region.bytes += bytes_if(placement.is_flash || placement.is_ram);
            region.extent_bytes = region.extent_bytes.max(end - region.origin);
            region.sections.extend(placement.runs);
            latest.insert(placement.lies_in_ram, (index, region.origin + region.extent_bytes));
        }
        name_apart(&mut regions);
        self.regions = regions;
    }

    /// By address.
    fn placements(&self) -> Vec<Placement> {
        let mut placements = Vec::new();
        for (id, section) in self.section_ids().zip(&self.sections) {
            // A loader copies a hosted program's variables from the file.
            let has_copy = section.is_copied() || self.is_hosted && section.takes_ram;
            placements.push(Placement {
                addresses: section.addresses(),
                runs: Some(id),
                is_flash: section.load_address.is_some() && !has_copy,
                is_ram: section.takes_ram,
                lies_in_ram: section.takes_ram || has_copy,
            });
            placements.extend(section.load_address.filter(|_| has_copy).map(|start| Placement {
                addresses: start..start + section.bytes,
                runs: None,
                is_flash: true,
                is_ram: false,
                lies_in_ram: false,
            }));
        }
        placements.sort_by_key(|placement| placement.addresses.start);
        placements
    }

    /// `.text`, or else the largest section of code that runs where it is stored.
    pub(crate) fn main_code(&self) -> Option<SectionId> {
        let code = self.section_ids().filter(|&id| self[id].is_code);
        code.max_by_key(|&id| (self[id].name == ".text", !self[id].is_copied(), self[id].bytes))
    }
}

/// Of the regions that share a name, a declared one keeps it, or else the fullest.
fn name_apart(regions: &mut [Region]) {
    for name in ["FLASH", "RAM"] {
        let mut namesakes: Vec<_> = regions.iter_mut().filter(|it| it.name == name).collect();
        namesakes
            .sort_by_key(|region| (region.capacity.is_none(), std::cmp::Reverse(region.bytes)));
        for region in namesakes.into_iter().skip(1) {
            region.name = format!("{name}@{:#x}", region.origin);
        }
    }
}
