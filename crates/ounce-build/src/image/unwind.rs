//! Charges each entry of `.eh_frame` to its function.

use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};
use object::{File, Object, ObjectSection};

use super::FunctionsByAddress;

/// The field that holds an entry's length is not part of that length.
const LENGTH_FIELD_BYTES: u64 = 4;

pub(super) fn add_entries(
    file: &File<'_>,
    functions: &mut FunctionsByAddress,
) -> gimli::Result<()> {
    let Some(section) = file.section_by_name(".eh_frame") else { return Ok(()) };
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let mut frames = EhFrame::new(section.data().unwrap_or_default(), endian);
    frames.set_address_size(if file.is_64() { 8 } else { 4 });
    let bases = BaseAddresses::default().set_eh_frame(section.address());
    let mut entries = frames.entries(&bases);
    while let Some(entry) = entries.next()? {
        let CieOrFde::Fde(partial) = entry else { continue };
        let entry = partial.parse(EhFrame::cie_from_offset)?;
        if let Some(function) = functions.get_mut(&entry.initial_address()) {
            function.bytes += entry.entry_len() as u64 + LENGTH_FIELD_BYTES;
        }
    }
    Ok(())
}
