//! Cuts an image into pieces, so that each byte has one symbol, one file and one library.

mod debug_info;
mod objects;

use std::ops::Range;

use debug_info::Sources;
use ounce_formats::path_components;

use crate::{Image, Location, SectionId, SymbolId, names};

/// The library of objects that the link names one by one.
const LOOSE_OBJECTS: &str = "(objects)";
/// No compiler aligns a function or a variable further unless it is asked to.
const MAX_NATURAL_ALIGNMENT: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Symbol(SymbolId),
    /// What has no symbol, such as strings, unwind tables and all of a stripped image.
    Unnamed,
    /// Memory that the link only sets aside, as for a heap or a stack.
    Reserved,
    Padding,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Owner {
    /// An archive, a crate or a target of CMake. Where only debug information tells, the source file's folder.
    pub library: Option<String>,
    pub file: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub section: SectionId,
    pub bytes: u64,
    pub content: Content,
    pub owner: Owner,
}

pub struct Ownership {
    /// They cover each section exactly.
    pub pieces: Vec<Piece>,
    pub has_debug_info: bool,
}

impl Image {
    /// Objects are named from `folder`, the one that holds the image, so that checkouts agree.
    pub fn ownership(&self, folder: &str) -> Ownership {
        let (sources, inputs) = (Sources::read(self), self.inputs());
        let mut pieces = Vec::new();
        let mut rest = &inputs[..];
        for section in self.section_ids() {
            let (own, later) = rest.split_at(rest.partition_point(|(at, _)| at.section == section));
            rest = later;
            let symbols: Vec<_> = self.symbols_in(section).collect();
            let spans = [
                symbols.iter().map(|&id| self[id].addresses()).collect(),
                own.iter()
                    .map(|(at, it)| at.address..at.address.saturating_add(it.bytes))
                    .collect(),
            ];
            for (addresses, [symbol, input]) in partition(self[section].addresses(), &spans) {
                let (symbol, input) = (symbol.map(|at| symbols[at]), input.map(|at| own[at].1));
                let content = match symbol {
                    Some(id) => Content::Symbol(id),
                    None if input.is_some() => Content::Unnamed,
                    None => self.gap_content(section, &addresses),
                };
                let owner = self.owner(
                    symbol,
                    input.map(|it| objects::parse(&it.object, folder)),
                    &sources,
                );
                pieces.push(Piece {
                    section,
                    bytes: addresses.end - addresses.start,
                    content,
                    owner,
                });
            }
        }
        Ownership { pieces, has_debug_info: !sources.is_empty() }
    }

    /// For bytes that neither a symbol nor the map accounts for.
    fn gap_content(&self, section: SectionId, gap: &Range<u64>) -> Content {
        let bytes = gap.end - gap.start;
        let alignment = 1 << gap.end.trailing_zeros().min(MAX_NATURAL_ALIGNMENT.ilog2());
        let contents = self.contents_from(Location { section, address: gap.start });
        let contents = contents.get(..bytes as usize).unwrap_or_default();
        // Code is padded with no-ops of several kinds.
        let is_filler = self[section].is_code && !contents.ends_with(b"\0")
            || contents.iter().all(|byte| *byte == contents[0]);
        let is_whole = *gap == self[section].addresses();
        if bytes < alignment
            && is_filler
            && !is_whole
            && self.architecture != crate::Architecture::Wasm
        {
            Content::Padding
        } else if self[section].load_address.is_none() && (is_whole || self.map.is_some()) {
            Content::Reserved
        } else {
            Content::Unnamed
        }
    }

    fn owner(
        &self,
        symbol: Option<SymbolId>,
        object: Option<objects::Object>,
        sources: &Sources,
    ) -> Owner {
        let symbol = symbol.map(|id| &self[id]);
        let source = symbol.and_then(|symbol| sources.of(symbol));
        let object = object.unwrap_or_default();
        let source_file = source.map(|it| it.file.clone());
        let local_file = symbol.and_then(|symbol| symbol.names[0].file.clone());

        let rust_crate = symbol.and_then(|symbol| names::crate_of(symbol.name()));
        let rust_crate = rust_crate.or(source.and_then(|it| it.rust_crate.clone()));
        let codegen_unit = local_file.as_ref().filter(|file| file.contains("-cgu."));
        let of_unit = || Some(codegen_unit?.split_once('.')?.0.to_owned());
        if let Some(library) = rust_crate.or(object.rust_crate).or_else(of_unit) {
            // Rust's objects are named by hashes.
            let file = source_file.unwrap_or_else(|| library.clone());
            return Owner { library: Some(library), file: Some(file) };
        }
        let folder = || Some(source?.file.rsplit_once('/').map_or(".", |it| it.0).to_owned());
        let loose = object.file.as_ref().map(|_| LOOSE_OBJECTS.to_owned());
        Owner {
            library: object.library.or(loose).or_else(folder),
            file: object.file.or(source_file).or(local_file),
        }
    }
}

/// A path without the folders that it shares with the build's, so that checkouts agree on it.
fn short_path(path: &str, build: &str) -> String {
    let is_absolute = build.starts_with('/');
    let (parts, build) = (path_components(path), path_components(build));
    let shared = parts.iter().zip(&build).take_while(|(part, folder)| part == folder).count();
    let is_comparable = path.starts_with('/') == is_absolute;
    let shared = if is_comparable { shared.min(parts.len().saturating_sub(1)) } else { 0 };
    // rustc's own sources are under `/rustc/HASH`, and a registry's under `registry/src/INDEX`.
    let fetched = parts.windows(2).rposition(|pair| pair == ["registry", "src"]).map(|at| at + 3);
    let fetched = fetched.or((parts.first() == Some(&"rustc")).then_some(2));
    parts[fetched.filter(|&at| at < parts.len()).unwrap_or(shared)..].join("/")
}

/// Cuts `whole` wherever a span starts or ends, and gives each part the index of the span that
/// covers it in each list. The lists are sorted by start, and of nested spans the inner one wins.
fn partition<const N: usize>(
    whole: Range<u64>,
    lists: &[Vec<Range<u64>>; N],
) -> Vec<(Range<u64>, [Option<usize>; N])> {
    let edges = lists.iter().flatten().flat_map(|span| [span.start, span.end]);
    let mut edges: Vec<_> = edges.filter(|edge| whole.contains(edge)).collect();
    edges.extend([whole.start, whole.end]);
    edges.sort_unstable();
    edges.dedup();
    let (mut next, mut open) = ([0; N], [const { Vec::new() }; N]);
    let parts = edges.windows(2).map(|part| {
        let covering = std::array::from_fn(|list| {
            let (spans, open) = (&lists[list], &mut open[list]);
            while spans.get(next[list]).is_some_and(|span| span.start <= part[0]) {
                open.push(next[list]);
                next[list] += 1;
            }
            while open.pop_if(|&mut index| spans[index].end <= part[0]).is_some() {}
            open.last().copied()
        });
        (part[0]..part[1], covering)
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn each_byte_goes_to_the_last_span_that_holds_it(
            mut spans in prop::collection::vec((0..60_u64, 0..20_u64), 0..12),
        ) {
            spans.sort_unstable();
            let spans: Vec<_> = spans.into_iter().map(|(start, bytes)| start..start + bytes).collect();
            let parts = partition(10..50, std::array::from_ref(&spans));
            let found = parts.into_iter().flat_map(|(part, [span])| part.map(move |at| (at, span)));
            let expected = (10..50).map(|at| (at, spans.iter().rposition(|span| span.contains(&at))));
            prop_assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
        }
    }
}
