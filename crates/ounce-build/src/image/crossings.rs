//! Finds calls from one output section into another, such as from RAM into flash.

use std::path::Path;

use object::{
    File, Object, ObjectSection, ObjectSymbol, RelocationTarget, Section, SectionKind, SymbolKind,
};
use rustc_hash::FxHashSet;

use super::{Image, functions};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crossing {
    pub from: String,
    pub to: String,
}

impl Image {
    pub fn has_code_in_several_sections(&self) -> bool {
        self.functions.windows(2).any(|pair| pair[0].section != pair[1].section)
    }

    /// `path` is the same link with `--emit-relocs`. Taking an address counts as a call.
    pub fn find_crossings(&mut self, path: &Path) -> Result<()> {
        let data = fs_err::read(path)?;
        let file = File::parse(&*data)
            .map_err(|error| Error::Image { path: path.to_owned(), cause: error.to_string() })?;
        let mut relinked = functions(&file);
        let holding_code: FxHashSet<_> = relinked.values().map(|one| one.section).collect();
        for section in file.sections().filter(|section| holding_code.contains(&section.index().0)) {
            for (address, relocation) in section.relocations() {
                let RelocationTarget::Symbol(index) = relocation.target() else { continue };
                let Ok(symbol) = file.symbol_by_index(index) else { continue };
                let target = symbol.section_index().and_then(|at| file.section_by_index(at).ok());
                let is_code = |target: &Section<'_, '_>| match symbol.kind() {
                    SymbolKind::Section => target.kind() == SectionKind::Text,
                    kind => kind == SymbolKind::Text,
                };
                let target =
                    target.filter(|target| target.index() != section.index() && is_code(target));
                if let Some(target) = target
                    && let Some((start, caller)) = relinked.range_mut(..=address).next_back()
                    && address - start < caller.code_bytes
                {
                    let name = |of: &Section<'_, '_>| of.name().unwrap_or_default().to_owned();
                    caller.crossings.push(Crossing { from: name(&section), to: name(&target) });
                }
            }
        }
        // Both links have the same functions in the same order.
        for (function, relinked) in self.functions.iter_mut().zip(relinked.into_values()) {
            function.crossings = relinked.crossings;
        }
        Ok(())
    }
}
