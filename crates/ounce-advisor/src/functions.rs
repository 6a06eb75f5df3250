//! The advisor's knowledge of each function, kept current as the inliner changes the module.
//!
//! A summary is renewed when the inliner leaves a function, and at no moment that depends on
//! what is being logged. Logging therefore changes no decision.

use std::rc::Rc;

use ounce_formats::features::FunctionCounts;
use ounce_formats::{Fingerprint, Language, Phase, Stage, Target};
use ounce_model::ModelError;

use crate::Configuration;
use crate::analysis::{Liveness, Summary, function_features};
use crate::guards::{Growth, Limits, Reliance, Snapshot, Standing};
use crate::ir::{Body, FunctionId, Header, Module, ModuleInfo, Origin};

/// A caller past this size is not read again between one inlining and the next.
const RESCAN_INSTRUCTIONS: i64 = 600;

#[derive(Default)]
pub struct Function {
    pub header: Header,
    /// Present if decisions, a trace or a stamp need it.
    pub origin: Option<Origin>,
    pub standing: Standing,
    /// As of the last time that the inliner entered or left the function.
    pub summary: Rc<Summary>,
    /// Callees that were inlined since then.
    pub absorbed: Absorbed,
    pub growth: Growth,
    pub is_recursive: bool,
    pub height: i64,
    pub initial_instructions: i64,
    pub initial_uses: i64,
    /// As of the summary, since LLVM's own advisor does not count them again either.
    pub summarised_uses: i64,
    pub inlined_sites: i64,
}

impl Function {
    pub fn instructions(&self) -> i64 {
        self.summary.counts.instructions + self.absorbed.instructions
    }
}

pub struct Estimate {
    pub bytes: i64,
    pub counts: FunctionCounts,
    liveness: Liveness,
}

#[derive(Clone, Copy, Default)]
pub struct Absorbed {
    pub calls: i64,
    pub instructions: i64,
    pub bytes: i64,
    pub blocks: i64,
    pub defined_calls: i64,
}

pub struct Functions<'a, M> {
    pub module: M,
    pub info: ModuleInfo,
    pub target: Target,
    pub language: Language,
    pub phase: Phase,
    pub limits: Limits,
    pub defined_count: i64,
    pub edge_count: i64,
    configuration: &'a Configuration,
    all: Vec<Option<Function>>,
    /// What the inliner is working on, and the passes after it will change.
    entered: Vec<FunctionId>,
}

impl<'a, M: Module> Functions<'a, M> {
    /// `None` for a module without `minsize` code.
    pub fn new(
        module: M,
        phase: Phase,
        configuration: &'a Configuration,
    ) -> Result<Option<Self>, ModelError> {
        let has_minsize =
            |all: &[Header]| all.iter().any(|one| one.is_definition && one.is_minsize);
        let Some(snapshot) = Snapshot::take(&module, has_minsize) else { return Ok(None) };
        let info = module.info();
        let target = Target::of_triple(&info.triple);
        let mut functions = Self {
            language: language(&info, &snapshot.headers),
            limits: Limits::new(configuration.stack_growth, target),
            all: Vec::new(),
            entered: Vec::new(),
            defined_count: 0,
            edge_count: 0,
            module,
            info,
            target,
            phase,
            configuration,
        };
        functions.read_snapshot(snapshot)?;
        Ok(Some(functions))
    }

