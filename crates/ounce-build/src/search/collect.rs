//! Measures flips and pass choices as training labels, and joins them with their features.

use std::collections::BTreeMap;
use std::path::Path;

use ounce_formats::dataset::{
    Dataset, Description, Flip, Label, MeasuredFunction, PassSample, Sample,
};
use ounce_formats::decisions::Line;
use ounce_formats::file::Version;
use ounce_formats::settings::{Passes, Settings};
use ounce_formats::trace::{SCORE_SCALE, TracedPasses};
use ounce_formats::{Decision, ModelIds, Stage};

use super::engine::{Engine, Goal, State};
use super::history::MoveHistory;
use super::moves::{Edit, Move, MoveFactory};
use super::outcome::Outcome;
use super::{Limit, PossibleFlip, Progress, Survey};
use crate::trial::{Builder, Built, Variant};
use crate::{Error, Result};

pub struct Collection<'a> {
    pub folder: &'a Path,
    pub variant: Variant,
    /// Without a limit, trials go on until every flip is measured.
    pub trials: Option<usize>,
    /// Whether the first build also measures every choice of passes.
    pub measures_passes: bool,
}

pub struct Collected {
    pub trials: usize,
    /// Without those whose function has changed.
    pub labels: usize,
    pub candidates: usize,
    /// The functions whose pass choices are labelled.
    pub pass_labels: usize,
    /// Of the builds that their flips broke.
    pub failures: Vec<Error>,
}

impl Collection<'_> {
    /// Adds to the labels in the folder. They are saved after each round, so a kill loses one.
    pub fn run(
        &self,
        builder: &dyn Builder,
        report: &(dyn Fn(Progress) + Sync),
    ) -> Result<Collected> {
        let dataset = Dataset(self.folder);
        let labels = dataset.labels()?.into_iter().map(|one| (one.flip.clone(), one)).collect();
        // Predicted passes would change along with a flip, and blur its label.
        let mut variant = self.variant.clone();
        variant.settings.passes.get_or_insert(Passes::Stock);
        let mut with_features = variant.clone();
        with_features.settings.trace_features = Some(true);
        with_features.settings.trace_savings = self.measures_passes.then_some(true);
        let built = State::build(builder, with_features, None)?.built;
        let description = self.describe(&dataset, &built)?;
        save_functions(&dataset, &built)?;
        let pass_labels = save_passes(&dataset, &built)?;
        let mut goal = Labelling { dataset, description, labels };
        goal.save_samples(&Survey::new(&built))?;

        let start = State { variant, built };
        let limit = Limit::Trials(self.trials.unwrap_or(usize::MAX));
        let mut engine = Engine::new(builder, start, limit, report);
        engine.run(&mut goal)?;
        let candidates = Survey::new(&engine.current.built).candidates;
        let is_stale = |one: &&PossibleFlip<'_>| {
            goal.labels.contains_key(&flip_of(&one.line)) && goal.label_of(one).is_none()
        };
        Ok(Collected {
            trials: engine.progress.trials,
            labels: goal.labels.len() - candidates.iter().filter(is_stale).count(),
            candidates: candidates.len(),
            pass_labels,
            failures: engine.into_failures()?,
        })
    }

    fn describe(&self, dataset: &Dataset<'_>, built: &Built) -> Result<Description> {
        let trace = built.require_trace()?;
        let (settings, resolved) = (&self.variant.settings, self.variant.resolved());
        let models = ModelIds::of(settings)?;
        let mut wanted = Description {
            version: Version,
            triple: trace.triple.clone(),
            base: if resolved.has_stock_base { "stock" } else { &models.base }.to_owned(),
            always_inline: resolved.always_inline,
        };
        let words = |of: &Description| {
            format!("{} with base {} and always-inline {}", of.triple, of.base, of.always_inline)
        };
        let found = dataset.description()?;
        // Another size model renews the features of the same labels.
        let same_policy = ModelIds::of(&Settings { size_model: None, ..settings.clone() })?;
        if let Some(Description { base, .. }) = &found
            && wanted.base == models.base
            && same_policy.is_base(base)
        {
            wanted.base.clone_from(base);
        }
        match found {
            Some(found) if found != wanted => Err(Error::OtherDataset {
                path: self.folder.to_owned(),
                found: words(&found),
                wanted: words(&wanted),
            }),
            Some(_) => Ok(wanted),
            None => {
                fs_err::create_dir_all(self.folder)?;
                dataset.save_description(&wanted)?;
                Ok(wanted)
            }
        }
    }
}

struct Labelling<'a> {
    dataset: Dataset<'a>,
    description: Description,
    labels: BTreeMap<Flip, Label>,
}

