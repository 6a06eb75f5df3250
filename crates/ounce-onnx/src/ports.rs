//! Reads what a graph takes and gives, in the forms that exporters write.

use ounce_model::{ModelError, TensorSpec};
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::dimension::Value as Dimension;
use tract_onnx::pb::{GraphProto, ValueInfoProto, type_proto};
use tract_onnx::prelude::*;

/// Operators whose results are among the values of their first input.
const REARRANGING: [&str; 7] =
    ["Flatten", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze"];

/// Far more than there are features. A damaged shape must not exhaust the memory.
const MAX_ROW: usize = 1 << 20;

/// An input, as the graph wants its row of integers.
pub struct Input {
    pub spec: TensorSpec,
    element: DatumType,
    shape: Vec<usize>,
}

impl Input {
    /// Sets each open dimension to 1, since a model is asked about one row at a time.
    pub fn fix(input: &mut ValueInfoProto) -> Result<Self, ModelError> {
        let name = input.name.clone();
        let Some(type_proto::Value::TensorType(tensor)) =
            input.r#type.as_mut().and_then(|kind| kind.value.as_mut())
        else {
            return Err(ModelError::WrongType { name, found: "non-tensor".into() });
        };
        let element = match DataType::try_from(tensor.elem_type).unwrap_or(DataType::Undefined) {
            DataType::Int32 => DatumType::I32,
            DataType::Int64 => DatumType::I64,
            DataType::Float => DatumType::F32,
            DataType::Double => DatumType::F64,
            other => {
                return Err(ModelError::WrongType {
                    name,
                    found: other.as_str_name().to_lowercase(),
                });
            }
        };
        let mut shape = Vec::new();
        for dimension in &mut tensor.shape.get_or_insert_default().dim {
            let length = match dimension.value {
                Some(Dimension::DimValue(length @ 1..)) => length,
                _ => 1,
            };
            dimension.value = Some(Dimension::DimValue(length));
            shape.push(length as usize);
        }
        if shape.iter().rev().skip(1).any(|&length| length != 1) || shape.last() > Some(&MAX_ROW) {
            let expected =
                "one row of features. Export it with a batch of 1, or an open one".into();
            return Err(ModelError::WrongShape { name, expected, found: format!("{shape:?}") });
        }
        Ok(Self { spec: TensorSpec::int64(&name, *shape.last().unwrap_or(&1)), element, shape })
    }

    /// Whether it has the form of the embedded models' inputs.
    pub fn is_plain(&self) -> bool {
        self.element == DatumType::I64 && self.shape.len() == 1
    }

    pub fn tensor(&self, row: &[i64]) -> TractResult<TValue> {
        Ok(Tensor::from_shape(&self.shape, row)?.cast_to_dt(self.element)?.into_owned().into())
    }
}

/// Drops the outputs that are maps or sequences, as `ZipMap` makes. What makes them then never runs.
pub fn keep_tensor_outputs(graph: &mut GraphProto) {
    graph.output.retain(|output| output.r#type.as_ref().is_none_or(|kind| kind.value.is_some()));
}

pub fn is_probability<'a>(graph: &'a GraphProto, mut value: &'a String) -> bool {
    // A node stands after those that it reads.
    for node in graph.node.iter().rev() {
        match node.input.first() {
            _ if !node.output.contains(value) => {}
            Some(input) if REARRANGING.contains(&&*node.op_type) => value = input,
            _ => return ["Sigmoid", "Softmax"].contains(&&*node.op_type),
        }
    }
    false
}
