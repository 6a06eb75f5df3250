//! The engine, against a build that needs no compiler.

use std::sync::atomic::{AtomicUsize, Ordering};

use ounce_formats::function_sizes::{Function, Symbol};
use ounce_formats::trace::{InlinerTrace, TracedFunction, TracedSite};
use ounce_formats::{Decider, Decision, Fingerprint, FunctionKey, Phase};

use super::engine::{Engine, Goal, State};
use super::history::MoveHistory;
use super::moves::{Edit, Move, MoveFactory};
use super::outcome::Outcome;
use super::{Ending, Limit};
use crate::linked::LinkedBinary;
use crate::trial::{Builder, Built, Variant};
use crate::{Error, Result};

const CHOICE: &str =
    r#"{"decision":"keep","callee_bytes":0,"delta_bytes":0,"site_bytes":0,"freed_bytes":0}"#;

/// Each call has a caller, a callee, and the bytes that inlining it saves or how the build then ends.
struct FakeBuild<'a>(&'a [(&'a str, &'a str, std::result::Result<i64, &'a str>)], AtomicUsize);

fn function(name: &str, bytes: u64) -> Function {
    Function {
        symbols: vec![Symbol { name: name.into(), file: None }],
        bytes,
        ..Function::default()
    }
}

impl Builder for FakeBuild<'_> {
    fn build(&self, variant: Option<&Variant>, _: Option<&Built>) -> Result<Built> {
        self.1.fetch_add(1, Ordering::Relaxed);
        let (mut functions, mut sites, mut image) =
            (Vec::new(), Vec::new(), LinkedBinary::default());
        for &(caller, callee, effect) in self.0 {
            let was_inlined =
                variant.unwrap().decisions.lines.iter().any(|it| it.callee.name == callee);
            let saved =
                if was_inlined { effect } else { Ok(0) }.map_err(|status| Error::Failed {
                    command: callee.into(),
                    status: status.into(),
                    output: String::new(),
                })?;
            image.functions.extend([function(caller, (100 - saved) as u64), function(callee, 10)]);
            let [caller, callee] = [caller, callee].map(|name| {
                let (key, source) = (FunctionKey::new(name, None), String::new());
                functions.push(TracedFunction { key, source, fingerprint: Fingerprint(1) });
                functions.len() - 1
            });
            let (default, decider) = (Decision::Keep, Decider::Model);
            let (decision, choice) = (default, serde_json::from_str(CHOICE).unwrap());
            let site =
                TracedSite { caller, callee, default, decision, decider, was_inlined, choice };
            sites.push(site);
        }
        let (mut built, (source, triple)) =
            (Built { binaries: vec![image], ..Built::default() }, Default::default());
        built.link_traces.inliner.push(InlinerTrace {
            source,
            triple,
            phase: Phase::NoLto,
            functions,
            sites,
        });
        Ok(built)
    }
}

/// Measures every flip.
impl Goal for Vec<(i64, Move)> {
    fn propose(&self, factory: &MoveFactory<'_, '_>, _: &MoveHistory) -> Vec<Move> {
        let flips = factory.survey.candidates.iter();
        flips.map(|flip| factory.make(vec![Edit::Add(flip.line.clone())], 0.0)).collect()
    }

    fn keep(&mut self, _: &mut Engine<'_>, measured: Vec<(Move, Outcome)>) -> Result<()> {
        self.extend(measured.into_iter().filter_map(|(tried, it)| Some((it.gain?, tried))));
        Ok(())
    }
}

fn search<'a>(build: &'a FakeBuild<'_>, trials: usize) -> (Engine<'a>, Ending, Vec<(i64, Move)>) {
    let start = State::build(build, Variant::default(), None).unwrap();
    let (mut engine, mut gains) =
        (Engine::new(build, start, Limit::Trials(trials), &drop), Vec::new());
    let ending = engine.run(&mut gains).unwrap();
    (engine, ending, gains)
}

fn gains(measured: &[(i64, Move)]) -> Vec<(&str, i64)> {
    measured.iter().map(|(gain, one)| (&*one.edits[0].line().callee.name, *gain)).collect()
}

#[test]
fn only_flips_in_different_callers_share_a_trial() {
    let build = FakeBuild(&[("f", "a", Ok(5)), ("g", "b", Ok(-3)), ("f", "c", Ok(9))], 0.into());
    let (_, ending, measured) = search(&build, 1);
    assert_eq!((ending, gains(&measured)), (Ending::Limit, vec![("a", 5), ("b", -3)]));
    let (engine, ending, measured) = search(&build, 9);
    assert_eq!((ending, engine.progress.trials), (Ending::NothingLeft, 2));
    assert_eq!(gains(&measured), [("a", 5), ("b", -3), ("c", 9)]);
}

#[test]
fn a_flip_that_breaks_the_build_is_found_and_not_tried_in_another_round() {
    let build = FakeBuild(&[("f", "a", Ok(5)), ("g", "b", Err("exit status: 1"))], 0.into());
    let (engine, ending, measured) = search(&build, 9);
    assert_eq!((ending, gains(&measured)), (Ending::NothingLeft, vec![("a", 5)]));
    // The start, both flips, each alone, and the failure once more.
    assert_eq!(build.1.load(Ordering::Relaxed), 5);
    assert_eq!(engine.into_failures().unwrap().len(), 3);
}

#[test]
fn a_search_that_only_crashes_is_an_error() {
    let build = FakeBuild(&[("f", "a", Err("signal: 11 (SIGSEGV)"))], 0.into());
    assert!(search(&build, 9).0.into_failures().is_err());
}

#[test]
fn winners_that_are_refused_together_are_confirmed_in_halves() {
    let build = FakeBuild(&[("f", "a", Ok(5)), ("g", "b", Ok(7)), ("h", "c", Ok(9))], 0.into());
    let (mut engine, _, winners) = search(&build, 9);
    let lacks_b = |next: &State| !next.variant.decisions.to_string().contains("inline b");
    engine.confirm(&winners, |_, next| Ok(lacks_b(next))).unwrap();
    let kept =
        engine.current.variant.decisions.lines.iter().map(|it| (&*it.callee.name, it.saved_bytes));
    assert_eq!(Vec::from_iter(kept), [("a", Some(5)), ("c", Some(9))]);
}
