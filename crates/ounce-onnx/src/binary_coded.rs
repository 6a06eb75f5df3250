//! Fuses the decoding of binary-coded weights, as `ounce-train quantize` writes it, with their
//! product. The weights then stay packed in memory.

use std::collections::HashMap;

use tract_onnx::Onnx;
use tract_onnx::pb::{GraphProto, NodeProto, TensorProto};
use tract_onnx::tract_hir::internal::*;

const NAME: &str = "BinaryCodedMatMul";

/// Its inputs are the left factor, the signs, the scales and the number of columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct BinaryCodedMatMul;

pub fn fuse(onnx: &mut Onnx, graph: &mut GraphProto) {
    onnx.op_register.insert(NAME, |_, _| Ok((expand(BinaryCodedMatMul), Vec::new())));
    let pattern = Pattern {
        producers: graph
            .node
            .iter()
            .filter_map(|node| Some((node.output.first()?.as_str(), node)))
            .collect(),
        constants: graph.initializer.iter().map(|tensor| (tensor.name.as_str(), tensor)).collect(),
    };
    let decoders: Vec<_> = graph.node.iter().map(|node| pattern.coded_factor(node)).collect();
    for (node, decoder) in graph.node.iter_mut().zip(decoders) {
        if let Some(parts) = decoder {
            node.op_type = NAME.into();
            node.input.splice(1.., parts);
        }
    }
}

struct Pattern<'a> {
    producers: HashMap<&'a str, &'a NodeProto>,
    constants: HashMap<&'a str, &'a TensorProto>,
}

impl<'a> Pattern<'a> {
    /// The inputs of the node that makes `value`, if it is that operator with that many.
    fn inputs<const N: usize>(&self, value: &str, operator: &str) -> Option<&'a [String; N]> {
        let node = self.producers.get(value).filter(|node| node.op_type == operator)?;
        node.input.as_slice().try_into().ok()
    }

    /// Whether `value` is a constant vector of these integers.
    fn is(&self, value: &str, expected: &[u8]) -> bool {
        self.constants.get(value).is_some_and(|tensor| {
            let width = tensor.raw_data.len() / expected.len();
            let bytes = expected
                .iter()
                .flat_map(|&one| u64::from(one).to_le_bytes().into_iter().take(width));
            width > 0 && tensor.raw_data.iter().copied().eq(bytes)
        })
    }

    fn coded_factor(&self, product: &NodeProto) -> Option<[String; 3]> {
        let weights = product.input.get(1).filter(|_| product.op_type == "MatMul")?;
        let [terms, axis] = self.inputs(weights, "ReduceSum")?;
        let [signs, scales] = self.inputs(terms, "Mul")?;
        let ([signs], [scales]) = (self.inputs(signs, "Cast")?, self.inputs(scales, "Cast")?);
        let [signs, start, columns, sliced_axis] = self.inputs(signs, "Slice")?;
        let [signs, _] = self.inputs(signs, "Reshape")?;
        let [signs, one] = self.inputs(signs, "Sub")?;
        let [signs, factor] = self.inputs(signs, "Mul")?;
        let [signs, modulus] = self.inputs(signs, "Mod")?;
        let [signs, powers] = self.inputs(signs, "Div")?;
        let [signs] = self.inputs(signs, "Cast")?;
        let scalars =
            [(axis, 0), (start, 0), (sliced_axis, 2), (one, 1), (factor, 2), (modulus, 2)];
        let (&[bits, rows, _, 1], scale_shape) = (
            &self.constants.get(signs.as_str())?.dims[..],
            &self.constants.get(scales.as_str())?.dims,
        ) else {
            return None;
        };
        let is_match = scalars.iter().all(|&(value, expected)| self.is(value, &[expected]))
            && self.is(powers, &[1, 2, 4, 8, 16, 32, 64, 128])
            && *scale_shape == [bits, rows, 1];
        is_match.then(|| [signs, scales, columns].map(String::clone))
    }
}

impl Expansion for BinaryCodedMatMul {
    fn name(&self) -> StaticName {
        NAME.into()
    }

    fn rules<'r, 'p: 'r, 's: 'r>(
        &'s self,
        solver: &mut Solver<'r>,
        inputs: &'p [TensorProxy],
        outputs: &'p [TensorProxy],
    ) -> InferenceResult {
        solver.equals(&outputs[0].datum_type, &inputs[0].datum_type)?;
        solver.given_2(&inputs[0].shape, &inputs[3].value, move |solver, mut shape, columns| {
            *shape.last_mut().context("a scalar has no product")? =
                columns.cast_to_scalar::<i64>()?.to_dim();
            solver.equals(&outputs[0].shape, shape)
        })
    }

    fn wire(
        &self,
        name: &str,
        model: &mut TypedModel,
        inputs: &[OutletId],
    ) -> TractResult<TVec<OutletId>> {
        model.wire_node(name, Self, inputs)
    }
}

impl Op for BinaryCodedMatMul {
    fn name(&self) -> StaticName {
        NAME.into()
    }

    op_as_typed_op!();
}

impl EvalOp for BinaryCodedMatMul {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let (factor, signs, scales, columns) = args_4!(inputs);
        let columns = usize::try_from(columns.cast_to_scalar::<i64>()?)?;
        let &[_, rows @ (1..), row_bytes @ (1..), _] = signs.shape() else {
            bail!("the signs are empty")
        };
        ensure!(factor.shape().last() == Some(&rows) && (1..=8 * row_bytes).contains(&columns));
        let left = factor.cast_to::<f64>()?;
        let left = left.try_as_plain_ram()?.as_slice::<f64>()?;
        let (signs, scales) = (
            signs.try_as_plain_ram()?.as_slice::<u8>()?,
            scales.try_as_plain_ram()?.as_slice::<f32>()?,
        );
        let mut product = vec![0.0; left.len() / rows * columns];
        for (left, sums) in left.chunks(rows).zip(product.chunks_mut(columns)) {
            let terms = left.iter().cycle().zip(scales).zip(signs.chunks(row_bytes));
            for ((&value, &scale), signs) in terms.filter(|((value, _), _)| **value != 0.0) {
                let term = value * f64::from(scale);
                for (column, sum) in sums.iter_mut().enumerate() {
                    *sum += if signs[column / 8] >> (column % 8) & 1 == 1 { term } else { -term };
                }
            }
        }
        let shape = [&factor.shape()[..factor.rank() - 1], &[columns]].concat();
        let product = Tensor::from_shape(&shape, &product)?;
        Ok(tvec!(product.cast_to_dt(factor.datum_type())?.into_owned().into_tvalue()))
    }
}

impl TypedOp for BinaryCodedMatMul {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let columns = inputs[3].konst.as_ref().context("the number of columns is no constant")?;
        let mut shape = inputs[0].shape.to_tvec();
        *shape.last_mut().context("a scalar has no product")? =
            columns.cast_to_scalar::<i64>()?.to_dim();
        Ok(tvec!(inputs[0].datum_type.fact(shape)))
    }

    as_op!();
}
