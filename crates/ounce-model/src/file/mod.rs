//! Looks inside an ONNX file without running it. It needs no tract, so the command stays small.

mod schema;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use ndarray::ArrayD;
use prost::Message;
use serde::Serialize;

use crate::{MAX_MODEL_BYTES, ModelError, Notes, read_bounded};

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
    #[serde(flatten)]
    pub notes: Notes,
}

pub struct ModelFile {
    graph: schema::Graph,
    notes: Notes,
    /// The files that hold weights, by their paths from the model's folder.
    pub data_files: BTreeMap<PathBuf, Vec<u8>>,
}

impl ModelFile {
    pub fn load(path: &Path) -> Result<Self, ModelError> {
        let model = schema::Model::decode(&read_bounded(path)?[..]);
        let model = model.map_err(|error| ModelError::NotOnnx(error.to_string()))?;
        let graph = model.graph.filter(|_| !model.opsets.is_empty());
        let (mut graph, mut data_files) = (graph.ok_or_else(ModelError::cut_off)?, BTreeMap::new());
        let attributes = graph.nodes.iter_mut().flat_map(|node| &mut node.attributes);
        let tensors = graph.weights.iter_mut().chain(attributes.flat_map(|one| &mut one.tensor));
        let mut room = MAX_MODEL_BYTES as usize;
        for tensor in tensors.filter(|tensor| tensor.place == 1) {
            let entry =
                |key: &str| Some(&*tensor.external.iter().find(|one| one.key == key)?.value);
            let name = Path::new(entry("location").unwrap_or_default());
            let file = path.with_file_name("").join(name);
            let error =
                |cause: &str| ModelError::Weights { path: file.clone(), cause: cause.into() };
            if !name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
                return Err(error("it is outside the model's folder"));
            }
            if !data_files.contains_key(name) {
                let bytes = read_bounded(&file).map_err(|cause| error(&cause.to_string()))?;
                data_files.insert(name.to_owned(), bytes);
            }
            let part = || {
                let rest = data_files[name].get(entry("offset").unwrap_or("0").parse().ok()?..)?;
                entry("length").map_or(Some(rest), |length| rest.get(..length.parse().ok()?))
            };
            let part = part().ok_or_else(|| error("it is too short"))?;
            room = room.checked_sub(part.len()).ok_or(ModelError::TooLarge)?;
            tensor.raw = part.to_vec();
        }
        let notes = Notes::new(model.metadata.iter().map(|one| (&*one.key, &*one.value)));
        Ok(Self { graph, notes, data_files })
    }

    pub fn signature(&self) -> Signature {
        let port = |value: &schema::Value| {
            let schema::Kind { tensor, sequence } = value.kind.clone().unwrap_or_default();
            let tensor = tensor.unwrap_or_default();
            let element = sequence.map_or(element_name(tensor.element), |_| "sequence");
            let shape =
                tensor.shape.unwrap_or_default().dimensions.iter().map(|one| one.length).collect();
            Port { name: value.name.clone(), element, shape }
        };
        let is_input = |value: &&schema::Value| {
            self.graph.weights.iter().all(|weight| weight.name != value.name)
        };
        let inputs = self.graph.inputs.iter().filter(is_input).map(port).collect();
        let outputs = self.graph.outputs.iter().map(port).collect();
        Signature { inputs, outputs, notes: self.notes.clone() }
    }

    /// Each stored tensor of numbers, by name: initialisers, constants and the tables of trees.
    pub fn weights(&self) -> Vec<(String, ArrayD<f64>)> {
        let initialisers =
            self.graph.weights.iter().map(|tensor| (tensor.name.clone(), numbers(tensor)));
        let attributes = self.graph.nodes.iter().flat_map(|node| {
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
