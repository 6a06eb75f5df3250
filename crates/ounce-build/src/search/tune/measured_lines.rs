//! Turns what `--passes measure` chose into lines, with which a build that only predicts has the
//! same code.

use std::collections::{BTreeMap, BTreeSet};

use ounce_formats::decisions::{Decisions, Line, PassLine};
use ounce_formats::trace::TracedPasses;
use ounce_formats::{Decider, Decision, Fingerprint, FunctionKey, Stage};

use super::short_paths::ShortPaths;
use crate::search::Survey;
use crate::trial::Built;

/// A callee's body, in one of the inliner's runs.
type Callee<'a> = (&'a FunctionKey, Fingerprint, Option<Stage>);

/// What became of the calls from one caller to one callee.
#[derive(Default)]
struct Answers {
    all: BTreeSet<Decision>,
    /// Without those of the guards, which hold whatever a line says.
    chosen: BTreeSet<Decision>,
    was_measured: bool,
}

/// The lines so far. Their fingerprints are kept apart, so that bodies can share a line.
pub struct MeasuredLines<'a> {
    paths: ShortPaths,
    wanted_calls: BTreeMap<Callee<'a>, BTreeMap<&'a str, Answers>>,
    wanted_passes: BTreeMap<(&'a FunctionKey, Fingerprint), &'a TracedPasses>,
    calls: BTreeMap<Line, BTreeSet<Fingerprint>>,
    passes: BTreeMap<PassLine, BTreeSet<Fingerprint>>,
}

impl<'a> MeasuredLines<'a> {
    pub fn new(measured: &'a Built) -> Self {
        let mut wanted_passes = passes_of(measured);
        wanted_passes.retain(|_, it| !it.open.is_empty() && !is_the_users(it.decider));
        Self {
            paths: ShortPaths::of(&Survey::new(measured)),
            wanted_calls: calls_of(measured, |decider| !is_the_users(decider)),
            wanted_passes,
            calls: BTreeMap::new(),
            passes: BTreeMap::new(),
        }
    }

    /// Adds a line wherever `built` departs from the measured build, and says whether any is new.
    /// One line can change what the models answer elsewhere, so the next build may need more.
    pub fn correct(&mut self, built: &Built) -> bool {
        self.correct_calls(built) | self.correct_passes(built)
    }

    fn correct_calls(&mut self, built: &Built) -> bool {
        let (found, mut is_new) = (calls_of(built, |_| true), false);
        for (callee @ &(key, fingerprint, stage), wanted) in &self.wanted_calls {
            let differs = |(caller, answers): &(&&str, &Answers)| {
                let now = found.get(callee).and_then(|callers| callers.get(*caller));
                now.map_or(answers.was_measured, |now| now.all != answers.all)
            };
            let for_all = only(&wanted.values().flat_map(|it| it.chosen.clone()).collect());
            for (&caller, answers) in wanted.iter().filter(differs) {
                // No line can tell apart the calls within one caller.
                let Some(decision) = only(&answers.chosen).or(only(&answers.all)) else { continue };
                let line = Line {
                    callee: self.paths.shorten_key(key.clone()),
                    caller: (for_all != Some(decision)).then(|| caller.to_owned()),
                    stage,
                    fingerprints: BTreeSet::new(),
                    decision,
                    saved_bytes: None,
                };
                is_new |= self.calls.entry(line).or_default().insert(fingerprint);
            }
        }
        is_new
    }

    fn correct_passes(&mut self, built: &Built) -> bool {
        let (found, mut is_new) = (passes_of(built), false);
        for (function @ &(key, fingerprint), wanted) in &self.wanted_passes {
            // What the model predicts for another body says nothing of this one.
            let is_same = found.get(function).is_some_and(|now| {
                (now.choices, now.final_fingerprint) == (wanted.choices, wanted.final_fingerprint)
            });
            if !is_same {
                let line = PassLine {
                    function: self.paths.shorten_key(key.clone()),
                    fingerprints: BTreeSet::new(),
                    choices: wanted.choices,
                    saved_bytes: None,
                };
                is_new |= self.passes.entry(line).or_default().insert(fingerprint);
            }
        }
        is_new
    }

    pub fn add_to(&self, file: &mut Decisions) {
        let (calls, passes) = (self.calls.clone().into_iter(), self.passes.clone().into_iter());
        file.lines.extend(calls.map(|(line, fingerprints)| Line { fingerprints, ..line }));
        file.passes.extend(passes.map(|(line, fingerprints)| PassLine { fingerprints, ..line }));
    }
}

