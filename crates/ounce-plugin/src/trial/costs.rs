//! Reads from a trial's object what each function will add to the linked image.

use std::hash::BuildHasher;

use object::elf::{R_RISCV_CALL, R_RISCV_CALL_PLT};
use object::{
    Architecture, File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags,
};
use ounce_advisor::ir::Cost;
use ounce_formats::function_sizes::{Functions, Place, place_of, symbol_of};
use ounce_formats::{Centibytes, TABLE_PREFIXES};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

const POOL_PREFIX: &str = ".rodata.cst";
/// The linker shortens a RISC-V call by about this much.
const RELAXED_CALL_BYTES: i64 = 4;

struct Reader<'a> {
    file: &'a File<'a>,
    functions: Functions,
    /// The symbols that each function refers to.
    references: FxHashMap<Place, Cost>,
    /// Each with the function that uses it.
    pooled_constants: FxHashSet<(Place, usize, i64)>,
    outlined_calls: Vec<(Place, Place)>,
}

pub fn read(object: &[u8]) -> Option<FxHashMap<String, Cost>> {
    let file = &File::parse(object).ok()?;
    let (references, pooled_constants, outlined_calls) = Default::default();
    let functions = Functions::read(file).ok()?;
    let names = functions
        .0
        .iter()
        .flat_map(|(&at, one)| one.symbols.iter().map(move |it| (it.name.clone(), at)));
    let by_name: FxHashMap<_, _> = names.collect();
    let mut reader = Reader { file, functions, references, pooled_constants, outlined_calls };
    for section in file.sections() {
        let name = section.name().unwrap_or_default();
        match TABLE_PREFIXES.iter().find_map(|it| by_name.get(name.strip_prefix(it)?)) {
            Some(&owner) => reader.functions.add_bytes(owner, section.size() as i64),
            None => section.relocations().for_each(|(offset, relocation)| {
                reader.add_reference((section.index().0, offset), &relocation);
            }),
        }
    }
    let Reader { mut functions, mut references, outlined_calls, .. } = reader;
    functions.share_outlined_code(&outlined_calls);
    for (caller, callee) in outlined_calls {
        let shared = references.get(&callee).cloned().unwrap_or_default();
        let own = references.entry(caller).or_default();
        own.symbols.extend(shared.symbols);
        own.undefined.extend(shared.undefined);
    }
    let cost = |at| Cost {
        size: functions.0[&at].centibytes,
        outlined: Centibytes::of_bytes(functions.0[&at].outlined_bytes.cast_signed()),
        ..references.get(&at).cloned().unwrap_or_default()
    };
    Some(by_name.into_iter().map(|(name, at)| (name, cost(at))).collect())
}

impl Reader<'_> {
    fn add_reference(&mut self, from: Place, relocation: &Relocation) -> Option<()> {
        let (user, target) =
            (self.functions.containing(from)?, symbol_of(self.file, relocation.target())?);
        let is_relaxed = matches!(
            (self.file.architecture(), relocation.flags()),
            (
                Architecture::Riscv32 | Architecture::Riscv64,
                RelocationFlags::Elf { r_type: R_RISCV_CALL | R_RISCV_CALL_PLT }
            )
        );
        self.functions.add_bytes(user, -RELAXED_CALL_BYTES * i64::from(is_relaxed));
        let cost = self.references.entry(user).or_default();
        let name = FxBuildHasher.hash_one(target.name_bytes().ok()?);
        cost.symbols.insert(name);
        cost.undefined.extend(target.is_undefined().then_some(name));
        let section = self.file.section_by_index(target.section_index()?).ok()?;
        if let Some(start) = self.functions.containing(place_of(self.file, &target)) {
            // A reference to a local function may name only its section.
            let callee = &self.functions.0[&start];
            cost.symbols
                .extend(callee.symbols.iter().map(|it| FxBuildHasher.hash_one(it.name.as_bytes())));
            self.outlined_calls.extend(callee.is_outlined().then_some((user, start)));
        }
        let entry_bytes = section.name().ok()?.strip_prefix(POOL_PREFIX)?.parse().ok()?;
        let is_new = self.pooled_constants.insert((user, target.index().0, relocation.addend()));
        is_new.then(|| self.functions.add_bytes(user, entry_bytes))
    }
}
