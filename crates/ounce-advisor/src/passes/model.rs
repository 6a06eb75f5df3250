//! Turns a function's features into the bytes that each choice would save, through a saved model.

use ounce_formats::features::{FunctionFeatures, ShapeFeatures};
use ounce_formats::passes::{PassChoice, PassChoices};
use ounce_model::{ModelError, ModelEvaluator};

use crate::binding::Binding;

/// Keeps sums of savings far from overflow, whatever a model returns.
const MAX_SAVING: f64 = 1e12;

/// See [`ounce_formats::passes::SAVING_SCALE`].
#[derive(Clone, Copy)]
pub struct Forecast {
    pub choice: PassChoice,
    pub saving: i64,
    /// The expected size of the change, in either direction.
    pub spread: Option<i64>,
}

pub struct Prediction {
    pub forecasts: Vec<Forecast>,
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
        let outputs = |&choice: &PassChoice| {
            let name = choice.identifier();
            let spread = model.find_output(&format!("{name}_spread"));
            Some(Outputs { choice, saving: model.find_output(&name)?, spread })
        };
        let outputs: Vec<_> = PassChoice::ALL.iter().filter_map(outputs).collect();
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
        let read = |output: usize| values[output].clamp(-MAX_SAVING, MAX_SAVING).round() as i64;
        if self.is_trained.is_some_and(|output| values[output] <= 0.0) {
            return Ok(None);
        }
        let known = self.outputs.iter().filter(|outputs| open.contains(outputs.choice));
        let forecast = |&Outputs { choice, saving, spread }| Forecast {
            choice,
            saving: read(saving),
            spread: spread.map(read),
        };
        let forecasts: Vec<_> = known.map(forecast).collect();
        let margin = self.margin.map_or(0, read);
        let choices = forecasts.iter().filter(|one| one.saving > margin).map(|one| one.choice);
        Ok(Some(Prediction { choices: choices.collect(), forecasts }))
    }
}
