//! Reads the map of GNU ld. Its headings are translated, so lines are known by their shape.

use super::{Map, OutputSection, first_word};
use crate::Region;

/// The last row of the table of regions, which every map has.
const DEFAULT_REGION: &str = "*default*";

pub(super) fn parse(text: &str) -> Option<Map> {
    let (before, after) = text.split_once(&format!("\n{DEFAULT_REGION}"))?;
    let mut regions: Vec<_> = before.lines().rev().map_while(region).collect();
    regions.reverse();
    let mut map = Map { regions, ..Map::default() };

    // A long name has a line to itself, and its numbers follow on the next.
    let mut long_name = None;
    for line in after.lines().skip(1) {
        let (word, rest) = first_word(line);
        let is_output = !line.starts_with(char::is_whitespace);
        let (name, numbers) = match number(word) {
            Some(_) => (long_name.take(), line),
            None => (Some((word, is_output)), rest),
        };
        long_name = name.filter(|_| numbers.trim().is_empty());
        let (address, rest) = first_word(numbers);
        let (size, object) = first_word(rest);
        match (name, number(address), number(size)) {
            (Some((name, true)), Some(address), Some(bytes)) => {
                let inputs = Vec::new();
                map.sections.push(OutputSection { name: name.into(), address, bytes, inputs });
            }
            (Some((name, false)), Some(address), Some(bytes)) if name != "*fill*" => {
                map.add_input(name, object.trim(), address, bytes);
            }
            (_, Some(_), None) => map.add_statement(rest),
            _ => {}
        }
    }
    Some(map)
}

fn region(line: &str) -> Option<Region> {
    let mut words = line.split_whitespace();
    Some(Region::declared(words.next()?, number(words.next()?)?, number(words.next()?)?))
}

fn number(word: &str) -> Option<u64> {
    u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAP: &str = "Discarded input sections

 .text.unused   0x00000000       0x10 a.o

Name             Origin             Length             Attributes
FLASH            0x08000000         0x00001000         xr
RAM              0x20000000         0x00000400
*default*        0x00000000         0xffffffff

LOAD a.o
                0x20000400                        top = (ORIGIN (RAM) + LENGTH (RAM))

.text           0x08000000       0x24
 *(.text*)
 .text.a_name_that_is_long
                0x08000000       0x12 my dir/é.o
                0x08000000                a_name_that_is_long
 *fill*         0x08000012        0x2
 .rodata.str1.1
                0x08000014       0x10 libc.a(puts.o)
                                 0x14 (size before relaxing)

.an_output_with_a_long_name
                0x20000000        0x4 load address 0x08000024
 COMMON         0x20000000        0x4 a.o
";

    #[test]
    fn long_names_fills_and_discarded_sections_are_understood() {
        let map = parse(MAP).unwrap();
        let regions: Vec<_> = map.regions.iter().map(|it| (&*it.name, it.capacity)).collect();
        assert_eq!(regions, [("FLASH", Some(0x1000)), ("RAM", Some(0x400))]);
        let inputs = map.sections.iter().flat_map(|output| {
            output.inputs.iter().map(|it| (&*output.name, &*it.object, it.bytes))
        });
        let expected = [
            (".text", "my dir/é.o", 0x12),
            (".text", "libc.a(puts.o)", 0x10),
            (".an_output_with_a_long_name", "a.o", 4),
        ];
        assert_eq!(Vec::from_iter(inputs), expected);
        assert_eq!(map.assigned, ["top"]);
    }

    #[test]
    fn the_way_that_windows_saves_it_changes_nothing() {
        let saved = format!("\u{feff}{}", MAP.replace('\n', "\r\n"));
        assert_eq!(Map::parse(&saved), Map::parse(MAP));
    }
}
