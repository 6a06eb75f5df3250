//! Compiles the functions whose choices a guard can judge only by their code.

use ounce_formats::passes::PassChoices;
use ounce_formats::{Decider, Guard};

use super::Candidate;
use crate::ir::{FunctionId, Setup, Subject, Trials};

/// Takes from each candidate the choices in doubt, if they break a guard or cannot be tried, and
/// a prediction that proves wrong.
/// `inlined` gives the callees that a candidate has yet to inline.
pub fn confirm(
    trials: &impl Trials,
    candidates: &mut [Candidate],
    setup: Setup,
    inlined: impl Fn(&Candidate) -> Vec<FunctionId>,
) {
    let in_doubt = |one: &Candidate| one.clearance.in_doubt(one.choices);
    let mut doubted: Vec<_> =
        candidates.iter_mut().filter(|one| !one.is_free && !in_doubt(one).is_empty()).collect();
    if doubted.is_empty() {
        return;
    }
    // The gate of a trial tells functions apart, so both sides fit in one.
    let sides = |one: &&mut Candidate| {
        [PassChoices::default(), one.choices].map(|choices| Subject {
            function: one.function,
            inlined: inlined(one),
            choices,
        })
    };
    let subjects: Vec<_> = doubted.iter().flat_map(sides).collect();
    let costs = trials.compile(&subjects, setup).unwrap_or_default();
    for (at, one) in doubted.iter_mut().enumerate() {
        let (remaining, decider) = match costs.get(2 * at..2 * at + 2) {
            Some([stock, chosen]) => match one.clearance.doubt_confirmed_by(stock, chosen) {
                Some(guard) => (one.choices.difference(in_doubt(one)), Decider::Guard(guard)),
                None if one.decider == Decider::Model && chosen.bytes > stock.bytes => {
                    (PassChoices::default(), Decider::Measurement)
                }
                None => continue,
            },
            _ => (one.choices.difference(in_doubt(one)), Decider::Guard(Guard::StackGrowth)),
        };
        (one.choices, one.decider) = (remaining, decider);
    }
}
