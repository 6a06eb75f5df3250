//! Policies: they see the features of a call on which both answers are allowed, and pick one.

use ounce_formats::features::SiteFeatures;
use ounce_formats::settings::FixedPolicy;
use ounce_formats::{Decider, Decision};
use ounce_model::{ModelError, ModelEvaluator};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::binding::{Answer, Binding};

pub struct Verdict {
    pub decision: Decision,
    pub decider: Decider,
    pub score: Option<f64>,
    /// Whether the answer also stands for the callee's other calls in the module.
    pub decides_group: bool,
    /// Whether the policy would like to be asked again, with the look-ahead's features.
    pub wants_look_ahead: bool,
}

pub trait Policy: Send + Sync {
    fn decide(&self, features: &SiteFeatures) -> Result<Verdict, ModelError>;
}

impl Policy for FixedPolicy {
    fn decide(&self, features: &SiteFeatures) -> Result<Verdict, ModelError> {
        let default = features.context.inlining_default != 0;
        let inline = match *self {
            Self::Stock => default,
            Self::Always => true,
            Self::Never => false,
            Self::SingleUse => {
                let uses = features.group.group_sites + features.group.group_other_uses;
                let is_ours = features.llvm.is_callee_avail_external == 0;
                default || (uses == 1 && features.callee.callee_is_discardable != 0 && is_ours)
            }
            Self::Random { seed } => {
                let bytes: Vec<u8> =
                    features.values().iter().flat_map(|v| v.to_le_bytes()).collect();
                xxh3_64_with_seed(&bytes, seed) & 1 == 1
            }
        };
        Ok(Verdict {
            decision: Decision::inline_if(inline),
            decider: Decider::FixedPolicy,
            score: None,
            decides_group: !matches!(self, Self::Random { .. }),
            // Differential tests run the random policy, and so try the look-ahead on odd code.
            wants_look_ahead: matches!(self, Self::Random { .. }),
        })
    }
}

pub struct ModelPolicy {
    model: Binding,
    decision: Answer,
    score: Option<usize>,
    is_trained: Option<usize>,
    decides_group: Option<usize>,
    wants_look_ahead: Option<usize>,
}

impl ModelPolicy {
    pub fn new(evaluator: Box<dyn ModelEvaluator>) -> Result<Self, ModelError> {
        let schema: Vec<_> =
            SiteFeatures::schema().iter().map(|feature| (feature.name, 1)).collect();
        let model = Binding::new(evaluator, &schema, "call-site")?;
        Ok(Self {
            decision: model.answer("inlining_decision", 2)?,
            score: model.find_output("score"),
            is_trained: model.find_output("is_trained"),
            decides_group: model.find_output("decides_group"),
            wants_look_ahead: model.find_output("wants_look_ahead"),
            model,
        })
    }
}

impl Policy for ModelPolicy {
    fn decide(&self, features: &SiteFeatures) -> Result<Verdict, ModelError> {
        let values = features.values();
        let outputs = self.model.evaluate(|position| &values[position..=position])?;
        let holds = |output: usize| outputs[output] > 0.0;
        let is_trained = self.is_trained.is_none_or(holds);
        let inlines = match outputs[self.decision.numbers.clone()] {
            [keep, inline] => inline > keep,
            [chance] if self.decision.is_probability => chance > 0.5,
            _ => holds(self.decision.numbers.start),
        };
        Ok(Verdict {
            decision: Decision::inline_if(inlines),
            decider: if is_trained { Decider::Model } else { Decider::Untrained },
            score: self.score.map(|output| outputs[output]),
            decides_group: self.decides_group.is_some_and(holds),
            wants_look_ahead: self.wants_look_ahead.is_some_and(holds),
        })
    }
}
