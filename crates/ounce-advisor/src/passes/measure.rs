//! Asks the real back end what choices save.
//!
//! A trial generates code for copies of many functions, each with other choices. Budgets count
//! instructions and never time, which keeps the output reproducible.

use std::cmp::Reverse;

use ounce_formats::passes::{PassChoice, PassChoices, Savings};
use ounce_formats::{Centibytes, Decider, Language};

use super::candidate::Candidate;
use super::search::Search;
use crate::functions::Context;
use crate::ir::{Cost, Setup, Subject, TrialError, Trials};

/// Setting up a trial, and a function in it, take as long as this many instructions.
const WORK_PER_TRIAL: i64 = 100;
const WORK_PER_FUNCTION: i64 = 12;
/// Starting a compiler takes about this long, so a small file can afford it again a few times.
const LEAST_BUDGET: i64 = 3000;
const MAX_TRIALS: usize = 64;
/// Those of [`best_with_outliner`].
const RUNS_WITH_OUTLINER: i64 = 3;

/// How often the budget covers the whole module. The back end is a larger part of a C compile.
fn runs(language: Language) -> i64 {
    match language {
        Language::Cpp | Language::Rust => 17,
        Language::C | Language::Other => 13,
    }
}

fn work(candidate: &Candidate) -> i64 {
    WORK_PER_FUNCTION + candidate.instructions
}

/// The trials on one module.
struct TrialRunner<'a, T> {
    trials: &'a T,
    candidates: &'a [Candidate],
    spent: i64,
}

type Costs = Vec<Option<Cost>>;

impl<T: Trials> TrialRunner<'_, T> {
    /// Compiles the functions for which `sets` has choices.
    fn run(&mut self, sets: &[Option<PassChoices>], setup: Setup) -> Result<Costs, TrialError> {
        let members =
            || self.candidates.iter().zip(sets).filter_map(|(one, &set)| Some((one, set?)));
        let subject = |(one, choices): (&Candidate, _)| Subject {
            function: one.function,
            choices,
            ..Subject::default()
        };
        let subjects: Vec<_> = members().map(subject).collect();
        if subjects.is_empty() {
            return Ok(vec![None; sets.len()]);
        }
        self.spent += WORK_PER_TRIAL + members().map(|(one, _)| work(one)).sum::<i64>();
        let mut costs = self.trials.compile(&subjects, setup)?.into_iter();
        Ok(sets.iter().map(|set| set.and_then(|_| costs.next())).collect())
    }

    /// Compiles the free functions. The outliner shares code among functions, and needs them all.
    fn run_all(&mut self, sets: &[PassChoices], setup: Setup) -> Result<Costs, TrialError> {
        let all = self.candidates.iter().zip(sets);
        let all = all.map(|(one, &set)| (one.is_free || setup.outlines).then_some(set));
        self.run(&all.collect::<Vec<_>>(), setup)
    }

    /// Gives each trial to the functions that promise the most for their work.
    fn search(
        &mut self,
        searches: &mut [Option<Search>],
        stock: &[Option<Cost>],
        setup: Setup,
        budget: i64,
    ) -> Result<(), TrialError> {
        for _ in 0..MAX_TRIALS {
            let left = budget - self.spent - WORK_PER_TRIAL;
            let promising = |(at, search): (usize, &Option<Search>)| {
                let promise = Some(search.as_ref()?.promise()).filter(|&it| it > Centibytes(0))?;
                Some((Reverse(promise * 1000 / work(&self.candidates[at])), at))
            };
            let mut ranking: Vec<_> = searches.iter().enumerate().filter_map(promising).collect();
            ranking.sort_unstable();
            // The others wait, since the next steps of these may promise more still.
            let open: i64 = ranking.iter().map(|&(_, at)| work(&self.candidates[at])).sum();
            let round = (open / 3).max(6 * WORK_PER_TRIAL);
            let (mut proposals, mut taken) = (vec![None; searches.len()], 0);
            for (_, at) in ranking {
                if taken < round && taken + work(&self.candidates[at]) <= left {
                    taken += work(&self.candidates[at]);
                    proposals[at] = searches[at].as_ref().map(Search::proposal);
                }
            }
            if taken == 0 {
                break;
            }
            for (at, cost) in self.run(&proposals, setup)?.into_iter().enumerate() {
                if let (Some(search), Some(cost), Some(stock)) =
                    (&mut searches[at], cost, &stock[at])
                {
                    search.learn(self.candidates[at].admitted_size(stock, &cost));
                }
            }
        }
        Ok(())
    }
}

