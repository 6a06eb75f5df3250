//! What each function costs: its code, and the bytes elsewhere that exist only for it.

use ounce_formats::TABLE_PREFIXES;
use ounce_formats::function_sizes::{Function, Functions, Place};
use rustc_hash::FxHashMap;

use crate::{Image, Location, ReadError, SymbolId, names};

const CODE_PREFIXES: [&str; 3] = [".text.unlikely.", ".text.startup.", ".text."];

impl Image {
    /// Each function with its unwind entry, its share of outlined code and, given a map, its tables.
    pub fn function_sizes(&self) -> Result<Vec<Function>, ReadError> {
        let mut functions = Functions::read(&object::File::parse(self.file())?)
            .map_err(|error| ReadError::Damaged(error.to_string()))?;
        for (function, bytes) in self.tables() {
            functions.add_bytes(self.place(function), bytes.cast_signed());
        }
        functions.share_outlined_code(&self.calls_to_outlined_code());
        Ok(functions.0.into_values().collect())
    }

    fn place(&self, at: Location) -> Place {
        (self[at.section].index_in_file, at.address)
    }

    /// The bytes of each table, with the start of its function. Their sections share a name and an
    /// object.
    fn tables(&self) -> Vec<(Location, u64)> {
        let inputs = self.inputs();
        let named = |prefixes: &'static [&str]| {
            inputs.iter().filter_map(move |&(at, input)| {
                let function =
                    prefixes.iter().find_map(|prefix| input.name.strip_prefix(prefix))?;
                Some(((&input.object, function), (at, input.bytes)))
            })
        };
        let code: FxHashMap<_, _> = named(&CODE_PREFIXES).collect();
        let owned = |(owner, (_, bytes))| Some((code.get(&owner)?.0, bytes));
        named(&TABLE_PREFIXES).filter_map(owned).collect()
    }

    /// A caller and a callee for each call.
    fn calls_to_outlined_code(&self) -> Vec<(Place, Place)> {
        let is_outlined = |id: &SymbolId| names::is_outlined(self[*id].name());
        // Many programs have none, and then their code need not be read.
        if !self.functions().any(|id| is_outlined(&id)) {
            return Vec::new();
        }
        let calls = self.functions().filter(|id| !is_outlined(id)).flat_map(|caller| {
            let body = self.body(caller);
            let callees = body.calls.iter().map(|call| call.callee).chain(body.fragments.clone());
            let place = |id: SymbolId| self.place(self[id].start);
            callees.filter(is_outlined).map(move |callee| (place(caller), place(callee)))
        });
        calls.collect()
    }
}
