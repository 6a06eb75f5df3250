//! The labels of pass choices, and their features.

use std::collections::BTreeMap;
use std::error::Error;

use serde::Serialize;

use super::{Dataset, FORMAT, function_tensors};
use crate::features::ShapeFeatures;
use crate::file::{FileError, write_json};
use crate::passes::{Moment, PassChoice, Savings};
use crate::{Fingerprint, FunctionKey};

const LABELS: &str = "passes.csv";
const SAMPLES: &str = "passes.json";
const KEY_COLUMNS: [&str; 3] = ["function", "file", "fingerprint"];
/// Stands for a saving where a guard would object to the code that came out.
const GUARDED: &str = "guarded";

/// By the function and the fingerprint of its final body.
pub type PassLabels = BTreeMap<(FunctionKey, Fingerprint), Savings>;

#[derive(Serialize)]
pub struct PassSample<'a> {
    pub module: &'a str,
    pub features: &'a [(usize, i64)],
    pub savings: Savings,
}

impl Dataset<'_> {
    pub fn pass_labels(&self) -> Result<PassLabels, FileError> {
        let path = self.0.join(LABELS);
        if !path.exists() {
            return Ok(PassLabels::new());
        }
        read(&FORMAT.read(&path)?).map_err(|error| FORMAT.error(&path, error))
    }

    pub fn save_pass_labels(&self, labels: &PassLabels) -> Result<(), FileError> {
        let choices = || Moment::AfterInlining.choices().iter();
        self.save_csv(LABELS, |writer| {
            let names = choices().map(|choice| choice.to_string());
            writer.write_record(KEY_COLUMNS.map(String::from).into_iter().chain(names))?;
            labels.iter().try_for_each(|((key, fingerprint), savings)| {
                let cell = |choice| match savings.iter().find(|(one, _)| *one == choice) {
                    Some((_, Some(saving))) => saving.to_string(),
                    Some((_, None)) => GUARDED.to_owned(),
                    None => String::new(),
                };
                let cells: Vec<_> = choices().map(cell).collect();
                writer.serialize((&key.name, &key.file, fingerprint.to_string(), cells))
            })
        })
    }

    pub fn save_pass_samples(&self, functions: &[PassSample<'_>]) -> Result<(), FileError> {
        let shape = ShapeFeatures::SCHEMA.iter().map(|one| (one.name, vec![String::new()]));
        let tensors: Vec<_> = shape.chain(function_tensors()).collect();
        write_json(&self.0.join(SAMPLES), &super::Functions { tensors, functions })
    }
}

fn read(bytes: &[u8]) -> Result<PassLabels, Box<dyn Error>> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(bytes);
    let names = reader.headers()?.iter().skip(KEY_COLUMNS.len());
    let choice = |name: &str| name.parse().map_err(|_| format!("'{name}' is no choice of passes"));
    let choices: Vec<PassChoice> = names.map(choice).collect::<Result<_, _>>()?;
    let mut labels = PassLabels::new();
    for row in reader.deserialize() {
        let (name, file, fingerprint, cells): (String, _, String, Vec<String>) = row?;
        let filled = choices.iter().zip(&cells).filter(|(_, cell)| !cell.is_empty());
        let savings = filled.map(|(&choice, cell)| {
            let saving = (cell != GUARDED).then(|| cell.parse()).transpose();
            saving
                .map(|saving| (choice, saving))
                .map_err(|_| format!("'{cell}' is no saving of {choice} for '{name}'"))
        });
        let savings = savings.collect::<Result<_, _>>()?;
        labels.insert((FunctionKey { name, file }, fingerprint.parse()?), savings);
    }
    Ok(labels)
}
