//! The operators of `ai.onnx.ml` that scikit-learn, LightGBM and XGBoost export, and that tract
//! lacks. Its own tree classifier is replaced: with two classes, that takes the wrong label.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use tract_onnx::Onnx;
use tract_onnx::pb::NodeProto;
use tract_onnx::tract_hir::internal::*;

use crate::row_operator::RowOperator;
use crate::trees::Trees;

type Built = TractResult<(Box<dyn InferenceOp>, Vec<String>)>;

pub fn register(onnx: &mut Onnx) {
    let all = &mut onnx.op_register;
    all.insert("FeatureVectorizer", |_, node| vectorizer(node));
    all.insert("Imputer", |_, node| imputer(node));
    all.insert("Scaler", |_, node| scaler(node));
    all.insert("TreeEnsembleClassifier", |_, node| classifier(node));
    all.insert("TreeEnsembleRegressor", |_, node| regressor(node));
}

fn operator(
    node: &NodeProto,
    widths: RangeInclusive<usize>,
    columns: Option<usize>,
    labels: Option<Tensor>,
    map: impl Fn(Vec<f32>) -> TractResult<(Vec<f32>, usize)> + Send + Sync + 'static,
) -> Built {
    // These hold doubles in place of another attribute's floats.
    if let Some(other) = node.attribute.iter().find(|one| one.name.ends_with("_as_tensor")) {
        bail!("its attribute '{}' is not supported", other.name);
    }
    let (name, labels, map) = (node.op_type.clone(), labels.map(Arc::new), Arc::new(map));
    Ok((expand(RowOperator { name, widths, columns, labels, map }), Vec::new()))
}

fn vectorizer(node: &NodeProto) -> Built {
    let width = node.get_attr_vec::<usize>("inputdimensions")?.iter().sum();
    operator(node, width..=width, None, None, |row| Ok((row, 0)))
}

/// An attribute with one value serves every column.
fn widths_for(values: &[f32]) -> RangeInclusive<usize> {
    values.len()..=if values.len() == 1 { usize::MAX } else { values.len() }
}

fn imputer(node: &NodeProto) -> Built {
    let fillers: Vec<f32> = node.get_attr_vec("imputed_value_floats")?;
    let missing: f32 = node.get_attr_opt("replaced_value_float")?.unwrap_or_default();
    let is_missing = move |value: f32| value == missing || value.is_nan() && missing.is_nan();
    operator(node, widths_for(&fillers), None, None, move |row| {
        let pairs = row.into_iter().zip(fillers.iter().cycle());
        Ok((
            pairs.map(|(value, &filler)| if is_missing(value) { filler } else { value }).collect(),
            0,
        ))
    })
}

fn scaler(node: &NodeProto) -> Built {
    let (offsets, scales): (Vec<f32>, Vec<f32>) =
        (node.get_attr_vec("offset")?, node.get_attr_vec("scale")?);
    ensure!(offsets.len() == scales.len(), "its offsets and scales differ in number");
    operator(node, widths_for(&scales), None, None, move |row| {
        let pairs = row.into_iter().zip(offsets.iter().zip(&scales).cycle());
        Ok((pairs.map(|(value, (offset, scale))| (value - offset) * scale).collect(), 0))
    })
}

fn base_values(node: &NodeProto, sums: usize) -> TractResult<Vec<f32>> {
    let bases = node.get_attr_opt_vec("base_values")?.unwrap_or_default();
    ensure!(bases.is_empty() || bases.len() >= sums, "it has too few base values");
    Ok(bases)
}

fn regressor(node: &NodeProto) -> Built {
    let targets: usize = node.get_attr("n_targets")?;
    // onnxmltools writes this for XGBoost with several targets, and its answers mean nothing.
    let fed: HashSet<usize> = node.get_attr_vec("target_ids")?.into_iter().collect();
    ensure!(fed.len() == targets, "its leaves serve {} of its {targets} targets", fed.len());
    let (trees, bases) = (Trees::parse(node, "target", targets)?, base_values(node, targets)?);
    let transform = node.get_attr_opt("post_transform")?.unwrap_or("NONE");
    ensure!(transform == "NONE", "its transform {transform} is not supported");
    let divisor = match node.get_attr_opt("aggregate_function")?.unwrap_or("SUM") {
        "SUM" => 1.0,
        "AVERAGE" => trees.roots.len() as f32,
        other => bail!("its aggregate {other} is not supported"),
    };
    operator(node, trees.width..=usize::MAX, Some(targets), None, move |row| {
        let sums = trees.sum(&row)?.into_iter().enumerate();
        Ok((sums.map(|(at, sum)| sum / divisor + bases.get(at).unwrap_or(&0.0)).collect(), 0))
    })
}

fn classifier(node: &NodeProto) -> Built {
    let labels = match node.get_attr_opt_slice::<i64>("classlabels_int64s")? {
        Some(numbers) => tensor1(numbers),
        None => tensor1(&node.get_attr_vec::<String>("classlabels_strings")?),
    };
    let classes = labels.len();
    // Exporters give two classes a single sum. It speaks for the second, though it has id 0.
    let is_binary =
        classes <= 2 && node.get_attr_slice::<i64>("class_ids")?.iter().all(|&id| id == 0);
    let sums = if is_binary { 1 } else { classes };
    let (trees, bases) = (Trees::parse(node, "class", sums)?, base_values(node, sums)?);
    let has_no_negative =
        node.get_attr_slice::<f32>("class_weights")?.iter().all(|&one| one >= 0.0);
    let logistic =
        |scores: &mut [f32]| scores.iter_mut().for_each(|it| *it = 1.0 / (1.0 + (-*it).exp()));
    let (transform, is_probability): (fn(&mut [f32]), _) =
        match node.get_attr_opt("post_transform")?.unwrap_or("NONE") {
            "NONE" => (|_| (), has_no_negative),
            "SOFTMAX" if !is_binary => (softmax, false),
            "LOGISTIC" | "SOFTMAX" => (logistic, false),
            other => bail!("its transform {other} is not supported"),
        };
    let columns = if is_binary { 2 } else { classes };
    operator(node, trees.width..=usize::MAX, Some(columns), Some(labels), move |row| {
        let mut scores = trees.sum(&row)?;
        scores.iter_mut().zip(&bases).for_each(|(score, base)| *score += base);
        if is_binary {
            scores.insert(0, if is_probability { 1.0 - scores[0] } else { -scores[0] });
        }
        let best =
            (1..classes).fold(0, |best, at| if scores[at] > scores[best] { at } else { best });
        transform(&mut scores);
        Ok((scores, best))
    })
}

fn softmax(scores: &mut [f32]) {
    let most = scores.iter().copied().fold(f32::MIN, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - most).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}
