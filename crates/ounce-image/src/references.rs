//! What refers to what, and so why a symbol is in the image.
//!
//! A link keeps no relocations, so a word of data counts as a pointer if its value is an address
//! in the image. One that points into the middle of a symbol is more likely a number, and is used
//! only where nothing better is found.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Architecture, Image, Location, SectionId, SymbolId};

/// The loader or start-up code runs all that these list.
const RUN_AT_START: [&str; 5] =
    [".init_array", ".preinit_array", ".fini_array", ".ctors", ".dtors"];
/// These describe functions, and keep none.
const DESCRIPTIVE: [&str; 9] =
    [".ARM.exidx", ".eh_frame", ".rel", ".dyn", ".gnu", ".hash", ".note", ".got", ".gcc_except"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    Symbol(SymbolId),
    /// Data without a symbol, such as a vtable, up to the next address that something refers to.
    Unnamed(Location),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// The entry address, or an export.
    Entry,
    VectorTable,
    Constructor,
    /// Nothing was found that refers to it.
    Unreferenced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    Call,
    Reference,
    /// A word of data that may be only a number.
    Doubtful,
}

#[derive(Debug)]
pub struct Chain {
    pub root: Root,
    pub first: Node,
    pub links: Vec<(Link, Node)>,
}

pub struct References<'a> {
    image: &'a Image,
    referrers: FxHashMap<Node, Vec<(Link, Node)>>,
    roots: FxHashMap<Node, Root>,
}

impl<'a> References<'a> {
    pub fn new(image: &'a Image) -> Self {
        let mut all = Self { image, referrers: FxHashMap::default(), roots: FxHashMap::default() };
        let pointers: Vec<_> = image.section_ids().flat_map(|id| all.pointers_in(id)).collect();
        let from_code = image.functions().flat_map(|id| &image.body(id).references);
        let targets = from_code.chain(pointers.iter().map(|(_, target)| target));
        let mut starts: BTreeSet<_> =
            targets.copied().filter(|&at| image.symbol_at(at).is_none()).collect();
        let ends =
            image.symbols.iter().map(|it| Location { address: it.addresses().end, ..it.start });
        starts.extend(ends);
        starts.extend(
            image
                .section_ids()
                .map(|section| Location { section, address: image[section].address }),
        );
        let node = |at: Location| match image.symbol_at(at) {
            Some(id) => Node::Symbol(id),
            None => Node::Unnamed(starts.range(..=at).next_back().copied().unwrap_or(at)),
        };

        for id in image.functions() {
            let body = image.body(id);
            for &callee in body.calls.iter().map(|call| &call.callee).chain(&body.fragments) {
                all.add(Node::Symbol(id), Link::Call, Node::Symbol(callee));
            }
            for &target in body.references.iter().filter(|&&at| !all.image.is_inside_code(at)) {
                all.add(Node::Symbol(id), Link::Reference, node(target));
            }
        }
        for (at, target) in pointers {
            let is_exact = image
                .symbol_at(target)
                .is_none_or(|id| image[id].is_function || image[id].start == target);
            all.add(
                node(at),
                if is_exact { Link::Reference } else { Link::Doubtful },
                node(target),
            );
            if RUN_AT_START.iter().any(|name| image[at.section].name.starts_with(name)) {
                all.roots.insert(node(target), Root::Constructor);
            }
        }
        all.referrers.values_mut().for_each(|referrers| referrers.sort_unstable());
        all.roots.extend(
            image.interrupt_handlers().into_iter().map(|id| (Node::Symbol(id), Root::VectorTable)),
        );
        all.roots.extend(image.exports.iter().map(|&id| (Node::Symbol(id), Root::Entry)));
        all
    }

    fn add(&mut self, from: Node, link: Link, to: Node) {
        if from != to {
            self.referrers.entry(to).or_default().push((link, from));
        }
    }

