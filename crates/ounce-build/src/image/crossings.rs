//! Finds calls from one output section into another, such as from RAM into flash.

use std::path::Path;

use object::{File, Object, ObjectSection, ObjectSymbol, Section, SectionKind, SymbolKind};
use ounce_formats::function_sizes::{Functions, symbol_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Image;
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
        let unreadable = |cause: String| Error::Image { path: path.to_owned(), cause };
        let file = File::parse(&*data).map_err(|error| unreadable(error.to_string()))?;
        let relinked = Functions::read(&file).map_err(|error| unreadable(error.to_string()))?;
        // Both links have the same functions in the same order.
        let indices: FxHashMap<_, _> = relinked.0.keys().zip(0..self.functions.len()).collect();
        let holding_code: FxHashSet<_> = relinked.0.values().map(|one| one.section).collect();
        for section in file.sections().filter(|section| holding_code.contains(&section.index().0)) {
            for (address, relocation) in section.relocations() {
                let Some(symbol) = symbol_of(&file, relocation.target()) else { continue };
                let target = symbol.section_index().and_then(|at| file.section_by_index(at).ok());
                let is_code = |target: &Section<'_, '_>| match symbol.kind() {
                    SymbolKind::Section => target.kind() == SectionKind::Text,
                    kind => kind == SymbolKind::Text,
                };
                let target =
                    target.filter(|target| target.index() != section.index() && is_code(target));
                if let Some(target) = target
                    && let Some(start) = relinked.containing((0, address))
                    && let Some(&caller) = indices.get(&start)
                {
                    let name = |of: &Section<'_, '_>| of.name().unwrap_or_default().to_owned();
                    self.crossings
                        .push((caller, Crossing { from: name(&section), to: name(&target) }));
                }
            }
        }
        Ok(())
    }
}
