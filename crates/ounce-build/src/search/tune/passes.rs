//! Moves that turn one pass choice of one function on or off.

use std::collections::BTreeMap;

use ounce_formats::decisions::{DecisionIndex, PassLine};
use ounce_formats::passes::{Moment, PassChoices};
use ounce_formats::{Decider, Fingerprint, Target};
use rustc_hash::FxHashSet;

use super::forecast::expected_gain;
use super::short_paths::ShortPaths;
use crate::search::moves::{Move, MoveFactory, PassEdit};

/// Most choices leave most functions as they are.
const CHANCE_OF_EFFECT: f64 = 0.3;
/// The like for an early pass whose loop or switch is not there, unless that pass has removed it.
const CHANCE_OF_HIDDEN_EFFECT: f64 = 0.03;
const TYPICAL_EFFECT_BYTES: f64 = 0.5;
/// What `measure` leaves of a late choice's chance. It has tried the best ones, and a flip or an
/// early choice that wins gives the function a new body, so those go first.
const SHARE_LEFT_BY_MEASURE: f64 = 0.03;

pub fn moves(
    factory: &MoveFactory<'_, '_>,
    paths: &ShortPaths,
    measured: &FxHashSet<Fingerprint>,
) -> Vec<Move> {
    let (survey, index) = (factory.survey, DecisionIndex::new(&factory.variant.decisions));
    // Of a function that several modules emit, the link keeps the first.
    let by_body =
        survey.emitted.iter().rev().map(|&it| ((&it.function.key, it.function.fingerprint), it));
    let target = survey.traces.first().map(|(trace, _)| Target::of_triple(&trace.triple));
    let early = Moment::BeforeInlining.choices().iter();
    let early: PassChoices = early
        .filter(|it| target.is_some_and(|target| it.entry().targets.contains(&target.back_end())))
        .collect();
    let mut moves = Vec::new();
    for ((key, fingerprint), traced) in BTreeMap::from_iter(by_body) {
        let (old, size) = (traced.line(&index), survey.sizes.get(&survey.place_of(key)));
        let is_fixed = traced.decider == Decider::StockLine
            || traced.open.is_empty()
            || old.is_some_and(|it| it.fingerprints.is_empty());
        let Some(&bytes) = size.filter(|_| !is_fixed) else { continue };
        let line = old.cloned().unwrap_or_else(|| PassLine {
            function: paths.shorten_key(key.clone()),
            fingerprints: [fingerprint].into(),
            choices: traced.choices,
            saved_bytes: None,
        });
        let likely = traced.open.union(line.choices);
        for choice in likely.union(early).iter() {
            let predicted = traced.predicted.iter().find(|(known, _)| *known == choice);
            let saving = predicted.map_or(0.0, |&(_, it)| it.in_bytes());
            let gain = if line.choices.contains(choice) { -saving } else { saving };
            let spread = (bytes as f64).sqrt() / 4.0 + saving.abs();
            let chance =
                if likely.contains(choice) { CHANCE_OF_EFFECT } else { CHANCE_OF_HIDDEN_EFFECT };
            // A prediction near zero mostly means that the choice will find nothing to work on.
            let effect = predicted.map_or(TYPICAL_EFFECT_BYTES, |_| saving.abs());
            let chance = chance * (0.1 + effect / (effect + TYPICAL_EFFECT_BYTES));
            let was_tried = !early.contains(choice) && measured.contains(&traced.final_fingerprint);
            let chance = if was_tried { chance * SHARE_LEFT_BY_MEASURE } else { chance };
            let worth = chance * expected_gain(gain, spread);
            moves.push(factory.make_passes(key, PassEdit { line: line.clone(), choice }, worth));
        }
    }
    moves
}
