//! A whole module at one moment, and the questions that need all of it.

use std::hash::{Hash, Hasher};

use ounce_formats::{Fingerprint, FunctionKey};
use petgraph::graph::{DiGraph, NodeIndex};
use xxhash_rust::xxh3::Xxh3Default;

use crate::ir::{Body, FunctionId, Header, Linkage, Module, Operand, Origin};

/// Its vectors are indexed by [`FunctionId`], except for `components`.
pub struct Snapshot {
    pub headers: Vec<Header>,
    bodies: Vec<Option<Body>>,
    callers: Vec<Vec<FunctionId>>,
    call_counts: Vec<usize>,
    /// The cycles of the call graph and the functions outside them, callees first.
    pub components: Vec<Vec<FunctionId>>,
    component_of: Vec<usize>,
}

impl Snapshot {
    /// `None` unless some definition passes `matters`, so that other modules cost next to nothing.
    pub fn take(module: &impl Module, matters: impl Fn(&[Header]) -> bool) -> Option<Self> {
        let ids = module.functions();
        let headers: Vec<_> = ids.iter().map(|&id| module.header(id).unwrap_or_default()).collect();
        if !matters(&headers) {
            return None;
        }
        let bodies: Vec<_> = ids.iter().map(|&id| module.body(id)).collect();
        let (mut callers, mut call_counts) = (vec![Vec::new(); ids.len()], vec![0; ids.len()]);
        for (&caller, body) in ids.iter().zip(&bodies) {
            for (_, callee) in body.iter().flat_map(Body::calls) {
                call_counts[callee.index()] += 1;
                if callers[callee.index()].last() != Some(&caller) {
                    callers[callee.index()].push(caller);
                }
            }
        }
        let (components, component_of) = (Vec::new(), vec![0; ids.len()]);
        let mut snapshot = Self { headers, bodies, callers, call_counts, components, component_of };
        snapshot.components = snapshot.find_components(|id| snapshot.callees(id));
        for (number, component) in snapshot.components.iter().enumerate() {
            component.iter().for_each(|id| snapshot.component_of[id.index()] = number);
        }
        Some(snapshot)
    }

    pub fn ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.headers.len() as u32).map(FunctionId)
    }

    pub fn header(&self, function: FunctionId) -> &Header {
        &self.headers[function.index()]
    }

    pub fn body(&self, function: FunctionId) -> Option<&Body> {
        self.bodies[function.index()].as_ref()
    }

    pub fn definitions(&self) -> impl Iterator<Item = (FunctionId, &Body)> {
        self.ids().filter_map(|id| Some((id, self.body(id)?)))
    }

    pub fn callees(&self, function: FunctionId) -> impl Iterator<Item = FunctionId> {
        self.body(function).into_iter().flat_map(|body| body.calls().map(|(_, callee)| callee))
    }

    /// Each caller once.
    pub fn callers(&self, function: FunctionId) -> &[FunctionId] {
        &self.callers[function.index()]
    }

    pub fn calls_to(&self, function: FunctionId) -> usize {
        self.call_counts[function.index()]
    }

    pub fn in_one_cycle(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.component_of[caller.index()] == self.component_of[callee.index()]
    }

    pub fn is_recursive(&self, function: FunctionId) -> bool {
        self.callees(function).any(|callee| self.in_one_cycle(function, callee))
    }

    /// Those in a cycle of calls, counting a function that is passed to a definition as called:
    /// inlining that definition can make the call direct.
    pub fn may_recurse(&self) -> Vec<FunctionId> {
        let next = |id| {
            let calls = self
                .body(id)
                .into_iter()
                .flat_map(|body| body.calls().map(move |(call, callee)| (body, call, callee)));
            let passed = calls
                .filter(|it| self.header(it.2).is_definition)
                .flat_map(|(body, call, _)| body.values_of(call));
            self.callees(id).chain(
                passed
                    .filter_map(|it| if let Operand::Function(id) = it { Some(id) } else { None }),
            )
        };
        let is_cycle =
            |members: &Vec<FunctionId>| members.len() > 1 || self.is_recursive(members[0]);
        self.find_components(next).into_iter().filter(is_cycle).flatten().collect()
    }

    /// The functions that it calls or takes the address of.
    pub fn references(&self, function: FunctionId) -> impl Iterator<Item = FunctionId> {
        self.body(function).into_iter().flat_map(Body::references)
    }

    pub fn callees_first(&self) -> impl Iterator<Item = FunctionId> {
        self.components.iter().flatten().copied()
    }

    /// Marks `starts` and all that `next` leads to from them.
    pub fn reach<I: IntoIterator<Item = FunctionId>>(
        &self,
        starts: impl IntoIterator<Item = FunctionId>,
        next: impl Fn(FunctionId) -> I,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.headers.len()];
        let mut pending: Vec<_> = starts.into_iter().collect();
        while let Some(function) = pending.pop() {
            if !std::mem::replace(&mut reached[function.index()], true) {
                pending.extend(next(function));
            }
        }
        reached
    }

    fn find_components<I: Iterator<Item = FunctionId>>(
        &self,
        next: impl Fn(FunctionId) -> I,
    ) -> Vec<Vec<FunctionId>> {
        let mut graph = DiGraph::<(), ()>::with_capacity(self.headers.len(), 0);
        self.ids().for_each(|_| _ = graph.add_node(()));
        for caller in self.ids() {
            graph.extend_with_edges(next(caller).map(|callee| (caller.0, callee.0)));
        }
        // Unlike Tarjan's, this implementation does not recurse, so a long chain is safe.
        let components = petgraph::algo::kosaraju_scc(&graph).into_iter();
        let id = |node: NodeIndex| FunctionId(node.index() as u32);
        components.map(|nodes| nodes.into_iter().map(id).collect()).collect()
    }

    /// The stamp from before an LTO link, or else the function as it is now.
    pub fn origin(&self, function: FunctionId, source: &str) -> Origin {
        let header = self.header(function);
        let fingerprint =
            || self.body(function).map_or(Fingerprint(0), |body| fingerprint(body, &self.headers));
        header.origin.clone().unwrap_or_else(|| Origin::of(header, source, fingerprint()))
    }
}

/// Leaves out what edits elsewhere in the file would change, such as the numbers of strings.
/// `headers` are those of the body's module.
pub fn fingerprint(body: &Body, headers: &[Header]) -> Fingerprint {
    let mut hasher = Xxh3Default::new();
    for instruction in &body.instructions {
        hasher.update(&[instruction.opcode as u8, instruction.class as u8]);
        let callee = instruction.callee().map(Operand::Function);
        for operand in body.operands_of(instruction).iter().chain(&callee) {
            match *operand {
                Operand::Instruction(index) | Operand::Parameter(index) | Operand::Block(index) => {
                    hasher.update(&index.to_le_bytes());
                }
                Operand::Integer(value) => hasher.update(&value.to_le_bytes()),
                Operand::Function(function) => {
                    FunctionKey::new(&headers[function.index()].symbol, None)
                        .name
                        .hash(&mut hasher);
                }
                Operand::Global(_)
                | Operand::Float
                | Operand::Undefined
                | Operand::OtherConstant => hasher.update(b"c"),
            }
        }
    }
    Fingerprint(hasher.finish() as u32)
}

impl Origin {
    pub(crate) fn of(header: &Header, source: &str, fingerprint: Fingerprint) -> Self {
        let local_to = (header.linkage == Linkage::Local).then_some(source);
        let key = FunctionKey::new(&header.symbol, local_to);
        Self { key, source: source.to_owned(), fingerprint }
    }
}
