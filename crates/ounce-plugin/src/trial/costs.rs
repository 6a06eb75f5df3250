//! Reads from a trial's object what each function will add to the linked image.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use object::elf::{R_RISCV_CALL, R_RISCV_CALL_PLT};
use object::{
    Architecture, File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags,
    RelocationTarget, Section, Symbol, SymbolKind,
};
use ounce_advisor::ir::Cost;
use ounce_formats::passes::SAVING_SCALE;
use ounce_formats::{OUTLINED_PREFIX, TABLE_PREFIXES};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

const POOL_PREFIX: &str = ".rodata.cst";
/// The linker shortens a RISC-V call by about this much.
const RELAXED_CALL_BYTES: i64 = 4;

#[derive(Default)]
struct Function {
    /// Aliases share it.
    names: Vec<String>,
    code_bytes: u64,
    cost: Cost,
    pooled_constants: FxHashSet<(usize, i64)>,
    /// The outlined functions that it calls, once for each call.
    outlined: Vec<Place>,
}

/// A section and an offset into it.
type Place = (usize, u64);

struct Reader<'a> {
    file: &'a File<'a>,
    functions: BTreeMap<Place, Function>,
}

pub fn read(object: &[u8]) -> Option<FxHashMap<String, Cost>> {
    let file = &File::parse(object).ok()?;
    let mut reader = Reader { file, functions: BTreeMap::new() };
    for symbol in file.symbols().filter(|one| one.kind() == SymbolKind::Text && one.size() > 0) {
        let function = reader.functions.entry(reader.place_of(&symbol)?).or_default();
        function.names.push(symbol.name().ok()?.to_owned());
        function.code_bytes = symbol.size();
        function.cost.bytes = SAVING_SCALE * symbol.size() as i64;
    }
    let places = reader.functions.iter();
    let by_name: FxHashMap<_, _> =
        places.flat_map(|(&at, one)| one.names.iter().map(move |it| (it.clone(), at))).collect();
    for section in file.sections() {
        let name = section.name().unwrap_or_default();
        let owner = TABLE_PREFIXES.iter().find_map(|it| by_name.get(name.strip_prefix(it)?));
        match owner {
            Some(&owner) => reader.charge(owner, section.size() as i64),
            None if name == ".eh_frame" => _ = reader.add_unwind_entries(&section),
            None => section.relocations().for_each(|(offset, relocation)| {
                reader.add_reference((section.index().0, offset), &relocation);
            }),
        }
    }
    Some(reader.share_outlined_code())
}

impl<'a> Reader<'a> {
    fn place_of(&self, symbol: &Symbol<'_, '_>) -> Option<Place> {
        // The lowest bit of an Arm function's address says that it is Thumb code.
        let mask = if self.file.architecture() == Architecture::Arm { !1 } else { !0 };
        Some((symbol.section_index()?.0, symbol.address() & mask))
    }

    fn function_at(&self, place: Place) -> Option<Place> {
        let (&start, function) = self.functions.range(..=place).next_back()?;
        (start.0 == place.0 && place.1 - start.1 < function.code_bytes).then_some(start)
    }

    fn target_of(&self, relocation: &Relocation) -> Option<Symbol<'a, 'a>> {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        self.file.symbol_by_index(index).ok()
    }

    fn charge(&mut self, function: Place, bytes: i64) {
        self.functions.entry(function).or_default().cost.bytes += SAVING_SCALE * bytes;
    }

    fn add_reference(&mut self, from: Place, relocation: &Relocation) -> Option<()> {
        let (user, target) = (self.function_at(from)?, self.target_of(relocation)?);
        let is_relaxed = matches!(
            (self.file.architecture(), relocation.flags()),
            (
                Architecture::Riscv32 | Architecture::Riscv64,
                RelocationFlags::Elf { r_type: R_RISCV_CALL | R_RISCV_CALL_PLT }
            )
        );
        self.charge(user, -RELAXED_CALL_BYTES * i64::from(is_relaxed));
        let section = target.section_index().and_then(|at| self.file.section_by_index(at).ok());
        let pool = section.as_ref().and_then(|one| one.name().ok()?.strip_prefix(POOL_PREFIX));
        let callee = self.place_of(&target).and_then(|place| self.function_at(place));
        let is_outlined = |at: &Place| self.functions[at].names[0].starts_with(OUTLINED_PREFIX);
        let outlined = callee.filter(is_outlined);
        // A reference to a local function may name only its section.
        let aliases = callee.iter().flat_map(|at| &self.functions[at].names);
        let aliases: Vec<_> = aliases.map(|name| FxBuildHasher.hash_one(name.as_bytes())).collect();

        let function = self.functions.get_mut(&user)?;
        function.outlined.extend(outlined);
        let name = FxBuildHasher.hash_one(target.name_bytes().ok()?);
        function.cost.symbols.extend(aliases.into_iter().chain([name]));
        function.cost.undefined.extend(target.is_undefined().then_some(name));
        if let Some(entry_bytes) = pool.and_then(|bytes| bytes.parse().ok())
            && function.pooled_constants.insert((target.index().0, relocation.addend()))
        {
            self.charge(user, entry_bytes);
        }
        Some(())
    }

    /// An entry starts with its length and a reference to its common part, and then its function.
    fn add_unwind_entries(&mut self, section: &Section<'a, 'a>) -> Option<()> {
        let data = section.data().ok()?;
        let relocations: FxHashMap<_, _> = section.relocations().collect();
        let mut start = 0;
        while let Some(length) = data.get(start..).and_then(<[u8]>::first_chunk) {
            let bytes = size_of::<u32>() + u32::from_le_bytes(*length) as usize;
            let target = relocations.get(&(start as u64 + 8)).and_then(|it| self.target_of(it));
            let owner = target.and_then(|target| self.function_at(self.place_of(&target)?));
            owner.inspect(|&owner| self.charge(owner, bytes as i64));
            start += bytes;
        }
        Some(())
    }

    fn share_outlined_code(self) -> FxHashMap<String, Cost> {
        let mut calls: FxHashMap<Place, i64> = FxHashMap::default();
        for &callee in self.functions.values().flat_map(|function| &function.outlined) {
            *calls.entry(callee).or_default() += 1;
        }
        let mut costs = FxHashMap::default();
        for function in self.functions.values() {
            let mut cost = function.cost.clone();
            for callee in &function.outlined {
                let shared = &self.functions[callee].cost;
                cost.bytes += shared.bytes / calls[callee];
                cost.symbols.extend(&shared.symbols);
                cost.undefined.extend(&shared.undefined);
            }
            costs.extend(function.names.iter().map(|name| (name.clone(), cost.clone())));
        }
        costs
    }
}
