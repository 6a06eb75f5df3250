//! Any ONNX model, run by tract. No tract type leaves this module.

use std::sync::Arc;

use ounce_model::{ArrayView1, ElementType, ModelError, ModelEvaluator, TensorSpec};
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::dimension::Value as Dimension;
use tract_onnx::pb::{ValueInfoProto, type_proto};
use tract_onnx::prelude::*;

use crate::{binary_coded, trees};

pub struct OnnxEvaluator {
    plan: Arc<TypedRunnableModel>,
    inputs: Vec<TensorSpec>,
    outputs: Vec<TensorSpec>,
    /// Where each of `outputs` stands among all the outputs of the graph.
    output_slots: Vec<usize>,
}

impl OnnxEvaluator {
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, ModelError> {
        let mut onnx = tract_onnx::onnx();
        let mut proto = onnx
            .proto_model_for_read(&mut bytes)
            .map_err(|error| ModelError::NotOnnx(error.root_cause().to_string()))?;
        let has_opset = !proto.opset_import.is_empty();
        let graph = proto.graph.as_mut().filter(|_| has_opset).ok_or_else(ModelError::cut_off)?;
        binary_coded::fuse(&mut onnx, graph);
        let output_names: Vec<_> = graph.output.iter().map(|output| output.name.clone()).collect();
        let is_weight = |name: &str| graph.initializer.iter().any(|weight| weight.name == name);
        let inputs = graph.input.iter().filter(|input| !is_weight(&input.name));
        let inputs = inputs.map(input_spec).collect::<Result<Vec<_>, _>>()?;

        let unsupported = |error: TractError| ModelError::Unsupported(format!("{error:#}"));
        let model = onnx.model_for_proto_model(&proto).map_err(unsupported)?;
        let mut model = model.into_typed().map_err(unsupported)?;
        trees::accelerate(&mut model);
        let model = model.into_optimized().map_err(unsupported)?;
        let (mut outputs, mut output_slots) = (Vec::new(), Vec::new());
        for (slot, name) in output_names.iter().enumerate() {
            let fact = model.output_fact(slot).map_err(unsupported)?;
            if fact.shape.volume() == 1.to_dim() {
                let is_float = fact.datum_type.is_float();
                let element = if is_float { ElementType::Float } else { ElementType::Int64 };
                outputs.push(TensorSpec::new(name, element, &[1]));
                output_slots.push(slot);
            }
        }
        let plan = model.into_runnable().map_err(unsupported)?;
        Ok(Self { plan, inputs, outputs, output_slots })
    }

    /// The operators that run, after optimisation.
    #[cfg(test)]
    pub fn operators(&self) -> Vec<String> {
        self.plan.model().nodes().iter().map(|node| node.op.name().into_owned()).collect()
    }

    fn run(&self, inputs: &[ArrayView1<'_, i64>]) -> TractResult<Vec<f64>> {
        let tensors = inputs.iter().map(|input| input.to_owned().into_tensor().into());
        let results = self.plan.run(tensors.collect())?;
        self.output_slots.iter().map(|&slot| results[slot].cast_to_scalar::<f64>()).collect()
    }
}

fn input_spec(input: &ValueInfoProto) -> Result<TensorSpec, ModelError> {
    let name = input.name.clone();
    let Some(type_proto::Value::TensorType(tensor)) =
        input.r#type.as_ref().and_then(|kind| kind.value.as_ref())
    else {
        return Err(ModelError::WrongType { name, found: "non-tensor".into() });
    };
    if tensor.elem_type != DataType::Int64 as i32 {
        let found = DataType::try_from(tensor.elem_type).unwrap_or(DataType::Undefined);
        return Err(ModelError::WrongType { name, found: found.as_str_name().to_lowercase() });
    }
    let dimensions: Vec<String> = (tensor.shape.iter().flat_map(|shape| &shape.dim))
        .map(|dimension| match &dimension.value {
            Some(Dimension::DimValue(length)) => length.to_string(),
            _ => "?".into(),
        })
        .collect();
    let shape = dimensions.join(", ");
    match shape.parse() {
        Ok(length) => Ok(TensorSpec::int64(&name, length)),
        Err(_) => Err(ModelError::WrongShape {
            name,
            expected: "[1], or [N] for a histogram".into(),
            found: format!("[{shape}]"),
        }),
    }
}

impl ModelEvaluator for OnnxEvaluator {
    fn inputs(&self) -> &[TensorSpec] {
        &self.inputs
    }

    fn outputs(&self) -> &[TensorSpec] {
        &self.outputs
    }

    fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError> {
        self.run(inputs).map_err(|error| ModelError::Evaluation(format!("{error:#}")))
    }
}
