//! Finds the functions at which a stack starts.

use petgraph::graph::DiGraph;

use crate::{Architecture, Image, Location, SymbolId, names};

/// Cortex-M has 16 entries of its own, some of which vendors use for checksums.
const CORE_VECTORS: u64 = 16;
const MAX_VECTORS: u64 = 512;

impl Image {
    /// The functions in the vector table, in its order and each once.
    pub fn interrupt_handlers(&self) -> Vec<SymbolId> {
        let is_table = |name: &str| {
            let name = name.to_lowercase();
            ["vector", "intvec"].iter().any(|word| name.contains(word)) && !name.contains("_z")
        };
        let mut handlers = Vec::new();
        for section in self.section_ids().filter(|_| !self.is_hosted) {
            let start = Location { section, address: self[section].address };
            // A script often puts the table at the start of `.text`. It opens with the stack's top.
            let looks_like_one = self.architecture == Architecture::Arm
                && self.handler_in(start, 0).is_none()
                && self.handler_in(start, 1).is_some()
                && !self[section].takes_ram;
            if looks_like_one || is_table(&self[section].name) {
                handlers.extend(self.table_at(start));
            }
            let variables =
                self.symbols_in(section).map(|id| &self[id]).filter(|it| !it.is_function);
            for table in variables.filter(|symbol| is_table(symbol.name())) {
                let slots = 0..(table.bytes / self.word_bytes).min(MAX_VECTORS);
                handlers.extend(slots.filter_map(|slot| self.handler_in(table.start, slot)));
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        handlers.retain(|&handler| seen.insert(handler));
        handlers
    }

    fn slot(&self, table: Location, slot: u64) -> Location {
        Location { address: table.address.saturating_add(slot * self.word_bytes), ..table }
    }

    fn handler_in(&self, table: Location, slot: u64) -> Option<SymbolId> {
        let word = self.word_at(self.slot(table, slot)).filter(|&word| word != 0)?;
        self.function_for_pointer(word, None)
    }

    fn table_at(&self, start: Location) -> impl Iterator<Item = SymbolId> {
        let is_in_table = move |&slot: &u64| {
            let at = self.slot(start, slot);
            !self.symbol_at(at).is_some_and(|id| self[id].is_function)
                && (slot < CORE_VECTORS
                    || self.word_at(at) == Some(0)
                    || self.handler_in(start, slot).is_some())
        };
        (0..MAX_VECTORS)
            .take_while(is_in_table)
            .filter_map(move |slot| self.handler_in(start, slot))
    }

    /// The interrupt handlers, and then each function that nothing calls.
    pub fn entry_points(&self) -> Vec<SymbolId> {
        let groups = self.call_cycles();
        let mut group_of = vec![0; self.symbols.len()];
        for (number, group) in groups.iter().enumerate() {
            group.iter().for_each(|member| group_of[member.0] = number);
        }
        let mut entries = self.interrupt_handlers();
        let mut is_covered = vec![false; groups.len()];
        entries.iter().for_each(|handler| is_covered[group_of[handler.0]] = true);
        for caller in self.functions() {
            let body = self.body(caller);
            for callee in body.calls.iter().map(|call| &call.callee).chain(&body.fragments) {
                is_covered[group_of[callee.0]] |= group_of[callee.0] != group_of[caller.0];
            }
        }
        let is_own_function = |&id: &SymbolId| !names::is_fragment(self[id].name());
        entries.extend(
            self.functions().filter(|id| !is_covered[group_of[id.0]]).filter(is_own_function),
        );
        entries
    }

    /// Every symbol, in groups that call one another. Callees come before their callers.
    pub(super) fn call_cycles(&self) -> Vec<Vec<SymbolId>> {
        let mut graph = DiGraph::<(), (), usize>::default();
        self.symbol_ids().for_each(|_| _ = graph.add_node(()));
        for caller in self.functions() {
            graph.extend_with_edges(
                self.body(caller).calls.iter().map(|it| (caller.0, it.callee.0)),
            );
        }
        // Unlike Tarjan's, petgraph's version of this algorithm does not recurse.
        let groups = petgraph::algo::kosaraju_scc(&graph).into_iter();
        groups.map(|group| group.into_iter().map(|node| SymbolId(node.index())).collect()).collect()
    }
}
