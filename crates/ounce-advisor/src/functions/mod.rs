//! What is known of each function, kept current as the inliner changes the module.
//!
//! A summary is renewed when the inliner leaves a function, and at no moment that depends on
//! what is being logged. Logging therefore changes no decision.

mod context;
mod function;
mod snapshot;

use std::rc::Rc;

pub use context::Context;
pub use function::{Absorbed, Function, Lineage};
use ounce_formats::Fingerprint;
use ounce_model::ModelError;
pub use snapshot::{Snapshot, fingerprint};

use crate::Configuration;
use crate::analysis::Summary;
use crate::ir::{Body, FunctionId, Header, Module, Origin};
use crate::models::Estimate;
use crate::models::SizeEstimator;

/// A caller past this size is not read again between one inlining and the next.
const RESCAN_INSTRUCTIONS: i64 = 600;

pub struct Functions<'a, M> {
    pub module: M,
    pub context: Context,
    pub defined_count: i64,
    pub edge_count: i64,
    estimator: &'a SizeEstimator,
    needs_origins: bool,
    all: Vec<Option<Function>>,
    /// What the inliner is working on, and the passes after it will change.
    entered: Vec<FunctionId>,
}

impl<'a, M: Module> Functions<'a, M> {
    pub fn new(
        module: M,
        snapshot: &Snapshot,
        context: Context,
        configuration: &'a Configuration,
    ) -> Result<Self, ModelError> {
        let mut functions = Self {
            needs_origins: configuration.needs_origins(context.phase),
            estimator: &configuration.estimator,
            all: Vec::new(),
            entered: Vec::new(),
            defined_count: 0,
            edge_count: 0,
            module,
            context,
        };
        functions.read_snapshot(snapshot)?;
        Ok(functions)
    }

