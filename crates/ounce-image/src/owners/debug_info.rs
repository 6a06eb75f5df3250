//! Finds in DWARF the source file of each function and variable.

use std::borrow::Cow;
use std::collections::BTreeMap;

use gimli::{AttributeValue, DebugInfoOffset, EndianSlice, Operation, RunTimeEndian, constants};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::short_path;
use crate::{Architecture, Image, Symbol};

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
type Unit<'a, 'b> = gimli::UnitRef<'a, Reader<'b>>;

/// A definition may refer to an abstract instance, and that to a declaration.
const MAX_INDIRECTIONS: usize = 3;

pub(super) struct Source {
    pub file: String,
    pub rust_crate: Option<String>,
}

/// What an entry says of its source, as an index into [`Sources::sources`].
#[derive(Clone, Copy)]
enum Origin {
    Source(usize),
    SeeAlso(DebugInfoOffset),
}

#[derive(Default)]
pub(super) struct Sources {
    sources: Vec<Source>,
    /// The code of each unit by its start, with its end and its source.
    ranges: BTreeMap<u64, (u64, usize)>,
    /// Functions and variables by address, each with its unit's source as a fallback.
    definitions: FxHashMap<u64, (Option<Origin>, usize)>,
    declarations: FxHashMap<DebugInfoOffset, Origin>,
    /// The linker gives address 0 to all that it discards, so there only a name tells.
    names_at_zero: FxHashMap<String, usize>,
    /// What to take from a symbol's address to get the one that DWARF has.
    bias: u64,
    /// Clears the bit that marks Thumb code.
    code_mask: u64,
    has_data_addresses: bool,
}

