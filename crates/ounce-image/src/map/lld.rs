//! Reads the maps of lld and wasm-ld: columns of numbers, then a name whose indentation says
//! whether it is an output section, an input section or a symbol.

use super::{Map, OutputSection, first_word};

const INPUT_INDENT: usize = 9;

struct Columns {
    count: usize,
    address: usize,
    size: usize,
}

pub(super) fn parse(text: &str) -> Option<Map> {
    let mut lines = text.lines().skip_while(|line| line.trim().is_empty());
    let columns = match lines.next()?.split_whitespace().collect::<Vec<_>>()[..] {
        ["VMA", "LMA", "Size", "Align", "Out", ..] => Columns { count: 4, address: 0, size: 2 },
        ["Addr", "Off", "Size", "Out", ..] => Columns { count: 3, address: 1, size: 2 },
        _ => return None,
    };
    let mut map = Map::default();
    for line in lines {
        let Some((address, bytes, rest)) = columns.split(line) else { continue };
        let (name, indent) = (rest.trim(), rest.len() - rest.trim_start().len());
        if indent > INPUT_INDENT {
            continue;
        }
        if let Some((object, name)) = name.strip_suffix(')').and_then(|it| it.rsplit_once(":(")) {
            map.add_input(name, object, address, bytes);
        } else if name.contains('=') {
            map.add_statement(name);
        } else if indent < INPUT_INDENT && !name.is_empty() && !columns.is_segment(line) {
            map.sections.push(OutputSection {
                name: name.into(),
                address,
                bytes,
                inputs: Vec::new(),
            });
        }
    }
    Some(map)
}

impl Columns {
    /// wasm-ld lists each data segment like a section, but with an address in memory.
    fn is_segment(&self, line: &str) -> bool {
        self.address > 0 && first_word(line).0 != "-"
    }

    fn split<'a>(&self, line: &'a str) -> Option<(u64, u64, &'a str)> {
        let (mut words, mut rest) = ([""; 4], line);
        for word in &mut words[..self.count] {
            (*word, rest) = first_word(rest);
        }
        let number = |column: usize| u64::from_str_radix(words[column], 16).ok();
        Some((number(self.address)?, number(self.size)?, rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_and_assignments_are_told_from_symbols() {
        let map = parse(
            "     VMA      LMA     Size Align Out     In      Symbol
       0        0        0     1 malloc = pool_malloc
     100      100       38     8 .text
     100      100       28     8         my dir/libé.a(a.o):(.text.pick)
     100      100       28     1                 operator=(a:(b)
     128      128        0     1         . = ALIGN(8)
     128      128        0     1         PROVIDE(end = .)
     128      128       10     4         <internal>:(.rodata)",
        )
        .unwrap();
        let [text] = &map.sections[..] else { panic!("{map:?}") };
        let inputs: Vec<_> =
            text.inputs.iter().map(|it| (&*it.object, it.address, it.bytes)).collect();
        assert_eq!(inputs, [("my dir/libé.a(a.o)", 0x100, 0x28), ("<internal>", 0x128, 0x10)]);
        assert_eq!(map.assigned, ["malloc"]);
    }
}
