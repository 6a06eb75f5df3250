//! Makes a function of one row of floats into an operator of tract.

use std::fmt;
use std::ops::RangeInclusive;

use tract_onnx::tract_hir::internal::*;

/// Turns a row into its result, and into the number of its class if there are `labels`.
type RowMap = dyn Fn(Vec<f32>) -> TractResult<(Vec<f32>, usize)> + Send + Sync;

/// It reads one matrix, or several side by side.
#[derive(Clone)]
pub struct RowOperator {
    pub name: String,
    /// The lengths of the rows that `map` can take.
    pub widths: RangeInclusive<usize>,
    /// The length of a result, if it is not the row's.
    pub columns: Option<usize>,
    /// A classifier's first output is one of these for each row.
    pub labels: Option<Arc<Tensor>>,
    pub map: Arc<RowMap>,
}

impl RowOperator {
    /// The number of rows, and of the result's columns.
    fn result_shape<'a>(
        &self,
        inputs: impl Iterator<Item = &'a [TDim]>,
    ) -> TractResult<[usize; 2]> {
        let (mut rows, mut width) = (None, 0);
        for shape in inputs {
            let [count, length] = shape else { bail!("its input is no matrix") };
            ensure!(*rows.get_or_insert(count) == count, "its inputs differ in their rows");
            width += length.to_usize()?;
        }
        ensure!(width > 0 && self.widths.contains(&width), "it cannot take {width} columns");
        Ok([rows.context("it has no input")?.to_usize()?, self.columns.unwrap_or(width)])
    }

    fn facts(&self, [rows, columns]: [usize; 2]) -> TVec<TypedFact> {
        let label = self.labels.iter().map(|labels| labels.datum_type().fact([rows]));
        label.chain([f32::fact([rows, columns])]).collect()
    }
}

impl Expansion for RowOperator {
    fn name(&self) -> StaticName {
        self.name.clone().into()
    }

    fn nboutputs(&self) -> TractResult<usize> {
        Ok(1 + usize::from(self.labels.is_some()))
    }

    fn rules<'r, 'p: 'r, 's: 'r>(
        &'s self,
        solver: &mut Solver<'r>,
        inputs: &'p [TensorProxy],
        outputs: &'p [TensorProxy],
    ) -> InferenceResult {
        check_output_arity(outputs, self.nboutputs()?)?;
        solver.given_all(inputs.iter().map(|input| &input.shape), move |solver, shapes| {
            let shape = self.result_shape(shapes.iter().map(|shape| &shape[..]))?;
            self.facts(shape).iter().zip(outputs).try_for_each(|(fact, output)| {
                solver.equals(&output.datum_type, fact.datum_type)?;
                solver.equals(&output.shape, fact.shape.to_tvec())
            })
        })
    }

    fn wire(
        &self,
        name: &str,
        model: &mut TypedModel,
        inputs: &[OutletId],
    ) -> TractResult<TVec<OutletId>> {
        model.wire_node(name, self.clone(), inputs)
    }
}

impl EvalOp for RowOperator {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let mut rows = vec![Vec::new(); inputs[0].shape()[0]];
        for input in &inputs {
            let values = input.cast_to::<f32>()?;
            let parts = values.try_as_plain_ram()?.as_slice::<f32>()?.chunks(input.shape()[1]);
            rows.iter_mut().zip(parts).for_each(|(row, part)| row.extend_from_slice(part));
        }
        let (count, mut results, mut labels) = (rows.len(), Vec::new(), Vec::new());
        for row in rows {
            let (result, class) = (self.map)(row)?;
            results.extend(result);
            labels.extend(
                self.labels.as_ref().map(|all| all.slice(0, class, class + 1)).transpose()?,
            );
        }
        let labels = self.labels.as_ref().map(|_| Tensor::stack_tensors(0, &labels)).transpose()?;
        let results = Tensor::from_shape(&[count, results.len() / count.max(1)], &results)?;
        Ok(labels.into_iter().chain([results]).map(TValue::from).collect())
    }
}

impl TypedOp for RowOperator {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        Ok(self.facts(self.result_shape(inputs.iter().map(|input| &input.shape[..]))?))
    }

    as_op!();
}

impl Op for RowOperator {
    fn name(&self) -> StaticName {
        Expansion::name(self)
    }

    op_as_typed_op!();
}

impl fmt::Debug for RowOperator {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

impl PartialEq for RowOperator {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.map, &other.map)
    }
}

impl Eq for RowOperator {}
