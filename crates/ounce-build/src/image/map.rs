//! Gives each function the tables that lld's map shows beside its code.

use ounce_formats::TABLE_PREFIXES;
use ounce_formats::function_sizes::Functions;
use ounce_image::map::Map;
use rustc_hash::FxHashMap;

const CODE_PREFIXES: [&str; 3] = [".text.unlikely.", ".text.startup.", ".text."];

pub(super) fn add_tables(map: &str, functions: &mut Functions) {
    let map = Map::parse(map).unwrap_or_default();
    let owned_by = |prefixes: &'static [&str]| {
        map.sections.iter().flat_map(|output| &output.inputs).filter_map(move |section| {
            let function = prefixes.iter().find_map(|prefix| section.name.strip_prefix(prefix))?;
            Some(((&section.object, function), section))
        })
    };
    let code: FxHashMap<_, _> = owned_by(&CODE_PREFIXES).collect();
    for (owner, table) in owned_by(&TABLE_PREFIXES) {
        code.get(&owner).inspect(|it| functions.add_bytes((0, it.address), table.bytes as i64));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_goes_to_the_function_of_its_own_object() {
        let map = "  VMA  LMA  Size Align Out In Symbol
             100  100   141     8 .text
             100  100    28     8         my dir/a.o:(.rodata.pick)
             128  128    10     4         b.o:(.rodata.squares)
             200  200    30     1         my dir/a.o:(.text.pick)
             230  230    11     1         b.o:(.text.pick)";
        let mut functions =
            Functions([0x200, 0x230].map(|at| ((0, at), Default::default())).into());
        add_tables(map, &mut functions);
        assert!(functions.0.values().map(|one| one.bytes).eq([0x28, 0]));
    }
}
