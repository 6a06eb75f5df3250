//! Turns a function's features into the bytes that each choice would save, through a saved model.

use ounce_formats::Centibytes;
use ounce_formats::features::{FunctionFeatures, ShapeFeatures};
use ounce_formats::passes::{PassChoice, PassChoices};
use ounce_model::{ModelError, ModelEvaluator};

use super::binding::Binding;

/// Keeps sums of savings far from overflow, whatever a model returns.
const MAX_SAVING: f64 = 1e12;

#[derive(Clone, Copy)]
pub struct ExpectedSaving {
    pub choice: PassChoice,
    pub saving: Centibytes,
    /// The expected size of the change, in either direction.
    pub spread: Option<Centibytes>,
}

pub struct Prediction {
    pub savings: Vec<ExpectedSaving>,
    /// The choices that are expected to save more than the model's margin.
    pub choices: PassChoices,
}

struct Outputs {
    choice: PassChoice,
    saving: usize,
    spread: Option<usize>,
}

pub struct PassModel {
    model: Binding,
    outputs: Vec<Outputs>,
    margin: Option<usize>,
    is_trained: Option<usize>,
}

impl PassModel {
    pub fn new(evaluator: Box<dyn ModelEvaluator>) -> Result<Self, ModelError> {
        let shape = ShapeFeatures::SCHEMA.iter().map(|feature| (feature.name, 1));
        let schema: Vec<_> = shape.chain(FunctionFeatures::schema()).collect();
        let model = Binding::new(evaluator, &schema, "function")?;
        let outputs = |choice: PassChoice| {
            let name = choice.identifier();
            let spread = model.find_output(&format!("{name}_spread"));
            Some(Outputs { choice, saving: model.find_output(&name)?, spread })
        };
        let outputs: Vec<_> = PassChoices::all().iter().filter_map(outputs).collect();
        if outputs.is_empty() {
            return Err(ModelError::MissingOutput("skip_lsr"));
        }
        let [margin, is_trained] = ["margin", "is_trained"].map(|name| model.find_output(name));
        Ok(Self { model, outputs, margin, is_trained })
    }

    /// For the choices among `open`. `None` where the model is not trained.
    pub fn predict(
        &self,
        function: &FunctionFeatures,
        shape: &ShapeFeatures,
        open: PassChoices,
    ) -> Result<Option<Prediction>, ModelError> {
        let (shape, counts) = (shape.values(), function.counts.values());
        let values = self.model.evaluate(|position| match shape.get(position) {
            Some(value) => std::slice::from_ref(value),
            None => function.tensor(&counts, position - shape.len()),
        })?;
        let read = |output: usize| {
            Centibytes(values[output].clamp(-MAX_SAVING, MAX_SAVING).round() as i64)
        };
        if self.is_trained.is_some_and(|output| values[output] <= 0.0) {
            return Ok(None);
        }
        let known = self.outputs.iter().filter(|outputs| open.contains(outputs.choice));
        let expected_saving = |&Outputs { choice, saving, spread }| ExpectedSaving {
            choice,
            saving: read(saving),
            spread: spread.map(read),
        };
        let savings: Vec<_> = known.map(expected_saving).collect();
        let margin = self.margin.map(read).unwrap_or_default();
        let mut winners: Vec<_> = savings.iter().filter(|one| one.saving > margin).collect();
        // The best of several rivals comes last, and so stays.
        winners.sort_by_key(|one| one.saving);
        let choices =
            winners.iter().fold(PassChoices::empty(), |all, it| it.choice.toggled_in(all));
        Ok(Some(Prediction { choices, savings }))
    }
}
