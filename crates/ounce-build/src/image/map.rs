//! Reads lld's map for the input sections that hold one function's tables.

use ounce_formats::TABLE_PREFIXES;
use ounce_formats::file::Format;
use ounce_formats::function_sizes::Functions;
use rustc_hash::FxHashMap;

pub(super) static FORMAT: Format = Format {
    name: "linker map",
    max_bytes: 4 << 30,
    remedy: "Check that the temporary folder has room, or pick a smaller binary with --binary.",
};

const CODE_PREFIXES: [&str; 3] = [".text.unlikely.", ".text.startup.", ".text."];

struct InputSection<'a> {
    address: u64,
    bytes: u64,
    object: &'a str,
    name: &'a str,
}

/// Such a line reads `ADDRESS LOAD-ADDRESS SIZE ALIGNMENT OBJECT:(SECTION)`.
fn input_section(line: &str) -> Option<InputSection<'_>> {
    let (mut rest, mut fields) = (line, [0; 4]);
    for field in &mut fields {
        let (number, after) = rest.trim_start().split_once(' ')?;
        (*field, rest) = (u64::from_str_radix(number, 16).ok()?, after);
    }
    let (object, name) = rest.trim_start().strip_suffix(')')?.rsplit_once(":(")?;
    Some(InputSection { address: fields[0], bytes: fields[2], object, name })
}

pub(crate) fn add_tables(map: &str, functions: &mut Functions) {
    let sections: Vec<_> = map.lines().filter_map(input_section).collect();
    let owned_by = |prefixes: &'static [&str]| {
        sections.iter().filter_map(move |section| {
            let function = prefixes.iter().find_map(|prefix| section.name.strip_prefix(prefix))?;
            Some(((section.object, function), section))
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
             100  100    28     8     my dir/a.o:(.rodata.pick)
             128  128    10     4     b.o:(.rodata.squares)
             200  200    30     1     my dir/a.o:(.text.pick)
             200  200    30     1             pick(int)
             230  230    11     1     b.o:(.text.pick)";
        let mut functions =
            Functions([0x200, 0x230].map(|at| ((0, at), Default::default())).into());
        add_tables(map, &mut functions);
        assert!(functions.0.values().map(|one| one.bytes).eq([0x28, 0]));
    }
}