    fn read_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), ModelError> {
        for id in snapshot.ids() {
            let header = snapshot.header(id).clone();
            let has_origin = self.needs_origins && header.is_definition;
            let origin = has_origin.then(|| snapshot.origin(id, &self.context.info.source));
            let lineage = Lineage { first_id: id, source: Some(id) };
            self.all.push(Some(Function { header, origin, lineage, ..Function::default() }));
        }
        for component in &snapshot.components {
            let callees = || component.iter().flat_map(|&id| snapshot.callees(id));
            let is_recursive = snapshot.is_recursive(component[0]);
            component.iter().for_each(|&id| self.get_mut(id).height = -1);
            let defined = callees().map(|id| self.get(id)).filter(|to| to.header.is_definition);
            let height = defined.map(|callee| callee.height + 1).max().unwrap_or(0);
            for &id in component {
                let function = self.get_mut(id);
                (function.height, function.is_recursive) = (height, is_recursive);
            }
        }
        for (id, body) in snapshot.definitions() {
            let summary = self.summarise(id, snapshot.header(id), body)?;
            self.defined_count += 1;
            self.edge_count += summary.defined_calls;
            let function = self.get_mut(id);
            function.initial_instructions = summary.counts.instructions;
            function.initial_uses = snapshot.calls_to(id) as i64;
            function.summarised_uses = function.initial_uses;
            function.summary = Rc::new(summary);
        }
        Ok(())
    }

    /// Panics for a function that [`Self::meet`] has not seen.
    pub fn get(&self, id: FunctionId) -> &Function {
        self.find(id).expect("the advisor meets a function before it reads it")
    }

    pub fn find(&self, id: FunctionId) -> Option<&Function> {
        self.all.get(id.index())?.as_ref()
    }

    /// The functions that it called when it was last summarised, by [`Lineage::first_id`].
    pub fn callees(&self, function: &Function) -> impl Iterator<Item = FunctionId> {
        function.summary.across.keys().map(|&id| self.find(id).map_or(id, |it| it.lineage.first_id))
    }

    fn get_mut(&mut self, id: FunctionId) -> &mut Function {
        if self.all.len() <= id.index() {
            self.all.resize_with(id.index() + 1, || None);
        }
        self.all[id.index()].get_or_insert_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        (0..).map(FunctionId).zip(&self.all).filter_map(|(id, found)| Some((id, found.as_ref()?)))
    }

    /// Learns of a function that a pass made after the inliner started.
    pub fn meet(&mut self, id: FunctionId) -> Result<(), ModelError> {
        if self.find(id).is_some() {
            return Ok(());
        }
        let header = self.module.header(id).unwrap_or_default();
        // A replacement takes the old function's name, and a coroutine's parts extend it.
        let named = |name: &str| {
            let entered = self.entered.iter().map(|&old| self.get(old));
            entered.chain(self.all.iter().flatten()).find(|old| old.header.symbol == name)
        };
        let mut function = match named(&header.symbol) {
            Some(old) => Function {
                header: Header::default(),
                summary: Rc::default(),
                absorbed: Absorbed::default(),
                ..old.clone()
            },
            None => {
                let whole = header.symbol.rsplit_once('.').and_then(|(stem, _)| named(stem));
                let source = whole.and_then(|whole| whole.lineage.source);
                Function { lineage: Lineage { first_id: id, source }, ..Function::default() }
            }
        };
        if function.origin.is_none() && self.needs_origins {
            function.origin = Some(Origin::of(&header, &self.context.info.source, Fingerprint(0)));
        }
        *self.get_mut(id) = function;
        self.renew(id)
    }

    /// The inliner moves on to `members`. Returns those that it has finished with.
    pub fn enter(&mut self, members: &[FunctionId]) -> Result<Vec<FunctionId>, ModelError> {
        members.iter().try_for_each(|&id| self.meet(id))?;
        let left = std::mem::replace(&mut self.entered, members.to_vec());
        left.iter().try_for_each(|&id| self.renew(id))?;
        Ok(left)
    }

    fn renew(&mut self, id: FunctionId) -> Result<(), ModelError> {
        let header = self.module.header(id);
        let summary = match (&header, self.module.body(id)) {
            (Some(header), Some(body)) => Some(self.summarise(id, header, &body)?),
            _ => None,
        };
        self.replace_summary(id, summary);
        if let Some(header) = header {
            let uses = self.module.count_uses(id, usize::MAX) as i64;
            let function = self.get_mut(id);
            (function.header, function.summarised_uses) = (header, uses);
        }
        Ok(())
    }

    /// `None` for a function that has lost its body.
    fn replace_summary(&mut self, id: FunctionId, summary: Option<Summary>) {
        let is_defined = summary.is_some();
        let summary = Rc::new(summary.unwrap_or_default());
        let function = self.get_mut(id);
        let was_defined = std::mem::replace(&mut function.header.is_definition, is_defined);
        let edges = summary.defined_calls
            - function.summary.defined_calls
            - function.absorbed.defined_calls;
        (function.summary, function.absorbed) = (summary, Absorbed::default());
        self.defined_count += i64::from(is_defined) - i64::from(was_defined);
        self.edge_count += edges;
    }

    /// `body` is the function's own, or that of a copy.
    pub fn estimate(
        &self,
        id: FunctionId,
        header: &Header,
        body: &Body,
    ) -> Result<Estimate, ModelError> {
        let size_cost = self.estimator.size_cost(&self.module, id);
        self.estimator.estimate_body(header, body, self.context.target, size_cost)
    }

    fn summarise(
        &self,
        id: FunctionId,
        header: &Header,
        body: &Body,
    ) -> Result<Summary, ModelError> {
        let Estimate { bytes, features, liveness } = self.estimate(id, header, body)?;
        let is_defined = |callee| match self.find(callee) {
            Some(callee) => callee.header.is_definition,
            None => self.module.header(callee).is_some_and(|header| header.is_definition),
        };
        Ok(Summary::new(body, &liveness, features.counts, bytes, is_defined))
    }

    /// The function as it is now. For a large one, the sizes of what it has absorbed are added
    /// to its last summary, since reading it at each of its calls would take quadratic time.
    pub fn current(&self, id: FunctionId) -> Result<(Rc<Summary>, Absorbed), ModelError> {
        let Function { header, summary, absorbed, .. } = self.get(id);
        let is_small = self.get(id).instructions() <= RESCAN_INSTRUCTIONS;
        match (absorbed.calls > 0 && is_small).then(|| self.module.body(id)).flatten() {
            Some(body) => Ok((Rc::new(self.summarise(id, header, &body)?), Absorbed::default())),
            None => Ok((Rc::clone(summary), *absorbed)),
        }
    }

    /// Brings a callee up to date that has itself inlined calls, as happens within a cycle.
    pub fn settle(&mut self, callee: FunctionId) -> Result<(), ModelError> {
        self.meet(callee)?;
        if self.get(callee).absorbed.calls > 0 { self.renew(callee) } else { Ok(()) }
    }

    pub fn record_inlining(&mut self, caller: FunctionId, callee: FunctionId) {
        self.get_mut(callee).inlined_sites += 1;
        let body = Rc::clone(&self.get(callee).summary);
        self.edge_count += body.defined_calls - 1;
        self.get_mut(caller).absorbed.add(&body);
    }

    pub fn record_deletion(&mut self, id: FunctionId) {
        self.replace_summary(id, None);
    }
}