fn total(costs: &[Option<Cost>]) -> Centibytes {
    costs.iter().flatten().map(|cost| cost.size).sum()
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
    let mut runner = TrialRunner { trials, candidates, spent: 0 };
    // Without the outliner a function's size is its own, so a trial needs no other function.
    let alone = Setup { outlines: false, ..setup };
    let start = |one: &Candidate| if one.is_free { base } else { one.choices };
    let stock_sets: Vec<_> = candidates.iter().map(start).collect();
    let stock = runner.run_all(&stock_sets, setup)?;

    let predicted = |one: &Candidate| {
        let has_cost = !setup.outlines && one.choices.is_subset(base);
        (one.is_free && !has_cost).then_some(one.choices | base)
    };
    let first = runner.run(&candidates.iter().map(predicted).collect::<Vec<_>>(), alone)?;
    let search = |(at, candidate): (usize, &Candidate)| {
        let stock = stock[at].as_ref().filter(|_| candidate.is_free)?;
        let size = first[at].as_ref().and_then(|cost| candidate.admitted_size(stock, cost));
        Some(match size.filter(|&size| setup.outlines || size <= stock.size) {
            Some(size) => Search::new(candidate, candidate.choices | base, size),
            None => Search::new(candidate, base, stock.size),
        })
    };
    let mut searches: Vec<_> = candidates.iter().enumerate().map(search).collect();
    let current = |searches: &[Option<Search>]| -> Vec<_> {
        let pairs = searches.iter().zip(&stock_sets);
        pairs.map(|(search, &set)| search.as_ref().map_or(set, |one| one.choices)).collect()
    };
    let before_search = current(&searches);
    let whole: i64 = candidates.iter().map(work).sum();
    let final_runs = if setup.outlines { RUNS_WITH_OUTLINER } else { 0 };
    let budget = LEAST_BUDGET + whole * (runs(context.language) - final_runs);
    runner.search(&mut searches, &stock, alone, budget)?;

    let mut chosen = current(&searches);
    if setup.outlines {
        chosen =
            best_with_outliner(&mut runner, (stock_sets, stock), [before_search, chosen], setup)?;
    }
    for (candidate, choices) in candidates.iter_mut().zip(chosen) {
        if candidate.is_free {
            (candidate.choices, candidate.decider) = (choices, Decider::Measurement);
        }
    }
    Ok(())
}

/// What a function won alone can cost it the code that it shared with others. So this builds each
/// of `proposals` with the outliner, then each function's best among them and stock, and returns
/// the choices of the smallest module.
fn best_with_outliner<T: Trials>(
    runner: &mut TrialRunner<'_, T>,
    stock: (Vec<PassChoices>, Costs),
    proposals: [Vec<PassChoices>; 2],
    setup: Setup,
) -> Result<Vec<PassChoices>, TrialError> {
    let mut builds = vec![stock];
    let mut add = |builds: &mut Vec<(Vec<_>, _)>, sets: Vec<_>| {
        if builds.iter().all(|(known, _)| *known != sets) {
            let costs = runner.run_all(&sets, setup)?;
            builds.push((sets, costs));
        }
        Ok(())
    };
    proposals.into_iter().try_for_each(|sets| add(&mut builds, sets))?;
    let best_of = |at: usize| {
        let size = |costs: &Costs| costs[at].as_ref().map(|cost| cost.size);
        builds.iter().rev().min_by_key(|(_, costs)| size(costs)).map(|(sets, _)| sets[at])
    };
    let mixed = (0..builds[0].0.len()).filter_map(best_of).collect();
    add(&mut builds, mixed)?;
    let smallest = builds.into_iter().min_by_key(|(_, costs)| total(costs));
    Ok(smallest.map(|(sets, _)| sets).unwrap_or_default())
}

/// The savings of each function. These are the labels of a model.
pub fn savings(
    trials: &impl Trials,
    candidates: &[Candidate],
    setup: Setup,
) -> Result<Vec<Savings>, TrialError> {
    let mut runner = TrialRunner { trials, candidates, spent: 0 };
    let mut sets = vec![Some(PassChoices::empty()); candidates.len()];
    let mut base = runner.run(&sets, setup)?;
    let mut all = vec![Vec::new(); candidates.len()];
    let is_open = |choice: &PassChoice| candidates.iter().any(|one| one.open.contains(*choice));
    for choice in PassChoices::all().iter().filter(is_open) {
        let tried =
            candidates.iter().zip(&sets).map(|(one, &set)| match one.open.contains(choice) {
                true => Some(set? | choice),
                false => set.filter(|_| setup.outlines),
            });
        let tried: Vec<_> = tried.collect();
        for (at, cost) in runner.run(&tried, setup)?.into_iter().enumerate() {
            let cost = cost.filter(|_| tried[at] != sets[at]);
            let (Some(old), Some(new)) = (&base[at], cost) else { continue };
            all[at].push((choice, candidates[at].admitted_size(old, &new).map(|it| old.size - it)));
            if choice.is_foundation() {
                (sets[at], base[at]) = (tried[at], Some(new));
            }
        }
    }
    Ok(all)
}
