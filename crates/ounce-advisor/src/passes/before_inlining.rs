//! The choices among the passes that simplify each function while the inliner runs.
//!
//! No model predicts them, since the function is not yet what it will be. They come from the
//! decisions file, or from trials of the functions that inlining leaves as they are.

use ounce_formats::passes::{Moment, PassChoices, attribute_choices};
use ounce_formats::{Decider, Decision, Phase};

use super::confirm::confirm;
use super::{Candidate, Chosen, given_choices, measure};
use crate::functions::Function;
use crate::guards::AllowedChoices;
use crate::inline::InlinerState;
use crate::ir::{Module, Optimization, Setup};
use crate::{Configuration, Error};

/// A trial runs the whole pipeline, so it takes only small functions, and only this share of the
/// module beyond the first few.
const MAX_INSTRUCTIONS: i64 = 120;
const LEAST_BUDGET: i64 = 250;
const BUDGET_PERCENT: i64 = 4;

pub fn choose_before_inlining<M: Module>(
    InlinerState { functions, guards }: InlinerState<'_, M>,
    configuration: &Configuration,
) -> Result<Vec<Chosen>, Error> {
    let (context, early) = (&functions.context, Moment::BeforeInlining.choices());
    // Under LTO the link inlines these functions after all, and simplifies them again.
    let measures = context.is_measuring && context.phase == Phase::NoLto;
    let stands_alone = |function: &Function| {
        function.summary.defined_calls == 0
            && (function.initial_uses == 0 || function.header.is_noinline)
            && function.instructions() <= MAX_INSTRUCTIONS
    };
    let mut candidates = Vec::new();
    for (id, function) in functions.iter().filter(|(_, one)| one.header.is_minsize) {
        let Function { header, origin, .. } = function;
        let given = given_choices(&header.symbol, origin.as_ref(), configuration);
        let is_free = given.is_none() && measures && stands_alone(function);
        let wanted = given.unwrap_or((PassChoices::empty(), Decider::Measurement));
        let matters = is_free || !wanted.0.intersection(early).is_empty();
        let body = (matters && !header.symbol.is_empty()).then(|| functions.module.body(id));
        let Some(body) = body.flatten() else { continue };
        let record = guards.record_of(function);
        let allowance = AllowedChoices::new(header, &body, &record, context);
        let mut candidate = Candidate::new(
            id,
            header,
            &body,
            function.summary.hazards.has_switch,
            allowance,
            context,
        );
        // Inlining may yet give the function the loop that a line is about.
        let unneeded =
            if header.forbids_tables { attribute_choices() } else { PassChoices::empty() };
        let open = if is_free { candidate.open } else { allowance.allowed().difference(unneeded) };
        candidate.open = open.intersection(early);
        candidate.is_free = is_free && !candidate.open.is_empty();
        candidate.take(wanted);
        candidates.push(candidate);
    }

    let (mut free, mut given): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|it| it.is_free);
    free.sort_by_key(|one| std::cmp::Reverse(one.open.iter().count()));
    let instructions: i64 = functions.iter().map(|(_, function)| function.instructions()).sum();
    let mut budget = LEAST_BUDGET + instructions * BUDGET_PERCENT / 100;
    free.retain(|one| {
        budget -= one.instructions;
        budget >= 0
    });
    let (module, setup) = (&functions.module, context.setup(Optimization::WholePipeline));
    confirm(module, &mut given, setup, |one| {
        let inlined =
            module.questions(one.function).into_iter().filter(|it| it.default == Decision::Inline);
        inlined.map(|it| it.callee).collect()
    });
    if !free.is_empty() {
        let base = early.iter().filter_map(|choice| choice.entry().companion).collect();
        measure::measure(
            module,
            &mut free,
            context,
            Setup { outlines: module.outlines(), ..setup },
            base,
        )?;
        free.iter_mut().for_each(|one| one.choices = one.choices.intersection(early));
        given.extend(free);
    }
    let matters = |one: &&Candidate| !one.choices.is_empty();
    Ok(given.iter().filter(matters).map(Candidate::chosen).collect())
}
