//! The measuring loop, on back ends whose costs are made up.

use ounce_formats::Phase;
use ounce_formats::passes::PassChoice::{SkipMachineCse, SkipScheduler};
use ounce_formats::passes::PassChoices;

use super::Candidate;
use super::measure::measure;
use crate::functions::Context;
use crate::guards::{Clearance, GuardRecord};
use crate::ir::memory::{MemoryBackend, MemoryModule};
use crate::ir::{Cost, Linkage, Module};

type Costs = fn(&str, PassChoices, &[(&str, PassChoices)]) -> Cost;

/// The choices of two functions, `f0` and `f1`.
fn measured(shares_code: bool, cost: Costs) -> Vec<String> {
    let mut module = MemoryModule::new("x86_64-unknown-linux-gnu");
    let ids = [(); 2].map(|()| module.define(Linkage::External, 0, |_| {}));
    let module = &module;
    let context = Context::new(module.info(), &[], Phase::NoLto);
    let mut candidates = ids.map(|id| {
        let (header, body) = (module.header(id).unwrap(), module.body(id).unwrap());
        let clearance = Clearance::new(&header, &body, &GuardRecord::default(), &context, 64);
        let open = [SkipMachineCse, SkipScheduler].into_iter().collect();
        Candidate { open, is_free: true, ..Candidate::new(&header, &body, clearance, &context) }
    });
    measure(
        &MemoryBackend { shares_code, cost },
        &mut candidates,
        &context,
        PassChoices::default(),
    );
    candidates.iter().map(|one| one.choices.to_string()).collect()
}

fn bytes(bytes: i64) -> Cost {
    Cost { bytes: 100 * bytes, ..Cost::default() }
}

#[test]
fn a_choice_that_lost_is_tried_again_after_another_has_won() {
    let cost: Costs = |symbol, own, _| match (
        symbol,
        own.contains(SkipMachineCse),
        own.contains(SkipScheduler),
    ) {
        ("f0", true, true) => bytes(80),
        ("f0", true, false) => bytes(90),
        (_, false, false) => bytes(100),
        _ => bytes(110),
    };
    assert_eq!(measured(false, cost), ["skip-machine-cse,skip-scheduler", "stock"]);
}

#[test]
fn smaller_code_is_refused_for_a_large_frame_or_a_new_symbol() {
    let cost: Costs = |symbol, own, _| match (symbol, own.contains(SkipScheduler)) {
        (_, false) => bytes(100),
        ("f0", _) => Cost { frame_bytes: 72, ..bytes(50) },
        _ => Cost { undefined: [7].into_iter().collect(), ..bytes(50) },
    };
    assert_eq!(measured(false, cost), ["stock", "stock"]);
}

#[test]
fn a_gain_that_costs_another_function_more_is_dropped() {
    let cost: Costs = |symbol, _, all| match (symbol, all[0].1.contains(SkipScheduler)) {
        (_, false) => bytes(100),
        ("f0", _) => bytes(95),
        _ => bytes(120),
    };
    assert_eq!(measured(true, cost), ["stock", "stock"]);
}
