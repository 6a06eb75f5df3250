//! Measures flips as training labels, and joins them with their features.

use std::hash::BuildHasher;
use std::path::Path;

use ounce_formats::dataset::{Dataset, Description, Flip, Label, MeasuredFunction, Sample};
use ounce_formats::file::Version;
use ounce_formats::trace::SCORE_SCALE;
use ounce_formats::{Decision, Stage};
use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::xxh3_64;

use super::{Candidate, Survey, attribute, pack};
use crate::trial::{Builder, Built, Variant};
use crate::{Error, Result};

/// A flip whose effect meets another's this often is left unlabelled.
const ATTEMPTS: u32 = 2;

pub struct Collection<'a> {
    pub folder: &'a Path,
    /// Names the policy of `variant`.
    pub base: String,
    pub variant: Variant,
    /// Without a limit, trials go on until every flip is measured.
    pub trials: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub trials: usize,
    pub labels: usize,
    pub candidates: usize,
}

impl Collection<'_> {
    /// Adds to the labels in the folder. They are saved after each trial, so a kill loses one.
    pub fn run(&self, builder: &dyn Builder, mut report: impl FnMut(Progress)) -> Result<Progress> {
        let dataset = Dataset(self.folder);
        let mut labels = dataset.labels()?;
        let mut with_features = self.variant.clone();
        with_features.settings.trace_features = Some(true);
        let built = builder.build(Some(&with_features), None)?;
        self.describe(&dataset, &built)?;
        let survey = Survey::new(&built);
        save_functions(&dataset, &built)?;
        save_samples(&dataset, &survey, &labels)?;

        let mut attempts: FxHashMap<Flip, u32> =
            labels.iter().map(|old| (old.flip.clone(), ATTEMPTS)).collect();
        let mut queue: Vec<_> = survey.candidates.iter().collect();
        queue.sort_by_cached_key(|candidate| rank(&survey, candidate));
        let mut progress = Progress { trials: 0, labels: labels.len(), candidates: queue.len() };
        loop {
            report(progress);
            queue.retain(|candidate| {
                attempts.get(&candidate.flip).is_none_or(|&made| made < ATTEMPTS)
            });
            if queue.is_empty() || Some(progress.trials) == self.trials {
                return Ok(progress);
            }
            let batch = pack(&survey, queue.iter().copied());
            let variant = self.variant.with_lines(batch.iter().map(|candidate| candidate.line()));
            let trial = builder.build(Some(&variant), Some(&built))?;
            let calls: Vec<_> =
                batch.iter().map(|one| vec![survey.calls_to(&one.flip.callee)]).collect();
            for (candidate, change) in
                batch.iter().zip(attribute(&survey, &Survey::new(&trial), &calls))
            {
                let flip = candidate.flip.clone();
                *attempts.entry(flip.clone()).or_default() +=
                    if change.is_some() { ATTEMPTS } else { 1 };
                labels.extend(change.map(|images| Label { flip, bytes: images.iter().sum() }));
            }
            dataset.save_labels(&labels)?;
            save_samples(&dataset, &survey, &labels)?;
            (progress.trials, progress.labels) = (progress.trials + 1, labels.len());
        }
    }

    fn describe(&self, dataset: &Dataset<'_>, built: &Built) -> Result<()> {
        let trace = built.require_trace()?;
        let Variant { settings, decisions } = &self.variant;
        let wanted = Description {
            version: Version,
            triple: trace.triple.clone(),
            base: self.base.clone(),
            always_inline: settings.always_inline.or(decisions.always_inline).unwrap_or_default(),
        };
        let words = |of: &Description| {
            format!("{} with base {} and always-inline {}", of.triple, of.base, of.always_inline)
        };
        match dataset.description()? {
            Some(found) if found != wanted => Err(Error::OtherDataset {
                path: self.folder.to_owned(),
                found: words(&found),
                wanted: words(&wanted),
            }),
            Some(_) => Ok(()),
            None => {
                fs_err::create_dir_all(self.folder)?;
                Ok(dataset.save_description(&wanted)?)
            }
        }
    }
}

/// Low ranks go first: a repeatable shuffle that favours flips on which the policy is unsure,
/// and flips that leave room for many others.
fn rank(survey: &Survey<'_>, candidate: &Candidate<'_>) -> u64 {
    let (_, choice) = candidate.choices[0];
    let Flip { stage, direction, .. } = candidate.flip;
    let expected_loss = match direction {
        Decision::Inline => choice.delta_bytes,
        Decision::Keep => -2 * choice.delta_bytes,
    };
    let certainty = match choice.score {
        Some(score) => (score / SCORE_SCALE).powi(2),
        None => expected_loss.max(0) as f64 / 25.0,
    };
    let room = Survey::reach(&[survey], survey.calls_to(&candidate.flip.callee)).len() as f64;
    let chance = xxh3_64(&FxBuildHasher.hash_one(&candidate.flip).to_le_bytes()) >> 48;
    // An LTO link inlines nine in ten of these calls after all, so the flip changes nothing.
    let is_undone = (stage, direction) == (Some(Stage::Compile), Decision::Keep);
    let dullness = if is_undone { 30.0 } else { 1.0 };
    ((1.0 + certainty) * room.sqrt() * dullness * chance as f64) as u64
}

fn save_samples(dataset: &Dataset<'_>, survey: &Survey<'_>, labels: &[Label]) -> Result<()> {
    let labels: FxHashMap<_, _> = labels.iter().map(|label| (&label.flip, label)).collect();
    let mut samples = Vec::new();
    for candidate in &survey.candidates {
        let (Some(&label), modules) = (labels.get(&candidate.flip), candidate.choices.len()) else {
            continue;
        };
        let choices = candidate.choices.iter();
        samples.extend(choices.map(|&(module, choice)| Sample {
            label,
            module,
            modules,
            features: &choice.features,
        }));
    }
    Ok(dataset.save_samples(&samples)?)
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
