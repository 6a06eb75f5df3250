//! A faster walk of summed tree ensembles, with tract's tables and tract's results.
//!
//! tract's own operator reaches a leaf's weights by stepping over all earlier leaves, and makes
//! an error value at each leaf, which takes a backtrace where `RUST_BACKTRACE` is set.

use tract_onnx::tract_core::internal::*;
use tract_onnx_opl::ml::tree::{Aggregate, Cmp, TreeEnsemble};
use tract_onnx_opl::ml::tree_ensemble_classifier::TreeEnsembleClassifier;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct SummedTrees(TreeEnsemble);

pub fn accelerate(model: &mut TypedModel) {
    for node in &mut model.nodes {
        let trees = node.op_as::<TreeEnsembleClassifier>().map(|op| op.ensemble.clone());
        if let Some(trees) = trees.filter(|trees| trees.aggregate_fn == Aggregate::Sum) {
            node.op = Box::new(SummedTrees(trees));
        }
    }
}

/// The rows of one of tract's tables.
fn rows<const N: usize>(table: &Tensor) -> TractResult<&[[u32; N]]> {
    Ok(table.try_as_plain_ram()?.as_slice::<u32>()?.as_chunks().0)
}

impl SummedTrees {
    fn add_scores(&self, features: &[f32], scores: &mut [f32]) -> TractResult<()> {
        let data = &self.0.data;
        let (nodes, leaves) = (rows::<5>(&data.nodes)?, rows::<2>(&data.leaves)?);
        for &[root] in rows::<1>(&data.trees)? {
            let (mut node, mut steps) = (nodes.get(root as usize), 0);
            // The last column holds the comparison, which a leaf lacks.
            while let Some(&[feature, if_true, if_false, threshold, flags @ (1..)]) = node {
                steps += 1;
                ensure!(steps <= nodes.len(), "a tree has a cycle");
                let value =
                    *features.get(feature as usize).context("a tree reads past its input")?;
                let holds = match value.is_nan() {
                    true => flags & 0x100 != 0,
                    false => Cmp::try_from(flags as u8)?.compare(value, f32::from_bits(threshold)),
                };
                node = nodes.get(if holds { if_true } else { if_false } as usize);
            }
            let votes = node.and_then(|leaf| leaves.get(leaf[0] as usize..leaf[1] as usize));
            for &[class, weight] in votes.context("a tree leads nowhere")? {
                *scores.get_mut(class as usize).context("a leaf has no class")? +=
                    f32::from_bits(weight);
            }
        }
        Ok(())
    }
}

impl Op for SummedTrees {
    fn name(&self) -> StaticName {
        "SummedTrees".into()
    }

    op_as_typed_op!();
}

impl EvalOp for SummedTrees {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let input = inputs[0].cast_to::<f32>()?;
        let &[count, width @ (1..)] = input.shape() else {
            bail!("trees need a matrix of features")
        };
        let mut scores = vec![0.0; count * self.0.n_classes];
        let features = input.try_as_plain_ram()?.as_slice::<f32>()?.chunks(width);
        for (features, scores) in features.zip(scores.chunks_mut(self.0.n_classes)) {
            self.add_scores(features, scores)?;
        }
        Ok(tvec!(Tensor::from_shape(&[count, self.0.n_classes], &scores)?.into_tvalue()))
    }
}

impl TypedOp for SummedTrees {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        Ok(tvec!(f32::fact([inputs[0].shape[0].clone(), self.0.n_classes.into()])))
    }

    as_op!();
}
