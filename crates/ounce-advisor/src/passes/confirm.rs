//! Compiles the functions whose choices a guard can judge only by their code.

use ounce_formats::passes::PassChoices;
use ounce_formats::{Decider, Guard};

use super::Candidate;
use crate::ir::{FunctionId, Setup, Subject, Trials};

/// Takes from each candidate the choices that need a trial, if they break a guard or cannot be
/// tried, and a prediction that proves wrong. `inlined` gives the callees that it has yet to inline.
pub fn confirm(
    trials: &impl Trials,
    candidates: &mut [Candidate],
    setup: Setup,
    inlined: impl Fn(&Candidate) -> Vec<FunctionId>,
) {
    let needing_trial = |one: &Candidate| one.allowance.needing_trial(one.choices);
    let mut unconfirmed: Vec<_> = candidates
        .iter_mut()
        .filter(|one| !one.is_free && !needing_trial(one).is_empty())
        .collect();
    if unconfirmed.is_empty() {
        return;
    }
    // The gate of a trial tells functions apart, so both sides fit in one.
    let sides = |one: &&mut Candidate| {
        [PassChoices::empty(), one.choices].map(|choices| Subject {
            function: one.function,
            inlined: inlined(one),
            choices,
        })
    };
    let subjects: Vec<_> = unconfirmed.iter().flat_map(sides).collect();
    let costs = trials.compile(&subjects, setup).unwrap_or_default();
    for (at, one) in unconfirmed.iter_mut().enumerate() {
        let (remaining, decider) = match costs.get(2 * at..2 * at + 2) {
            Some([stock, chosen]) => match one.allowance.checked_guard_against(stock, chosen) {
                Some(guard) => (one.choices.difference(needing_trial(one)), Decider::Guard(guard)),
                None if one.decider == Decider::Model && chosen.size > stock.size => {
                    (PassChoices::empty(), Decider::Measurement)
                }
                None => continue,
            },
            _ => (one.choices.difference(needing_trial(one)), Decider::Guard(Guard::StackGrowth)),
        };
        (one.choices, one.decider) = (remaining, decider);
    }
}