impl Sources {
    /// Debug information that cannot be read counts as absent, unit by unit.
    pub fn read(image: &Image) -> Self {
        let code_mask = if image.architecture == Architecture::Arm { !1 } else { !0 };
        let mut sources = Self { code_mask, has_data_addresses: true, ..Self::default() };
        let Ok(file) = object::File::parse(image.file()) else { return sources };
        if image.architecture == Architecture::Wasm {
            let code = file.section_by_name("<code>").and_then(|code| code.file_range());
            (sources.bias, sources.has_data_addresses) = (code.map_or(0, |it| it.0), false);
        }
        let Ok(sections) = gimli::DwarfSections::load(|id| {
            let data = file.section_by_name(id.name()).and_then(|it| it.uncompressed_data().ok());
            Ok::<Cow<'_, [u8]>, std::convert::Infallible>(data.unwrap_or_default())
        });
        let endian =
            if image.is_little_endian { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let dwarf = sections.borrow(|data| EndianSlice::new(data, endian));
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            dwarf.unit(header).and_then(|unit| sources.add_unit(unit.unit_ref(&dwarf))).ok();
        }
        sources
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn of(&self, symbol: &Symbol) -> Option<&Source> {
        let address = symbol.start.address.checked_sub(self.bias)?;
        let index = match self.definitions.get(&address) {
            _ if !symbol.is_function && !self.has_data_addresses => return None,
            _ if address == 0 => *self.names_at_zero.get(symbol.name())?,
            Some(&(origin, unit)) => origin.and_then(|it| self.resolve(it)).unwrap_or(unit),
            None => {
                let (_, &(end, unit)) = self.ranges.range(..=address).next_back()?;
                (address < end).then_some(unit)?
            }
        };
        Some(&self.sources[index])
    }

    fn resolve(&self, mut origin: Origin) -> Option<usize> {
        for _ in 0..=MAX_INDIRECTIONS {
            match origin {
                Origin::Source(index) => return Some(index),
                Origin::SeeAlso(offset) => origin = *self.declarations.get(&offset)?,
            }
        }
        None
    }

    fn add_unit(&mut self, unit: Unit<'_, '_>) -> gimli::Result<()> {
        let Some(name) = unit.name.map(|name| name.to_string_lossy()) else { return Ok(()) };
        // rustc names a unit `ROOT-FILE/@/CRATE.HASH`.
        let (path, codegen_unit) = name.split_once("/@/").unzip();
        let rust_crate =
            codegen_unit.and_then(|it| it.split_once('.')).filter(|it| it.1.contains("cgu"));
        let rust_crate = rust_crate.map(|(name, _)| name.to_owned());
        let whole = self.sources.len();
        self.sources.push(Source { file: source_path(unit, path.unwrap_or(&name)), rust_crate });
        let mut ranges = unit.unit_ranges()?;
        while let Some(range) = ranges.next()? {
            if range.begin > 1 {
                self.ranges.insert(range.begin & self.code_mask, (range.end, whole));
            }
        }
        // One of Rust's units holds many files, and so does one that gcc's LTO makes.
        let has_many_files = codegen_unit.is_some() || name == "<artificial>";
        self.add_entries(unit, whole, has_many_files)
    }

    fn add_entries(
        &mut self,
        unit: Unit<'_, '_>,
        whole: usize,
        has_many_files: bool,
    ) -> gimli::Result<()> {
        let mut files: FxHashMap<u64, usize> = FxHashMap::default();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset().to_debug_info_offset(&unit.header);
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            if ![constants::DW_TAG_subprogram, constants::DW_TAG_variable]
                .contains(&abbreviation.tag())
            {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let (mut address, mut name) = (None, None);
            let mut origin = (!has_many_files).then_some(Origin::Source(whole));
            for &specification in abbreviation.attributes() {
                let attribute = entries.read_attribute(specification)?;
                match (attribute.name(), attribute.value()) {
                    (constants::DW_AT_low_pc, value) => {
                        address = unit.attr_address(value)?.map(|it| it & self.code_mask)
                    }
                    (constants::DW_AT_location, AttributeValue::Exprloc(expression)) => {
                        address =
                            fixed_address(unit, expression).filter(|_| self.has_data_addresses);
                    }
                    (constants::DW_AT_name, value) => name = Some(value),
                    (constants::DW_AT_decl_file, AttributeValue::FileIndex(index))
                        if has_many_files =>
                    {
                        let source =
                            files.entry(index).or_insert_with(|| self.add_file(unit, index, whole));
                        origin = Some(Origin::Source(*source));
                    }
                    (constants::DW_AT_specification | constants::DW_AT_abstract_origin, value) => {
                        origin = origin.or(reference(unit, value).map(Origin::SeeAlso));
                    }
                    _ => {}
                }
            }
            self.declarations.extend(offset.zip(origin));
            match (address, name) {
                (Some(0), Some(name)) => {
                    self.names_at_zero
                        .insert(unit.attr_string(name)?.to_string_lossy().into(), whole);
                }
                (Some(address), _) => drop(self.definitions.insert(address, (origin, whole))),
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// Adds a file of the unit's line table, or else answers with the unit itself.
    fn add_file(&mut self, unit: Unit<'_, '_>, index: u64, whole: usize) -> usize {
        let path = unit.line_program.as_ref().and_then(|program| {
            let entry = program.header().file(index)?;
            let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
            let folder = entry.directory(program.header()).and_then(text).unwrap_or_default();
            Some(std::path::Path::new(&folder).join(text(entry.path_name())?))
        });
        let Some(path) = path else { return whole };
        let rust_crate = self.sources[whole].rust_crate.clone();
        self.sources.push(Source { file: source_path(unit, &path.to_string_lossy()), rust_crate });
        self.sources.len() - 1
    }
}

fn reference(unit: Unit<'_, '_>, value: AttributeValue<Reader<'_>>) -> Option<DebugInfoOffset> {
    match value {
        AttributeValue::UnitRef(offset) => offset.to_debug_info_offset(&unit.header),
        AttributeValue::DebugInfoRef(offset) => Some(offset),
        _ => None,
    }
}

/// The address of a variable that stays in one place. Merged globals add an offset to theirs.
fn fixed_address(unit: Unit<'_, '_>, expression: gimli::Expression<Reader<'_>>) -> Option<u64> {
    let mut operations = expression.operations(unit.encoding());
    let base = match operations.next().ok()?? {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    match operations.next().ok()? {
        None | Some(Operation::Piece { .. }) => Some(base),
        Some(Operation::PlusConstant { value }) if base != 0 => base.checked_add(value),
        Some(_) => None,
    }
}

/// Cargo compiles each dependency in a folder of its own, which then tells whose file it is.
fn source_path(unit: Unit<'_, '_>, path: &str) -> String {
    let folder = unit.comp_dir.map(|folder| folder.to_string_lossy()).unwrap_or_default();
    short_path(&std::path::Path::new(&*folder).join(path).to_string_lossy(), &folder)
}