    fn read_snapshot(&mut self, snapshot: Snapshot) -> Result<(), ModelError> {
        let needs_origins = self.needs_origins();
        for (id, standing) in snapshot.ids().zip(Reliance::analyse(&snapshot)) {
            let header = snapshot.header(id).clone();
            let has_origin = needs_origins && header.is_definition;
            let origin = has_origin.then(|| snapshot.origin(id, &self.info.source));
            self.all.push(Some(Function { header, origin, standing, ..Function::default() }));
        }
        for component in &snapshot.components {
            let callees = || component.iter().flat_map(|&id| snapshot.callees(id));
            let is_recursive = component.len() > 1 || callees().any(|id| id == component[0]);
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

    fn needs_origins(&self) -> bool {
        let Configuration { decisions, trace, log, .. } = self.configuration;
        let is_pre_link = self.phase.stage() == Some(Stage::Compile);
        is_pre_link || decisions.is_some() || trace.is_some() || log.is_some()
    }

    /// Panics for a function that [`Self::meet`] has not seen.
    pub fn get(&self, id: FunctionId) -> &Function {
        self.find(id).expect("the advisor meets a function before it reads it")
    }

    pub fn find(&self, id: FunctionId) -> Option<&Function> {
        self.all.get(id.index())?.as_ref()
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
        // Argument promotion replaces a function by one of its name, and a coroutine's parts
        // extend its name. Both keep the standing of the function that they come from.
        let stem = header.symbol.rsplit_once('.').map_or("", |(stem, _)| stem);
        let named =
            |name: &str| self.iter().find(|(_, old)| old.header.symbol == name).map(|(id, _)| id);
        let replaced =
            self.entered.iter().copied().find(|&old| self.get(old).header.symbol == header.symbol);
        let mut function = Function::default();
        if let Some(old) = replaced.or_else(|| named(&header.symbol)) {
            let old = self.get(old);
            function = Function {
                header: Header::default(),
                origin: old.origin.clone(),
                summary: Rc::default(),
                absorbed: Absorbed::default(),
                growth: old.growth.clone(),
                ..*old
            };
        } else if let Some(parent) = named(stem) {
            function.standing = self.get(parent).standing;
        }
        if function.origin.is_none() && self.needs_origins() {
            function.origin = Some(Origin::of(&header, &self.info.source, Fingerprint(0)));
        }
        *self.get_mut(id) = function;
        self.renew(id)
    }

    /// The inliner moves on to `members`, and has finished with those before them.
    pub fn enter(&mut self, members: &[FunctionId]) -> Result<(), ModelError> {
        members.iter().try_for_each(|&id| self.meet(id))?;
        let left = std::mem::replace(&mut self.entered, members.to_vec());
        left.into_iter().try_for_each(|id| self.renew(id))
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

    pub fn estimate(
        &self,
        id: FunctionId,
        header: &Header,
        body: &Body,
    ) -> Result<Estimate, ModelError> {
        let estimator = &self.configuration.estimator;
        let liveness = Liveness::new(body, header.parameters);
        let size_cost = estimator.size_cost(&self.module, id);
        let features = function_features(header, body, &liveness, self.target, size_cost);
        Ok(Estimate { bytes: estimator.estimate(&features)?, counts: features.counts, liveness })
    }

    fn summarise(
        &self,
        id: FunctionId,
        header: &Header,
        body: &Body,
    ) -> Result<Summary, ModelError> {
        let Estimate { bytes, counts, liveness } = self.estimate(id, header, body)?;
        let is_defined = |callee| match self.find(callee) {
            Some(callee) => callee.header.is_definition,
            None => self.module.header(callee).is_some_and(|header| header.is_definition),
        };
        Ok(Summary::new(body, &liveness, counts, bytes, is_defined))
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

    pub fn record_inlining(&mut self, caller: FunctionId, callee: FunctionId, growth: Growth) {
        self.get_mut(callee).inlined_sites += 1;
        let body = Rc::clone(&self.get(callee).summary);
        self.edge_count += body.defined_calls - 1;
        let caller = self.get_mut(caller);
        caller.growth = growth;
        let absorbed = &mut caller.absorbed;
        absorbed.calls += 1;
        absorbed.instructions += body.counts.instructions;
        absorbed.bytes += body.bytes;
        absorbed.blocks += body.counts.blocks - 1;
        absorbed.defined_calls += body.defined_calls - 1;
    }

    pub fn record_deletion(&mut self, id: FunctionId) {
        self.replace_summary(id, None);
    }
}

fn language(info: &ModuleInfo, headers: &[Header]) -> Language {
    let made_by = |compiler| info.producers.iter().any(|producer| producer.contains(compiler));
    if made_by("rustc") {
        Language::Rust
    } else if !info.producers.is_empty() && !made_by("clang") {
        Language::Other
    } else if headers.iter().any(|header| header.symbol.starts_with("_Z")) {
        Language::Cpp
    } else {
        Language::C
    }
}
