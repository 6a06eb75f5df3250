//! The measuring loop, on back ends whose costs are made up.

use ounce_formats::Centibytes;
use ounce_formats::Phase;
use ounce_formats::passes::PassChoice::{SkipMachineCse, SkipScheduler};
use ounce_formats::passes::PassChoices;
use ounce_formats::settings::Settings;

use super::Candidate;
use super::measure::measure;
use crate::Configuration;
use crate::functions::Context;
use crate::guards::{AllowedChoices, GuardRecord};
use crate::ir::memory::MemoryModule;
use crate::ir::{Cost, Linkage, Module, Optimization, Setup, Subject};

type Costs = fn(&Subject, &[Subject]) -> Cost;

/// The choices of the functions 0 and 1, or the error. Only trials with the outliner have function 2.
fn measured(outlines: bool, cost: impl Into<Option<Costs>>) -> Vec<String> {
    let mut module = MemoryModule::new("x86_64-unknown-linux-gnu");
    let ids = [(); 3].map(|()| module.define(Linkage::External, 0, |_| {}));
    module.cost = cost.into();
    let (module, configuration) = (&module, Configuration::embedded(&Settings::default()));
    let context = Context::new(module.info(), &[], Phase::NoLto, &configuration);
    let mut candidates = ids.map(|id| {
        let (header, body) = (module.header(id).unwrap(), module.body(id).unwrap());
        let allowance = AllowedChoices::new(&header, &body, &GuardRecord::default(), &context);
        let open = [SkipMachineCse, SkipScheduler].into_iter().collect();
        Candidate {
            open,
            is_free: id != ids[2],
            ..Candidate::new(id, &header, &body, false, allowance, &context)
        }
    });
    let setup = Setup { outlines, ..context.setup(Optimization::None) };
    match measure(&module, &mut candidates, &context, setup, PassChoices::empty()) {
        Ok(()) => {
            candidates[..2].iter().map(|one| ounce_formats::passes::spell(one.choices)).collect()
        }
        Err(error) => vec![error.to_string()],
    }
}

fn bytes(bytes: i64) -> Cost {
    Cost { size: Centibytes::of_bytes(bytes), ..Cost::default() }
}

#[test]
fn a_choice_that_lost_is_tried_again_after_another_has_won() {
    let cost: Costs = |own, _| match (
        own.function.0,
        own.choices.contains(SkipMachineCse),
        own.choices.contains(SkipScheduler),
    ) {
        (0, true, true) => bytes(80),
        (0, true, false) => bytes(90),
        (_, false, false) => bytes(100),
        _ => bytes(110),
    };
    assert_eq!(measured(false, cost), ["skip-machine-cse,skip-scheduler", "stock"]);
}

#[test]
fn smaller_code_is_refused_for_a_large_frame_or_a_new_symbol() {
    let cost: Costs = |own, _| match (own.function.0, own.choices.contains(SkipScheduler)) {
        (_, false) => bytes(100),
        (0, _) => Cost { frame_bytes: 72, ..bytes(50) },
        _ => Cost { undefined: [7].into_iter().collect(), ..bytes(50) },
    };
    assert_eq!(measured(false, cost), ["stock", "stock"]);
}

#[test]
fn a_gain_that_costs_another_function_more_is_dropped() {
    let cost: Costs = |own, all| match (own.function.0, all[0].choices.contains(SkipScheduler)) {
        (_, false) => bytes(100),
        (0, _) => bytes(95),
        _ => bytes(120),
    };
    assert_eq!(measured(true, cost), ["stock", "stock"]);
}

#[test]
fn the_search_needs_no_outliner_and_the_result_is_confirmed_with_it() {
    let cost: Costs = |own, _| bytes(100 - 5 * i64::from(own.choices.contains(SkipScheduler)));
    assert_eq!(measured(true, cost), ["skip-scheduler", "skip-scheduler"]);
}

#[test]
fn a_function_that_loses_with_the_outliner_gives_up_its_choice_alone() {
    let cost: Costs = |own, all| match (own.function.0, own.choices.contains(SkipScheduler)) {
        (_, false) => bytes(100),
        (0, _) if all.len() == 3 => bytes(110),
        _ => bytes(95),
    };
    assert_eq!(measured(true, cost), ["stock", "skip-scheduler"]);
}

#[test]
fn a_failed_trial_is_an_error() {
    assert_eq!(measured(false, None), ["a trial compile failed: no back end"]);
}
