//! Compiles the functions whose choices a guard can judge only by their code, and those in which a
//! wrong prediction would cost much.

use ounce_formats::passes::PassChoices;
use ounce_formats::{Centibytes, Decider, Guard};

use super::Candidate;
use crate::ir::{FunctionId, Setup, Subject, Trials};

/// A predicted choice gets its trial if it is expected to win a byte for this many instructions.
const INSTRUCTIONS_PER_BYTE: i64 = 24;

fn needing_trial(one: &Candidate) -> PassChoices {
    let risky = if one.decider == Decider::Model { one.risky } else { PassChoices::empty() };
    one.allowance.needing_trial(one.choices) | (one.choices & risky)
}

fn is_worth_trial(one: &Candidate) -> bool {
    let unconfirmed = needing_trial(one);
    let savings = one.savings.iter().filter(|it| unconfirmed.contains(it.choice));
    let expected: Centibytes = savings.map(|it| it.saving).sum();
    one.decider != Decider::Model
        || expected * INSTRUCTIONS_PER_BYTE >= Centibytes::of_bytes(one.instructions)
}

/// Takes from each candidate the choices that need a trial, if they break a guard or get no trial,
/// and a prediction that proves wrong. `inlined` gives the callees that it has yet to inline.
pub fn confirm(
    trials: &impl Trials,
    candidates: &mut [Candidate],
    setup: Setup,
    inlined: impl Fn(&Candidate) -> Vec<FunctionId>,
) {
    for one in candidates.iter_mut().filter(|one| !one.is_free && !is_worth_trial(one)) {
        one.choices -= needing_trial(one);
    }
    let mut unconfirmed: Vec<_> = candidates
        .iter_mut()
        .filter(|one| !one.is_free && !needing_trial(one).is_empty())
        .collect();
    if unconfirmed.is_empty() {
        return;
    }
    // Each side has a module of its own, or the outliner would share code between the two.
    let setup = Setup { outlines: trials.outlines(), ..setup };
    let [stock, chosen] = [PassChoices::empty(), PassChoices::all()].map(|taken| {
        let subject = |one: &&mut Candidate| Subject {
            choices: one.choices & taken,
            ..Subject::inlining(one.function, inlined(one))
        };
        let subjects: Vec<_> = unconfirmed.iter().map(subject).collect();
        trials.compile(&subjects, setup).unwrap_or_default()
    });
    for (at, one) in unconfirmed.iter_mut().enumerate() {
        let remaining = one.choices - needing_trial(one);
        (one.choices, one.decider) = match stock.get(at).zip(chosen.get(at)) {
            Some((stock, chosen)) => match one.allowance.checked_guard_against(stock, chosen) {
                Some(guard) => (remaining, Decider::Guard(guard)),
                None if one.decider == Decider::Model && chosen.size > stock.size => {
                    (PassChoices::empty(), Decider::Measurement)
                }
                None => continue,
            },
            None => (remaining, Decider::Guard(Guard::StackGrowth)),
        };
    }
}
