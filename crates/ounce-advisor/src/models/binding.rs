//! Connects a model's named inputs and outputs to a schema of features.

use std::ops::Range;

use ounce_formats::passes::PassChoices;
use ounce_model::{ArrayView1, ModelError, ModelEvaluator, Notes, TensorSpec};

pub struct Binding {
    evaluator: Box<dyn ModelEvaluator>,
    notes: Notes,
    /// For each feature that the model reads, its position in the schema.
    positions: Vec<usize>,
    /// Whether they all go into one input.
    is_joined: bool,
}

/// The output that holds a model's answer.
pub struct Answer {
    /// Among the numbers that [`Binding::evaluate`] returns.
    pub numbers: Range<usize>,
    pub is_probability: bool,
}

impl Binding {
    /// `schema` has each feature's name and length, and `kind` says what they describe.
    pub fn new(
        evaluator: Box<dyn ModelEvaluator>,
        schema: &[(&str, usize)],
        kind: &'static str,
    ) -> Result<Self, ModelError> {
        let notes = evaluator.notes();
        let find = |name: &str| schema.iter().position(|&(known, _)| known == name);
        let check = |tensor: &TensorSpec, length: usize, source: &str| {
            let (name, found) = (&tensor.name, &tensor.shape);
            (*found == [length]).then_some(()).ok_or_else(|| ModelError::WrongShape {
                name: name.clone(),
                expected: format!("[{length}]{source}"),
                found: format!("{found:?}"),
            })
        };
        let (mut positions, inputs) = (Vec::new(), evaluator.inputs());
        let is_joined = matches!(inputs, [only] if find(&only.name).is_none())
            && !notes.feature_names.is_empty();
        if is_joined {
            for name in &notes.feature_names {
                let unknown = || ModelError::UnknownColumn { name: name.clone(), kind };
                positions.push(find(name).ok_or_else(unknown)?);
            }
            let width = positions.iter().map(|&position| schema[position].1).sum();
            check(&inputs[0], width, " as 'feature_names' says")?;
        } else {
            for input in inputs {
                let unknown = || ModelError::UnknownInput { name: input.name.clone(), kind };
                let position = find(&input.name).ok_or_else(unknown)?;
                check(input, schema[position].1, "")?;
                positions.push(position);
            }
        }
        if let (count @ 1.., outputs) = (notes.target_names.len(), evaluator.outputs()) {
            let first = outputs.first().ok_or_else(ModelError::cut_off)?;
            check(first, count, " as 'target_names' says")?;
        }
        Ok(Self { evaluator, notes, positions, is_joined })
    }

    pub fn reads(&self, name: &str) -> bool {
        self.evaluator.inputs().iter().any(|input| input.name == name)
            || self.notes.feature_names.iter().any(|column| column == name)
    }

    fn find(&self, name: &str) -> Option<Answer> {
        let outputs = self.evaluator.outputs();
        let (slot, numbers) = match self.notes.target_names.iter().position(|one| one == name) {
            Some(at) => (0, at..at + 1),
            None => {
                let slot = outputs.iter().position(|output| output.name == name)?;
                let start = outputs[..slot].iter().map(TensorSpec::element_count).sum();
                (slot, start..start + outputs[slot].element_count())
            }
        };
        Some(Answer {
            numbers,
            is_probability: self.notes.probabilities.contains(&outputs[slot].name),
        })
    }

    /// Where the single number of this name stands.
    pub fn find_output(&self, name: &str) -> Option<usize> {
        self.find(name).filter(|found| found.numbers.len() == 1).map(|found| found.numbers.start)
    }

    /// The output of this name, with up to `most` numbers. Exporters choose names of their own, so
    /// the first output stands in, unless its name gives it another meaning.
    pub fn answer(&self, name: &'static str, most: usize) -> Result<Answer, ModelError> {
        let first = self.evaluator.outputs().first().map(|output| &*output.name).filter(|first| {
            self.notes.target_names.is_empty()
                && !["inlining_decision", "native_bytes"].contains(first)
                && PassChoices::all().iter().all(|choice| choice.identifier() != *first)
        });
        let answer = self.find(name).or_else(|| self.find(first?));
        answer
            .filter(|it| (1..=most).contains(&it.numbers.len()))
            .ok_or(ModelError::MissingOutput(name))
    }

    /// `feature` gives the tensor at a position of the schema.
    pub fn evaluate<'a>(
        &self,
        feature: impl Fn(usize) -> &'a [i64],
    ) -> Result<Vec<f64>, ModelError> {
        let tensors = self.positions.iter().map(|&position| feature(position));
        if self.is_joined {
            return self.evaluator.evaluate(&[(&tensors.collect::<Vec<_>>().concat()).into()]);
        }
        self.evaluator.evaluate(&tensors.map(ArrayView1::from).collect::<Vec<_>>())
    }
}
