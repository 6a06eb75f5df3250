//! Finds the code that is a piece of its callers rather than a function.
//!
//! Outlined functions, thunks, PLT entries and the routines of `-msave-restore` use the registers
//! and the frame of whoever runs them. So they are run as if they stood in the caller.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::decode::{Convention, Decoder};
use super::instruction::{Flow, Instruction};
use crate::{Image, Location, SymbolId, names};

const MAX_INSTRUCTIONS: usize = 4096;
/// More than an entry of a PLT takes up to its jump.
const STUB_BYTES: u64 = 24;

pub struct Fragment {
    /// `None` for an entry of a PLT.
    pub symbol: Option<SymbolId>,
    /// In the order in which they run. Only the last leaves the fragment for good.
    pub instructions: Vec<Instruction>,
}

/// A decoder, with the fragments that it has read.
pub struct Reader<'a> {
    pub image: &'a Image,
    pub convention: Convention,
    pub decoder: Decoder<'a>,
    fragments: RefCell<FxHashMap<Location, Option<Rc<Fragment>>>>,
}

impl<'a> Reader<'a> {
    pub fn new(image: &'a Image) -> Option<Self> {
        let (convention, decoder) = (Convention::of(image.architecture)?, Decoder::new(image)?);
        Some(Self { image, convention, decoder, fragments: RefCell::default() })
    }

    /// `is_certain` says that the way in which it is called already shows it to be one.
    pub fn fragment_at(&self, start: Location, is_certain: bool) -> Option<Rc<Fragment>> {
        let read = || (is_certain || self.is_fragment(start)).then(|| self.read(start)).flatten();
        self.fragments.borrow_mut().entry(start).or_insert_with(|| read().map(Rc::new)).clone()
    }

    fn is_fragment(&self, at: Location) -> bool {
        match self.image.symbol_at(at) {
            Some(id) => self.image[id].names.iter().any(|name| names::is_fragment(&name.text)),
            None => self.image[at.section].name.starts_with(".plt"),
        }
    }

    /// `None` if it has more than one path.
    fn read(&self, start: Location) -> Option<Fragment> {
        let (mut instructions, mut at) = (Vec::new(), start);
        while instructions.len() < MAX_INSTRUCTIONS {
            let symbol = self.image.symbol_at(at).map(|id| &self.image[id]);
            let end = symbol.map_or(at.address.saturating_add(STUB_BYTES), |it| it.addresses().end);
            let mut decoded = self.decoder.decode(at, end, symbol.is_some_and(|it| it.is_thumb));
            let leaves =
                |one: &Instruction| matches!(one.flow, Flow::Jump(_) | Flow::Return | Flow::Trap);
            decoded.truncate(decoded.iter().position(leaves).map_or(usize::MAX, |last| last + 1));
            let is_odd = |one: &Instruction| {
                one.is_conditional || matches!(one.flow, Flow::Switch | Flow::Undecoded)
            };
            let last = decoded.last().filter(|_| !decoded.iter().any(is_odd))?;
            // The routines that save and restore registers run into one another.
            let next = match last.flow {
                Flow::Jump(_) => last.direct_target(),
                Flow::Next => Some(last.next),
                _ => None,
            };
            let is_shared = |next: &Location| {
                let name = self.image.symbol_at(*next).map(|id| self.image[id].name());
                name.is_some_and(|name| {
                    names::is_fragment(name) && !names::is_outlined(name) && !names::is_thunk(name)
                })
            };
            let next = next.map(|address| Location { address, ..at }).filter(is_shared);
            instructions.append(&mut decoded);
            let Some(next) = next else {
                return Some(Fragment { symbol: self.image.symbol_at(start), instructions });
            };
            instructions.last_mut()?.flow = Flow::Next;
            at = next;
        }
        None
    }
}
