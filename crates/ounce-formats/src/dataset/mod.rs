//! The folder that `ounce collect` writes and `ounce-train` reads.
//!
//! `dataset.json`, `labels.csv` and `passes.csv` hold what is expensive to measure. The other files
//! hold features, which one build recomputes.

mod passes;

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

pub use passes::{PassLabels, PassSample};
use serde::{Deserialize, Serialize};

use crate::features::{FunctionCounts, Histogram, SiteFeatures};
use crate::file::{FileError, Format, Version, write_atomically, write_json};
use crate::settings::AlwaysInline;
use crate::{Decision, Fingerprint, FunctionKey, Stage};

const DESCRIPTION: &str = "dataset.json";
const LABELS: &str = "labels.csv";
const SAMPLES: &str = "samples.csv";
const FUNCTIONS: &str = "functions.json";

static FORMAT: Format = Format {
    name: "dataset file",
    max_bytes: 1 << 30,
    remedy: "Restore the file, or collect into a new folder.",
};

/// What the labels were measured on. Labels with different descriptions do not mix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub version: Version<2>,
    pub triple: String,
    /// The fixed policy's name or the model's id.
    pub base: String,
    pub always_inline: AlwaysInline,
}

/// One callee forced in, or out, at all its calls.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flip {
    pub callee: FunctionKey,
    pub stage: Option<Stage>,
    pub direction: Decision,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub flip: Flip,
    /// Linked bytes with the flip minus without it.
    pub bytes: i64,
    /// Of the callee's bodies, as they were measured. Version 1 stored none.
    pub fingerprints: BTreeSet<Fingerprint>,
}

impl Label {
    /// Whether it was measured on these bodies, as far as is known.
    pub fn fits(&self, bodies: &BTreeSet<Fingerprint>) -> bool {
        self.fingerprints.is_empty() || bodies.is_subset(&self.fingerprints)
    }
}

#[derive(Serialize, Deserialize)]
struct LabelRow {
    callee: String,
    file: Option<String>,
    stage: Option<Stage>,
    direction: Decision,
    bytes: i64,
    #[serde(default)]
    fingerprints: String,
}

/// The features of the call at which one module chose against a label's flip.
pub struct Sample<'a> {
    pub label: &'a Label,
    pub module: &'a str,
    /// How many modules share the label.
    pub modules: usize,
    pub features: &'a [i64],
}

#[derive(Serialize)]
pub struct MeasuredFunction<'a> {
    pub symbol: &'a str,
    pub module: &'a str,
    pub actual_bytes: u64,
    pub features: &'a [(usize, i64)],
}

/// A tensor's name, and a name for each of its elements.
type NamedTensor = (&'static str, Vec<String>);

#[derive(Serialize)]
struct Functions<'a, T> {
    tensors: Vec<NamedTensor>,
    functions: &'a [T],
}

fn function_tensors() -> impl Iterator<Item = NamedTensor> {
    let counts = FunctionCounts::SCHEMA.iter().map(|count| (count.name, vec![String::new()]));
    counts.chain(Histogram::ALL.iter().map(|kind| (kind.into(), kind.element_names())))
}

pub struct Dataset<'a>(pub &'a Path);

impl Dataset<'_> {
    /// `None` in a folder that holds no dataset yet.
    pub fn description(&self) -> Result<Option<Description>, FileError> {
        let path = self.0.join(DESCRIPTION);
        path.exists().then(|| FORMAT.read_json(&path)).transpose()
    }

    pub fn save_description(&self, description: &Description) -> Result<(), FileError> {
        write_json(&self.0.join(DESCRIPTION), description)
    }

    pub fn labels(&self) -> Result<Vec<Label>, FileError> {
        let path = self.0.join(LABELS);
        if !path.exists() {
            return Ok(Vec::new());
        }
        let bytes = FORMAT.read(&path)?;
        let rows = csv::Reader::from_reader(&bytes[..]).into_deserialize().map(|row| {
            let LabelRow { callee: name, file, stage, direction, bytes, fingerprints } = row?;
            let flip = Flip { callee: FunctionKey { name, file }, stage, direction };
            let fingerprints = fingerprints.split_whitespace().map(str::parse);
            Ok(Label { flip, bytes, fingerprints: fingerprints.collect::<Result<_, _>>()? })
        });
        rows.collect::<Result<_, Box<dyn Error>>>().map_err(|error| FORMAT.error(&path, error))
    }

    pub fn save_labels(&self, labels: &[Label]) -> Result<(), FileError> {
        let mut sorted: Vec<&Label> = labels.iter().collect();
        sorted.sort_by_key(|label| &label.flip);
        self.save_csv(LABELS, |writer| {
            sorted.into_iter().try_for_each(|Label { flip, bytes, fingerprints }| {
                let FunctionKey { name: callee, file } = flip.callee.clone();
                let (Flip { stage, direction, .. }, bytes) = (flip.clone(), *bytes);
                let words: Vec<_> = fingerprints.iter().map(ToString::to_string).collect();
                let fingerprints = words.join(" ");
                writer.serialize(LabelRow { callee, file, stage, direction, bytes, fingerprints })
            })
        })
    }

    pub fn save_samples(&self, samples: &[Sample<'_>]) -> Result<(), FileError> {
        self.save_csv(SAMPLES, |writer| {
            let names = SiteFeatures::schema().into_iter().map(|feature| feature.name);
            let columns = ["callee", "module", "modules", "direction", "bytes"];
            writer.write_record(columns.into_iter().chain(names))?;
            samples.iter().try_for_each(|&Sample { label, module, modules, features }| {
                let Flip { callee, direction, .. } = &label.flip;
                writer.serialize((&callee.name, module, modules, direction, label.bytes, features))
            })
        })
    }

    pub fn save_functions(&self, functions: &[MeasuredFunction<'_>]) -> Result<(), FileError> {
        let tensors = function_tensors().collect();
        write_json(&self.0.join(FUNCTIONS), &Functions { tensors, functions })
    }

    fn save_csv(
        &self,
        name: &str,
        fill: impl FnOnce(&mut csv::Writer<&mut Vec<u8>>) -> csv::Result<()>,
    ) -> Result<(), FileError> {
        let (path, mut bytes) = (self.0.join(name), Vec::new());
        fill(&mut csv::Writer::from_writer(&mut bytes))
            .map_err(|error| FileError::Write { path: path.clone(), cause: error.into() })?;
        write_atomically(&path, &bytes)
    }
}
