//! Asks the real back end what choices save.
//!
//! A trial generates code for copies of many functions, each with one choice toggled. Budgets
//! count instructions and never time, which keeps the output reproducible.

use ounce_formats::passes::{PassChoice, PassChoices, SAVING_SCALE};
use ounce_formats::{Decider, Language};

use super::candidate::Candidate;
use crate::functions::Context;
use crate::ir::{Cost, Setup, Subject, TrialError, Trials};

/// Setting up a trial, and a function in it, take as long as this many instructions.
const WORK_PER_TRIAL: i64 = 150;
const WORK_PER_FUNCTION: i64 = 12;
/// Starting a compiler takes about this long, so a small file can afford it again a few times.
const LEAST_BUDGET: i64 = 4000;
/// A choice is tried if it is expected to win a byte for this much work.
const WORK_PER_BYTE: i64 = 1200;
const MAX_TRIALS: usize = 32;
/// Where the model says nothing, a choice is taken to move this share of the bytes.
const DEFAULT_SPREAD_PERCENT: i64 = 2;

/// How often the budget covers the whole module. The back end is a larger part of a C compile.
fn runs(language: Language) -> i64 {
    match language {
        Language::Cpp | Language::Rust => 16,
        Language::C | Language::Other => 11,
    }
}

fn work(candidate: &Candidate) -> i64 {
    WORK_PER_FUNCTION + candidate.instructions
}

/// The trials on one module.
struct Bench<'a, T> {
    trials: &'a T,
    candidates: &'a [Candidate],
    setup: Setup,
    spent: i64,
}

type Costs = Vec<Option<Cost>>;

impl<T: Trials> Bench<'_, T> {
    /// `tried` has the choices of the functions whose cost is wanted, and `rest` those of all.
    fn run(
        &mut self,
        tried: &[Option<PassChoices>],
        rest: &[PassChoices],
    ) -> Result<Costs, TrialError> {
        // The outliner shares code among functions, so a trial then needs them all.
        let sets: Vec<_> = tried
            .iter()
            .zip(rest)
            .map(|(tried, &rest)| tried.or(self.setup.outlines.then_some(rest)))
            .collect();
        let members =
            || self.candidates.iter().zip(&sets).filter_map(|(one, &set)| Some((one, set?)));
        let subject = |(one, choices): (&Candidate, _)| Subject {
            function: one.function,
            choices,
            ..Subject::default()
        };
        self.spent += WORK_PER_TRIAL + members().map(|(one, _)| work(one)).sum::<i64>();
        let mut costs = self
            .trials
            .compile(&members().map(subject).collect::<Vec<_>>(), self.setup)?
            .into_iter();
        Ok(sets.iter().map(|set| set.and_then(|_| costs.next())).collect())
    }

    /// With every free function among those that are tried.
    fn run_all(&mut self, sets: &[PassChoices]) -> Result<Costs, TrialError> {
        let tried = self.candidates.iter().zip(sets).map(|(one, &set)| one.is_free.then_some(set));
        self.run(&tried.collect::<Vec<_>>(), sets)
    }
}

fn total(costs: &[Option<Cost>]) -> i64 {
    costs.iter().flatten().map(|cost| cost.bytes).sum()
}

/// The search for one function's choices.
struct Descent {
    choices: PassChoices,
    bytes: i64,
    /// Each choice that is still to be toggled, with what that is expected to win.
    queue: Vec<(i64, PassChoice)>,
    /// Those that lost. They are worth another try once a different one has won.
    losers: Vec<(i64, PassChoice)>,
}

impl Descent {
    fn plan(&mut self, candidate: &Candidate) {
        let promise = |choice| {
            let forecast = candidate.forecasts.iter().find(|one| one.choice == choice);
            let saving = forecast.map_or(0, |one| one.saving);
            let guess = self.bytes * DEFAULT_SPREAD_PERCENT / 100;
            let spread = forecast.and_then(|one| one.spread).unwrap_or(guess).max(saving.abs());
            // The mean of the gains, where a loss counts as nothing since it is not kept.
            let gain = if self.choices.contains(choice) { -saving } else { saving };
            ((spread + gain) / 2 + spread / 8, choice)
        };
        self.queue = candidate.open.iter().map(promise).collect();
    }

    fn next(&mut self, least_promise: i64) -> Option<(i64, PassChoice)> {
        self.queue.sort_unstable();
        self.queue.pop().filter(|&(promise, _)| promise >= least_promise)
    }

    fn learn(&mut self, step: (i64, PassChoice), cost: Option<&Cost>) {
        match cost {
            Some(cost) if cost.bytes < self.bytes => {
                (self.choices, self.bytes) = (self.choices.toggled(step.1), cost.bytes);
                self.queue.extend(self.losers.drain(..).map(|(promise, one)| (promise / 3, one)));
            }
            // A choice that changes nothing has found nothing to work on.
            Some(cost) if cost.bytes == self.bytes => {}
            _ => self.losers.push(step),
        }
    }
}

