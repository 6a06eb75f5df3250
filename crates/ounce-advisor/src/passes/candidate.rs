//! One function, while its passes are chosen.

use ounce_formats::features::Opcode;
use ounce_formats::passes::{PassChoice, PassChoices, Precondition};
use ounce_formats::{Centibytes, Decider};

use crate::analysis::loops::{has_short_loop, may_loop};
use crate::functions::Context;
use crate::guards::AllowedChoices;
use crate::ir::{Body, Cost, FunctionId, Header};
use crate::models::ExpectedSaving;

const LONG_BLOCK_INSTRUCTIONS: usize = 60;

pub struct Candidate {
    pub function: FunctionId,
    pub symbol: String,
    pub instructions: i64,
    /// A wrong prediction of these would cost much.
    pub risky: PassChoices,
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
        let applies = |choice: &PassChoice| match choice.entry().needs {
            Precondition::Nothing => true,
            Precondition::Branches => body.blocks.len() > 1,
            Precondition::Loop => has_loop,
            Precondition::ShortLoop => has_loop && has_short_loop(body),
            Precondition::Switch => has_switch && !header.forbids_tables,
            Precondition::EarlySwitch => had_switch && !header.forbids_tables,
            Precondition::NotMinsize => !header.is_minsize,
        };
        Self {
            function,
            symbol: header.symbol.clone(),
            instructions: body.instructions.len() as i64,
            risky: risky_choices(body),
            choices: PassChoices::empty(),
            decider: Decider::StockPasses,
            open: (allowance.allowed() & context.possible_choices).iter().filter(applies).collect(),
            savings: Vec::new(),
            is_free: false,
            allowance,
        }
    }

    /// The size of a trial's code, unless a guard keeps it from taking the place of stock's.
    pub fn admitted_size(&self, stock: &Cost, trial: &Cost) -> Option<Centibytes> {
        self.allowance.guard_against(stock, trial).is_none().then_some(trial.size)
    }
}

fn risky_choices(body: &Body) -> PassChoices {
    // In unrolled code, one choice moves the same spill many times.
    let is_unrolled = body.blocks.iter().any(|block| block.len() > LONG_BLOCK_INSTRUCTIONS);
    let is_risky = |choice: &PassChoice| match choice {
        // That pass makes a tail call of a call that jumps to a shared return.
        PassChoice::SkipCodegenPrepare => is_unrolled || body.tail_calls().next().is_some(),
        _ => is_unrolled && !choice.is_foundation(),
    };
    PassChoices::all().iter().filter(is_risky).collect()
}