impl Goal for Labelling<'_> {
    fn propose(&self, factory: &MoveFactory<'_, '_>, _: &MoveHistory) -> Vec<Move> {
        let open = factory.survey.candidates.iter().filter(|one| self.label_of(one).is_none());
        let mut moves: Vec<_> =
            open.map(|one| (one, factory.make(vec![Edit::Add(one.line.clone())], 0.0))).collect();
        moves.sort_by_cached_key(|(candidate, step)| rank(candidate, step));
        moves.into_iter().map(|(_, step)| step).collect()
    }

    fn keep(&mut self, engine: &mut Engine<'_>, measured: Vec<(Move, Outcome)>) -> Result<()> {
        for (tried, outcome) in measured {
            let (line, Some(gain)) = (tried.edits[0].line(), outcome.gain) else { continue };
            let (flip, fingerprints) = (flip_of(line), line.fingerprints.clone());
            self.labels.insert(flip.clone(), Label { flip, fingerprints, bytes: -gain });
        }
        // The folder may have had an older version.
        self.dataset.save_description(&self.description)?;
        self.dataset.save_labels(&Vec::from_iter(self.labels.values().cloned()))?;
        self.save_samples(&Survey::new(&engine.current.built))
    }
}

impl Labelling<'_> {
    fn label_of(&self, PossibleFlip { line, .. }: &PossibleFlip<'_>) -> Option<&Label> {
        self.labels.get(&flip_of(line)).filter(|label| label.fits(&line.fingerprints))
    }

    fn save_samples(&self, survey: &Survey<'_>) -> Result<()> {
        let mut samples = Vec::new();
        for candidate @ PossibleFlip { choices, .. } in &survey.candidates {
            let Some(label) = self.label_of(candidate) else { continue };
            samples.extend(choices.iter().map(|&(module, choice)| Sample {
                label,
                module,
                modules: choices.len(),
                features: &choice.features,
            }));
        }
        Ok(self.dataset.save_samples(&samples)?)
    }
}

fn flip_of(line: &Line) -> Flip {
    Flip { callee: line.callee.clone(), stage: line.stage, direction: line.decision }
}

/// Low ranks go first: a repeatable shuffle that favours flips on which the policy is unsure,
/// and flips that leave room for many others.
fn rank(candidate: &PossibleFlip<'_>, step: &Move) -> u64 {
    let (_, choice) = candidate.choices[0];
    let Line { stage, decision: direction, .. } = candidate.line;
    let expected_loss = match direction {
        Decision::Inline => choice.delta_bytes,
        Decision::Keep => -2 * choice.delta_bytes,
    };
    let certainty = match choice.score {
        Some(score) => (score / SCORE_SCALE).powi(2),
        None => expected_loss.max(0) as f64 / 25.0,
    };
    let (room, chance) = (step.reach.len() as f64, step.id >> 48);
    // An LTO link inlines nine in ten of these calls after all, so the flip changes nothing.
    let is_undone = (stage, direction) == (Some(Stage::Compile), Decision::Keep);
    let penalty = if is_undone { 30.0 } else { 1.0 };
    ((1.0 + certainty) * room.sqrt() * penalty * chance as f64) as u64
}

fn save_functions(dataset: &Dataset<'_>, built: &Built) -> Result<()> {
    let mut functions = Vec::new();
    for (module, emitted, actual_bytes) in built.emitted_functions()? {
        functions.push(MeasuredFunction {
            symbol: &emitted.symbol,
            module,
            actual_bytes,
            features: &emitted.features,
        });
    }
    Ok(dataset.save_functions(&functions)?)
}

/// The plugin measures these itself, for a fraction of a build each. Returns how many functions
/// have a label that fits them.
fn save_passes(dataset: &Dataset<'_>, built: &Built) -> Result<usize> {
    let key = |one: &TracedPasses| (one.function.key.clone(), one.final_fingerprint);
    // A function that several modules emit counts once.
    let mut functions = BTreeMap::new();
    for function in built.pass_traces() {
        functions.entry(key(function)).or_insert(function);
    }
    let mut labels = dataset.pass_labels()?;
    let measured = functions.iter().filter(|(_, function)| !function.measured.is_empty());
    let measured: Vec<_> = measured.map(|(key, one)| (key.clone(), one.measured.clone())).collect();
    if !measured.is_empty() {
        for (key, savings) in measured {
            // A choice that this host lacks keeps its label.
            let known = labels.entry(key).or_default();
            known.retain(|(choice, _)| savings.iter().all(|(other, _)| other != choice));
            known.extend(savings);
        }
        dataset.save_pass_labels(&labels)?;
    }
    let samples = functions.iter().filter_map(|(key, function)| {
        let (module, features) = (&*function.function.source, &*function.features);
        Some(PassSample { module, features, savings: labels.get(key)?.clone() })
    });
    let samples: Vec<_> = samples.collect();
    dataset.save_pass_samples(&samples)?;
    Ok(samples.len())
}