    /// Each word outside functions that points into the image, with its target.
    fn pointers_in(&self, section: SectionId) -> Vec<(Location, Location)> {
        let (image, mut pointers) = (self.image, Vec::new());
        let holder = &image[section];
        if holder.load_address.is_none()
            || image.architecture == Architecture::Wasm
            || DESCRIPTIVE.iter().any(|name| holder.name.starts_with(name))
        {
            return pointers;
        }
        // A position-independent image lists each of its pointers for the loader.
        let is_listed =
            image.is_hosted && image.sections[0].address < 0x1_0000 && image.word_bytes == 8;
        let words = holder.addresses().filter(|address| address % image.word_bytes == 0);
        for at in words.map(|address| Location { section, address }) {
            let word = image.word_at(at).filter(|&word| word != 0);
            let targets = word.map(|word| image.locate(word, Some(section))).unwrap_or_default();
            let is_data = || !image.symbol_at(at).is_some_and(|id| image[id].is_function);
            if !targets.is_empty()
                && if is_listed {
                    image.loaded_words.contains_key(&at.address)
                } else {
                    image.may_hold_address(at.address)
                }
                && is_data()
            {
                pointers.extend(
                    targets.into_iter().filter(|&to| !image.is_inside_code(to)).map(|to| (at, to)),
                );
            }
        }
        pointers
    }

    pub(crate) fn has_referrer(&self, symbol: SymbolId) -> bool {
        self.referrers.contains_key(&Node::Symbol(symbol))
    }

    /// The symbols, with all others that only they keep in the image. In the order of their ids.
    pub fn with_dependants(&self, symbols: &[SymbolId]) -> Vec<SymbolId> {
        let mut targets: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
        let mut other_referrers = FxHashMap::default();
        for (&to, referrers) in self.referrers.iter().filter(|(to, _)| !self.roots.contains_key(to))
        {
            referrers.iter().for_each(|(_, from)| targets.entry(*from).or_default().push(to));
            other_referrers.insert(to, referrers.len());
        }
        let mut pending: Vec<_> = symbols.iter().copied().map(Node::Symbol).collect();
        let mut found: BTreeSet<_> = pending.iter().copied().collect();
        while let Some(node) = pending.pop() {
            for &target in targets.get(&node).into_iter().flatten() {
                let left =
                    other_referrers.entry(target).and_modify(|count| *count -= 1).or_default();
                pending.extend((*left == 0 && found.insert(target)).then_some(target));
            }
        }
        let symbol = |node| if let Node::Symbol(id) = node { Some(id) } else { None };
        found.into_iter().filter_map(symbol).collect()
    }

    /// The shortest chain that leads from a root to one of the symbols.
    pub fn why(&self, symbols: &[SymbolId]) -> Option<Chain> {
        let is_root = |node: &Node| self.roots.contains_key(node);
        let is_first = |node: &Node| !self.referrers.contains_key(node);
        (self.search(symbols, Link::Reference, is_root))
            .or_else(|| self.search(symbols, Link::Doubtful, is_root))
            .or_else(|| self.search(symbols, Link::Doubtful, is_first))
            .or_else(|| self.search(symbols, Link::Doubtful, |_| true))
    }

    fn search(
        &self,
        symbols: &[SymbolId],
        weakest: Link,
        is_goal: impl Fn(&Node) -> bool,
    ) -> Option<Chain> {
        let mut queue: VecDeque<_> = symbols.iter().copied().map(Node::Symbol).collect();
        let mut seen: FxHashSet<_> = queue.iter().copied().collect();
        let mut onward: FxHashMap<Node, (Link, Node)> = FxHashMap::default();
        while let Some(node) = queue.pop_front() {
            if is_goal(&node) {
                let links = std::iter::successors(onward.get(&node), |(_, next)| onward.get(next));
                let root = self.roots.get(&node).copied().unwrap_or(Root::Unreferenced);
                return Some(Chain { root, first: node, links: links.copied().collect() });
            }
            for &(link, from) in self.referrers.get(&node).into_iter().flatten() {
                if link <= weakest && seen.insert(from) {
                    onward.insert(from, (link, node));
                    queue.push_back(from);
                }
            }
        }
        None
    }
}

impl Image {
    /// Whether it lies in a function but is no pointer to it. Only a number or a label can.
    pub(crate) fn is_inside_code(&self, at: Location) -> bool {
        let is_in_function = self.symbol_at(at).is_some_and(|id| self[id].is_function);
        is_in_function && self.function_for_pointer(at.address, Some(at.section)).is_none()
    }
}
