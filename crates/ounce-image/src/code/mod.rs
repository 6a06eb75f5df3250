//! What each function does: its frame, its calls and the addresses that it uses.
//!
//! capstone decodes the instructions, and `decode/` restates the few that matter in terms common
//! to all architectures. `walk` then follows each path with what is known of the registers. Unwind
//! tables are not used, since firmware often has none, and they do not tell who is called.

mod decode;
mod fragments;
mod instruction;
mod machine;
mod transfer;
mod value;
mod walk;

use rayon::prelude::*;

use crate::{Architecture, Image, Location, SymbolId};

/// Each batch sets up a decoder of its own.
const SYMBOLS_PER_BATCH: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The most stack that it uses by itself, with a return address that its call pushes.
    pub frame_bytes: u64,
    /// One for each call site, tail calls included. Those inside fragments count as its own.
    pub calls: Vec<Call>,
    /// The outlined functions, thunks and save routines that it runs, once for each site.
    pub fragments: Vec<SymbolId>,
    /// What it reads, writes or takes the address of.
    pub references: Vec<Location>,
    pub unknowns: Vec<Unknown>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub callee: SymbolId,
    /// The bytes of the caller's frame that stay on the stack during the call. It is negative in
    /// code that takes down a frame which another function has set up.
    pub depth: i64,
}

/// Why a function may use more stack than was found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unknown {
    Recursion,
    IndirectCall,
    DynamicFrame,
    /// Its symbol does not say where it ends.
    Size,
    Instruction,
    /// It calls a function of a shared library.
    Import(String),
    /// It calls code that the image lacks, as in ROM. This is its name, or else its address.
    Callee(String),
    /// It makes a supervisor call, whose handler may run on the same stack.
    Exception,
}

impl Body {
    pub(crate) fn add_unknown(&mut self, unknown: Unknown) {
        if !self.unknowns.contains(&unknown) {
            self.unknowns.push(unknown);
        }
    }
}

impl Image {
    /// Whether [`Self::body`] tells anything.
    pub fn has_readable_code(&self) -> bool {
        let has_functions = self.has_symbol_table || self.architecture == Architecture::Wasm;
        has_functions && self.architecture != Architecture::Other
    }

    /// The first call reads all the code. A variable's body is empty.
    pub fn body(&self, id: SymbolId) -> &Body {
        &self.bodies.get_or_init(|| self.read_bodies())[id.0]
    }

    /// The function's frame as a compiler reports it: without a return address that its call pushes.
    pub fn frame_bytes(&self, id: SymbolId) -> u64 {
        let pushed = decode::Convention::of(self.architecture).map_or(0, |it| it.pushed_by_call);
        self.body(id).frame_bytes.saturating_sub(pushed.cast_unsigned())
    }

    fn read_bodies(&self) -> Vec<Body> {
        let ids: Vec<_> = self.symbol_ids().collect();
        // A worker that waited for others would take up another job, under its caller's locks.
        let is_worker = rayon::current_thread_index().is_some();
        let batch_length = if is_worker { ids.len().max(1) } else { SYMBOLS_PER_BATCH };
        let batches = ids.par_chunks(batch_length).flat_map_iter(|batch| {
            let reader = fragments::Reader::new(self);
            let body = |&id: &SymbolId| match &reader {
                Some(reader) if self[id].is_function => walk::read(reader, id),
                _ => Body::default(),
            };
            batch.iter().map(body).collect::<Vec<_>>()
        });
        batches.collect()
    }
}