/// Gives each free function the choices that make it smallest, starting from those it has.
/// `base` stands for stock in each of them.
pub fn measure(
    trials: &impl Trials,
    candidates: &mut [Candidate],
    context: &Context,
    setup: Setup,
    base: PassChoices,
) -> Result<(), TrialError> {
    let mut bench = Bench { trials, candidates, setup, spent: 0 };
    let whole: i64 = candidates.iter().map(work).sum();
    let budget = LEAST_BUDGET + whole * runs(context.language);
    let start = |one: &Candidate| if one.is_free { base } else { one.choices };
    let stock_sets: Vec<_> = candidates.iter().map(start).collect();
    let stock = bench.run_all(&stock_sets)?;
    let admitted = |at: usize, cost: &Option<Cost>| {
        let admits = |cost: &&Cost| {
            stock[at]
                .as_ref()
                .is_some_and(|old| candidates[at].clearance.objection_to(old, cost).is_none())
        };
        cost.as_ref().filter(admits).cloned()
    };

    let differs =
        |(one, &stock): (&Candidate, _)| Some(one.choices.union(stock)).filter(|&set| set != stock);
    let predicted: Vec<_> = candidates.iter().zip(&stock_sets).map(differs).collect();
    let first = predicted
        .iter()
        .any(Option::is_some)
        .then(|| bench.run(&predicted, &stock_sets))
        .transpose()?;
    let descent = |(at, candidate): (usize, &Candidate)| {
        let bytes = stock[at].as_ref().filter(|_| candidate.is_free)?.bytes;
        let mut descent = Descent { choices: base, bytes, queue: Vec::new(), losers: Vec::new() };
        let cost = first.as_ref().and_then(|costs| admitted(at, &costs[at]));
        if let Some((choices, cost)) = predicted[at].zip(cost).filter(|(_, it)| it.bytes <= bytes) {
            (descent.choices, descent.bytes) = (choices, cost.bytes);
        }
        descent.plan(candidate);
        Some(descent)
    };
    let mut descents: Vec<_> = candidates.iter().enumerate().map(descent).collect();
    let current = |descents: &[Option<Descent>]| -> Vec<_> {
        let pairs = descents.iter().zip(&stock_sets);
        pairs.map(|(descent, &set)| descent.as_ref().map_or(set, |one| one.choices)).collect()
    };
    let after_first = current(&descents);

    // One run is kept for confirming the result.
    for _ in 0..MAX_TRIALS {
        let step = |(descent, one): (&mut Option<Descent>, &Candidate)| {
            let is_cheap = setup.outlines || whole * runs(context.language) < LEAST_BUDGET;
            descent.as_mut()?.next(if is_cheap {
                1
            } else {
                SAVING_SCALE * work(one) / WORK_PER_BYTE
            })
        };
        let steps: Vec<_> = descents.iter_mut().zip(candidates.iter()).map(step).collect();
        if steps.iter().all(Option::is_none) || bench.spent + whole > budget {
            break;
        }
        let sets = current(&descents);
        let tried = steps.iter().zip(&sets).map(|(step, set)| Some(set.toggled(step.as_ref()?.1)));
        let costs = bench.run(&tried.collect::<Vec<_>>(), &sets)?;
        for (at, (descent, step)) in descents.iter_mut().zip(steps).enumerate() {
            if let (Some(descent), Some(step)) = (descent, step) {
                descent.learn(step, admitted(at, &costs[at]).as_ref());
            }
        }
    }

    // What each function won alone counts only if the module is smaller for it.
    let mut confirmed = stock_sets.clone();
    for sets in [current(&descents), after_first] {
        if sets != stock_sets && total(&bench.run_all(&sets)?) < total(&stock) {
            confirmed = sets;
            break;
        }
    }
    for (candidate, choices) in candidates.iter_mut().zip(confirmed) {
        if candidate.is_free {
            (candidate.choices, candidate.decider) = (choices, Decider::Measurement);
        }
    }
    Ok(())
}

/// What each open choice saves by itself in one function.
pub type Savings = Vec<(PassChoice, Option<i64>)>;

/// The savings of each function. These are the labels of a model.
pub fn savings(
    trials: &impl Trials,
    candidates: &[Candidate],
    setup: Setup,
) -> Result<Vec<Savings>, TrialError> {
    let mut bench = Bench { trials, candidates, setup, spent: 0 };
    let mut sets = vec![PassChoices::default(); candidates.len()];
    let everything = |sets: &[PassChoices]| sets.iter().copied().map(Some).collect::<Vec<_>>();
    let mut base = bench.run(&everything(&sets), &sets)?;
    let mut all = vec![Vec::new(); candidates.len()];
    for &choice in PassChoice::ALL {
        let tried = candidates.iter().zip(&sets);
        let tried: Vec<_> = tried
            .map(|(one, set)| one.open.contains(choice).then(|| set.toggled(choice)))
            .collect();
        if tried.iter().all(Option::is_none) {
            continue;
        }
        for (at, cost) in bench.run(&tried, &sets)?.into_iter().enumerate() {
            let (Some(set), Some(old), Some(new)) = (tried[at], &base[at], cost) else { continue };
            let is_admitted = candidates[at].clearance.objection_to(old, &new).is_none();
            all[at].push((choice, is_admitted.then_some(old.bytes - new.bytes)));
            // It nearly always pays, and it changes what all the others do.
            if choice == PassChoice::Minsize {
                (sets[at], base[at]) = (set, Some(new));
            }
        }
    }
    Ok(all)
}
