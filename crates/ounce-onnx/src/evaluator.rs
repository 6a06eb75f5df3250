//! Any ONNX model, run by tract. No tract type leaves this crate.

use std::path::Path;
use std::sync::Arc;

use ounce_model::onnx_library::Signature;
use ounce_model::{ArrayView1, ElementType, ModelError, ModelEvaluator, Notes, TensorSpec};
use tract_onnx::prelude::*;
use tract_onnx::tract_core::ops::cast::cast;
use tract_onnx::tract_hir::internal::{DimLike, TypedModelPatch};
use tract_onnx::tract_hir::ops::unimpl::UnimplementedOp;

use crate::ports::{self, Input};
use crate::{binary_coded, classical};

pub struct OnnxEvaluator {
    plan: Arc<TypedRunnableModel>,
    inputs: Vec<Input>,
    pub signature: Signature,
}

fn unsupported(error: TractError) -> ModelError {
    ModelError::Unsupported(format!("{error:#}"))
}

/// tract has these for floats alone, and an export from doubles computes in doubles.
fn narrow_activations(mut model: TypedModel) -> TractResult<TypedModel> {
    for id in model.eval_order()? {
        let node = model.node(id);
        if ["Sigmoid", "Tanh"].contains(&&*node.op.name())
            && node.outputs[0].fact.datum_type == DatumType::F64
        {
            let mut patch = TypedModelPatch::default();
            let mut wire = patch.taps(&model, &node.inputs)?;
            let steps = [cast(DatumType::F32).into(), node.op.clone(), cast(DatumType::F64).into()];
            for (step, op) in steps.into_iter().enumerate() {
                wire = patch.wire_node(format!("{}.{step}", node.name), op, &wire)?;
            }
            patch.shunt_outside(&model, id.into(), wire[0])?;
            patch.apply(&mut model)?;
        }
    }
    Ok(model)
}

impl OnnxEvaluator {
    /// `folder` holds the files of weights that the model names.
    pub fn from_bytes(mut bytes: &[u8], folder: Option<&Path>) -> Result<Self, ModelError> {
        let mut onnx = tract_onnx::onnx();
        let mut proto = onnx
            .proto_model_for_read(&mut bytes)
            .map_err(|error| ModelError::NotOnnx(error.root_cause().to_string()))?;
        let has_opset = !proto.opset_import.is_empty();
        let graph = proto.graph.as_mut().filter(|_| has_opset).ok_or_else(ModelError::cut_off)?;
        classical::register(&mut onnx);
        binary_coded::fuse(&mut onnx, graph);
        ports::keep_tensor_outputs(graph);
        let is_weight = |name: &str| graph.initializer.iter().any(|weight| weight.name == name);
        let inputs = graph.input.iter_mut().filter(|input| !is_weight(&input.name));
        let inputs = inputs.map(Input::fix).collect::<Result<Vec<_>, _>>()?;
        let names: Vec<_> = graph.output.iter().map(|output| output.name.clone()).collect();
        let is_exported = !inputs.iter().all(Input::is_plain);
        // Its hints speak of the batch that is now fixed.
        onnx.ignore_value_info = is_exported;
        // tract gives the remainder of a negative number the wrong sign.
        onnx.op_register.0.retain(|name, _| !is_exported || name != "Mod");
        let mut notes = Notes::new(proto.metadata_props.iter().map(|one| (&*one.key, &*one.value)));
        // With plain inputs, `inlining_decision` has always been compared with 0.
        let is_open = |name: &&String| is_exported || *name != "inlining_decision";
        let open = names.iter().filter(is_open);
        notes.probabilities = open.filter(|it| ports::is_probability(graph, it)).cloned().collect();

        let parsed = onnx.parse(&proto, folder.and_then(Path::to_str)).map_err(unsupported)?;
        if let Some(name) = parsed.unresolved_inputs.first() {
            return Err(ModelError::NotOnnx(format!("nothing makes the value '{name}'")));
        }
        for node in parsed.model.eval_order().map_err(unsupported)? {
            if let Some(unknown) = parsed.model.node(node).op_as::<UnimplementedOp>() {
                let name = unknown.name().replace("Unimplemented(", "").replace(')', "");
                return Err(ModelError::UnknownOperator(name));
            }
        }
        let model = parsed.model.into_typed().and_then(narrow_activations);
        let model = model.and_then(TypedModel::into_optimized).map_err(unsupported)?;
        let output = |(slot, name): (usize, &String)| {
            let fact = model.output_fact(slot).map_err(unsupported)?;
            let is_float = fact.datum_type.is_float();
            let element = if is_float { ElementType::Float } else { ElementType::Int64 };
            let is_text = fact.datum_type == DatumType::String;
            let length = fact.shape.volume().to_usize().ok().filter(|_| !is_text);
            Ok(TensorSpec::new(name, element, &[length.unwrap_or(0)]))
        };
        let outputs = names.iter().enumerate().map(output).collect::<Result<_, ModelError>>()?;
        let specs = inputs.iter().map(|input| input.spec.clone()).collect();
        let plan = model.into_runnable().map_err(unsupported)?;
        let evaluator =
            Self { plan, inputs, signature: Signature { inputs: specs, outputs, notes } };
        // tract finds out only on running whether an operator takes its type.
        if is_exported {
            let ones = evaluator.inputs().iter().map(|input| vec![1; input.element_count()]);
            evaluator.run(ones).map_err(unsupported)?;
        }
        Ok(evaluator)
    }

    /// The operators that run, after optimisation.
    #[cfg(test)]
    pub fn operators(&self) -> Vec<String> {
        self.plan.model().nodes().iter().map(|node| node.op.name().into_owned()).collect()
    }

    fn run(&self, rows: impl Iterator<Item = Vec<i64>>) -> TractResult<Vec<f64>> {
        let tensors = self.inputs.iter().zip(rows).map(|(input, row)| input.tensor(&row));
        let results = self.plan.run(tensors.collect::<TractResult<_>>()?)?;
        let mut numbers = Vec::new();
        for (result, _) in results.iter().zip(self.outputs()).filter(|(_, it)| it.shape != [0]) {
            numbers.extend(result.cast_to::<f64>()?.try_as_plain_ram()?.as_slice::<f64>()?);
        }
        Ok(numbers)
    }
}

impl ModelEvaluator for OnnxEvaluator {
    fn inputs(&self) -> &[TensorSpec] {
        &self.signature.inputs
    }

    fn outputs(&self) -> &[TensorSpec] {
        &self.signature.outputs
    }

    fn notes(&self) -> Notes {
        self.signature.notes.clone()
    }

    fn evaluate(&self, inputs: &[ArrayView1<'_, i64>]) -> Result<Vec<f64>, ModelError> {
        let rows = inputs.iter().map(|row| row.to_vec());
        self.run(rows).map_err(|error| ModelError::Evaluation(format!("{error:#}")))
    }
}
