//! One function, while its passes are chosen.

use ounce_formats::Decider;
use ounce_formats::features::Opcode;
use ounce_formats::passes::{PassChoice, PassChoices, Precondition};

use crate::analysis::loops::may_loop;
use crate::functions::Context;
use crate::guards::AllowedChoices;
use crate::ir::{Body, FunctionId, Header};
use crate::models::ExpectedSaving;

pub struct Candidate {
    pub function: FunctionId,
    pub symbol: String,
    pub instructions: i64,
    pub choices: PassChoices,
    pub decider: Decider,
    /// The choices that could change it, and that the guards allow.
    pub open: PassChoices,
    pub savings: Vec<ExpectedSaving>,
    /// Whether trials may change `choices`.
    pub is_free: bool,
    pub allowance: AllowedChoices,
}

impl Candidate {
    /// With stock's passes. `had_switch` is of the body that the inliner saw.
    pub fn new(
        function: FunctionId,
        header: &Header,
        body: &Body,
        had_switch: bool,
        allowance: AllowedChoices,
        context: &Context,
    ) -> Self {
        let has_loop = may_loop(body);
        let has_switch = body.instructions.iter().any(|one| one.opcode == Opcode::Switch);
        let applies = |choice: &PassChoice| {
            let entry = choice.entry();
            let is_met = match entry.needs {
                Precondition::Nothing => true,
                Precondition::Branches => body.blocks.len() > 1,
                Precondition::Loop => has_loop,
                Precondition::Switch => has_switch && !header.forbids_tables,
                Precondition::EarlySwitch => had_switch && !header.forbids_tables,
                Precondition::NotMinsize => !header.is_minsize,
            };
            is_met && entry.targets.contains(&context.target.back_end())
        };
        Self {
            function,
            symbol: header.symbol.clone(),
            instructions: body.instructions.len() as i64,
            choices: PassChoices::empty(),
            decider: Decider::StockPasses,
            open: allowance.allowed().iter().filter(applies).collect(),
            savings: Vec::new(),
            is_free: false,
            allowance,
        }
    }
}
