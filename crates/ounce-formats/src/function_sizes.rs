//! Counts the bytes of each function of an object or a linked image.
//!
//! The caller finds the tables and the calls to outlined code, since an object shows them in its
//! relocations, and an image in its map and its code.

use std::collections::BTreeMap;

use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};
use object::{
    Architecture, File, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationTarget,
    SymbolKind,
};

use crate::Centibytes;
use crate::OUTLINED_PREFIX;

/// An unwind entry starts with its length, which does not count itself.
const LENGTH_BYTES: usize = 4;
/// The length and a reference to the entry's common part come before its function's address.
const ADDRESS_OFFSET: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    /// For a local symbol, the name of its source file, without folders.
    pub file: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// More than one where aliases or identical code share an address.
    pub symbols: Vec<Symbol>,
    /// The symbol's size.
    pub code_bytes: u64,
    /// Its share of the code that the machine outliner took out of it.
    pub outlined_bytes: u64,
    /// With that share, its unwind entry and its tables, and without padding.
    pub bytes: u64,
    /// The same in hundredths, so that each call to outlined code has an equal share.
    pub centibytes: Centibytes,
}

impl Function {
    pub fn is_outlined(&self) -> bool {
        self.symbols[0].name.starts_with(OUTLINED_PREFIX)
    }

    pub fn add_bytes(&mut self, bytes: i64) {
        self.bytes = self.bytes.saturating_add_signed(bytes);
        self.centibytes.0 = self.centibytes.0.saturating_add(Centibytes::of_bytes(bytes).0);
    }
}

/// A section's index, with an offset in an object or an address in an image. Overlays share addresses.
pub type Place = (usize, u64);

#[derive(Default)]
pub struct Functions(pub BTreeMap<Place, Function>);

pub fn place_of(file: &File<'_>, symbol: &object::Symbol<'_, '_>) -> Place {
    // The lowest bit of an Arm function's address says that it is Thumb code.
    let mask = if file.architecture() == Architecture::Arm { !1 } else { !0 };
    (symbol.section_index().map_or(0, |index| index.0), symbol.address() & mask)
}

pub fn symbol_of<'a>(
    file: &'a File<'a>,
    target: RelocationTarget,
) -> Option<object::Symbol<'a, 'a>> {
    let RelocationTarget::Symbol(index) = target else { return None };
    file.symbol_by_index(index).ok()
}

impl Functions {
    /// With their code and their unwind entries.
    pub fn read(file: &File<'_>) -> gimli::Result<Self> {
        let (mut all, mut source) = (Self::default(), None);
        for symbol in file.symbols() {
            let name =
                String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default()).into_owned();
            match symbol.kind() {
                SymbolKind::File if !name.is_empty() => source = Some(name),
                SymbolKind::Text if symbol.size() > 0 && !name.is_empty() => {
                    let function = all.0.entry(place_of(file, &symbol)).or_default();
                    let file = source.clone().filter(|_| symbol.is_local());
                    function.symbols.push(Symbol { name, file });
                    function.code_bytes = symbol.size();
                }
                _ => {}
            }
        }
        all.0.values_mut().for_each(|one| one.add_bytes(one.code_bytes.cast_signed()));
        all.add_unwind_entries(file).map(|()| all)
    }

    /// Where the function starts whose code holds `place`.
    pub fn containing(&self, place: Place) -> Option<Place> {
        let (&start, function) = self.0.range(..=place).next_back()?;
        (start.0 == place.0 && place.1 - start.1 < function.code_bytes).then_some(start)
    }

    /// Does nothing unless a function starts there.
    pub fn add_bytes(&mut self, start: Place, bytes: i64) {
        self.0.entry(start).and_modify(|function| function.add_bytes(bytes));
    }

    fn add_unwind_entries(&mut self, file: &File<'_>) -> gimli::Result<()> {
        let Some(section) = file.section_by_name(".eh_frame") else { return Ok(()) };
        let endian =
            if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let mut frames = EhFrame::new(section.data().unwrap_or_default(), endian);
        frames.set_address_size(if file.is_64() { 8 } else { 4 });
        let bases = BaseAddresses::default().set_eh_frame(section.address());
        let open = section.relocations().filter(|_| file.kind() == ObjectKind::Relocatable);
        let open: BTreeMap<_, _> = open.map(|(at, it)| (at as usize, it.target())).collect();
        let mut entries = frames.entries(&bases);
        while let Some(entry) = entries.next()? {
            let CieOrFde::Fde(entry) = entry else { continue };
            let start = match open.get(&(entry.offset() + ADDRESS_OFFSET)) {
                Some(&target) => symbol_of(file, target).map(|symbol| place_of(file, &symbol)),
                None => {
                    let address = entry.parse(EhFrame::cie_from_offset)?.initial_address();
                    let mut places = file.sections().map(|section| (section.index().0, address));
                    places.find(|place| self.0.contains_key(place))
                }
            };
            start.inspect(|&at| self.add_bytes(at, (LENGTH_BYTES + entry.entry_len()) as i64));
        }
        Ok(())
    }

    /// Gives the bytes of outlined functions back to their callers. `calls` has a caller and a
    /// callee for each call.
    pub fn share_outlined_code(&mut self, calls: &[(Place, Place)]) {
        let mut callers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        calls.iter().for_each(|&(caller, callee)| callers.entry(callee).or_default().push(caller));
        for (callee, callers) in callers {
            let Some(shared) = self.0.get_mut(&callee) else { continue };
            let (bytes, code) = (std::mem::take(&mut shared.bytes), shared.code_bytes);
            let centibytes = std::mem::take(&mut shared.centibytes) / callers.len() as i64;
            for (index, caller) in (0..).zip(&callers) {
                // The shares add up to the whole.
                let share = |whole: u64| (whole + index) / callers.len() as u64;
                self.0.entry(*caller).and_modify(|caller| {
                    caller.bytes += share(bytes);
                    caller.outlined_bytes += share(code);
                    caller.centibytes += centibytes;
                });
            }
        }
    }
}
