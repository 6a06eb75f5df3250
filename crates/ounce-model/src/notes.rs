//! What a model's file says of its tensors, beyond their names.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The features that lie end to end in the only input.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub feature_names: Vec<String>,
    /// A name for each number of the first output.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub target_names: Vec<String>,
    /// The outputs that lie between 0 and 1 by construction.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub probabilities: Vec<String>,
}

impl Notes {
    /// Takes the keys and values of ONNX's metadata. A list may be joined with commas or spaces, or
    /// be as JSON or Python prints it.
    pub fn new<'a>(metadata: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Self {
        let names = |wanted: &str| {
            let list = metadata.clone().find(|(key, _)| *key == wanted).unwrap_or_default().1;
            let names = list.split(|c: char| c.is_whitespace() || ",;[]()'\"".contains(c));
            // A choice of passes has dashes in a dataset.
            names.filter(|name| !name.is_empty()).map(|name| name.replace('-', "_")).collect()
        };
        let [feature_names, target_names] = ["feature_names", "target_names"].map(names);
        Self { feature_names, target_names, probabilities: Vec::new() }
    }
}
