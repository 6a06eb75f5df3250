//! Looks inside an ONNX file without running it. It needs no tract, so the command stays small.

mod schema;

use std::path::Path;

use ndarray::ArrayD;
use prost::Message;
use serde::Serialize;

use crate::{ModelError, read_bounded};

/// By their numbers in ONNX.
const ELEMENT_NAMES: [&str; 14] = [
    "unknown", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool",
    "float16", "float64", "uint32", "uint64",
];

fn element_name(number: i32) -> &'static str {
    usize::try_from(number).ok().and_then(|at| ELEMENT_NAMES.get(at)).unwrap_or(&ELEMENT_NAMES[0])
}

#[derive(Debug, Serialize)]
pub struct Port {
    pub name: String,
    #[serde(rename = "type")]
    pub element: &'static str,
    /// `None` for a length that is not fixed.
    pub shape: Vec<Option<i64>>,
}

#[derive(Debug, Serialize)]
pub struct Signature {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

pub struct ModelFile(schema::Graph);

impl ModelFile {
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        let model = schema::Model::decode(&read_bounded(path)?[..]);
        let model = model.map_err(|error| ModelError::NotOnnx(error.to_string()))?;
        model.graph.filter(|_| !model.opsets.is_empty()).map(Self).ok_or_else(ModelError::cut_off)
    }

    pub fn signature(&self) -> Signature {
        let port = |value: &schema::Value| {
            let tensor = value.kind.clone().and_then(|kind| kind.tensor).unwrap_or_default();
            let shape =
                tensor.shape.unwrap_or_default().dimensions.iter().map(|one| one.length).collect();
            Port { name: value.name.clone(), element: element_name(tensor.element), shape }
        };
        let is_input =
            |value: &&schema::Value| self.0.weights.iter().all(|weight| weight.name != value.name);
        let inputs = self.0.inputs.iter().filter(is_input).map(port).collect();
        Signature { inputs, outputs: self.0.outputs.iter().map(port).collect() }
    }

    /// Each stored tensor of numbers, by name: initialisers, constants and the tables of trees.
    pub fn weights(&self) -> Vec<(String, ArrayD<f64>)> {
        let initialisers =
            self.0.weights.iter().map(|tensor| (tensor.name.clone(), numbers(tensor)));
        let attributes = self.0.nodes.iter().flat_map(|node| {
            node.attributes.iter().map(|attribute| match &attribute.tensor {
                Some(tensor) => (node.outputs.join(","), numbers(tensor)),
                None => {
                    let floats = attribute.floats.iter().copied().map(f64::from);
                    let name = format!("{}.{}", node.name, attribute.name);
                    (name, Some(ndarray::Array1::from_iter(floats).into_dyn()))
                }
            })
        });
        let all = initialisers.chain(attributes);
        all.filter_map(|(name, values)| Some((name, values.filter(|values| !values.is_empty())?)))
            .collect()
    }
}

fn numbers(tensor: &schema::Tensor) -> Option<ArrayD<f64>> {
    fn raw<const N: usize>(bytes: &[u8], read: fn([u8; N]) -> f64) -> Vec<f64> {
        bytes.as_chunks().0.iter().copied().map(read).collect()
    }
    let bytes = &tensor.raw;
    let mut values = match element_name(tensor.element) {
        "float32" => raw(bytes, |one| f32::from_le_bytes(one).into()),
        "float64" => raw(bytes, f64::from_le_bytes),
        "uint8" | "bool" => raw(bytes, |one| u8::from_le_bytes(one).into()),
        "int8" => raw(bytes, |one| i8::from_le_bytes(one).into()),
        "int16" => raw(bytes, |one| i16::from_le_bytes(one).into()),
        "int32" => raw(bytes, |one| i32::from_le_bytes(one).into()),
        "int64" => raw(bytes, |one| i64::from_le_bytes(one) as f64),
        _ => return None,
    };
    // A tensor without raw bytes has its values in the field of their type.
    values
        .extend(tensor.floats.iter().copied().map(f64::from).chain(tensor.doubles.iter().copied()));
    values.extend(
        tensor
            .int32s
            .iter()
            .copied()
            .map(f64::from)
            .chain(tensor.int64s.iter().map(|&one| one as f64)),
    );
    let shape: Vec<usize> = tensor.shape.iter().map(|&length| length as usize).collect();
    ArrayD::from_shape_vec(shape, values).ok()
}
