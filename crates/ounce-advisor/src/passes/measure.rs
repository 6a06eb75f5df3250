//! Asks the real back end what choices save.
//!
//! A trial generates code for copies of many functions, each with one choice toggled. Budgets
//! count instructions and never time, which keeps the output reproducible.

use ounce_formats::passes::{PassChoice, PassChoices, Precondition, Savings};
use ounce_formats::{Centibytes, Decider, Language};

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
struct TrialRunner<'a, T> {
    trials: &'a T,
    candidates: &'a [Candidate],
    setup: Setup,
    spent: i64,
}

type Costs = Vec<Option<Cost>>;

impl<T: Trials> TrialRunner<'_, T> {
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

fn total(costs: &[Option<Cost>]) -> Centibytes {
    costs.iter().flatten().map(|cost| cost.size).sum()
}

/// The search for one function's choices.
struct Search {
    choices: PassChoices,
    size: Centibytes,
    /// Each choice that is still to be toggled, with what that is expected to win.
    queue: Vec<(Centibytes, PassChoice)>,
    /// Those that lost. They are worth another try once a different one has won.
    losers: Vec<(Centibytes, PassChoice)>,
}

impl Search {
    fn plan(&mut self, candidate: &Candidate) {
        let expected = |choice| {
            let expected_saving = candidate.savings.iter().find(|one| one.choice == choice);
            let saving = expected_saving.map_or(Centibytes(0), |one| one.saving);
            let guess = self.size * DEFAULT_SPREAD_PERCENT / 100;
            let spread = expected_saving
                .and_then(|one| one.spread)
                .unwrap_or(guess)
                .max(saving)
                .max(-saving);
            // The mean of the gains, where a loss counts as nothing since it is not kept.
            let gain = if self.choices.contains(choice) { -saving } else { saving };
            ((spread + gain) / 2 + spread / 8, choice)
        };
        self.queue = candidate.open.iter().map(expected).collect();
    }

    fn next(&mut self, least_gain: Centibytes) -> Option<(Centibytes, PassChoice)> {
        self.queue.sort_unstable();
        self.queue.pop().filter(|&(gain, _)| gain >= least_gain)
    }

    fn learn(&mut self, step: (Centibytes, PassChoice), cost: Option<&Cost>) {
        match cost {
            Some(cost) if cost.size < self.size => {
                (self.choices, self.size) = (self.choices ^ step.1, cost.size);
                self.queue.extend(self.losers.drain(..).map(|(gain, one)| (gain / 3, one)));
            }
            // A choice that changes nothing has found nothing to work on.
            Some(cost) if cost.size == self.size => {}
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
    let mut runner = TrialRunner { trials, candidates, setup, spent: 0 };
    let whole: i64 = candidates.iter().map(work).sum();
    let budget = LEAST_BUDGET + whole * runs(context.language);
    let start = |one: &Candidate| if one.is_free { base } else { one.choices };
    let stock_sets: Vec<_> = candidates.iter().map(start).collect();
    let stock = runner.run_all(&stock_sets)?;
    let admitted = |at: usize, cost: &Option<Cost>| {
        let admits = |cost: &&Cost| {
            stock[at]
                .as_ref()
                .is_some_and(|old| candidates[at].allowance.guard_against(old, cost).is_none())
        };
        cost.as_ref().filter(admits).cloned()
    };

    let differs =
        |(one, &stock): (&Candidate, _)| Some(one.choices.union(stock)).filter(|&set| set != stock);
    let predicted: Vec<_> = candidates.iter().zip(&stock_sets).map(differs).collect();
    let first = predicted
        .iter()
        .any(Option::is_some)
        .then(|| runner.run(&predicted, &stock_sets))
        .transpose()?;
    let search = |(at, candidate): (usize, &Candidate)| {
        let size = stock[at].as_ref().filter(|_| candidate.is_free)?.size;
        let mut search = Search { choices: base, size, queue: Vec::new(), losers: Vec::new() };
        let cost = first.as_ref().and_then(|costs| admitted(at, &costs[at]));
        if let Some((choices, cost)) = predicted[at].zip(cost).filter(|(_, it)| it.size <= size) {
            (search.choices, search.size) = (choices, cost.size);
        }
        search.plan(candidate);
        Some(search)
    };
    let mut searches: Vec<_> = candidates.iter().enumerate().map(search).collect();
    let current = |searches: &[Option<Search>]| -> Vec<_> {
        let pairs = searches.iter().zip(&stock_sets);
        pairs.map(|(search, &set)| search.as_ref().map_or(set, |one| one.choices)).collect()
    };
    let after_first = current(&searches);

    // One run is kept for confirming the result.
    for _ in 0..MAX_TRIALS {
        let step = |(search, one): (&mut Option<Search>, &Candidate)| {
            let is_cheap = setup.outlines || whole * runs(context.language) < LEAST_BUDGET;
            search.as_mut()?.next(if is_cheap {
                Centibytes(1)
            } else {
                Centibytes::of_bytes(work(one)) / WORK_PER_BYTE
            })
        };
        let steps: Vec<_> = searches.iter_mut().zip(candidates.iter()).map(step).collect();
        if steps.iter().all(Option::is_none) || runner.spent + whole > budget {
            break;
        }
        let sets = current(&searches);
        let tried = steps.iter().zip(&sets).map(|(step, &set)| Some(set ^ step.as_ref()?.1));
        let costs = runner.run(&tried.collect::<Vec<_>>(), &sets)?;
        for (at, (search, step)) in searches.iter_mut().zip(steps).enumerate() {
            if let (Some(search), Some(step)) = (search, step) {
                search.learn(step, admitted(at, &costs[at]).as_ref());
            }
        }
    }

    // What each function won alone counts only if the module is smaller for it.
    let mut confirmed = stock_sets.clone();
    for sets in [current(&searches), after_first] {
        if sets != stock_sets && total(&runner.run_all(&sets)?) < total(&stock) {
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

/// The savings of each function. These are the labels of a model.
pub fn savings(
    trials: &impl Trials,
    candidates: &[Candidate],
    setup: Setup,
) -> Result<Vec<Savings>, TrialError> {
    let mut runner = TrialRunner { trials, candidates, setup, spent: 0 };
    let mut sets = vec![PassChoices::empty(); candidates.len()];
    let everything = |sets: &[PassChoices]| sets.iter().copied().map(Some).collect::<Vec<_>>();
    let mut base = runner.run(&everything(&sets), &sets)?;
    let mut all = vec![Vec::new(); candidates.len()];
    for choice in PassChoices::all() {
        let tried = candidates.iter().zip(&sets);
        let tried: Vec<_> =
            tried.map(|(one, &set)| one.open.contains(choice).then(|| set ^ choice)).collect();
        if tried.iter().all(Option::is_none) {
            continue;
        }
        for (at, cost) in runner.run(&tried, &sets)?.into_iter().enumerate() {
            let (Some(set), Some(old), Some(new)) = (tried[at], &base[at], cost) else { continue };
            let is_admitted = candidates[at].allowance.guard_against(old, &new).is_none();
            all[at].push((choice, is_admitted.then_some(old.size - new.size)));
            // Code that was compiled for speed nearly always gains, and then the others act differently.
            if choice.entry().needs == Precondition::NotMinsize {
                (sets[at], base[at]) = (set, Some(new));
            }
        }
    }
    Ok(all)
}
