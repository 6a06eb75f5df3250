//! Connects a model's named inputs and outputs to a schema of features.

use ounce_model::{ArrayView1, ModelError, ModelEvaluator};

pub struct Binding {
    evaluator: Box<dyn ModelEvaluator>,
    /// For each input of the model, its position in the schema.
    positions: Vec<usize>,
}

impl Binding {
    /// `schema` has each feature's name and length, and `kind` says what they describe.
    pub fn new(
        evaluator: Box<dyn ModelEvaluator>,
        schema: &[(&str, usize)],
        kind: &'static str,
    ) -> Result<Self, ModelError> {
        let position = |input: &ounce_model::TensorSpec| {
            let name = input.name.clone();
            let Some(position) = schema.iter().position(|&(known, _)| known == name) else {
                return Err(ModelError::UnknownInput { name, kind });
            };
            let expected = [schema[position].1];
            if input.shape == expected {
                Ok(position)
            } else {
                let (expected, found) = (format!("{expected:?}"), format!("{:?}", input.shape));
                Err(ModelError::WrongShape { name, expected, found })
            }
        };
        let positions = evaluator.inputs().iter().map(position).collect::<Result<_, _>>()?;
        Ok(Self { evaluator, positions })
    }

    pub fn reads(&self, name: &str) -> bool {
        self.evaluator.inputs().iter().any(|input| input.name == name)
    }

    pub fn find_output(&self, name: &str) -> Option<usize> {
        self.evaluator.outputs().iter().position(|output| output.name == name)
    }

    pub fn output(&self, name: &'static str) -> Result<usize, ModelError> {
        self.find_output(name).ok_or(ModelError::MissingOutput(name))
    }

    /// `feature` gives the tensor at a position of the schema.
    pub fn evaluate<'a>(
        &self,
        feature: impl Fn(usize) -> &'a [i64],
    ) -> Result<Vec<f64>, ModelError> {
        let inputs = self.positions.iter().map(|&position| ArrayView1::from(feature(position)));
        self.evaluator.evaluate(&inputs.collect::<Vec<_>>())
    }
}