/// The measured build has no tuned lines.
fn is_the_users(decider: Decider) -> bool {
    matches!(decider, Decider::DecisionsFile | Decider::StockLine)
}

fn only(decisions: &BTreeSet<Decision>) -> Option<Decision> {
    decisions.first().copied().filter(|_| decisions.len() == 1)
}

fn calls_of(
    built: &Built,
    counts: fn(Decider) -> bool,
) -> BTreeMap<Callee<'_>, BTreeMap<&str, Answers>> {
    let mut calls: BTreeMap<_, BTreeMap<_, Answers>> = BTreeMap::new();
    for trace in built.inliner_traces() {
        let sites = trace.sites.iter();
        for site in sites.filter(|it| it.decider != Decider::Attribute && counts(it.decider)) {
            let (caller, callee) = (&trace.functions[site.caller], &trace.functions[site.callee]);
            let callers = calls.entry((&callee.key, callee.fingerprint, trace.phase.stage()));
            let answers = callers.or_default().entry(caller.key.name.as_str()).or_default();
            answers.all.insert(site.decision);
            answers
                .chosen
                .extend((!matches!(site.decider, Decider::Guard(_))).then_some(site.decision));
            answers.was_measured |= site.decider == Decider::Measurement;
        }
    }
    calls
}

/// Of a function that several modules emit, the link keeps the first.
fn passes_of(built: &Built) -> BTreeMap<(&FunctionKey, Fingerprint), &TracedPasses> {
    let mut passes = BTreeMap::new();
    for traced in built.pass_traces() {
        passes.entry((&traced.function.key, traced.function.fingerprint)).or_insert(traced);
    }
    passes
}

#[cfg(test)]
mod tests {
    use Decision::{Inline, Keep};
    use ounce_formats::Phase;
    use ounce_formats::trace::{InlinerTrace, TracedFunction, TracedSite};

    use super::*;

    /// A build with these calls to `helper`, each by its caller.
    fn build(calls: &[(&str, Decision, Decider)]) -> Built {
        let function = |name: &str| TracedFunction {
            key: FunctionKey::new(name, None),
            source: String::new(),
            fingerprint: Fingerprint(1),
        };
        let site =
            |(at, &(_, decision, decider)): (usize, &(&str, Decision, Decider))| TracedSite {
                caller: at + 1,
                callee: 0,
                default: Keep,
                decision,
                decider,
                was_inlined: decision == Inline,
                choice: None,
            };
        let names = ["helper"].into_iter().chain(calls.iter().map(|call| call.0));
        let mut built = Built::default();
        built.link_traces.inliner.push(InlinerTrace {
            source: String::new(),
            triple: String::new(),
            phase: Phase::NoLto,
            functions: names.map(function).collect(),
            sites: calls.iter().enumerate().map(site).collect(),
        });
        built
    }

    /// For a build in which the model keeps the calls of `f` and `g`.
    fn lines(measured: &[(&str, Decision, Decider)]) -> Vec<String> {
        let predicted = build(&[("f", Keep, Decider::Model), ("g", Keep, Decider::Model)]);
        let (measured, mut file) = (build(measured), Decisions::default());
        let mut lines = MeasuredLines::new(&measured);
        let is_new = lines.correct(&predicted);
        assert!(!lines.correct(&predicted));
        lines.add_to(&mut file);
        assert_eq!(is_new, !file.lines.is_empty());
        file.lines
            .iter()
            .map(|line| line.to_string().replace(" fingerprint=00000001", ""))
            .collect()
    }

    #[test]
    fn only_calls_that_the_measurement_turned_get_a_line() {
        let by_trial = |caller, decision| (caller, decision, Decider::Measurement);
        let guarded = ("g", Keep, Decider::Guard(ounce_formats::Guard::Section));
        assert!(lines(&[by_trial("f", Keep), by_trial("g", Keep)]).is_empty());
        assert_eq!(lines(&[by_trial("f", Inline), by_trial("g", Inline)]), ["inline helper"]);
        assert_eq!(lines(&[by_trial("f", Inline), guarded]), ["inline helper"]);
        assert_eq!(
            lines(&[by_trial("f", Inline), by_trial("g", Keep)]),
            ["inline helper caller=f"]
        );
        assert!(lines(&[by_trial("f", Inline), by_trial("f", Keep)]).is_empty());
    }
}
