//! A module that lives in memory, for tests that need no LLVM.

use ounce_formats::Decision;
use ounce_formats::features::{CostFeatures, Opcode, TypeClass};

use super::*;

pub struct MemoryModule {
    triple: &'static str,
    functions: Vec<(Header, Option<Body>)>,
    /// What every trial's IR comes to.
    pub optimized: Option<Body>,
    /// Gives the cost of one subject among all those of a trial. Without it, trials fail.
    pub cost: Option<fn(&Subject, &[Subject]) -> Cost>,
    pub member_cost: Option<fn(&Member, &[Member]) -> Cost>,
}

/// Writes a body of one block, which ends in a return.
#[derive(Default)]
pub struct Block(Body);

impl Block {
    pub fn push(&mut self, opcode: Opcode, class: TypeClass, operands: &[Operand]) -> Operand {
        let Body { instructions, operands: all, .. } = &mut self.0;
        let start = all.len() as u32;
        all.extend(operands);
        let (operation, operands) = (opcode as u32, start..all.len() as u32);
        let (source, detail) = (class, Detail::None);
        instructions.push(Instruction { opcode, class, operation, source, detail, operands });
        Operand::Instruction(instructions.len() as u32 - 1)
    }

    pub fn detailed(&mut self, opcode: Opcode, detail: Detail, operands: &[Operand]) -> Operand {
        let value = self.push(opcode, TypeClass::Pointer, operands);
        self.0.instructions.last_mut().unwrap().detail = detail;
        value
    }

    /// Without a callee the call is indirect.
    pub fn call(
        &mut self,
        callee: impl Into<Option<FunctionId>>,
        arguments: &[Operand],
    ) -> Operand {
        let callee = callee.into();
        let detail = Detail::Call {
            callee,
            may_throw: false,
            is_must_tail: false,
            returns_twice: false,
            names_thread: false,
        };
        self.detailed(callee.map_or(Opcode::IndirectCall, |_| Opcode::Call), detail, arguments)
    }

    /// A side effect, after which no earlier call is a tail call.
    pub fn store(&mut self, value: Operand) {
        self.detailed(Opcode::Store, Detail::Volatile, &[value, Operand::OtherConstant]);
    }

    pub fn body(fill: impl FnOnce(&mut Self)) -> Body {
        let mut block = Self::default();
        fill(&mut block);
        block.push(Opcode::Return, TypeClass::Void, &[]);
        block.0.blocks.push(0..block.0.instructions.len());
        block.0
    }
}

impl MemoryModule {
    pub fn new(triple: &'static str) -> Self {
        Self { triple, functions: Vec::new(), optimized: None, cost: None, member_cost: None }
    }

    pub fn declare(&mut self, symbol: &str) -> FunctionId {
        self.functions.push((Header { symbol: symbol.into(), ..Header::default() }, None));
        FunctionId(self.functions.len() as u32 - 1)
    }

    pub fn define(
        &mut self,
        linkage: Linkage,
        parameters: usize,
        fill: impl FnOnce(&mut Block),
    ) -> FunctionId {
        let id = self.declare(&format!("f{}", self.functions.len()));
        let (header, body) = &mut self.functions[id.index()];
        (header.linkage, header.parameters) = (linkage, parameters);
        (header.is_definition, header.is_minsize) = (true, true);
        *body = Some(Block::body(fill));
        id
    }

    pub fn header_mut(&mut self, function: FunctionId) -> &mut Header {
        &mut self.functions[function.index()].0
    }

    /// About the first call between the two.
    pub fn question(
        &self,
        caller: FunctionId,
        callee: FunctionId,
        default: Decision,
    ) -> Question<(FunctionId, usize)> {
        let site = self.sites(callee).into_iter().find(|site| site.0 == caller).unwrap();
        Question { site, caller, callee, default, is_optional: true, cost: 0, threshold: 5 }
    }

    fn bodies(&self) -> impl Iterator<Item = (FunctionId, &Body)> {
        self.functions()
            .into_iter()
            .filter_map(|id| Some((id, self.functions[id.index()].1.as_ref()?)))
    }
}

impl Module for &MemoryModule {
    /// The caller, and the position there.
    type Site = (FunctionId, usize);

    fn info(&self) -> ModuleInfo {
        ModuleInfo {
            identifier: "memory".into(),
            source: "memory.c".into(),
            triple: self.triple.into(),
            producers: Vec::new(),
            is_position_independent: false,
            has_profile: false,
            unavailable_choices: PassChoices::empty(),
        }
    }

    fn functions(&self) -> Vec<FunctionId> {
        (0..self.functions.len() as u32).map(FunctionId).collect()
    }

    fn header(&self, function: FunctionId) -> Option<Header> {
        Some(self.functions.get(function.index())?.0.clone())
    }

    fn body(&self, function: FunctionId) -> Option<Body> {
        self.functions.get(function.index())?.1.clone()
    }

    fn size_cost(&self, _: FunctionId) -> i64 {
        0
    }

    fn count_uses(&self, function: FunctionId, limit: usize) -> usize {
        let all = self.bodies().flat_map(|(_, body)| body.references());
        all.filter(|&used| used == function).take(limit).count()
    }

    fn sites(&self, function: FunctionId) -> Vec<Self::Site> {
        let calls = self.bodies().flat_map(|(id, body)| {
            body.instructions.iter().enumerate().map(move |(at, one)| ((id, at), one.callee()))
        });
        calls.filter(|&(_, callee)| callee == Some(function)).map(|(site, _)| site).collect()
    }

    fn caller(&self, (caller, _): Self::Site) -> FunctionId {
        caller
    }

    fn call(&self, (caller, at): Self::Site) -> Call {
        let body = self.body(caller).unwrap();
        let argument = |operand| match (operand, body.definition(operand).map(|it| &it.detail)) {
            (Operand::Integer(value), _) => Argument::Integer(value),
            (_, Some(&Detail::Alloca(Some(bytes)))) => {
                Argument::Stack(StackObject { bytes, escape: Escape::ToCallee, accesses: 0 })
            }
            _ => Argument::Value,
        };
        let is_used = body.operands.contains(&Operand::Instruction(at as u32));
        Call {
            caller,
            arguments: body.values_of(&body.instructions[at]).map(argument).collect(),
            result: if is_used { ResultUse::Other } else { ResultUse::Unused },
            by_value_bytes: 0,
            is_invoke: false,
            is_tail: at + 2 == body.instructions.len(),
            is_dead_end: false,
        }
    }

    fn cost_features(&self, _: Self::Site) -> Option<CostFeatures> {
        Some(CostFeatures::default())
    }

    fn cost_estimate(&self, _: Self::Site) -> Option<i64> {
        Some(0)
    }

    fn questions(&self, _: FunctionId) -> Vec<Question<Self::Site>> {
        Vec::new()
    }

    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Trials for &MemoryModule {
    fn outlines(&self) -> bool {
        false
    }

    fn optimize(&self, _: &Subject, _: Optimization) -> Option<Body> {
        self.optimized.clone()
    }

    fn compile(&self, subjects: &[Subject], _: Setup) -> Result<Vec<Cost>, TrialError> {
        let cost = self.cost.ok_or(TrialError("no back end".into()))?;
        Ok(subjects.iter().map(|subject| cost(subject, subjects)).collect())
    }

    fn build(&self, members: &[Member], _: Setup) -> Result<Vec<Cost>, TrialError> {
        let cost = self.member_cost.ok_or(TrialError("no back end".into()))?;
        Ok(members.iter().map(|member| cost(member, members)).collect())
    }
}
