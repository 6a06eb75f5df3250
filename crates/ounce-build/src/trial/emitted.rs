//! Pairs the functions that reached code generation with the sizes of their symbols.

use object::{Object, ObjectSymbol, SymbolKind};
use ounce_formats::function_sizes::Symbol;
use ounce_formats::trace::EmittedFunction;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Built;
use crate::Result;

impl Built {
    /// Each function's source, its trace and its bytes of code, outlined code included. A function
    /// that several modules emit counts once. The build must have traced features.
    pub fn emitted_functions(&self) -> Result<Vec<(&str, &EmittedFunction, u64)>> {
        let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
        let mut linked: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for function in self.binaries.iter().flat_map(|image| &image.functions) {
            for Symbol { name, file } in &function.symbols {
                linked.entry(name).or_default().push((file.as_deref(), function));
            }
        }
        // Local functions of several files may share a name.
        let find = |symbol: &String, source: &str| {
            let (all, file) = (linked.get(symbol)?, source.rsplit('/').next());
            Some(all.iter().find(|(own, _)| *own == file).unwrap_or(&all[0]).1)
        };
        for unit in &self.units {
            let Some(path) = &unit.object else { continue };
            let data = fs_err::read(path)?;
            // Under LTO the unit is bitcode, and its code is made in the link.
            let Ok(object) = object::File::parse(&*data) else { continue };
            let code = object
                .symbols()
                .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
            let symbols: FxHashMap<_, _> =
                code.filter_map(|symbol| Some((symbol.name().ok()?, symbol))).collect();
            let source = unit.traces.inliner.first().map_or("", |trace| &trace.source);
            for function in &unit.traces.emitted {
                if let Some(symbol) = symbols.get(function.symbol.as_str())
                    && (symbol.is_local() || seen.insert(&function.symbol))
                {
                    let outlined = find(&function.symbol, source).map_or(0, |it| it.outlined_bytes);
                    all.push((source, function, symbol.size() + outlined));
                }
            }
        }
        let crates = self.units.iter().filter(|unit| unit.object.is_none());
        let in_link = crates.flat_map(|unit| &unit.traces.emitted).chain(&self.link_traces.emitted);
        all.extend(in_link.filter_map(|function| {
            find(&function.symbol, "").map(|it| ("", function, it.code_bytes + it.outlined_bytes))
        }));
        Ok(all)
    }
}
